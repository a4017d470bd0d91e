//! `fft2d` and `rfft2d`, as the sums that define them.

use std::f64::consts::TAU;

use kerf_ir::Op;

use super::{extents, flag, pay, tensors};
use crate::data::{Array, Element, Format, Scalar, shape};
use crate::fault::{Fault, Result, expect_shape};
use crate::ops::Action;
use crate::scalar::{FloatSum, Real};

/// The error of a sine whose angle was worked out in the elements' format, in epsilons.
const SINE_ERROR: f64 = 16.0;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let (format, is_inverse) = (Element::of(op.operand(0).ty())?.format()?, flag(op, "inverse"));
    Ok(tensors(move |machine, operands| {
        let (real, imaginary) = (operands[0], operands.get(1).copied());
        let [batch, height, width] = extents("the input", real)?;
        expect_power_of_two(height)?;
        expect_power_of_two(width)?;
        if let Some(imaginary) = imaginary {
            expect_shape("the imaginary part", &imaginary.shape, &real.shape)?;
        }
        let shape = [batch, height, if imaginary.is_some() { width } else { width / 2 + 1 }];
        pay(machine, &shape, &[height, width, 4])?;
        let transform = Transform { format, is_inverse, real, imaginary };
        let part =
            |quarters| Array::from_fn(&shape, machine.budget, |at| transform.part(at, quarters));
        Ok([part(0)?, part(1)?])
    }))
}

fn expect_power_of_two(extent: i64) -> Result<()> {
    let wanted = (extent as u64).next_power_of_two() as i64;
    let message = format!("the extent {extent} is not a power of two");
    if extent == wanted { Ok(()) } else { Err(Fault::undefined(message).hint(extent, wanted)) }
}

struct Transform<'a> {
    format: Format,
    is_inverse: bool,
    real: &'a Array,
    imaginary: Option<&'a Array>,
}

impl Transform<'_> {
    /// The real part of an element of the result, or a quarter turn further its imaginary part.
    fn part(&self, index: &[i64], quarters: u8) -> Result<Scalar> {
        let (height, width) = (self.real.shape[1], self.real.shape[2]);
        let mut sum = FloatSum::new(self.format);
        shape::each_index(&[height, width], |at| {
            let turn = |axis: usize, extent: i64| {
                (at[axis] * index[axis + 1] % extent) as f64 / extent as f64
            };
            let (down, across) = (turn(0, height), turn(1, width));
            let turns = if self.is_inverse { -down - across } else { down + across };
            let turns = turns + f64::from(quarters) / 4.0;
            let is_on_real_axis = (2.0 * down).fract() == 0.0 && (2.0 * across).fract() == 0.0;
            let parts = [(Some(self.real), turns), (self.imaginary, turns - 0.25)];
            for (part, turns) in parts {
                let Some(part) = part else { continue };
                let value = Real::of(self.format, part.get(&[index[0], at[0], at[1]])?);
                // An algorithm in several steps may multiply any element by a zero.
                sum.allow(value * Real::near(0.0, 0.0));
                let term = value * Real::near(cosine(turns), SINE_ERROR * self.format.epsilon());
                // The specification leaves out the sines of `rfft2d` that are zero.
                if self.imaginary.is_none() && quarters == 1 && is_on_real_axis {
                    sum.allow(term);
                } else {
                    sum.add(term);
                }
            }
            Ok(())
        })?;
        Ok(sum.finish(1.0, self.format))
    }
}

/// Exact at each quarter turn.
fn cosine(turns: f64) -> f64 {
    let from_whole_turn = (turns - turns.round()).abs();
    ((0.25 - from_whole_turn) * TAU).sin()
}
