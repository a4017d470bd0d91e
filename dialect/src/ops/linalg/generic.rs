//! `linalg.generic`, the form that every structured op can take.

use kerf_ir::{AffineExpr, AffineMap, Attribute, Block, Builder, Extent, List, Op, Type, Value};

use super::{LinearExpr, NewYield};
use crate::{Cast, Opcode};

/// A `linalg.generic`, on tensors or memrefs.
///
/// Its iterator types are never read. A loop is parallel exactly if it indexes every output, which
/// is what makes its iterations independent.
#[derive(Clone)]
pub struct Generic<'m> {
    /// The op itself.
    pub op: Op<'m>,
    /// The operands that are only read.
    pub inputs: List<Value<'m>>,
    /// The operands that are written.
    pub outputs: List<Value<'m>>,
    /// The inputs' maps, then the outputs'.
    pub maps: Vec<AffineMap>,
}

impl<'m> Generic<'m> {
    /// The names of the ops that it views.
    pub const NAMES: &'static [&'static str] = &[Opcode::Generic.name()];

    /// The view of `op`, if that is such an op.
    pub fn of(op: Op<'m>) -> Option<Self> {
        let maps = op.is(Opcode::Generic).then(|| op.indexing_maps())??;
        Some(Self { op, inputs: op.operand_group(0), outputs: op.operand_group(1), maps })
    }

    /// The view of the op that defines `value`, if that is such an op.
    pub fn defining(value: Value<'m>) -> Option<Self> {
        Self::of(value.defining_op()?)
    }

    /// Creates one whose region is still empty.
    pub fn create(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        outputs: &[Value<'m>],
        maps: &[AffineMap],
    ) -> Op<'m> {
        let context = builder.context();
        let [parallel, reduction] = [false, true]
            .map(|kind| std::cell::LazyCell::new(move || Attribute::iterator_type(context, kind)));
        let iterators: Vec<Attribute> = (0..maps[0].dims)
            .map(|dim| if indexes_all(&maps[inputs.len()..], dim) { *parallel } else { *reduction })
            .collect();
        let inputs = &reconciled(builder, inputs, outputs, maps);
        let maps: Vec<Attribute> = maps.iter().map(|map| map.to_attribute(context)).collect();
        let results: Vec<Type> =
            outputs.iter().map(|output| output.ty()).filter(|ty| ty.is_tensor()).collect();
        builder
            .op(Opcode::Generic.name())
            .group(inputs)
            .group(outputs)
            .attribute("indexing_maps", Attribute::array(context, &maps))
            .attribute("iterator_types", Attribute::array(context, &iterators))
            .results(&results)
            .regions(1)
            .build()
    }

    /// Creates one that yields what `body` makes of an element of each operand.
    pub fn build(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        outputs: &[Value<'m>],
        maps: &[AffineMap],
        body: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Vec<Value<'m>>,
    ) -> Op<'m> {
        let op = Self::create(builder, inputs, outputs, maps);
        let elements: Vec<Type> =
            op.operands().iter().map(|operand| operand.ty().element()).collect();
        let block = op.region(0).add_block(&elements);
        let yielded = body(Builder::at_end(block), &block.arguments());
        NewYield { values: &yielded }.build(Builder::at_end(block));
        op
    }

    /// Creates one that sets each element of `output` to what `element` makes of the inputs'.
    pub fn elementwise(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        output: Value<'m>,
        element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Op<'m> {
        let maps = vec![AffineMap::identity(output.ty().rank().unwrap_or(0)); inputs.len() + 1];
        Self::build(builder, inputs, &[output], &maps, |body, elements| {
            vec![element(body, elements)]
        })
    }

    /// The block that gets an element of each operand, and yields one for each output.
    pub fn body(&self) -> Block<'m> {
        self.op.body()
    }

    /// The number of loops.
    pub fn loop_count(&self) -> usize {
        self.maps.first().map_or(0, |map| map.dims)
    }

    /// The maps of the outputs.
    pub fn output_maps(&self) -> &[AffineMap] {
        &self.maps[self.inputs.len()..]
    }

    /// Whether the iterations of a loop write different elements.
    pub fn is_parallel(&self, dim: usize) -> bool {
        indexes_all(self.output_maps(), dim)
    }

    /// Whether the body uses the element of this operand.
    pub fn reads(&self, operand: usize) -> bool {
        self.body().argument(operand).is_used()
    }

    /// Whether the loops visit each element of this operand exactly once.
    pub fn visits_once(&self, operand: usize) -> bool {
        self.maps[operand].as_projection().is_some_and(|dims| dims.len() == self.loop_count())
    }

    /// Whether nothing of the old contents of this operand, an output, matters.
    pub fn overwrites(&self, operand: usize) -> bool {
        !self.reads(operand) && self.visits_once(operand)
    }

    /// The loop that runs along each dimension of an operand, if each has one of its own. A unit
    /// dimension needs none, and gets none.
    pub fn spanning_loops(&self, operand: usize) -> Option<Vec<Option<usize>>> {
        let (indices, shape) =
            (&self.maps[operand].results, self.op.operand(operand).ty().shape()?);
        let along = |(axis, index): (usize, &AffineExpr)| match (index, shape[axis]) {
            (AffineExpr::Dim(_) | AffineExpr::Constant(0), Some(1)) => Some(None),
            (&AffineExpr::Dim(dim), _) if !indices[..axis].contains(index) => Some(Some(dim)),
            _ => None,
        };
        indices.iter().enumerate().map(along).collect()
    }

    /// Whether it writes every element of this operand, an output, without reading one. Unlike with
    /// [`Generic::overwrites`], that may happen several times.
    pub fn replaces(&self, operand: usize) -> bool {
        let has_iterations = |loops: Vec<Option<usize>>| {
            let mut extents = self.static_extents().into_iter().enumerate();
            extents.all(|(dim, extent)| loops.contains(&Some(dim)) || extent > Some(0))
        };
        self.overwrites(operand)
            || !self.reads(operand) && self.spanning_loops(operand).is_some_and(has_iterations)
    }

    /// The scalar from outside that it sets all of its one output to.
    pub fn fill_value(&self) -> Option<Value<'m>> {
        let is_plain = self.inputs.is_empty() && self.outputs.len() == 1 && self.overwrites(0);
        let scalar = *self.body().yielded().first()?;
        (is_plain && self.body().ops().count() == 1).then_some(scalar)
    }

    /// The input that it copies to its one output, if that is all that it does.
    pub fn copied_input(&self) -> Option<usize> {
        let element = *self.body().yielded().first()?;
        let is_plain = self.outputs.len() == 1 && self.body().ops().count() == 1;
        (is_plain
            && element.argument_of() == Some(self.body())
            && element.index() < self.inputs.len())
        .then(|| element.index())
    }

    /// The operand and dimension whose extent is a loop's; a static one if there is one.
    pub fn extent_source(&self, dim: usize) -> Option<(usize, usize)> {
        let sources = self.maps.iter().enumerate().rev().flat_map(|(operand, map)| {
            let axes = map
                .results
                .iter()
                .enumerate()
                .filter(move |(_, index)| index.as_dim() == Some(dim));
            axes.map(move |(axis, _)| (operand, axis))
        });
        sources.min_by_key(|&source| self.static_extent(source).is_none())
    }

    fn static_extent(&self, (operand, axis): (usize, usize)) -> Extent {
        self.op.operand(operand).ty().shape()?[axis]
    }

    /// The extent of each loop, where a type states it.
    pub fn static_extents(&self) -> Vec<Extent> {
        (0..self.loop_count()).map(|dim| self.static_extent(self.extent_source(dim)?)).collect()
    }

    /// The number of iterations, if it is static.
    pub fn iteration_count(&self) -> Extent {
        self.static_extents()
            .into_iter()
            .try_fold(1, |count: i64, extent| Some(count.saturating_mul(extent?)))
    }

    /// The indices of an operand, unless one rounds or wraps.
    pub fn linear_map(&self, operand: usize) -> Option<Vec<LinearExpr>> {
        self.maps[operand]
            .results
            .iter()
            .map(|index| LinearExpr::of(index, self.loop_count()))
            .collect()
    }
}

