//! Tests that one program refines another: equal wherever the first is defined, and no new error.
//!
//! For each function, `search` finds valid inputs of the reference, `differential` compares the
//! counterpart on them, and `explore` adds more. `judge` passes it only on enough `evidence`.

mod aliasing;
mod case;
mod compare;
mod complete;
mod constants;
mod coverage;
mod dependence;
mod differential;
mod doubt;
mod events;
mod evidence;
mod explore;
mod findings;
mod implementation;
mod input;
mod integers;
mod judge;
mod mutate;
mod output;
mod paths;
mod referee;
mod report;
mod scenario;
mod search;
mod seeds;
mod shrink;
mod symbols;
mod unmatched;
mod values;
mod version;

use std::cell::{Cell, OnceCell};

use kerf_ir::{Diagnostic, Module, Op, Severity, one_line};
use kerf_runtime::{Tensor, TensorRef};

pub use self::complete::complete_inputs;
pub(crate) use self::constants::Constants;
use self::differential::{DifferentialTest, Stop};
use self::findings::Findings;
use self::implementation::{Implementation, are_compatible};
pub(crate) use self::integers::SAFE_INDEX_BITS;
use self::judge::is_same_code;
pub use self::referee::{PartialInput, Referee};
pub use self::report::{Difference, Report, Verdict};
pub use self::symbols::FunctionId;
use self::symbols::{Symbols, is_private};
pub(crate) use self::values::{Distribution, Sampler};
use self::version::Version;
use crate::data::Budget;
use crate::fault::{Cause, Fault};
use crate::function::Function;
use crate::{Limits, Meanings};

/// The most elements that a baseline keeps from one check for the next.
const MAX_CACHED_ELEMENTS: usize = 4 << 20;

/// The steps that the search for one function's inputs takes at most, unless one input needs more.
const MAX_EFFORT: u64 = 20_000_000;
/// What a function with scalable vectors is checked at.
const VSCALES: [i64; 3] = [1, 2, 4];

fn effort(limits: Limits) -> u64 {
    limits.steps.min(MAX_EFFORT)
}

/// Which functions a [`Baseline`] runs, and on what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The same seed gives the same inputs.
    pub seed: u64,
    /// How many inputs to try on each function, of which a costly one gets fewer. With `None` it
    /// gets as many as a fixed budget of steps allows.
    pub inputs: Option<usize>,
    /// Whether a pass needs evidence for every result and effect. Otherwise one will do, which suits
    /// generated programs: they return all that they compute, and no single verdict matters.
    pub judges_each_output: bool,
    /// The limits of one call. The steps also bound the search for one function's inputs.
    pub limits: Limits,
    /// The one function to run. Otherwise all are, less private ones that others call.
    pub entry: Option<String>,
    /// What ops of your own mean. An unknown op without a meaning is treated as an external call.
    pub meanings: Meanings,
}

