//! The outcomes of a batch as JSON or as JUnit's XML.

use std::path::Path;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use super::{Outcome, Verdict};
use crate::tool::Failure;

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
    let mut suite = TestSuite::new("kerf-opt");
    suite.set_time(time).add_test_cases(outcomes.iter().map(test_case));
    let mut report = Report::new("kerf-opt");
    report.set_time(time).add_test_suite(suite);
    report.to_string().expect("writing to memory cannot fail")
}

fn test_case(outcome: &Outcome) -> TestCase {
    // quick-junit drops the control characters that XML forbids, but not these two.
    let text = |text: &str| text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let (kind, log) = (outcome.verdict.name(), log(outcome));
    let mut status = TestCaseStatus::success();
    if outcome.verdict == Verdict::NotChecked {
        status = TestCaseStatus::skipped();
        status.set_message(text(outcome.not_checked().first().unwrap_or(&kind)));
        status.set_description(text(log));
    } else if outcome.verdict.is_failure() {
        let replay = outcome.reproducer.as_ref().map(|it| it.note().to_string());
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(kind);
        status.set_message(text(log.lines().find(|line| line.contains("error: ")).unwrap_or(kind)));
        status.set_description(text(&format!("{log}{}", replay.unwrap_or_default())));
    }
    let mut case = TestCase::new(text(&outcome.file), status);
    case.set_classname("kerf-opt").set_time(outcome.time);
    case
}
