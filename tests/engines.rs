//! Running one call on both engines.

use kerf::runtime::{TensorRef, Tolerance};
use kerf::{Context, Function, Module, Options, Result, Tensor};

pub fn parse(source: &str) -> Module {
    Module::parse(&Context::new(), "test.mlir", source).unwrap()
}

pub fn tensors(literals: &[&str]) -> Vec<Tensor> {
    literals.iter().map(|literal| literal.parse().unwrap()).collect()
}

/// What the interpreter and then compiled code make of a call.
pub fn outcomes(module: &Module, function: &str, inputs: &[Tensor]) -> [Result<Vec<Tensor>>; 2] {
    let inputs: Vec<&TensorRef> = inputs.iter().map(|input| &**input).collect();
    let interpreted =
        kerf_interp::run(module, function, &inputs, Default::default()).map(|outputs| {
            assert!(outputs.undefined.iter().all(|&count| count == 0));
            outputs.tensors
        });
    let mut options = Options::default();
    options.entry = Some(function.to_owned());
    [
        interpreted,
        Function::compile(module.clone(), &options).and_then(|compiled| compiled.call(&inputs)),
    ]
}

#[track_caller]
pub fn assert_close(found: &[Tensor], expected: &[Tensor], tolerance: Tolerance, context: &Module) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let comparison = found.compare(expected, tolerance).unwrap();
        assert!(comparison.is_match(), "{comparison}\n{found}\n{context}");
    }
}

/// Both engines give `expected`, up to rounding.
#[track_caller]
pub fn computes(module: &Module, function: &str, inputs: &[Tensor], expected: &[Tensor]) {
    for outputs in outcomes(module, function, inputs) {
        assert_close(&outputs.unwrap(), expected, Tolerance::close(1e-5, 1e-5), module);
    }
}
