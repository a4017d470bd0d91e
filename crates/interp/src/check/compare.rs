//! Whether one call refines another.

use std::fmt::Display;
use std::rc::Rc;

use kerf_ir::{Signedness, Type, TypeKind};

use super::Memory;
use super::case::{Effects, Output, Provenance};
use super::events::compare_events;
use super::symbols::is_private;
use crate::data::{Array, Budget, Element, Scalar, State, signed};
use crate::fault::{Cause, Fault, Result};
use crate::function::Function;
use crate::global::{Global, is_mutable_global};
use crate::machine::{Machine, Mode};
use crate::program::Program;
use crate::scalar::within_error_bound;

/// Counts the elements that it compares, and gives the first difference as a fault.
pub(super) fn compare_calls(
    before: &Function<'_, '_>,
    old: &Effects,
    new: &Effects,
    memory: Memory,
) -> Result<usize> {
    let mut compared = compare_events(&old.events, &new.events)?;
    let result =
        |number: usize| Reading::of(before.result_items[number].number, before.results[number]);
    for (number, found) in new.results.iter().enumerate() {
        compared +=
            compare_arrays(Output::Result(number), result(number), &old.results[number], found)?;
    }
    for (call, (old, new)) in (1..).zip(old.earlier_results.iter().zip(&new.earlier_results)) {
        for (number, found) in new.iter().enumerate() {
            let what = std::fmt::from_fn(|f| match call {
                1 => write!(f, "result {number} of the first call"),
                _ => write!(f, "result {number} of call {call}"),
            });
            compare_arrays(what, result(number), &old[number], found)?;
        }
    }
    for (number, (&ty, found)) in before.arguments.iter().zip(&new.arguments).enumerate() {
        let (what, expected) = (Output::Argument(number), &old.arguments[number]);
        match (old.freed.contains(&number), new.freed.contains(&number)) {
            (false, true) => return Err(Fault::undefined(format!("{what} is now freed"))),
            (true, false) if memory == Memory::Strict => {
                return Err(Fault::undefined(format!("{what} is no longer freed")));
            }
            (true, _) => {}
            _ if ty.is_memref() => {
                compared += compare_arrays(
                    what,
                    Reading::of(before.argument_items[number].number, ty),
                    expected,
                    found,
                )?;
            }
            _ if memory == Memory::Strict
                && !Rc::ptr_eq(expected, found)
                && !have_same_bits(expected, found) =>
            {
                return Err(Fault::undefined(format!("{what} is overwritten")));
            }
            _ => {}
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

pub(super) fn have_same_bits(old: &Array, new: &Array) -> bool {
    old.elements
        .iter()
        .zip(&new.elements)
        .all(|(old, new)| (old.bits, old.state) == (new.bits, new.state))
}

/// A caller may write to a memref that it is given, and so can tell a copy from the original.
fn compare_provenance(before: &Function<'_, '_>, old: &Effects, new: &Effects) -> Result<()> {
    let both =
        |number: usize| old.provenance[number].as_ref().zip(new.provenance.get(number)?.as_ref());
    let is_memory_in_both = |alias: &&Output| match alias {
        Output::Result(number) => both(*number).is_some(),
        Output::Argument(number) => before.arguments[*number].is_memref(),
        Output::Global(name) => before.global(name).is_some_and(|it| is_mutable_global(it.op)),
        Output::Events => false,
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
pub(super) fn compare_globals<'m>(
    [before, after]: [&Function<'_, 'm>; 2],
    [old, new]: [&Effects; 2],
    budget: &Budget,
) -> Result<usize> {
    let mut names: Vec<_> = old.globals.iter().chain(&new.globals).map(|it| &it.0).collect();
    names.sort();
    names.dedup();
    let mut compared = 0;
    for name in names {
        let Some(global) = before.global(name).filter(|it| is_mutable_global(it.op)) else {
            continue;
        };
        let left_by = |effects: &Effects| {
            let at = effects.globals.binary_search_by(|it| it.0.cmp(name)).ok()?;
            Some(effects.globals[at].1.clone())
        };
        let (programs, contents) = ([before.program, after.program], [left_by(old), left_by(new)]);
        compared += compare_global(programs, global, after.global(name), contents, budget)?;
    }
    Ok(compared)
}

/// Where no contents are given, a global has its initial ones. A private one may be gone.
pub(super) fn compare_global<'m>(
    [before, after]: [&Program<'m>; 2],
    global: Global<'m>,
    counterpart: Option<Global<'m>>,
    [old, new]: [Option<Rc<Array>>; 2],
    budget: &Budget,
) -> Result<usize> {
    let name = global.name();
    let grid = |it: &Global<'m>| (it.item.number, [&it.extents, it.item.shape()].concat());
    let Some(counterpart) = counterpart.filter(|it| grid(it) == grid(&global)) else {
        let reason = format!("afterwards @{name} is gone, or has other elements");
        return if is_private(global.op) {
            Ok(0)
        } else {
            Err(Fault::new(Cause::Unsupported, reason))
        };
    };
    let initial = |program, global: &Global<'m>| {
        let mut machine =
            Machine::new(program, budget, Mode { outside: Some(0), ..Mode::default() });
        global.item.flatten(&global.create(&mut machine)?.into(), budget)
    };
    let old = old.map_or_else(|| initial(before, &global), Ok)?;
    let new = new.map_or_else(|| initial(after, &counterpart), Ok)?;
    compare_arrays(format_args!("@{name}"), Reading::of(global.item.number, global.ty), &old, &new)
}

/// How to read and show numbers.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub element: Element,
    pub is_unsigned: bool,
}

impl Reading {
    fn of(element: Element, ty: Type<'_>) -> Self {
        Self {
            element,
            is_unsigned: matches!(ty.element().kind(), TypeKind::Integer(_, Signedness::Unsigned)),
        }
    }
}

pub(super) fn compare_arrays(
    what: impl Display,
    reading: Reading,
    old: &Array,
    new: &Array,
) -> Result<usize> {
    if old.shape != new.shape {
        let message = format!("{what} had the shape {:?}, and now has {:?}", old.shape, new.shape);
        return Err(Fault::undefined(message));
    }
    let mut compared = 0;
    for (number, (&expected, &found)) in old.elements.iter().zip(&new.elements).enumerate() {
        let what = std::fmt::from_fn(|f| write!(f, "{what}{}", place(&old.shape, number)));
        compared += compare_numbers(what, [reading; 2], expected, found)?;
    }
    Ok(compared)
}

/// Gives 0 if any number would have done, and otherwise 1.
#[inline]
pub(super) fn compare_numbers(
    what: impl Display,
    [old, new]: [Reading; 2],
    expected: Scalar,
    found: Scalar,
) -> Result<usize> {
    if !expected.is_defined() || expected.error_bound == f32::INFINITY {
        return Ok(0);
    }
    let is_read_alike = old.element == new.element && old.is_unsigned == new.is_unsigned;
    if found.is_defined() && is_read_alike && within_error_bound(old.element, expected, found.bits)
    {
        return Ok(1);
    }
    let tolerance = match expected.error_bound {
        0.0 => String::new(),
        error_bound => format!(" ± {error_bound:e}"),
    };
    let mut fault = Fault::undefined(format!(
        "{what} was {}{tolerance}, and is now {}",
        show(expected, old),
        show(found, new)
    ));
    fault.0.numbers = Some([expected, found]);
    Err(fault)
}

/// The index of the element with this row-major number.
fn place(shape: &[i64], number: usize) -> String {
    let strides = crate::data::shape::dense_strides(shape);
    let index: Vec<_> =
        shape.iter().zip(strides).map(|(n, step)| number as i64 / step % n).collect();
    if index.is_empty() { String::new() } else { format!(" at {index:?}") }
}

fn show(scalar: Scalar, Reading { element, is_unsigned }: Reading) -> String {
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
