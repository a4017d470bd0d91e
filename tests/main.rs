//! End-to-end tests, as one binary because each one carries all of MLIR. A topic is a module.

mod arguments;
mod bad_input;
mod batch;
mod bundles;
mod checker;
mod command_line;
mod compiled;
mod docs;
mod drop_in;
mod engines;
mod forks;
mod generated;
mod inputs;
mod legalize;
mod losses;
mod meaning;
mod melior;
mod quantized;
mod reduce;
mod snapshots;
mod support;
mod tosa_lowering;
mod tosa_meaning;
mod tracing;
mod watching;
mod wrong_patterns;
