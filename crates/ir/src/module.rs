//! The owner of a tree of ops.

use std::cell::RefCell;
use std::fmt;

use mlir_sys::{MlirBlock, MlirOperation};

use crate::journal::Entry;
use crate::{Block, Context, Location, Op, Result};

/// A top-level op, usually `builtin.module`, with everything in it. Handles borrow it.
pub struct Module {
    pub(crate) root: MlirOperation,
    /// Unlinked ops, inner ones before those that held them.
    pub(crate) erased: RefCell<Vec<MlirOperation>>,
    /// Where erased branches lead, so that no live block counts them as predecessors.
    pub(crate) nowhere: MlirBlock,
    pub(crate) journal: RefCell<Option<Vec<Entry>>>,
    context: Context,
}

impl Module {
    /// An empty `builtin.module`.
    pub fn new(context: &Context) -> Self {
        let module = mlir!(mlirModuleCreateEmpty(Location::unknown(context).raw));
        Self::adopt(context, mlir!(mlirModuleGetOperation(module)))
    }

    /// Takes ownership of a detached op.
    pub(crate) fn adopt(context: &Context, root: MlirOperation) -> Self {
        let nowhere = mlir!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null()));
        let (erased, journal) = Default::default();
        Self { root, erased, nowhere, journal, context: context.clone() }
    }

    /// The context that owns the module's types and attributes.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The top-level op.
    pub fn op(&self) -> Op<'_> {
        Op { raw: self.root, module: self }
    }

    /// The block that holds the module's functions, if the top-level op has one.
    pub fn body(&self) -> Option<Block<'_>> {
        self.op().regions().next()?.entry()
    }

    /// Every `func.func`, those of nested modules too, in order.
    pub fn functions(&self) -> Vec<Op<'_>> {
        fn collect<'m>(op: Op<'m>, functions: &mut Vec<Op<'m>>) {
            match op.name() {
                "func.func" => functions.push(op),
                "builtin.module" => {
                    op.blocks().flat_map(Block::ops).for_each(|inner| collect(inner, functions));
                }
                _ => {}
            }
        }
        let mut functions = Vec::new();
        collect(self.op(), &mut functions);
        functions
    }

    /// Runs MLIR's verifier.
    pub fn verify(&self) -> Result<()> {
        match mlir!(mlirOperationVerify(self.root)) {
            true => Ok(()),
            false => Err(self.context.take_error("the module is invalid")),
        }
    }

    /// Frees the ops that were erased.
    pub fn free_erased(&mut self) {
        for op in self.erased.get_mut().drain(..) {
            mlir!(mlirOperationDestroy(op));
        }
    }
}

impl Clone for Module {
    fn clone(&self) -> Self {
        Self::adopt(&self.context, mlir!(mlirOperationClone(self.root)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // MLIR unlinks uses region by region, which is not enough if a faulty pass left a use
        // outside the region of its definition.
        self.op().walk(|op| op.unlink_operands());
        self.free_erased();
        mlir!(mlirOperationDestroy(self.root));
        mlir!(mlirBlockDestroy(self.nowhere));
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op().fmt(f)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
