//! Finds inputs on which a function is valid.
//!
//! Each round starts from telling settings: extents that all differ, or ones, or a zero. A run that
//! fails says which number was wrong and what would have done, and the settings are repaired
//! towards that for as long as the run gets further.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::recipe::{Knob, Recipe, Space};
use super::values::{Flavour, SPECIALS, special_integer};
use super::{CheckOptions, Trial};
use crate::Limits;
use crate::data::{Budget, Element};
use crate::fault::{Cause, Fault, Result};
use crate::run::Function;
use crate::scalar::is_blurred;

/// Of [`Flavour::Sparse`]: one of these suits a sum or a product of any usual length.
const SPACINGS: [u32; 3] = [4, 32, 256];

/// What a search came up with.
#[derive(Default)]
pub(super) struct Findings {
    pub trials: Vec<Trial>,
    /// Why the trials don't speak for the whole function.
    pub gap: Option<Fault>,
    /// The branches and loop bodies that no trial entered.
    pub unreached: usize,
}

pub(super) struct Search<'a, 'm> {
    function: &'a Function<'a, 'm>,
    space: &'a Space,
    options: &'a CheckOptions,
    rng: Rng,
    findings: Findings,
    reached: FxHashMap<kerf_ir::Block<'m>, bool>,
    steps: u64,
}

impl<'a, 'm> Search<'a, 'm> {
    pub fn new(
        function: &'a Function<'a, 'm>,
        space: &'a Space,
        options: &'a CheckOptions,
    ) -> Self {
        let (findings, reached) = Default::default();
        Self {
            function,
            space,
            options,
            rng: Rng::with_seed(options.seed),
            findings,
            reached,
            steps: 0,
        }
    }

