//! What a caller can vary beyond the inputs: which arguments alias, and what the globals hold.

use std::rc::Rc;

use fastrand::Rng;
use kerf_ir::{Op, Type};

use super::case::{TestCase, Version};
use super::implementation::are_compatible;
use super::search::Search;
use super::symbols::{FunctionId, is_mutable_global, is_private};
use super::values::{Distribution, Sampler};
use crate::data::{Array, Budget, Element, Scalar, shape};
use crate::fault::Result;
use crate::ops::global_type;
use crate::run::Function;

/// The most other functions that are called to set up the state for one.
const MAX_WRITERS: usize = 8;
/// The inputs that are looked for, for each of those.
const WRITER_INPUTS: usize = 8;

pub(super) struct Scenarios<'m> {
    /// Groups of arguments that may share a buffer.
    may_alias: Vec<Vec<usize>>,
    /// Whether either version uses a mutable global.
    is_stateful: bool,
    /// The mutable globals that code outside the module may write.
    public_globals: Vec<Op<'m>>,
    /// Valid calls of the other functions that may write the globals.
    writes: Vec<(FunctionId, Vec<Rc<Array>>)>,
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
        Self {
            may_alias: alias_groups(&before.function, &after.function),
            is_stateful: !(old.is_empty() && new.is_empty()),
            public_globals: old.into_iter().filter(|&global| !is_private(global)).collect(),
            writes: chosen[1..].iter().filter_map(calls).flatten().collect(),
        }
    }

    pub fn are_possible(&self) -> bool {
        self.is_stateful || !self.may_alias.is_empty()
    }

    /// Puts `case` into a random scenario.
    pub fn apply(
        &self,
        id: &FunctionId,
        case: &mut TestCase,
        search: &mut Search<'_, 'm>,
        budget: &Budget,
    ) -> Result<()> {
        if !self.may_alias.is_empty() && (!self.is_stateful || search.rng.bool()) {
            case.placement.aliased = self.aliasing(&search.version.function, case, &mut search.rng);
            return Ok(());
        }
        for &global in &self.public_globals {
            if search.rng.u8(..3) == 0 {
                let name = global.symbol_name().unwrap_or_default().to_owned();
                case.globals.push((name, contents(global, search, budget)?));
            }
        }
        let longest = if search.rng.u8(..8) == 0 { 40 } else { 3 };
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

    /// Two arguments of a group, or all. One whose type leaves its offset open may start later.
    fn aliasing(
        &self,
        function: &Function<'_, '_>,
        case: &TestCase,
        rng: &mut Rng,
    ) -> Vec<(usize, i64)> {
        let mut group = self.may_alias[rng.usize(..self.may_alias.len())].clone();
        if rng.u8(..4) > 0 {
            rng.shuffle(&mut group);
            group.truncate(2);
            group.sort_unstable();
        }
        let shift = |number: usize| {
            let is_open = function.arguments[number].layout().is_none_or(|it| it.offset.is_none());
            let length = case.inputs[number].elements.len() as i64;
            let shift = [0, 0, 1, rng.i64(0..=length)][rng.usize(..4)];
            (number, if is_open { shift } else { 0 })
        };
        group.into_iter().map(shift).collect()
    }
}

/// Calls of another function that are valid on their own, if both versions of it can take them.
fn valid_calls<'m>(
    id: &FunctionId,
    search: &mut Search<'_, 'm>,
    after: &Version<'_, 'm>,
) -> Option<Vec<(FunctionId, Vec<Rc<Array>>)>> {
    let symbols = search.version.symbols;
    let old = Version::new(symbols, symbols.function(id)?).ok()?;
    let new = Version::new(after.symbols, after.symbols.function(id)?).ok()?;
    are_compatible(&old.function, &new.function).then_some(())?;
    let trials = Search::new(&old, search.options).ok()?.run(Some(WRITER_INPUTS)).trials;
    Some(trials.into_iter().map(|trial| (id.clone(), trial.case.inputs)).collect())
}

fn contents(global: Op<'_>, search: &mut Search<'_, '_>, budget: &Budget) -> Result<Rc<Array>> {
    let ty = global_type(global)?;
    let (extents, element) = (shape::of_type(ty), Element::of(ty)?);
    let distribution = Distribution::random(&mut search.rng);
    let mut sampler = Sampler::new(distribution, search.rng.fork(), &search.space.constants);
    sampler.start_argument(shape::count(&extents)? as usize);
    Array::from_numbered(&extents, budget, |n| Ok(Scalar::new(sampler.next(element, n))))
        .map(Rc::new)
}

/// Arguments may alias if they are memrefs of the same elements in the same memory space, keep their
/// types, and neither stand for tensors nor are marked as apart.
fn alias_groups(before: &Function<'_, '_>, after: &Function<'_, '_>) -> Vec<Vec<usize>> {
    let is_apart = |number: usize| {
        let mut users = before.op.body().argument(number).users();
        before.is_donated(number)
            || before.op.argument_attribute(number, "llvm.noalias").is_some()
            || users.any(|user| user.is("bufferization.to_tensor"))
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (number, (&old, new)) in before.arguments.iter().zip(&after.arguments).enumerate() {
        if old.is_memref() && old.to_string() == new.to_string() && !is_apart(number) {
            match groups.iter_mut().find(|group| can_share(before.arguments[group[0]], old)) {
                Some(group) => group.push(number),
                None => groups.push(vec![number]),
            }
        }
    }
    groups.retain(|group| group.len() > 1);
    groups
}

fn can_share<'m>(first: Type<'m>, second: Type<'m>) -> bool {
    let is_in_default_space = |ty: Type<'m>| {
        let layout = ty.layout().filter(|_| !ty.is_dense_memref());
        ty.shape().is_none_or(|shape| Type::memref(&shape, ty.element(), layout.as_ref()) == ty)
    };
    first == second
        || first.element() == second.element()
            && [first, second].into_iter().all(is_in_default_space)
}
