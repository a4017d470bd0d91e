//! Integers and indices.
//!
//! These fold what offsets, sizes and conditions are made of. Floats are left as written.

use kerf_dialect::Opcode::*;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, Size};
use kerf_ir::{Attribute, Op, Type, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::assertions::require_unquoted;
use super::support::Scalar;

pub const PATTERNS: &[Pattern] = &[
    pattern!(constant_integer, ["arith", "index"]),
    pattern!(neutral_operand, ["arith", "index"]),
    pattern!(linear_index, [AddI, SubI, MulI, IndexAdd, IndexSub, IndexMul, AffineApply]),
    pattern!(constant_steps, [AddI, SubI]),
    pattern!(known_comparison, [CmpI, IndexCmp]),
    pattern!(known_extreme, [AffineMin, AffineMax, MinSI, MaxSI, MinUI, MaxUI]),
    pattern!(known_select, arith::Select),
];

/// The bits of an integer or index type that a word can hold, or of such elements.
fn width(ty: Type<'_>) -> Option<u32> {
    ty.element()
        .is_int_or_index()
        .then(|| ty.element().bits())?
        .filter(|bits| (1..=64).contains(bits))
}

/// The number in a constant integer, or in all elements of a constant vector or tensor.
pub fn integer(value: Value<'_>) -> Option<i64> {
    let constant = value.constant()?;
    constant.as_splat().unwrap_or(constant).as_int()
}

/// The constant of type `ty` that has the low bits of `value` everywhere, if there is one.
pub fn integer_like(ty: Type<'_>, value: i64) -> Option<Attribute<'_>> {
    let unused = 64 - width(ty)?;
    let number = Attribute::int(ty.element(), value << unused >> unused);
    Scalar::constant(number)?;
    if ty == ty.element() {
        Some(number)
    } else {
        ty.static_shape().map(|_| Attribute::splat(ty, number))
    }
}

pub fn replace_with_integer<'m>(op: Op<'m>, value: i64, rewriter: &mut Rewriter<'m>) -> Outcome {
    let number = integer_like(op.result(0).ty(), value).ok_or(Mismatch)?;
    let constant = rewriter.begin().constant(number);
    rewriter.replace(constant)
}

pub fn replace_with_truth<'m>(op: Op<'m>, holds: bool, rewriter: &mut Rewriter<'m>) -> Outcome {
    require_unquoted(op, holds)?;
    replace_with_integer(op, holds.into(), rewriter)
}

/// Integer arithmetic on constants is a constant.
fn constant_integer<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && matches!(op.operand_count(), 1 | 2), Mismatch)?;
    let bits = width(op.operand(0).ty()).ok_or(Mismatch)?;
    let constant = |index| integer(op.operand(index)).ok_or(Mismatch);
    let (a, b) = (constant(0)?, constant(op.operand_count() - 1)?);
    let unsigned = |value: i64| i128::from(value as u64 & (u64::MAX >> (64 - bits)));
    let ((a, b), (ua, ub)) = ((i128::from(a), i128::from(b)), (unsigned(a), unsigned(b)));
    let opcode = op.opcode().as_arith();
    let overflows = matches!(opcode, DivSI | RemSI | CeilDivSI | FloorDivSI)
        && b == -1
        && a == -(1 << (bits - 1));
    let is_undefined = opcode.divides() && (b == 0 || overflows)
        || matches!(opcode, ShlI | ShrSI | ShrUI) && ub >= bits.into();
    require(!is_undefined, "the result is undefined")?;
    let floor = |a: i128, b: i128| (a * b.signum()).div_euclid(b.abs());
    let value = match opcode {
        IndexCast | ExtSI | TruncI => a,
        IndexCastUI | ExtUI => ua,
        AddI => a + b,
        SubI => a - b,
        MulI => a * b,
        DivSI => a / b,
        DivUI => ua / ub,
        RemSI => a % b,
        RemUI => ua % ub,
        FloorDivSI => floor(a, b),
        CeilDivSI => -floor(-a, b),
        CeilDivUI => -floor(-ua, ub),
        MinSI => a.min(b),
        MaxSI => a.max(b),
        MinUI => ua.min(ub),
        MaxUI => ua.max(ub),
        AndI => a & b,
        OrI => a | b,
        XorI => a ^ b,
        ShlI => ua << ub,
        ShrSI => a >> ub,
        ShrUI => ua >> ub,
        CmpI => {
            return replace_with_truth(
                op,
                Compare::of(op).ok_or(Mismatch)?.holds(a as i64, b as i64),
                rewriter,
            );
        }
        _ => return Err(Mismatch),
    };
    replace_with_integer(op, value as i64, rewriter)
}

