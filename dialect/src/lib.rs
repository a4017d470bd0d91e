//! The tensor dialect in Rust: typed ops, shapes, window algebra and cast rules.

#![forbid(unsafe_code)]
