//! One pipeline over many files, with a summary and reports.

mod report;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kerf_ir::Source;

use self::report::Format;
use super::call::Call;
use super::files::{self, Input};
use super::reproducer::Reproducer;
use crate::check::NOT_CHECKED;
use crate::tool::child::{self, Ending};
use crate::tool::{self, Failure, Output, Status, quote};

const DEFAULT_REPRODUCER_FOLDER: &str = "kerf-reproducers";

/// What became of one file, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed,
    /// The passes succeeded, but `--check-semantics` had to leave something unchecked.
    NotChecked,
    /// The same under `--require-checked`.
    Undecided,
    Differs,
    Failed,
    TimedOut,
    Crashed,
}

struct Outcome {
    file: String,
    verdict: Verdict,
    time: Duration,
    /// What it printed to standard error.
    log: String,
    reproducer: Option<Reproducer>,
}

pub(super) fn run(call: &Call) -> Result<(), Failure> {
    let (flags, start) = (&call.flags.many, Instant::now());
    let reproducers = flags.reproducer_dir.as_deref().unwrap_or(DEFAULT_REPRODUCER_FOLDER.as_ref());
    let written: Vec<_> = flags.output_dir.as_deref().into_iter().chain([reproducers]).collect();
    let inputs = Input::all(&call.flags, &written)?;
    if flags.output_dir.is_some() {
        refuse_shared_outputs(&inputs)?;
    }
    let results = flags
        .output_dir
        .iter()
        .flat_map(|folder| inputs.iter().map(|input| folder.join(input.relative_path())));
    let programs: Vec<_> = inputs.iter().map(|input| &input.path).collect();
    tool::refuse_overwriting(&programs, &results.chain(flags.report.clone()).collect::<Vec<_>>())?;
    let mut reports = Vec::new();
    for path in &flags.report {
        reports.push((Format::of(path)?, Output::open(path)?));
    }

    let mut outcomes = Vec::new();
    let work = |input: &Input| run_one(call, input, reproducers);
    files::in_parallel(&inputs, flags.jobs, work, |_, outcome| {
        outcomes.push(outcome.inspect(Outcome::show)?);
        Ok(())
    })?;
    for (format, output) in reports {
        output.finish_with(format.write(&outcomes, start.elapsed()))?;
    }
    tool::print(summary(&outcomes))?;
    match outcomes.iter().map(|outcome| outcome.verdict).max() {
        None | Some(Verdict::Passed | Verdict::NotChecked) => Ok(()),
        Some(Verdict::Undecided) => Err(Failure::reported(Status::Undecided)),
        Some(Verdict::Differs) => Err(Failure::reported(Status::Differs)),
        Some(_) => Err(Failure::reported(Status::Error)),
    }
}

fn refuse_shared_outputs(inputs: &[Input]) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    match inputs.iter().map(Input::relative_path).find(|path| !seen.insert(path.clone())) {
        Some(path) => Err(Failure::usage(format!("two inputs would write {}", path.display()))),
        None => Ok(()),
    }
}

fn run_one(call: &Call, input: &Input, reproducers: &Path) -> Result<Outcome, Failure> {
    let flags = &call.flags.many;
    let mut destination = PathBuf::from("/dev/null");
    if let Some(folder) = &flags.output_dir {
        destination = folder.join(input.relative_path());
        tool::create_folder(destination.parent().unwrap_or(folder))?;
    }
    let mut output = OsString::from("-o=");
    output.push(destination);
    let mut command = files::this_program()?;
    command.args(&call.replay_flags).arg(output).arg("--reproducer-dir").arg(reproducers);
    command.arg("--").arg(&input.path);
    let finished = child::run(&mut command, &[], flags.timeout)?;

    let is_last_warning =
        |line: &str| line.strip_prefix("warning: ").is_some_and(|it| it.starts_with(NOT_CHECKED));
    let verdict = match finished.ending {
        _ if finished.crashed() => Verdict::Crashed,
        Ending::Exit(0) if finished.stderr.lines().any(is_last_warning) => Verdict::NotChecked,
        Ending::Exit(0) => Verdict::Passed,
        Ending::Exit(status) if status == Status::Differs as i32 => Verdict::Differs,
        Ending::Exit(status) if status == Status::Undecided as i32 => Verdict::Undecided,
        Ending::Stopped => Verdict::TimedOut,
        _ => Verdict::Failed,
    };
    // A pipe can't be read a second time.
    let has_reproducer = verdict.is_failure() && input.path.is_file();
    let failed_source = has_reproducer.then(|| Source::open(&input.path).ok());
    let saved =
        failed_source.flatten().map(|it| Reproducer::save(reproducers, &it, &call.replay_flags));
    // That a reproducer can't be saved is no reason to lose the reports.
    let reproducer = saved.and_then(|saved| saved.map_err(Failure::report).ok());
    let file = input.path.to_string_lossy().into_owned();
    Ok(Outcome { file, verdict, time: finished.time, log: finished.stderr, reproducer })
}

impl Outcome {
    /// What the checker left unchecked, and why.
    fn not_checked(&self) -> Vec<&str> {
        let warnings = self.log.lines().filter_map(|line| Some(line.split_once("warning: ")?.1));
        let has_any = self.verdict != Verdict::Passed;
        warnings.filter(|warning| has_any && warning.contains(" is not checked: ")).collect()
    }

    fn show(&self) {
        if self.verdict != Verdict::Passed {
            tool::report(format_args!("{}: {}", self.verdict.name(), quote::one_line(&self.file)));
        }
        if !self.log.is_empty() {
            tool::report(self.log.trim_end());
        }
        self.reproducer.iter().for_each(|reproducer| tool::report(reproducer.note()));
    }
}

impl Verdict {
    fn is_failure(self) -> bool {
        self > Self::NotChecked
    }

    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::NotChecked => "not checked",
            Self::Undecided => "undecided",
            Self::Differs => "differs",
            Self::Failed => "failed",
            Self::TimedOut => "timed-out",
            Self::Crashed => "crashed",
        }
    }
}

fn summary(outcomes: &[Outcome]) -> String {
    let mut verdicts: Vec<_> = outcomes.iter().map(|outcome| outcome.verdict).collect();
    verdicts.sort();
    let counts =
        verdicts.chunk_by(Verdict::eq).map(|same| format!("{} {}", same.len(), same[0].name()));
    format!(
        "{}: {}\n",
        tool::counted(outcomes.len(), "file"),
        counts.collect::<Vec<_>>().join(", ")
    )
}
