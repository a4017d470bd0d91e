//! Finds inputs on which a function is valid.
//!
//! Each round starts from parameters that tend to show faults: extents that all differ, or ones, or
//! a zero. A run that fails says which number was wrong and what would have done, and the
//! parameters are repaired towards that for as long as the run gets further.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::case::{TestCase, Trial};
use super::constants::Constants;
use super::coverage::Coverage;
use super::evidence::Evidence;
use super::findings::{Findings, explain};
use super::input::{InputSpace, InputSpec, Parameter};
use super::mutate::mutate;
use super::output::Standard;
use super::seeds::starting_point;
use super::values::{Distribution, SPECIALS};
use super::version::Version;
use super::{CheckOptions, effort};
use crate::Limits;
use crate::data::Budget;
use crate::fault::{Cause, Fault, Result};

/// The rounds of a search that is given no number of inputs.
const DEFAULT_ROUNDS: usize = 32;
/// What a call costs beyond its ops and elements.
const STEPS_PER_CALL: u64 = 40;
/// One repair may take this share of the steps, so that others start afresh after a dead end.
const REPAIRS_PER_SEARCH: u64 = 8;
/// Up to this size, an input costs next to nothing.
const SMALL_SIZE: i64 = 40;
/// Data for outputs on which ordinary data gives no evidence, in the order to try it.
const FALLBACKS: [Distribution; 11] = [
    Distribution::Sparse(32),
    Distribution::Sparse(4),
    Distribution::Sparse(256),
    Distribution::Unit,
    Distribution::Scaled(-6),
    Distribution::Outliers(1),
    Distribution::Outliers(-1),
    Distribution::Outliers(0),
    Distribution::Scaled(12),
    Distribution::Wide,
    Distribution::Moderate,
];

pub(super) struct Search<'a, 'm> {
    pub version: &'a Version<'a, 'm>,
    pub space: InputSpace,
    pub options: &'a CheckOptions,
    pub rng: Rng,
    pub coverage: Coverage<'m>,
    /// The steps of all runs so far.
    pub steps: u64,
    /// The steps that the search may take.
    pub effort: u64,
    /// The most steps that one more run may take.
    pub step_limit: u64,
    /// Valid inputs in which no argument is empty.
    pub valid: Vec<InputSpec>,
    /// Inputs that took a way on which the function fails whatever the input is.
    pub doomed: Vec<InputSpec>,
    seen: FxHashSet<u64>,
    /// Why an input with moderate data was dropped, if rounding decided a branch or an index.
    dropped: Option<Fault>,
}

impl<'a, 'm> Search<'a, 'm> {
    pub fn new(version: &'a Version<'a, 'm>, options: &'a CheckOptions) -> Self {
        let closure = version.symbols.closure(version.function.op);
        Self {
            version,
            space: InputSpace::new(&version.function, Constants::of(&closure)),
            options,
            rng: Rng::with_seed(options.seed),
            coverage: Coverage::new(version),
            steps: 0,
            effort: effort(options.limits),
            step_limit: effort(options.limits),
            doomed: Vec::new(),
            valid: Vec::new(),
            seen: FxHashSet::default(),
            dropped: None,
        }
    }

