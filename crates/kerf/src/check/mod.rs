//! Checks each pass of a pipeline by running the program before and after it.
//!
//! [`CheckSemantics`] is the [`Hook`] behind `kerf-opt --check-semantics`. To compare two modules
//! yourself, use [`Baseline`].

mod blame;
pub(crate) mod flags;
mod proofs;
pub(crate) mod replay;
mod span;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use kerf_dialect::Opcode;
pub use kerf_interp::{
    Baseline, CheckOptions, Difference, FunctionId, Limits, Meanings, Memory, Report, Verdict,
};
use kerf_ir::{Diagnostic, Module, Severity, one_line};
use kerf_rewrite::{Hook, Observer, PassReport, Step};
use kerf_runtime::Tensor;

pub use self::blame::Culprit;
use self::span::{Comparison, Passes, Span};
use crate::prove::rewrites::Rewrites;
use crate::prove::{ProveOptions, Tally};

/// How the last warning of a pipeline starts, if something was left unchecked.
pub(crate) const NOT_CHECKED: &str = "not checked: ";
/// The most functions that this warning names.
const MAX_NAMES: usize = 10;

/// Stops a pipeline at the first pass that changes what a function does. Where a pass leaves a
/// function that can't be run, its last runnable version is compared with the next one.
///
/// ```
/// use kerf::check::{CheckError, CheckSemantics};
/// use kerf::{Context, Module, passes::PASSES, rewrite::Pipeline};
///
/// let source = "func.func @same(%x: tensor<4xf32>) -> tensor<4xf32> {
///     %all = tensor.extract_slice %x[0] [4] [1] : tensor<4xf32> to tensor<4xf32>
///     return %all : tensor<4xf32>
/// }";
/// let mut module = Module::parse(&Context::new(), "same.mlir", source)?;
/// let mut check = CheckSemantics::default();
/// let pipeline = Pipeline::parse(PASSES, "kerf-canonicalize")?;
/// pipeline.run_with::<CheckError>(&mut module, &mut [&mut check])?;
/// assert!(check.take_findings()[0].message().contains("keeps the results of 1 function"));
/// # Ok::<(), CheckError>(())
/// ```
#[derive(Default)]
pub struct CheckSemantics {
    options: CheckOptions,
    input: Vec<Tensor>,
    requires_all: bool,
    /// What the solver may spend on one function, if proofs come before tests.
    solver_steps: Option<u64>,
    /// The proofs of the running pass.
    rewrites: Option<Rewrites>,
    tallies: BTreeMap<String, Tally>,
    before: Option<Module>,
    /// Earlier versions of the module, for which some function awaits a runnable counterpart.
    spans: Vec<Span>,
    has_compared: bool,
    /// What has been left unchecked by any pass.
    unchecked: BTreeSet<String>,
    findings: Vec<Diagnostic>,
}

/// Why [`CheckSemantics`] stopped a pipeline.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A pass changed a result or added an error.
    #[error("{0}")]
    Differs(Box<Miscompile>),
    /// A function could not be checked, and all had to be.
    #[error("{0} is not fully checked")]
    Undecided(String),
    /// A pass failed.
    #[error(transparent)]
    Failed(#[from] Diagnostic),
}

/// A pass that does not keep a program's meaning.
#[derive(Debug)]
#[non_exhaustive]
pub struct Miscompile {
    /// The pass's name.
    pub pass: String,
    /// The passes before it that may be at fault too, since their results can't be run.
    pub earlier_passes: Vec<String>,
    /// The function, its input, and what differs.
    pub difference: Difference,
    /// The application of a pattern that did it, if the pass is built on Kerf's driver.
    pub culprit: Option<Culprit>,
    /// The module before the pass, and before those earlier ones.
    pub before: Module,
    /// The module after the pass.
    pub after: Module,
    /// The rules that the pass was held to.
    pub memory: Memory,
}

