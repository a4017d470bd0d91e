//! What both binaries share: how they start, fail, print and write files.

pub(crate) mod child;
mod failure;
pub mod host;
mod input;
mod interrupt;
mod output;
mod overwrite;
pub(crate) mod quote;

use std::fmt;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
pub(crate) use kerf_ir::counted;
use kerf_ir::process;
use kerf_runtime::cleanup;

pub(crate) use self::failure::{EXIT_STATUSES, Failure, Status};
pub(crate) use self::input::{in_order, load_tensors};
pub(crate) use self::interrupt::on_interrupt;
pub(crate) use self::output::Output;
pub(crate) use self::overwrite::refuse_overwriting;

/// MLIR recurses on the depth of its input. Only the pages that get used cost anything.
const STACK_BYTES: usize = 256 << 20;
/// How both binaries report a crash, which they turn into status 1.
pub(crate) const CRASHED: &str = "crashed";
/// What a shell reports for a command that wrote to a closed pipe.
const CLOSED_PIPE_STATUS: u8 = 141;

/// Runs `work` on a large stack, reports how it ended, and exits.
pub(crate) fn launch(work: impl FnOnce() -> Result<(), Failure> + Send + 'static) -> ! {
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(text) if text.starts_with("failed printing to") && text.contains("Broken pipe") => {
            cleanup::before_dying();
            process::exit(CLOSED_PIPE_STATUS)
        }
        _ => default_hook(panic),
    }));
    let thread = std::thread::Builder::new().name("main".into()).stack_size(STACK_BYTES);
    let work = || {
        process::catch_crashes(cleanup::before_dying);
        process::on_crash(|cause| report(format_args!("error: the process {CRASHED} ({cause})")));
        exit(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| process::crash("a panic")))
    };
    match interrupt::catch().and_then(|signals| thread.spawn::<_, ()>(work).map(|_| signals)) {
        Ok(signals) => interrupt::wait(signals),
        Err(error) => exit(Err(Failure::error(format!("cannot start: {error}")))),
    }
}

/// Reports a failure, if it is one, and exits with its status.
pub(crate) fn exit(outcome: Result<(), Failure>) -> ! {
    process::exit(outcome.map_or_else(|failure| failure.report() as u8, |()| 0))
}

/// Writes to standard output. A reader that has gone is no error, so the exit status stays true.
pub(crate) fn print(text: impl fmt::Display) -> Result<(), Failure> {
    Output::standard().finish_with(text.to_string())
}

/// Writes a line to standard error, which has nowhere to report its own failure.
pub(crate) fn report(line: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A line on standard error that each message replaces. It is hidden unless that is a terminal.
pub(crate) fn status_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    ProgressBar::no_length().with_style(style)
}

pub(crate) fn create_folder(path: &Path) -> Result<(), Failure> {
    std::fs::create_dir_all(path)
        .map_err(|error| Failure::error(format!("cannot create {}: {error}", path.display())))
}
