//! Proves with an SMT solver that one version of a function refines another.
//!
//! It reads IR by itself and shares no code with the passes or the dialect, so a fault in them
//! can't hide from it. It runs nothing: the inputs that it finds are only candidates, until its
//! caller has replayed them.

#![deny(unsafe_code)]

mod data;
mod encoder;
mod function;
mod ops;
mod solver;
mod symbols;
mod term;

use kerf_ir::{Diagnostic, Op, Position};

use self::data::Gap;
use self::encoder::{BOUND, Encoder, Loops};
use self::function::have_comparable_types;
use self::solver::Solver;
#[doc(hidden)]
pub use self::solver::{SOLVER_FOLDER, Theory};
use self::symbols::{Side, Symbols, mentioned};
use self::term::Terms;

/// How a [`Prover`] works. Start from `Settings::default()`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The steps that the solver may take for one function. Unlike seconds, they are alike on every machine.
    pub effort: u64,
    /// Whether AFTER must free as many buffers as BEFORE.
    pub forbids_leaks: bool,
    /// The one theory to use, for the tests of each.
    #[doc(hidden)]
    pub theory: Option<Theory>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { effort: 30_000_000, forbids_leaks: false, theory: None }
    }
}

/// A value for one argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// Its extents. A scalar has none.
    pub shape: Vec<usize>,
    /// The row-major number and the bits of each element that matters.
    pub elements: Vec<(usize, i64)>,
}

/// What came of trying to prove a function.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// AFTER refines BEFORE on every input on which that runs without an error. There may be none.
    Proved,
    /// The caller has accepted an input as a counterexample.
    Refuted,
    /// Neither, for this reason, which may have to do with one op.
    Open(String, Option<Position>),
}

/// Takes candidates, and says whether one will do.
pub type Accept<'a> = &'a mut dyn FnMut(&[Input]) -> bool;

/// Proves things about the functions of two versions of a module.
pub struct Prover<'m> {
    symbols: Symbols<'m>,
    settings: Settings,
}

impl<'m> Prover<'m> {
    /// Takes the two verified ops that hold the functions. It is an error if the solver can't be loaded.
    pub fn new(before: Op<'m>, after: Op<'m>, settings: Settings) -> kerf_ir::Result<Self> {
        solver::load().map_err(Diagnostic::error)?;
        let mut prover = Self { symbols: Symbols::new([before, after]), settings };
        prover.prove_callees(before);
        Ok(prover)
    }

    /// Proves the pure functions that others call, so that a call of one need not be looked into.
    /// Each may rely on all, by induction on the depth of the calls in a run of BEFORE.
    fn prove_callees(&mut self, before: Op<'m>) {
        let is_candidate = |name: &&str| {
            let is_pure =
                |side| self.function(name, side).is_some_and(|it| self.symbols.is_pure(it, side));
            is_pure(Side::Before) && is_pure(Side::After)
        };
        let mut callees: rustc_hash::FxHashSet<_> =
            mentioned(before).filter(|it| self.symbols.changed.contains(it)).collect();
        callees.retain(is_candidate);
        self.symbols.assumed = callees;
        if !self.symbols.assumed.iter().all(|name| self.attempts(name, None) == Outcome::Proved) {
            self.symbols.assumed.clear();
        }
    }

    fn function(&self, name: &str, side: Side) -> Option<Op<'m>> {
        self.symbols
            .get(name, side)
            .filter(|it| it.is("func.func") && it.region(0).entry().is_some())
    }

    /// Whether both versions have the same function of this name, with all that it uses.
    pub fn is_unchanged(&self, name: &str) -> bool {
        let closure =
            self.symbols.get(name, Side::Before).map(|it| self.symbols.closure(it, Side::Before));
        closure.is_some_and(|all| {
            all.iter()
                .filter_map(|it| it.symbol_name())
                .all(|name| !self.symbols.changed.contains(name))
        })
    }

    /// Tries to prove the function of this name, and otherwise offers counterexamples.
    pub fn prove(&self, name: &str, accept: Accept<'_>) -> Outcome {
        let is_kept = |function: Op<'m>| {
            !self.symbols.changed.contains(name)
                && self.symbols.are_names_kept(function, Side::Before)
        };
        match self.symbols.assumed.contains(name)
            || self.symbols.get(name, Side::Before).is_some_and(is_kept)
        {
            true => Outcome::Proved,
            false => self.attempts(name, Some(accept)),
        }
    }

    /// Without `accept`, the function is proved for its callers, whose operands may be undefined.
    fn attempts(&self, name: &str, mut accept: Option<Accept<'_>>) -> Outcome {
        let open = |reason: &str| Outcome::Open(reason.to_owned(), None);
        let (Some(before), Some(after)) =
            (self.function(name, Side::Before), self.function(name, Side::After))
        else {
            return open("it is not a `func.func` with a body in both versions");
        };
        if !have_comparable_types(before, after) {
            return open("its arguments or results have other types afterwards");
        }
        let (mut solver, mut loops, mut outcome) = (self.solver(), Loops::Paired, None);
        loop {
            let terms = Terms::default();
            let mut encoder = Encoder::new(&terms, &self.symbols, solver, loops);
            let call = encoder.any_call([before, after], accept.is_some());
            let proof = encoder.call(before, Side::Before, &call).and_then(|old| {
                let new = encoder.call(after, Side::After, &call)?;
                encoder.compare(&old, &new, self.settings.forbids_leaks)
            });
            let Gap { reason, op, goal } = match proof {
                Ok(()) if !encoder.is_bounded => return Outcome::Proved,
                Ok(()) if encoder.is_vacuous() => {
                    return outcome.expect("a bound is the last resort");
                }
                Ok(()) => {
                    return open(&format!(
                        "it holds where no loop or reduction of unknown length has more than {BOUND} trips, and longer ones are not covered"
                    ));
                }
                Err(gap) => gap,
            };
            if let (Some(goal), Some(accept)) = (goal, &mut accept)
                && encoder.find_inputs(!goal, &call.arguments, &call.world, accept)
            {
                return Outcome::Refuted;
            }
            let failure = Outcome::Open(reason, op.and_then(|op| op.location().position()));
            if loops >= encoder.worth_trying {
                return if goal.is_some() { failure } else { outcome.unwrap_or(failure) };
            }
            (solver, outcome) = (encoder.solver, outcome.or(Some(failure)));
            loops = if loops == Loops::Paired { Loops::Unrolled } else { Loops::Bounded };
        }
    }

    fn solver(&self) -> Solver {
        Solver::new(self.settings.effort, self.settings.theory)
    }

    /// Offers inputs on which BEFORE may run without an error. `Some(false)` says that there is
    /// none, and `Some(true)` that one was accepted.
    pub fn find_valid_input(&self, name: &str, accept: Accept<'_>) -> Option<bool> {
        let (before, terms) = (self.function(name, Side::Before)?, Terms::default());
        let mut encoder = Encoder::new(&terms, &self.symbols, self.solver(), Loops::Unrolled);
        let call = encoder.any_call([before; 2], true);
        encoder.call(before, Side::Before, &call).ok()?;
        match encoder.is_vacuous() {
            true => Some(false),
            false => encoder
                .find_inputs(terms.truth(true), &call.arguments, &call.world, accept)
                .then_some(true),
        }
    }
}
