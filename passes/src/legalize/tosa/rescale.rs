//! Multiplying integers by `multiplier / 2^shift`.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{AffineMap, Result, Type, Value};

use super::elementwise::broadcast;
use super::loops::{in_order, tabulate};
use super::number::{Number, bits};
use super::operator::Operator;

/// The specification's `apply_scale_32` and `apply_scale_16`, on a 64-bit `value`.
pub(super) fn scale<'m>(
    value: Number<'m>,
    multiplier: Number<'m>,
    shift: Number<'m>,
    rounds_twice: bool,
) -> Number<'m> {
    let shift = shift.as_shift_of(value);
    let mut half = (value.like(1) << shift).combine(Opcode::ShrUI, 1);
    if rounds_twice {
        let nudge = shift.is_greater(31).select(value.like(1 << 30), 0);
        half = value.is_less(0).select(half - nudge, half + nudge);
    }
    (value * multiplier + half) >> shift
}

/// `INEXACT_ROUND` allows the result of `SINGLE_ROUND`.
fn rounds_twice(op: Operator<'_>) -> bool {
    op.has_mode("rounding_mode", "DOUBLE_ROUND")
}

pub(super) fn apply_scale<'m>(op: Operator<'m>) -> Result<Value<'m>> {
    let (ty, wide) = (op.result(0).ty(), Type::int(op.context(), 64));
    let element = |[value, multiplier, shift]: [Number<'m>; 3]| {
        scale(value.to(wide), multiplier, shift, rounds_twice(op))
    };
    if ty.is_tensor() && op.operands().iter().all(|operand| operand.ty().is_tensor()) {
        return broadcast(op, element);
    }
    let is_alike = |operand: &Value<'m>| operand.ty().shape() == ty.shape();
    if ty.is_tensor() || ty.rank() > Some(1) || !op.operands().iter().all(is_alike) {
        return Err(op.unsupported());
    }
    Ok(element([0, 1, 2].map(|at| Number::of(op.builder, op.operand(at)))).to(ty).stored())
}

pub(super) fn rescale(op: Operator<'_>) -> Result<Value<'_>> {
    let rank = op.rank(0)?;
    check_attributes(op, rank)?;
    let by_flag = |ty, flag| if op.flag(flag) { op.unsigned(ty) } else { ty };
    let from = by_flag(op.input_element(0), "input_unsigned");
    let to = by_flag(op.element(), "output_unsigned");
    let (input_zero, output_zero) = (zero_point(op, 3, from)?, zero_point(op, 4, to)?);

    let input = op.input(0, rank)?;
    let (sizes, mut inputs, mut scalars) = (op.sizes(input), vec![in_order(input)], Vec::new());
    for operand in [1, 2] {
        if op.flag("per_channel") {
            let list = op.input(operand, 1)?;
            let message = "there are {0} multipliers or shifts for {1} channels";
            op.require(op.sizes(list)[0], Compare::Eq, sizes[rank - 1], message)?;
            inputs.push((list, AffineMap::projection(rank, [rank - 1])));
        } else {
            scalars.push(Number::of(op.builder, op.scalar(operand)?));
        }
    }
    let [narrow, wide] = [32, 64].map(|bits| Type::int(op.context(), bits));
    Ok(tabulate(op.builder, &inputs, &sizes, op.element(), |each| {
        let factors = if scalars.is_empty() { &each.inputs[1..] } else { &scalars };
        let value = each.inputs[0].read_as(from).to(wide);
        let value = input_zero.map_or(value, |zero| value - zero);
        let scaled = scale(value, factors[0], factors[1], rounds_twice(op));
        let scaled = if bits(to) < 32 { scaled.to(narrow) } else { scaled };
        output_zero.map_or(scaled, |zero| scaled + zero).saturate(to)
    }))
}

/// As for other operators, except that unsigned 16-bit integers may be centred.
fn zero_point<'m>(op: Operator<'m>, operand: usize, ty: Type<'m>) -> Result<Option<Number<'m>>> {
    if bits(ty) != 16 || ty != op.unsigned(ty) {
        return op.zero_point(operand, ty);
    }
    Ok(op.scalar_unless_zero(operand)?.map(|scalar| {
        let zero_point = Number::of(op.builder, scalar).to(ty);
        let message = "the zero point of unsigned 16-bit integers must be 0 or 32768";
        op.assert((zero_point & 0x7fff).equals(0), message);
        zero_point
    }))
}

fn check_attributes(op: Operator<'_>, rank: usize) -> Result<()> {
    if let Some(ty) = [op.input_element(0), op.element()].into_iter().find(|ty| ty.is_float()) {
        return Err(op.unsupported_type(ty));
    }
    let (from, to) = (bits(op.input_element(0)), bits(op.element()));
    let unsigned_sides = ["input_unsigned", "output_unsigned"].map(|flag| op.flag(flag));
    let is_wide = matches!(from, 32 | 48) || to == 32;
    let rules = [
        (op.flag("scale32") && from == 48, "48-bit integers need `scale32 = false`"),
        (!op.flag("scale32") && rounds_twice(op), "`DOUBLE_ROUND` needs `scale32 = true`"),
        (unsigned_sides == [true; 2], "`input_unsigned` and `output_unsigned` can't both be true"),
        (
            unsigned_sides.contains(&true) && is_wide,
            "`input_unsigned` and `output_unsigned` need at most 16 bits on both sides",
        ),
        (op.flag("per_channel") && rank == 0, "a tensor of rank 0 has no channels"),
    ];
    rules.iter().find(|(is_broken, _)| *is_broken).map_or(Ok(()), |(_, rule)| Err(op.error(rule)))
}
