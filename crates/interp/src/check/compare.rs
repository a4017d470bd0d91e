//! Whether one call refines another.

use std::fmt::Display;
use std::rc::Rc;

use kerf_ir::{Op, Signedness, Type, TypeKind};

use super::Memory;
use super::case::{Effects, Output, Provenance};
use super::symbols::{is_mutable_global, is_private};
use crate::data::{Array, Budget, Element, Scalar, State, signed};
use crate::fault::{Cause, Fault, Result};
use crate::ops::{global_type, initial_value};
use crate::run::Function;
use crate::scalar::within_error_bound;

/// Counts the elements of results and arguments that it compares, and gives the first difference
/// as a fault.
pub(super) fn compare_calls(
    before: &Function<'_, '_>,
    old: &Effects,
    new: &Effects,
    memory: Memory,
) -> Result<usize> {
    let mut compared = 0;
    for (number, (&ty, found)) in before.results.iter().zip(&new.results).enumerate() {
        compared += compare_arrays(Output::Result(number), ty, &old.results[number], found)?;
    }
    for (call, (old, new)) in (1..).zip(old.earlier_results.iter().zip(&new.earlier_results)) {
        for (number, (&ty, found)) in before.results.iter().zip(new).enumerate() {
            let what = std::fmt::from_fn(|f| match call {
                1 => write!(f, "result {number} of the first call"),
                _ => write!(f, "result {number} of call {call}"),
            });
            compare_arrays(what, ty, &old[number], found)?;
        }
    }
    for (number, (&ty, found)) in before.arguments.iter().zip(&new.arguments).enumerate() {
        let (what, expected) = (Output::Argument(number), &old.arguments[number]);
        if ty.is_memref() {
            compared += compare_arrays(what, ty, expected, found)?;
        } else if memory == Memory::Strict
            && !Rc::ptr_eq(expected, found)
            && expected.elements != found.elements
        {
            return Err(Fault::undefined(format!("{what} is overwritten")));
        }
    }
    compare_provenance(before, old, new)?;
    match new.leaks.last() {
        Some(position) if memory == Memory::Strict && new.leaks.len() > old.leaks.len() => {
            let mut fault = Fault::undefined("memory is neither freed nor returned");
            fault.0.position.clone_from(position);
            Err(fault)
        }
        _ => Ok(compared),
    }
}

/// A caller may write to a memref that it is given, and so can tell a copy from the original.
fn compare_provenance(before: &Function<'_, '_>, old: &Effects, new: &Effects) -> Result<()> {
    let both =
        |number: usize| old.provenance[number].as_ref().zip(new.provenance.get(number)?.as_ref());
    let is_memory_in_both = |alias: &&Output| match alias {
        Output::Result(number) => both(*number).is_some(),
        Output::Argument(number) => before.arguments[*number].is_memref(),
        Output::Global(name) => before.global(name).is_some_and(|it| is_mutable_global(it.1)),
    };
    for number in 0..before.results.len() {
        let Some((old, new)) = both(number).filter(|it| !it.0.is_read_only) else { continue };
        let only_in = |one: &Provenance, other: &Provenance| {
            one.aliases
                .iter()
                .filter(is_memory_in_both)
                .find(|it| !other.aliases.contains(it))
                .cloned()
        };
        let change = match (only_in(old, new), only_in(new, old)) {
            (Some(alias), _) => format!("no longer shares its memory with {alias}"),
            (_, Some(alias)) => format!("now shares its memory with {alias}"),
            _ if new.is_read_only => "is now read-only".to_owned(),
            _ => continue,
        };
        return Err(Fault::undefined(format!("result {number} {change}")));
    }
    Ok(())
}