    /// Rounds beyond the number asked for only look for blocks that no input has reached.
    pub fn run(&mut self, inputs: Option<usize>) -> Findings {
        let wanted = inputs.unwrap_or(DEFAULT_ROUNDS).max(1);
        let is_strict = self.options.judges_each_output;
        let standard = if is_strict { Standard::EachElement } else { Standard::AnyOutput };
        let evidence = Evidence::new(self.version, &self.space.constants, standard);
        let mut findings = Findings { trials: Vec::new(), gap: None, evidence, unreached: 0 };
        let mut first_fault = None;
        for round in 0..wanted.saturating_mul(4) {
            let is_extra = round >= wanted;
            if self.is_spent() || is_extra && self.coverage.unreached() == 0 {
                break;
            }
            match self.round(round).or_else(|fault| self.with_all_steps(round, fault)) {
                Ok(trial) => self.keep(&mut findings, trial, is_extra),
                Err(fault) if fault.0.cause == Cause::Unsupported => {
                    findings.gap.get_or_insert(fault);
                }
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        self.follow_up(&mut findings, wanted, inputs.is_none());
        if findings.trials.is_empty() {
            findings.gap = findings.gap.or(first_fault.map(explain));
        }
        let is_moderate = |spec: &InputSpec| spec.distribution == Distribution::Moderate;
        if is_strict && !self.valid.iter().any(is_moderate) {
            findings.evidence.dropped = self.dropped.take();
        }
        Findings { unreached: self.coverage.unreached(), ..findings }
    }

    /// A function that is too large for a search still gets a few inputs, if its limit allows them.
    fn with_all_steps(&mut self, round: usize, fault: Fault) -> Result<Trial> {
        let is_too_large = fault.0.cause == Cause::Limit && self.steps >= self.effort;
        if round > 0 || !is_too_large || self.effort == self.options.limits.steps {
            return Err(fault);
        }
        (self.steps, self.effort, self.step_limit) =
            (0, self.options.limits.steps, self.options.limits.steps);
        let start = starting_point(&self.space, round, &mut self.rng);
        let trial = self.attempt(&start);
        self.effort = if trial.is_ok() { self.effort.min(2 * self.steps) } else { 0 };
        trial
    }

    /// Takes up what an earlier search found.
    pub fn resume(&mut self, findings: &Findings) {
        let cases = findings.trials.iter().map(|(trial, _)| &trial.case);
        let full = cases.filter(|case| case.empty_argument(&self.version.function).is_none());
        self.valid = full.filter_map(|case| case.spec.clone()).collect();
    }

    /// Tries sizes that were valid with the data that only some functions need.
    fn follow_up(&mut self, findings: &mut Findings, wanted: usize, is_thorough: bool) {
        let Some(first) = self.valid.first().cloned() else { return };
        let floats = self.version.function.arguments.iter().filter(|ty| ty.is_float()).count();
        if floats >= 2 && !self.is_spent() {
            for start in 0..SPECIALS.min(wanted / 3) {
                self.vary(findings, &first, Distribution::Staggered(start));
            }
        }
        for distribution in FALLBACKS {
            let is_sparse = matches!(distribution, Distribution::Sparse(_));
            if !(self.options.judges_each_output || is_sparse) && findings.evidence.lack().is_none()
            {
                break;
            }
            let is_curious = is_thorough && !self.is_spent() && findings.evidence.is_monotonous();
            let spec = findings.evidence.doubted_input().or(is_curious.then_some(&first));
            match spec.cloned() {
                Some(spec) if self.steps / 4 < self.effort => {
                    self.vary(findings, &spec, distribution);
                }
                _ => break,
            }
        }
    }

    fn vary(&mut self, findings: &mut Findings, spec: &InputSpec, distribution: Distribution) {
        let spec = InputSpec { distribution, seed: self.rng.u64(..), ..spec.clone() };
        if let Ok(trial) = self.attempt(&spec) {
            self.keep(findings, trial, false);
        }
    }

    /// A costly function gets fewer inputs.
    fn is_spent(&self) -> bool {
        let share = if self.seen.len() >= 6 { 4 } else { 1 };
        self.steps >= self.effort / share
    }

    fn keep(&mut self, findings: &mut Findings, trial: Trial, only_if_further: bool) {
        let path = self.coverage.add(self.version.function.program, trial.case.spec.as_ref());
        let is_full = trial.case.empty_argument(&self.version.function).is_none();
        let is_first_full = is_full && self.valid.is_empty();
        if (path.is_further || is_first_full || !only_if_further) && self.is_new(&trial) {
            self.valid.extend(trial.case.spec.clone().filter(|_| is_full));
            findings.evidence.add(self.version, &trial, &path);
            findings.trials.push((trial, path));
            // Once the usual cost is known, an input that is far dearer is not worth its time.
            if self.valid.len() >= 2 && findings.trials.len() <= DEFAULT_ROUNDS {
                let usual = findings.trials.iter().map(|(trial, _)| trial.steps).max().unwrap_or(0);
                let steps = self.effort;
                self.step_limit = usual.saturating_mul(100).clamp(steps / 100, steps);
            }
        }
    }

    /// One of the valid inputs, of which there must be some.
    pub fn known_input(&mut self) -> InputSpec {
        self.valid[self.rng.usize(..self.valid.len())].clone()
    }

    pub fn is_new(&mut self, trial: &Trial) -> bool {
        self.seen.insert(trial.digest())
    }

    fn round(&mut self, round: usize) -> Result<Trial> {
        let has_examples = self.space.examples.iter().any(Option::is_some);
        let attempts = match self.valid.is_empty() {
            true if round < 8 && !has_examples => 150 * self.space.parameters.len(),
            true if round < 8 && self.seen.is_empty() => 40 * self.space.parameters.len(),
            _ if has_examples => 4,
            _ => 12 * self.space.parameters.len(),
        };
        let mut start = starting_point(&self.space, round, &mut self.rng);
        if self.valid.is_empty() && !has_examples && round % 2 == 1 {
            // From the least sizes, a repair changes only those that matter, and its runs are cheap.
            self.space.extents().into_iter().for_each(|extent| start.values[extent] = 1);
        }
        // Emptying an argument is the easiest repair, and the one that shows least.
        let may_empty = self.seen.is_empty() && round >= 8;
        self.repair(start.clone(), attempts, may_empty).or_else(|fault| {
            // Parameters that were valid before still make a new input with this round's data.
            match self.rng.choice(&self.valid).filter(|known| known.values != start.values) {
                Some(known) if fault.0.cause != Cause::Unsupported => {
                    self.attempt(&InputSpec { values: known.values.clone(), ..start })
                }
                _ => Err(fault),
            }
        })
    }

    pub fn repair(
        &mut self,
        mut spec: InputSpec,
        attempts: usize,
        may_empty: bool,
    ) -> Result<Trial> {
        let mut fault = match self.attempt(&spec) {
            Ok(trial) => return Ok(trial),
            Err(fault) => fault,
        };
        let mut memrefs = self.version.function.arguments.iter().filter(|ty| ty.is_memref());
        let can_have_gaps = memrefs.any(|ty| !ty.is_dense_memref());
        let end = self.steps.saturating_add(self.effort / REPAIRS_PER_SEARCH);
        for attempt in 0..attempts + usize::from(can_have_gaps) {
            if fault.0.cause == Cause::Unsupported || self.is_spent() || self.steps > end {
                break;
            }
            // A function may cast its arguments to a dense layout.
            let next = match can_have_gaps && spec.is_perturbed && attempt % 8 == 0 {
                true => InputSpec { is_perturbed: false, ..spec.clone() },
                false => mutate(&self.space, spec.clone(), fault.0.hint, &mut self.rng),
            };
            if next == spec || !may_empty && self.empties(&spec, &next) {
                continue;
            }
            match self.attempt(&next) {
                Ok(trial) => return Ok(trial),
                Err(other) if self.is_progress(&fault, &other, grows(&spec, &next, &fault)) => {
                    (spec, fault) = (next, other)
                }
                // One huge guess ends this repair, but not the search.
                Err(_) => self.steps = self.steps.min(end.saturating_add(1)),
            }
        }
        Err(fault)
    }

    fn empties(&self, old: &InputSpec, new: &InputSpec) -> bool {
        let mut changes = self.space.parameters.iter().zip(old.values.iter().zip(&new.values));
        changes.any(|(&it, (&old, &new))| it == Parameter::Extent && old != 0 && new == 0)
    }

    /// A step sideways or back is sometimes taken too, to get out of dead ends, unless the input
    /// grows with it: then each later step would cost more.
    fn is_progress(&mut self, old: &Fault, new: &Fault, grows: bool) -> bool {
        let gap = |fault: &Fault| fault.0.hint.map(|(found, wanted)| found.abs_diff(wanted));
        let order = new.0.progress.iter().rev().cmp(old.0.progress.iter().rev());
        let has_moved = new.0.hint != old.0.hint || new.0.hint.is_none();
        new.0.cause != Cause::Limit
            && (order.then(gap(old).cmp(&gap(new))).is_gt()
                || has_moved && !grows && self.rng.u8(..if order.is_eq() { 3 } else { 8 }) == 0)
    }

    pub fn attempt(&mut self, spec: &InputSpec) -> Result<Trial> {
        let trial = self.spend(|this, budget| {
            this.version.trial(TestCase::generate(&this.space, spec, budget)?, budget)
        });
        trial.inspect_err(|fault| {
            self.note_failure(spec, fault);
            if fault.0.cause == Cause::Unsettled && spec.distribution == Distribution::Moderate {
                self.dropped.get_or_insert_with(|| fault.clone());
            }
        })
    }

    /// After a run of the reference that has failed.
    pub fn note_failure(&mut self, spec: &InputSpec, fault: &Fault) {
        if fault.0.cause == Cause::Undefined
            && self.coverage.excuse_doomed(self.version.function.program)
        {
            self.doomed.push(spec.clone());
        }
    }

    /// Gives `work` the limits of one run, and counts its steps.
    pub fn spend<T>(&mut self, work: impl FnOnce(&mut Self, &Budget) -> T) -> T {
        let budget = Budget::new(Limits { steps: self.step_limit, ..self.options.limits });
        let outcome = work(self, &budget);
        self.steps = self.steps.saturating_add(budget.steps_taken() + STEPS_PER_CALL);
        outcome
    }
}

/// Whether an input has become larger than it was, and than the fault asked for.
fn grows(old: &InputSpec, new: &InputSpec, fault: &Fault) -> bool {
    let asked = fault.0.hint.map_or(0, |(_, wanted)| wanted);
    let greatest = |spec: &InputSpec| spec.values.iter().copied().fold(SMALL_SIZE, i64::max);
    greatest(new) > greatest(old).max(asked)
}
