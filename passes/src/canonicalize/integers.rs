//! Chains of integer ops.

use kerf_dialect::Interval;
use kerf_dialect::Opcode::*;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::assertions::require_unquoted;
use super::scalars::{integer, integer_like};

pub const PATTERNS: &[Pattern] = &[
    pattern!(conversion_of_conversion, [ExtSI, ExtUI, TruncI, IndexCast, IndexCastUI, Bitcast]),
    pattern!(narrower_operands, [AndI, OrI, XorI, CmpI]),
    pattern!(undone_operand, [AddI, SubI, XorI, AndI, OrI, DivSI, DivUI]),
    pattern!(merged_constants, [AddI, MulI, AndI, OrI, XorI]),
    pattern!(negated_comparison, [XorI]),
    pattern!(simple_select, arith::Select),
];

fn bits(value: Value<'_>) -> Outcome<u32> {
    value.ty().element().bits().ok_or(Mismatch)
}

/// Two conversions of an integer in a row become one or none, if the first loses nothing that the
/// second needs. So do two bitcasts.
fn conversion_of_conversion<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (middle, ty) = (op.operand(0), op.result(0).ty());
    if op.is(Bitcast) && middle.ty() == ty {
        return rewriter.replace(middle);
    }
    let inner = middle.defining_op().filter(|inner| inner.operand_count() == 1).ok_or(Mismatch)?;
    let source = inner.operand(0);
    let (from, through, to) = (bits(source)?, bits(middle)?, bits(op.result(0))?);
    let survives = |is_signed: bool| {
        Interval::of(source).is_some_and(|it| it.fits(through) && (is_signed || it.low >= 0))
    };
    let opcode = match (inner.opcode(), op.opcode()) {
        (Bitcast, Bitcast) => Bitcast,
        (ExtSI | ExtUI | TruncI, TruncI) if to <= from => TruncI,
        (ExtUI, ExtSI | ExtUI | TruncI) | (ExtSI, ExtSI | TruncI) => inner.opcode(),
        (IndexCast | IndexCastUI, IndexCast | IndexCastUI)
            if source.ty() == ty && through >= from =>
        {
            op.opcode()
        }
        (TruncI | IndexCast | IndexCastUI, ExtSI | ExtUI | IndexCast | IndexCastUI)
            if source.ty() == ty =>
        {
            require(
                survives(matches!(op.opcode(), ExtSI | IndexCast)),
                "the number may not fit the narrower type",
            )?;
            op.opcode()
        }
        (ExtSI, IndexCast) => IndexCast,
        (ExtUI, IndexCast | IndexCastUI) => IndexCastUI,
        _ => return Err(Mismatch),
    };
    let builder = rewriter.begin();
    rewriter.replace(if source.ty() == ty { source } else { builder.convert(opcode, source, ty) })
}

/// Numbers that were both extended alike are compared, or their bits combined, before that.
fn narrower_operands<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    use Compare::*;
    let extension = |value: Value<'m>| {
        value.defining_op().filter(|it| matches!(it.opcode(), ExtSI | ExtUI)).ok_or(Mismatch)
    };
    let (left, right) = (extension(op.operand(0))?, extension(op.operand(1))?);
    let narrow = [left.operand(0), right.operand(0)];
    require(left.opcode() == right.opcode() && narrow[0].ty() == narrow[1].ty(), Mismatch)?;
    if let Some(how) = Compare::of(op) {
        require(left.is(ExtSI) || !matches!(how, Slt | Sle | Sgt | Sge), Mismatch)?;
        require_unquoted(op, false)?;
        rewriter.begin();
        op.set_operands(&narrow);
        return Ok(());
    }
    require([left, right].iter().any(|it| it.result(0).only_use().is_some()), Mismatch)?;
    let builder = rewriter.begin();
    rewriter.replace(builder.convert(
        left.opcode(),
        builder.apply(op.opcode(), &narrow),
        op.result(0).ty(),
    ))
}

