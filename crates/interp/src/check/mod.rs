//! Tests that one program refines another: equal wherever the first is defined, and no new error.

mod candidate;
mod compare;
mod contest;
mod landmarks;
mod recipe;
mod report;
mod search;
mod shrink;
mod values;

use std::rc::Rc;

use kerf_ir::{Attribute, Diagnostic, Module, Op, Severity, one_line};
use kerf_runtime::{Tensor, TensorRef};
use rustc_hash::FxHashSet;

use self::contest::{Contest, Verdict};
use self::recipe::{Recipe, Space};
pub use self::report::{Difference, Report};
use self::search::{Findings, Search};
use crate::Limits;
use crate::data::{Array, Budget};
use crate::exchange::export;
use crate::fault::{Cause, Fault, Result};
use crate::machine::Mode;
use crate::program::Program;
use crate::run::{Effects, Function};

/// Which functions a [`Baseline`] runs, and on what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The same seed gives the same inputs.
    pub seed: u64,
    /// How many inputs to try on each function. A costly one gets fewer.
    pub inputs: usize,
    /// The limits of one call. The steps also bound the search for one function's inputs.
    pub limits: Limits,
    /// The one function to run. Otherwise all are, less private ones that others call.
    pub entry: Option<String>,
}

impl Default for CheckOptions {
    fn default() -> Self {
        let limits =
            Limits { steps: 20_000_000, depth: 1000, memory: Limits::within_quota(1 << 30) };
        Self { seed: 0, inputs: 32, limits, entry: None }
    }
}

/// What a program on memrefs owes to its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// It may leak, and write to an argument that was a tensor, as upstream's bufferization does.
    Lenient,
    /// It may do neither.
    Strict,
}

/// What a module's functions do on a set of inputs.
pub struct Baseline {
    module: Module,
    options: CheckOptions,
    subjects: Vec<Subject>,
}

struct Subject {
    /// Its number among the module's functions.
    function: usize,
    findings: Findings,
}

/// A valid call of the baseline.
struct Trial {
    /// `None` for inputs that the user gave.
    recipe: Option<Recipe>,
    inputs: Vec<Rc<Array>>,
    effects: Effects,
    steps: u64,
}

impl Trial {
    fn new(
        function: &Function<'_, '_>,
        recipe: Option<Recipe>,
        inputs: Vec<Rc<Array>>,
        budget: &Budget,
    ) -> Result<Self> {
        let effects =
            function.call(&inputs, budget, Mode { tracks_slack: true, is_awkward: false })?;
        Ok(Self { recipe, inputs, effects, steps: budget.steps_taken() })
    }

    fn from_recipe(
        function: &Function<'_, '_>,
        space: &Space,
        recipe: &Recipe,
        budget: &Budget,
    ) -> Result<Self> {
        Self::new(function, Some(recipe.clone()), space.make(recipe, budget)?, budget)
    }

    fn has_inputs_of(&self, other: &Self) -> bool {
        let same =
            |(a, b): (&Rc<Array>, &Rc<Array>)| a.shape == b.shape && a.elements == b.elements;
        self.inputs.iter().zip(&other.inputs).all(same)
    }

    fn tensors(&self, function: &Function<'_, '_>) -> Result<Vec<Tensor>> {
        self.inputs.iter().zip(&function.arguments).map(|(input, &ty)| export(input, ty)).collect()
    }
}

impl Baseline {
    /// Searches for valid inputs of each function, and runs it on them.
    pub fn record(module: Module, options: &CheckOptions) -> kerf_ir::Result<Self> {
        Self::new(module, options, |function| {
            let space = Space::new(function);
            Ok(space.map(|space| Search::new(function, &space, options).run()))
        })
    }

    /// Runs one function on the given input. It is an error if that doesn't fit its arguments.
    pub fn record_input(
        module: Module,
        options: &CheckOptions,
        inputs: &[&TensorRef],
    ) -> kerf_ir::Result<Self> {
        if chosen_functions(&module, options).len() > 1 {
            return Err(Diagnostic::error(
                "there are several functions: say which the input is for",
            ));
        }
        Self::new(module, options, |function| {
            let budget = Budget::new(options.limits);
            let trial = Trial::new(function, None, function.import(inputs, &budget)?, &budget);
            let findings =
                trial.map(|trial| Findings { trials: vec![trial], ..Findings::default() });
            Ok(findings.map_err(search::explain))
        })
    }

    /// The outer error of `find` ends the check, and the inner one leaves a function unchecked.
    fn new(
        module: Module,
        options: &CheckOptions,
        find: impl Fn(&Function<'_, '_>) -> Result<Result<Findings>>,
    ) -> kerf_ir::Result<Self> {
        let (chosen, functions) = (chosen_functions(&module, options), module.functions());
        if let Some(entry) = options.entry.as_ref().filter(|_| chosen.is_empty()) {
            return Err(Diagnostic::error(format!("there is no function @{entry} with a body")));
        }
        let subject = |function: usize| {
            let (program, op) = (Program::new(&module), functions[function]);
            let found = Function::new(&program, op).map_or_else(|gap| Ok(Err(gap)), |it| find(&it));
            let found = found.map_err(|fault| fault.at(op).to_diagnostic(module.context()))?;
            let findings =
                found.unwrap_or_else(|gap| Findings { gap: Some(gap), ..Findings::default() });
            Ok(Subject { function, findings })
        };
        let subjects = chosen.into_iter().map(subject).collect::<kerf_ir::Result<_>>()?;
        Ok(Self { module, options: options.clone(), subjects })
    }

