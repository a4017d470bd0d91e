//! Ops that take extents as operands.

use kerf_dialect::casts::{join_shapes, uncast};
use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, ExpandShape, Pad, Size, Sizes};
use kerf_ir::{List, Op, Shape, Type};
use kerf_rewrite::Decline::{Because, Mismatch};
use kerf_rewrite::{Outcome, Rewriter, require};

use super::INVALID;
use super::operands::complete;
use crate::canonicalize::support::{begin_before, can_cast, convert, retype};

/// `size` as a constant, if it is one and not negative.
fn natural(size: Size<'_>) -> Size<'_> {
    size.constant().filter(|&constant| constant >= 0).map_or(size, Size::Constant)
}

/// `sizes` with the extents of `known` and their constants in place of values.
fn sharpened<'m>(sizes: &[Size<'m>], known: Type<'m>) -> Sizes<'m> {
    let size = |(&size, extent): (_, Option<i64>)| extent.map_or(natural(size), Size::Constant);
    sizes.iter().zip(known.shape().unwrap_or_default()).map(size).collect()
}

fn shape_of(sizes: &[Size<'_>]) -> Shape {
    sizes.iter().map(|size| size.extent()).collect()
}

/// `ty`, unless its number of elements overflows, which Kerf would refuse to read back.
fn countable(ty: Type<'_>) -> Outcome<Type<'_>> {
    require(ty.static_shape().is_none() || ty.element_count().is_some(), INVALID).map(|()| ty)
}

/// `tensor.empty`,  `tensor.splat` and `tensor.generate`.
pub fn new<'m>(op: Op<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (operands, ty) = (op.operands(), op.result(0).ty());
    let (scalar, values) = operands.split_at(usize::from(op.is(Opcode::Splat)));
    let old = Size::merge(ty.shape().ok_or(Mismatch)?, values.iter().copied());
    let sizes = sharpened(&old, known);
    let has_negative = values.iter().any(|value| value.constant().is_some());
    require(sizes != old, if has_negative { Because(INVALID) } else { Mismatch })?;
    let ty = countable(ty.with_shape(&shape_of(&sizes)))?;

    rewriter.begin();
    op.set_operands(&[scalar, &Size::encode(sizes.iter().copied()).1].concat());
    retype(op.result(0), ty);
    Ok(())
}

pub fn pad<'m>(pad: Pad<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, old) = (uncast(pad.source()), [pad.low(), pad.high()]);
    let [low, high] =
        old.clone().map(|sizes| sizes.into_iter().map(natural).collect::<Sizes<'m>>());
    let inferred = Pad::result_type(source.ty(), &low, &high).and_then(Type::shape);
    let shape = inferred.zip(known.shape()).and_then(|(a, b)| join_shapes(&a, &b));
    let ty = countable(known.with_shape(&shape.ok_or(INVALID)?))?;
    let is_same = source == pad.source() && [&low, &high] == [&old[0], &old[1]];
    require(!is_same || ty != pad.result(0).ty(), Mismatch)?;

    rewriter.begin();
    pad.set(source, &low, &high);
    retype(pad.result(0), ty);
    Ok(())
}

pub fn expand<'m>(op: ExpandShape<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, groups) = (uncast(op.source()), op.groups());
    let sizes = sharpened(&op.sizes(), known);
    let mut shape = shape_of(&sizes);
    for (group, total) in groups.iter().zip(source.ty().shape().ok_or(Mismatch)?) {
        complete(&mut shape[group.clone()], total);
    }
    let ty = countable(known.with_shape(&shape))?;
    require(ty != op.result(0).ty(), Mismatch)?;
    // The verifier wants a dimension to be dynamic exactly if its group is.
    let source_shape = CollapseShape::result_type(ty, &groups).and_then(Type::shape);
    let source_type = source.ty().with_shape(&source_shape.ok_or(INVALID)?);
    require(can_cast(source.ty(), source_type), INVALID)?;

    let builder = begin_before(*op, rewriter);
    let sizes: List<_> = sharpened(&sizes, ty).into_iter().collect();
    op.set(convert(builder, op.source(), source_type), &sizes);
    retype(op.result(0), ty);
    Ok(())
}