/// An op that undoes or repeats what the one before did with the same operand goes:
/// `a + b - b` is `a`, and `a & b & b` is `a & b`.
fn undone_operand<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let found = |(first, other): (usize, usize)| {
        let (inner, operand) = (
            op.operand(first).defining_op().filter(|it| it.operand_count() == 2)?,
            op.operand(other),
        );
        let rest = (0..2).find(|&at| inner.operand(at) == operand).map(|at| inner.operand(1 - at));
        let promises = |flag: &str| {
            inner.attribute("overflowFlags").is_some_and(|it| it.to_string().contains(flag))
        };
        match (inner.opcode(), op.opcode(), first) {
            (AddI, SubI, 0) | (XorI, XorI, _) => rest,
            (SubI, AddI, _) => (inner.operand(1) == operand).then(|| inner.operand(0)),
            (SubI, SubI, 1) => (inner.operand(0) == operand).then(|| inner.operand(1)),
            (AndI, AndI, _) | (OrI, OrI, _) => rest.and(Some(inner.result(0))),
            (MulI, DivSI, 0) if promises("nsw") => rest,
            (MulI, DivUI, 0) if promises("nuw") => rest,
            _ => None,
        }
    };
    rewriter.replace([(0, 1), (1, 0)].into_iter().find_map(found).ok_or(Mismatch)?)
}

/// The operand of a commutative op that is no constant, and the one that is.
fn with_constant(op: Op<'_>) -> Option<(Value<'_>, i64)> {
    (0..2).find_map(|at| Some((op.operand(at), integer(op.operand(1 - at))?)))
}

/// Constants that the same op combines with a number one after the other are combined first.
fn merged_constants<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (middle, b) = with_constant(op).ok_or(Mismatch)?;
    let (start, a) = middle.defined_by(op.opcode()).and_then(with_constant).ok_or(Mismatch)?;
    let merged = match op.opcode() {
        AddI => a.wrapping_add(b),
        MulI => a.wrapping_mul(b),
        AndI => a & b,
        OrI => a | b,
        _ => a ^ b,
    };
    let (merged, builder) = (integer_like(start.ty(), merged).ok_or(Mismatch)?, rewriter.begin());
    rewriter.replace(builder.apply(op.opcode(), &[start, builder.constant(merged)]))
}

/// The condition that `value` is the opposite of.
pub fn negation_of(value: Value<'_>) -> Option<Value<'_>> {
    let (operand, mask) = with_constant(value.defined_by(XorI)?)?;
    (mask == -1 && value.ty().element().bits() == Some(1)).then_some(operand)
}

/// The opposite of a comparison is the opposite comparison.
fn negated_comparison<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let comparison = negation_of(op.result(0)).and_then(arith::CmpI::defining).ok_or(Mismatch)?;
    require(op.result(0).ty().is_int_or_index(), Mismatch)?;
    let opposite = rewriter.begin().compare(
        comparison.lhs(),
        comparison.predicate().opposite(),
        comparison.rhs(),
    );
    rewriter.replace(opposite)
}

/// A choice between true and false is its condition, and one between two integers that it has just
/// compared for equality is one of them. A negated or repeated condition goes.
fn simple_select<'m>(op: arith::Select<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (condition, yes, no) = (op.condition(), op.if_true(), op.if_false());
    let compared = arith::CmpI::defining(condition)
        .filter(|it| [[yes, no], [no, yes]].contains(&[it.lhs(), it.rhs()]));
    let inner =
        |value: Value<'m>| arith::Select::defining(value).filter(|it| it.condition() == condition);
    let operands =
        match (compared.map(arith::CmpI::predicate), negation_of(condition), inner(yes), inner(no))
        {
            _ if yes.ty() == condition.ty()
                && [integer(yes), integer(no)] == [Some(-1), Some(0)] =>
            {
                return rewriter.replace(condition);
            }
            (Some(Compare::Eq), ..) => return rewriter.replace(no),
            (Some(Compare::Ne), ..) => return rewriter.replace(yes),
            (_, Some(opposite), ..) => [opposite, no, yes],
            (.., Some(inner), _) => [condition, inner.if_true(), no],
            (.., Some(inner)) => [condition, yes, inner.if_false()],
            _ => return Err(Mismatch),
        };
    rewriter.begin();
    op.set_operands(&operands);
    Ok(())
}
