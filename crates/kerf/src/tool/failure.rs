//! Why a command did not succeed.

use std::fmt;

use kerf_ir::Diagnostic;

/// The end of `--help`.
pub(crate) const EXIT_STATUSES: &str = "Exit status: 0 success, 1 an error in the input or the \
run, 2 a wrong call, 3 results differ, 4 a check could not decide.";

/// An exit status other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// An error in the input or the run.
    Error = 1,
    /// A wrong call.
    Usage = 2,
    /// Results differ.
    Differs = 3,
    /// A check could not decide.
    Undecided = 4,
}

impl Status {
    /// What to report of two: an error hides a difference, and that hides doubt.
    pub(crate) fn worse(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |&status| status as u8)
    }
}

/// An exit status, and what is still to be said about it.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) diagnostic: Option<Diagnostic>,
}

impl Failure {
    pub(crate) fn new(status: Status, diagnostic: Diagnostic) -> Self {
        Self { status, diagnostic: Some(diagnostic) }
    }

    /// An error that has no place in a program.
    pub(crate) fn error(message: impl fmt::Display) -> Self {
        Self::new(Status::Error, Diagnostic::error(message))
    }

    /// A wrong call.
    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::new(Status::Usage, Diagnostic::error(message))
    }

    /// A failure that the command has already explained.
    pub(crate) fn reported(status: Status) -> Self {
        Self { status, diagnostic: None }
    }

    /// Prints the diagnostic, and leaves the status.
    pub(crate) fn report(self) -> Status {
        self.diagnostic.into_iter().for_each(super::report);
        self.status
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(Status::Error, diagnostic)
    }
}

impl From<kerf_runtime::Error> for Failure {
    fn from(error: kerf_runtime::Error) -> Self {
        Self::error(error)
    }
}
