//! Asks the verifier about a change without making it.

use std::cell::Cell;

use crate::{List, Op, Type};

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether what MLIR reports on this thread is about a trial, and of interest to nobody.
pub(crate) fn is_running() -> bool {
    IS_RUNNING.get()
}

impl Op<'_> {
    /// Whether the op would pass the verifier with operands and results of these types.
    /// Neither the IR nor its journal changes.
    #[track_caller]
    pub fn accepts(self, operand_types: &[Type<'_>], result_types: &[Type<'_>]) -> bool {
        self.assert_live_in(self.module);
        assert_eq!(operand_types.len(), self.operand_count(), "one type per operand");
        assert_eq!(result_types.len(), self.result_count(), "one type per result");
        let raw = |types: &[Type<'_>]| -> List<_> {
            types.iter().map(|ty| ty.raw_in(self.context())).collect()
        };
        let (operand_types, new_types) = (raw(operand_types), raw(result_types));
        let (operands, old_types) = (self.operands(), raw(&self.result_types()));
        let set_result_types = |types: &[_]| {
            for (result, &ty) in self.results().iter().zip(types) {
                mlir!(mlirValueSetType(result.raw, ty));
            }
        };

        let stand_ins = mlir!(mlirBlockCreate(0, std::ptr::null(), std::ptr::null()));
        for (index, &ty) in operand_types.iter().enumerate() {
            let stand_in = mlir!(mlirBlockAddArgument(stand_ins, ty, self.location().raw));
            mlir!(mlirOperationSetOperand(self.raw, index as isize, stand_in));
        }
        set_result_types(&new_types);
        IS_RUNNING.set(true);
        let is_valid = mlir!(mlirOperationVerify(self.raw));
        IS_RUNNING.set(false);
        set_result_types(&old_types);
        for (index, operand) in operands.iter().enumerate() {
            mlir!(mlirOperationSetOperand(self.raw, index as isize, operand.raw));
        }
        mlir!(mlirBlockDestroy(stand_ins));
        is_valid
    }
}
