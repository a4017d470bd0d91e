//! The `bufferization` dialect.

use std::rc::Rc;

use kerf_ir::Op;

use super::{Action, general, identity, nothing, one, tensor, unknown, value};
use crate::arguments::place;
use crate::data::{Data, MemRef, Owner, Scalar, Values};
use crate::fault::{Fault, Result, expect_shape};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    Ok(match op.name() {
        "bufferization.alloc_tensor" if op.operand_group(1).is_empty() => tensor::empty(op),
        "bufferization.alloc_tensor" => identity(),
        "bufferization.dealloc_tensor" => nothing(),
        "bufferization.to_tensor" => {
            value(|machine, operands| Ok(Data::Array(operands[0].snapshot(machine.budget)?)))
        }
        "bufferization.to_buffer" => copy(Owner::Other),
        "bufferization.clone" => copy(Owner::Heap),
        "bufferization.materialize_in_destination" => {
            general(|machine, _, mut operands| match &operands[1] {
                Data::MemRef(target) => {
                    target.copy_from(&operands[0], machine.budget).map(|()| Values::new())
                }
                target => {
                    expect_shape("the source", operands[0].shape(), target.shape())?;
                    Ok(one(operands.swap_remove(0)))
                }
            })
        }
        "bufferization.dealloc" => deallocate(op.operand_group(0).len()),
        _ => return Err(unknown(op)),
    })
}

/// A compiler may give the operand's own memory in place of the copy.
fn copy(owner: Owner) -> Action {
    general(move |machine, copy, operands| {
        let contents = operands[0].snapshot(machine.budget)?;
        let memref = place(
            &contents,
            copy.op.result(0).ty(),
            machine.program.vscale,
            owner,
            machine.budget,
        )?;
        memref.allocation.may_be_alias.set(true);
        if owner == Owner::Heap {
            machine.note_allocation(&memref.allocation, copy.op.location().position());
        }
        Ok(one(memref))
    })
}

/// The operands are `count` memrefs, a condition for each, and the memrefs to retain.
fn deallocate(count: usize) -> Action {
    general(move |machine, _, operands| {
        // It tells buffers apart by their addresses, which `memref.view` moves.
        let is_moved =
            |memref: &MemRef| memref.base != 0 && memref.allocation.owner == Owner::Argument;
        if machine.mode.tracks_error_bounds && operands.iter().flat_map(Data::memref).any(is_moved)
        {
            return Err(Fault::undefined("an argument is no buffer of its own"));
        }
        let allocation = |data: &Data| data.memref().map(|memref| memref.allocation.clone());
        let mut owned: Vec<Rc<_>> = Vec::new();
        for (memref, condition) in operands[..count].iter().zip(&operands[count..]) {
            let allocation = allocation(memref)?;
            if condition.condition()? && !owned.iter().any(|other| Rc::ptr_eq(other, &allocation)) {
                owned.push(allocation);
            }
        }
        let retained = operands[2 * count..].iter().map(allocation).collect::<Result<Vec<_>>>()?;
        let is_among = |all: &[Rc<_>], one: &Rc<_>| all.iter().any(|other| Rc::ptr_eq(other, one));
        owned.iter().filter(|it| !is_among(&retained, it)).try_for_each(|it| it.free())?;
        Ok(retained.iter().map(|it| Scalar::new(is_among(&owned, it).into()).into()).collect())
    })
}
