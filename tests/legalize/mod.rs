//! Calls, branches and affine maps keep their meaning on the way in.

mod affine;
mod branches;
mod calls;
mod large;

use kerf::runtime::TensorRef;
use kerf::{Context, Function, Module, Options, Tensor};
use kerf_interp::Limits;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn parse(source: &str) -> Module {
    Module::parse(&Context::new(), "test.mlir", source)
        .unwrap_or_else(|error| panic!("{error}\n{source}"))
}

#[track_caller]
fn legalized(source: &str) -> Module {
    let mut module = parse(source);
    let outcome = kerf::passes::LEGALIZE.run(&mut module, &[]).and_then(|_| module.verify());
    outcome.unwrap_or_else(|error| panic!("{error}\n{source}"));
    module
}

#[track_caller]
fn compile(source: &str) -> Function {
    Function::compile(parse(source), &Options::default())
        .unwrap_or_else(|error| panic!("{error}\n{source}"))
}

fn count(module: &Module, name: &str) -> usize {
    module.op().descendants().into_iter().filter(|op| op.is(name)).count()
}

fn scalars(values: &[i64]) -> Vec<Tensor> {
    values.iter().map(|&value| Tensor::scalar(value).unwrap()).collect()
}

fn views(tensors: &[Tensor]) -> Vec<&TensorRef> {
    tensors.iter().map(|tensor| &**tensor).collect()
}

/// The elements of all results, which are 64-bit integers.
fn numbers(results: Vec<Tensor>) -> Vec<i64> {
    results.iter().flat_map(|result| result.to_vec::<i64>().unwrap()).collect()
}

fn interpret(module: &Module, inputs: &[Tensor]) -> kerf::Result<Vec<i64>> {
    let limits = Limits { steps: 100_000, ..Limits::default() };
    Ok(numbers(kerf_interp::run(module, "main", &views(inputs), limits)?.tensors))
}

/// Asserts the results of the interpreter, before and after legalizing, and of compiled code.
#[track_caller]
fn assert_gives(source: &str, inputs: &[Tensor], expected: &[i64]) {
    assert_eq!(interpret(&parse(source), inputs).unwrap(), expected);
    assert_eq!(interpret(&legalized(source), inputs).unwrap(), expected);
    assert_eq!(numbers(compile(source).call(&views(inputs)).unwrap()), expected);
}
