//! Proves that one version of a module refines another, on every input.
//!
//! ```
//! use kerf::prove::{ProveOptions, prove};
//! use kerf::{Context, Module};
//!
//! let function = |result: &str| {
//!     let source = format!("func.func @f(%x: i8) -> i8 {{
//!         %one = arith.constant 1 : i8
//!         %r = {result} : i8
//!         return %r : i8
//!     }}");
//!     Module::parse(&Context::new(), "f.mlir", source)
//! };
//! let (sum, options) = (function("arith.addi %x, %x")?, ProveOptions::default());
//! assert!(prove(&sum, &function("arith.shli %x, %one")?, &options)?.is_proved());
//! assert!(prove(&sum, &function("arith.muli %x, %x")?, &options)?.counterexample.is_some());
//! # Ok::<(), kerf::Diagnostic>(())
//! ```

pub(crate) mod rewrites;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use kerf_interp::{CheckOptions, Difference, FunctionId, Memory, PartialInput, Referee};
use kerf_ir::{Diagnostic, Module, Op, Result, Severity, one_line};
use kerf_prove::{Input, Outcome, Prover, Settings};

pub use self::rewrites::Tally;

/// How a proof is sought. Start from `ProveOptions::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProveOptions {
    /// The steps that the solver may take for one function. Unlike seconds, they are alike on every machine.
    pub solver_steps: u64,
    /// Whether AFTER may leak.
    pub memory: Memory,
    /// Which function to prove, and the limits within which a counterexample is replayed.
    pub check: CheckOptions,
}

impl Default for ProveOptions {
    fn default() -> Self {
        Self {
            solver_steps: Settings::default().effort,
            memory: Memory::Lenient,
            check: CheckOptions::default(),
        }
    }
}

/// What was proved.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Proofs {
    /// The functions that are refined on every input, and have a valid one.
    pub proved: Vec<FunctionId>,
    /// For each of the others, a warning that says why there is no proof.
    pub open: Vec<(FunctionId, Diagnostic)>,
    /// An input on which the interpreter has seen a difference. The search stops there.
    pub counterexample: Option<Difference>,
}

impl Proofs {
    /// Whether there was something to prove, and all of it was proved.
    pub fn is_proved(&self) -> bool {
        !self.proved.is_empty() && self.open.is_empty() && self.counterexample.is_none()
    }
}

/// Tries to prove each function of `before`, less the private ones that others call.
///
/// # Errors
///
/// If a module is invalid, the function that the options name is missing, or the solver is.
pub fn prove(before: &Module, after: &Module, options: &ProveOptions) -> Result<Proofs> {
    Session::new(options.clone()).prove(before, after, Scope::All)
}

/// Which functions to prove.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    All,
    Except(&'a HashSet<FunctionId>),
    Changed,
}

/// A series of proofs, each about the module that the last one ended with.
pub(crate) struct Session {
    pub options: ProveOptions,
    /// For each function, why it may have no valid input. A refinement keeps those that it has.
    doubts: HashMap<FunctionId, Option<&'static str>>,
}

impl Session {
    pub fn new(options: ProveOptions) -> Self {
        Self { options, doubts: HashMap::new() }
    }

    pub fn prove(&mut self, before: &Module, after: &Module, scope: Scope<'_>) -> Result<Proofs> {
        before.verify()?;
        after.verify()?;
        let referee = Referee::new(before, after, &self.options.check, self.options.memory);
        let mut settings = Settings::default();
        (settings.effort, settings.forbids_leaks) =
            (self.options.solver_steps, self.options.memory == Memory::Strict);
        let (mut proofs, mut provers) = (Proofs::default(), HashMap::new());
        for (id, old, new) in referee.functions()? {
            let Some(modules) = old.parent().zip(new.and_then(Op::parent)) else {
                proofs.open.push((
                    id,
                    warning(old, "afterwards no function in a module has its name", None),
                ));
                continue;
            };
            let prover = match provers.entry(modules) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Prover::new(modules.0, modules.1, settings)?),
            };
            match scope {
                Scope::Changed if prover.is_unchanged(id.name()) => continue,
                Scope::Except(others) if others.contains(&id) => continue,
                _ => {}
            }
            let mut replay = |inputs: &[Input]| {
                proofs.counterexample = referee.replay(&id, &partial(inputs));
                proofs.counterexample.is_some()
            };
            match prover.prove(id.name(), &mut replay) {
                Outcome::Refuted => return Ok(proofs),
                Outcome::Open(reason, position) => {
                    proofs.open.push((id, warning(old, &reason, position)))
                }
                Outcome::Proved => match *self
                    .doubts
                    .entry(id.clone())
                    .or_insert_with(|| doubt(prover, &referee, &id))
                {
                    Some(reason) => proofs.open.push((id, warning(old, reason, None))),
                    None => proofs.proved.push(id),
                },
            }
        }
        proofs.open.extend(referee.other_changes());
        Ok(proofs)
    }
}

/// Anything refines a function that always fails, so that is worth no proof.
fn doubt(prover: &Prover<'_>, referee: &Referee<'_>, id: &FunctionId) -> Option<&'static str> {
    match prover.find_valid_input(id.name(), &mut |inputs| referee.accepts(id, &partial(inputs))) {
        Some(true) => None,
        Some(false) => Some("it has no valid input"),
        None => (!referee.finds_valid_input(id)).then_some("no valid input was found"),
    }
}

fn partial(inputs: &[Input]) -> Vec<PartialInput<'_>> {
    inputs.iter().map(|input| (&input.shape[..], &input.elements[..])).collect()
}

fn warning(function: Op<'_>, reason: &str, position: Option<kerf_ir::Position>) -> Diagnostic {
    let message = one_line(&format!(
        "@{} is not proved: {reason}",
        function.symbol_name().unwrap_or_default()
    ));
    let position = position.or_else(|| function.location().position());
    function.context().with_source_lines(Diagnostic::new(Severity::Warning, message).at(position))
}
