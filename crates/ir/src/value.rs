//! SSA values and their uses.

use mlir_sys::{MlirOpOperand, MlirValue};

use crate::builder::CONSTANT;
use crate::journal::Entry;
use crate::{Attribute, Block, List, Location, Module, Op, OpName, Type};

/// The result of an op or the argument of a block.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(crate) raw: MlirValue,
    pub(crate) module: &'m Module,
}

identity_by_address!(Value);

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use<'m> {
    /// The op that has the operand.
    pub op: Op<'m>,
    /// The operand's number.
    pub index: usize,
}

impl<'m> Value<'m> {
    /// The module that owns it.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// Its type.
    pub fn ty(self) -> Type<'m> {
        Type::wrap(mlir!(mlirValueGetType(self.raw)))
    }

    /// Changes its type, and nothing else.
    #[track_caller]
    pub fn set_type(self, ty: Type<'_>) {
        let ty = ty.raw_in(self.module.context());
        self.module.record_all(|| self.edited_users().chain([Entry::Edited(self.owner().raw)]));
        mlir!(mlirValueSetType(self.raw, ty));
    }

    /// Where it came from.
    pub fn location(self) -> Location<'m> {
        Location::wrap(mlir!(mlirValueGetLocation(self.raw)))
    }

    /// Changes the location of a block argument. A result has its op's.
    #[track_caller]
    pub fn set_argument_location(self, location: Location<'_>) {
        assert!(self.defining_op().is_none(), "the value is not a block argument");
        let location = location.raw_in(self.module.context());
        mlir!(mlirBlockArgumentSetLocation(self.raw, location));
    }

    /// The op that it is a result of.
    pub fn defining_op(self) -> Option<Op<'m>> {
        mlir!(mlirValueIsAOpResult(self.raw))
            .then(|| Op { raw: mlir!(mlirOpResultGetOwner(self.raw)), module: self.module })
    }

    /// The op that it is a result of, if that has this name.
    pub fn defined_by(self, name: impl OpName) -> Option<Op<'m>> {
        self.defining_op().filter(|op| op.is(name))
    }

    /// The block that it is an argument of.
    pub fn argument_of(self) -> Option<Block<'m>> {
        mlir!(mlirValueIsABlockArgument(self.raw))
            .then(|| Block { raw: mlir!(mlirBlockArgumentGetOwner(self.raw)), module: self.module })
    }

    /// The block in which it is defined, unless its op was erased.
    pub fn block(self) -> Option<Block<'m>> {
        self.argument_of().or_else(|| self.defining_op()?.block())
    }

    /// Its number among the results of its op or the arguments of its block.
    pub fn index(self) -> usize {
        match self.defining_op() {
            Some(_) => mlir!(mlirOpResultGetResultNumber(self.raw)) as usize,
            None => mlir!(mlirBlockArgumentGetArgNumber(self.raw)) as usize,
        }
    }

    /// Whether it is defined in a region of `op`, at any depth.
    pub fn is_defined_inside(self, op: Op<'m>) -> bool {
        self.block().is_some_and(|block| op.contains(block.parent()))
    }

    /// The attribute of the `arith.constant` or `index.constant` that defines it.
    pub fn constant(self) -> Option<Attribute<'m>> {
        let op = self.defining_op()?;
        matches!(op.name(), CONSTANT | "index.constant").then(|| op.attribute("value"))?
    }

    /// The integer that it is, if a constant defines it.
    pub fn constant_int(self) -> Option<i64> {
        self.constant()?.as_int()
    }

    /// Whether anything uses it.
    pub fn is_used(self) -> bool {
        self.raw_uses().next().is_some()
    }

    /// Its use, if it has exactly one. Takes constant time.
    pub fn only_use(self) -> Option<Use<'m>> {
        let mut uses = self.raw_uses();
        uses.next().filter(|_| uses.next().is_none()).map(|raw| self.wrap_use(raw))
    }

    /// Its uses at the time of the call, in no particular order.
    pub fn uses(self) -> List<Use<'m>> {
        self.some_uses(usize::MAX)
    }

    /// At most `limit` of its uses, for searches that must not depend on their number.
    pub fn some_uses(self, limit: usize) -> List<Use<'m>> {
        self.raw_uses().take(limit).map(|raw| self.wrap_use(raw)).collect()
    }

    /// The op of each use at the time of the call.
    pub fn users(self) -> impl Iterator<Item = Op<'m>> {
        self.uses().into_iter().map(|each| each.op)
    }

    /// Makes every use of it a use of `other`.
    #[track_caller]
    pub fn replace_uses_with(self, other: Value<'m>) {
        let replacement = other.raw_in(self.module);
        if self != other {
            self.module.record_all(|| self.edited_users().chain([Entry::Released(self.raw)]));
            mlir!(mlirValueReplaceAllUsesOfWith(self.raw, replacement));
        }
    }

    fn edited_users(self) -> impl Iterator<Item = Entry> {
        self.raw_uses().map(|raw| Entry::Edited(mlir!(mlirOpOperandGetOwner(raw))))
    }

    /// Operand storage moves when operands change, so this iterator never leaves the crate.
    fn raw_uses(self) -> impl Iterator<Item = MlirOpOperand> {
        let present = |raw: MlirOpOperand| (!raw.ptr.is_null()).then_some(raw);
        let first = present(mlir!(mlirValueGetFirstUse(self.raw)));
        std::iter::successors(first, move |&raw| present(mlir!(mlirOpOperandGetNextUse(raw))))
    }

    fn wrap_use(self, raw: MlirOpOperand) -> Use<'m> {
        let op = Op { raw: mlir!(mlirOpOperandGetOwner(raw)), module: self.module };
        Use { op, index: mlir!(mlirOpOperandGetOperandNumber(raw)) as usize }
    }

    /// The op that it is a result of, or whose block it is an argument of.
    pub(crate) fn owner(self) -> Op<'m> {
        let owner = self.defining_op().or_else(|| self.argument_of().map(Block::parent));
        owner.expect("a value is a result or an argument")
    }

    #[track_caller]
    pub(crate) fn raw_in(self, module: &Module) -> MlirValue {
        self.owner().assert_live_in(module);
        self.raw
    }
}
