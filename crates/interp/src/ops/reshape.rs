//! Ops that give the same elements another shape.

use kerf_ir::{Attribute, List, Op};

use super::{Action, ints, unknown, value};
use crate::data::{Budget, Data, Element, Extents, MemRef, shape, signed};
use crate::fault::{Fault, Result, expect_equal};

/// For each dimension of the lower rank, the dimensions of the higher rank that make it up.
type Groups = Vec<List<i64>>;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    if op.name().ends_with(".reshape") {
        return from_extents(op);
    }
    let groups = op.attribute("reassociation").and_then(Attribute::as_array);
    let groups = groups.and_then(|groups| groups.into_iter().map(Attribute::as_ints).collect());
    let groups: Groups = groups.ok_or_else(|| unknown(op))?;
    if op.name().ends_with("collapse_shape") {
        return Ok(value(move |machine, mut operands| {
            let extents = products(&groups, operands[0].shape())?;
            match operands.swap_remove(0) {
                Data::MemRef(memref) => Ok(collapsed(&memref, &groups, extents)?.into()),
                tensor => reshaped(tensor, extents, machine.budget),
            }
        }));
    }
    let known = ints(op, "static_output_shape");
    Ok(value(move |machine, mut operands| {
        let extents = shape::resolve(&known, &mut operands[1..].iter())?;
        let pairs = products(&groups, &extents)?.into_iter().zip(operands[0].shape());
        for (dim, (product, &extent)) in pairs.enumerate() {
            let what = format_args!("the product of the parts of dimension {dim}");
            expect_equal(what, product, extent).map_err(|fault| fault.after(dim))?;
        }
        match operands.swap_remove(0) {
            Data::MemRef(memref) => Ok(expanded(&memref, &groups, extents).into()),
            tensor => reshaped(tensor, extents, machine.budget),
        }
    }))
}

/// A reshape to the extents that the second operand holds. A memref must be dense.
fn from_extents(op: Op<'_>) -> Result<Action> {
    let width = Element::of(op.operand(1).ty())?.bits();
    Ok(value(move |machine, mut operands| {
        let given = operands[1].snapshot(machine.budget)?;
        let extents = given.elements.iter().map(|it| Ok(signed(it.decisive("an extent")?, width)));
        let extents: Extents = extents.collect::<Result<_>>()?;
        match operands.swap_remove(0) {
            Data::MemRef(memref) => {
                expect_same_count(&extents, &memref.shape)?;
                let strides = shape::dense_strides(&extents);
                Ok(memref.viewed(memref.offset, extents, strides).into())
            }
            tensor => reshaped(tensor, extents, machine.budget),
        }
    }))
}

fn expect_same_count(new: &[i64], old: &[i64]) -> Result<()> {
    expect_equal("the number of elements in the new shape", shape::count(new)?, shape::count(old)?)
}

fn members(group: &[i64], numbers: &[i64]) -> Extents {
    group.iter().map(|&dim| numbers[dim as usize]).collect()
}

fn products(groups: &Groups, extents: &[i64]) -> Result<Extents> {
    groups.iter().map(|group| shape::count(&members(group, extents))).collect()
}

fn reshaped(mut tensor: Data, extents: Extents, budget: &Budget) -> Result<Data> {
    expect_same_count(&extents, tensor.shape())?;
    tensor.array_mut(budget)?.shape = extents;
    Ok(tensor)
}

fn expanded(memref: &MemRef, groups: &Groups, extents: Extents) -> MemRef {
    let mut strides = Extents::new();
    for (group, &stride) in groups.iter().zip(&memref.strides) {
        let within = shape::dense_strides(&members(group, &extents));
        strides.extend(within.into_iter().map(|step| step.wrapping_mul(stride)));
    }
    strides.resize(extents.len(), 1);
    memref.viewed(memref.offset, extents, strides)
}

/// The dimensions of each group must follow each other in memory.
fn collapsed(memref: &MemRef, groups: &Groups, extents: Extents) -> Result<MemRef> {
    let stride_of = |group: &List<i64>| {
        let (sizes, strides) = (members(group, &memref.shape), members(group, &memref.strides));
        let mut long = (0..group.len()).filter(|&dim| sizes[dim] != 1);
        let stride = strides[long.next_back().unwrap_or(group.len() - 1)];
        let dense = shape::dense_strides(&sizes);
        if extents.contains(&0) || long.all(|dim| strides[dim] == dense[dim].wrapping_mul(stride)) {
            Ok(stride)
        } else {
            Err(Fault::undefined(format!("dimensions {group:?} are not contiguous")))
        }
    };
    let strides = groups.iter().map(stride_of).collect::<Result<_>>()?;
    Ok(memref.viewed(memref.offset, extents, strides))
}
