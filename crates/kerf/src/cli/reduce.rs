//! `kerf reduce`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use kerf_interp::{Baseline, CheckOptions, Memory};
use kerf_ir::{Context, Diagnostic, Module, Severity};

use crate::reduce;
use crate::tool::child::{self, Ending, Finished};
use crate::tool::{self, Failure, Output, Status, quote};

/// Shrink a file, always valid, while a command still fails on it
///
/// Without --error, --crash or --differs, the command must keep ending as it first did.
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The MLIR file that shows the failure
    file: PathBuf,
    /// Where to keep the smallest file so far
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The command must keep printing this text to standard error, or while it fails
    #[arg(long, value_name = "TEXT", group = "goal", allow_hyphen_values = true)]
    error: Option<String>,
    /// The command must keep crashing
    #[arg(long, group = "goal")]
    crash: bool,
    /// The command must keep printing a program with other results, or exiting with status 3
    #[arg(long, group = "goal")]
    differs: bool,
    /// The time limit of each try; one that reaches it does not show the failure
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = child::parse_seconds)]
    timeout: Duration,
    /// The command; `{}` stands for the file, which is also its standard input
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    tool::refuse_overwriting(&[&arguments.file], &[&arguments.output])?;
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let module = Module::read(&context, &arguments.file)?;
    let judge = Judge { arguments };

    let text = reduce::text_of(&module);
    let first = judge.run(&text)?;
    if !judge.shows_failure(&module, &first, first.ending)? {
        return Err(judge.no_failure(&first));
    }
    let mut progress = Progress::start(&arguments.output, &text, &module)?;
    let outcome = reduce::shrink(&module, &mut |text, module| {
        let shows_failure = judge.shows_failure(module, &judge.run(text)?, first.ending)?;
        progress.record(shows_failure.then_some((text, module)))?;
        Ok(shows_failure)
    });
    progress.finish(outcome.is_ok())?;
    outcome.map(drop)
}

/// Runs the user's command and reads its verdict.
struct Judge<'a> {
    arguments: &'a Arguments,
}

impl Judge<'_> {
    fn run(&self, text: &str) -> Result<Finished, Failure> {
        child::run_on(&self.arguments.command, text, self.arguments.timeout)
    }

    fn shows_failure(
        &self,
        module: &Module,
        run: &Finished,
        first: Ending,
    ) -> Result<bool, Failure> {
        let failed = run.ending != Ending::Exit(0);
        Ok(match self.arguments {
            _ if run.ending == Ending::Stopped => false,
            Arguments { error: Some(text), .. } => {
                run.stderr.contains(text)
                    || (failed && String::from_utf8_lossy(&run.stdout).contains(text))
            }
            Arguments { crash: true, .. } => run.crashed() && run.ending == first,
            Arguments { differs: true, .. } if failed => {
                run.ending == Ending::Exit(Status::Differs as i32)
            }
            Arguments { differs: true, .. } => results_differ(module, &run.stdout)?,
            _ => failed && run.ending == first,
        })
    }

    fn no_failure(&self, first: &Finished) -> Failure {
        let message = format!("the command does not show the failure; it {}", first.ending);
        let mut error = Diagnostic::error(format!("{}: {message}", self.arguments.file.display()));
        if let Some(line) = first.stderr.lines().next() {
            error = error.with_note(Diagnostic::new(Severity::Note, format!("it said: {line}")));
        }
        error.into()
    }
}

fn results_differ(before: &Module, printed: &[u8]) -> Result<bool, Failure> {
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let after = Module::parse(&context, "<output>", printed).ok();
    let Some(after) = after.filter(|after| !after.functions().is_empty()) else { return Ok(false) };
    let baseline = Baseline::record(before.clone(), &CheckOptions::default())?;
    Ok(baseline.check(&after, Memory::Lenient).difference.is_some())
}

/// Keeps the best file on disk, and the user informed.
#[derive(Clone)]
struct Progress {
    output: PathBuf,
    tries: usize,
    first_ops: usize,
    ops: usize,
    best: Arc<str>,
    line: ProgressBar,
}

impl Progress {
    fn start(output: &Path, text: &str, module: &Module) -> Result<Self, Failure> {
        let first_ops = op_count(module);
        let mut progress = Self {
            output: output.to_owned(),
            tries: 0,
            first_ops,
            ops: first_ops,
            best: text.into(),
            line: tool::status_line(),
        };
        progress.record(Some((text, module)))?;
        Ok(progress)
    }

    fn record(&mut self, better: Option<(&str, &Module)>) -> Result<(), Failure> {
        self.tries += 1;
        if let Some((text, module)) = better {
            (self.ops, self.best) = (op_count(module), text.into());
            if Output::is_replaceable(&self.output) {
                Output::save(&self.output, text)?;
            }
        }
        let so_far = self.clone();
        tool::on_interrupt(move || _ = so_far.finish(false).map_err(Failure::report));
        let ops = tool::counted(self.ops, "op");
        let line = format!("try {}: {ops}, {} bytes", self.tries, self.best.len());
        if !self.line.is_hidden() {
            self.line.set_message(line);
        } else if better.is_some() {
            tool::report(line);
        }
        Ok(())
    }

    fn finish(&self, is_complete: bool) -> Result<(), Failure> {
        self.line.finish_and_clear();
        // A pipe or a device gets only the last version.
        if !Output::is_replaceable(&self.output) {
            Output::save(&self.output, &*self.best)?;
        }
        let (verb, name) = (if is_complete { "reduced" } else { "stopped: reduced" }, &self.output);
        let (from, name) =
            (tool::counted(self.first_ops, "op"), quote::one_line(&name.to_string_lossy()));
        tool::report(format_args!("{verb} {from} to {} in {} tries: {name}", self.ops, self.tries));
        Ok(())
    }
}

fn op_count(module: &Module) -> usize {
    module.op().descendants().len() - 1
}
