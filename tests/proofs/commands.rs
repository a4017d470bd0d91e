//! `kerf prove` and `kerf-opt --prove`.

use crate::support::{Finished, KERF, Scratch, kerf_opt, run};

fn function(body: &str) -> String {
    format!("func.func @f(%x: i32) -> i32 {{\n{body}\n  return %r : i32\n}}")
}

fn pair(before: &str, after: &str) -> Scratch {
    let scratch = Scratch::with("a.mlir", function(before));
    scratch.write("b.mlir", function(after));
    scratch
}

fn prove(before: &str, after: &str, flags: &[&str]) -> Finished {
    pair(before, after).kerf(&[&["prove", "a.mlir", "b.mlir"], flags].concat())
}

const SUM: &str = "%r = arith.addi %x, %x : i32";
const SHIFT: &str = "%one = arith.constant 1 : i32\n%r = arith.shli %x, %one : i32";

#[test]
fn a_proof_succeeds() {
    assert_eq!(prove(SUM, SHIFT, &[]).succeeds(), "1 function proved\n");
}

#[test]
fn a_counterexample_is_shown() {
    let after = "%sum = arith.addi %x, %x : i32
        %square = arith.muli %x, %sum : i32
        %rare = arith.constant 123456789 : i32
        %product = arith.muli %x, %rare : i32
        %one = arith.constant 1 : i32
        %is_inverse = arith.cmpi eq, %product, %one : i32
        %r = arith.select %is_inverse, %one, %sum : i32";
    // The inverse of 123456789 modulo 2^32.
    prove(SUM, after, &[]).fails(3, "102505021");
}

#[test]
fn a_function_that_always_fails_is_not_proved() {
    let fails = "%zero = arith.subi %x, %x : i32\n%r = arith.divsi %x, %zero : i32";
    prove(fails, SUM, &[]).fails(4, "it has no valid input");
    prove(fails, fails, &[]).fails(4, "it has no valid input");
}

#[test]
fn the_limit_on_the_solver_is_reported() {
    let other = "%square = arith.muli %x, %x : i32\n%a = arith.ori %square, %x : i32
        %b = arith.andi %a, %x : i32\n%r = arith.addi %b, %x : i32";
    prove(SUM, other, &[]).succeeds();
    prove(SUM, other, &["--max-solver-steps=1"]).fails(4, "its limit, which --max-solver-steps");
}

#[test]
fn a_missing_solver_is_named() {
    let scratch = pair(SUM, SHIFT);
    let mut command = scratch.command(KERF, &["prove", "a.mlir", "b.mlir"]);
    run(command.env("KERF_Z3", "nothing.so"), "").fails(1, "KERF_Z3 is no Z3 library");
}

#[test]
fn a_pipeline_says_what_it_proved() {
    let program = function("%zero = arith.constant 0 : i32\n%r = arith.addi %x, %zero : i32");
    let done = kerf_opt(&["--kerf-canonicalize", "--cse", "--prove"], program);
    assert!(done.stdout.contains("return %arg0"), "{done:?}");
    let remarks = done.fails(0, "`kerf-canonicalize` is proved for 1 function");
    assert!(remarks.contains(": 1 proved") && remarks.contains("`cse` is proved"), "{remarks}");
}

#[test]
fn a_pipeline_tests_what_it_cannot_prove() {
    let program = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
          %r = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
          return %r : tensor<4xf32>
        }";
    let flags = ["--pass-pipeline=builtin.module(func.func(tosa-to-linalg))", "--prove"];
    let remarks = kerf_opt(&flags, program).fails(0, "@f is not proved");
    assert!(remarks.contains("inputs") && !remarks.contains("is proved"), "{remarks}");
}
