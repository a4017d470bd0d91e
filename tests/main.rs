//! End-to-end tests, as one binary because each one carries all of MLIR. A topic is a module.

mod command_line;
mod support;
