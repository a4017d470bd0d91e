//! Runs a function's counterpart on each of its trials.

use super::compare::{self, Tally};
use super::recipe::Space;
use super::{Difference, Memory, Subject, Trial, search, shrink};
use crate::Limits;
use crate::data::Budget;
use crate::fault::{Cause, Fault, Result};
use crate::run::{Effects, Function};

pub(super) enum Verdict {
    Same(Tally),
    Differs(Box<Difference>),
    /// The function was private, and is gone.
    Removed,
}

/// One function of a baseline against its counterpart.
pub(super) struct Contest<'a, 'm> {
    pub function: &'a Function<'a, 'm>,
    pub candidate: &'a mut dyn FnMut(&Trial) -> Result<Effects>,
    pub memory: Memory,
    pub limits: Limits,
}

impl Contest<'_, '_> {
    /// A fault means that the function is not checked.
    pub fn judge(&mut self, subject: &Subject) -> Result<Verdict> {
        let findings = &subject.findings;
        let (mut tally, mut gap) = (Tally::default(), findings.gap.clone());
        for trial in &findings.trials {
            match self.run(trial, &mut tally) {
                Ok(()) => {}
                Err(fault) if fault.0.cause == Cause::Undefined => {
                    return self
                        .smallest(subject.function, trial, fault)
                        .map(Box::new)
                        .map(Verdict::Differs);
                }
                Err(fault) if fault.0.cause == Cause::Limit => return Err(search::explain(fault)),
                Err(fault) => gap = gap.or(Some(fault)),
            }
        }
        if tally.is_inconclusive() {
            gap.get_or_insert(Fault::new(Cause::Unsettled, "rounding leaves every result open"));
        }
        gap.map_or(Ok(Verdict::Same(tally)), Err)
    }

    fn run(&mut self, trial: &Trial, tally: &mut Tally) -> Result<()> {
        let effects = (self.candidate)(trial)?;
        compare::compare(self.function, trial, &effects, self.memory, tally)
    }

    pub fn differs(&mut self, trial: &Trial) -> Option<Fault> {
        self.run(trial, &mut Tally::default()).err().filter(|it| it.0.cause == Cause::Undefined)
    }

    fn smallest(&mut self, number: usize, first: &Trial, mut fault: Fault) -> Result<Difference> {
        let (function, limits) = (self.function, self.limits);
        let mut trial =
            Trial::new(function, first.recipe.clone(), first.inputs.clone(), &Budget::new(limits))?;
        if let Some(recipe) = first.recipe.clone() {
            let (space, mut steps) = (Space::new(function)?, limits.steps);
            shrink::shrink(recipe, |recipe| {
                let budget = Budget::new(Limits { steps, ..limits });
                let smaller = Trial::from_recipe(function, &space, recipe, &budget).ok();
                steps -= budget.steps_taken();
                let found = smaller.and_then(|smaller| Some((self.differs(&smaller)?, smaller)));
                found.map(|found| (fault, trial) = found).is_some()
            });
        }
        Ok(Difference {
            function: function.op.symbol_name().unwrap_or_default().to_owned(),
            inputs: trial.tensors(function)?,
            diagnostic: fault.at(function.op).to_diagnostic(function.op.context()),
            number,
            trial,
        })
    }
}
