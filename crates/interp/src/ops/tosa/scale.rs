//! Fixed-point arithmetic: `rescale`, `apply_scale` and `table`.

use kerf_ir::Op;

use super::elementwise::distance;
use super::number::{Integer, Kind, Whole};
use super::{error_if, extents, flag, has_case, only, tensor};
use crate::data::{Array, Data, Scalar};
use crate::fault::{Result, expect_equal, expect_shape};
use crate::ops::{Action, value};

const I8: Integer = Integer::signed(8);
const I32: Integer = Integer::signed(32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Single,
    /// As if the product had been rounded to its high half first.
    Double,
    /// A compiler may scale in `f32`.
    Inexact,
}

/// The specification's `apply_scale_32` and `apply_scale_16`.
#[derive(Clone, Copy)]
struct Scaling {
    is_32_bit: bool,
    rounding: Rounding,
}

impl Scaling {
    fn of(op: Op<'_>, is_32_bit: bool) -> Self {
        let rounding = match () {
            () if has_case(op, "rounding_mode", "DOUBLE_ROUND") => Rounding::Double,
            () if has_case(op, "rounding_mode", "INEXACT_ROUND") => Rounding::Inexact,
            () => Rounding::Single,
        };
        Self { is_32_bit, rounding }
    }

    /// `value × multiplier / 2^shift`, rounded.
    fn apply(self, value: Whole, multiplier: Whole, shift: Whole) -> Whole {
        let shift = distance(shift, Integer::signed(64)).require((2..=62).contains(&shift.value));
        let (half, product) = ((1 << shift.value) >> 1, value * multiplier);
        let nudge = match self.rounding {
            Rounding::Double if shift.value > 31 && value.value >= 0 => 1 << 30,
            Rounding::Double if shift.value > 31 => -1 << 30,
            _ => 0,
        };
        let scale = |product: Whole| (product + (half + nudge).into()).with(shift, |a, by| a >> by);
        // What `f32` loses of the product, and of its sum with a zero point.
        let lost = (product.value.unsigned_abs() >> 22) as i128 + (half >> 8);
        let error = if self.rounding == Rounding::Inexact { lost } else { 0 };
        let is_settled = scale(product - error.into()).value == scale(product + error.into()).value;
        let is_in_range = !self.is_32_bit || (-half..half).contains(&value.value);
        scale(product).require(multiplier.value >= 0 && is_in_range && is_settled)
    }
}

/// Divides as `avg_pool2d` does, by multiplying with a reciprocal. `count` is positive.
pub(super) fn divide(sum: Whole, count: i128) -> Whole {
    let bits = 128 - (count - 1).leading_zeros();
    let multiplier = (((1 << 30) + 1) << bits) / count;
    let scaling = Scaling { is_32_bit: true, rounding: Rounding::Single };
    scaling.apply(sum, multiplier.into(), i128::from(30 + bits).into())
}

pub(super) fn rescale(op: Op<'_>) -> Result<Action> {
    let (scaling, per_channel) = (Scaling::of(op, flag(op, "scale32")), flag(op, "per_channel"));
    let (mut from, mut to) = (Integer::of(op.operand(0).ty())?, Integer::of(op.result(0).ty())?);
    let factor = Integer::of(op.operand(1).ty())?;
    let (reads_unsigned, writes_unsigned) =
        (flag(op, "input_unsigned"), flag(op, "output_unsigned"));
    error_if(scaling.is_32_bit && from.bits == 48, "a 48-bit input can't have `scale32`")?;
    let is_double = scaling.rounding == Rounding::Double;
    error_if(is_double && !scaling.is_32_bit, "`DOUBLE_ROUND` needs `scale32`")?;
    error_if(reads_unsigned && writes_unsigned, "the input and the output can't both be unsigned")?;
    error_if(
        (reads_unsigned || writes_unsigned) && from.bits.max(to.bits) >= 32,
        "with an unsigned input or output, neither can have more than 16 bits",
    )?;
    from.is_signed &= !reads_unsigned;
    to.is_signed &= !writes_unsigned;
    Ok(tensor(move |machine, operands| {
        let (input, multipliers, shifts) = (operands[0], operands[1], operands[2]);
        let (input_zero, output_zero) =
            (zero_point(from, operands[3])?, zero_point(to, operands[4])?);
        error_if(per_channel && input.shape.is_empty(), "a scalar has no channels")?;
        let channels = input.shape.last().filter(|_| per_channel).map_or(1, |&last| last);
        expect_shape("the multiplier", &multipliers.shape, &[channels])?;
        expect_shape("the shift", &shifts.shape, &[channels])?;
        Array::from_numbered(&input.shape, machine.budget, |number| {
            let channel = number % channels as usize;
            let scaled = scaling.apply(
                from.read(input.elements[number]) - input_zero,
                factor.read(multipliers.elements[channel]),
                I8.read(shifts.elements[channel]),
            );
            Ok(to.write((scaled.fit(I32) + output_zero).fit(I32).saturate(to)))
        })
    }))
}

