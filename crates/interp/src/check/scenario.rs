//! What a caller can vary beyond the inputs: which arguments alias, and what the globals hold.

use std::rc::Rc;

use super::aliasing::Aliasing;
use super::case::{Call, TestCase};
use super::implementation::are_compatible;
use super::input::InputSpec;
use super::search::Search;
use super::symbols::{FunctionId, is_private};
use super::values::{Distribution, Sampler};
use super::version::Version;
use crate::data::{Array, Budget, Scalar};
use crate::fault::Result;
use crate::global::{Global, is_mutable_global};

/// The most other functions that are called to set up the state for one.
const MAX_WRITERS: usize = 8;
/// The inputs that are looked for, for each of those.
const WRITER_INPUTS: usize = 8;
/// The most calls in a random history.
pub(super) const SHORT_HISTORY: usize = 40;

pub(super) struct Scenarios<'m> {
    aliasing: Aliasing<'m>,
    /// Whether either version uses a mutable global.
    pub is_stateful: bool,
    /// The mutable globals that code outside the module may write.
    public_globals: Vec<Global<'m>>,
    /// Valid calls of the other functions that may write the globals.
    writes: Vec<Call>,
}

impl<'m> Scenarios<'m> {
    pub fn new(id: &FunctionId, search: &mut Search<'_, 'm>, after: &Version<'_, 'm>) -> Self {
        let before = search.version;
        let [old, new] = [before, after].map(|version| {
            let mut globals = version.symbols.closure(version.function.op);
            globals.retain(|&symbol| is_mutable_global(symbol));
            globals
        });
        let mut writers = Vec::new();
        for (version, globals) in [(before, &old), (after, &new)] {
            for all in globals.iter().map(|&global| version.symbols.writers(global)) {
                let start = search.rng.usize(..all.len().max(1));
                writers.extend(all[start..].iter().chain(&all[..start]).take(MAX_WRITERS));
            }
        }
        search.rng.shuffle(&mut writers);
        let mut chosen = vec![id];
        for writer in writers {
            if chosen.len() <= MAX_WRITERS && !chosen.contains(&writer) {
                chosen.push(writer);
            }
        }
        let calls = |&writer: &&FunctionId| valid_calls(writer, search, after);
        let public_globals: Vec<_> = old
            .iter()
            .filter(|&&it| !is_private(it))
            .filter_map(|it| before.function.global(it.symbol_name()?))
            .collect();
        Self {
            aliasing: Aliasing::new(&before.function, &after.function, &public_globals),
            is_stateful: !(old.is_empty() && new.is_empty()),
            public_globals,
            writes: chosen[1..].iter().filter_map(calls).flatten().collect(),
        }
    }

    pub fn are_possible(&self) -> bool {
        self.is_stateful || self.aliasing.is_possible()
    }

    /// Puts `case` into a random scenario.
    pub fn apply(
        &self,
        id: &FunctionId,
        case: &mut TestCase,
        search: &mut Search<'_, 'm>,
        budget: &Budget,
    ) -> Result<()> {
        if self.aliasing.is_possible() && (!self.is_stateful || search.rng.bool()) {
            let global = self.aliasing.apply(case, &search.space.constants, &mut search.rng);
            let global = self.public_globals.iter().find(|it| Some(it.op) == global);
            case.globals.extend(global.map(|global| store(global, search, budget)).transpose()?);
            return Ok(());
        }
        for global in &self.public_globals {
            if search.rng.u8(..3) == 0 {
                case.globals.push(store(global, search, budget)?);
            }
        }
        let longest = if search.rng.u8(..8) == 0 { SHORT_HISTORY } else { 3 };
        for _ in 0..search.rng.usize(1..=longest) {
            let call = match search.rng.choice(&self.writes).filter(|_| search.rng.u8(..3) > 0) {
                Some(call) => call.clone(),
                None if search.rng.bool() => (id.clone(), case.inputs.clone()),
                None => {
                    let spec = search.known_input();
                    (id.clone(), search.space.make(&spec, budget)?)
                }
            };
            case.history.push(call);
        }
        Ok(())
    }

    /// For each function that may change the state, some calls of it.
    pub fn calls_by_function(
        &self,
        id: &FunctionId,
        search: &mut Search<'_, 'm>,
    ) -> Vec<Vec<Call>> {
        let own_call = |_| {
            let (distribution, seed) = (Distribution::Moderate, search.rng.u64(..));
            let spec = InputSpec { distribution, seed, ..search.known_input() };
            let trial = search.attempt(&spec).or_else(|_| {
                let spec = search.known_input();
                search.attempt(&spec)
            });
            Some((id.clone(), trial.ok()?.case.inputs))
        };
        let mut all = vec![(0..WRITER_INPUTS).filter_map(own_call).collect::<Vec<_>>()];
        all.extend(self.writes.chunk_by(|a, b| a.0 == b.0).map(<[_]>::to_vec));
        all.retain(|calls| !calls.is_empty());
        all
    }
}

/// Calls of another function that are valid on their own, if both versions of it can take them.
fn valid_calls<'m>(
    id: &FunctionId,
    search: &mut Search<'_, 'm>,
    after: &Version<'_, 'm>,
) -> Option<Vec<Call>> {
    let symbols = search.version.symbols;
    let old = Version::new(symbols, symbols.function(id)?).ok()?;
    are_compatible(&old.function, &after.other_function(id).ok()?).then_some(())?;
    let trials = Search::new(&old, search.options).run(Some(WRITER_INPUTS)).trials;
    Some(trials.into_iter().map(|(trial, _)| (id.clone(), trial.case.inputs)).collect())
}

/// Random contents for a global, with its name.
fn store(
    global: &Global<'_>,
    search: &mut Search<'_, '_>,
    budget: &Budget,
) -> Result<(String, Rc<Array>)> {
    let (extents, element) = ([&global.extents, global.item.shape()].concat(), global.item.number);
    let distribution = Distribution::random(&mut search.rng);
    let mut sampler = Sampler::new(distribution, search.rng.fork(), &search.space.constants);
    sampler.start_argument(&extents);
    let contents =
        Array::from_numbered(&extents, budget, |n| Ok(Scalar::new(sampler.next(element, n))))?;
    Ok((global.name().to_owned(), Rc::new(contents)))
}
