//! Code that the interpreter can't see into: external functions, and ops that it does not know.
//!
//! In a check, each run of such code is an event. It shows its operands, may write the memrefs among
//! them, and gives made-up results.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use kerf_ir::{Op, Type, Value, one_line};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, general};
use crate::arguments::as_value;
use crate::convention::Convention;
use crate::data::{Array, Data, Item, Owner, Scalar, Values};
use crate::events::{Call, Callee};
use crate::exchange::{export, import};
use crate::fault::{Cause, Fault, Result};
use crate::machine::Machine;
use crate::made_up::MadeUp;
use crate::meanings::Meaning;
use crate::program::Instruction;

/// Whether the interpreter knows most ops of an op's dialect.
pub(crate) fn has_known_dialect(op: Op<'_>) -> bool {
    const KNOWN: [&str; 19] = [
        "affine",
        "arith",
        "bufferization",
        "builtin",
        "cf",
        "complex",
        "func",
        "index",
        "linalg",
        "llvm",
        "math",
        "memref",
        "ml_program",
        "quant",
        "scf",
        "tensor",
        "tosa",
        "ub",
        "vector",
    ];
    op.is_registered() && KNOWN.contains(&op.dialect())
}

/// A hash of all that an op is but its operands, which is the same in any context.
pub(crate) fn fingerprint(op: Op<'_>) -> u64 {
    let (mut hasher, mut numbers) =
        (DefaultHasher::new(), FxHashMap::<Value<'_>, usize>::default());
    for inner in op.descendants() {
        (inner.name(), inner.blocks().count()).hash(&mut hasher);
        inner
            .attributes()
            .iter()
            .for_each(|(name, value)| (name, value.to_string()).hash(&mut hasher));
        let arguments = inner.blocks().flat_map(|block| block.arguments());
        for value in inner.operands().into_iter().chain(inner.results()).chain(arguments) {
            let next = numbers.len();
            let number = value.is_defined_inside(op).then(|| *numbers.entry(value).or_insert(next));
            (number, value.ty().to_string()).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// `fault` says why the op has no meaning, and is the error outside a check.
pub(super) fn unknown_op(op: Op<'_>, fault: Fault) -> Action {
    let (name, is_registered) = (format!("`{}`", one_line(op.name())), op.is_registered());
    let callee = Rc::new(Callee {
        name,
        fingerprint: fingerprint(op),
        is_registered,
        position: op.location().position(),
    });
    general(move |machine, instruction, mut operands| {
        let op = instruction.op;
        let mut types: Vec<_> = op.operands().iter().map(|it| it.ty()).collect();
        for (value, slot) in captures(instruction) {
            types.push(value.ty());
            operands.push(machine.slot(slot).clone());
        }
        if is_registered && op.is_used() || operands.iter().any(is_maybe_alias) {
            guess(machine, op, &callee.name);
        }
        let results = happen(machine, &callee, &operands, &types, &op.result_types(), |_| true);
        results
            .ok_or_else(|| fault.clone())?
            .map_err(|it| if it.0.cause == fault.0.cause { fault.clone() } else { it })
    })
}

/// The real code may never give such values, or write them.
fn guess(machine: &Machine<'_, '_>, op: Op<'_>, name: &str) {
    machine.doubt(op, format_args!("on made-up results of {name}, whose meaning is unknown"));
}

/// Code that is given a clone must not write to it, though other memory may be written.
fn is_maybe_alias(operand: &Data) -> bool {
    operand.memref().is_ok_and(|memref| memref.allocation.may_be_alias.get())
}

/// What the regions of an op use from outside it.
fn captures<'m>(instruction: &Instruction<'m>) -> Vec<(Value<'m>, usize)> {
    let (mut pending, mut captures, mut seen) =
        (vec![instruction], Vec::new(), FxHashSet::default());
    while let Some(outer) = pending.pop() {
        for inner in outer.regions.iter().flatten().flat_map(|block| &block.instructions) {
            let uses = inner.op.operands().into_iter().zip(inner.operands.iter().copied());
            captures.extend(uses.filter(|&(value, _)| {
                !value.is_defined_inside(instruction.op) && seen.insert(value)
            }));
            pending.push(inner);
        }
    }
    captures
}

/// A call of a function without a body. If the call is lowered, `declared` may be as it was before.
pub(super) fn call<'m>(
    machine: &mut Machine<'_, 'm>,
    call: Op<'m>,
    declared: Op<'m>,
    mut operands: Values,
) -> Result<Values> {
    let name = format!("@{}", one_line(declared.symbol_name().unwrap_or_default()));
    let is_named = |symbol: &Op<'_>| symbol.symbol_name() == declared.symbol_name();
    if machine.original.is_some_and(|original| !original.symbols.iter().any(is_named)) {
        return Err(Fault::new(
            Cause::Unsupported,
            format!("afterwards it calls {name}, whose meaning is unknown"),
        ));
    } else if operands.iter().any(is_maybe_alias) {
        guess(machine, call, &name);
    }
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let position = call.location().position();
    let callee =
        Rc::new(Callee { name, fingerprint: hasher.finish(), is_registered: false, position });

    let passed = &call.operands()[call.operand_count() - operands.len()..];
    let own = (passed.iter().map(|it| it.ty()).collect(), call.result_types().to_vec());
    let original = declared.signature().unwrap_or_else(|| own.clone());
    let (mut convention, (types, result_types)) =
        (None, if call.is("llvm.call") { &original } else { &own });
    if call.is("llvm.call") && declared.is("func.func") {
        let lowered = *convention.insert(Convention::for_count(
            types,
            operands.len(),
            machine.program.vscale,
        )?);
        operands = lowered.raise_all(machine, &operands, types)?;
    }
    // What was a tensor stays as it is, even if it has become a memref.
    let is_written = |number: usize| {
        let access =
            declared.argument_attribute(number, "bufferization.access").and_then(|it| it.as_str());
        original.0.get(number).is_some_and(|ty| ty.is_memref())
            && access.is_none_or(|it| it.contains("write"))
    };
    let (mut types, count) = (types.clone(), operands.len());
    for (global, ty) in public_globals(machine)? {
        operands.push(global);
        types.push(ty);
    }
    let results = happen(machine, &callee, &operands, &types, result_types, |it| {
        it >= count || is_written(it)
    });
    let results = results.ok_or_else(|| Fault::unsupported("an external function"))??;
    match convention {
        Some(convention) => convention.lower_results(machine, &results, result_types),
        None => Ok(results),
    }
}

/// What code outside can read and write by name, in the order of the original program.
fn public_globals<'m>(machine: &mut Machine<'_, 'm>) -> Result<Vec<(Data, Type<'m>)>> {
    let (program, mut globals) = (machine.program, Vec::new());
    for &(name, ty) in &machine.original.unwrap_or(program).public_globals {
        let own = program.symbols.iter().position(|it| it.symbol_name() == Some(name));
        globals.extend(
            own.map(|symbol| machine.global(symbol)).transpose()?.map(|global| (global, ty)),
        );
    }
    Ok(globals)
}

/// `None` outside a check.
fn happen(
    machine: &mut Machine<'_, '_>,
    callee: &Rc<Callee>,
    operands: &[Data],
    types: &[Type<'_>],
    result_types: &[Type<'_>],
    is_written: impl Fn(usize) -> bool,
) -> Option<Result<Values>> {
    let mut made_up =
        MadeUp::new(machine.mode.outside?, machine.events.calls, machine.constants.as_deref());
    let (budget, vscale) = (machine.budget, machine.program.vscale);
    let mut run = || {
        let shown = |(operand, &ty): (&Data, _)| {
            let item = Item::comparable(ty, vscale)?;
            Ok((item.number, item.flatten(operand, budget)?))
        };
        let shown = operands.iter().zip(types).map(shown).collect::<Result<_>>()?;
        machine.events.call(Call { callee: callee.clone(), operands: shown }, budget)?;
        let results = result_types.iter().map(|&ty| made_up.value(ty, vscale, budget)).collect();
        let written =
            operands.iter().enumerate().filter(|it| is_written(it.0)).flat_map(|it| it.1.memref());
        for memref in written.filter(|memref| memref.allocation.owner != Owner::Constant) {
            made_up.fill(memref, budget)?;
        }
        results
    };
    Some(run())
}

/// An op whose meaning a user has given. If an operand is not exact, the results may be anything.
pub(super) fn defined(meaning: Arc<Meaning>) -> Action {
    general(move |machine, instruction, operands| {
        let (op, budget, vscale) = (instruction.op, machine.budget, machine.program.vscale);
        let (mut inputs, mut is_exact) = (Vec::new(), true);
        for (operand, value) in operands.iter().zip(op.operands()) {
            let numbers = Item::comparable(value.ty(), vscale)?.flatten(operand, budget)?;
            is_exact &= numbers.elements.iter().all(|it| it.is_defined() && it.error_bound == 0.0);
            inputs.push(export(&numbers, value.ty())?);
        }
        let outputs = meaning(op, &inputs).map_err(Fault::undefined)?;
        let wrong = |what: String| {
            Fault::unsupported(format_args!("the meaning given for `{}`: {what}", op.name()))
        };
        if outputs.len() != op.result_count() {
            return Err(wrong(format!("it gives {}", kerf_ir::counted(outputs.len(), "result"))));
        }
        let is_open = !is_exact && machine.mode.tracks_error_bounds;
        let result = |(output, ty): (&kerf_runtime::Tensor, Type<'_>)| -> Result<Data> {
            let mut numbers: Array =
                import(output, ty, vscale, budget).map_err(|it| wrong(it.0.message))?;
            numbers
                .elements
                .iter_mut()
                .filter(|_| is_open)
                .for_each(|it| *it = Scalar { error_bound: f32::INFINITY, ..*it });
            let elements = Item::of(ty, vscale)?.unflatten(&numbers.into(), budget)?;
            as_value(elements, ty, vscale, budget)
        };
        outputs.iter().zip(op.result_types()).map(result).collect()
    })
}
