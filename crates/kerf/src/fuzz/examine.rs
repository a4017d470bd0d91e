//! Takes one program through the passes and the JIT.

use std::collections::HashMap;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use kerf_engine::{Function, Options};
use kerf_interp::{Baseline, CheckOptions, Difference, Memory, Report};
use kerf_ir::{Context, Diagnostic, Module, Severity, one_line};
use kerf_passes::TO_LLVM;
use kerf_rewrite::{Pipeline, Step};

use super::Passing;
use crate::check::check_step;
use crate::check::replay::describe_input;
use crate::reduce;
use crate::tool::child::{self, Ending};

pub(crate) struct Examiner {
    pub compiler: Compiler,
    pub options: CheckOptions,
}

/// What is under test.
pub(crate) enum Compiler {
    Passes {
        pipeline: Pipeline,
        runs_jit: bool,
    },
    /// Any tool that reads MLIR and prints MLIR.
    Command {
        words: Vec<OsString>,
        timeout: Duration,
    },
}

pub(crate) enum Finding {
    Agreed { inputs: usize },
    Undecided(Diagnostic),
    Fault(Fault),
}

pub(crate) struct Fault {
    /// The same for faults that likely have one cause.
    pub kind: String,
    pub diagnostic: Diagnostic,
    stage: usize,
}

impl Examiner {
    pub fn examine(&self, original: &Module, passings: &[Passing]) -> Finding {
        match self.compare(original, passings, None) {
            Ok(inputs) => Finding::Agreed { inputs },
            Err(finding) => finding,
        }
    }

    /// Whether a program has a fault of the same kind. Only that fault's stage is examined.
    pub fn shows(&self, fault: &Fault, program: &Module, passings: &[Passing]) -> bool {
        let outcome = self.compare(program, passings, Some(fault.stage));
        matches!(outcome, Err(Finding::Fault(other)) if other.kind == fault.kind)
    }

    /// Stages are numbered by their steps, and the JIT comes after those.
    fn compare(
        &self,
        original: &Module,
        passings: &[Passing],
        only: Option<usize>,
    ) -> Result<usize, Finding> {
        let baseline =
            Baseline::record(original.clone(), &self.options).map_err(Finding::Undecided)?;
        let (pipeline, runs_jit) = match &self.compiler {
            Compiler::Passes { pipeline, runs_jit } => (pipeline, *runs_jit),
            Compiler::Command { words, timeout } => return run_command(&baseline, words, *timeout),
        };
        // Machine code is a better test of the last stage, and a quicker one.
        let steps =
            pipeline.steps().iter().take_while(|step| !runs_jit || step.name() != TO_LLVM.name());
        let (mut module, mut inputs, jit) = (original.clone(), 0, steps.clone().count());
        // A lack of evidence at one stage is no reason to miss a fault at a later one.
        let mut doubt = None;
        for (stage, step) in steps.enumerate().filter(|_| only != Some(jit)) {
            let baseline = only.is_none_or(|only| only == stage).then_some(&baseline);
            match guarded(stage, step.name(), || run_step(baseline, step, &mut module)) {
                Ok(count) => inputs = count,
                Err(finding @ Finding::Undecided(_)) => doubt = doubt.or(Some(finding)),
                Err(fault) => return Err(fault),
            }
            if only == Some(stage) {
                return Ok(inputs);
            }
        }
        if runs_jit {
            guarded(jit, Passing::Dense.stage(), || run_compiled(&baseline, passings))?;
        }
        doubt.map_or(Ok(inputs), Err)
    }
}

fn run_compiled(baseline: &Baseline, passings: &[Passing]) -> Result<(), Finding> {
    let mut functions = HashMap::new();
    for &passing in passings {
        let mut report = baseline.check_engine(|name, inputs| {
            if !functions.contains_key(name) {
                let mut options = Options::default();
                (options.entry, options.threads) = (Some(name.to_owned()), Some(2));
                functions.insert(
                    name.to_owned(),
                    Function::compile(baseline.module().clone(), &options)?,
                );
            }
            passing.call(&functions[name], inputs)
        });
        if let Some(difference) = report.difference.take() {
            let (stage, found) = (passing.stage(), &difference.diagnostic);
            let message =
                format!("{stage} changes @{}: {}", one_line(&difference.function), found.message());
            return Err(differs(stage, &difference, found.clone().with_message(message)));
        }
        passed(report)?;
    }
    Ok(())
}

