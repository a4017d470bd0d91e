//! Ops that move vectors to and from memrefs and tensors. A lane that is masked off accesses nothing.

use kerf_ir::{AffineMap, Op};
use rustc_hash::FxHashSet;

use super::Mask;
use crate::data::{
    Array, Compound, Data, Element, Extents, Item, MemRef, Numbers, Storage, Values, shape, signed,
};
use crate::fault::{Fault, Result, expect_inside};
use crate::machine::Machine;
use crate::ops::access::{self, Subscripts};
use crate::ops::{Action, general, ints, map, one, value};

/// `extents` are those of the result.
pub(super) fn decode(op: Op<'_>, extents: Extents, vscale: i64) -> Result<Action> {
    let name = op.name().split(['.', '_']).next_back().unwrap_or_default();
    let holds_vectors = |operand: usize| op.operand(operand).ty().element().is_vector();
    Ok(match name {
        "load" if holds_vectors(0) => access::load(op),
        "store" if holds_vectors(1) => access::store(op),
        "load" => {
            let subscripts = Subscripts::of(op);
            value(move |machine, operands| {
                let start = subscripts.index(&operands[1..])?;
                Array::from_fn(&extents, machine.budget, |lane| {
                    operands[0].read(&in_row(machine, ahead(&start, lane), &operands[0]))
                })
            })
        }
        "store" => {
            let subscripts = Subscripts::of(op);
            general(move |machine, _, operands| {
                let (vector, memref, start) = (
                    operands[0].array()?,
                    operands[1].memref()?,
                    subscripts.index(&operands[2..])?,
                );
                machine.budget.step(vector.elements.len() as u64)?;
                shape::each_index(&vector.shape, |lane| {
                    memref.store(
                        &in_row(machine, ahead(&start, lane), &operands[1]),
                        vector.get(lane)?,
                    )
                })?;
                Ok(Values::new())
            })
        }
        "read" | "write" => transfer(op, extents, vscale)?,
        "cast" => type_cast(op, vscale)?,
        _ => masked_access(op, name)?,
    })
}

/// The index of a lane, whose dimensions are the last ones of the memory.
fn ahead(start: &[i64], lane: &[i64]) -> Extents {
    let mut index = Extents::from_slice(start);
    index
        .iter_mut()
        .rev()
        .zip(lane.iter().rev())
        .for_each(|(at, &step)| *at = at.saturating_add(step));
    index
}

/// MLIR leaves it to the target what lies beyond a row, so the reference may not go there.
fn in_row(machine: &Machine<'_, '_>, index: Extents, memory: &Data) -> Extents {
    if machine.mode.tracks_error_bounds || index.last() < memory.shape().last() {
        index
    } else {
        carried(index, memory)
    }
}

/// An offset that leaves its row goes on in the next, where the rows follow each other.
fn carried(mut index: Extents, memory: &Data) -> Extents {
    let sizes = memory.shape();
    if !sizes.contains(&0)
        && memory.memref().ok().is_none_or(|it| it.strides == shape::dense_strides(sizes))
    {
        for axis in (1..index.len()).rev() {
            index[axis - 1] = index[axis - 1].saturating_add(index[axis].div_euclid(sizes[axis]));
            index[axis] = index[axis].rem_euclid(sizes[axis]);
        }
    }
    index
}

/// The operands are the memory, an index, perhaps a vector of offsets, a mask, and a vector: the
/// one to store, or the one that gives the lanes that are masked off.
fn masked_access(op: Op<'_>, name: &str) -> Result<Action> {
    let (is_store, is_packed) = (
        name.ends_with("store") || name == "scatter",
        matches!(name, "expandload" | "compressstore"),
    );
    let offsets = matches!(name, "gather" | "scatter")
        .then(|| Element::of(op.operand(op.operand_count() - 3).ty()))
        .transpose()?;
    Ok(general(move |machine, _, mut operands| {
        let (mut vector, own_mask) = (operands.remove(operands.len() - 1), operands.pop());
        let (mask, offsets) = (
            Mask::take(machine, own_mask.as_ref())?,
            offsets.and_then(|it| Some((operands.pop()?, it.bits()))),
        );
        let (start, mut memory) = (shape::indices(&operands[1..])?, operands.swap_remove(0));
        let (extents, mut taken, mut written) =
            (Extents::from(vector.shape()), 0, FxHashSet::default());
        machine.budget.step(vector.elements().len() as u64)?;
        shape::each_index(&extents, |lane| {
            taken = if lane.last() == Some(&0) { 0 } else { taken };
            if !mask.has(lane)? {
                return Ok(());
            }
            let index = match (&offsets, lane) {
                (Some((offsets, bits)), _) => {
                    let offset = signed(offsets.read(lane)?.decisive("an index")?, *bits);
                    carried(ahead(&start, &[offset]), &memory)
                }
                (None, [row @ .., _]) if is_packed => ahead(&start, &[row, &[taken]].concat()),
                _ => ahead(&start, lane),
            };
            taken += 1;
            if !is_store {
                return vector.write(lane, memory.read(&index)?, machine.budget);
            } else if offsets.is_some() && !written.insert(index.clone()) {
                return Err(Fault::undefined("two lanes are scattered to one place")
                    .hint(0, extents.iter().product()));
            }
            memory.write(&index, vector.read(lane)?, machine.budget)
        })?;
        Ok(one(if is_store { memory } else { vector }))
    }))
}

