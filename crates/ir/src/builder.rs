//! Creating operations.

use mlir_sys::{MlirBlock, MlirNamedAttribute, MlirOperation, MlirType, MlirValue};

use crate::ffi::{identifier, string_ref};
use crate::journal::Entry;
use crate::{Attribute, Block, Context, List, Location, Module, Op, OpName, Type, Value};

pub(crate) const CONSTANT: &str = "arith.constant";

/// A place to insert ops, and the location to give them.
///
/// Ops are created in place, with empty regions: there are no detached ops to leak or outlive.
#[derive(Clone, Copy)]
pub struct Builder<'m> {
    point: Point<'m>,
    location: Location<'m>,
}

#[derive(Clone, Copy)]
enum Point<'m> {
    Before(Op<'m>),
    End(Block<'m>),
}

impl<'m> Builder<'m> {
    /// Inserts just before `op`, with its location.
    pub fn before(op: Op<'m>) -> Self {
        Self { point: Point::Before(op), location: op.location() }
    }

    /// Inserts between `op` and the op that follows it now, with `op`'s location.
    #[track_caller]
    pub fn after(op: Op<'m>) -> Self {
        let end = || Point::End(op.block().expect("the op is in a block"));
        Self { point: op.next().map_or_else(end, Point::Before), location: op.location() }
    }

    /// Inserts before the op that is now first in `block`, with the location of the block's op.
    pub fn at_start(block: Block<'m>) -> Self {
        let point = block.first().map_or(Point::End(block), Point::Before);
        Self { point, location: block.parent().location() }
    }

    /// Appends to `block`, with the location of the block's op.
    pub fn at_end(block: Block<'m>) -> Self {
        Self { point: Point::End(block), location: block.parent().location() }
    }

    /// The same place with another location.
    #[must_use]
    pub fn located(self, location: Location<'m>) -> Self {
        Self { location, ..self }
    }

    /// The location that new ops get.
    pub fn location(self) -> Location<'m> {
        self.location
    }

    /// The block that new ops go into.
    #[track_caller]
    pub fn block(self) -> Block<'m> {
        match self.point {
            Point::Before(op) => op.block().expect("the builder's anchor is still in a block"),
            Point::End(block) => block,
        }
    }

    /// The module that new ops go into.
    pub fn module(self) -> &'m Module {
        match self.point {
            Point::Before(op) => op.module,
            Point::End(block) => block.module,
        }
    }

    /// The context for the types and attributes of new ops.
    pub fn context(self) -> &'m Context {
        self.module().context()
    }

    /// Starts an op by its full name.
    pub fn op<'n>(self, name: &'n str) -> OpBuilder<'m, 'n> {
        OpBuilder {
            builder: self,
            name,
            operands: List::new(),
            groups: List::new(),
            results: List::new(),
            attributes: List::new(),
            successors: List::new(),
            regions: 0,
        }
    }

    /// Creates an op that has only operands and one result.
    #[track_caller]
    pub fn value(self, name: impl OpName, operands: &[Value<'m>], ty: Type<'m>) -> Value<'m> {
        self.op(name.as_name()).operands(operands).value(ty)
    }

    /// Creates an `arith.constant` from a typed attribute.
    #[track_caller]
    pub fn constant(self, value: Attribute<'m>) -> Value<'m> {
        let ty = value.ty().expect("a constant's attribute has a type");
        self.op(CONSTANT).attribute("value", value).value(ty)
    }

    /// Creates a constant of type `index`.
    pub fn index(self, value: i64) -> Value<'m> {
        self.constant(Attribute::int(Type::index(self.context()), value))
    }

    /// Inserts a deep copy of `op`, with the same operands.
    #[track_caller]
    pub fn copy(self, op: Op<'m>) -> Op<'m> {
        op.assert_live_in(self.module());
        let block = self.destination();
        self.insert(block, mlir!(mlirOperationClone(op.raw)))
    }

    /// Inserts a deep copy of `op` in which each value from outside it is what `map` makes of it.
    #[track_caller]
    pub fn copy_mapped(self, op: Op<'m>, mut map: impl FnMut(Value<'m>) -> Value<'m>) -> Op<'m> {
        let copy = self.copy(op);
        copy.walk(|inner| {
            for (index, old) in inner.operands().into_iter().enumerate() {
                if inner == copy || !old.is_defined_inside(copy) {
                    inner.set_operand(index, map(old));
                }
            }
        });
        copy
    }

    /// Moves `op` here.
    #[track_caller]
    pub fn take(self, op: Op<'m>) {
        match self.point {
            Point::Before(anchor) => op.move_before(anchor),
            Point::End(block) => op.move_to_end(block),
        }
    }

    #[track_caller]
    fn destination(self) -> MlirBlock {
        self.module().will_change();
        self.block().raw_in(self.module())
    }

    pub(crate) fn insert(self, block: MlirBlock, raw: MlirOperation) -> Op<'m> {
        match self.point {
            Point::Before(anchor) => {
                mlir!(mlirBlockInsertOwnedOperationBefore(block, anchor.raw, raw));
            }
            Point::End(_) => mlir!(mlirBlockAppendOwnedOperation(block, raw)),
        }
        self.module().record(Entry::Created(raw));
        Op { raw, module: self.module() }
    }
}

