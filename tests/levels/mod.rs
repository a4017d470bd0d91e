//! Programs below the level of tensors, and the tools around them.

mod effects;
mod promises;
mod running;
mod tools;

use crate::support::{Finished, Scratch, kerf_opt, project};

/// What `kerf check` says of two texts.
fn check(before: &str, after: &str) -> Finished {
    let scratch = Scratch::with("a.mlir", before);
    scratch.write("b.mlir", after);
    scratch.kerf(&["check", "a.mlir", "b.mlir", "--allow-unregistered-dialect", "--trials=40"])
}

/// The same for a text and a copy of it with one change.
fn check_edit(before: &str, old: &str, new: &str) -> Finished {
    assert!(before.contains(old), "`{old}` is not in:\n{before}");
    check(before, &before.replacen(old, new, 1))
}

/// The same for a text and what some passes make of it.
fn check_passes(before: &str, passes: &[&str]) -> Finished {
    let [plain, after] = [&[], passes].map(|passes| {
        kerf_opt(&[passes, &["--allow-unregistered-dialect"]].concat(), before).succeeds()
    });
    assert_ne!(plain, after);
    check(before, &after)
}

const TO_LLVM: [&str; 7] = [
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

fn assert_checked_down_to_llvm(passes: &[&str], last: &str) {
    let matmul = std::fs::read(project().join("examples/tile_matmul.mlir")).unwrap();
    let finished = kerf_opt(
        &[passes, &["--check-semantics", "--require-checked", "--trials=6"]].concat(),
        matmul,
    );
    assert!(
        finished.stderr.contains(&format!("`{last}` keeps the results of 1 function")),
        "{}",
        finished.stderr
    );
    let lowered = finished.succeeds();
    assert!(lowered.contains("llvm.func") && !lowered.contains("func.func"), "{lowered}");
}

#[test]
fn a_matmul_is_checked_through_upstreams_passes() {
    let first = [
        "--transform-interpreter",
        "--symbol-dce",
        "--canonicalize",
        "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
        "--lower-vector-multi-reduction",
    ];
    assert_checked_down_to_llvm(&[&first[..], &TO_LLVM].concat(), "convert-to-llvm");
}

#[test]
fn a_matmul_is_checked_through_kerfs_pipeline() {
    assert_checked_down_to_llvm(&["--symbol-dce", "--kerf-pipeline"], "kerf-to-llvm");
}

const LAST: &str = "func.func @f(%m: memref<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  %last = arith.subi %n, %c1 : index
  %r = memref.load %m[%last] : memref<?xi32>
  return %r : i32
}";

#[test]
fn a_lowered_function_is_compared_and_its_pointers_are_checked() {
    let lowered = kerf_opt(&TO_LLVM, LAST).succeeds();
    check(LAST, &lowered).succeeds();
    check(LAST, &lowered.replace("llvm.sub", "llvm.add"))
        .fails(3, "out of bounds for an allocation");
}

#[test]
fn a_difference_names_the_op_that_made_the_value_in_each_version() {
    let before = "func.func @f(%x: i32, %m: memref<i32>) {
      %y = arith.addi %x, %x : i32
      memref.store %y, %m[] : memref<i32>
      return
    }";
    let said = check_edit(before, "arith.addi", "arith.muli")
        .fails(3, "a.mlir:2:12: note: before, the value comes from `arith.addi`");
    assert!(
        said.contains("b.mlir:2:12: note: afterwards, the value comes from `arith.muli`"),
        "{said}"
    );
}

#[test]
fn scalable_vectors_are_checked_at_several_scales() {
    let before = "func.func @f(%v: vector<[2]xi32>) -> i32 {
      %part = vector.scalable.extract %v[0] : vector<2xi32> from vector<[2]xi32>
      %r = vector.reduction <add>, %v : vector<[2]xi32> into i32
      return %r : i32
    }";
    check_edit(before, "%v : vector<[2]xi32> into", "%part : vector<2xi32> into")
        .fails(3, "with a vscale of 2");
}

#[test]
fn a_product_of_a_real_layers_size_gets_a_verdict() {
    let before = "!a = tensor<128x384xf32>\n!b = tensor<384x384xf32>
    func.func @f(%a: !a, %b: !b, %c: !a) -> !a {
      %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !a) -> !a
      return %r : !a
    }";
    let scratch = Scratch::with("a.mlir", before);
    scratch
        .kerf_opt(&[
            "a.mlir",
            "--linalg-generalize-named-ops",
            "--check-semantics",
            "--require-checked",
            "--trials=2",
        ])
        .succeeds();
}
