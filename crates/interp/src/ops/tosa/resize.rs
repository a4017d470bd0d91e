//! `tosa.resize`.

use kerf_ir::{Extent, Op};

use super::number::Kind;
use super::shapes::values;
use super::sum::{Sum, Term};
use super::{error_if, extents, has_case, pay, tensor};
use crate::data::Array;
use crate::fault::{Fault, Result, expect_at_least};
use crate::ops::Action;
use crate::scalar::Real;

/// The specification's limits.
const MAX_EXTENT: i64 = 16383;
const MAX_NUMERATOR: i64 = 2048;
const MAX_REDUCTION: i64 = 16;

/// Along one dimension, element `n` of the result lies at `(n × step + offset) / unit`.
#[derive(Clone, Copy)]
struct Axis {
    unit: i64,
    step: i64,
    offset: i64,
    input: i64,
    result: i64,
}

impl Axis {
    fn new(input: i64, scale: &[i64], offset: i64, border: i64, spread: Extent) -> Result<Self> {
        let (unit, step) = (scale[0], scale[1]);
        let within = |what: &str, value: i64, least: i64, greatest: i64| {
            let message = format!("{what} is {value}, but must be from {least} to {greatest}");
            error_if(value < least || value > greatest, message)
                .map_err(|fault| fault.hint(value, value.clamp(least, greatest)))
        };
        within("the numerator of a scale", unit, 1, MAX_NUMERATOR)?;
        within("the denominator of a scale", step, 1, MAX_REDUCTION * unit - 1)?;
        within("an offset", offset, -unit, MAX_REDUCTION * unit - 1)?;
        within("a border", border, -MAX_REDUCTION * unit, unit - 1)?;
        within("an extent of the input", input, 1, MAX_EXTENT)?;
        if let Some(result) = spread {
            return Ok(Self { unit, step, offset, input, result });
        }
        let travel = (input - 1) * unit - offset + border;
        if travel % step != 0 {
            let message = format!("whole steps don't cover an input of extent {input}");
            return Err(Fault::undefined(message).hint(input, input + 1));
        }
        let result = travel / step + 1;
        expect_at_least("an extent of the result", result, 1)?;
        within("an extent of the result", result, 1, MAX_EXTENT)?;
        Ok(Self { unit, step, offset, input, result })
    }

    /// The two elements around a position in the result, each with its share of the unit.
    fn neighbours(self, position: i64) -> [(i64, i64); 2] {
        let place = position * self.step + self.offset;
        let (whole, part) = (place.div_euclid(self.unit), place.rem_euclid(self.unit));
        [(whole, self.unit - part), (whole + 1, part)]
            .map(|(at, share)| (at.clamp(0, self.input - 1), share))
    }

    fn nearest(self, position: i64) -> i64 {
        let [(before, near), (after, far)] = self.neighbours(position);
        if far >= near { after } else { before }
    }

    /// Integers are not divided by the unit.
    fn weight(self, share: i64, kind: Kind) -> Term {
        let Kind::Float(format) = kind else { return Term::Int(i128::from(share).into()) };
        let error_bound = if share % self.unit == 0 { 0.0 } else { format.epsilon() };
        Term::Float(Real::near(share as f64 / self.unit as f64, error_bound))
    }
}

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let (kind, result) = (Kind::of(op.operand(0).ty())?, Kind::of(op.result(0).ty())?);
    let is_bilinear = has_case(op, "mode", "BILINEAR");
    // Unlike the specification, MLIR lets a static extent of 1 spread over any static extent.
    let is_single = |axis: usize| op.operand(0).ty().extent(axis) == Some(1);
    let spread = [1, 2].map(|axis| op.result(0).ty().extent(axis).filter(|_| is_single(axis)));
    Ok(tensor(move |machine, operands| {
        let input = operands[0];
        let [batch, height, width, channels] = extents("the input", input)?;
        let (scale, offset, border) =
            (values(operands[1])?, values(operands[2])?, values(operands[3])?);
        let down = Axis::new(height, &scale[..2], offset[0], border[0], spread[0])
            .map_err(|it| it.after(0))?;
        let across = Axis::new(width, &scale[2..], offset[1], border[1], spread[1])
            .map_err(|it| it.after(1))?;
        let shape = [batch, down.result, across.result, channels];
        pay(machine, &shape, &[4])?;
        Array::from_fn(&shape, machine.budget, |index| {
            let at = |y: i64, x: i64| input.get(&[index[0], y, x, index[3]]);
            let mut sum = Sum::new(result);
            if is_bilinear {
                for (y, y_share) in down.neighbours(index[1]) {
                    for (x, x_share) in across.neighbours(index[2]) {
                        let term = Term::of(kind, at(y, x)?).times(down.weight(y_share, kind))?;
                        sum.add(term.times(across.weight(x_share, kind))?)?;
                    }
                }
            } else {
                let nearest = at(down.nearest(index[1]), across.nearest(index[2]))?;
                if kind == result {
                    return Ok(nearest);
                }
                sum.add(Term::of(kind, nearest))?;
            }
            sum.finish(result)
        })
    }))
}
