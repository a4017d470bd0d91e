//! Checks each pass of a pipeline by running the program before and after it.
//!
//! [`CheckSemantics`] is the [`Hook`] behind `kerf-opt --check-semantics`. To compare two modules
//! yourself, use [`Baseline`].

mod blame;
pub(crate) mod flags;
pub(crate) mod replay;

use std::fmt;

pub use kerf_interp::{Baseline, CheckOptions, Difference, Limits, Memory, Report};
use kerf_ir::{Diagnostic, Module, Severity, one_line};
use kerf_passes::TO_LLVM;
use kerf_rewrite::{Hook, Observer, PassReport, Step};
use kerf_runtime::Tensor;

pub use self::blame::Culprit;

/// Stops a pipeline at the first pass that changes what a function does.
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
    before: Option<Module>,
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
    #[error("`{0}` is not fully checked")]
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
    /// The function, its input, and what differs.
    pub difference: Difference,
    /// The application of a pattern that did it, if the pass is built on Kerf's driver.
    pub culprit: Option<Culprit>,
    /// The module before the pass.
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

    /// Takes a remark for each pass that passed, and a warning for each function left unchecked.
    pub fn take_findings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.findings)
    }

    fn check(&mut self, step: &Step, before: Module, after: &Module) -> Result<(), CheckError> {
        let pass = step.name();
        let mut say = |severity, text: String| self.findings.push(Diagnostic::new(severity, text));
        if pass == TO_LLVM.name() {
            say(
                Severity::Remark,
                format!("`{pass}` is not checked: the interpreter stops short of LLVM"),
            );
            return Ok(());
        }
        let baseline = record(before, &self.options, &self.input)?;
        let report =
            check_step(&baseline, step, baseline.module(), after).map_err(CheckError::Differs)?;
        if report.functions > 0 {
            say(Severity::Remark, format!("`{pass}` keeps the results of {report}"));
        } else if report.unchecked.is_empty() {
            say(Severity::Warning, format!("`{pass}` is not checked: there is no function to run"));
        }
        let is_undecided = self.requires_all && !report.passed();
        self.findings.extend(report.unchecked.into_iter().map(|warning| {
            let message = format!("around `{pass}`, {}", warning.message());
            warning.with_message(message)
        }));
        if is_undecided { Err(CheckError::Undecided(pass.to_owned())) } else { Ok(()) }
    }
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
    let memory = if step.is_upstream() { Memory::Lenient } else { Memory::Strict };
    let mut report = baseline.check(after, memory);
    let Some(difference) = report.difference.take() else { return Ok(report) };
    let culprit = blame::find(step, before, |module| baseline.shows(&difference, module, memory));
    let (pass, before, after) = (step.name().to_owned(), before.clone(), after.clone());
    Err(Box::new(Miscompile { pass, difference, culprit, before, after, memory }))
}

impl Observer for CheckSemantics {
    fn is_watching(&self) -> bool {
        false
    }
}

impl<E: From<CheckError>> Hook<E> for CheckSemantics {
    fn before_pass(&mut self, _: &Step, module: &Module) -> Result<(), E> {
        self.before = Some(module.clone());
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, module: &Module, _: &PassReport) -> Result<(), E> {
        Ok(self.before.take().map_or(Ok(()), |before| self.check(step, before, module))?)
    }
}

impl Miscompile {
    /// The pass, the function and the difference, with the pattern in a note.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let Difference { function, diagnostic, .. } = &self.difference;
        let function = &one_line(function);
        let message = format!("`{}` changes @{function}: {}", self.pass, diagnostic.message());
        let notes = self.culprit.iter().flat_map(|culprit| culprit.notes(function));
        notes.fold(diagnostic.clone().with_message(message), Diagnostic::with_note)
    }
}

impl fmt::Display for Miscompile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_diagnostic().fmt(f)
    }
}
