//! Takes one program through the passes and the JIT.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kerf_engine::{Function, Options};
use kerf_interp::{Baseline, CheckOptions, Difference, Report};
use kerf_ir::{Diagnostic, Module, Severity};
use kerf_passes::TO_LLVM;
use kerf_rewrite::{Pipeline, Step};

use super::Passing;
use crate::check::check_step;
use crate::check::replay::describe_input;

pub(crate) struct Examiner {
    pub pipeline: Pipeline,
    pub options: CheckOptions,
    pub runs_jit: bool,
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
}

impl Examiner {
    pub fn examine(&self, original: &Module, passings: &[Passing]) -> Finding {
        match self.compare(original, passings) {
            Ok(inputs) => Finding::Agreed { inputs },
            Err(finding) => finding,
        }
    }

    fn compare(&self, original: &Module, passings: &[Passing]) -> Result<usize, Finding> {
        let baseline =
            Baseline::record(original.clone(), &self.options).map_err(Finding::Undecided)?;
        let (mut module, mut inputs) = (original.clone(), 0);
        for step in self.pipeline.steps().iter().take_while(|step| step.name() != TO_LLVM.name()) {
            inputs = guarded(step.name(), || run_step(&baseline, step, &mut module))?;
        }
        if self.runs_jit {
            guarded(Passing::Dense.stage(), || run_compiled(&baseline, passings))?;
        }
        Ok(inputs)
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
            let message = format!("{stage} changes @{}: {}", difference.function, found.message());
            return Err(differs(stage, &difference, found.clone().with_message(message)));
        }
        passed(report)?;
    }
    Ok(())
}

fn run_step(baseline: &Baseline, step: &Step, module: &mut Module) -> Result<usize, Finding> {
    let before = module.clone();
    step.run(module, &mut ())
        .and_then(|_| module.verify())
        .map_err(|it| failed(step.name(), it))?;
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
        if message.starts_with("result") { "a result differs".into() } else { gist(message) };
    let diagnostic = diagnostic.with_note(describe_input(difference));
    Finding::Fault(Fault { kind: format!("{stage}: {symptom}"), diagnostic })
}

fn failed(stage: &str, error: Diagnostic) -> Finding {
    let (kind, message) = (gist(error.message()), format!("{stage} fails: {}", error.message()));
    Finding::Fault(Fault {
        kind: format!("{stage}: {kind}"),
        diagnostic: error.with_message(message),
    })
}

fn guarded<T>(stage: &str, work: impl FnOnce() -> Result<T, Finding>) -> Result<T, Finding> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(failed(stage, Diagnostic::error(format!("it panics: {text}"))))
    })
}

/// The start of a message, without its numbers and types.
fn gist(message: &str) -> String {
    let words = message
        .split_whitespace()
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit() || "<?".contains(c)));
    words.take(14).collect::<Vec<_>>().join(" ")
}
