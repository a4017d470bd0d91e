//! Ends the process on SIGINT, SIGTERM, SIGHUP or SIGQUIT, and leaves nothing behind.

use std::io;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use kerf_ir::process;
use kerf_runtime::cleanup;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// The final report may be stuck on a pipe that nobody reads.
const REPORT_TIMEOUT: Duration = Duration::from_secs(2);

static FINAL_REPORT: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

/// Catches the signals from now on, except those that the caller has chosen to ignore.
pub(super) fn catch() -> io::Result<Signals> {
    Signals::new(
        [SIGINT, SIGTERM, SIGHUP, SIGQUIT]
            .into_iter()
            .filter(|&signal| !process::is_ignored(signal)),
    )
}

/// Says what to print after an interrupt. It can no longer replace a file.
pub(crate) fn on_interrupt(final_report: impl FnOnce() + Send + 'static) {
    *FINAL_REPORT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(final_report));
}

/// Waits for one of the signals, cleans up, and dies of it.
pub(super) fn wait(mut signals: Signals) -> ! {
    let signal = signals.forever().next().unwrap_or(SIGTERM);
    cleanup::before_dying();
    if let Some(final_report) = FINAL_REPORT.lock().unwrap_or_else(PoisonError::into_inner).take() {
        let (speaking, done) = mpsc::channel::<()>();
        let _ = std::thread::Builder::new().spawn(move || {
            final_report();
            drop(speaking);
        });
        let _ = done.recv_timeout(REPORT_TIMEOUT);
    }
    process::die_of(signal)
}
