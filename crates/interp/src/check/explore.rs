//! Goes on from the inputs of a search, with both versions in view: larger sizes, random inputs
//! for as long as a budget lasts, inputs aimed at branches, and scenarios.

use super::case::{TestCase, Trial};
use super::constants::Constants;
use super::coverage::Coverage;
use super::differential::{DifferentialTest, Stop};
use super::evidence::Evidence;
use super::input::{InputSpec, Parameter};
use super::mutate::mutate;
use super::scenario::Scenarios;
use super::search::Search;
use super::values::{Distribution, wide_integer};
use crate::fault::{Cause, Result};

/// The steps that a function is given for its inputs, of which the first search takes its part.
const BUDGET: u64 = 500_000;
/// How many times that is spent while a branch or an output lacks evidence.
const PERSISTENCE: u64 = 4;
/// The rounds that even a costly function gets for its branches, or for its scenarios.
const MIN_ROUNDS: usize = 32;
/// After this many repeated inputs in a row, there are taken to be no others.
const MAX_REPEATS: usize = 200;
/// Sizes beyond the usual widths of vectors, unrolled loops and tiles.
const LARGE_SIZES: [i64; 3] = [67, 131, 521];
/// The most sizes from the programs' constants that are tried.
const MAX_SIZES: usize = 12;
/// Affine maps and loops assume that indices don't overflow.
const SAFE_INDEX_BITS: u32 = 28;

pub(super) struct Exploration<'e, 'a, 'm> {
    search: &'e mut Search<'a, 'm>,
    test: &'e mut DifferentialTest<'a, 'm>,
    pub evidence: Evidence,
    /// That of the counterpart. The search has the reference's.
    pub coverage: Coverage<'m>,
    /// The test cases that were compared.
    pub inputs: usize,
    index_bits: u32,
    integer_bits: u32,
    repeats: usize,
}

impl<'e, 'a, 'm> Exploration<'e, 'a, 'm> {
    pub fn new(
        search: &'e mut Search<'a, 'm>,
        test: &'e mut DifferentialTest<'a, 'm>,
        evidence: Evidence,
    ) -> Self {
        let after = test.after.version().map(|it| it.symbols.closure(it.function.op));
        let coverage = Coverage::new(&after.unwrap_or_default());
        let (index_bits, integer_bits) = (64, 64);
        Self { search, test, evidence, coverage, inputs: 0, index_bits, integer_bits, repeats: 0 }
    }

    /// Runs the counterpart on a trial, and tells whether the two were compared.
    pub fn compare(&mut self, trial: &Trial) -> Result<bool, Stop> {
        let Some(steps) = self.test.run(trial, &self.search.space)? else { return Ok(false) };
        self.search.steps += steps.saturating_sub(trial.steps);
        if let Some(after) = self.test.after.version() {
            self.coverage.add(after.function.program, trial.case.spec.as_ref());
        }
        self.inputs += 1;
        Ok(true)
    }

    /// Repeats valid inputs with aliased arguments, and after other calls.
    pub fn try_scenarios(&mut self, rounds: usize) -> Result<(), Stop> {
        let Some(scenarios) = self.scenarios() else { return Ok(()) };
        let (inputs, end) = (self.inputs, self.search.steps + self.search.options.limits.steps);
        for _ in 0..rounds {
            if self.search.steps < end {
                let spec = self.search.known_input();
                self.try_input(&spec, Some(&scenarios))?;
            }
        }
        self.inputs = inputs;
        Ok(())
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        let versions = [Some(self.search.version), self.test.after.version()].into_iter().flatten();
        let symbols: Vec<_> = versions.flat_map(|it| it.symbols.closure(it.function.op)).collect();
        let mut ops = symbols.iter().flat_map(|symbol| symbol.descendants());
        if ops.any(|op| !matches!(op.dialect(), "func" | "arith" | "index" | "math")) {
            self.index_bits = SAFE_INDEX_BITS;
        }
        self.search.space.constants = Constants::of(&symbols);
        let scenarios = self.scenarios();
        self.try_large_sizes()?;

        let (mut is_lacking, start) = (true, self.search.steps);
        for round in 0.. {
            if round % MIN_ROUNDS == 0 {
                is_lacking = is_lacking && self.evidence.lack().is_some();
            }
            let aimed = self.aimed_input();
            let budget = if aimed.is_some() || is_lacking { PERSISTENCE * BUDGET } else { BUDGET };
            let is_owed = round < MIN_ROUNDS
                && (aimed.is_some() || scenarios.is_some())
                && self.search.steps - start < self.search.options.limits.steps;
            if self.search.steps >= budget && !is_owed || self.repeats > MAX_REPEATS {
                break;
            }
            let scenario = scenarios.as_ref().filter(|_| is_owed || self.search.rng.bool());
            let spec = match aimed.filter(|_| self.search.rng.bool()) {
                Some(spec) => spec,
                None if is_owed && scenario.is_some() => self.search.known_input(),
                None => self.random_input(),
            };
            self.try_input(&spec, scenario)?;
        }
        Ok(())
    }