impl Default for CheckOptions {
    fn default() -> Self {
        let limits =
            Limits { steps: 200_000_000, depth: 1000, memory: Limits::within_quota(1 << 30) };
        Self {
            seed: 0,
            inputs: None,
            judges_each_output: true,
            limits,
            entry: None,
            meanings: Meanings::default(),
        }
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

/// A module whose functions count as right. They are run one at a time, when a check needs them.
pub struct Baseline {
    module: Module,
    options: CheckOptions,
    subjects: Vec<Subject>,
    cached_elements: Cell<usize>,
}

struct Subject {
    id: FunctionId,
    /// The trial of an input that the user gave, or those of a set number of generated ones.
    findings: OnceCell<Findings>,
    is_given: bool,
}

impl Baseline {
    /// Takes a module whose functions are to be run on generated inputs.
    pub fn record(module: Module, options: &CheckOptions) -> kerf_ir::Result<Self> {
        module.verify()?;
        let subject = |(id, _)| Subject { id, findings: OnceCell::new(), is_given: false };
        let symbols = Symbols::new(&module, 1, &options.meanings);
        let subjects =
            symbols.subjects(options.entry.as_deref())?.into_iter().map(subject).collect();
        drop(symbols);
        Ok(Self { module, options: options.clone(), subjects, cached_elements: Cell::new(0) })
    }

    /// Runs one function on the given input. It is an error if that doesn't fit its arguments.
    pub fn record_input(
        module: Module,
        options: &CheckOptions,
        inputs: &[&TensorRef],
    ) -> kerf_ir::Result<Self> {
        let mut baseline = Self::record(module, options)?;
        if baseline.subjects.len() > 1 {
            let message = "there are several functions: say which the input is for";
            return Err(Diagnostic::error(message));
        }
        let symbols = Symbols::new(&baseline.module, 1, &options.meanings);
        for subject in &mut baseline.subjects {
            let Some(op) = symbols.function(&subject.id) else { continue };
            let Ok(version) = Version::new(&symbols, op) else { continue };
            let budget = Budget::new(options.limits);
            let inputs = version.function.import(inputs, &budget);
            let inputs = inputs.map_err(|fault| fault.at(op).to_diagnostic(op.context()))?;
            subject.findings = Findings::of_input(&version, inputs, options.limits).into();
            subject.is_given = true;
        }
        drop(symbols);
        Ok(baseline)
    }

    /// The module that was recorded.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Runs the functions of `after` that have the same names on the same inputs.
    pub fn check(&self, after: &Module, memory: Memory) -> Report {
        self.check_each(after, memory, |_| true).into_iter().map(|(_, verdict)| verdict).collect()
    }

    /// The verdict on each function that `is_wanted`, up to the first that differs.
    pub fn check_each(
        &self,
        after: &Module,
        memory: Memory,
        is_wanted: impl Fn(&FunctionId) -> bool,
    ) -> Vec<(FunctionId, Verdict)> {
        let ([mut old, mut new], mut verdicts) = (self.symbols(after, 1), Vec::new());
        let mut unchanged = Vec::new();
        for subject in self.subjects.iter().filter(|subject| is_wanted(&subject.id)) {
            let Some(op) = old.function(&subject.id) else { continue };
            if is_private(op) && new.lacks(&subject.id) {
                continue;
            }
            let counterpart = new.function(&subject.id);
            let is_scalable =
                old.is_scalable(op) || counterpart.is_some_and(|it| new.is_scalable(it));
            let mut outcome = self.check_one(subject, &old, &new, memory);
            for &vscale in VSCALES[1..].iter().filter(|_| is_scalable && !subject.is_given) {
                if !matches!(outcome, Err(Stop::Differs(_))) {
                    let [old, new] = self.symbols(after, vscale);
                    outcome = combined(outcome, self.check_one(subject, &old, &new, memory));
                }
            }
            if outcome.is_err()
                && counterpart.is_some_and(|it| is_same_code([&old, &new], [op, it]))
            {
                unchanged.push(verdicts.len());
            }
            verdicts.push((subject.id.clone(), verdict(op, outcome)));
            if let Some((_, Verdict::Differs(_))) = verdicts.last() {
                return verdicts;
            }
            [&mut old, &mut new].into_iter().for_each(|it| it.program.forget_bodies());
        }
        // A check in which nothing could be run must not pass.
        if verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Same(_))) {
            for at in unchanged {
                verdicts[at].1 = Verdict::Same(Box::new(Report {
                    functions: 1,
                    unchanged: 1,
                    ..Report::default()
                }));
            }
        }
        if self.options.entry.is_none() {
            let rest = unmatched::verdicts(&old, &new, self.options.limits);
            verdicts.extend(rest.into_iter().filter(|(id, _)| is_wanted(id)));
        }
        verdicts
    }

