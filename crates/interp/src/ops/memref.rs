//! The `memref` dialect, less its accesses, subviews, reshapes, transfers and globals.

use kerf_ir::Op;

use super::{Action, as_arguments, effect, general, identity, ints, map, tensor, unknown, value};
use crate::data::{Blueprint, Data, Extents, Item, MemRef, Owner, Scalar, shape};
use crate::fault::{Fault, Result, expect_at_least};

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    Ok(match op.name() {
        "memref.alloc" => allocate(op, vscale, |_| Owner::Heap)?,
        "memref.alloca" => allocate(op, vscale, |depth| Owner::Stack { depth })?,
        "memref.alloca_scope" => {
            general(|machine, op, none| machine.run_in_frame(&op.regions[0], none))
        }
        "memref.realloc" => reallocate(op),
        "memref.dealloc" => effect(|_, operands| operands[0].memref()?.allocation.free()),
        "memref.cast" | "memref.assume_alignment" | "memref.memory_space_cast" => identity(),
        "memref.distinct_objects" => {
            general(|_, _, operands| expect_apart(&operands).map(|()| operands))
        }
        "memref.dim" => tensor::dim(),
        "memref.rank" => tensor::rank(),
        "memref.copy" => effect(|machine, operands| {
            operands[1].memref()?.copy_from(&operands[0], machine.budget)
        }),
        "memref.view" => view(op, vscale)?,
        "memref.transpose" => transpose(op)?,
        "memref.reinterpret_cast" => reinterpret(op),
        "memref.extract_strided_metadata" => metadata(op),
        "memref.extract_aligned_pointer_as_index" => address(op),
        _ => return Err(unknown(op)),
    })
}

/// `owner_at` is given the depth of the running frame.
fn allocate(op: Op<'_>, vscale: i64, owner_at: fn(usize) -> Owner) -> Result<Action> {
    let ty = op.result(0).ty();
    let (known, blueprint, position) =
        (shape::of_type(ty), Blueprint::of(ty, vscale)?, op.location().position());
    Ok(value(move |machine, operands| {
        let (mut rest, owner) = (operands.iter(), owner_at(machine.depth));
        let extents = shape::resolve(&known, &mut rest)?;
        let memref = blueprint.allocate(
            &extents,
            &shape::indices(rest.as_slice())?,
            owner,
            machine.budget,
        )?;
        if owner == Owner::Heap {
            machine.note_allocation(&memref.allocation, position.clone());
        }
        Ok(memref)
    }))
}

/// It may stay in place, so a caller can't rely on its result being apart from anything.
fn reallocate(op: Op<'_>) -> Action {
    let (known, position) = (shape::of_type(op.result(0).ty()), op.location().position());
    value(move |machine, operands| {
        let (old, extents) =
            (operands[0].memref()?, shape::resolve(&known, &mut operands[1..].iter())?);
        let new = MemRef::allocate(&extents, old.item.clone(), Owner::Heap, machine.budget)?;
        let kept = old.shape[0].min(extents[0]).saturating_mul(old.item.size());
        new.allocation.copy_from(0, &old.allocation, old.base, kept)?;
        old.allocation.free()?;
        new.allocation.may_be_alias.set(true);
        machine.note_allocation(&new.allocation, position.clone());
        Ok(new)
    })
}

/// What the type says comes first: a memref may have any offset or stride that addresses no element.
fn metadata(op: Op<'_>) -> Action {
    let layout = op.operand(0).ty().layout();
    general(move |_, _, operands| {
        let memref = operands[0].strided()?;
        let offset = layout.as_ref().and_then(|it| it.offset).unwrap_or(memref.offset);
        let stride = |(axis, &own): (usize, &i64)| {
            layout.as_ref().and_then(|it| it.strides[axis]).unwrap_or(own)
        };
        let strides: Extents = memref.strides.iter().enumerate().map(stride).collect();
        let mut results = as_arguments(&[&[offset], &*memref.shape, &*strides].concat());
        results.insert(0, memref.viewed(0, Extents::new(), Extents::new()).into());
        Ok(results)
    })
}

fn expect_apart(operands: &[Data]) -> Result<()> {
    let mut seen = rustc_hash::FxHashMap::default();
    for (number, operand) in operands.iter().enumerate() {
        let memref = operand.memref()?;
        shape::each_index(&memref.shape, |index| {
            let place = (
                std::rc::Rc::as_ptr(&memref.allocation),
                memref.first_byte(memref.position(index)?),
            );
            match *seen.entry(place).or_insert(number) == number {
                true => Ok(()),
                false => Err(Fault::undefined("objects that are said to be distinct overlap")),
            }
        })?;
    }
    Ok(())
}

/// Another version may have another address, so the reference can only compare it with its own.
fn address(op: Op<'_>) -> Action {
    let is_only_compared =
        op.result(0).users().all(|user| user.is("arith.cmpi") || user.is("memref.store"));
    value(move |machine, operands| {
        let memref = operands[0].memref()?;
        let address = machine.addresses.of(&memref.allocation)?.wrapping_add_signed(memref.base);
        let is_open = machine.mode.tracks_error_bounds && !is_only_compared;
        Ok(Scalar {
            error_bound: if is_open { f32::INFINITY } else { 0.0 },
            ..Scalar::new(address)
        })
    })
}

fn view(op: Op<'_>, vscale: i64) -> Result<Action> {
    let ty = op.result(0).ty();
    let (known, item) = (shape::of_type(ty), Item::of(ty, vscale)?);
    Ok(value(move |_, operands| {
        let (bytes, shift) = (operands[0].memref()?, operands[1].index()?);
        let extents = shape::resolve(&known, &mut operands[2..].iter())?;
        let size = shape::count(&extents)?.saturating_mul(item.size());
        expect_at_least("the byte shift", shift, 0)?;
        expect_at_least(
            "the size of the viewed buffer",
            bytes.shape[0],
            size.saturating_add(shift),
        )?;
        Ok(MemRef::dense(
            bytes.allocation.clone(),
            bytes.base.saturating_add(shift),
            item.clone(),
            &extents,
        ))
    }))
}

fn transpose(op: Op<'_>) -> Result<Action> {
    let order = map(op, "permutation")?.as_projection().ok_or_else(|| unknown(op))?;
    Ok(value(move |_, operands| {
        let memref = operands[0].strided()?;
        let [sizes, strides] =
            [&memref.shape, &memref.strides].map(|all| order.iter().map(|&dim| all[dim]).collect());
        Ok(memref.viewed(memref.offset, sizes, strides))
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
