//! Goes on from the inputs of a search, with both versions in view: `sweeps`, then random inputs
//! for as long as a budget lasts, inputs aimed at branches, and scenarios.

mod sweeps;

use std::collections::BTreeSet;

use super::case::{TestCase, Trial};
use super::constants::Constants;
use super::coverage::Coverage;
use super::differential::{DifferentialTest, Stop};
use super::evidence::Evidence;
use super::findings::Findings;
use super::input::InputSpec;
use super::integers::IntegerWidths;
use super::mutate::mutate;
use super::scenario::Scenarios;
use super::search::Search;
use super::values::{Distribution, wide_integer};
use crate::fault::{Cause, Result};
use crate::machine::Mode;

/// The steps that a function is given for its inputs, of which the first search takes its part.
const BUDGET: u64 = 500_000;
/// How many times that is spent while a branch or an output lacks evidence.
const PERSISTENCE: u64 = 4;
/// The rounds that even a costly function gets for its branches, or for its scenarios.
const MIN_ROUNDS: usize = 32;
/// After this many repeated inputs in a row, there are taken to be no others.
const MAX_REPEATS: usize = 200;

pub(super) struct Exploration<'e, 'a, 'm> {
    search: &'e mut Search<'a, 'm>,
    test: &'e mut DifferentialTest<'a, 'm>,
    pub evidence: Evidence,
    /// That of the counterpart. The search has the reference's.
    pub coverage: Coverage<'m>,
    /// The test cases that were compared.
    pub inputs: usize,
    /// Of the inputs with ordinary data and a rounded output, the one with the longest argument.
    longest_rounded: Option<(usize, InputSpec)>,
    repeats: usize,
}

impl<'e, 'a, 'm> Exploration<'e, 'a, 'm> {
    pub fn new(
        search: &'e mut Search<'a, 'm>,
        test: &'e mut DifferentialTest<'a, 'm>,
        evidence: Evidence,
    ) -> Self {
        let coverage = test.after.version().map(Coverage::new).unwrap_or_default();
        Self { search, test, evidence, coverage, inputs: 0, longest_rounded: None, repeats: 0 }
    }

    /// Compares the trials of the search. Where the counterpart is dear, it stops at enough evidence.
    pub fn compare_all(&mut self, findings: &Findings) -> Result<(), Stop> {
        let (mut evidence, start) = (findings.evidence.without_trials(), self.search.steps);
        let mut taken = BTreeSet::new();
        for (trial, path) in &findings.trials {
            let is_spent =
                self.search.steps - start > self.search.effort && evidence.lack().is_none();
            if is_spent && !path.is_further && path.ways.iter().all(|way| taken.contains(way)) {
                continue;
            }
            if self.compare(trial)? {
                evidence.add(self.search.version, trial, path);
                taken.extend(path.ways.iter().copied());
            }
        }
        self.evidence = evidence;
        Ok(())
    }

    /// The counterpart need not have taken a way that only invalid inputs take.
    fn excuse_doomed(&mut self) {
        let Some(after) = self.test.after.version() else { return };
        for spec in std::mem::take(&mut self.search.doomed) {
            self.search.spend(|search, budget| {
                let mode = Mode { is_traced: true, ..Mode::default() };
                drop(
                    TestCase::generate(&search.space, &spec, budget)
                        .and_then(|case| after.run(&case, budget, mode)),
                );
            });
            self.coverage.add(after.function.program, None);
        }
    }

    /// Runs the counterpart on a trial, and tells whether the two were compared.
    fn compare(&mut self, trial: &Trial) -> Result<bool, Stop> {
        let Some(steps) = self.test.run(trial, &self.search.space)? else { return Ok(false) };
        self.search.steps += steps.saturating_sub(trial.steps);
        if let Some(after) = self.test.after.version() {
            self.coverage.add(after.function.program, trial.case.spec.as_ref());
        }
        self.note_rounding(trial);
        self.inputs += 1;
        Ok(true)
    }

