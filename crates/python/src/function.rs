//! Compiled functions and bundles.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use kerf::engine::{LoadedBundle, Signature, ValueType};
use kerf::runtime::TensorRef;
use kerf::{Function, Options};
use pyo3::prelude::*;

use crate::arrays::{Borrowed, Elements};
use crate::{Program, error, on_own_thread};

enum Code {
    Function(Box<Function>),
    Bundle(LoadedBundle),
}

/// Machine code, which any number of threads may call.
#[pyclass(frozen, module = "kerf._native")]
pub struct Compiled(Code);

/// An argument or a result: its MLIR type, its kind, and whether it is complex.
type Port = (String, String, bool);

fn ports(types: &[ValueType]) -> Vec<Port> {
    types
        .iter()
        .map(|it| (it.to_string(), it.kind().storage().to_string(), it.is_complex()))
        .collect()
}

#[pymethods]
impl Compiled {
    #[new]
    fn new(
        py: Python<'_>,
        program: Program,
        entry: Option<String>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        on_own_thread(py, || {
            let mut options = Options::default();
            (options.entry, options.threads) = (entry, threads);
            let function = Function::compile(kerf::import::load(&program.source()?)?, &options)?;
            Ok(Self(Code::Function(Box::new(function))))
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, threads: Option<usize>) -> PyResult<Self> {
        // SAFETY: whoever loads a bundle vouches for it, as for any module that they import.
        let open = || unsafe { LoadedBundle::open(&path, threads) };
        on_own_thread(py, open).map(|bundle| Self(Code::Bundle(bundle)))
    }

    /// The names of the arguments, the arguments and the results.
    fn signature(&self) -> (Vec<Option<String>>, Vec<Port>, Vec<Port>) {
        let signature: &Signature = match &self.0 {
            Code::Function(function) => function.signature(),
            Code::Bundle(bundle) => bundle.signature(),
        };
        (signature.names().to_vec(), ports(signature.arguments()), ports(signature.results()))
    }

    fn call(&self, py: Python<'_>, arguments: Vec<Borrowed>) -> PyResult<Vec<Elements>> {
        let views = arguments.iter().map(Borrowed::view).collect::<PyResult<Vec<_>>>()?;
        let tensors: Vec<&TensorRef> = views.iter().map(|view| &**view).collect();
        let call = || match &self.0 {
            Code::Function(function) => function.call(&tensors),
            Code::Bundle(bundle) => bundle.call(&tensors),
        };
        let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(call)));
        let results = outcome.map_err(|_| error("Kerf has a bug, which it has just printed"))?;
        Ok(results.map_err(error)?.into_iter().map(Elements::from).collect())
    }
}