/// Besides 8-bit integers, unsigned 16-bit ones may have a zero point, in their middle.
fn zero_point(ty: Integer, operand: &Array) -> Result<Whole> {
    let scalar = only("a zero point", operand)?;
    if ty.bits == 16 && !ty.is_signed && scalar.bits == 1 << 15 {
        return Ok(ty.read(scalar));
    }
    Kind::Int(ty).zero_point(operand)
}

/// It takes scalars and vectors too.
pub(super) fn apply_scale(op: Op<'_>) -> Result<Action> {
    let (from, factor) = (Integer::of(op.operand(0).ty())?, Integer::of(op.operand(1).ty())?);
    let to = Integer::of(op.result(0).ty())?;
    let scaling = Scaling::of(op, from.bits <= 32 && factor.bits == 32);
    Ok(value(move |machine, operands| -> Result<Data> {
        let shape = operands[0].shape();
        operands.iter().try_for_each(|other| expect_shape("an operand", other.shape(), shape))?;
        let element = |index: &[i64]| {
            let read =
                |ty: Integer, number: usize| operands[number].read(index).map(|it| ty.read(it));
            let scaled =
                to.write(scaling.apply(read(from, 0)?, read(factor, 1)?, read(I8, 2)?).fit(to));
            Ok(if machine.mode.tracks_error_bounds {
                scaled
            } else {
                Scalar { error_bound: 0.0, ..scaled }
            })
        };
        Ok(match operands[0] {
            Data::Scalar(_) => element(&[])?.into(),
            _ => Array::from_fn(shape, machine.budget, element)?.into(),
        })
    }))
}

/// An 8-bit input picks an entry. A 16-bit one interpolates between two, with 7 bits of fraction.
pub(super) fn table(op: Op<'_>) -> Result<Action> {
    let (from, entry) = (Integer::of(op.operand(0).ty())?, Integer::of(op.operand(1).ty())?);
    let to = Integer::of(op.result(0).ty())?;
    error_if(from.bits != 8 && from.bits != 16, "the input of a table must have 8 or 16 bits")?;
    Ok(tensor(move |machine, operands| {
        let (input, table) = (operands[0], operands[1]);
        let [length] = extents("the table", table)?;
        expect_equal("the length of the table", length, if from.bits == 8 { 256 } else { 513 })?;
        let at = |position: i128| entry.read(table.elements[position as usize]);
        Array::from_numbered(&input.shape, machine.budget, |number| {
            let position = from.read(input.elements[number]) - from.least().into();
            if from.bits == 8 {
                return Ok(to.write(position.with(at(position.value), |_, entry| entry)));
            }
            let (base, next) = (at(position.value >> 7), at((position.value >> 7) + 1));
            let slope = (next - base).require(Integer::signed(16).holds(next.value - base.value));
            Ok(to.write(base * 128.into() + slope * position.map(|it| it & 127)))
        })
    }))
}
