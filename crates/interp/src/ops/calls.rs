//! Calls by name and through a value.

use kerf_ir::Op;

use super::{Action, general, library, outside};
use crate::convention::kerf;
use crate::data::{Addresses, Values};
use crate::fault::Result;
use crate::machine::Machine;
use crate::program::{Program, is_function, symbol_used_by};

pub(super) fn decode<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    if let Some(name) = symbol_used_by(op) {
        let callee = program.resolve(op, name)?;
        return Ok(general(move |machine, call, operands| {
            invoke(machine, call.op, callee, operands)
        }));
    }
    Ok(general(|machine, call, mut operands| {
        let (callee, symbols) =
            (Addresses::function(operands.remove(0).scalar()?)?, &machine.program.symbols);
        match symbols.get(callee) {
            Some(&function) if is_function(function) => invoke(machine, call.op, callee, operands),
            _ => kerf::serve(machine, call.op, callee.wrapping_sub(symbols.len()), &operands),
        }
    }))
}

fn invoke<'m>(
    machine: &mut Machine<'_, 'm>,
    call: Op<'m>,
    callee: usize,
    operands: Values,
) -> Result<Values> {
    let function = machine.program.symbols[callee];
    let has_body = |function: Op<'m>| function.blocks().next().is_some();
    if has_body(function) && !function.is("llvm.func") {
        return machine.call(callee, operands);
    }
    // Lowering may give an external function a body, which only calls it under another name.
    let name = function.symbol_name().unwrap_or_default();
    let declared = machine.original.and_then(|original| original.declaration(name));
    if has_body(function) && declared.is_none() {
        return machine.call(callee, operands);
    }
    match library::call(machine, call, name, &operands) {
        Some(results) => results,
        None if machine.mode.outside.is_some() => {
            outside::call(machine, call, declared.unwrap_or(function), operands)
        }
        None => machine.call(callee, operands),
    }
}