    /// Rounds beyond the number asked for only look for blocks that no input has reached.
    pub fn run(mut self) -> Findings {
        let wanted = self.options.inputs.max(1);
        let mut first_fault = None;
        for round in 0..wanted.saturating_mul(4) {
            let is_extra = round >= wanted;
            if self.is_spent() || is_extra && self.reached.values().all(|&reached| reached) {
                break;
            }
            match self.round(round) {
                Ok(trial) => self.keep(trial, is_extra),
                Err(fault) if fault.0.cause == Cause::Unsupported => {
                    self.findings.gap.get_or_insert(fault);
                }
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        self.follow_up(wanted);
        if self.findings.trials.is_empty() {
            self.findings.gap = self.findings.gap.or(first_fault.map(explain));
        }
        let unreached = self.reached.values().filter(|&&reached| !reached).count();
        Findings { unreached, ..self.findings }
    }

    /// Tries settings that were valid with the data that only some functions need.
    fn follow_up(&mut self, wanted: usize) {
        let recipe = |trial: &Trial| trial.recipe.clone();
        let is_plain = |trial: &&Trial| {
            recipe(trial)
                .is_some_and(|it| matches!(it.flavour, Flavour::Counting | Flavour::Random))
        };
        let mut plain = self.findings.trials.iter().filter(is_plain);
        let blurred = plain.find(|trial| self.is_mostly_blurred(trial)).and_then(recipe);
        let first = self.findings.trials.first().and_then(recipe);
        if let Some(recipe) = blurred {
            SPACINGS.into_iter().for_each(|n| self.vary(&recipe, Flavour::Sparse(n)));
        }
        let floats = self.function.arguments.iter().filter(|ty| ty.is_float()).count();
        if let Some(recipe) = first.filter(|_| floats >= 2 && !self.is_spent()) {
            (0..SPECIALS.min(wanted / 3)).for_each(|n| self.vary(&recipe, Flavour::Staggered(n)));
        }
    }

    fn vary(&mut self, recipe: &Recipe, flavour: Flavour) {
        let recipe = Recipe { flavour, seed: self.rng.u64(..), ..recipe.clone() };
        if let Ok(trial) = self.attempt(&recipe) {
            self.keep(trial, false);
        }
    }

    fn is_mostly_blurred(&self, trial: &Trial) -> bool {
        let (function, effects) = (self.function, &trial.effects);
        let types = function.results.iter().chain(&function.arguments);
        types.zip(effects.results.iter().chain(&effects.arguments)).any(|(&ty, array)| {
            let Ok(element) = Element::of(ty) else { return false };
            let blurred = array.elements.iter().filter(|&&each| is_blurred(element, each));
            2 * blurred.count() > array.elements.len()
        })
    }

    /// A costly function gets fewer inputs.
    fn is_spent(&self) -> bool {
        let share = if self.findings.trials.len() >= 6 { 4 } else { 1 };
        self.steps >= self.options.limits.steps / share
    }

    fn keep(&mut self, trial: Trial, only_if_further: bool) {
        let mut is_further = false;
        for (block, reached) in self.function.program.take_reached() {
            let earlier = self.reached.entry(block).or_default();
            is_further |= reached && !*earlier;
            *earlier |= reached;
        }
        let is_new = !self.findings.trials.iter().any(|other| other.has_inputs_of(&trial));
        if is_new && (is_further || !only_if_further) {
            self.findings.trials.push(trial);
        }
    }

    fn round(&mut self, round: usize) -> Result<Trial> {
        let has_examples = self.space.examples.iter().any(Option::is_some);
        let knobs = self.space.knobs.len();
        let attempts = match self.findings.trials.is_empty() {
            true if round < 8 => 40 * knobs,
            _ if has_examples => 4,
            _ => 8 * knobs,
        };
        let start = self.starting_point(round);
        self.repair(start.clone(), attempts).or_else(|fault| {
            // Settings that were valid before still make a new input with this round's data.
            let known = self.rng.choice(&self.findings.trials).and_then(|it| it.recipe.as_ref());
            match known.filter(|known| known.settings != start.settings) {
                Some(known) if fault.0.cause != Cause::Unsupported => {
                    self.attempt(&Recipe { settings: known.settings.clone(), ..start })
                }
                _ => Err(fault),
            }
        })
    }

    fn starting_point(&mut self, round: usize) -> Recipe {
        let special = round / 4 * 2 + round % 2;
        let flavour = match round % 4 {
            0 => Flavour::Counting,
            1 => Flavour::Random,
            _ if special == 1 || special > SPECIALS => Flavour::Mixed,
            _ => Flavour::Special(special.saturating_sub(1)),
        };
        let count = self.space.knobs.len();
        let mut distinct: Vec<i64> = (2..).take(count).collect();
        self.rng.shuffle(&mut distinct);
        let odd_one = self.rng.usize(..count.max(1));
        let setting = |number: usize| {
            let fresh = self.fresh_setting(number, round, distinct[number], number == odd_one);
            let is_varied = round > 0
                && (self.space.knobs[number] == Knob::Flag || round >= 3 && number == odd_one);
            self.space.examples[number].filter(|_| !is_varied).unwrap_or(fresh)
        };
        let settings = (0..count).map(setting).collect();
        Recipe { settings, flavour, seed: self.rng.u64(..), is_awkward: round % 2 != round / 4 % 2 }
    }

    fn fresh_setting(&mut self, number: usize, round: usize, distinct: i64, is_odd: bool) -> i64 {
        let knob = self.space.knobs[number];
        let is_crowded = self.space.knobs.iter().filter(|&&it| it == Knob::Extent).count() > 8;
        let value = match (knob, round % 7) {
            (Knob::Modulus, _) => 0,
            (Knob::Rank, _) => (round as i64 + 2) % 5,
            (Knob::Flag, _) if round < 2 => 1 - round as i64,
            (Knob::Flag, _) => self.rng.i64(0..2),
            (Knob::Extent, 3) => 1,
            (Knob::Extent, 4) if is_odd => 0,
            (Knob::Extent, 5) if is_odd => self.rng.i64(17..40),
            (Knob::Extent, 6) => self.rng.i64(1..5),
            (Knob::Extent, _) => {
                if is_crowded {
                    distinct % 6 + 2
                } else {
                    distinct + round as i64 % 3
                }
            }
            (Knob::Integer(bits), _) if round % 4 == 2 => special_integer(bits, round / 4 + number),
            (_, 0) => distinct % 3 + 1,
            (_, 1) => self.rng.i64(0..5),
            (_, 3) if round == 3 => 1,
            (_, 4) if round == 4 => 0,
            _ if self.rng.bool() => self.rng.i64(-1..6),
            _ => self.landmark(),
        };
        knob.clamp(value)
    }

    /// A number that the function mentions, or one next to it.
    fn landmark(&mut self) -> i64 {
        let integers = &self.space.landmarks.integers;
        integers[self.rng.usize(..integers.len())]
            .saturating_add([0, 0, 1, -1][self.rng.usize(..4)])
    }

    fn repair(&mut self, mut recipe: Recipe, attempts: usize) -> Result<Trial> {
        let mut fault = match self.attempt(&recipe) {
            Ok(trial) => return Ok(trial),
            Err(fault) => fault,
        };
        for _ in 0..attempts {
            if fault.0.cause == Cause::Unsupported || self.is_spent() {
                break;
            }
            let next = self.mutate(recipe.clone(), &fault);
            if next == recipe {
                continue;
            }
            match self.attempt(&next) {
                Ok(trial) => return Ok(trial),
                Err(other) if self.is_progress(&fault, &other) => (recipe, fault) = (next, other),
                Err(_) => {}
            }
        }
        Err(fault)
    }

    /// A step sideways or back is sometimes taken too, to get out of dead ends.
    fn is_progress(&mut self, old: &Fault, new: &Fault) -> bool {
        let gap = |fault: &Fault| fault.0.hint.map(|(found, wanted)| found.abs_diff(wanted));
        let order = new.0.progress.iter().rev().cmp(old.0.progress.iter().rev());
        let has_moved = new.0.hint != old.0.hint || new.0.hint.is_none();
        new.0.cause != Cause::Limit
            && (order.then(gap(old).cmp(&gap(new))).is_gt()
                || has_moved && self.rng.u8(..if order.is_eq() { 3 } else { 8 }) == 0)
    }

    fn mutate(&mut self, mut recipe: Recipe, fault: &Fault) -> Recipe {
        let mut number = self.rng.usize(..recipe.settings.len());
        let old = recipe.settings[number];
        let value = match (fault.0.hint, self.rng.u8(..10)) {
            (Some((_, wanted)), _) if self.space.knobs[number] == Knob::Modulus => {
                recipe.flavour = if old > 0 { Flavour::Counting } else { recipe.flavour };
                wanted.saturating_add(1)
            }
            (Some((found, wanted)), 0..=3) => {
                // The knob that holds one of the two numbers is likely to be where it came from.
                let swaps = [
                    (found, wanted),
                    (wanted, found),
                    (wanted.wrapping_add(1), found.wrapping_add(1)),
                ];
                let holders = recipe.settings.iter().enumerate().flat_map(|(number, &setting)| {
                    swaps.iter().filter(move |swap| swap.0 == setting).map(move |it| (number, it.1))
                });
                let value;
                (number, value) =
                    self.rng.choice(holders.collect::<Vec<_>>()).unwrap_or((number, wanted));
                value
            }
            (Some((found, wanted)), 4 | 5) => old.saturating_add(wanted.saturating_sub(found)),
            (Some((found, wanted)), 6) => old.saturating_add(found.saturating_sub(wanted)),
            (Some((found, wanted)), 7) => {
                old.saturating_mul(wanted).checked_div(found).unwrap_or(1)
            }
            (None, 0..=2) => {
                return Recipe { flavour: Flavour::Counting, ..recipe };
            }
            (_, 8) => self.landmark(),
            _ => self.rng.i64(0..5),
        };
        recipe.settings[number] = self.space.knobs[number].clamp(value);
        recipe
    }

    /// Once the usual cost is known, an input that is far dearer is not worth its time.
    fn attempt(&mut self, recipe: &Recipe) -> Result<Trial> {
        let limits = self.options.limits;
        let is_known = self.findings.trials.len() >= 2;
        let usual = self.findings.trials.iter().map(|trial| trial.steps).max().filter(|_| is_known);
        let steps =
            usual.map_or(u64::MAX, |usual| usual.saturating_mul(100).max(limits.steps / 100));
        let budget = Budget::new(Limits { steps: steps.min(limits.steps), ..limits });
        let trial = Trial::from_recipe(self.function, self.space, recipe, &budget);
        self.steps = self.steps.saturating_add(budget.steps_taken());
        trial.inspect_err(|_| drop(self.function.program.take_reached()))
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
