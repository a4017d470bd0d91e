//! What the reference is compared with: a function in the interpreter, or another engine.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Type};
use kerf_runtime::Tensor;

use super::case::{Effects, Trial};
use super::version::Version;
use crate::data::{Budget, Item};
use crate::exchange::import;
use crate::fault::{Cause, Fault, Result};
use crate::function::Function;
use crate::machine::Mode;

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
                let mode = Mode {
                    runs_backwards: case.runs_backwards(),
                    is_traced: true,
                    ..Mode::default()
                };
                return after.run(case, budget, mode).map_err(new_error);
            }
        };
        let mut arguments = case.inputs.iter().zip(&trial.effects.arguments);
        if arguments.any(|(old, new)| !Rc::ptr_eq(old, new) && old.elements != new.elements)
            || !(trial.effects.globals.is_empty() && trial.effects.events.is_empty())
        {
            let reason = "it writes an argument, uses a global or has another effect, and an engine shows only results";
            return Err(Fault::new(Cause::Unsupported, reason));
        }
        let name = before.op.symbol_name().unwrap_or_default();
        let results = engine(name, &case.tensors(before)?).map_err(failed)?;
        if results.len() != before.results.len() {
            return Err(Fault::undefined(format!("there are now {} results", results.len())));
        }
        let read = |(tensor, &ty): (&Tensor, _)| {
            import(tensor, ty, before.program.vscale, budget).map(Rc::new)
        };
        let results = results.iter().zip(&before.results).map(read).collect::<Result<_>>()?;
        Ok(Effects { results, ..Effects::default() })
    }
}

/// Whether the same arrays go into and come out of both functions.
pub(super) fn are_compatible(first: &Function<'_, '_>, second: &Function<'_, '_>) -> bool {
    let is_scalar = |ty: &Type<'_>| *ty == ty.element();
    // One version may know more of a shape than the other, but they must not contradict each other.
    let are_alike =
        |((old, old_item), (new, new_item)): ((&Type<'_>, &Item), (&Type<'_>, &Item))| {
            let shape = |ty: &Type<'_>, item: &Item| -> Option<Vec<_>> {
                let own = if is_scalar(ty) { Default::default() } else { ty.shape()? };
                Some(own.into_iter().chain(item.shape().iter().copied().map(Some)).collect())
            };
            let agree = |(a, b): (Vec<_>, Vec<_>)| {
                a.len() == b.len()
                    && a.iter()
                        .zip(&b)
                        .all(|(a, b): (&Option<i64>, _)| a.zip(*b).is_none_or(|(a, b)| a == b))
            };
            old_item.number == new_item.number
                && shape(old, old_item).zip(shape(new, new_item)).is_none_or(agree)
        };
    let takes = |(old, new): (&Type<'_>, &Type<'_>)| {
        !is_scalar(new) || is_scalar(old) || old.rank() == Some(0)
    };
    let numbers = |items: &[Item]| {
        items.iter().map(|item| (item.number, item.shape().to_vec())).collect::<Vec<_>>()
    };
    // A pass may move a layout into the shape, which changes what an index means.
    let is_relaid = |(old, new): (&Type<'_>, &Type<'_>)| {
        old.is_memref()
            && !old.is_dense_memref()
            && old.rank().is_some()
            && new.is_dense_memref()
            && old.shape() != new.shape()
    };
    !first.results.iter().zip(&second.results).any(is_relaid)
        && first.arguments.len() == second.arguments.len()
        && numbers(&first.result_items) == numbers(&second.result_items)
        && first
            .arguments
            .iter()
            .zip(&first.argument_items)
            .zip(second.arguments.iter().zip(&second.argument_items))
            .all(are_alike)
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
