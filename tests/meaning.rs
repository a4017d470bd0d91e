//! What each op means, on examples small enough to work out by eye.
//!
//! The files in `meaning/` hold programs between `// -----` lines. Comments give each one's inputs
//! and its results as literals, or the error that the next line must raise.

use kerf::ir::{Context, Module};
use kerf_interp::Limits;
use kerf_runtime::{Tensor, TensorRef, Tolerance};

use crate::support::project;

/// The words of the comments that start with `key`.
fn words<'a>(program: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    program.lines().filter_map(move |line| line.strip_prefix(key)).flat_map(str::split_whitespace)
}

fn tensors(program: &str, key: &str) -> Vec<Tensor> {
    words(program, key).map(|literal| literal.parse().unwrap()).collect()
}

fn assert_outcome(program: &str, outcome: kerf::ir::Result<Vec<Tensor>>) {
    let mut lines = program.lines().zip(2..);
    let error =
        lines.find_map(|(line, next)| Some((line.trim().strip_prefix("// error: ")?, next)));
    match (outcome, error) {
        (Err(found), Some((text, line))) => {
            assert!(found.message().contains(text), "{found}\n{program}");
            assert_eq!(found.position().map(|position| position.line), Some(line), "{found}");
        }
        (Ok(found), None) => {
            let expected = tensors(program, "// results:");
            assert_eq!(found.len(), expected.len(), "{program}");
            for (found, expected) in found.iter().zip(&expected) {
                let is_match =
                    found.compare(expected, Tolerance::EXACT).is_ok_and(|it| it.is_match());
                assert!(is_match, "found {found}, not {expected}\n{program}");
            }
        }
        (outcome, _) => panic!("{outcome:?}\n{program}"),
    }
}

fn run_file(name: &str) {
    let text = std::fs::read_to_string(project().join("tests/meaning").join(name)).unwrap();
    for program in text.split("// -----\n") {
        let module = Module::parse(&Context::new(), name, program).unwrap();
        let inputs = tensors(program, "// inputs:");
        let inputs: Vec<&TensorRef> = inputs.iter().map(|input| &**input).collect();
        let limits = Limits { steps: 1_000_000, ..Limits::default() };
        let outcome = kerf_interp::run(&module, "main", &inputs, limits).map(|outputs| {
            let undefined: usize =
                words(program, "// undefined:").map(|n| n.parse::<usize>().unwrap()).sum();
            assert_eq!(outputs.undefined.iter().sum::<usize>(), undefined, "{program}");
            outputs.tensors
        });
        assert_outcome(program, outcome);
    }
}

#[test]
fn scalars() {
    run_file("scalars.mlir");
}

#[test]
fn tensors_and_linalg() {
    run_file("tensors.mlir");
}

#[test]
fn control_flow() {
    run_file("control.mlir");
}

#[test]
fn lower_levels() {
    run_file("levels.mlir");
}

#[test]
fn memrefs_and_vectors() {
    run_file("memory.mlir");
}