/// Adding zero, multiplying or dividing by one and the like change nothing.
fn neutral_operand<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && op.operand_count() == 2, Mismatch)?;
    width(op.result(0).ty()).ok_or(Mismatch)?;
    let (a, b) = (op.operand(0), op.operand(1));
    match (op.opcode().as_arith(), integer(a), integer(b)) {
        (AddI | SubI | OrI | XorI | ShlI | ShrSI | ShrUI, _, Some(0))
        | (MulI | DivSI | DivUI | FloorDivSI | CeilDivSI | CeilDivUI, _, Some(1))
        | (AndI, _, Some(-1))
        | (MulI | AndI, Some(0), _)
        | (OrI, Some(-1), _) => rewriter.replace(a),
        (AddI | OrI | XorI, Some(0), _)
        | (MulI, Some(1), _)
        | (AndI, Some(-1), _)
        | (MulI | AndI, _, Some(0))
        | (OrI, _, Some(-1)) => rewriter.replace(b),
        (RemSI | RemUI, _, Some(1)) => replace_with_integer(op, 0, rewriter),
        (SubI | XorI, ..) if a == b => replace_with_integer(op, 0, rewriter),
        (AndI | OrI | MinSI | MaxSI | MinUI | MaxUI, ..) if a == b => rewriter.replace(a),
        _ => Err(Mismatch),
    }
}

/// Replaces the index that `op` computes with `expr`, if that is a constant or one existing index.
fn replace_if_simple<'m>(op: Op<'m>, expr: &Expr<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let expr = expr.clone().afresh();
    let is_simple = expr.value().is_some_and(|value| value != op.result(0));
    require(is_simple || expr.constant().is_some() || expr.as_extent().is_some(), Mismatch)?;
    let builder = rewriter.begin();
    rewriter.replace(expr.materialize(builder).materialize(builder))
}

/// Index arithmetic whose terms cancel is what remains.
fn linear_index<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result(0).ty().is_index(), Mismatch)?;
    replace_if_simple(op, &Expr::from(op.result(0)), rewriter)
}

/// The index that `op` adds a constant to, and that constant.
fn step(op: Op<'_>) -> Option<(Value<'_>, i64)> {
    matches!(op.opcode(), AddI | SubI).then_some(())?;
    let (a, b) = (op.operand(0), op.operand(1));
    match (op.is(AddI), a.constant_int(), b.constant_int()) {
        _ if !a.ty().is_index() => None,
        (true, _, Some(step)) => Some((a, step)),
        (true, Some(step), _) => Some((b, step)),
        (false, _, step) => Some((a, step?.wrapping_neg())),
        (true, None, None) => None,
    }
}

/// Constants that are added to an index one after the other are added at once.
fn constant_steps<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (middle, second) = step(op).ok_or(Mismatch)?;
    let (start, first) = middle.defining_op().and_then(step).ok_or(Mismatch)?;
    let builder = rewriter.begin();
    let sum = Size::Value(start).plus(builder, first.wrapping_add(second));
    rewriter.replace(sum.materialize(builder))
}

/// `value` if it is an extent or a constant that is not negative. Neither can have wrapped around.
fn natural(value: Value<'_>) -> Option<Expr<'_>> {
    let expr = value.ty().is_index().then(|| Expr::from(value))?;
    (expr.as_extent().is_some() || expr.constant()? >= 0).then_some(expr)
}

/// A comparison of equal indices, or of an extent with zero, is a constant.
fn known_comparison<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (a, b) = (op.operand(0), op.operand(1));
    width(a.ty()).ok_or(Mismatch)?;
    let is_zero = |value: Value<'m>| value.constant_int() == Some(0);
    // Pairs of numbers that stand for each order in which the two may be.
    let possible = match () {
        () if a == b || a.ty().is_index() && Expr::from(a).same_as(&b.into()) => [(0, 0), (0, 0)],
        () if is_zero(b) && natural(a).is_some() => [(0, 0), (1, 0)],
        () if is_zero(a) && natural(b).is_some() => [(0, 0), (0, 1)],
        () => return Err(Mismatch),
    };
    let how = Compare::of(op).ok_or(Mismatch)?;
    let [first, second] = possible.map(|(a, b)| how.holds(a, b));
    require(first == second, Mismatch)?;
    replace_with_truth(op, first, rewriter)
}

/// A minimum or maximum of indices whose order is known is the one that wins.
fn known_extreme<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let candidates: Option<Vec<Expr<'m>>> = match affine::MapOp::of(op) {
        Some(op) => op.results_as(Expr::unwrapped).into_iter().collect(),
        None => op.operands().into_iter().map(natural).collect(),
    };
    let candidates = candidates.ok_or(Mismatch)?;
    let beats = |a: &Expr<'m>, b: &Expr<'m>| match matches!(op.opcode(), AffineMin | MinSI | MinUI)
    {
        true => a.is_at_most(b).is_yes(),
        false => b.is_at_most(a).is_yes(),
    };
    let winner = candidates.iter().find(|a| candidates.iter().all(|b| beats(a, b)));
    replace_if_simple(op, winner.ok_or(Mismatch)?, rewriter)
}

/// A choice on a constant, or between equals, is what is chosen.
fn known_select<'m>(op: arith::Select<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    match integer(op.condition()) {
        Some(0) => rewriter.replace(op.if_false()),
        None if op.if_true() != op.if_false() => Err(Mismatch),
        _ => rewriter.replace(op.if_true()),
    }
}
