//! Integers and indices.
//!
//! These fold what offsets, sizes and conditions are made of. Floats are left as written.

use kerf_dialect::{Expr, Size};
use kerf_ir::{Attribute, Op, Type, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::assertions::require_unquoted;
use super::support::Scalar;

pub const PATTERNS: &[Pattern] = &[
    pattern!(constant_integer, ["arith", "index"]),
    pattern!(neutral_operand, ["arith", "index"]),
    pattern!(
        linear_index,
        [
            "arith.addi",
            "arith.subi",
            "arith.muli",
            "index.add",
            "index.sub",
            "index.mul",
            "affine.apply"
        ]
    ),
    pattern!(constant_steps, ["arith.addi", "arith.subi"]),
    pattern!(known_comparison, ["arith.cmpi", "index.cmp"]),
    pattern!(
        known_extreme,
        ["affine.min", "affine.max", "arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui"]
    ),
    pattern!(known_select, ["arith.select"]),
];

/// The bits of an integer or index type that a word can hold.
fn width(ty: Type<'_>) -> Option<u32> {
    ty.is_int_or_index().then(|| ty.bits())?.filter(|bits| (1..=64).contains(bits))
}

/// The operation, named as the `index` dialect does.
fn operation(op: Op<'_>) -> &str {
    match op.name().split_once('.').unwrap_or_default().1 {
        "addi" => "add",
        "subi" => "sub",
        "muli" => "mul",
        "andi" => "and",
        "ori" => "or",
        "xori" => "xor",
        "shli" => "shl",
        "cmpi" => "cmp",
        "index_cast" | "extsi" | "trunci" => "casts",
        "index_castui" | "extui" => "castu",
        name if name.ends_with("si") || name.ends_with("ui") => &name[..name.len() - 1],
        name => name,
    }
}

fn replace_with_integer<'m>(op: Op<'m>, value: i64, rewriter: &mut Rewriter<'m>) -> Outcome {
    let ty = op.result(0).ty();
    let unused = 64 - width(ty).ok_or(Mismatch)?;
    let number = Scalar::constant(Attribute::int(ty, value << unused >> unused)).ok_or(Mismatch)?;
    let constant = number.materialize(rewriter.begin());
    rewriter.replace(constant)
}

fn replace_with_truth<'m>(op: Op<'m>, holds: bool, rewriter: &mut Rewriter<'m>) -> Outcome {
    require_unquoted(op, holds)?;
    replace_with_integer(op, holds.into(), rewriter)
}

/// Integer arithmetic on constants is a constant.
fn constant_integer<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && matches!(op.operand_count(), 1 | 2), Mismatch)?;
    let bits = width(op.operand(0).ty()).ok_or(Mismatch)?;
    let constant = |index| op.operand(index).constant_int().ok_or(Mismatch);
    let (a, b) = (constant(0)?, constant(op.operand_count() - 1)?);
    let unsigned = |value: i64| i128::from(value as u64 & (u64::MAX >> (64 - bits)));
    let ((a, b), (ua, ub)) = ((i128::from(a), i128::from(b)), (unsigned(a), unsigned(b)));
    let name = operation(op);
    let overflows = name.ends_with('s') && b == -1 && a == -(1 << (bits - 1));
    let divides = name.contains("div") || name.starts_with("rem");
    let is_undefined =
        divides && (b == 0 || overflows) || name.starts_with("sh") && ub >= bits.into();
    require(!is_undefined, "the result is undefined")?;
    let floor = |a: i128, b: i128| (a * b.signum()).div_euclid(b.abs());
    let value = match name {
        "casts" => a,
        "castu" => ua,
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "divs" => a / b,
        "divu" => ua / ub,
        "rems" => a % b,
        "remu" => ua % ub,
        "floordivs" => floor(a, b),
        "ceildivs" => -floor(-a, b),
        "ceildivu" => -floor(-ua, ub),
        "mins" => a.min(b),
        "maxs" => a.max(b),
        "minu" => ua.min(ub),
        "maxu" => ua.max(ub),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => ua << ub,
        "shrs" => a >> ub,
        "shru" => ua >> ub,
        "cmp" => return replace_with_truth(op, compare(op, a.cmp(&b), ua.cmp(&ub))?, rewriter),
        _ => return Err(Mismatch),
    };
    replace_with_integer(op, value as i64, rewriter)
}