    fn scenarios(&mut self) -> Option<Scenarios<'m>> {
        let after = self.test.after.version().filter(|_| !self.search.valid.is_empty())?;
        Some(Scenarios::new(self.test.id, self.search, after)).filter(Scenarios::are_possible)
    }

    /// Makes extents and indices exceed each constant, such as the size of a tile. This has a
    /// budget of its own, since one such input costs as much as many others.
    fn try_large_sizes(&mut self) -> Result<(), Stop> {
        let (extents, start) = (self.search.space.extents(), self.search.steps);
        let mut sizes = self.search.space.constants.sizes.clone();
        sizes.retain(|&size| size > 8);
        self.search.rng.shuffle(&mut sizes);
        sizes.truncate(MAX_SIZES);
        sizes.extend(LARGE_SIZES);
        sizes.sort_unstable();
        let usual_limit = self.search.step_limit;
        self.search.step_limit = self.search.options.limits.steps.min(BUDGET);
        for (size, more) in sizes.into_iter().flat_map(|size| [(size, 0), (size, size + 1)]) {
            if extents.is_empty() || self.search.steps - start > PERSISTENCE * BUDGET {
                break;
            }
            let mut spec = self.search.known_input();
            let old = spec.values[extents[self.search.rng.usize(..extents.len())]];
            for &extent in &extents {
                if spec.values[extent] == old {
                    spec.values[extent] = size + more;
                }
            }
            (spec.distribution, spec.seed) = (Distribution::Moderate, self.search.rng.u64(..));
            let trial = self.search.repair(spec, 8 * extents.len(), false);
            self.add(trial)?;
        }
        (self.search.steps, self.search.step_limit) = (start, usual_limit);
        Ok(())
    }

    /// A change to the input that came closest to entering some block.
    fn aimed_input(&mut self) -> Option<InputSpec> {
        let search = &mut *self.search;
        let branches = search.coverage.open_branches().chain(self.coverage.open_branches());
        let (spec, decision) = search.rng.choice(branches.collect::<Vec<_>>())?.closest.clone()?;
        Some(mutate(&search.space, spec, Some((decision.found, decision.wanted)), &mut search.rng))
    }

    /// A valid input's shapes, with other data and with some or all integers drawn anew.
    fn random_input(&mut self) -> InputSpec {
        let mut spec = self.search.known_input();
        let (space, rng) = (&self.search.space, &mut self.search.rng);
        let (quarters, mut previous) = ([0, 1, 2, 4, 4, 4, 4, 4][rng.usize(..8)], None);
        for (value, &parameter) in spec.values.iter_mut().zip(&space.parameters) {
            let bits = match parameter {
                _ if rng.u8(..4) >= quarters => continue,
                Parameter::Flag => 1,
                Parameter::Index => self.index_bits.min(self.integer_bits),
                Parameter::Integer(bits) => bits.min(self.integer_bits),
                Parameter::Rank | Parameter::Extent | Parameter::Modulus => continue,
            };
            let repeated = previous.filter(|_| rng.u8(..16) == 0);
            let drawn = repeated.unwrap_or_else(|| wide_integer(rng, bits, &space.constants));
            (*value, previous) = (parameter.clamp(drawn), Some(drawn));
        }
        (spec.distribution, spec.seed) = (Distribution::random(rng), rng.u64(..));
        spec
    }

    fn try_input(
        &mut self,
        spec: &InputSpec,
        scenarios: Option<&Scenarios<'m>>,
    ) -> Result<(), Stop> {
        let id = self.test.id;
        let trial = self.search.spend(|search, budget| {
            let mut case = TestCase::generate(&search.space, spec, budget)?;
            if let Some(scenarios) = scenarios {
                scenarios.apply(id, &mut case, search, budget)?;
            }
            search.version.trial(case, budget)
        });
        if trial.as_ref().is_err_and(|fault| fault.0.cause == Cause::Limit) {
            // The integers count iterations or elements, so large ones only use up the budget.
            self.integer_bits = (self.integer_bits / 4).max(6);
        }
        self.add(trial)
    }

    fn add(&mut self, trial: Result<Trial>) -> Result<(), Stop> {
        match trial {
            Ok(trial) if self.search.is_new(&trial.case) => {
                self.repeats = 0;
                let before = self.search.version;
                self.search.coverage.add(before.function.program, trial.case.spec.as_ref());
                if self.compare(&trial)? {
                    self.evidence.add(before, &trial);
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
