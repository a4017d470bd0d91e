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
fn a_new_race_is_a_difference_even_where_order_does_not_matter() {
    let before = "func.func @f(%terms: memref<4xi32> {llvm.noalias}, %total: memref<i32>) {
      scf.forall (%i) in (4) {
        %term = memref.load %terms[%i] : memref<4xi32>
        %old = memref.atomic_rmw addi %term, %total[] : (i32, memref<i32>) -> i32
      }
      return
    }";
    let in_steps = "memref.load %total[] : memref<i32>
        %new = arith.addi %old, %term : i32
        memref.store %new, %total[] : memref<i32>";
    let racy = before
        .replace("memref.atomic_rmw addi %term, %total[] : (i32, memref<i32>) -> i32", in_steps);
    check(before, &racy).fails(3, "b.mlir:2:7: error: @f differs: there is a new race");
    check_passes(before, &["--scf-forall-to-parallel"]).succeeds();
    check_passes(&racy, &["--scf-forall-to-parallel"]).succeeds();
}

#[test]
fn iterations_that_write_their_own_parts_of_a_global_do_not_race() {
    let before = r#"memref.global "private" @cells : memref<2xindex> = dense<7>
    func.func @f() {
      affine.for %i = 0 to 2 {
        %cells = memref.get_global @cells : memref<2xindex>
        affine.store %i, %cells[%i] : memref<2xindex>
      }
      return
    }"#;
    check_edit(before, "affine.for %i = 0 to 2", "affine.parallel (%i) = (0) to (2)").succeeds();
}

#[test]
fn a_false_promise_of_an_llvm_op_is_poison() {
    let before = "llvm.func @f(%x: i8, %y: i8) -> i32 {
      %both = llvm.or %x, %y : i8
      %r = llvm.zext %both : i8 to i32
      llvm.return %r : i32
    }";
    check_edit(before, "llvm.or", "llvm.or disjoint").fails(3, "is now poison");
    check_edit(before, "llvm.zext", "llvm.zext nneg").fails(3, "is now poison");
}

#[test]
fn a_modulus_must_not_overflow_on_its_way() {
    let before = "func.func @f(%z: complex<f32>) -> f32 {
      %r = complex.abs %z : complex<f32>
      return %r : f32
    }";
    check_passes(before, &["--convert-complex-to-standard"]).succeeds();
    let by_squares = "complex.conj %z : complex<f32>
      %squares = complex.mul %z, %mirrored : complex<f32>
      %sum = complex.re %squares : complex<f32>
      %r = math.sqrt %sum : f32";
    let naive =
        before.replace("%r = complex.abs %z : complex<f32>", &format!("%mirrored = {by_squares}"));
    let scratch = Scratch::with("a.mlir", before);
    scratch.write("b.mlir", naive);
    scratch.kerf(&["check", "a.mlir", "b.mlir", "--input=2xf32=1e30,1e30"]).fails(3, "is now inf");
}

#[test]
fn what_a_script_has_printed_before_the_module_is_skipped() {
    let printed = "[[[ IR printer: first ]]]\nmodule {\n}\n[[[ IR printer: ]]]\n%0 = foo\n";
    let saved = format!(
        "{printed}!word = i32\nmodule {{\n{}\n}}\n",
        LAST.replace("i32", "!word").replace("x!word", "xi32")
    );
    check(LAST, &saved).succeeds();
    check(LAST, &saved.replace("arith.subi", "arith.addi")).fails(3, "b.mlir:13:8: error");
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