/// What a comparison gives for operands in this order, as signed and as unsigned numbers.
fn compare(op: Op<'_>, signed: std::cmp::Ordering, unsigned: std::cmp::Ordering) -> Outcome<bool> {
    const PREDICATES: [&str; 10] =
        ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
    let by_number = op.attribute("predicate").and_then(Attribute::as_int).map(|at| at as usize);
    let by_name = || {
        let text = op.attribute("pred")?.to_string();
        PREDICATES.iter().position(|name| text.ends_with(&format!(" {name}>")))
    };
    let name = by_number.or_else(by_name).and_then(|at| PREDICATES.get(at)).ok_or(Mismatch)?;
    let order = if name.starts_with('u') { unsigned } else { signed };
    Ok(match &name[name.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    })
}

/// Adding zero, multiplying or dividing by one and the like change nothing.
fn neutral_operand<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(op.result_count() == 1 && op.operand_count() == 2, Mismatch)?;
    width(op.result(0).ty()).ok_or(Mismatch)?;
    let (a, b) = (op.operand(0), op.operand(1));
    match (operation(op), a.constant_int(), b.constant_int()) {
        ("add" | "sub" | "or" | "xor" | "shl" | "shrs" | "shru", _, Some(0))
        | ("mul" | "divs" | "divu" | "floordivs" | "ceildivs" | "ceildivu", _, Some(1))
        | ("and", _, Some(-1))
        | ("mul" | "and", Some(0), _) => rewriter.replace(a),
        ("add" | "or" | "xor", Some(0), _)
        | ("mul", Some(1), _)
        | ("and", Some(-1), _)
        | ("mul" | "and", _, Some(0)) => rewriter.replace(b),
        ("rems" | "remu", _, Some(1)) => replace_with_integer(op, 0, rewriter),
        ("sub" | "xor", ..) if a == b => replace_with_integer(op, 0, rewriter),
        ("and" | "or" | "mins" | "maxs" | "minu" | "maxu", ..) if a == b => rewriter.replace(a),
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
    matches!(op.name(), "arith.addi" | "arith.subi").then_some(())?;
    let (a, b) = (op.operand(0), op.operand(1));
    match (op.is("arith.addi"), a.constant_int(), b.constant_int()) {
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
    use std::cmp::Ordering::{Equal, Greater, Less};
    let (a, b) = (op.operand(0), op.operand(1));
    width(a.ty()).ok_or(Mismatch)?;
    let is_zero = |value: Value<'m>| value.constant_int() == Some(0);
    let possible = match () {
        () if a == b || a.ty().is_index() && Expr::from(a).same_as(&b.into()) => [Equal, Equal],
        () if is_zero(b) && natural(a).is_some() => [Equal, Greater],
        () if is_zero(a) && natural(b).is_some() => [Equal, Less],
        () => return Err(Mismatch),
    };
    let [first, second] = possible.map(|order| compare(op, order, order));
    require(first == second, Mismatch)?;
    replace_with_truth(op, first?, rewriter)
}

/// A minimum or maximum of indices whose order is known is the one that wins.
fn known_extreme<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let candidates: Option<Vec<Expr<'m>>> =
        match op.attribute("map").and_then(Attribute::as_affine_map) {
            Some(map) if op.dialect() == "affine" => {
                let operands: Vec<_> = op.operands().into_iter().map(Expr::unwrapped).collect();
                let (dims, symbols) = operands.split_at(map.dims);
                map.results.iter().map(|result| Expr::affine(result, dims, symbols)).collect()
            }
            _ => op.operands().into_iter().map(natural).collect(),
        };
    let candidates = candidates.ok_or(Mismatch)?;
    let beats = |a: &Expr<'m>, b: &Expr<'m>| match op.name().contains("min") {
        true => a.is_at_most(b).is_yes(),
        false => b.is_at_most(a).is_yes(),
    };
    let winner = candidates.iter().find(|a| candidates.iter().all(|b| beats(a, b)));
    replace_if_simple(op, winner.ok_or(Mismatch)?, rewriter)
}

/// A choice on a constant, or between equals, is what is chosen.
fn known_select<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    match op.operand(0).constant_int() {
        Some(0) => rewriter.replace(op.operand(2)),
        None if op.operand(1) != op.operand(2) => Err(Mismatch),
        _ => rewriter.replace(op.operand(1)),
    }
}
