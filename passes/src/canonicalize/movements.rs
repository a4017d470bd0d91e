//! Copies, transpositions and broadcasts.
//!
//! A generic that does no more than one of these counts as one.

use kerf_dialect::casts::join_shapes;
use kerf_dialect::linalg::{Fill, Movement};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Concat, Empty, Expr, Size, Splat};
use kerf_ir::{Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::sources::{require_extents_at_hand, require_only_use};
use super::support::{Scalar, sizes_as};

pub const PATTERNS: &[Pattern] = &[
    pattern!(movement_of_fill, Movement),
    pattern!(movement_of_movement, Movement),
    pattern!(transposition_of_broadcast, Movement),
    pattern!(reshape_of_fill, [Opcode::CollapseShape, Opcode::ExpandShape]),
    pattern!(concat_of_fills, Concat),
];

/// Replaces the op with `destination`, filled with what fills `source`.
pub fn replace_with_fill<'m>(
    source: Value<'m>,
    destination: Value<'m>,
    rewriter: &mut Rewriter<'m>,
) -> Outcome {
    let (scalar, builder) = (Scalar::filling(source).ok_or(Mismatch)?, rewriter.begin());
    let scalar = scalar.materialize(builder);
    let filled = match source.defined_by(Opcode::Fill) {
        Some(_) => Fill::build(builder, scalar, destination).result(0),
        None => Splat::build(builder, scalar, &Size::dims(builder, destination), destination.ty()),
    };
    rewriter.replace(filled)
}

/// Moving the elements of a fill or a splat gives another.
fn movement_of_fill<'m>(movement: Movement<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    replace_with_fill(movement.source, movement.destination, rewriter)
}

/// Two movements in a row become one.
fn movement_of_movement<'m>(second: Movement<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let first = Movement::defining(second.source).ok_or(Mismatch)?;
    let axes: Vec<_> = first.axes.iter().map(|&axis| second.axes[axis]).collect();
    let result = second.destination.ty().shape().ok_or(Mismatch)?;
    let has_name = axes.is_sorted() || axes.len() == result.len();
    require(
        has_name || first.op.is(Opcode::Generic) || second.op.is(Opcode::Generic),
        "no named op does both",
    )?;
    let (ty, shape) = (first.source.ty(), Movement::source_shape(&axes, &result));
    require(
        ty.encoding() == second.source.ty().encoding()
            && ty.shape().is_some_and(|own| join_shapes(&own, &shape).is_some()),
        Mismatch,
    )?;
    let builder = rewriter.begin();
    let source = Cast::build(builder, first.source, ty.with_shape(&shape));
    rewriter.replace(Movement::build(builder, source, second.destination, &axes))
}

/// A transposition of a broadcast is done first, on fewer elements.
fn transposition_of_broadcast<'m>(second: Movement<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let first = Movement::defining(second.source)
        .filter(|it| it.op.is(Opcode::LinalgBroadcast))
        .ok_or(Mismatch)?;
    require(
        second.op.is(Opcode::LinalgTranspose)
            && first.source.ty().encoding().is_none()
            && second.source.ty().encoding().is_none(),
        Mismatch,
    )?;
    require_only_use(second.source)?;
    let axes: Vec<_> = first.axes.iter().map(|&axis| second.axes[axis]).collect();
    let kept: Vec<_> = (0..second.axes.len()).filter(|axis| axes.contains(axis)).collect();
    let order: Vec<_> = axes.iter().map(|axis| kept.partition_point(|it| it < axis)).collect();
    let builder = rewriter.begin();
    let sizes: Vec<_> =
        kept.iter().map(|&axis| Size::dim(builder, second.destination, axis)).collect();
    let turned = Movement::build(
        builder,
        first.source,
        Empty::build(builder, &sizes, first.source.ty()),
        &order,
    );
    rewriter.replace(Movement::build(builder, turned, second.destination, &kept))
}

/// A reshape of a fill is a fill of the new shape.
fn reshape_of_fill<'m>(reshape: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, result) = (reshape.operand(0), reshape.result(0));
    source.defined_by(Opcode::Fill).and(Scalar::filling(source)).ok_or(Mismatch)?;
    require_only_use(source)?;
    let extents = Expr::dims(result);
    require_extents_at_hand(&extents, result)?;
    let builder = rewriter.begin();
    replace_with_fill(
        source,
        Empty::build(builder, &sizes_as(builder, &extents, result.ty()), result.ty()),
        rewriter,
    )
}

/// A concat of fills or splats of one scalar is one larger fill.
fn concat_of_fills<'m>(concat: Concat<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (first, result) = (concat.operand(0), concat.result(0));
    let scalar = Scalar::filling(first).ok_or(Mismatch)?;
    require(
        concat.inputs().into_iter().all(|input| Scalar::filling(input) == Some(scalar)),
        Mismatch,
    )?;
    let extents = Expr::dims(result);
    require(
        extents.iter().all(|extent| !extent.is_lost() && extent.symbols().all(|it| it != result)),
        Mismatch,
    )?;
    let builder = rewriter.begin();
    replace_with_fill(
        first,
        Empty::build(builder, &sizes_as(builder, &extents, result.ty()), result.ty()),
        rewriter,
    )
}