/// An op under construction; see [`Builder::op`].
#[must_use]
pub struct OpBuilder<'m, 'n> {
    builder: Builder<'m>,
    name: &'n str,
    operands: List<Value<'m>>,
    groups: List<i32>,
    results: List<MlirType>,
    attributes: List<MlirNamedAttribute>,
    successors: List<Block<'m>>,
    regions: usize,
}

impl<'m> OpBuilder<'m, '_> {
    /// Appends operands.
    pub fn operands(mut self, values: &[Value<'m>]) -> Self {
        self.operands.extend_from_slice(values);
        self
    }

    /// Appends one group of operands, for ops that have `operandSegmentSizes`.
    pub fn group(mut self, values: &[Value<'m>]) -> Self {
        self.groups.push(values.len() as i32);
        self.operands(values)
    }

    /// Appends results.
    #[track_caller]
    pub fn results(mut self, types: &[Type<'m>]) -> Self {
        self.results.extend(types.iter().map(|ty| ty.raw_in(self.builder.context())));
        self
    }

    /// Sets an attribute, inherent or discardable.
    #[track_caller]
    pub fn attribute(mut self, name: &str, attribute: Attribute<'m>) -> Self {
        self.set(attribute.named(name, self.builder.context()));
        self
    }

    /// MLIR assumes that the names of an op's attributes differ.
    fn set(&mut self, new: MlirNamedAttribute) {
        self.attributes.retain(|old| old.name.ptr != new.name.ptr);
        self.attributes.push(new);
    }

    /// Adds several attributes.
    #[track_caller]
    pub fn attributes(self, attributes: &[(&str, Attribute<'m>)]) -> Self {
        attributes.iter().fold(self, |op, &(name, attribute)| op.attribute(name, attribute))
    }

    /// Adds an `array<i64>` attribute.
    pub fn ints(self, name: &str, values: &[i64]) -> Self {
        let attribute = Attribute::i64_array(self.builder.context(), values);
        self.attribute(name, attribute)
    }

    /// Appends the targets of a branch.
    pub fn successors(mut self, blocks: &[Block<'m>]) -> Self {
        self.successors.extend_from_slice(blocks);
        self
    }

    /// Gives the op this many empty regions.
    pub fn regions(self, count: usize) -> Self {
        Self { regions: count, ..self }
    }

    /// Creates the op with one result of type `ty`, and returns that.
    #[track_caller]
    pub fn value(self, ty: Type<'m>) -> Value<'m> {
        self.results(&[ty]).build().result(0)
    }

    /// Creates the op.
    #[track_caller]
    pub fn build(mut self) -> Op<'m> {
        let (module, context) = (self.builder.module(), self.builder.context());
        let block = self.builder.destination();
        // An op made before its dialect is loaded would stay unregistered.
        context.load_dialect(self.name.split('.').next().unwrap_or_default());
        if !self.groups.is_empty() {
            let sizes = Attribute::i32_array(context, &self.groups);
            self.set(sizes.named("operandSegmentSizes", context));
        }
        let operands: List<MlirValue> = self.operands.iter().map(|v| v.raw_in(module)).collect();
        let targets: List<MlirBlock> = self.successors.iter().map(|b| b.raw_in(module)).collect();
        let location = self.builder.location.raw_in(context);
        let regions: List<_> = (0..self.regions).map(|_| mlir!(mlirRegionCreate())).collect();

        let mut state = mlir!(mlirOperationStateGet(string_ref(self.name), location));
        macro_rules! add {
            ($function:ident, $list:expr) => {
                if !$list.is_empty() {
                    mlir!($function(&mut state, $list.len() as isize, $list.as_ptr()));
                }
            };
        }
        add!(mlirOperationStateAddOperands, operands);
        add!(mlirOperationStateAddResults, self.results);
        add!(mlirOperationStateAddAttributes, self.attributes);
        add!(mlirOperationStateAddSuccessors, targets);
        add!(mlirOperationStateAddOwnedRegions, regions);
        let op = self.builder.insert(block, mlir!(mlirOperationCreate(&mut state)));
        let mut names = self.attributes.iter().map(|attribute| identifier(attribute.name));
        if let Some(name) = names.find(|name| op.has_refused(name)) {
            op.erase();
            panic!("`{}` wants another kind of attribute as its `{name}`", self.name);
        }
        op
    }
}
