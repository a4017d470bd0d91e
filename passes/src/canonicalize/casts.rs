//! Casts.

use kerf_dialect::casts::{fold_operands, has_foldable_operand, join};
use kerf_dialect::prelude::*;
use kerf_dialect::{Bitcast, Cast, Dim};
use kerf_ir::{Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::{control, static_shapes};

pub const PATTERNS: &[Pattern] = &[
    pattern!(identity_cast, [Opcode::TensorCast, Opcode::TensorBitcast]),
    pattern!(cast_of_cast, Cast),
    pattern!(bitcast_of_bitcast, Bitcast),
    pattern!(
        cast_into_consumer,
        [Opcode::Dim, Opcode::Rank, Opcode::Extract, Opcode::TransferRead]
    ),
    pattern!(cast_into_producer, Cast),
];

/// A cast or bitcast to the same type is its source.
fn identity_cast<'m>(cast: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(cast.operand(0).ty() == cast.result(0).ty(), Mismatch)?;
    rewriter.replace(cast.operand(0))
}

/// Two casts in a row become one.
fn cast_of_cast<'m>(cast: Cast<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = Cast::defining(cast.source()).ok_or(Mismatch)?.source();
    let (middle, ty) = (cast.source().ty(), cast.result(0).ty());
    let ends = join(source.ty(), ty).ok_or("the outer types differ in encoding or contradict")?;
    require(join(ends, middle) == Some(ends), "the middle type asserts more than the outer two")?;
    if source.ty() == ty {
        return rewriter.replace(source);
    }
    rewriter.begin();
    cast.set_operand(0, source);
    Ok(())
}

/// Two bitcasts in a row become one.
fn bitcast_of_bitcast<'m>(cast: Bitcast<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = Bitcast::defining(cast.source()).ok_or(Mismatch)?.source();
    require(cast.accepts(&[source.ty()], &cast.result_types()), Mismatch)?;
    rewriter.begin();
    cast.set_operand(0, source);
    Ok(())
}

/// An op that gives a scalar or a vector looks past a cast that only forgets.
fn cast_into_consumer<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(has_foldable_operand(op), Mismatch)?;
    let types: Vec<_> = kerf_dialect::casts::folded(op).0.iter().map(|value| value.ty()).collect();
    // Only a tensor without a rank can hide that it has no dimensions.
    let is_valid = op.operand(0).ty().rank().is_some() || op.accepts(&types, &op.result_types());
    require(is_valid, "the op would not verify")?;
    rewriter.begin();
    fold_operands(op);
    Ok(())
}

/// What a cast asserts moves into the op before it, as far as that op's `static_…` pattern can
/// express it.
fn cast_into_producer<'m>(cast: Cast<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let source = cast.source();
    let producer = source.defining_op().ok_or(Mismatch)?;
    let known = join(source.ty(), cast.result(0).ty()).filter(|&known| known != source.ty());
    let mut types = producer.result_types();
    types[source.index()] = known.ok_or(Mismatch)?;
    require(producer.block() == cast.block(), "the cast does not always run when its source does")?;
    require(!is_measured(source), "an assertion on the real extents could come true")?;
    match producer.dialect() {
        "scf" => control::refine(producer, &types, rewriter),
        _ => static_shapes::refine(producer, &types, rewriter),
    }
}

/// Whether an extent of `tensor` is asked for, of itself or of a cast of it.
fn is_measured(tensor: Value<'_>) -> bool {
    let casts = tensor.users().filter_map(Cast::of).map(|cast| cast.result(0));
    let mut users = std::iter::once(tensor).chain(casts).flat_map(Value::users);
    users.any(|user| Dim::of(user).is_some())
}
