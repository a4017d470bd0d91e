//! What a program promises to its compiler. A pass that relies on it has made no mistake.

use super::{check, check_edit, check_passes};

#[test]
fn indices_keep_to_their_basis_and_do_not_overflow() {
    let split = "func.func @f(%i: index) -> (index, index) {
      %row, %column = affine.delinearize_index %i into (1, 50) : index, index
      return %row, %column : index, index
    }";
    check_passes(split, &["--canonicalize"]).succeeds();
    let join = "func.func @f(%i: index, %j: index, %k: index, %m: index, %n: index) -> index {
      %r = affine.linearize_index [%i, %j, %k] by (%m, %n) : index
      return %r : index
    }";
    check_passes(join, &["--affine-expand-index-ops"]).succeeds();
}

#[test]
fn a_sum_of_one_zero_may_have_either_sign() {
    let before = "func.func @f(%v: vector<1xf32>) -> f32 {
      %r = vector.reduction <add>, %v : vector<1xf32> into f32
      return %r : f32
    }";
    check_passes(before, &["--convert-vector-to-llvm"]).succeeds();
}

#[test]
fn an_addition_may_join_the_contraction_before_it() {
    let before = r#"func.func @f(%a: vector<9xf32>, %b: vector<9xf32>, %c: f32) -> f32 {
      %zero = arith.constant 0.0 : f32
      %dot = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
        iterator_types = ["reduction"]} %a, %b, %zero : vector<9xf32>, vector<9xf32> into f32
      %r = arith.addf %dot, %c : f32
      return %r : f32
    }"#;
    let joined = before.replace("%b, %zero", "%b, %c").replace("return %r", "return %dot");
    check(before, &joined).succeeds();
    check_edit(before, "return %r", "return %dot").fails(3, "result 0 was");
}

#[test]
fn unknown_code_does_not_write_to_a_clone() {
    let before = r#"func.func @f(%m: memref<3xi32>) {
      %copy = bufferization.clone %m : memref<3xi32> to memref<3xi32>
      "my.use"(%copy) : (memref<3xi32>) -> ()
      memref.dealloc %copy : memref<3xi32>
      return
    }"#;
    check_passes(before, &["--canonicalize"]).fails(4, "made-up results of `my.use`");
}

#[test]
fn a_copy_between_overlapping_views_has_no_valid_input() {
    let before = "func.func @f(%m: memref<8xi32>) {
      %from = memref.subview %m[0] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1]>>
      %to = memref.subview %m[4] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: 4>>
      memref.copy %from, %to : memref<4xi32, strided<[1]>> to memref<4xi32, strided<[1], offset: 4>>
      return
    }";
    check_edit(before, "memref.copy", "// ").fails(3, "argument 0 at [4]");
    let overlapping = before.replace("%m[4]", "%m[3]").replace("offset: 4", "offset: 3");
    check_edit(&overlapping, "memref.copy", "// ").fails(4, "an output overlaps another operand");
}

#[test]
fn calls_in_a_parallel_loop_have_no_order() {
    let before = "func.func private @visit(index)
    func.func @f() {
      scf.forall (%i) in (2) {
        %j = affine.apply affine_map<(i) -> (i)>(%i)
        func.call @visit(%j) : (index) -> ()
      }
      return
    }";
    check_edit(before, "-> (i)>", "-> (1 - i)>").fails(4, "calls outside code in no fixed order");
}