    /// The module that was recorded.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Runs the functions of `after` that have the same names on the same inputs.
    pub fn check(&self, after: &Module, memory: Memory) -> Report {
        let (program, functions) = (Program::new(after), after.functions());
        self.report(|before, subject| {
            let Some(op) = counterpart(before.op, &functions) else {
                let gone = Fault::new(Cause::Unsupported, "afterwards no `func.func` has its name");
                return if is_private(before.op) { Ok(Verdict::Removed) } else { Err(gone) };
            };
            let after = Function::new(&program, op)?;
            let mut call = candidate::interpreted(before, &after, self.options.limits)?;
            self.contest(before, &mut call, memory).judge(subject)
        })
    }

    /// Checks another engine, which `engine` runs given a function's name and its inputs.
    pub fn check_engine(
        &self,
        mut engine: impl FnMut(&str, &[Tensor]) -> kerf_ir::Result<Vec<Tensor>>,
    ) -> Report {
        self.report(|before, subject| {
            let mut call = candidate::external(before, &mut engine, self.options.limits);
            self.contest(before, &mut call, Memory::Lenient).judge(subject)
        })
    }

    /// Whether `after` also differs on the input of a difference that this baseline found.
    pub fn shows(&self, difference: &Difference, after: &Module, memory: Memory) -> bool {
        let (old, new) = (Program::new(&self.module), Program::new(after));
        let fault = || {
            let before =
                Function::new(&old, *self.module.functions().get(difference.number)?).ok()?;
            let after = Function::new(&new, counterpart(before.op, &after.functions())?).ok()?;
            let mut call = candidate::interpreted(&before, &after, self.options.limits).ok()?;
            self.contest(&before, &mut call, memory).differs(&difference.trial)
        };
        fault().is_some()
    }

    fn contest<'a, 'm>(
        &self,
        function: &'a Function<'a, 'm>,
        candidate: &'a mut dyn FnMut(&Trial) -> Result<Effects>,
        memory: Memory,
    ) -> Contest<'a, 'm> {
        Contest { function, candidate, memory, limits: self.options.limits }
    }

    fn report(
        &self,
        mut judge: impl FnMut(&Function<'_, '_>, &Subject) -> Result<Verdict>,
    ) -> Report {
        let (program, functions) = (Program::new(&self.module), self.module.functions());
        let mut report = Report::default();
        for subject in &self.subjects {
            let op = functions[subject.function];
            match Function::new(&program, op).and_then(|function| judge(&function, subject)) {
                Ok(Verdict::Same(tally)) => {
                    report.functions += 1;
                    report.inputs += subject.findings.trials.len();
                    report.elements += tally.compared;
                    report.unreached += subject.findings.unreached;
                }
                Ok(Verdict::Differs(difference)) => {
                    return Report { difference: Some(*difference), ..report };
                }
                Ok(Verdict::Removed) => {}
                Err(fault) => report.unchecked.push(not_checked(op, fault)),
            }
        }
        report
    }
}

/// The function with the same name; where nested modules repeat a name, the one in the same place.
fn counterpart<'m>(function: Op<'_>, among: &[Op<'m>]) -> Option<Op<'m>> {
    let name = function.symbol_name();
    let earlier = function.module().functions().into_iter().take_while(|&op| op != function);
    let earlier = earlier.filter(|op| op.symbol_name() == name).count();
    among.iter().copied().filter(|op| op.symbol_name() == name).nth(earlier)
}

fn not_checked(function: Op<'_>, fault: Fault) -> Diagnostic {
    let name = function.symbol_name().unwrap_or_default();
    let fault = fault.at(function).0;
    let message = one_line(&format!("@{name} is not checked: {}", fault.message));
    function
        .context()
        .with_source_lines(Diagnostic::new(Severity::Warning, message).at(fault.position))
}

fn is_private(function: Op<'_>) -> bool {
    function.attribute("sym_visibility").and_then(Attribute::as_str) == Some("private")
}

/// A private function is checked through its callers, since a pass may fit it to them.
fn chosen_functions(module: &Module, options: &CheckOptions) -> Vec<usize> {
    let (functions, mut called) = (module.functions(), FxHashSet::default());
    for function in &functions {
        function.walk(|op| {
            let callee = op.is("func.call").then(|| op.attribute("callee")?.as_str()).flatten();
            called.extend(callee.filter(|&callee| Some(callee) != function.symbol_name()));
        });
    }
    let is_chosen = |function: Op<'_>| {
        let name = function.symbol_name().unwrap_or_default();
        let is_helper = is_private(function) && called.contains(name);
        function.region(0).entry().is_some()
            && options.entry.as_ref().map_or(!is_helper, |entry| entry == name)
    };
    (0..functions.len()).filter(|&number| is_chosen(functions[number])).collect()
}
