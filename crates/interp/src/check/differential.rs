//! A differential test: one function against its counterpart, trial by trial.

use kerf_ir::{Diagnostic, Severity, one_line};

use super::case::{TestCase, Trial};
use super::compare::{compare_calls, compare_globals};
use super::doubt::doubt;
use super::implementation::Implementation;
use super::input::InputSpace;
use super::version::Version;
use super::{Difference, FunctionId, Memory, effort, shrink};
use crate::Limits;
use crate::arguments::Placement;
use crate::data::Budget;
use crate::fault::{Cause, Fault, Result};
use crate::machine::Mode;

/// Lowered code takes more steps for the same work.
const STEP_ALLOWANCE: u64 = 20;

/// Why a function does not pass.
pub(super) enum Stop {
    Differs(Box<Difference>),
    NotChecked(Fault),
    /// The reference runs, and its counterpart doesn't.
    NotRunnable(Fault),
}

pub(super) struct DifferentialTest<'a, 'm> {
    pub id: &'a FunctionId,
    pub before: &'a Version<'a, 'm>,
    pub after: Implementation<'a, 'm>,
    pub memory: Memory,
    pub limits: Limits,
    /// The elements compared so far.
    pub elements: usize,
    /// Why some trial could not be compared. The others may still show a difference.
    pub gap: Option<Stop>,
}

impl<'a, 'm> DifferentialTest<'a, 'm> {
    pub fn new(
        id: &'a FunctionId,
        before: &'a Version<'a, 'm>,
        after: Implementation<'a, 'm>,
        memory: Memory,
        limits: Limits,
    ) -> Self {
        Self { id, before, after, memory, limits, elements: 0, gap: None }
    }

    /// Gives the steps that the counterpart took, or `None` if the trial was not compared.
    pub fn run(&mut self, trial: &Trial, space: &InputSpace) -> Result<Option<u64>, Stop> {
        let budget = self.budget(trial);
        let gap = match self.compare(trial, &budget) {
            Ok(elements) => {
                self.elements += elements;
                return Ok(Some(budget.steps_taken()));
            }
            Err(fault) if fault.0.cause == Cause::Limit => {
                return Err(Stop::NotRunnable(afterwards(fault)));
            }
            Err(fault) if fault.0.cause != Cause::Undefined => Stop::NotRunnable(fault),
            Err(_) if let Some(doubt) = self.doubt(trial) => Stop::NotChecked(doubt),
            Err(fault) if !self.has_race(trial) => {
                let difference = self.smallest(trial, space, fault).map_err(Stop::NotChecked)?;
                return Err(Stop::Differs(Box::new(difference)));
            }
            // A parallel loop promises that its iterations don't meet, which rules the aliasing out.
            Err(_) if !trial.case.placement.aliased.is_empty() => return Ok(None),
            Err(_) => {
                let reason = "what it gives depends on the order of a parallel loop";
                Stop::NotChecked(Fault::new(Cause::Unsettled, reason))
            }
        };
        self.gap.get_or_insert(gap);
        Ok(None)
    }

    /// The difference that a trial shows, if any.
    pub fn differs(&mut self, trial: &Trial) -> Option<Fault> {
        let budget = self.budget(trial);
        self.compare(trial, &budget).err().filter(|fault| fault.0.cause == Cause::Undefined)
    }

    fn budget(&self, trial: &Trial) -> Budget {
        let steps = trial.steps.saturating_mul(STEP_ALLOWANCE).saturating_add(trial.spared);
        Budget::new(Limits { steps: steps.max(effort(self.limits)), ..self.limits })
    }

    fn doubt(&self, trial: &Trial) -> Option<Fault> {
        doubt(self.before, self.after.version()?, trial)
    }

    fn compare(&mut self, trial: &Trial, budget: &Budget) -> Result<usize> {
        let (before, old) = (&self.before.function, &trial.effects);
        let new = self.after.run(before, trial, budget)?;
        let elements = compare_calls(before, old, &new, self.memory)?;
        let Some(after) = self.after.version() else { return Ok(elements) };
        let elements = elements + compare_globals([before, &after.function], [old, &new], budget)?;
        let race = after.function.program.trace.borrow().race;
        match race.filter(|_| !self.has_race(trial)) {
            Some(op) => Err(Fault::undefined(
                "there is a new race: two iterations of this loop write different values to one place",
            )
            .at(op)),
            None => Ok(elements),
        }
    }

