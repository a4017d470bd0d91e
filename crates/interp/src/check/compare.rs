//! Whether one call refines another.

use kerf_ir::{Signedness, Type, TypeKind};

use super::{Memory, Trial};
use crate::data::{Array, Element, Scalar, State, signed};
use crate::fault::{Fault, Result};
use crate::run::{Effects, Function};
use crate::scalar::within_slack;

/// How many elements a comparison rested on.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub compared: usize,
    /// Those of them that are NaN, which a wrong program gives as easily as a right one.
    pub nans: usize,
    /// Elements that rounding leaves free to be anything.
    pub unsettled: usize,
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
        } else if expected.slack == f32::INFINITY {
            tally.unsettled += 1;
            continue;
        }
        tally.compared += 1;
        let is_nan =
            matches!(element, Element::Float(format) if format.decode(expected.bits).is_nan());
        tally.nans += usize::from(is_nan);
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