/// The dimensions of a transfer's vector that its mask has, which are in the order of the memory's.
pub(super) fn mask_order(transfer: Op<'_>) -> Vec<usize> {
    let results = map(transfer, "permutation_map").map(|map| map.results).unwrap_or_default();
    let mut order: Vec<usize> =
        (0..results.len()).filter(|&axis| results[axis].as_dim().is_some()).collect();
    order.sort_by_key(|&axis| results[axis].as_dim());
    order
}

pub(super) fn picked(index: &[i64], order: &[usize]) -> Extents {
    order.iter().map(|&axis| index[axis]).collect()
}

struct Transfer {
    map: AffineMap,
    /// For each result of the map, whether the op promises that it stays inside the memory.
    in_bounds: Vec<bool>,
    mask_order: Vec<usize>,
}

impl Transfer {
    /// A dimension that the vector lacks must be in bounds, even if no lane is accessed.
    fn expect_start(&self, start: &[i64], sizes: &[i64]) -> Result<()> {
        let mut fixed =
            (0..start.len()).filter(|&dim| !self.map.results.iter().any(|it| it.mentions(dim)));
        fixed.try_for_each(|dim| expect_inside(start[dim], sizes[dim], dim))
    }

    /// Where a lane lies, unless it is masked off or past the end where that is allowed.
    fn locate(
        &self,
        lane: &[i64],
        start: &[i64],
        sizes: &[i64],
        mask: &Mask,
    ) -> Result<Option<Extents>> {
        let mut index = Extents::from_slice(start);
        for ((result, &step), &in_bounds) in self.map.results.iter().zip(lane).zip(&self.in_bounds)
        {
            let Some(dim) = result.as_dim() else { continue };
            index[dim] = index[dim].saturating_add(step);
            if !in_bounds && index[dim] >= sizes[dim] {
                return Ok(None);
            }
        }
        Ok(mask.has(&picked(lane, &self.mask_order))?.then_some(index))
    }
}

fn transfer(op: Op<'_>, extents: Extents, vscale: i64) -> Result<Action> {
    let (map, is_write) = (map(op, "permutation_map")?, op.is("vector.transfer_write"));
    let (rank, lane_rank, memory) =
        (map.dims, map.results.len(), op.operand(usize::from(is_write)).ty());
    // The elements of the memory may be vectors, which are then the last dimensions.
    let width = memory
        .element()
        .is_vector()
        .then(|| Item::of(memory, vscale))
        .transpose()?
        .map(|item| item.numbers());
    let in_bounds = ints(op, "in_bounds").iter().map(|&flag| flag != 0).collect();
    let transfer = Transfer { map, in_bounds, mask_order: mask_order(op) };
    Ok(general(move |machine: &mut Machine<'_, '_>, _, mut operands| {
        let (budget, mask) = (machine.budget, Mask::take(machine, operands.get(rank + 2))?);
        let start = shape::indices(&operands[1 + usize::from(is_write)..][..rank])?;
        if machine.mode.tracks_error_bounds {
            transfer.expect_start(&start, operands[usize::from(is_write)].shape())?;
        }
        if is_write {
            let (vector, mut memory) = (operands[0].clone(), operands.swap_remove(1));
            let mut rows = vector.elements().chunks(width.unwrap_or(1));
            budget.step(vector.elements().len() as u64)?;
            shape::each_index(&vector.shape()[..lane_rank], |lane| {
                let row = rows.next().unwrap_or_default();
                let Some(index) = transfer.locate(lane, &start, memory.shape(), &mask)? else {
                    return Ok(());
                };
                memory.write(
                    &index,
                    if width.is_some() { budget.compounds.pack(row)? } else { row[0] },
                    budget,
                )
            })?;
            return Ok(one(memory));
        }
        let (memory, padding, mut lanes) =
            (&operands[0], operands[rank + 1].elements(), Numbers::new());
        budget.step(shape::count(&extents)? as u64)?;
        shape::each_index(&extents[..lane_rank], |lane| {
            match (transfer.locate(lane, &start, memory.shape(), &mask)?, width) {
                (None, _) => lanes.extend_from_slice(padding),
                (Some(index), None) => lanes.push(memory.read(&index)?),
                (Some(index), Some(width)) => {
                    lanes.extend(budget.compounds.unpack(memory.read(&index)?, width))
                }
            }
            Ok(())
        })?;
        Array::from_slice(&extents, &lanes, budget).map(one)
    }))
}

/// The numbers stay where they are. So a vector that is made of single numbers has no gaps, as one
/// in new memory may have after each row.
fn type_cast(op: Op<'_>, vscale: i64) -> Result<Action> {
    let ty = op.result(0).ty();
    let (extents, mut item) = (shape::of_type(ty), Item::of(ty, vscale)?);
    if let Some(compound) =
        item.compound.as_ref().filter(|_| !op.operand(0).ty().element().is_vector())
    {
        let storage = Storage::Array(item.numbers() as i64, Box::new(Storage::Number(item.number)));
        item.compound =
            Some(Compound { storage, shape: compound.shape.clone(), last_bits: 64 }.into());
    }
    Ok(value(move |_, operands| -> Result<Data> {
        let source = operands[0].strided()?;
        let base = source.first_byte(source.offset);
        Ok(MemRef::dense(source.allocation.clone(), base, item.clone(), &extents).into())
    }))
}