    fn symbols<'m>(&'m self, after: &'m Module, vscale: i64) -> [Symbols<'m>; 2] {
        [&self.module, after].map(|module| Symbols::new(module, vscale, &self.options.meanings))
    }

    fn check_one<'m>(
        &self,
        subject: &Subject,
        old: &Symbols<'m>,
        new: &Symbols<'m>,
        memory: Memory,
    ) -> Result<Report, Stop> {
        let op = old.function(&subject.id).expect("a subject is a function of the baseline");
        let before = Version::new(old, op).map_err(Stop::NotChecked)?;
        let after = counterpart(&before, &subject.id, new)?;
        self.judge(subject, &before, Implementation::Interpreted(&after), memory)
    }

    /// Checks another engine, which `engine` runs given a function's name and its inputs.
    pub fn check_engine(
        &self,
        mut engine: impl FnMut(&str, &[Tensor]) -> kerf_ir::Result<Vec<Tensor>>,
    ) -> Report {
        let (mut symbols, mut verdicts) =
            (Symbols::new(&self.module, 1, &self.options.meanings), Vec::new());
        for subject in &self.subjects {
            let Some(op) = symbols.function(&subject.id) else { continue };
            let outcome = Version::new(&symbols, op).map_err(Stop::NotChecked).and_then(|before| {
                self.judge(subject, &before, Implementation::Engine(&mut engine), Memory::Lenient)
            });
            verdicts.push(verdict(op, outcome));
            if let Some(Verdict::Differs(_)) = verdicts.last() {
                break;
            }
            symbols.program.forget_bodies();
        }
        verdicts.into_iter().collect()
    }

    /// Whether `after` also differs on the input of a difference that this baseline found.
    pub fn shows(&self, difference: &Difference, after: &Module, memory: Memory) -> bool {
        let ([old, new], id) = (self.symbols(after, difference.vscale), &difference.id);
        let fault = || {
            let before = Version::new(&old, old.function(id)?).ok()?;
            let after = counterpart(&before, id, &new).ok()?;
            let after = Implementation::Interpreted(&after);
            DifferentialTest::new(id, &before, after, memory, self.options.limits)
                .differs(&difference.trial)
        };
        fault().is_some()
    }

    /// Keeps a subject's trials for later checks, while there is room.
    fn cache(&self, subject: &Subject, findings: Findings) {
        let total = self.cached_elements.get() + findings.elements();
        if total <= MAX_CACHED_ELEMENTS {
            self.cached_elements.set(total);
            subject.findings.get_or_init(|| findings);
        }
    }
}

/// The outcome at two values of `vscale`. A program need not be valid at all of them.
fn combined(first: Result<Report, Stop>, second: Result<Report, Stop>) -> Result<Report, Stop> {
    let is_invalid =
        |stop: &Stop| matches!(stop, Stop::NotChecked(fault) if fault.0.cause == Cause::Undefined);
    match (first, second) {
        (Ok(first), Ok(second)) => Ok(Report {
            inputs: first.inputs + second.inputs,
            elements: first.elements + second.elements,
            ..first
        }),
        (_, Err(Stop::Differs(difference))) => Err(Stop::Differs(difference)),
        (Err(stop), other) | (other, Err(stop)) if is_invalid(&stop) => other,
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
    }
}

fn counterpart<'a, 'm>(
    before: &Version<'a, 'm>,
    id: &FunctionId,
    symbols: &'a Symbols<'m>,
) -> Result<Version<'a, 'm>, Stop> {
    let op = symbols.function(id).filter(|op| op.blocks().next().is_some());
    let op = op.ok_or_else(|| {
        Stop::NotRunnable(Fault::new(
            Cause::Unsupported,
            "afterwards no function with a body has its name",
        ))
    })?;
    let declared = if op.is("llvm.func") && !before.function.op.is("llvm.func") {
        before.function.op
    } else {
        op
    };
    let function =
        Function::lowered_from(declared, &symbols.program, op).map_err(Stop::NotRunnable)?;
    let after = Version { symbols, function, original: Some(before.symbols) };
    if !are_compatible(&before.function, &after.function) {
        let reason = "its arguments or results have other types afterwards";
        return Err(Stop::NotChecked(Fault::new(Cause::Unsupported, reason)));
    }
    Ok(after)
}

fn verdict(op: Op<'_>, outcome: Result<Report, Stop>) -> Verdict {
    let warning = |fault: Fault| {
        let name = op.symbol_name().map_or(format!("`{}`", op.name()), |name| format!("@{name}"));
        let fault = fault.at(op).0;
        let message = one_line(&format!("{name} is not checked: {}", fault.message));
        op.context()
            .with_source_lines(Diagnostic::new(Severity::Warning, message).at(fault.position))
    };
    match outcome {
        Ok(report) => Verdict::Same(Box::new(report)),
        Err(Stop::Differs(difference)) => Verdict::Differs(difference),
        Err(Stop::NotChecked(fault)) => Verdict::NotChecked(warning(fault)),
        Err(Stop::NotRunnable(fault)) => Verdict::NotRunnable(warning(fault)),
    }
}
