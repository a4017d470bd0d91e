//! Series of inputs for faults that random ones rarely show: large sizes, each term of a long sum,
//! and long histories. One such input costs as much as many others, so each has its own budget.

use super::{BUDGET, Exploration, PERSISTENCE};
use crate::check::case::{Call, TestCase, Trial};
use crate::check::differential::Stop;
use crate::check::input::InputSpec;
use crate::check::output::imprecision;
use crate::check::scenario::{SHORT_HISTORY, Scenarios};
use crate::check::values::{Distribution, LONG};

/// The steps of one sweep.
const SWEEP_BUDGET: u64 = PERSISTENCE * BUDGET;
/// Sizes beyond the usual widths of vectors, unrolled loops and tiles.
const LARGE_SIZES: [i64; 3] = [67, 131, 521];
/// The most sizes from the programs' constants that are tried.
const MAX_SIZES: usize = 12;
/// Enough calls for a counter of 8 bits to wrap.
const LONG_HISTORY: usize = 260;
const MAX_HISTORY: usize = 1 << 14;

impl<'m> Exploration<'_, '_, 'm> {
    pub(super) fn sweep(&mut self, scenarios: Option<&Scenarios<'m>>) -> Result<(), Stop> {
        // A branch that has gone only one way may be waiting for a size that is dear to run.
        let mut open = self.search.coverage.open_branches().chain(self.coverage.open_branches());
        let size_limit = if open.next().is_some() { SWEEP_BUDGET } else { BUDGET };
        drop(open);
        self.with_own_budget(size_limit, Self::try_large_sizes)?;
        self.with_own_budget(u64::MAX, Self::try_each_term)?;
        match scenarios.filter(|it| it.is_stateful) {
            Some(it) => self.with_own_budget(SWEEP_BUDGET, |this| this.try_long_histories(it)),
            None => Ok(()),
        }
    }

    /// Runs a sweep whose steps count from zero, with a limit on those of each run.
    fn with_own_budget(
        &mut self,
        step_limit: u64,
        sweep: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let usual = (self.search.steps, self.search.step_limit);
        self.search.steps = 0;
        self.search.step_limit = step_limit.min(self.search.effort);
        let outcome = sweep(self);
        (self.search.steps, self.search.step_limit) = usual;
        outcome
    }

    fn is_sweep_spent(&self) -> bool {
        self.search.steps > SWEEP_BUDGET
    }

    /// Makes extents exceed each constant, such as the size of a tile.
    fn try_large_sizes(&mut self) -> Result<(), Stop> {
        let extents = self.search.space.extents();
        let mut sizes = self.search.space.constants.sizes.clone();
        sizes.retain(|&size| size > 8);
        self.search.rng.shuffle(&mut sizes);
        sizes.truncate(MAX_SIZES);
        sizes.extend(LARGE_SIZES);
        sizes.sort_unstable();
        for size in sizes.into_iter().flat_map(|size| [size, 2 * size + 1]) {
            if extents.is_empty() || self.is_sweep_spent() {
                break;
            }
            let mut spec = self.search.known_input();
            let old = spec.values[extents[self.search.rng.usize(..extents.len())]];
            for &extent in &extents {
                if spec.values[extent] == old {
                    spec.values[extent] = size;
                }
            }
            (spec.distribution, spec.seed) = (Distribution::Moderate, self.search.rng.u64(..));
            let trial = self.search.repair(spec, 8 * extents.len(), false);
            self.add(trial)?;
        }
        Ok(())
    }

    /// Keeps the input for [`Self::try_each_term`], if it is the best so far.
    pub(super) fn note_rounding(&mut self, trial: &Trial) {
        let Some(spec) = trial.case.spec.as_ref().filter(|it| it.distribution.is_ordinary()) else {
            return;
        };
        let length = trial.case.inputs.iter().map(|input| input.elements.len()).max().unwrap_or(0);
        if length >= self.longest_rounded.as_ref().map_or(LONG, |it| it.0 + 1) {
            let outputs = self.search.version.outputs(&trial.effects);
            if outputs.iter().flat_map(|it| &it.2.elements).any(|it| it.error_bound > 0.0) {
                self.longest_rounded = Some((length, spec.clone()));
            }
        }
    }

    /// The error bound of a long sum hides the loss of one term. So this finds the densest comb of
    /// ones on which the outputs are settled, and moves it over all terms.
    fn try_each_term(&mut self) -> Result<(), Stop> {
        let Some((length, spec)) = self.longest_rounded.clone() else { return Ok(()) };
        let comb = |period, phase| InputSpec {
            distribution: Distribution::Comb { period, phase },
            ..spec.clone()
        };
        for period in (0..16).map(|power| 1 << (2 * power)).take_while(|&it| it as usize <= length)
        {
            for phase in 0..period {
                if self.is_sweep_spent() {
                    return Ok(());
                }
                let trial = self.search.attempt(&comb(period, phase));
                let is_settled = trial.as_ref().is_ok_and(|trial| self.is_settled(trial));
                self.add(trial)?;
                if phase == 0 && !is_settled {
                    break;
                } else if phase + 1 == period {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn is_settled(&self, trial: &Trial) -> bool {
        let outputs = self.search.version.outputs(&trial.effects);
        outputs.iter().all(|(_, element, array)| {
            array.elements.iter().all(|&it| imprecision(*element, it).is_none())
        })
    }

    /// Repeats each function that may change the state, and then all in turn, as often as the
    /// programs' constants suggest: a ring buffer may go wrong only when it wraps.
    fn try_long_histories(&mut self, scenarios: &Scenarios<'m>) -> Result<(), Stop> {
        let mut pools = scenarios.calls_by_function(self.test.id, self.search);
        if pools.len() > 1 {
            pools.push(pools.concat());
        }
        let sizes = self.search.space.constants.sizes.iter().map(|&size| size as usize);
        let mut lengths: Vec<_> = sizes.flat_map(|size| [size - 1, size, 2 * size + 1]).collect();
        lengths.retain(|length| (SHORT_HISTORY / 2..=MAX_HISTORY).contains(length));
        lengths.push(LONG_HISTORY);
        lengths.sort_unstable();
        lengths.dedup();
        for length in lengths {
            for pool in &pools {
                if self.is_sweep_spent() {
                    return Ok(());
                }
                self.try_history(pool, length)?;
            }
        }
        Ok(())
    }

    fn try_history(&mut self, pool: &[Call], length: usize) -> Result<(), Stop> {
        let spec = self.search.known_input();
        let trial = self.search.spend(|search, budget| {
            let history =
                (0..length).map(|_| pool[search.rng.usize(..pool.len())].clone()).collect();
            let case = TestCase::generate(&search.space, &spec, budget)?;
            search.version.trial(TestCase { history, ..case }, budget)
        });
        self.add(trial)
    }
}
