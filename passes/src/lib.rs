//! Kerf's passes, from canonicalization to the LLVM dialect.

#![forbid(unsafe_code)]

pub mod canonicalize;

use kerf_rewrite::Pass;

/// Every pass that `kerf-opt` offers beside upstream's, in the order of `--help`.
pub const PASSES: &[Pass] = &[canonicalize::PASS];
