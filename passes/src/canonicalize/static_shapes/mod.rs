//! Static shapes.
//!
//! Each op gets the most static type that its constants, its operands before they were cast, and
//! a cast of its result allow. Its users get a cast back, and are next.

mod operands;
mod sizes;
mod windows;

use kerf_dialect::{CollapseShape, Concat, ExpandShape, ExtractSlice, Pad};
use kerf_ir::{Op, Type};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern};

pub const PATTERNS: &[Pattern] = &[
    pattern!(static_slice, ["tensor.extract_slice"]),
    pattern!(static_insert, ["tensor.insert_slice", "tensor.parallel_insert_slice"]),
    pattern!(static_sizes, ["tensor.empty", "tensor.splat", "tensor.generate"]),
    pattern!(static_pad, ["tensor.pad"]),
    pattern!(static_concat, ["tensor.concat"]),
    pattern!(static_reshape, ["tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape"]),
    pattern!(
        static_operands,
        ["linalg", "tensor.insert", "tensor.scatter", "tensor.gather", "tensor.bitcast"]
    ),
];

/// Constant offsets, sizes and strides move into a slice and its type, and a cast of its source
/// goes.
fn static_slice<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// The same for an insert, whose sizes and source type also learn from each other.
fn static_insert<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// Constant extents of a new tensor move into its type.
fn static_sizes<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// Constant padding moves into a pad and its type, and a cast of its source goes.
fn static_pad<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// The inputs and the result of a concat share what they know.
fn static_concat<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// The two sides of a reshape share what they know, and constant extents move into the type.
fn static_reshape<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// Casts of the operands of a `linalg` op, an `insert`, `scatter`, `gather` or `bitcast` go.
/// Operands that one loop runs over share its extent, and results follow.
fn static_operands<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// Makes `op` more static, given that its results are `known` to be of these types.
pub fn refine<'m>(op: Op<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    match op.name() {
        "tensor.extract_slice" => {
            windows::slice(ExtractSlice::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        "tensor.insert_slice" | "tensor.parallel_insert_slice" => {
            windows::insert(op, known.first().copied(), rewriter)
        }
        "tensor.empty" | "tensor.splat" | "tensor.generate" => sizes::new(op, known[0], rewriter),
        "tensor.pad" => sizes::pad(Pad::of(op).ok_or(Mismatch)?, known[0], rewriter),
        "tensor.expand_shape" => {
            sizes::expand(ExpandShape::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        "tensor.collapse_shape" => {
            operands::collapse(CollapseShape::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        "tensor.concat" => operands::concat(Concat::of(op).ok_or(Mismatch)?, known[0], rewriter),
        "tensor.reshape" => operands::reshape(op, known[0], rewriter),
        "tensor.bitcast" => operands::bitcast(op, known[0], rewriter),
        "tensor.gather" | "tensor.scatter" => operands::gather_or_scatter(op, known[0], rewriter),
        _ => operands::destination_style(op, known, rewriter),
    }
}

/// Why a pattern here declines when it knows more. Such code fails if it runs, but may never run.
const INVALID: &str = "the op would not verify";
