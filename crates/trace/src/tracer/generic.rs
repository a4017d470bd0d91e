//! The IR that new tensors are made of: `tensor.empty`, `linalg.generic` and reshapes.

use std::ops::Range;

use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, Empty, ExpandShape};
use kerf_ir::{AffineMap, Builder, Result, Type, Value};

use super::Tracer;
use super::contents::tensor_type;
use crate::Scalar;

/// A tensor, and the loop that runs along each of its axes.
pub(super) type Indexed<'m> = (Value<'m>, Vec<usize>);

pub(super) type Body<'a, 'm> = dyn Fn(Builder<'m>, &[Value<'m>]) -> Result<Value<'m>> + 'a;

/// One group for each of `rank` axes, except that `axis` and the next share one.
fn pairing(rank: usize, axis: usize) -> Vec<Range<usize>> {
    (0..rank).map(|at| at + usize::from(at > axis)..at + 1 + usize::from(at >= axis)).collect()
}

impl<'m> Tracer<'m> {
    /// `loops` loops, of which those that don't index `output` are reductions. The body gets an
    /// element of each input and then that of the output.
    pub(super) fn generic(
        &mut self,
        loops: usize,
        inputs: &[Indexed<'m>],
        output: Indexed<'m>,
        body: &Body<'_, 'm>,
    ) -> Result<Value<'m>> {
        let operands = || inputs.iter().chain([&output]);
        let maps: Vec<_> =
            operands().map(|(_, axes)| AffineMap::projection(loops, axes.clone())).collect();
        let tensors: Vec<_> = inputs.iter().map(|(value, _)| *value).collect();
        let op = linalg::Generic::create(self.builder()?, &tensors, &[output.0], &maps);
        let elements: Vec<_> = operands().map(|(value, _)| value.ty().element()).collect();
        let block = op.region(0).add_block(&elements);
        let result =
            body(self.builder_in(block), &block.arguments()).inspect_err(|_| op.erase())?;
        linalg::NewYield { values: &[result] }.build(self.builder_in(block));
        Ok(op.result(0))
    }

    /// A tensor whose every element is what `body` makes of the inputs' elements.
    pub(super) fn generate(
        &mut self,
        shape: &[Scalar],
        element: Type<'m>,
        inputs: &[Indexed<'m>],
        body: &Body<'_, 'm>,
    ) -> Result<Value<'m>> {
        let ty = tensor_type(shape, element)?;
        let empty = Empty::build(self.builder()?, &self.sizes(shape)?, ty);
        self.generic(shape.len(), inputs, (empty, (0..shape.len()).collect()), body)
    }

    pub(super) fn filled(&mut self, shape: &[Scalar], value: Value<'m>) -> Result<Value<'m>> {
        self.generate(shape, value.ty(), &[], &|_, _| Ok(value))
    }

    /// Axis `i` of the result is axis `order[i]` of the tensor, which has this `shape`.
    pub(super) fn transposed(
        &mut self,
        tensor: Value<'m>,
        shape: &[Scalar],
        order: &[usize],
    ) -> Result<Value<'m>> {
        let mut loops: Vec<_> = (0..order.len()).collect();
        loops.sort_by_key(|&at| order[at]);
        let shape: Vec<_> = order.iter().map(|&axis| shape[axis].clone()).collect();
        self.generate(&shape, tensor.ty().element(), &[(tensor, loops)], &|_, elements| {
            Ok(elements[0])
        })
    }

    /// Merges the last two axes.
    pub(super) fn merged(&mut self, tensor: Value<'m>) -> Result<Value<'m>> {
        let rank = tensor.ty().rank().unwrap_or_default() - 1;
        Ok(CollapseShape::build(self.builder()?, tensor, &pairing(rank, rank - 1)))
    }

    /// Splits `axis` in two, which gives `shape`.
    pub(super) fn split(
        &mut self,
        tensor: Value<'m>,
        axis: usize,
        shape: &[Scalar],
    ) -> Result<Value<'m>> {
        let groups = pairing(shape.len() - 1, axis);
        Ok(ExpandShape::build(self.builder()?, tensor, &groups, &self.sizes(shape)?))
    }
}
