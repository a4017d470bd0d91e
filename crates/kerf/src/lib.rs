//! A tensor IR compiler on MLIR that checks its own rewrites.

#![forbid(unsafe_code)]
