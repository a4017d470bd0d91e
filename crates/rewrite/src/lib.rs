//! Patterns, the worklist driver and the pass manager.

#![forbid(unsafe_code)]
