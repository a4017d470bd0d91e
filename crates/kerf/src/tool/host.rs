//! What differs where Kerf is part of another program, such as Python.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

pub use kerf_prove::SOLVER_FOLDER;

/// The command line, where it is not that of the process. Its first word runs this command again.
pub static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();
/// The Python that has the importers, unless `KERF_PYTHON` names another.
pub static PYTHON: OnceLock<PathBuf> = OnceLock::new();
/// Has the program's allocator give freed memory back to the system.
pub static RELEASE_MEMORY: OnceLock<fn()> = OnceLock::new();

pub(crate) fn arguments() -> Vec<OsString> {
    ARGUMENTS.get().cloned().unwrap_or_else(|| std::env::args_os().collect())
}

pub(crate) fn program() -> io::Result<PathBuf> {
    ARGUMENTS.get().map_or_else(std::env::current_exe, |all| std::path::absolute(&all[0]))
}

pub(crate) fn python() -> PathBuf {
    let python =
        std::env::var_os("KERF_PYTHON").map(PathBuf::from).or_else(|| PYTHON.get().cloned());
    let python = python.unwrap_or_else(|| "python3".into());
    // It runs in another folder.
    if python.components().count() > 1 {
        std::path::absolute(&python).unwrap_or(python)
    } else {
        python
    }
}
