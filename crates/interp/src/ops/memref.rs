//! The `memref` dialect, less its subviews, reshapes and globals; and the ops of `bufferization`
//! that go between tensors and memrefs.

use kerf_ir::Op;

use super::{Action, as_arguments, effect, general, identity, ints, tensor, unknown, value};
use crate::data::{Data, Element, Extents, MemRef, Owner, shape};
use crate::fault::{Fault, Result, expect_at_least, expect_shape};
use crate::machine::Machine;

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    Ok(match op.name() {
        "memref.alloc" => allocate(op, |_| Owner::Heap)?,
        "memref.alloca" => allocate(op, |depth| Owner::Stack { depth })?,
        "memref.dealloc" => effect(|_, operands| operands[0].memref()?.allocation.free()),
        "memref.cast" | "memref.assume_alignment" => identity(),
        "memref.prefetch" => effect(|_, _| Ok(())),
        "memref.dim" => tensor::dim(),
        "memref.rank" => tensor::rank(),
        "memref.load" => tensor::extract(),
        "memref.store" => effect(|_, operands| {
            operands[1].memref()?.store(&shape::indices(&operands[2..])?, operands[0].scalar()?)
        }),
        "memref.copy" => {
            effect(|machine, operands| copy(machine, &operands[0], operands[1].memref()?))
        }
        "memref.view" => view(op)?,
        "memref.reinterpret_cast" => reinterpret(op),
        "memref.extract_strided_metadata" => general(|_, _, operands| {
            let memref = operands[0].memref()?;
            let mut results =
                as_arguments(&[&[memref.offset], &*memref.shape, &*memref.strides].concat());
            results.insert(0, memref.viewed(0, Extents::new(), Extents::new()).into());
            Ok(results)
        }),
        "bufferization.to_tensor" => {
            value(|machine, operands| Ok(Data::Array(operands[0].snapshot(machine.budget)?)))
        }
        "bufferization.to_buffer" => {
            let element = Element::of(op.result(0).ty())?;
            value(move |machine, operands| {
                let (source, budget) = (&operands[0], machine.budget);
                let memref = MemRef::allocate(source.shape(), element, Owner::Other, budget)?;
                copy(machine, source, &memref).map(|()| memref)
            })
        }
        _ => return Err(unknown(op)),
    })
}

/// `owner_at` is given the depth of the running call.
fn allocate(op: Op<'_>, owner_at: fn(usize) -> Owner) -> Result<Action> {
    let ty = op.result(0).ty();
    let (known, element, position) =
        (shape::of_type(ty), Element::of(ty)?, op.location().position());
    if !ty.is_dense_memref() {
        return Err(Fault::unsupported("an allocation with a layout"));
    }
    Ok(value(move |machine, operands| {
        let extents = shape::resolve(&known, &mut operands.iter())?;
        let owner = owner_at(machine.depth);
        let memref = MemRef::allocate(&extents, element, owner, machine.budget)?;
        if owner == Owner::Heap {
            if machine.heap.len() == machine.heap.capacity() {
                machine.heap.retain(|(allocation, _)| allocation.is_live());
                machine.heap.reserve(machine.heap.len());
            }
            machine.heap.push((memref.allocation.clone(), position.clone()));
        }
        Ok(memref)
    }))
}

/// Goes element by element, so that a copy between overlapping views shows in the result.
fn copy(machine: &Machine<'_, '_>, source: &Data, target: &MemRef) -> Result<()> {
    expect_shape("the source", source.shape(), &target.shape)?;
    machine.budget.step(shape::count(&target.shape)? as u64)?;
    shape::each_index(&target.shape, |index| target.store(index, source.read(index)?))
}

fn view(op: Op<'_>) -> Result<Action> {
    let ty = op.result(0).ty();
    let (known, element) = (shape::of_type(ty), Element::of(ty)?);
    Ok(value(move |_, operands| {
        let (bytes, shift) = (operands[0].memref()?, operands[1].index()?);
        let extents = shape::resolve(&known, &mut operands[2..].iter())?;
        let size = shape::count(&extents)?.saturating_mul(element.size() as i64);
        expect_at_least("the byte shift", shift, 0)?;
        expect_at_least(
            "the size of the viewed buffer",
            bytes.shape[0],
            size.saturating_add(shift),
        )?;
        let (base, strides) = (bytes.base.saturating_add(shift), shape::dense_strides(&extents));
        Ok(MemRef { base, element, ..bytes.viewed(0, extents, strides) })
    }))
}

fn reinterpret(op: Op<'_>) -> Action {
    let lists = ["static_offsets", "static_sizes", "static_strides"].map(|name| ints(op, name));
    value(move |_, operands| {
        let mut rest = operands[1..].iter();
        let [offset, sizes, strides] = lists.each_ref().map(|list| shape::resolve(list, &mut rest));
        let sizes = sizes?;
        sizes.iter().try_for_each(|&size| expect_at_least("a size", size, 0))?;
        Ok(operands[0].memref()?.viewed(offset?[0], sizes, strides?))
    })
}
