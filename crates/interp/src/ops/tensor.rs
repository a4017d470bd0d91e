//! The `tensor` dialect, less its slices, reshapes, gather and scatter.

use kerf_ir::Op;

use super::{Action, as_arguments, general, identity, int, ints, one, unknown, value};
use crate::data::{Array, Extents, Scalar, shape};
use crate::fault::Fault;
use crate::fault::{Result, expect_at_least, expect_shape};
use crate::machine::Machine;
use crate::program::Region;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let known = op.result_types().first().map(|&ty| shape::of_type(ty)).unwrap_or_default();
    Ok(match op.name() {
        "tensor.cast" => identity(),
        "tensor.dim" => dim(),
        "tensor.rank" => rank(),
        "tensor.from_elements" => from_elements(op),
        "tensor.empty" => empty(op),
        "tensor.splat" => value(move |machine, operands| {
            let extents = shape::resolve(&known, &mut operands[1..].iter())?;
            Array::filled(&extents, operands[0].scalar()?, machine.budget)
        }),
        "tensor.generate" => general(move |machine, op, operands| {
            let extents = shape::resolve(&known, &mut operands.iter())?;
            let budget = machine.budget;
            Array::from_fn(&extents, budget, |at| generated(machine, &op.regions[0], at)).map(one)
        }),
        "tensor.pad" => pad(op),
        "tensor.concat" => concat(int(op, "dim")? as usize),
        _ => return Err(unknown(op)),
    })
}

/// A new sparse tensor has no entries, so its elements are zero.
pub(super) fn empty(op: Op<'_>) -> Action {
    let ty = op.result(0).ty();
    let is_sparse = ty.encoding().is_some_and(|it| it.to_string().starts_with("#sparse_tensor."));
    let (known, element) =
        (shape::of_type(ty), if is_sparse { Scalar::new(0) } else { Scalar::UNDEFINED });
    value(move |machine, operands| {
        let extents = shape::resolve(&known, &mut operands.iter())?;
        Array::filled(&extents, element, machine.budget)
    })
}

pub(super) fn dim() -> Action {
    value(|_, operands| {
        let (shape, dim) = (operands[0].shape(), operands[1].index()?);
        let extent = usize::try_from(dim).ok().and_then(|dim| shape.get(dim).copied());
        extent.ok_or_else(|| {
            let message = format!("dimension {dim} is out of bounds for rank {}", shape.len());
            Fault::undefined(message).hint(dim, shape.len() as i64 - 1)
        })
    })
}

pub(super) fn rank() -> Action {
    value(|_, operands| Ok(operands[0].shape().len() as i64))
}

pub(super) fn from_elements(op: Op<'_>) -> Action {
    let extents = shape::of_type(op.result(0).ty());
    value(move |machine, operands| {
        Array::from_numbered(&extents, machine.budget, |number| operands[number].scalar())
    })
}

fn generated<'m>(machine: &mut Machine<'_, 'm>, body: &Region<'m>, at: &[i64]) -> Result<Scalar> {
    machine.run(body, as_arguments(at))?[0].scalar()
}

fn pad(op: Op<'_>) -> Action {
    let (low, high) = (ints(op, "static_low"), ints(op, "static_high"));
    general(move |machine, op, operands| {
        let (source, mut rest) = (operands[0].array()?, operands[1..].iter());
        let (low, high) = (shape::resolve(&low, &mut rest)?, shape::resolve(&high, &mut rest)?);
        low.iter().chain(&high).try_for_each(|&width| expect_at_least("a padding", width, 0))?;
        let padded =
            |dim: usize| source.shape[dim].saturating_add(low[dim]).saturating_add(high[dim]);
        let extents: Extents = (0..low.len()).map(padded).collect();
        let budget = machine.budget;
        let result = Array::from_fn(&extents, budget, |index| {
            let inner: Extents = index.iter().zip(&low).map(|(at, low)| at - low).collect();
            if inner.iter().zip(&source.shape).all(|(at, &extent)| (0..extent).contains(at)) {
                source.get(&inner)
            } else {
                generated(machine, &op.regions[0], index)
            }
        });
        result.map(one)
    })
}

fn concat(axis: usize) -> Action {
    value(move |machine, operands| {
        let mut extents = Extents::from(operands[0].shape());
        let mut total = 0i64;
        for part in &operands {
            extents[axis] = part.shape()[axis];
            expect_shape("an operand", part.shape(), &extents)?;
            total = total.saturating_add(extents[axis]);
        }
        extents[axis] = total;
        let mut result = Array::filled(&extents, Scalar::UNDEFINED, machine.budget)?;
        let mut start = 0;
        for part in &operands {
            shape::each_index(part.shape(), |index| {
                let mut place = Extents::from(index);
                place[axis] += start;
                result.set(&place, part.read(index)?)
            })?;
            start += part.shape()[axis];
        }
        Ok(result)
    })
}
