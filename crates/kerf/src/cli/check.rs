//! `kerf check`.

use kerf_ir::Diagnostic;

use super::pair::Pair;
use crate::check::flags::SearchFlags;
use crate::check::record;
use crate::tool::{self, Failure, Status};

/// Test that the functions of one file give the results of another's
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pair: Pair,
    #[command(flatten)]
    search: SearchFlags,
}

pub(super) fn run(Arguments { pair, search }: &Arguments) -> Result<(), Failure> {
    let ([before, after], mut options) = (pair.read()?, search.options());
    let inputs = search.load_inputs(&before, &mut options)?;
    let baseline = record(before, &options, &inputs)?;
    let report = baseline.check(&after, pair.memory());
    report.unchecked.iter().for_each(tool::report);
    if let Some(difference) = &report.difference {
        return pair.fail([baseline.module(), &after], difference, &options);
    }
    if report.passed() {
        return tool::print(format_args!("no difference in {report}\n"));
    }
    let message = match (report.unchecked.len(), report.functions) {
        (0, _) => "there is no function to check".to_owned(),
        (unchecked, 0) => format!("{unchecked} not checked, and none passed"),
        (unchecked, _) => format!("{unchecked} not checked; no difference in {report}"),
    };
    Err(Failure::new(Status::Undecided, Diagnostic::error(message)))
}
