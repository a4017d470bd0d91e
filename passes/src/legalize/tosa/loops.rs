//! The two kinds of `linalg.generic` that the lowerings make, with bodies in terms of [`Number`].

use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::{Empty, Extract, Size};
use kerf_ir::{AffineMap, Builder, Type, Value};

use super::number::Number;
use crate::structured::filled;

/// A tensor, and its indices in terms of the loops' counters.
pub(super) type Access<'m> = (Value<'m>, AffineMap);

/// One iteration of a generic.
pub(super) struct Iteration<'m> {
    pub builder: Builder<'m>,
    /// An element of each input.
    pub inputs: Vec<Number<'m>>,
}

impl<'m> Iteration<'m> {
    fn new(builder: Builder<'m>, inputs: &[Value<'m>]) -> Self {
        Self { builder, inputs: inputs.iter().map(|&input| Number::of(builder, input)).collect() }
    }

    pub fn counter(&self, dim: usize) -> Number<'m> {
        Number::of(self.builder, Index::build(self.builder, dim))
    }

    /// An element of any tensor. An index out of bounds is an error.
    pub fn read(&self, tensor: Value<'m>, indices: &[Number<'m>]) -> Number<'m> {
        let index = Type::index(self.builder.context());
        let indices: Vec<Value> = indices.iter().map(|each| each.to(index).value).collect();
        Number::of(self.builder, Extract::build(self.builder, tensor, &indices))
    }
}

/// The access of a tensor that has one dimension for each loop.
pub(super) fn in_order(tensor: Value<'_>) -> Access<'_> {
    (tensor, AffineMap::identity(tensor.ty().rank().unwrap_or(0)))
}

fn split<'m>(inputs: &[Access<'m>], output: AffineMap) -> (Vec<Value<'m>>, Vec<AffineMap>) {
    let (tensors, mut maps): (Vec<_>, Vec<_>) = inputs.iter().cloned().unzip();
    maps.push(output);
    (tensors, maps)
}

/// A new tensor of `ty`, with one loop for each of its dimensions.
pub(super) fn tabulate<'m>(
    builder: Builder<'m>,
    inputs: &[Access<'m>],
    sizes: &[Size<'m>],
    ty: Type<'m>,
    element: impl FnOnce(&Iteration<'m>) -> Number<'m>,
) -> Value<'m> {
    let (inputs, maps) = split(inputs, AffineMap::identity(sizes.len()));
    let output = Empty::build(builder, sizes, ty);
    Generic::build(builder, &inputs, &[output], &maps, |body, x| {
        vec![element(&Iteration::new(body, &x[..inputs.len()])).to(ty).stored()]
    })
    .result(0)
}

/// A new tensor of `ty`, with `change` applied to each element.
pub(super) fn map<'m>(
    builder: Builder<'m>,
    tensor: Value<'m>,
    ty: Type<'m>,
    change: impl FnOnce(Number<'m>) -> Number<'m>,
) -> Value<'m> {
    let sizes = Size::dims(builder, tensor);
    tabulate(builder, &[in_order(tensor)], &sizes, ty, |each| change(each.inputs[0]))
}

/// The tensor with elements of type `ty`.
pub(super) fn convert<'m>(builder: Builder<'m>, tensor: Value<'m>, ty: Type<'m>) -> Value<'m> {
    if tensor.ty().element() == ty { tensor } else { map(builder, tensor, ty, |x| x) }
}

/// A new tensor of one number.
pub(super) fn fill<'m>(builder: Builder<'m>, number: Number<'m>, sizes: &[Size<'m>]) -> Value<'m> {
    filled(builder, number.stored(), sizes, number.ty)
}

/// A new tensor of zeros.
pub(super) fn zeros<'m>(builder: Builder<'m>, ty: Type<'m>, sizes: &[Size<'m>]) -> Value<'m> {
    fill(builder, Number::constant(builder, ty, 0), sizes)
}

/// The tensor `totals` after `update` has changed one of its elements in each iteration.
pub(super) fn accumulate<'m>(
    builder: Builder<'m>,
    inputs: &[Access<'m>],
    (totals, indices): Access<'m>,
    update: impl FnOnce(Number<'m>, &Iteration<'m>) -> Number<'m>,
) -> Value<'m> {
    let (inputs, maps) = split(inputs, indices);
    Generic::build(builder, &inputs, &[totals], &maps, |body, x| {
        let (inputs, total) = x.split_at(inputs.len());
        vec![update(Number::of(body, total[0]), &Iteration::new(body, inputs)).stored()]
    })
    .result(0)
}
