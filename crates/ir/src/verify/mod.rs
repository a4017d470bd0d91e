//! Decides whether IR is valid, which most of MLIR takes for granted.
//!
//! So does MLIR's verifier, in part: it checks ops from the outside in and from top to bottom, and
//! the check of one op reads the ops around and before it. It therefore never starts at an op in
//! the middle of a function, but at a whole function or module, or at an isolated copy of the op.

mod precheck;

use std::cell::Cell;

use self::precheck::precheck;
use crate::{Module, Op, Result, Type};

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

/// Whether what MLIR reports on this thread is to be dropped.
pub(crate) fn is_muted() -> bool {
    IS_MUTED.get()
}

/// Runs `check` and drops what MLIR reports meanwhile.
pub(crate) fn muted<T>(check: impl FnOnce() -> T) -> T {
    let was_muted = IS_MUTED.replace(true);
    let answer = check();
    IS_MUTED.set(was_muted);
    answer
}

impl Module {
    /// Runs MLIR's verifier, unless the module has not changed since it last passed.
    pub fn verify(&self) -> Result<()> {
        if !self.is_verified.get() {
            precheck(self.op())?;
            if !mlir!(mlirOperationVerify(self.root)) {
                return Err(self.context().take_error("the module is invalid"));
            }
            self.is_verified.set(true);
        }
        Ok(())
    }

    /// Must precede every edit that can make the module invalid.
    #[track_caller]
    pub(crate) fn will_change(&self) {
        assert!(!self.is_printing.get(), "the module is edited while it is printed");
        self.is_verified.set(false);
    }
}

impl<'m> Op<'m> {
    /// Whether the op would pass the verifier with operands and results of these types.
    ///
    /// The op is judged by itself, so the answer is no for one that needs a certain parent, as a
    /// terminator does. Neither the IR nor its journal changes.
    #[track_caller]
    pub fn accepts(self, operand_types: &[Type<'_>], result_types: &[Type<'_>]) -> bool {
        self.assert_live_in(self.module);
        assert_eq!(operand_types.len(), self.operand_count(), "one type per operand");
        assert_eq!(result_types.len(), self.result_count(), "one type per result");
        self.with_isolated_copy(|copy| {
            let values = copy.operands().into_iter().chain(copy.results());
            let types = operand_types.iter().chain(result_types);
            values.zip(types).for_each(|(value, &ty)| value.set_type(ty));
            copy.passes_verifier()
        })
    }

    /// What `ask` says of the op or of a copy, unless the op is invalid.
    pub(crate) fn if_valid<T>(self, ask: impl FnOnce(Op<'_>) -> T) -> Option<T> {
        if self.is_erased() {
            None
        } else if self.module.is_verified.get() {
            Some(ask(self))
        } else {
            self.with_isolated_copy(|copy| copy.passes_verifier().then(|| ask(copy)))
        }
    }

    /// Whether everything that MLIR looks at to print the op is valid: the module, or with
    /// `is_local` only the function around the op.
    pub(crate) fn has_valid_scope(self, is_local: bool) -> bool {
        if self.is_erased() || self.module.is_verified.get() {
            return !self.is_erased();
        }
        let outermost = self.ancestors().filter(|op| !op.is_module()).last();
        match outermost.filter(|op| is_local && op.is_function()) {
            Some(function) => function.passes_verifier(),
            None => muted(|| self.module.verify().is_ok()),
        }
    }

    /// Only for an op that has nothing but modules around it.
    fn passes_verifier(self) -> bool {
        precheck(self).is_ok() && muted(|| mlir!(mlirOperationVerify(self.raw)))
    }

    /// Shows `inspect` a copy of the op in a module of its own, where a block argument stands for
    /// each use of a value from outside.
    pub(crate) fn with_isolated_copy<T>(self, inspect: impl FnOnce(Op<'_>) -> T) -> T {
        let scratch = Module::new(self.context());
        let body = scratch.op().body();
        let copy = Op { raw: mlir!(mlirOperationClone(self.raw)), module: &scratch };
        mlir!(mlirBlockAppendOwnedOperation(body.raw, copy.raw));
        copy.walk(|op| {
            for (index, operand) in (0..).zip(op.operands()) {
                if op == copy || !operand.is_defined_inside(copy) {
                    let stand_in = body.add_argument(operand.ty());
                    mlir!(mlirOperationSetOperand(op.raw, index, stand_in.raw));
                }
            }
        });
        inspect(copy)
    }
}
