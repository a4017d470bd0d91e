//! `kerf-opt` as a function, for drivers that add passes of their own.

mod batch;
mod call;
mod checks;
mod diff;
mod dump;
mod expect;
mod files;
mod flags;
mod help;
mod job;
mod measure;
mod posix;
mod reproducer;
mod response;
mod split;
mod trace;

use kerf_rewrite::Pass;

use self::call::Call;
pub(crate) use self::help::command_with_passes;
use crate::tool::{self, Failure};

/// The heading of the flags that concern a batch, rather than each of its files.
const MANY_FILES: &str = "Many files";

/// Runs all of `kerf-opt` on the process's arguments, with `passes` beside Kerf's and MLIR's own,
/// and exits.
pub fn main(passes: &[Pass]) -> ! {
    let passes = [passes, kerf_passes::PASSES].concat();
    tool::launch(move || run(&passes))
}

fn run(passes: &[Pass]) -> Result<(), Failure> {
    let call = Call::parse(passes, tool::host::arguments().into_iter().skip(1))?;
    if call.flags.show_dialects {
        tool::print(help::dialects())
    } else if call.flags.list_passes {
        tool::print(help::all_passes(passes))
    } else if call.flags.many.update_checks || call.flags.many.diff_checks {
        checks::run(&call)
    } else if call.flags.is_batch() {
        batch::run(&call)
    } else {
        job::run(&call)
    }
}
