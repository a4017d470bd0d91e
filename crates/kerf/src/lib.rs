//! A tensor IR compiler on MLIR that checks its own rewrites.
//!
//! ```
//! use kerf::{Context, Function, Module, Options, Tensor};
//!
//! let source = "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
//!     %r = arith.negf %x : tensor<?xf32>
//!     return %r : tensor<?xf32>
//! }";
//! let module = Module::parse(&Context::new(), "negate.mlir", source)?;
//! let negate = Function::compile(module, &Options::default())?;
//! let x = Tensor::from_slice(&[3], &[1.0f32, 2.0, 3.0])?;
//! let results = negate.call(&[&x.view().reverse(0)?])?;
//! assert_eq!(results[0].to_vec::<f32>()?, [-3.0, -2.0, -1.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | read, edit and print IR | [`ir`] and [`dialect`] |
//! | run passes, or write one | [`passes`], [`rewrite`], [`opt`] and [`snapshot()`] |
//! | test that a pass keeps results | [`check`] |
//! | prove that it does | [`prove`] |
//! | compile and call | [`load_model`], [`Function`] and [`runtime`] |
//! | read ONNX or StableHLO | [`import`] |
//! | build a program from Rust | [`trace`] |
//! | bring IR from [`melior`], and take it back | [`Module::from_melior`] and [`Module::to_melior`] |

// The exceptions are where the command line runs code that checks nothing.
#![deny(unsafe_code)]

pub mod check;
#[doc(hidden)]
pub mod cli;
mod fuzz;
pub mod import;
pub mod opt;
pub mod prove;
mod reduce;
mod snapshot;
mod tool;

pub use kerf_engine::{Argument, Function, Options, load_model};
pub use kerf_ir::{Context, Diagnostic, Module, Result, Source, melior};
pub use kerf_runtime::Tensor;
pub use snapshot::snapshot;
#[doc(hidden)]
pub use tool::host;
pub use {
    kerf_dialect as dialect, kerf_engine as engine, kerf_ir as ir, kerf_passes as passes,
    kerf_rewrite as rewrite, kerf_runtime as runtime, kerf_trace as trace,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tracing.md")]
struct Manual;
