//! Kerf's passes, from canonicalization to the LLVM dialect.

#![forbid(unsafe_code)]
