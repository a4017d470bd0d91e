//! Reading operations. `edit.rs` changes them.

use std::fmt;

use mlir_sys::{MlirNamedAttribute, MlirOperation};

use crate::ffi::{checked, identifier, string_ref};
use crate::{
    Attribute, Block, Context, Diagnostic, List, Location, Module, Region, Severity, Type, Value,
};

/// The full name of an op: a string, or the `Opcode` of `kerf-dialect`.
pub trait OpName {
    /// The name, such as `tensor.cast`.
    fn as_name(&self) -> &str;
}

impl<T: AsRef<str> + ?Sized> OpName for &T {
    fn as_name(&self) -> &str {
        self.as_ref()
    }
}

/// An operation in a [`Module`]. Methods that take an index panic where it is out of range.
#[derive(Clone, Copy)]
pub struct Op<'m> {
    pub(crate) raw: MlirOperation,
    pub(crate) module: &'m Module,
}

identity_by_address!(Op);

impl<'m> Op<'m> {
    pub(crate) fn wrap(raw: MlirOperation, module: &'m Module) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self { raw, module })
    }

    /// The module that owns it.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// The context of its types and attributes.
    pub fn context(self) -> &'m Context {
        self.module.context()
    }

    /// The full name, such as `tensor.cast`.
    pub fn name(self) -> &'m str {
        identifier(mlir!(mlirOperationGetName(self.raw)))
    }

    /// The part of the name before the first dot.
    pub fn dialect(self) -> &'m str {
        let name = self.name();
        name.split_once('.').map_or(name, |(dialect, _)| dialect)
    }

    /// Whether its name is `name`.
    pub fn is(self, name: impl OpName) -> bool {
        self.name() == name.as_name()
    }

    pub(crate) fn is_module(self) -> bool {
        !mlir!(mlirModuleFromOperation(self.raw)).ptr.is_null()
    }

    pub(crate) fn is_function(self) -> bool {
        self.is("func.func")
    }

    /// Whether a loaded dialect defines it.
    pub fn is_registered(self) -> bool {
        !mlir!(mlirOperationGetTypeID(self.raw)).ptr.is_null()
    }

    /// Where it came from.
    pub fn location(self) -> Location<'m> {
        Location::wrap(mlir!(mlirOperationGetLocation(self.raw)))
    }

    /// An error at its source line.
    pub fn error(self, message: impl fmt::Display) -> Diagnostic {
        self.diagnostic(Severity::Error, message)
    }

    /// A diagnostic at its source line.
    pub fn diagnostic(self, severity: Severity, message: impl fmt::Display) -> Diagnostic {
        let diagnostic = Diagnostic::new(severity, message).at(self.location().position());
        self.context().with_source_lines(diagnostic)
    }

    /// Whether it, or an op around it, was erased. It then has no operands and no parent.
    pub fn is_erased(self) -> bool {
        self.block().is_none() && self != self.module.op()
    }

    /// The number of operands.
    pub fn operand_count(self) -> usize {
        mlir!(mlirOperationGetNumOperands(self.raw)) as usize
    }

    /// One operand.
    #[track_caller]
    pub fn operand(self, index: usize) -> Value<'m> {
        let index = checked(index, self.operand_count(), "operand");
        Value { raw: mlir!(mlirOperationGetOperand(self.raw, index)), module: self.module }
    }

    /// The operands.
    pub fn operands(self) -> List<Value<'m>> {
        (0..self.operand_count()).map(|index| self.operand(index)).collect()
    }

    /// The operands in one group of an op that has `operandSegmentSizes`.
    #[track_caller]
    pub fn operand_group(self, group: usize) -> List<Value<'m>> {
        let sizes = self.ints("operandSegmentSizes").expect("the op has operand groups");
        let start = sizes[..group].iter().sum::<i64>() as usize;
        (start..start + sizes[group] as usize).map(|index| self.operand(index)).collect()
    }

    /// The number of results.
    pub fn result_count(self) -> usize {
        mlir!(mlirOperationGetNumResults(self.raw)) as usize
    }

    /// One result.
    #[track_caller]
    pub fn result(self, index: usize) -> Value<'m> {
        let index = checked(index, self.result_count(), "result");
        Value { raw: mlir!(mlirOperationGetResult(self.raw, index)), module: self.module }
    }

    /// The results.
    pub fn results(self) -> List<Value<'m>> {
        (0..self.result_count()).map(|index| self.result(index)).collect()
    }

    /// The types of the results.
    pub fn result_types(self) -> List<Type<'m>> {
        (0..self.result_count()).map(|index| self.result(index).ty()).collect()
    }

    /// Whether any result has a use.
    pub fn is_used(self) -> bool {
        (0..self.result_count()).any(|index| self.result(index).is_used())
    }

    /// An attribute by name, inherent or discardable.
    pub fn attribute(self, name: &str) -> Option<Attribute<'m>> {
        Attribute::non_null(mlir!(mlirOperationGetAttributeByName(self.raw, string_ref(name))))
    }

    /// An attribute that is a list of integers; see [`Attribute::as_ints`].
    pub fn ints(self, name: &str) -> Option<List<i64>> {
        self.attribute(name)?.as_ints()
    }

    /// The name of a function or another symbol.
    pub fn symbol_name(self) -> Option<&'m str> {
        self.attribute("sym_name")?.as_str()
    }

    /// All attributes, inherent and discardable, sorted by name.
    pub fn attributes(self) -> List<(&'m str, Attribute<'m>)> {
        (0..mlir!(mlirOperationGetNumAttributes(self.raw)))
            .map(|index| named(mlir!(mlirOperationGetAttribute(self.raw, index))))
            .collect()
    }

    /// The attributes that are not part of the op's definition.
    pub fn discardable_attributes(self) -> List<(&'m str, Attribute<'m>)> {
        (0..mlir!(mlirOperationGetNumDiscardableAttributes(self.raw)))
            .map(|index| named(mlir!(mlirOperationGetDiscardableAttribute(self.raw, index))))
            .collect()
    }

    /// The number of regions.
    pub fn region_count(self) -> usize {
        mlir!(mlirOperationGetNumRegions(self.raw)) as usize
    }

    /// One region.
    #[track_caller]
    pub fn region(self, index: usize) -> Region<'m> {
        let index = checked(index, self.region_count(), "region");
        Region { raw: mlir!(mlirOperationGetRegion(self.raw, index)), owner: self }
    }

    /// The regions.
    pub fn regions(self) -> impl DoubleEndedIterator<Item = Region<'m>> {
        (0..self.region_count()).map(move |index| self.region(index))
    }

    /// The blocks of all its regions.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        self.regions().flat_map(Region::blocks)
    }

    /// The entry block of the first region, for ops that are known to have one.
    #[track_caller]
    pub fn body(self) -> Block<'m> {
        self.region(0).entry().expect("the op has a body")
    }

    /// The blocks that a branch can go to.
    pub fn successors(self) -> List<Block<'m>> {
        let count =
            if self.is_erased() { 0 } else { mlir!(mlirOperationGetNumSuccessors(self.raw)) };
        (0..count)
            .map(|index| mlir!(mlirOperationGetSuccessor(self.raw, index)))
            .map(|raw| Block { raw, module: self.module })
            .collect()
    }

    /// The block that holds it.
    pub fn block(self) -> Option<Block<'m>> {
        if self.raw.ptr == self.module.root.ptr {
            return None;
        }
        Block::wrap(mlir!(mlirOperationGetBlock(self.raw)), self.module)
    }

    /// The op that holds it.
    pub fn parent(self) -> Option<Op<'m>> {
        self.block().map(Block::parent)
    }

    /// The op itself, then the ops around it from the inside out.
    pub fn ancestors(self) -> impl Iterator<Item = Op<'m>> {
        std::iter::successors(Some(self), |op| op.parent())
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, other: Op<'m>) -> bool {
        other.ancestors().any(|ancestor| ancestor == self)
    }

    /// The op after it in its block.
    pub fn next(self) -> Option<Op<'m>> {
        self.block()?;
        Self::wrap(mlir!(mlirOperationGetNextInBlock(self.raw)), self.module)
    }

    /// Visits the op and then everything in it, in the order of the text.
    ///
    /// `visit` may erase or replace the op that it is given.
    pub fn walk(self, mut visit: impl FnMut(Op<'m>)) {
        fn walk<'m>(op: Op<'m>, visit: &mut impl FnMut(Op<'m>)) {
            visit(op);
            op.blocks().flat_map(Block::ops).for_each(|inner| walk(inner, visit));
        }
        walk(self, &mut visit);
    }

    /// The op and everything in it, in the order of the text.
    pub fn descendants(self) -> Vec<Op<'m>> {
        let mut ops = Vec::new();
        self.walk(|op| ops.push(op));
        ops
    }

    /// The C API's handle, valid while the module is borrowed.
    #[doc(hidden)]
    pub fn raw(self) -> MlirOperation {
        self.raw
    }
}

fn named<'m>(raw: MlirNamedAttribute) -> (&'m str, Attribute<'m>) {
    (identifier(raw.name), Attribute::wrap(raw.attribute))
}
