//! The outcomes of a batch as JSON or as JUnit's XML.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::{Outcome, Verdict};
use crate::tool::Failure;
use crate::tool::quote::xml;

/// Of a longer log a report keeps the end, where the error is.
const MAX_LOG_BYTES: usize = 64 << 10;

pub(super) enum Format {
    Json,
    JUnit,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Failure> {
        match path.extension().map(|end| end.to_ascii_lowercase()) {
            Some(end) if end == "json" => Ok(Self::Json),
            Some(end) if end == "xml" => Ok(Self::JUnit),
            _ => Err(Failure::usage("the name of a report ends in .json, or in .xml for JUnit")),
        }
    }

    pub fn write(&self, outcomes: &[Outcome], time: Duration) -> String {
        match self {
            Self::Json => json(outcomes, time),
            Self::JUnit => junit(outcomes, time),
        }
    }
}

fn log(outcome: &Outcome) -> &str {
    let start = outcome.log.len().saturating_sub(MAX_LOG_BYTES);
    &outcome.log[outcome.log.ceil_char_boundary(start)..]
}

fn count(outcomes: &[Outcome], is_counted: impl Fn(Verdict) -> bool) -> usize {
    outcomes.iter().filter(|outcome| is_counted(outcome.verdict)).count()
}

fn json(outcomes: &[Outcome], time: Duration) -> String {
    let files = outcomes.iter().map(|outcome| {
        json!({
            "file": outcome.file,
            "status": outcome.verdict.name(),
            "seconds": outcome.time.as_secs_f64(),
            "not_checked": outcome.not_checked(),
            "stderr": log(outcome),
            "reproducer": outcome.reproducer.as_ref().map(|it| it.file.to_string_lossy()),
            "replay": outcome.reproducer.as_ref().map(|it| &it.command),
        })
    });
    let report = json!({
        "passed": count(outcomes, |it| it == Verdict::Passed),
        "not_checked": count(outcomes, |it| it == Verdict::NotChecked),
        "failed": count(outcomes, Verdict::is_failure),
        "seconds": time.as_secs_f64(),
        "files": files.collect::<Vec<_>>(),
    });
    format!("{report:#}\n")
}

fn junit(outcomes: &[Outcome], time: Duration) -> String {
    let (tests, time) = (outcomes.len(), time.as_secs_f64());
    let failures = count(outcomes, Verdict::is_failure);
    let skipped = count(outcomes, |it| it == Verdict::NotChecked);
    let mut text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  \
         <testsuite name=\"kerf-opt\" tests=\"{tests}\" failures=\"{failures}\" \
         skipped=\"{skipped}\" time=\"{time:.3}\">\n"
    );
    for outcome in outcomes {
        let (name, time) = (xml(&outcome.file), outcome.time.as_secs_f64());
        let _ =
            write!(text, r#"    <testcase classname="kerf-opt" name="{name}" time="{time:.3}">"#);
        if outcome.verdict == Verdict::NotChecked {
            let message = xml(outcome.not_checked().first().unwrap_or(&outcome.verdict.name()));
            let _ = write!(text, r#"<skipped message="{message}">{}</skipped>"#, xml(log(outcome)));
        } else if outcome.verdict.is_failure() {
            let (kind, log) = (outcome.verdict.name(), log(outcome));
            let message = xml(log.lines().find(|line| line.contains("error: ")).unwrap_or(kind));
            let replay = outcome.reproducer.as_ref().map(|it| it.note().to_string());
            let body = xml(&format!("{log}{}", replay.unwrap_or_default()));
            let _ = write!(text, r#"<failure type="{kind}" message="{message}">{body}</failure>"#);
        }
        text.push_str("</testcase>\n");
    }
    text + "  </testsuite>\n</testsuites>\n"
}
