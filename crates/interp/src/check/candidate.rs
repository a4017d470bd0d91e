//! What a baseline is compared with: a function in the interpreter, or another engine.

use std::rc::Rc;

use kerf_ir::{Diagnostic, Type};
use kerf_runtime::Tensor;

use super::Trial;
use crate::Limits;
use crate::data::{Budget, Element};
use crate::exchange::import;
use crate::fault::{Cause, Fault, Result};
use crate::machine::Mode;
use crate::run::{Effects, Function};

/// Lowered code takes more steps for the same work.
const STEP_ALLOWANCE: u64 = 20;

pub(super) fn interpreted(
    before: &Function<'_, '_>,
    after: &Function<'_, '_>,
    limits: Limits,
) -> Result<impl FnMut(&Trial) -> Result<Effects>> {
    let elements =
        |types: &[Type<'_>]| types.iter().map(|&ty| Element::of(ty).ok()).collect::<Vec<_>>();
    if elements(&before.arguments) != elements(&after.arguments)
        || elements(&before.results) != elements(&after.results)
    {
        let reason = "its arguments or results have other types afterwards";
        return Err(Fault::new(Cause::Unsupported, reason));
    }
    Ok(move |trial: &Trial| {
        let steps = limits.steps.max(trial.steps.saturating_mul(STEP_ALLOWANCE));
        let is_awkward = trial.recipe.as_ref().is_none_or(|recipe| recipe.is_awkward);
        let mode = Mode { tracks_slack: false, is_awkward };
        after.call(&trial.inputs, &Budget::new(Limits { steps, ..limits }), mode).map_err(new_error)
    })
}

pub(super) fn external(
    before: &Function<'_, '_>,
    mut engine: impl FnMut(&str, &[Tensor]) -> kerf_ir::Result<Vec<Tensor>>,
    limits: Limits,
) -> impl FnMut(&Trial) -> Result<Effects> {
    let failed = |error: Diagnostic| {
        let mut fault = Fault::undefined(error.message());
        fault.0.position = error.position().cloned();
        new_error(fault)
    };
    move |trial| {
        let name = before.op.symbol_name().unwrap_or_default();
        let results = engine(name, &trial.tensors(before)?).map_err(failed)?;
        if results.len() != before.results.len() {
            return Err(Fault::undefined(format!("there are now {} results", results.len())));
        }
        let budget = Budget::new(limits);
        let read = |(tensor, &ty): (&Tensor, _)| import(tensor, ty, &budget).map(Rc::new);
        let results = results.iter().zip(&before.results).map(read).collect::<Result<_>>()?;
        Ok(Effects { results, ..Effects::default() })
    }
}

fn new_error(mut fault: Fault) -> Fault {
    if fault.0.cause == Cause::Undefined {
        fault.0.message = format!("there is a new error: {}", fault.0.message);
    }
    fault
}