impl CheckSemantics {
    /// A hook that finds inputs as `options` say.
    pub fn new(options: CheckOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same hook, which uses one tensor per argument in place of generated inputs.
    #[must_use]
    pub fn with_input(self, input: Vec<Tensor>) -> Self {
        Self { input, ..self }
    }

    /// The same hook, for which a function that it can't check is an error.
    #[must_use]
    pub fn requiring_all(self, requires_all: bool) -> Self {
        Self { requires_all, ..self }
    }

    /// The same hook, which proves each pass and each rewrite, and only tests what it can't prove.
    #[must_use]
    pub fn proving(self, options: &ProveOptions) -> Self {
        Self { solver_steps: Some(options.solver_steps), ..self }
    }

    /// How the applications of each pattern have been checked so far, if the hook is proving.
    pub fn tallies(&self) -> &BTreeMap<String, Tally> {
        &self.tallies
    }

    /// Takes a remark for each pass that passed, and a warning for each function left unchecked.
    pub fn take_findings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.findings)
    }

    fn check(&mut self, step: &Step, before: Module, after: &Module) -> Result<(), CheckError> {
        let (mut all_waiting, has_lowered) =
            (HashSet::new(), self.spans.iter().any(|span| !span.lowered.is_empty()));
        for mut span in std::mem::take(&mut self.spans) {
            let waiting = span.followed();
            let comparison = span.extend(step, after, |id| waiting.contains(id));
            self.report(span, comparison.map_err(CheckError::Differs)?)?;
            all_waiting.extend(waiting);
        }
        // What lowering has made is checked through the functions that it was made from.
        let made = before
            .op()
            .descendants()
            .into_iter()
            .filter(|op| has_lowered && op.is(Opcode::LlvmFunc));
        let made: HashSet<_> = made.filter_map(|op| op.symbol_name().map(str::to_owned)).collect();
        if self.options.entry.is_some() && !all_waiting.is_empty() {
            return Ok(());
        }
        let is_new = |id: &FunctionId| !all_waiting.contains(id) && !made.contains(id.name());
        let proved = self.prove(step, &before, after, is_new)?;
        let mut span = Span::new(record(before, &self.options, &self.input)?);
        let comparison = span.extend(step, after, |id| is_new(id) && !proved.contains(id));
        let comparison = comparison.map_err(CheckError::Differs)?;
        let verdicts =
            comparison.report.functions + comparison.unchecked.len() + span.waiting.len();
        if verdicts + proved.len() == 0 && all_waiting.is_empty() {
            return self.leave_unchecked(span.passes().to_string(), "there is no function to run");
        }
        self.report(span, comparison)
    }

    /// Says what a comparison found, and keeps the span if a function still waits.
    fn report(&mut self, span: Span, comparison: Comparison) -> Result<(), CheckError> {
        let Comparison { report, unchecked } = comparison;
        let passes = span.passes().to_string();
        if report.functions > 0 {
            self.has_compared = true;
            let how = if self.solver_steps.is_some() { "is tested, and " } else { "" };
            self.say(Severity::Remark, format!("{passes} {how}keeps the results of {report}"));
        }
        self.spans.extend((!span.followed().is_empty()).then_some(span));
        self.warn(passes, unchecked)
    }

    /// Gives up on the functions that still wait, and sums up what was not checked.
    fn finish(&mut self) -> Result<(), CheckError> {
        let spans = std::mem::take(&mut self.spans);
        let mut outcome = spans
            .into_iter()
            .try_for_each(|span| self.warn(span.passes().to_string(), span.waiting));
        if !std::mem::take(&mut self.has_compared) && self.unchecked.is_empty() {
            outcome = self.leave_unchecked(
                "the pipeline".into(),
                "it has no pass that the interpreter can follow",
            );
        }
        let names = Vec::from_iter(std::mem::take(&mut self.unchecked));
        if !names.is_empty() && outcome.is_ok() {
            let (shown, others) = names.split_at(names.len().min(MAX_NAMES));
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            self.say(Severity::Warning, format!("{NOT_CHECKED}{}{more}", shown.join(", ")));
        }
        outcome
    }

    fn warn(
        &mut self,
        passes: String,
        unchecked: Vec<(FunctionId, Diagnostic)>,
    ) -> Result<(), CheckError> {
        let is_undecided = self.requires_all && !unchecked.is_empty();
        for (id, warning) in unchecked {
            self.unchecked.insert(format!("@{}", one_line(id.name())));
            let message = format!("around {passes}, {}", warning.message());
            self.findings.push(warning.with_message(message));
        }
        if is_undecided { Err(CheckError::Undecided(passes)) } else { Ok(()) }
    }

    fn leave_unchecked(&mut self, passes: String, reason: &str) -> Result<(), CheckError> {
        self.say(Severity::Warning, format!("{passes} is not checked: {reason}"));
        self.unchecked.insert(passes.clone());
        if self.requires_all { Err(CheckError::Undecided(passes)) } else { Ok(()) }
    }

    fn say(&mut self, severity: Severity, text: String) {
        self.findings.push(Diagnostic::new(severity, text));
    }
}

