//! Compiled code, through the library: its results, its errors, and what it copies and allocates.

mod calls;
mod corners;
mod counts;
mod errors;
mod kept_errors;
mod kernels;
mod known;
mod numbers;
mod products;
mod programs;
mod sharing;

use kerf::runtime::{ElementKind, Number, TensorRef, Tolerance};
use kerf::{Context, Function, Module, Options, Tensor};

fn parse(source: &str) -> Module {
    Module::parse(&Context::new(), "test.mlir", source).unwrap()
}

fn compile(source: &str) -> Function {
    compile_with(source, |_| {})
}

fn compile_with(source: &str, change: impl FnOnce(&mut Options)) -> Function {
    let mut options = Options::default();
    change(&mut options);
    Function::compile(parse(source), &options).unwrap()
}

fn views(tensors: &[Tensor]) -> Vec<&TensorRef> {
    tensors.iter().map(|tensor| &**tensor).collect()
}

/// Small whole numbers without a short period, so that sums are exact in any order.
fn varied(kind: ElementKind, shape: &[usize]) -> Tensor {
    let (mut tensor, mut state) =
        (Tensor::zeros(kind, shape).unwrap(), shape.iter().sum::<usize>() as u64);
    let mut next = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        kind.encode(Number::Float(
            (state >> 60) as f64 - if kind.is_signed() || kind.is_float() { 7.0 } else { 0.0 },
        ))
    };
    tensor.fill_bits_with(&mut next).unwrap();
    tensor
}

fn floats(shape: &[usize]) -> Tensor {
    varied(ElementKind::F32, shape)
}

fn index(value: i64) -> Tensor {
    Tensor::scalar(value).unwrap()
}

fn interpret(source: &str, inputs: &[Tensor]) -> kerf::Result<Vec<Tensor>> {
    Ok(kerf_interp::run(&parse(source), "main", &views(inputs), Default::default())?.tensors)
}

#[track_caller]
fn assert_same(found: &[Tensor], wanted: &[Tensor], tolerance: Tolerance) {
    assert_eq!(found.len(), wanted.len());
    for (found, wanted) in found.iter().zip(wanted) {
        let comparison = found.compare(wanted, tolerance).unwrap();
        assert!(comparison.is_match(), "{comparison}");
    }
}

/// Asserts that compiled code gives the interpreter's bits, and gives that code.
#[track_caller]
fn assert_agrees(source: &str, inputs: &[Tensor]) -> Function {
    let function = compile(source);
    assert_same(
        &function.call(&views(inputs)).unwrap(),
        &interpret(source, inputs).unwrap(),
        Tolerance::EXACT,
    );
    function
}
