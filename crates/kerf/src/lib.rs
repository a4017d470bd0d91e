//! A tensor IR compiler on MLIR that checks its own rewrites.

#![forbid(unsafe_code)]

pub mod check;
#[doc(hidden)]
pub mod cli;
mod fuzz;
pub mod opt;
mod reduce;
mod snapshot;
mod tool;

pub use kerf_engine::{Argument, Function, Options};
pub use kerf_ir::{Context, Diagnostic, Module, Result};
pub use kerf_runtime::Tensor;
pub use snapshot::snapshot;
pub use {
    kerf_dialect as dialect, kerf_engine as engine, kerf_ir as ir, kerf_passes as passes,
    kerf_rewrite as rewrite, kerf_runtime as runtime, kerf_trace as trace,
};
