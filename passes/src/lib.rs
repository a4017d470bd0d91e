//! Kerf's passes, from canonicalization to the LLVM dialect.
//!
//! [`PIPELINE`] runs the stages in order. Each is a pass of its own whose output is valid upstream
//! MLIR, and each but the last keeps the meaning that the interpreter gives its input.

#![forbid(unsafe_code)]

mod bufferize;
mod call_graph;
pub mod canonicalize;
mod combiner;
#[doc(hidden)]
pub mod constants;
mod contraction;
mod decompose;
mod emit_kernels;
mod fuse;
mod insert_checks;
mod legalize;
mod machine;
pub mod marks;
mod plan_memory;
mod scalar;
mod stages;
mod strided;
mod structured;
mod support;
#[doc(hidden)]
pub mod to_llvm;

use kerf_rewrite::Pass;

#[doc(hidden)]
pub use self::call_graph::CallGraph;
#[doc(hidden)]
pub use self::contraction::are_small;
pub use self::legalize::is_packable_complex;
pub use self::stages::*;
use self::support::{inline, only_block, shapes_agree, unsupported, viewed};

/// Every pass that `kerf-opt` offers beside upstream's, in the order of `--help`.
pub const PASSES: &[Pass] = &[
    LEGALIZE,
    INSERT_CHECKS,
    canonicalize::PASS,
    DECOMPOSE,
    FUSE,
    BUFFERIZE,
    PLAN_MEMORY,
    EMIT_KERNELS,
    TO_LLVM,
    PIPELINE,
];
