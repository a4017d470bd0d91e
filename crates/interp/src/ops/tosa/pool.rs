//! `avg_pool2d` and `max_pool2d`. Padding takes no part in either.

use kerf_ir::{List, Op};

use super::number::Kind;
use super::order::Extreme;
use super::sum::{Centered, Sum, mixed};
use super::window::Window;
use super::{error_if, extents, pay, scale, tensor};
use crate::data::{Array, Scalar};
use crate::fault::Result;
use crate::machine::Machine;
use crate::ops::{Action, ints};

struct Pool {
    window: Window,
    kernel: List<i64>,
}

impl Pool {
    fn of(op: Op<'_>) -> Result<Self> {
        let (window, kernel) = (Window::of(op)?, ints(op, "kernel"));
        error_if(window.is_padded_by(&kernel), "padding must be less than the kernel's size")?;
        Ok(Self { window, kernel })
    }

    /// Combines what `read` gives for the indices under each place of the kernel.
    fn run<T>(
        &self,
        machine: &Machine<'_, '_>,
        input: &Array,
        read: impl Fn(&[i64]) -> Result<T>,
        combine: impl Fn(&[T]) -> Result<Scalar>,
    ) -> Result<Array> {
        let [.., channels] = extents::<4>("the input", input)?;
        let shape = self.window.result_shape(&input.shape, &self.kernel, channels)?;
        pay(machine, &shape, &self.kernel)?;
        let mut found = Vec::new();
        Array::from_fn(&shape, machine.budget, |index| {
            found.clear();
            self.window.each_tap(&input.shape, &self.kernel, index, |_, source| {
                found.extend(source.map(|source| read(source)).transpose()?);
                Ok(())
            })?;
            error_if(found.is_empty(), "the kernel meets nothing but padding")?;
            combine(&found)
        })
    }
}

pub(super) fn maximum(op: Op<'_>) -> Result<Action> {
    let (pool, greatest) = (Pool::of(op)?, Extreme::greatest(op)?);
    Ok(tensor(move |machine, operands| {
        pool.run(machine, operands[0], |at| operands[0].get(at), |all| Ok(greatest.among(all)))
    }))
}

pub(super) fn average(op: Op<'_>) -> Result<Action> {
    let (pool, empty) = (Pool::of(op)?, Sum::of(op)?);
    let (kind, result) = (Kind::of(op.operand(0).ty())?, Kind::of(op.result(0).ty())?);
    Ok(tensor(move |machine, operands| {
        let input = Centered::new(operands[0], kind, operands[1])?;
        let zero_point = result.zero_point(operands[2])?;
        pool.run(
            machine,
            operands[0],
            |at| input.at(at),
            |terms| {
                let mut sum = empty;
                terms.iter().try_for_each(|&term| sum.add(term))?;
                match (sum, result) {
                    (Sum::Float(sum), Kind::Float(format)) => {
                        Ok(sum.finish(terms.len() as f64, format))
                    }
                    (Sum::Int(accumulator, total), Kind::Int(ty)) => {
                        let mean = scale::divide(total, terms.len() as i128) + zero_point;
                        Ok(ty.write(mean.fit(accumulator).saturate(ty)))
                    }
                    _ => Err(mixed()),
                }
            },
        )
    }))
}
