//! `--update-checks` and `--diff-checks`: the CHECK lines of lit tests as snapshots.

mod lines;
mod runs;

use std::collections::BTreeMap;
use std::path::Path;

use kerf_ir::{Diagnostic, Position, Severity, Source};

use self::runs::Run;
use super::call::Call;
use super::diff::Style;
use super::files::{self, Input};
use crate::tool::child::{self, Ending};
use crate::tool::{self, Failure, Output, Status, quote};

/// Only files with this line are touched when a whole folder is named.
const MARK: &str = "// The checks in this file are generated; refresh them with --update-checks.";

/// A file as it is, and as it should be.
struct Revision {
    old: Vec<u8>,
    new: Vec<u8>,
}

pub(super) fn run(call: &Call) -> Result<(), Failure> {
    let flags = &call.flags;
    let style = Style { context: 2, is_coloured: flags.watch.colours(&std::io::stdout()) };
    let (mut current, mut stale, mut failed) = (0, 0, 0);
    let inputs = Input::all(flags, &[])?;
    files::in_parallel(
        &inputs,
        flags.many.jobs,
        |input| revise(call, input),
        |input, revision| {
            match revision {
                Err(failure) => {
                    failure.report();
                    failed += 1;
                }
                Ok(None) => {}
                Ok(Some(revision)) if revision.old == revision.new => current += 1,
                Ok(Some(revision)) => {
                    stale += 1;
                    match flags.many.diff_checks {
                        true => tool::print(revision.diff(&input.path, style))?,
                        false => Output::save(&input.path, revision.new)?,
                    }
                }
            }
            Ok(())
        },
    )?;
    let fate = if flags.many.diff_checks { "out of date" } else { "updated" };
    tool::report(format_args!("{current} up to date, {stale} {fate}, {failed} failed"));
    if current + stale + failed == 0 {
        Err(Failure::error("no file has generated checks; name a file to start them"))
    } else if failed > 0 {
        Err(Failure::reported(Status::Error))
    } else if stale > 0 && flags.many.diff_checks {
        Err(Failure::reported(Status::Differs))
    } else {
        Ok(())
    }
}

impl Revision {
    fn diff(&self, path: &Path, style: Style) -> String {
        let name = quote::one_line(&path.to_string_lossy());
        let diff =
            style.diff(&String::from_utf8_lossy(&self.old), &String::from_utf8_lossy(&self.new));
        format!("--- {name}\n+++ {name}{diff}\n")
    }
}

fn revise(call: &Call, input: &Input) -> Result<Option<Revision>, Failure> {
    let source = Source::open(&input.path)?;
    let old = source.bytes()?.into_owned();
    let text = String::from_utf8_lossy(&old);
    if input.below.is_some() && !text.contains(MARK) {
        return Ok(None);
    }
    let error = |message: &str| Failure::error(format!("{}: {message}", source.name()));
    if source.is_bytecode() {
        return Err(error("bytecode has no place for checks"));
    }
    let mut header = Vec::from_iter((!text.contains(MARK)).then(|| MARK.to_owned()));
    let mut runs = Run::all(&text);
    match (runs.is_empty(), call.pipeline.steps().is_empty()) {
        (true, true) => return Err(error("it has no RUN line; give the passes for one")),
        (false, false) if input.below.is_none() && !runs::has_flags(&runs, &call.replay_flags) => {
            return Err(error("its RUN lines name other passes; edit them, and give none here"));
        }
        (true, false) => {
            let line = runs::new_line(&call.replay_flags);
            runs = Run::all(&line);
            header.push(line);
        }
        _ => {}
    }
    let outputs = outputs(call, &input.path, &runs)?;
    if outputs.is_empty() {
        return Err(error("no RUN line pipes this tool straight into FileCheck"));
    }
    Ok(Some(Revision { new: lines::rewrite(&old, &header, &outputs), old }))
}

/// What FileCheck will see for each prefix whose RUN lines can all be replayed.
fn outputs(call: &Call, path: &Path, runs: &[Run]) -> Result<BTreeMap<String, String>, Failure> {
    let at = |run: &Run, severity, message: String| {
        let file = path.to_string_lossy().into_owned();
        Diagnostic::new(severity, message).at(Some(Position { file, line: run.line, column: 1 }))
    };
    let mut outputs = BTreeMap::new();
    for run in runs {
        let [prefix] = run.prefixes.as_slice() else { continue };
        let mut sharers = runs.iter().filter(|other| other.prefixes.contains(prefix));
        if sharers.any(|other| other.stages.is_empty() || other.prefixes.len() > 1) {
            let message = format!("the {prefix} lines stay as they are: a RUN line does too much");
            tool::report(at(run, Severity::Warning, message));
            continue;
        }
        let output = replay(call, path, run)?
            .map_err(|log| at(run, Severity::Error, format!("the command fails:\n{log}")))?;
        if let Some(reason) = why_unstable(&output, path) {
            let message = format!("checks can't be made of this output: {reason}");
            return Err(at(run, Severity::Error, message).into());
        }
        if *outputs.entry(prefix.clone()).or_insert_with(|| output.clone()) != output {
            let message = format!("an earlier RUN line prints something else for {prefix}");
            return Err(at(run, Severity::Error, message).into());
        }
    }
    Ok(outputs)
}

fn why_unstable(output: &str, path: &Path) -> Option<&'static str> {
    if output.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        return Some("it is not text");
    }
    let name = path.file_name()?.to_string_lossy();
    let has_places = output.contains(&format!("{name}\":"));
    has_places.then_some("it has the file's own line numbers, which the checks would move")
}

/// The output of the last stage, or what the first stage to fail said.
fn replay(call: &Call, path: &Path, run: &Run) -> Result<Result<String, String>, Failure> {
    let mut piped = Vec::new();
    for stage in &run.stages {
        let mut command = files::this_program()?;
        command.args(stage.iter().map(|word| runs::substitute(word, path)));
        let finished = child::run(&mut command, &piped, call.flags.many.timeout)?;
        if finished.ending != Ending::Exit(0) {
            return Ok(Err(format!("{}it {}", finished.stderr, finished.ending)));
        }
        piped = finished.stdout;
    }
    Ok(Ok(String::from_utf8_lossy(&piped).into_owned()))
}
