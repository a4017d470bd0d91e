//! Changing, moving and erasing operations.

use mlir_sys::{MlirBlock, MlirValue};

use crate::ffi::{checked, string_ref};
use crate::journal::Entry;
use crate::{Attribute, Block, List, Location, Module, Op, Value};

impl<'m> Op<'m> {
    /// Makes operand `index` use `value`.
    #[track_caller]
    pub fn set_operand(self, index: usize, value: Value<'m>) {
        let index = checked(index, self.operand_count(), "operand");
        let value = value.raw_in(self.module);
        let released = || Entry::Released(self.operand(index as usize).raw);
        self.module.record_all(|| [released(), Entry::Edited(self.raw)]);
        mlir!(mlirOperationSetOperand(self.raw, index, value));
    }

    /// Replaces all operands of an op that has some. Operand groups are the caller's to update.
    #[track_caller]
    pub fn set_operands(self, values: &[Value<'m>]) {
        // MLIR allocates no operand storage for ops that never have operands.
        assert!(self.operand_count() > 0 || values.is_empty(), "the op has no operands to replace");
        let raw: List<MlirValue> = values.iter().map(|value| value.raw_in(self.module)).collect();
        self.record_release(Entry::Edited(self.raw));
        mlir!(mlirOperationSetOperands(self.raw, raw.len() as isize, raw.as_ptr()));
    }

    /// Sets an attribute, inherent or discardable.
    ///
    /// # Panics
    ///
    /// If the op's definition wants another kind of attribute under that name.
    #[track_caller]
    pub fn set_attribute(self, name: &str, attribute: Attribute<'_>) {
        let set = |raw| mlir!(mlirOperationSetAttributeByName(self.raw, string_ref(name), raw));
        let (old, new) = (self.attribute(name), attribute.named(name, self.context()));
        self.module.record(Entry::Edited(self.raw));
        set(new.attribute);
        if self.has_refused(name) {
            old.inspect(|old| set(old.raw));
            panic!("`{attribute}` can't be the `{name}` of `{}`", self.name());
        }
    }

    /// Whether an attribute that was just set is of the wrong kind. MLIR then stores a null, which
    /// its verifier lets pass in place of a default, and which its other code reads.
    pub(crate) fn has_refused(self, name: &str) -> bool {
        self.attribute(name).is_none()
    }

    /// Removes a discardable attribute, and says whether it was there.
    pub fn remove_attribute(self, name: &str) -> bool {
        let name = string_ref(name);
        if mlir!(mlirOperationGetDiscardableAttributeByName(self.raw, name)).ptr.is_null() {
            return false;
        }
        self.module.record(Entry::Edited(self.raw));
        mlir!(mlirOperationRemoveDiscardableAttributeByName(self.raw, name))
    }

    /// Changes where the op is said to come from.
    #[track_caller]
    pub fn set_location(self, location: Location<'_>) {
        let location = location.raw_in(self.context());
        mlir!(mlirOperationSetLocation(self.raw, location));
    }

    /// Moves the op to just before `anchor`.
    #[track_caller]
    pub fn move_before(self, anchor: Op<'m>) {
        if self != anchor {
            let block = self.detach_for(anchor.block().expect("the anchor is in a block"));
            mlir!(mlirBlockInsertOwnedOperationBefore(block, anchor.raw, self.raw));
        }
    }

    /// Moves the op to the end of `block`.
    #[track_caller]
    pub fn move_to_end(self, block: Block<'m>) {
        let block = self.detach_for(block);
        mlir!(mlirBlockAppendOwnedOperation(block, self.raw));
    }

    #[track_caller]
    fn detach_for(self, destination: Block<'m>) -> MlirBlock {
        let raw = destination.raw_in(self.module);
        assert!(self.block().is_some(), "an erased or top-level op can't move");
        assert!(!self.contains(destination.parent()), "an op can't move into itself");
        self.module.record(Entry::Moved(self.raw));
        mlir!(mlirOperationRemoveFromParent(self.raw));
        raw
    }

    /// Redirects the uses of each result to `values`, and erases the op.
    #[track_caller]
    pub fn replace_with(self, values: &[Value<'m>]) {
        assert_eq!(values.len(), self.result_count(), "one value replaces each result");
        self.results().iter().zip(values).for_each(|(old, &new)| old.replace_uses_with(new));
        self.erase();
    }

    /// Erases the op and everything in it; erasing twice does nothing.
    ///
    /// # Panics
    ///
    /// If an op outside it still uses a value or block that it defines.
    #[track_caller]
    pub fn erase(self) {
        assert!(self != self.module.op(), "the top-level op can't be erased");
        if self.is_erased() {
            return;
        }
        if self.region_count() == 0 {
            assert!(!self.is_used(), "`{}` is erased while it has uses", self.name());
            return self.unlink();
        }
        let erased = self.descendants();
        let used_outside = |value: &Value<'m>| value.users().any(|user| !self.contains(user));
        for op in &erased {
            let escapes = op.results().iter().any(used_outside)
                || op.blocks().any(|block| block.arguments().iter().any(used_outside));
            assert!(!escapes, "`{}` is erased while it has uses", op.name());
            for block in op.blocks() {
                let entered = block.predecessors().any(|from| !self.contains(from.parent()));
                assert!(!entered, "a block is erased while a branch leads to it");
            }
        }
        erased.into_iter().rev().for_each(Op::unlink);
    }

    /// Records that all operands lose a use, and then `entry`.
    fn record_release(self, entry: Entry) {
        let released = |index| Entry::Released(self.operand(index).raw);
        self.module.record_all(|| (0..self.operand_count()).map(released).chain([entry]));
    }

    /// Takes the op out of the IR. Its memory stays until [`Module::free_erased`].
    fn unlink(self) {
        self.record_release(Entry::Erased(self.raw));
        self.unlink_operands();
        mlir!(mlirOperationRemoveFromParent(self.raw));
        self.module.erased.borrow_mut().push(self.raw);
    }

    pub(crate) fn unlink_operands(self) {
        if self.operand_count() > 0 {
            mlir!(mlirOperationSetOperands(self.raw, 0, std::ptr::null()));
        }
        for index in 0..mlir!(mlirOperationGetNumSuccessors(self.raw)) {
            mlir!(mlirOperationSetSuccessor(self.raw, index, self.module.dummy_successor));
        }
    }

    #[track_caller]
    pub(crate) fn assert_live_in(self, module: &Module) {
        assert!(std::ptr::eq(self.module, module), "the IR belongs to another module");
        assert!(!self.is_erased(), "`{}` was erased", self.name());
    }
}
