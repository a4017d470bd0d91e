//! Ranges.
//!
//! These know the least and the greatest number that an integer can be, and what it is a multiple
//! of. That comes from constants, types and the bounds of loops.

use kerf_dialect::Interval;
use kerf_dialect::Opcode::*;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::scalars::{replace_with_integer, replace_with_truth};

pub const PATTERNS: &[Pattern] = &[
    pattern!(
        only_number,
        [
            AffineApply,
            AffineMin,
            AffineMax,
            LinalgIndex,
            DivSI,
            DivUI,
            FloorDivSI,
            CeilDivSI,
            CeilDivUI,
            RemSI,
            RemUI,
            ShrSI,
            ShrUI,
            "index"
        ]
    ),
    pattern!(ordered_comparison, [CmpI, IndexCmp]),
    pattern!(ordered_operands, [MinSI, MaxSI, MinUI, MaxUI, RemSI, RemUI, AndI, "index"]),
];

/// An integer that can only be one number is that number. So the size of a tile is a constant where
/// every tile is whole, and the shapes behind it become static.
fn only_number<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && op.result(0).constant().is_none(), Mismatch)?;
    let number = Interval::of(op.result(0)).and_then(Interval::constant).ok_or(Mismatch)?;
    replace_with_integer(op, number, rewriter)
}

fn operand_ranges(op: Op<'_>) -> Outcome<[Interval; 2]> {
    require(op.operand_count() == 2, Mismatch)?;
    let range = |value: Value<'_>| Interval::of(value).ok_or(Mismatch);
    Ok([range(op.operand(0))?, range(op.operand(1))?])
}

/// Whether the numbers of both have the same order with and without a sign.
fn have_one_sign(a: Interval, b: Interval) -> bool {
    a.low.min(b.low) >= 0 || a.high.max(b.high) < 0
}

/// A comparison that the ranges of its operands decide is a constant.
fn ordered_comparison<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    use Compare::*;
    let ([a, b], how) = (operand_ranges(op)?, Compare::of(op).ok_or(Mismatch)?);
    if matches!(how, Eq | Ne) {
        require(a.misses(b), Mismatch)?;
        return replace_with_truth(op, how == Ne, rewriter);
    }
    require(matches!(how, Slt | Sle | Sgt | Sge) || have_one_sign(a, b), Mismatch)?;
    let [first, second] =
        [(a.low, b.high), (a.high, b.low)].map(|(a, b)| how.holds(a as i64, b as i64));
    require(first == second, Mismatch)?;
    replace_with_truth(op, first, rewriter)
}

/// A minimum or maximum is the operand that always wins, and a remainder or a mask of a number that
/// is already small enough is that number.
fn ordered_operands<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let opcode = op.opcode().as_arith();
    require(matches!(opcode, MinSI | MaxSI | MinUI | MaxUI | RemSI | RemUI | AndI), Mismatch)?;
    let [a, b] = operand_ranges(op)?;
    let is_first_less = match (opcode, a.constant(), b.constant()) {
        (RemSI | RemUI, ..) if a.low >= 0 && a.high < b.low => {
            return rewriter.replace(op.operand(0));
        }
        (AndI, _, Some(mask))
            if mask & mask.wrapping_add(1) == 0 && a.low >= 0 && a.high <= b.low =>
        {
            return rewriter.replace(op.operand(0));
        }
        (RemSI | RemUI | AndI, ..) => return Err(Mismatch),
        // Without a sign, 0 is the least number and −1 the greatest.
        (MinUI | MaxUI, Some(0), _) | (MinUI | MaxUI, _, Some(-1)) => true,
        (MinUI | MaxUI, Some(-1), _) | (MinUI | MaxUI, _, Some(0)) => false,
        (MinUI | MaxUI, ..) if !have_one_sign(a, b) => return Err(Mismatch),
        _ if a.high <= b.low || b.high <= a.low => a.high <= b.low,
        _ => return Err(Mismatch),
    };
    rewriter.replace(op.operand(usize::from(is_first_less != matches!(opcode, MinSI | MinUI))))
}
