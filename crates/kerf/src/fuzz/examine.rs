//! Takes one program through the passes and the JIT.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kerf_interp::{Baseline, CheckOptions, Difference, Report};
use kerf_ir::{Diagnostic, Module, Severity};
use kerf_rewrite::{Pipeline, Step};

use crate::check::replay::describe_input;
use crate::check::{LAST_STAGE, check_step};

pub(crate) struct Examiner {
    pub pipeline: Pipeline,
    pub options: CheckOptions,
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
    pub fn examine(&self, original: &Module) -> Finding {
        match self.compare(original) {
            Ok(inputs) => Finding::Agreed { inputs },
            Err(finding) => finding,
        }
    }

    fn compare(&self, original: &Module) -> Result<usize, Finding> {
        let baseline =
            Baseline::record(original.clone(), &self.options).map_err(Finding::Undecided)?;
        let (mut module, mut inputs) = (original.clone(), 0);
        for step in self.pipeline.steps().iter().take_while(|step| step.name() != LAST_STAGE) {
            inputs = guarded(step.name(), || run_step(&baseline, step, &mut module))?;
        }
        Ok(inputs)
    }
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
    let (kind, message) = (gist(error.message()), format!("`{stage}` fails: {}", error.message()));
    Finding::Fault(Fault {
        kind: format!("{stage}: {kind}"),
        diagnostic: error.with_message(message),
    })
}

fn guarded(stage: &str, work: impl FnOnce() -> Result<usize, Finding>) -> Result<usize, Finding> {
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
    words.take(10).collect::<Vec<_>>().join(" ")
}
