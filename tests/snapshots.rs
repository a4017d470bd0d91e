//! Stable names, and CHECK lines that are written for you.

use crate::support::{Finished, Scratch, kerf_opt, llvm_tool, run};

const NAMED: &str = r#"func.func private @two() -> (i32, i32)
func.func @f(%x: i32, %n: index) -> i32 {
  %a, %b = call @two() : () -> (i32, i32)
  %pair:2 = call @two() : () -> (i32, i32)
  %7 = arith.addi %a, %pair#1 {text = "%k1 #map"} : i32
  %low, %high = arith.mulsi_extended %7, %b : i32
  %sum = scf.for %i = %n to %n step %n iter_args(%acc = %x) -> (i32) {
    %sum = arith.addi %acc, %high : i32
    scf.yield %sum : i32
  }
  return %sum : i32
}
func.func @g(%row: tensor<2xf32>, %into: tensor<2x2xf32>) {
  %rows = linalg.broadcast ins(%row : tensor<2xf32>) outs(%into : tensor<2x2xf32>) dimensions = [0]
  return
}"#;

#[test]
fn values_keep_the_names_of_the_source() {
    let indented = NAMED.replace('\n', "\n  ");
    let printed = kerf::snapshot(&[], "", NAMED).unwrap().replace(" \n", "\n");
    assert_eq!(printed, format!("module {{\n  {indented}\n}}\n"));
}

#[test]
fn stable_names_change_no_meaning() {
    let lowering = ["--convert-scf-to-cf", "--convert-to-llvm", "--mlir-print-debuginfo"];
    let upstream =
        |text| run(&mut Scratch::new().command(llvm_tool("mlir-opt"), &lowering[2..]), text);
    for form in ["--mlir-print-op-generic=false", "--mlir-print-op-generic"] {
        let plain = kerf_opt(&[&lowering[..], &[form]].concat(), NAMED).succeeds();
        let named =
            kerf_opt(&[&lowering[..], &[form, "--stable-names"]].concat(), NAMED).succeeds();
        assert!(named.contains("%pair"));
        assert_eq!(upstream(named).succeeds(), upstream(plain).succeeds());
    }
}

fn chain(first: &str, location: &str) -> String {
    let step = |i| {
        format!(
            "%v{} = affine.apply affine_map<(d0) -> (d0 floordiv {})>(%v{i}) {location}\n",
            i + 1,
            i + 2
        )
    };
    let steps: String = (0..4).map(step).collect();
    format!("func.func @f(%x: index) -> index {{\n{first}\n{steps}return %v4 : index }}")
}

#[test]
fn one_new_op_changes_few_lines() {
    let without = "%v0 = arith.muli %x, %x : index";
    let with =
        "%new = affine.apply affine_map<(d0) -> (d0 * 99)>(%x)\n%v0 = arith.muli %new, %x : index";
    for (pipeline, location) in [("", ""), ("", "loc(unknown)"), ("lower-affine", "")] {
        let print = |first| kerf::snapshot(&[], pipeline, &chain(first, location)).unwrap();
        let (before, after) = (print(without), print(with));
        let changed = after.lines().filter(|&line| !before.lines().any(|old| old == line));
        // The op, its user, and its map or constant.
        assert_eq!(changed.count(), 3, "{after}");
    }
}

const SUITE: &str = r#"// RUN: kerf-opt %s --split-input-file --cse \
// RUN:   --stable-names | FileCheck %s
// RUN: kerf-opt %s --split-input-file | kerf-opt --split-input-file | FileCheck %s --check-prefix=RAW
// RUN: not kerf-opt %s 2>&1 | FileCheck %s --check-prefix=MINE
// MINE: redefinition

// Equal sums merge.
// CHECK-LABEL: stale
func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32 // CHECK-NOT: stale
  %c = arith.muli %a, %b : i32
  return %c : i32
}

// -----

func.func private @f() attributes {
  map = affine_map<(d0) -> (d0)>, list = [[1]], text = "\52UN: false {{ \43HECK-NOT: x"}
"#;

fn file_check(scratch: &Scratch, flags: &[&str], prefix: &str) -> Finished {
    let output = scratch.kerf_opt(&[&["t.mlir"], flags].concat()).succeeds();
    run(&mut scratch.command(llvm_tool("FileCheck"), &["t.mlir", "--check-prefix", prefix]), output)
}

#[test]
fn refreshed_checks_pass_and_can_fail() {
    let scratch = Scratch::with("t.mlir", SUITE);
    scratch.kerf_opt(&["--update-checks", "t.mlir"]).succeeds();
    insta::assert_snapshot!(scratch.read("t.mlir"));
    file_check(&scratch, &["--split-input-file", "--cse", "--stable-names"], "CHECK").succeeds();
    file_check(&scratch, &["--split-input-file"], "RAW").succeeds();
    file_check(&scratch, &["--split-input-file", "--stable-names"], "CHECK").fails(1, "CHECK-NEXT");
}

#[test]
fn the_mode_for_ci_only_shows_the_diff() {
    let scratch = Scratch::with("t.mlir", NAMED.replace('\n', "\r\n"));
    scratch.write("by_hand.mlir", SUITE);
    scratch.kerf_opt(&["--update-checks", "t.mlir"]).fails(1, "it has no RUN line");
    scratch.kerf_opt(&["--update-checks", "t.mlir", "--symbol-dce"]).succeeds();
    scratch.kerf_opt(&["--update-checks", "t.mlir", "--cse"]).fails(1, "name other passes");
    assert_eq!(scratch.kerf_opt(&["--diff-checks", "."]).succeeds(), "");

    let edited = scratch.read("t.mlir").replacen("\r\n  return %sum", "\r\n  return %low", 1);
    assert_eq!(edited.matches('\n').count(), edited.matches("\r\n").count());
    scratch.write("t.mlir", &edited);
    let done = scratch.kerf_opt(&["--diff-checks", "."]);
    let changed: Vec<_> = done.stdout.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let lines = ["-// CHECK-NEXT:    return %sum : i32", "+// CHECK-NEXT:    return %low : i32"];
    assert_eq!(changed[2..], lines);
    done.fails(3, "1 out of date");
    assert_eq!(scratch.read("t.mlir"), edited);
}

#[test]
fn checks_whose_prefix_only_starts_alike_are_kept() {
    let source = "// RUN: kerf-opt %s --cse | FileCheck %s
// RUN: not kerf-opt %s --wrong 2>&1 | FileCheck %s --check-prefix=CHECK-ERR
// CHECK-ERR: unknown flag
// CHECK-DAG: outdated
func.func @f() { return }\n";
    let scratch = Scratch::with("f.mlir", source);
    scratch.kerf_opt(&["--update-checks", "f.mlir"]).succeeds();
    let updated = scratch.read("f.mlir");
    assert!(
        updated.contains("// CHECK-ERR: unknown flag") && !updated.contains("outdated"),
        "{updated}"
    );
}

#[test]
fn checks_that_could_never_hold_are_not_written() {
    let source = "func.func @f() { return }\n";
    let scratch = Scratch::with("f.mlir", source);
    for (flag, reason) in
        [("--emit-bytecode", "not text"), ("--mlir-print-debuginfo", "line numbers")]
    {
        scratch.kerf_opt(&["--update-checks", "f.mlir", "--cse", flag]).fails(1, reason);
        assert_eq!(scratch.read("f.mlir"), source);
    }
}
