//! Whether one call refines another.

use kerf_ir::{Signedness, Type, TypeKind};

use super::{Memory, Trial};
use crate::data::{Array, Element, Scalar, State, signed};
use crate::fault::{Fault, Result};
use crate::ops::global_type;
use crate::run::{Effects, Function};
use crate::scalar::{is_blurred, within_slack};

/// How many elements a comparison rested on.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub compared: usize,
    /// Those of them that a wrong program would not give as easily as a right one.
    telling: usize,
    /// Elements that rounding leaves open, wholly or nearly.
    blurred: usize,
}

impl Tally {
    /// Whether rounding has left nothing but zeros, infinities and NaNs to go by.
    pub fn is_inconclusive(&self) -> bool {
        self.telling == 0 && self.blurred > 0
    }
}

/// Gives the first difference as a fault.
pub(super) fn compare(
    before: &Function<'_, '_>,
    trial: &Trial,
    after: &Effects,
    memory: Memory,
    tally: &mut Tally,
) -> Result<()> {
    for (number, (&ty, found)) in before.results.iter().zip(&after.results).enumerate() {
        compare_arrays(
            &format!("result {number}"),
            ty,
            &trial.effects.results[number],
            found,
            tally,
        )?;
    }
    for (number, (&ty, found)) in before.arguments.iter().zip(&after.arguments).enumerate() {
        let (what, expected) = (format!("argument {number}"), &trial.effects.arguments[number]);
        if ty.is_memref() {
            compare_arrays(&what, ty, expected, found, tally)?;
        } else if memory == Memory::Strict && expected.elements != found.elements {
            return Err(Fault::undefined(format!("{what} is overwritten")));
        }
    }
    for (name, expected) in &trial.effects.globals {
        let found = after.globals.iter().find(|(other, _)| other == name);
        if let Some((_, found)) = found {
            let ty = global_type(before.program.symbols[before.program.resolve(before.op, name)?])?;
            compare_arrays(&format!("@{name}"), ty, expected, found, tally)?;
        }
    }
    match after.leaks.first() {
        Some(position) if memory == Memory::Strict && trial.effects.leaks.is_empty() => {
            let mut fault = Fault::undefined("memory is neither freed nor returned");
            fault.0.position.clone_from(position);
            Err(fault)
        }
        _ => Ok(()),
    }
}

fn compare_arrays(
    what: &str,
    ty: Type<'_>,
    old: &Array,
    new: &Array,
    tally: &mut Tally,
) -> Result<()> {
    if old.shape != new.shape {
        let message = format!("{what} had the shape {:?}, and now has {:?}", old.shape, new.shape);
        return Err(Fault::undefined(message));
    }
    let element = Element::of(ty)?;
    for (number, (&expected, &found)) in old.elements.iter().zip(&new.elements).enumerate() {
        if !expected.is_defined() {
            continue;
        }
        let is_blurred = is_blurred(element, expected);
        tally.blurred += usize::from(is_blurred);
        if expected.slack == f32::INFINITY {
            continue;
        }
        tally.compared += 1;
        tally.telling += usize::from(!is_blurred && is_ordinary(element, expected));
        if !found.is_defined() || !within_slack(element, expected, found.bits) {
            let place = place(&old.shape, number);
            let give = if expected.slack > 0.0 {
                format!(" ± {:e}", expected.slack)
            } else {
                String::new()
            };
            let (expected, found) = (show(expected, element, ty), show(found, element, ty));
            return Err(Fault::undefined(format!(
                "{what}{place} was {expected}{give}, and is now {found}"
            )));
        }
    }
    Ok(())
}

fn is_ordinary(element: Element, scalar: Scalar) -> bool {
    match element {
        Element::Int(_) => true,
        Element::Float(format) => {
            let value = format.decode(scalar.bits);
            value.is_finite() && value != 0.0
        }
    }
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
