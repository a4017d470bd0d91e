//! The trials of one function of a baseline.

use std::rc::Rc;

use super::case::{TestCase, Trial};
use super::constants::Constants;
use super::coverage::Coverage;
use super::evidence::Evidence;
use super::output::Standard;
use super::paths::Path;
use super::version::Version;
use crate::Limits;
use crate::data::{Array, Budget, Scalar};
use crate::fault::{Cause, Fault};

/// What a search came up with.
pub(super) struct Findings {
    /// Each with the ways that it took.
    pub trials: Vec<(Trial, Path)>,
    /// Why the function could not be run, on some inputs or on any.
    pub gap: Option<Fault>,
    pub evidence: Evidence,
    /// The branches and loop bodies that no trial entered.
    pub unreached: usize,
}

impl Findings {
    /// Runs the one input that the user gave, with gaps in its memrefs if they are valid.
    pub fn of_input(version: &Version<'_, '_>, inputs: Vec<Rc<Array>>, limits: Limits) -> Self {
        let run = |gaps| version.trial(TestCase::new(inputs.clone(), gaps), &Budget::new(limits));
        let trial = run(true)
            .or_else(|it| if it.0.cause == Cause::Undefined { run(false) } else { Err(it) });
        let closure = version.symbols.closure(version.function.op);
        let mut coverage = Coverage::new(version);
        let path = coverage.add(version.function.program, None);
        let mut evidence = Evidence::new(version, &Constants::of(&closure), Standard::EachOutput);
        trial.iter().for_each(|trial| evidence.add(version, trial, &path));
        let gap = trial.as_ref().err().cloned().map(explain);
        Self {
            trials: trial.map(|it| (it, path)).into_iter().collect(),
            gap,
            evidence,
            unreached: coverage.unreached(),
        }
    }

    /// About how many elements it holds.
    pub fn elements(&self) -> usize {
        let of_trial = |(Trial { case, effects, .. }, _): &(Trial, Path)| -> usize {
            let globals = effects.globals.iter().map(|it| &it.1);
            let arrays = case.inputs.iter().chain(&effects.results).chain(globals);
            arrays.map(|array| array.elements.len()).sum::<usize>()
                + 2 * effects.event_numbers.as_ref().map_or(0, |it| it.elements.len())
                + size_of::<Trial>() / size_of::<Scalar>()
        };
        self.trials.iter().map(of_trial).sum()
    }
}

/// Says why there is no trial.
pub(super) fn explain(mut fault: Fault) -> Fault {
    let summary = match fault.0.cause {
        Cause::Undefined => "no valid input was found",
        Cause::Limit => "it is too large",
        Cause::Unsettled | Cause::Unsupported => return fault,
    };
    fault.0.message = format!("{summary}: {}", fault.0.message);
    fault
}