    /// Repeats valid inputs with aliased arguments, and after other calls.
    pub fn try_scenarios(&mut self, rounds: usize) -> Result<(), Stop> {
        let Some(scenarios) = self.scenarios() else { return Ok(()) };
        let (inputs, end) = (self.inputs, self.search.steps + self.search.effort);
        for _ in 0..rounds {
            if self.search.steps < end {
                let spec = self.search.known_input();
                let trial = self.attempt(&spec, Some(&scenarios));
                self.add(trial)?;
            }
        }
        self.inputs = inputs;
        Ok(())
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        let versions = [Some(self.search.version), self.test.after.version()];
        let versions: Vec<_> = versions.into_iter().flatten().collect();
        let symbols: Vec<_> =
            versions.iter().flat_map(|it| it.symbols.closure(it.function.op)).collect();
        self.search.space.constants = Constants::of(&symbols).into();
        let mut widths = IntegerWidths::new(&self.search.space, &versions);
        let scenarios = self.scenarios();
        self.excuse_doomed();
        self.sweep(scenarios.as_ref())?;

        let (mut is_lacking, mut doubted, start) = (true, None, self.search.steps);
        for round in 0.. {
            if round % MIN_ROUNDS == 0 {
                is_lacking = self.evidence.lack().is_some();
                doubted = self.evidence.doubted_input().cloned();
            }
            let aimed = self.aimed_input();
            let budget = if aimed.is_some() || is_lacking { PERSISTENCE * BUDGET } else { BUDGET };
            let is_owed = round < MIN_ROUNDS
                && (aimed.is_some() || scenarios.is_some())
                && self.search.steps - start < self.search.effort;
            if self.search.steps >= budget && !is_owed || self.repeats > MAX_REPEATS {
                break;
            }
            let scenario = scenarios.as_ref().filter(|_| is_owed || self.search.rng.bool());
            let spec = match aimed.filter(|_| self.search.rng.bool()) {
                Some(spec) => spec,
                None if is_owed && scenario.is_some() => self.search.known_input(),
                None => match doubted.clone().filter(|_| self.search.rng.u8(..4) == 0) {
                    Some(spec) => self.with_random_data(spec),
                    None => self.random_input(&widths),
                },
            };
            let trial = self.attempt(&spec, scenario);
            if trial.as_ref().is_err_and(|fault| fault.0.cause == Cause::Limit) {
                widths.narrow();
            }
            if let (Err(fault), None) = (&trial, scenario) {
                self.search.note_failure(&spec, fault);
            }
            self.add(trial)?;
        }
        self.excuse_doomed();
        Ok(())
    }

    fn scenarios(&mut self) -> Option<Scenarios<'m>> {
        let after = self.test.after.version().filter(|_| !self.search.valid.is_empty())?;
        Some(Scenarios::new(self.test.id, self.search, after)).filter(Scenarios::are_possible)
    }

    /// A change to the input that came closest to taking some way, or to any if none is known to.
    fn aimed_input(&mut self) -> Option<InputSpec> {
        let search = &mut *self.search;
        let branches = search.coverage.open_branches().chain(self.coverage.open_branches());
        let (spec, hint) = match search.rng.choice(branches.collect::<Vec<_>>())?.closest.clone() {
            Some((spec, decision)) => (spec, Some((decision.found, decision.wanted))),
            None => (search.known_input(), None),
        };
        Some(mutate(&search.space, spec, hint, &mut search.rng))
    }

    /// A valid input's shapes, with other data and with some or all integers drawn anew.
    fn random_input(&mut self, widths: &IntegerWidths) -> InputSpec {
        let mut spec = self.search.known_input();
        let (space, rng) = (&self.search.space, &mut self.search.rng);
        let (quarters, mut previous) = ([0, 1, 2, 4, 4, 4, 4, 4][rng.usize(..8)], None);
        for (number, (value, &parameter)) in
            spec.values.iter_mut().zip(&space.parameters).enumerate()
        {
            let is_drawn = rng.u8(..4) < quarters;
            let Some(bits) = widths.of(number, parameter).filter(|_| is_drawn) else { continue };
            let repeated = previous.filter(|&(_, width)| width <= bits && rng.u8(..16) == 0);
            let (drawn, width) =
                repeated.unwrap_or_else(|| (wide_integer(rng, bits, &space.constants), bits));
            (*value, previous) = (parameter.clamp(drawn), Some((drawn, width)));
        }
        self.with_random_data(spec)
    }

    fn with_random_data(&mut self, spec: InputSpec) -> InputSpec {
        let rng = &mut self.search.rng;
        InputSpec { distribution: Distribution::random(rng), seed: rng.u64(..), ..spec }
    }

    fn attempt(&mut self, spec: &InputSpec, scenarios: Option<&Scenarios<'m>>) -> Result<Trial> {
        let id = self.test.id;
        self.search.spend(|search, budget| {
            let mut case = TestCase::generate(&search.space, spec, budget)?;
            if let Some(scenarios) = scenarios {
                scenarios.apply(id, &mut case, search, budget)?;
            }
            search.version.trial(case, budget)
        })
    }

    fn add(&mut self, trial: Result<Trial>) -> Result<(), Stop> {
        match trial {
            Ok(trial) if self.search.is_new(&trial) => {
                self.repeats = 0;
                let before = self.search.version;
                let path =
                    self.search.coverage.add(before.function.program, trial.case.spec.as_ref());
                if self.compare(&trial)? {
                    self.evidence.add(before, &trial, &path);
                }
            }
            Ok(_) => self.repeats += 1,
            Err(fault) if fault.0.cause == Cause::Unsupported => {
                self.test.gap.get_or_insert(Stop::NotChecked(fault));
            }
            Err(_) => {}
        }
        Ok(())
    }
}