/// Does the same for the mutable globals that either call used.
pub(super) fn compare_globals(
    [before, after]: [&Function<'_, '_>; 2],
    [old, new]: [&Effects; 2],
    budget: &Budget,
) -> Result<usize> {
    let mut names: Vec<_> = old.globals.iter().chain(&new.globals).map(|it| &it.0).collect();
    names.sort();
    names.dedup();
    let mut compared = 0;
    for name in names {
        let Some((_, global)) = before.global(name).filter(|it| is_mutable_global(it.1)) else {
            continue;
        };
        let left_by = |effects: &Effects| {
            let at = effects.globals.binary_search_by(|it| it.0.cmp(name)).ok()?;
            Some(effects.globals[at].1.clone())
        };
        let counterpart = after.global(name).map(|it| it.1);
        compared += compare_global(global, counterpart, [left_by(old), left_by(new)], budget)?;
    }
    Ok(compared)
}

/// Where no contents are given, a global has its initial ones. A private one may be gone.
pub(super) fn compare_global(
    global: Op<'_>,
    counterpart: Option<Op<'_>>,
    [old, new]: [Option<Rc<Array>>; 2],
    budget: &Budget,
) -> Result<usize> {
    let (name, ty) = (global.symbol_name().unwrap_or_default(), global_type(global)?);
    let element = |op| global_type(op).and_then(Element::of).ok();
    let Some(counterpart) = counterpart.filter(|&it| element(it) == Element::of(ty).ok()) else {
        let reason = format!("afterwards @{name} is gone, or has other elements");
        return if is_private(global) {
            Ok(0)
        } else {
            Err(Fault::new(Cause::Unsupported, reason))
        };
    };
    let old = old.map_or_else(|| initial_value(global, budget)?.snapshot(budget), Ok)?;
    let new = new.map_or_else(|| initial_value(counterpart, budget)?.snapshot(budget), Ok)?;
    compare_arrays(format_args!("@{name}"), ty, &old, &new)
}

fn compare_arrays(what: impl Display, ty: Type<'_>, old: &Array, new: &Array) -> Result<usize> {
    if old.shape != new.shape {
        let message = format!("{what} had the shape {:?}, and now has {:?}", old.shape, new.shape);
        return Err(Fault::undefined(message));
    }
    let (element, mut compared) = (Element::of(ty)?, 0);
    for (number, (&expected, &found)) in old.elements.iter().zip(&new.elements).enumerate() {
        if !expected.is_defined() || expected.error_bound == f32::INFINITY {
            continue;
        }
        compared += 1;
        if !found.is_defined() || !within_error_bound(element, expected, found.bits) {
            let place = place(&old.shape, number);
            let tolerance = match expected.error_bound {
                0.0 => String::new(),
                error_bound => format!(" ± {error_bound:e}"),
            };
            let (expected, found) = (show(expected, element, ty), show(found, element, ty));
            return Err(Fault::undefined(format!(
                "{what}{place} was {expected}{tolerance}, and is now {found}"
            )));
        }
    }
    Ok(compared)
}

/// The index of the element with this row-major number.
fn place(shape: &[i64], number: usize) -> String {
    let strides = crate::data::shape::dense_strides(shape);
    let index: Vec<_> =
        shape.iter().zip(strides).map(|(n, step)| number as i64 / step % n).collect();
    if index.is_empty() { String::new() } else { format!(" at {index:?}") }
}

fn show(scalar: Scalar, element: Element, ty: Type<'_>) -> String {
    let is_unsigned = matches!(ty.element().kind(), TypeKind::Integer(_, Signedness::Unsigned));
    match (scalar.state, element) {
        (State::Undefined, _) => "undefined".into(),
        (State::Poison, _) => "poison".into(),
        (_, Element::Int(1)) => (scalar.bits != 0).to_string(),
        (_, Element::Int(_)) if is_unsigned => scalar.bits.to_string(),
        (_, Element::Int(bits)) => signed(scalar.bits, bits).to_string(),
        (_, Element::Float(format)) if format.bits() == 64 => {
            format!("{:?}", format.decode(scalar.bits))
        }
        (_, Element::Float(format)) => format!("{:?}", format.decode(scalar.bits) as f32),
    }
}
