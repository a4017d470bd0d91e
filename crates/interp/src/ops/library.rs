//! The functions of the C library and of upstream's runner that lowered code calls.

use std::time::{SystemTime, UNIX_EPOCH};

use kerf_ir::Op;

use super::{one, print};
use crate::convention::descriptor::stored_unranked;
use crate::data::{Allocation, Data, Element, Item, Owner, Scalar, Values, shape};
use crate::fault::{Fault, Result};
use crate::machine::Machine;
use crate::scalar::{ScalarOp, Signature};

/// `None` if there is no function of this name that takes such operands.
pub(super) fn call(
    machine: &mut Machine<'_, '_>,
    call: Op<'_>,
    name: &str,
    operands: &[Data],
) -> Option<Result<Values>> {
    let name = name.trim_start_matches("_mlir_ciface_").trim_start_matches("_mlir_memref_to_llvm_");
    if let Some(rest) = name.strip_prefix("print") {
        return print::call(machine, rest, operands).map(|outcome| outcome.map(|()| Values::new()));
    } else if let Some(rest) = name.strip_prefix("verifyMemRef") {
        return print::verify(machine, rest, operands).map(|outcome| outcome.map(one));
    }
    let numbers: Vec<Scalar> = operands.iter().map(|it| it.scalar().ok()).collect::<Option<_>>()?;
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let done = |outcome: Result<()>| outcome.map(|()| one(0));
    Some(match (name, &numbers[..]) {
        ("rtclock", []) if machine.mode.outside.is_none() => {
            Ok(one(Scalar::new(now().as_secs_f64().to_bits())))
        }
        ("nanoTime", []) if machine.mode.outside.is_none() => Ok(one(now().as_nanos() as i64)),
        ("putchar", [code]) => {
            let byte = code.decisive("a printed byte").map(|it| char::from(it as u8).to_string());
            byte.and_then(|text| machine.events.print(&text, machine.budget)).map(|()| one(*code))
        }
        _ if !call.is("llvm.call") => return math(machine, call, name, &numbers),
        ("malloc" | "alloc", [bytes]) | ("aligned_alloc", [_, bytes]) => {
            allocate(machine, call, *bytes).map(one)
        }
        ("free", [pointer]) => done(free(machine, *pointer)),
        ("memcpy" | "memmove", [target, source, bytes]) => {
            copy(machine, [*target, *source, *bytes], name == "memmove").map(|()| one(*target))
        }
        ("memrefCopy", [size, source, target]) => {
            done(copy_memref(machine, *size, [*source, *target]))
        }
        ("puts", [text]) => done(
            print::string(machine, *text).and_then(|()| machine.events.print("\n", machine.budget)),
        ),
        ("abort", []) => Err(Fault::undefined("the program aborts")),
        _ => return math(machine, call, name, &numbers),
    })
}

fn allocate(machine: &mut Machine<'_, '_>, call: Op<'_>, bytes: Scalar) -> Result<Scalar> {
    let allocation =
        Allocation::new(shape::count(&[Data::from(bytes).index()?])?, Owner::Heap, machine.budget)?;
    machine.note_allocation(&allocation, call.location().position());
    machine.addresses.of(&allocation).map(Scalar::new)
}

fn free(machine: &Machine<'_, '_>, pointer: Scalar) -> Result<()> {
    if pointer.decisive("a pointer")? == 0 {
        return Ok(());
    }
    match machine.addresses.resolve(pointer)? {
        (allocation, 0) => allocation.free(),
        (_, byte) => Err(Fault::undefined(format!(
            "this frees byte {byte} of an allocation, and not its start"
        ))),
    }
}

/// Unless they `may_overlap`, the source and the target are the same or apart.
pub(super) fn copy(
    machine: &Machine<'_, '_>,
    [target, source, bytes]: [Scalar; 3],
    may_overlap: bool,
) -> Result<()> {
    let bytes = bytes.decisive("a length")?;
    if bytes == 0 {
        return Ok(());
    } else if !may_overlap && (1..bytes).contains(&target.bits.abs_diff(source.bits)) {
        return Err(Fault::undefined("the source and the target of `memcpy` overlap"));
    }
    let ((target, to), (source, from)) =
        (machine.addresses.resolve(target)?, machine.addresses.resolve(source)?);
    target.copy_from(to, source, from, bytes as i64)?;
    machine.budget.step(bytes / 16)
}

/// Both sides are pointers to unranked descriptors.
fn copy_memref(machine: &Machine<'_, '_>, size: Scalar, sides: [Scalar; 2]) -> Result<()> {
    let size = size.decisive("the size of an element")? as i64;
    let [source, target] =
        sides.map(|pointer| stored_unranked(machine, pointer, Item::from(Element::Int(8))));
    let (source, target) = (source?, target?);
    machine.budget.step(4 * shape::count(&source.shape)? as u64)?;
    shape::each_index(&source.shape, |index| {
        let [from, to] = [&source, &target]
            .map(|it| it.position(index).map(|at| it.base.saturating_add(at.saturating_mul(size))));
        target.allocation.copy_from(to?, &source.allocation, from?, size)
    })
}

/// A function of `math.h`, by the op that means the same.
fn math(
    machine: &Machine<'_, '_>,
    call: Op<'_>,
    name: &str,
    numbers: &[Scalar],
) -> Option<Result<Values>> {
    let [ty] = call.result_types()[..] else { return None };
    let name = match ty
        .bits()
        .filter(|_| ty.is_float() && call.operands().iter().all(|it| it.ty() == ty))?
    {
        32 => name.strip_suffix('f')?,
        64 => name,
        _ => return None,
    };
    let (name, arity) = match name {
        "pow" => ("powf", 2),
        "fmod" => ("remf", 2),
        "fmax" => ("maxnumf", 2),
        "fmin" => ("minnumf", 2),
        "atan2" | "copysign" => (name, 2),
        "fma" => (name, 3),
        "fabs" => ("absf", 1),
        "exp" | "exp2" | "expm1" | "log" | "log2" | "log10" | "log1p" | "sqrt" | "rsqrt"
        | "cbrt" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh"
        | "asinh" | "acosh" | "atanh" | "erf" | "erfc" | "ceil" | "floor" | "trunc" | "round"
        | "roundeven" => (name, 1),
        _ => return None,
    };
    let op = ScalarOp::new(&Signature::plain(name, arity, Element::of(ty).ok()?))
        .ok()
        .filter(|_| arity == numbers.len())?;
    let operands = std::array::from_fn(|at| numbers.get(at).copied().unwrap_or(Scalar::new(0)));
    Some(op.apply(operands, machine.error_bound()).map(one))
}
