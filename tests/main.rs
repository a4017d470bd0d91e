//! End-to-end tests, as one binary because each one carries all of MLIR. A topic is a module.

mod checker;
mod command_line;
mod generated;
mod meaning;
mod support;
mod tracing;
mod wrong_patterns;
