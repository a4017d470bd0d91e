//! What the reference is compared with: a function in the interpreter, or another engine.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Type};
use kerf_runtime::Tensor;

use super::case::{Effects, Trial, Version};
use crate::data::{Budget, Element};
use crate::exchange::import;
use crate::fault::{Cause, Fault, Result};
use crate::machine::Mode;
use crate::run::Function;

/// Runs a function, given its name and its inputs.
pub(super) type Engine<'a> = dyn FnMut(&str, &[Tensor]) -> kerf_ir::Result<Vec<Tensor>> + 'a;

pub(super) enum Implementation<'a, 'm> {
    Interpreted(&'a Version<'a, 'm>),
    Engine(&'a mut Engine<'a>),
}

impl<'a, 'm> Implementation<'a, 'm> {
    pub fn version(&self) -> Option<&'a Version<'a, 'm>> {
        match self {
            Self::Interpreted(version) => Some(version),
            Self::Engine(_) => None,
        }
    }

    pub fn run(
        &mut self,
        before: &Function<'_, '_>,
        trial: &Trial,
        budget: &Budget,
    ) -> Result<Effects> {
        let case = &trial.case;
        let engine = match self {
            Self::Engine(engine) => engine,
            Self::Interpreted(after) => {
                let runs_backwards = case.spec.as_ref().is_none_or(|spec| spec.is_perturbed);
                let mode = Mode { runs_backwards, is_traced: true, ..Mode::default() };
                return after.run(case, budget, mode).map_err(new_error);
            }
        };
        let mut arguments = case.inputs.iter().zip(&trial.effects.arguments);
        if arguments.any(|(old, new)| !Rc::ptr_eq(old, new) && old.elements != new.elements)
            || !trial.effects.globals.is_empty()
        {
            let reason = "it writes an argument or uses a global, and an engine shows only results";
            return Err(Fault::new(Cause::Unsupported, reason));
        }
        let name = before.op.symbol_name().unwrap_or_default();
        let results = engine(name, &case.tensors(before)?).map_err(failed)?;
        if results.len() != before.results.len() {
            return Err(Fault::undefined(format!("there are now {} results", results.len())));
        }
        let read = |(tensor, &ty): (&Tensor, _)| import(tensor, ty, budget).map(Rc::new);
        let results = results.iter().zip(&before.results).map(read).collect::<Result<_>>()?;
        Ok(Effects { results, ..Effects::default() })
    }
}

/// Whether the same arrays go into and come out of both functions.
pub(super) fn are_compatible(first: &Function<'_, '_>, second: &Function<'_, '_>) -> bool {
    let elements =
        |types: &[Type<'_>]| types.iter().map(|&ty| Element::of(ty).ok()).collect::<Vec<_>>();
    let is_scalar = |ty: &Type<'_>| *ty == ty.element();
    let takes = |(old, new): (&Type<'_>, &Type<'_>)| {
        !is_scalar(new) || is_scalar(old) || old.rank() == Some(0)
    };
    elements(&first.arguments) == elements(&second.arguments)
        && elements(&first.results) == elements(&second.results)
        && first.arguments.iter().zip(&second.arguments).all(takes)
}

fn failed(error: Diagnostic) -> Fault {
    let mut fault = Fault::undefined(error.message());
    fault.0.position = error.position().cloned();
    new_error(fault)
}

fn new_error(mut fault: Fault) -> Fault {
    if fault.0.cause == Cause::Undefined {
        fault.0.message = format!("there is a new error: {}", fault.0.message);
    }
    fault
}