fn run_command(
    baseline: &Baseline,
    words: &[OsString],
    timeout: Duration,
) -> Result<usize, Finding> {
    const STAGE: &str = "the command";
    let run = child::run_on(words, &reduce::text_of(baseline.module()), timeout);
    let run = run.map_err(|failure| {
        Finding::Undecided(failure.diagnostic.unwrap_or_else(|| Diagnostic::error(STAGE)))
    })?;
    if run.ending != Ending::Exit(0) {
        let said = run
            .stderr
            .lines()
            .find_map(|line| Some(line.split_once("error: ")?.1))
            .or(run.stderr.lines().next());
        let how =
            if run.crashed() { "it crashes".to_owned() } else { format!("it {}", run.ending) };
        return Err(failed(
            STAGE,
            Diagnostic::error(one_line(said.filter(|_| !run.crashed()).unwrap_or(&how))),
        ));
    }
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let after = Module::parse(&context, "<output>", run.stdout)
        .map_err(|error| failed("reading its output", error))?;
    let mut report = baseline.check(&after, Memory::Lenient);
    let Some(difference) = report.difference.take() else { return passed(report) };
    let found = &difference.diagnostic;
    let message =
        format!("{STAGE} changes @{}: {}", one_line(&difference.function), found.message());
    Err(differs(
        STAGE,
        &difference,
        after.context().with_source_lines(found.clone().with_message(message)),
    ))
}

fn run_step(
    baseline: Option<&Baseline>,
    step: &Step,
    module: &mut Module,
) -> Result<usize, Finding> {
    let before = module.clone();
    step.run(module, &mut ())
        .and_then(|_| module.verify())
        .map_err(|it| failed(step.name(), it))?;
    let Some(baseline) = baseline else { return Ok(0) };
    match check_step(baseline, step, &before, module) {
        Ok(report) => passed(report),
        Err(fault) => {
            let pattern = fault.culprit.as_ref().map(|culprit| format!(", {}", culprit.pattern));
            let stage = format!("{}{}", fault.pass, pattern.unwrap_or_default());
            Err(differs(&stage, &fault.difference, fault.to_diagnostic()))
        }
    }
}

fn passed(mut report: Report) -> Result<usize, Finding> {
    if report.passed() {
        return Ok(report.inputs);
    }
    let nothing = || Diagnostic::new(Severity::Warning, "there is no function to check");
    Err(Finding::Undecided(report.unchecked.pop().unwrap_or_else(nothing)))
}

fn differs(stage: &str, difference: &Difference, diagnostic: Diagnostic) -> Finding {
    let message = difference.diagnostic.message();
    let symptom =
        if message.contains(", and is now ") { "a result differs".into() } else { gist(message) };
    let diagnostic = diagnostic.with_note(describe_input(difference));
    Finding::Fault(Fault { kind: format!("{stage}: {symptom}"), diagnostic, stage: 0 })
}

fn failed(stage: &str, error: Diagnostic) -> Finding {
    let (kind, message) = (gist(error.message()), format!("{stage} fails: {}", error.message()));
    Finding::Fault(Fault {
        kind: format!("{stage}: {kind}"),
        diagnostic: error.with_message(message),
        stage: 0,
    })
}

/// Makes a panic a fault, and notes the number of its stage in any fault.
fn guarded<T>(
    stage: usize,
    name: &str,
    work: impl FnOnce() -> Result<T, Finding>,
) -> Result<T, Finding> {
    let mut outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(failed(name, Diagnostic::error(format!("it panics: {text}"))))
    });
    if let Err(Finding::Fault(fault)) = &mut outcome {
        fault.stage = stage;
    }
    outcome
}

/// The start of a message, without its numbers and types.
fn gist(message: &str) -> String {
    let words = message
        .split_whitespace()
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit() || "<?".contains(c)));
    words.take(14).collect::<Vec<_>>().join(" ")
}
