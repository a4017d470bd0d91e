//! Reductions along one axis.

use kerf_dialect::arith::FloatCompare;
use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::tosa::Tosa;
use kerf_dialect::{ExpandShape, Sizes};
use kerf_ir::{AffineMap, Result, Type, Value};

use super::loops::{accumulate, convert, fill, in_order, zeros};
use super::number::{Number, accumulator, int_range, is_unsigned};
use super::operator::{Operator, refined};
use crate::scalar::float_range;

/// What a search for the maximum or minimum of numbers of type `ty` starts from.
pub(super) fn search_start<'m>(op: Operator<'m>, ty: Type<'m>, is_maximum: bool) -> Number<'m> {
    let any = Number::constant(op.builder, ty, 1);
    if op.ignores_nan(ty) {
        any.like(f64::NAN)
    } else if ty.is_float() {
        any.like(if is_maximum { float_range(ty).0 } else { float_range(ty).1 })
    } else {
        any.like(if is_maximum { int_range(ty).0 } else { int_range(ty).1 } as i64)
    }
}

/// The extents of `input` without one axis, and the indices of a tensor that has them.
fn without_axis<'m>(op: Operator<'m>, input: Value<'m>, axis: usize) -> (Sizes<'m>, AffineMap) {
    let mut sizes = op.sizes(input);
    let rank = sizes.len();
    sizes.remove(axis);
    (sizes, AffineMap::projection(rank, (0..rank).filter(|&dim| dim != axis)))
}

/// The number that a reduction starts from, and the op by which it takes in each element.
fn combiner(op: Operator<'_>) -> Result<(Number<'_>, Opcode)> {
    let ty = op.input_element(0);
    let total = if ty.is_float() { accumulator(op.builder, &[ty]) } else { ty };
    let number = |number| Number::constant(op.builder, total, number);
    let by_type = |[float, without_nan, signed, unsigned]: [Opcode; 4]| match ty.is_float() {
        true if op.ignores_nan(ty) => without_nan,
        true => float,
        false if is_unsigned(ty) => unsigned,
        false => signed,
    };
    Ok(match (op.kind, ty.is_float()) {
        (Tosa::ReduceSum, true) => (number(0), Opcode::AddF),
        (Tosa::ReduceSum, false) => (number(0), Opcode::AddI),
        (Tosa::ReduceProduct, true) => (number(1), Opcode::MulF),
        (Tosa::ReduceProduct, false) => (number(1), Opcode::MulI),
        (Tosa::ReduceAll, false) => (number(-1), Opcode::AndI),
        (Tosa::ReduceAny, false) => (number(0), Opcode::OrI),
        (Tosa::ReduceMax, _) => (
            search_start(op, ty, true).to(total),
            by_type([Opcode::MaximumF, Opcode::MaxNumF, Opcode::MaxSI, Opcode::MaxUI]),
        ),
        (Tosa::ReduceMin, _) => (
            search_start(op, ty, false).to(total),
            by_type([Opcode::MinimumF, Opcode::MinNumF, Opcode::MinSI, Opcode::MinUI]),
        ),
        _ => return Err(op.unsupported_type(ty)),
    })
}

pub(super) fn reduce(op: Operator<'_>) -> Result<Value<'_>> {
    let (builder, rank) = (op.builder, op.rank(0)?);
    let (input, axis) = (op.input(0, rank)?, op.axis(rank)?);
    let (start, combiner) = combiner(op)?;
    let (mut sizes, others) = without_axis(op, input, axis);
    // Kernels reorder a reduction only if nothing but its op stands between two totals.
    let start = start.read_as(start.value.ty());
    let totals = (fill(builder, start, &sizes), others);
    let totals = accumulate(builder, &[in_order(input)], totals, |total, each| {
        total.combine(combiner, each.inputs[0])
    });
    let totals = convert(builder, totals, op.element());

    // The unit dimension joins the one after it, or else the last.
    let joined = axis.min(rank.saturating_sub(2));
    let group = |dim: usize| dim + usize::from(dim > joined)..dim + 1 + usize::from(dim >= joined);
    sizes.insert(axis, 1.into());
    Ok(ExpandShape::build(builder, totals, &(0..rank - 1).map(group).collect::<Vec<_>>(), &sizes))
}

pub(super) fn argmax(op: Operator<'_>) -> Result<Value<'_>> {
    let is_ranked = refined(op.operand(0)).ty().rank().is_some();
    let (builder, rank) = (op.builder, op.rank(0)? + usize::from(!is_ranked));
    let (input, axis, ty) = (op.input(0, rank)?, op.axis(rank)?, op.input_element(0));
    let (sizes, others) = without_axis(op, input, axis);
    let outputs =
        [zeros(builder, op.element(), &sizes), fill(builder, search_start(op, ty, true), &sizes)];
    let maps = [AffineMap::identity(rank), others.clone(), others];
    let search = Generic::build(builder, &[input], &outputs, &maps, |body, x| {
        let [value, position, best] = [0, 1, 2].map(|at| Number::of(body, x[at]));
        let wins = match ty.is_float() {
            // The first NaN wins and stays, unless NaNs are ignored: then any number beats one.
            true => {
                let no_nan = if op.ignores_nan(ty) { value } else { best };
                value.compare_floats(FloatCompare::UnorderedOrGreater, best) & no_nan.equals(no_nan)
            }
            false => value.is_greater(best),
        };
        let here = position.like(Index::build(body, axis));
        vec![wins.select(here, position).stored(), wins.select(value, best).stored()]
    });
    Ok(search.result(0))
}
