//! Static shapes.
//!
//! Each op gets the most static type that its constants, its operands before they were cast, and
//! a cast of its result allow. Its users get a cast back, and are next.

mod operands;
mod packs;
mod sizes;
mod windows;

use kerf_dialect::casts::has_foldable_operand;
use kerf_dialect::prelude::*;
use kerf_dialect::{CollapseShape, Concat, ExpandShape, ExtractSlice, Pad};
use kerf_ir::{Op, Type};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

pub const PATTERNS: &[Pattern] = &[
    pattern!(static_slice, [Opcode::ExtractSlice]),
    pattern!(static_insert, [Opcode::InsertSlice, Opcode::ParallelInsertSlice]),
    pattern!(static_sizes, [Opcode::Empty, Opcode::Splat, Opcode::Generate]),
    pattern!(static_pad, [Opcode::Pad]),
    pattern!(static_concat, [Opcode::Concat]),
    pattern!(static_reshape, [Opcode::CollapseShape, Opcode::ExpandShape, Opcode::Reshape]),
    pattern!(
        static_operands,
        [
            "linalg",
            Opcode::Insert,
            Opcode::Scatter,
            Opcode::Gather,
            Opcode::TensorBitcast,
            Opcode::TransferWrite
        ]
    ),
    pattern!(static_elementwise, ["arith", "math"]),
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

/// Casts of the operands of a `linalg` op, an `insert`, `scatter`, `gather`, `bitcast` or
/// `transfer_write` go. Operands that one loop runs over share its extent, the two sides of a pack
/// share what they know with its tiles, and results follow.
fn static_operands<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    refine(op, &op.result_types(), rewriter)
}

/// The operands and the results of arithmetic on tensors share their shape.
fn static_elementwise<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.operand_count() > 0 && has_foldable_operand(op), Mismatch)?;
    refine(op, &op.result_types(), rewriter)
}

/// Makes `op` more static, given that its results are `known` to be of these types.
pub fn refine<'m>(op: Op<'m>, known: &[Type<'m>], rewriter: &mut Rewriter<'m>) -> Outcome {
    match op.opcode() {
        Opcode::ExtractSlice => {
            windows::slice(ExtractSlice::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        Opcode::InsertSlice | Opcode::ParallelInsertSlice => {
            windows::insert(op, known.first().copied(), rewriter)
        }
        Opcode::Empty | Opcode::Splat | Opcode::Generate => sizes::new(op, known[0], rewriter),
        Opcode::Pad => sizes::pad(Pad::of(op).ok_or(Mismatch)?, known[0], rewriter),
        Opcode::ExpandShape => {
            sizes::expand(ExpandShape::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        Opcode::CollapseShape => {
            operands::collapse(CollapseShape::of(op).ok_or(Mismatch)?, known[0], rewriter)
        }
        Opcode::Concat => operands::concat(Concat::of(op).ok_or(Mismatch)?, known[0], rewriter),
        Opcode::Reshape => operands::reshape(op, known[0], rewriter),
        Opcode::TensorBitcast => operands::bitcast(op, known[0], rewriter),
        Opcode::Pack | Opcode::Unpack => packs::refine(
            linalg::Packing::of(op).ok_or(Mismatch)?,
            *known.first().ok_or(Mismatch)?,
            rewriter,
        ),
        Opcode::Gather | Opcode::Scatter => operands::gather_or_scatter(op, known[0], rewriter),
        _ if matches!(op.dialect(), "arith" | "math") => operands::elementwise(op, known, rewriter),
        _ => operands::destination_style(op, known, rewriter),
    }
}

/// Why a pattern here declines when it knows more. Such code fails if it runs, but may never run.
const INVALID: &str = "the op would not verify";
