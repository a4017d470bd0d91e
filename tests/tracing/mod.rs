//! Programs built from Rust.

#[path = "../../examples/paged_attention/attention.rs"]
mod attention;
mod flow;
mod formats;
mod handles;
mod operations;
mod random;
mod scalars;

use kerf::ir::{Context, Module};
use kerf::trace::{Program, Result};

use crate::engines::{computes, outcomes, tensors};

/// A module with the functions that `build` traces. It verifies, and its text parses back.
#[track_caller]
fn traced(build: impl FnOnce(&Program<'_>) -> Result<()>) -> Module {
    let module = Module::new(&Context::new());
    build(&Program::new(&module)).unwrap();
    module.verify().unwrap();
    Module::parse(module.context(), "printed.mlir", module.to_string()).unwrap();
    module
}

/// Calls `@f` on literals.
#[track_caller]
fn gives(module: &Module, inputs: &[&str], expected: &[&str]) {
    computes(module, "f", &tensors(inputs), &tensors(expected));
}

#[track_caller]
fn traps(module: &Module, inputs: &[&str], message: &str) {
    for outcome in outcomes(module, "f", &tensors(inputs)) {
        fails(outcome, message);
    }
}

/// Expects an error that is located in the caller's file.
#[track_caller]
fn fails<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err();
    assert!(error.message().contains(message), "expected {message:?} in {error}");
    assert_eq!(error.position().unwrap().file, std::panic::Location::caller().file());
}

#[test]
fn paged_attention_agrees_with_plain_rust() {
    let module = traced(attention::trace);
    for lengths in [&[37, 16, 0, 1][..], &[5], &[]] {
        let inputs = attention::inputs(lengths).unwrap();
        computes(&module, "attention", &inputs, &[attention::reference(&inputs).unwrap()]);
    }
}
