//! `kerf._native`. The package in `python/kerf` gives it a public face, and checks its arguments.

mod arrays;
mod function;
mod verdicts;

use std::ffi::OsString;
use std::path::PathBuf;

use kerf::{Diagnostic, Source, host};
use pyo3::prelude::*;

pyo3::create_exception!(
    kerf,
    Error,
    pyo3::exceptions::PyException,
    "Kerf could not do what it was asked."
);

/// MLIR recurses on the depth of its input. Only the pages that get used cost anything.
const STACK_BYTES: usize = 256 << 20;

fn error(reason: impl std::fmt::Display) -> PyErr {
    Error::new_err(reason.to_string())
}

/// Runs `work` without the GIL, on a stack that suits MLIR.
fn on_own_thread<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            thread
                .map_err(error)?
                .join()
                .map_err(|_| error("Kerf has a bug, which it has just printed"))?
                .map_err(error)
        })
    })
}

/// A program: its name and its bytes, or else its path.
#[derive(FromPyObject)]
enum Program {
    Given(String, Vec<u8>),
    Saved(PathBuf),
}

impl Program {
    fn source(self) -> kerf::Result<Source> {
        match self {
            Self::Given(name, bytes) => Ok(Source::new(&name, bytes)),
            Self::Saved(path) => Source::open(&path),
        }
    }
}

/// Says where the importers and the solver are.
#[pyfunction]
fn configure(python: PathBuf, solver: Option<PathBuf>) {
    _ = host::PYTHON.set(python);
    solver.map(|folder| host::SOLVER_FOLDER.set(folder));
}

/// Runs `kerf-opt` or `kerf`, and ends the process.
#[pyfunction]
fn main(py: Python<'_>, is_opt: bool, arguments: Vec<OsString>) {
    _ = host::ARGUMENTS.set(arguments);
    py.detach(|| if is_opt { kerf::opt::main(&[]) } else { kerf::cli::main() })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::arrays::{Elements, from_dlpack};
    #[pymodule_export]
    use super::function::Compiled;
    #[pymodule_export]
    use super::verdicts::compare;
    #[pymodule_export]
    use super::{Error, configure, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