    /// Whether the iterations of a parallel loop in the reference meet, or their order matters.
    fn has_race(&self, trial: &Trial) -> bool {
        let (before, budget) = (&self.before.function, self.budget(trial));
        let mode = Mode { runs_backwards: true, ..Mode::default() };
        let compared = self.before.run(&trial.case, &budget, mode).and_then(|new| {
            compare_calls(before, &trial.effects, &new, Memory::Lenient)?;
            compare_globals([before; 2], [&trial.effects, &new], &budget)
        });
        before.program.trace.take().race.is_some()
            || compared.is_err_and(|fault| fault.0.cause == Cause::Undefined)
    }

    fn smallest(&mut self, first: &Trial, space: &InputSpace, fault: Fault) -> Result<Difference> {
        let (before, limits) = (self.before, self.limits);
        let mut best = (before.trial(first.case.clone(), &Budget::new(limits))?, fault);
        let mut steps = effort(limits);
        let mut still_differs = |make: &dyn Fn(&TestCase, &Budget) -> Result<TestCase>| {
            let budget = Budget::new(Limits { steps, ..limits });
            let trial = make(&best.0.case, &budget).and_then(|case| before.trial(case, &budget));
            steps -= budget.steps_taken();
            let Ok(trial) = trial else { return false };
            let fault = self
                .differs(&trial)
                .filter(|_| self.doubt(&trial).is_none() && !self.has_race(&trial));
            fault.map(|fault| best = (trial, fault)).is_some()
        };
        shrink::circumstances(&first.case, |case| still_differs(&|_, _| Ok(case.clone())));
        if let Some(spec) = first.case.spec.clone() {
            shrink::input(spec, |spec| {
                still_differs(&|case, budget| {
                    let placement =
                        Placement { has_gaps: spec.is_perturbed, ..case.placement.clone() };
                    let TestCase { spec, inputs, .. } = TestCase::generate(space, spec, budget)?;
                    Ok(TestCase { spec, inputs, placement, ..case.clone() })
                })
            });
        }
        self.difference(best.0, best.1)
    }

    fn difference(&self, trial: Trial, mut fault: Fault) -> Result<Difference> {
        let (function, mut circumstances) = (&self.before.function, trial.case.circumstances());
        let vscale = function.program.vscale;
        circumstances.extend((vscale > 1).then(|| format!("with a vscale of {vscale}")));
        let notes = self.origins(&trial, &fault).unwrap_or_default();
        for circumstance in &circumstances {
            fault.0.message = format!("{}, {circumstance}", fault.0.message);
        }
        Ok(Difference {
            function: self.id.name().to_owned(),
            inputs: trial.case.tensors(function)?,
            needs_only_inputs: circumstances.is_empty()
                && !(trial.calls_outside() && trial.case.spec.is_some()),
            vscale,
            diagnostic: notes.into_iter().fold(
                fault.at(function.op).to_diagnostic(function.op.context()),
                Diagnostic::with_note,
            ),
            id: self.id.clone(),
            trial,
        })
    }

    /// Notes that name the op that made the differing number in each version.
    fn origins(&self, trial: &Trial, fault: &Fault) -> Option<Vec<Diagnostic>> {
        let (before, after, case) = (self.before, self.after.version()?, &trial.case);
        let budgets = [self.budget(trial), self.budget(trial)];
        let mode = Mode { notes_origins: true, ..Mode::default() };
        let mut old_machine = before.machine(case, &budgets[0], mode);
        let mut new_machine = after.machine(
            case,
            &budgets[1],
            Mode { runs_backwards: case.runs_backwards(), ..mode },
        );
        let (mut old, new) = (
            before.run_on(&mut old_machine, case).ok()?,
            after.run_on(&mut new_machine, case).ok()?,
        );
        // Without its error bounds the reference would differ at another number first.
        old.take_bounds_from(&trial.effects);
        let again = compare_calls(&before.function, &old, &new, self.memory).and_then(|_| {
            compare_globals([&before.function, &after.function], [&old, &new], &budgets[0])
        });
        let [expected, found] =
            again.err().filter(|it| it.0.message == fault.0.message)?.0.numbers?;
        let note = |(when, op): (&str, Option<kerf_ir::Op<'m>>)| {
            Some(op?.diagnostic(
                Severity::Note,
                format!("{when}, the value comes from `{}`", one_line(op?.name())),
            ))
        };
        let origins = [
            ("before", old_machine.origins.of(expected)),
            ("afterwards", new_machine.origins.of(found)),
        ];
        Some(origins.into_iter().filter_map(note).collect())
    }
}

fn afterwards(mut fault: Fault) -> Fault {
    fault.0.message = format!("afterwards it is too large, or never ends: {}", fault.0.message);
    fault
}
