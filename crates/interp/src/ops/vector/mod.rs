//! The `vector` dialect.

mod memory;
mod rearrange;
mod reduce;

use std::rc::Rc;

use kerf_ir::Op;

pub(super) use self::rearrange::{
    bitcast, deinterleave, interleave, lane_access, part_access, shuffle,
};
pub(super) use self::reduce::fold;
use super::{Action, general, ints, one, value};
use crate::data::{Array, Data, Extents, Scalar, Values, shape};
use crate::fault::Result;
use crate::machine::Machine;

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    let extents =
        op.result_types().first().map(|&ty| shape::scaled(ty, vscale)).unwrap_or_default();
    Ok(match op.name().split_once('.').map_or("", |it| it.1) {
        "vscale" => value(move |_, _| Ok(vscale)),
        "step" => step(extents),
        "create_mask" => general(move |machine, mask, operands| {
            let sizes = shape::indices(&operands)?;
            if sizes.iter().zip(&extents).any(|(size, extent)| size > extent) {
                machine.program.trace.borrow_mut().cut_mask = Some(mask.op);
            }
            corner(&extents, &sizes, machine).map(one)
        }),
        "constant_mask" => {
            let scale = |(axis, size): (usize, i64)| {
                if op.result(0).ty().is_scalable(axis) { size * vscale } else { size }
            };
            let sizes: Extents =
                ints(op, "mask_dim_sizes").into_iter().enumerate().map(scale).collect();
            value(move |machine, _| corner(&extents, &sizes, machine))
        }
        "mask" => masked(op),
        "reduction" | "multi_reduction" | "contract" | "outerproduct" | "scan" => {
            reduce::decode(op, extents)?
        }
        "load" | "store" | "vector_load" | "vector_store" | "maskedload" | "maskedstore"
        | "expandload" | "compressstore" | "gather" | "scatter" | "transfer_read"
        | "transfer_write" | "type_cast" => memory::decode(op, extents, vscale)?,
        _ => rearrange::decode(op, extents, vscale)?,
    })
}

pub(super) fn step(extents: Extents) -> Action {
    value(move |machine, _| {
        Array::from_numbered(&extents, machine.budget, |lane| Ok(Scalar::new(lane as u64)))
    })
}

/// A mask that is set below `sizes` in every dimension.
fn corner(extents: &[i64], sizes: &[i64], machine: &Machine<'_, '_>) -> Result<Array> {
    let is_set = |index: &[i64]| {
        sizes.iter().enumerate().all(|(axis, size)| index.get(axis).unwrap_or(&0) < size)
    };
    Array::from_fn(extents, machine.budget, |index| Ok(Scalar::new(is_set(index).into())))
}

/// The lanes that take part in an op.
pub(crate) struct Mask(Vec<Rc<Array>>);

impl Mask {
    /// That of a `vector.mask` around the op, together with the op's own.
    pub fn take(machine: &mut Machine<'_, '_>, own: Option<&Data>) -> Result<Self> {
        let own = own.map(|mask| mask.snapshot(machine.budget)).transpose()?;
        Ok(Self(machine.mask.take().into_iter().chain(own).collect()))
    }

    /// A mask of another rank than `index` has one lane.
    #[inline]
    pub fn has(&self, index: &[i64]) -> Result<bool> {
        for mask in &self.0 {
            let lane =
                if mask.shape.len() == index.len() { mask.get(index)? } else { mask.elements[0] };
            if lane.decisive("a mask")? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The op inside applies the mask. What is left to do here is the pass-through value.
fn masked(op: Op<'_>) -> Action {
    let inner = op.body().first().filter(|inner| inner.is("vector.transfer_read"));
    let order = inner.map(memory::mask_order);
    general(move |machine, op, operands| {
        let mask = Mask::take(machine, Some(&operands[0]))?;
        machine.mask = mask.0.last().cloned();
        let mut results = machine.run(&op.regions[0], Values::new())?;
        machine.mask = None;
        if let (Some(other), Some(Data::Array(result))) = (operands.get(1), results.first()) {
            let lane = |index: &[i64]| {
                let place =
                    order.as_ref().map_or(index.into(), |order| memory::picked(index, order));
                if mask.has(&place)? { result.get(index) } else { other.read(index) }
            };
            results[0] = Array::from_fn(&result.shape, machine.budget, lane)?.into();
        }
        Ok(results)
    })
}