fn memory_rules(step: &Step) -> Memory {
    if step.is_upstream() { Memory::Lenient } else { Memory::Strict }
}

/// Generates inputs unless one is given.
pub(crate) fn record(
    module: Module,
    options: &CheckOptions,
    input: &[Tensor],
) -> kerf_ir::Result<Baseline> {
    match &input.iter().map(|tensor| &**tensor).collect::<Vec<_>>()[..] {
        [] => Baseline::record(module, options),
        views => Baseline::record_input(module, options, views),
    }
}

/// Compares `after`, which `step` made of `before`, with a baseline from then or earlier.
pub(crate) fn check_step(
    baseline: &Baseline,
    step: &Step,
    before: &Module,
    after: &Module,
) -> Result<Report, Box<Miscompile>> {
    let memory = memory_rules(step);
    let mut report = baseline.check(after, memory);
    let Some(difference) = report.difference.take() else { return Ok(report) };
    let culprit = blame::find(step, before, |module| baseline.shows(&difference, module, memory));
    let (pass, before, after) = (step.name().to_owned(), before.clone(), after.clone());
    let earlier_passes = Vec::new();
    Err(Box::new(Miscompile { pass, earlier_passes, difference, culprit, before, after, memory }))
}

impl<E: From<CheckError>> Hook<E> for CheckSemantics {
    fn observer(&mut self) -> Option<&mut dyn Observer> {
        self.rewrites.as_mut().map(|rewrites| rewrites as &mut dyn Observer)
    }

    fn before_pass(&mut self, step: &Step, module: &Module) -> Result<(), E> {
        self.rewrites = self.solver_steps.map(|solver_steps| {
            let options = ProveOptions {
                solver_steps,
                memory: memory_rules(step),
                check: self.options.clone(),
            };
            Rewrites::new(options, module)
        });
        self.before = Some(module.clone());
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, _: &PassReport) -> Result<(), E> {
        Ok(self.before.take().map_or(Ok(()), |before| self.check(step, before, module))?)
    }

    fn after_pipeline(&mut self, _: &Module) -> Result<(), E> {
        Ok(self.finish()?)
    }
}

impl Miscompile {
    /// The pass, the function and the difference, with the pattern in a note.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let Difference { function, diagnostic, .. } = &self.difference;
        let function = &one_line(function);
        let passes = Passes(self.earlier_passes.iter().chain([&self.pass]).cloned().collect());
        let message = format!("{passes} changes @{function}: {}", diagnostic.message());
        let notes = self.culprit.iter().flat_map(|culprit| culprit.notes(function));
        notes.fold(diagnostic.clone().with_message(message), Diagnostic::with_note)
    }
}

impl fmt::Display for Miscompile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_diagnostic().fmt(f)
    }
}