/// The inputs, each cast to dynamic extents if its static ones contradict the other operands'.
///
/// Fusing can bring such extents together in code that fails or never runs, which must stay valid.
fn reconciled<'m>(
    builder: Builder<'m>,
    inputs: &[Value<'m>],
    outputs: &[Value<'m>],
    maps: &[AffineMap],
) -> Vec<Value<'m>> {
    let operands = [inputs, outputs].concat();
    let axes = |operand: usize| {
        let shape = operands[operand].ty().shape().unwrap_or_default();
        maps[operand].results.iter().zip(shape).filter_map(|(index, extent)| Some((index, extent?)))
    };
    let mut extents: Vec<Extent> = vec![None; maps[0].dims];
    for (index, extent) in (0..operands.len()).flat_map(axes) {
        index.as_dim().inspect(|&dim| extents[dim] = Some(extent));
    }
    let exceeds = |(index, size): (&AffineExpr, i64)| match index.as_dim() {
        Some(dim) => extents[dim] != Some(size),
        None => LinearExpr::of(index, extents.len())
            .and_then(|index| index.last(&extents))
            .is_some_and(|last| !(0..size).contains(&last)),
    };
    let loosened = |(operand, &input): (usize, &Value<'m>)| match input.ty().is_tensor()
        && axes(operand).any(exceeds)
    {
        true => Cast::build(
            builder,
            input,
            input.ty().with_shape(&vec![None; maps[operand].results.len()]),
        ),
        false => input,
    };
    inputs.iter().enumerate().map(loosened).collect()
}

fn indexes_all(maps: &[AffineMap], dim: usize) -> bool {
    maps.iter().all(|map| map.results.contains(&AffineExpr::Dim(dim)))
}
