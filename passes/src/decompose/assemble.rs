//! Ops that put a tensor together become inserts into an empty one, so that each piece can be
//! computed in its place.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::{Concat, Empty, Generate, Insert, InsertSlice, Pad, Size, Sizes, Splat};
use kerf_ir::{Block, Builder, Op, Type, Value};

use super::{block, inline, typed_as};
use crate::scalar::Checked;
use crate::structured::filled;

pub(super) fn generate<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let ty = op.result(0).ty();
    if let Some(splat) = Splat::of(op) {
        return Some(filled(builder, splat.scalar(), &splat.sizes(), ty));
    }
    let sizes = Generate::of(op)?.sizes();
    Some(tabulate(builder, op.body(), &vec![0.into(); sizes.len()], &sizes, ty))
}

/// What `body` gives for each index of the block at `offsets`.
fn tabulate<'m>(
    builder: Builder<'m>,
    body: Block<'m>,
    offsets: &[Size<'m>],
    sizes: &[Size<'m>],
    like: Type<'m>,
) -> Value<'m> {
    let element = |inside: Builder<'m>, _: &[Value<'m>]| {
        let index = |(dim, offset): (usize, &Size<'m>)| {
            offset.plus(inside, Index::build(inside, dim)).materialize(inside)
        };
        inline(inside, body, &offsets.iter().enumerate().map(index).collect::<Vec<_>>())[0]
    };
    Generic::elementwise(builder, &[], Empty::build(builder, sizes, like), element).result(0)
}

/// A tensor that nothing may look at can be any tensor.
pub(super) fn poison<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let ty = op.result(0).ty();
    let sizes = Size::merge(ty.shape()?, std::iter::repeat_with(|| builder.index(0)));
    Some(Empty::build(builder, &sizes, ty))
}

pub(super) fn from_elements<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let ty = op.result(0).ty();
    let shape = ty.static_shape()?;
    let empty =
        Empty::build(builder, &shape.iter().map(|&extent| extent.into()).collect::<Sizes>(), ty);
    Some((0..).zip(op.operands()).fold(empty, |tensor, (mut rest, element)| {
        let mut index = |&extent: &i64| {
            let index = rest % extent;
            rest /= extent;
            builder.index(index)
        };
        let mut indices: Vec<Value> = shape.iter().rev().map(&mut index).collect();
        indices.reverse();
        Insert::build(builder, element, tensor, &indices)
    }))
}

/// The source in the middle, and two blocks of border for each dimension.
pub(super) fn pad<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let pad = Pad::of(op)?;
    let (source, ty) = (pad.source(), op.result(0).ty());
    let [low, high] = [pad.low(), pad.high()]
        .map(|amounts| amounts.iter().map(|&amount| checked(builder, amount)).collect::<Sizes>());
    let inner = Size::dims(builder, source);
    let outer: Sizes = (0..inner.len())
        .map(|axis| inner[axis].plus(builder, low[axis]).plus(builder, high[axis]))
        .collect();
    let uniform = pad
        .uniform_element()
        .map(|element| element.constant().map_or(element, |value| builder.constant(value)));

    let mut result = Empty::build(builder, &outer, ty);
    let (mut offsets, mut sizes) = (Sizes::from_elem(0.into(), outer.len()), outer);
    for axis in 0..inner.len() {
        for (offset, size) in
            [(0.into(), low[axis]), (low[axis].plus(builder, inner[axis]), high[axis])]
        {
            (offsets[axis], sizes[axis]) = (offset, size);
            if size != 0.into() {
                let border = match uniform {
                    Some(element) => filled(builder, element, &sizes, ty),
                    None => tabulate(builder, op.body(), &offsets, &sizes, ty),
                };
                result = insert(builder, border, result, &offsets, &sizes);
            }
        }
        (offsets[axis], sizes[axis]) = (low[axis], inner[axis]);
    }
    Some(insert(builder, source, result, &offsets, &sizes))
}

/// A padding that is not negative, or else never reached.
fn checked<'m>(builder: Builder<'m>, padding: Size<'m>) -> Size<'m> {
    builder.require(padding, Compare::Sge, 0.into(), "negative padding {0}");
    if padding.constant().is_some_and(i64::is_negative) { 0.into() } else { padding }
}

pub(super) fn concat<'m>(builder: Builder<'m>, op: Op<'m>) -> Option<Value<'m>> {
    let concat = Concat::of(op)?;
    let (axis, inputs) = (concat.axis(), concat.inputs());
    let lengths: Sizes = inputs.iter().map(|&input| Size::dim(builder, input, axis)).collect();
    let mut sizes = Size::dims(builder, inputs[0]);
    sizes[axis] = lengths.iter().fold(Size::from(0), |sum, &length| sum.plus(builder, length));

    let mut result = Empty::build(builder, &sizes, op.result(0).ty());
    let mut offsets = Sizes::from_elem(0.into(), sizes.len());
    for (input, length) in inputs.into_iter().zip(lengths) {
        sizes[axis] = length;
        result = insert(builder, input, result, &offsets, &sizes);
        offsets[axis] = offsets[axis].plus(builder, length);
    }
    Some(result)
}

fn insert<'m>(
    builder: Builder<'m>,
    piece: Value<'m>,
    whole: Value<'m>,
    offsets: &[Size<'m>],
    sizes: &[Size<'m>],
) -> Value<'m> {
    InsertSlice::build(
        builder,
        typed_as(builder, piece, sizes),
        whole,
        &block(offsets, sizes).made_valid(builder, whole.ty()),
    )
}
