//! Constants, and the ops that name a global or a function.

use std::cell::OnceCell;

use kerf_ir::Op;

use super::{Action, direct, effect, unknown, value};
use crate::data::{Addresses, Data, MemRef, Owner, Scalar};
use crate::fault::{Fault, Result};
use crate::global::Global;
use crate::literal::Literal;
use crate::program::{Program, is_function, symbol_used_by};

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    let ty = op.result(0).ty();
    let blank = |ty, number| Literal::blank(ty, vscale, number);
    let literal = match op.name() {
        // Lifted branches use it for tensors that are never read, so any extents will do.
        "ub.poison"
            if ty.is_tensor()
                && let Some(shape) = ty.shape() =>
        {
            let shape: Vec<_> = shape.iter().map(|extent| extent.or(Some(0))).collect();
            blank(ty.with_shape(&shape), Scalar::POISON)?
        }
        "ub.poison" | "llvm.mlir.poison" => blank(ty, Scalar::POISON)?,
        "llvm.mlir.undef" => blank(ty, Scalar::UNDEFINED)?,
        "llvm.mlir.zero" => blank(ty, Scalar::new(0))?,
        "index.sizeof" => blank(ty, Scalar::new(64))?,
        name => {
            let attribute = op.attribute(if name == "tosa.const" { "values" } else { "value" });
            Literal::new(ty, vscale, attribute.ok_or_else(|| unknown(op))?)?
        }
    };
    // What refers to the numbers of one run can't serve the next.
    if literal.item.compound.is_some() {
        return Ok(value(move |machine, _| literal.to_data(machine.budget)));
    }
    let (made, is_number) = (OnceCell::<Data>::new(), ty.bits().is_some());
    let get = move |budget: &_| match made.get() {
        Some(data) => Ok(data.clone()),
        None => literal.to_data(budget).map(|data| made.get_or_init(|| data).clone()),
    };
    Ok(if is_number {
        direct(move |machine, _| get(machine.budget)?.scalar())
    } else {
        value(move |machine, _| get(machine.budget))
    })
}

pub(super) fn symbol<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    let symbol = program.resolve(op, symbol_used_by(op).ok_or_else(|| unknown(op))?)?;
    if is_function(program.symbols[symbol]) {
        return Ok(value(move |_, _| Ok(Addresses::of_function(symbol))));
    } else if op.dialect() == "memref" {
        return Ok(value(move |machine, _| machine.global(symbol)));
    }
    Ok(value(move |machine, _| {
        let global = machine.global(symbol)?;
        machine.addresses.of(&global.memref()?.allocation).map(Scalar::new)
    }))
}

/// A load or a store of `ml_program`. A store may change the global's shape.
pub(super) fn variable<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    let symbol = program.resolve(op, symbol_used_by(op).ok_or_else(|| unknown(op))?)?;
    let global = Global::of(program, symbol)?;
    let (item, is_number) = (global.item, global.ty == global.ty.element());
    match op.name() {
        "ml_program.global_load" | "ml_program.global_load_const" => {
            Ok(value(move |machine, _| {
                let global = machine.global(symbol)?;
                Ok(if is_number {
                    global.read(&[])?.into()
                } else {
                    Data::Array(global.snapshot(machine.budget)?)
                })
            }))
        }
        "ml_program.global_store" => Ok(effect(move |machine, operands| {
            let memref =
                MemRef::allocate(operands[0].shape(), item.clone(), Owner::Other, machine.budget)?;
            memref.copy_from(&operands[0], machine.budget)?;
            machine.globals.insert(symbol, memref.into());
            Ok(())
        })),
        _ => Err(Fault::unsupported("graph regions")),
    }
}
