//! Prints, external calls and unknown ops.

#[allow(dead_code, reason = "its `main` only prints")]
#[path = "../../examples/own_op.rs"]
mod own_op;

use super::{TO_LLVM, check, check_edit, check_passes};

fn swapped(text: &str, first: &str, second: &str) -> String {
    text.replace(first, "\0").replace(second, first).replace('\0', second)
}

#[test]
fn prints_are_compared_in_order_and_across_lowering() {
    let before = "func.func @f(%x: i32, %v: vector<2xf32>) {
      vector.print %x : i32
      vector.print %v : vector<2xf32>
      return
    }";
    check_passes(before, &TO_LLVM).succeeds();
    check(before, &swapped(before, "print %x : i32", "print %v : vector<2xf32>"))
        .fails(3, "effect 1 was a print");
    check_edit(
        before,
        "vector.print %x : i32",
        "%y = arith.addi %x, %x : i32\nvector.print %y : i32",
    )
    .fails(3, "printed number 1 was");
}

const CALLS: &str = "func.func private @next(i32) -> i32
func.func @f(%x: i32, %y: i32) -> i32 {
  %a = func.call @next(%x) : (i32) -> i32
  %b = func.call @next(%y) : (i32) -> i32
  %r = arith.subi %a, %b : i32
  return %r : i32
}";

#[test]
fn an_external_function_gives_both_versions_the_same() {
    check_passes(CALLS, &TO_LLVM).succeeds();
    check_edit(CALLS, "%a, %b :", "%b, %a :").fails(3, "result 0 was");
    check_edit(CALLS, "@next(%y)", "@next(%x)")
        .fails(3, "in call 2 of outside code, operand 0 of @next");
}

#[test]
fn an_external_function_may_give_any_number() {
    let before = "func.func private @next() -> i32
    func.func @f() -> i64 {
      %x = func.call @next() : () -> i32
      %r = arith.extsi %x : i32 to i64
      return %r : i64
    }";
    check_edit(before, "extsi", "extui").fails(3, "result 0 was -");
}

#[test]
fn an_external_function_reads_and_writes_public_globals() {
    let before = "memref.global @shared : memref<i32> = dense<0>
    func.func private @other()
    func.func @f(%x: i32) -> i32 {
      %shared = memref.get_global @shared : memref<i32>
      memref.store %x, %shared[] : memref<i32>
      func.call @other() : () -> ()
      %r = memref.load %shared[] : memref<i32>
      return %r : i32
    }";
    check_passes(before, &TO_LLVM).succeeds();
    check_edit(before, "return %r", "return %x").fails(3, "result 0 was");
    check_edit(before, "memref.store", "// ").fails(3, "in call 1 of outside code");
    check_edit(
        &before
            .replace("global @shared :", "global \"private\" @shared :")
            .replace("get_global \"private\"", "get_global"),
        "return %r",
        "return %x",
    )
    .succeeds();
}

#[test]
fn a_private_callback_is_checked() {
    let before = "func.func private @register((i32) -> i32)
    func.func private @double(%x: i32) -> i32 {
      %r = arith.addi %x, %x : i32
      return %r : i32
    }
    func.func @f() {
      %callback = func.constant @double : (i32) -> i32
      func.call @register(%callback) : ((i32) -> i32) -> ()
      return
    }";
    check_edit(before, "addi", "muli").fails(3, "@double differs");
}

#[test]
fn a_function_with_unknown_ops_is_checked_unless_they_change() {
    let before = r#"func.func @f(%x: i32) -> i32 {
      %twice = arith.addi %x, %x : i32
      %r = "my.op"(%twice) {mode = 1} : (i32) -> i32
      return %r : i32
    }"#;
    check_edit(before, "arith.addi %x, %x", "arith.constant 1 : i32\n%unused = arith.addi %x, %x")
        .fails(3, "operand 0 of `my.op`");
    check_edit(
        before,
        "%twice = arith.addi %x, %x",
        "%c = arith.constant 2 : i32\n%twice = arith.muli %x, %c",
    )
    .succeeds();
    check_edit(before, "mode = 1", "mode = 2")
        .fails(4, "`my.op`, whose meaning is unknown, is added, changed or removed");
}

#[test]
fn an_op_that_becomes_a_library_call_is_not_checked() {
    let before = "func.func @f(%x: f32, %m: memref<4xf32>) {
      linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
      return
    }";
    check_passes(before, &["--convert-linalg-to-std"]).fails(4, "afterwards it calls @linalg_fill");
}

#[test]
fn the_meaning_of_an_own_op_tells_a_right_lowering_from_a_wrong_one() {
    assert_eq!(own_op::verdict("arith.maxsi").unwrap(), "no difference");
    let wrong = own_op::verdict("arith.maxui").unwrap();
    assert!(wrong.contains("was 3, and is now -"), "{wrong}");
}
