//! Arguments that alias, and state that lasts from call to call.

use kerf::check::Memory;

use super::{assert_differs, assert_not_checked, assert_passes, check, check_with, function};
use crate::support::{KERF, Scratch, kerf_opt, run};

/// Stores to `%b[0]` before or after it loads `%a[1]`.
fn load_and_store(ty: &str) -> [String; 2] {
    let start = "%i = arith.constant 0 : index\n%j = arith.constant 1 : index";
    let (load, store) =
        (format!("%r = memref.load %a[%j] : {ty}"), format!("memref.store %x, %b[%i] : {ty}"));
    [format!("{start}\n{load}\n{store}"), format!("{start}\n{store}\n{load}")]
}

#[test]
fn arguments_overlap_where_their_types_allow_it() {
    let reordered = |ty: &str, mark: &str| {
        let [before, after] = load_and_store(ty);
        check(&format!("%a: {ty} {mark}, %b: {ty}, %x: i32"), "i32", &before, &after)
    };
    let open = "memref<4xi32, strided<[1], offset: ?>>";
    assert_differs(reordered(open, ""), "when arguments 0 and 1 overlap");
    assert_passes(reordered(open, "{llvm.noalias}"));
    // Two results of `memref.view` may overlap, although both have the offset 0.
    assert_differs(reordered("memref<4xi32>", ""), "when arguments 0 and 1 overlap");
}

#[test]
fn a_difference_on_one_buffer_replays() {
    let [before, after] = load_and_store("memref<?xi32>").map(|body| {
        function(
            "%a: memref<?xi32>, %b: memref<?xi32>, %x: i32",
            "i32",
            &body.replace("[%i]", "[%j]"),
        )
    });
    let scratch = Scratch::with("a.mlir", before);
    scratch.write("b.mlir", after);
    for flag in ["--seed=5", "--trials=9"] {
        let found = scratch.kerf(&["check", "a.mlir", "b.mlir", flag]).fails(3, "are one buffer");
        let command = found.lines().last().unwrap().replacen("kerf", "\"$0\"", 1);
        run(&mut scratch.command("sh", &["-c", &command, KERF]), "")
            .fails(3, found.lines().next().unwrap());
    }
}

#[test]
fn a_structured_op_may_assume_that_its_output_overlaps_nothing() {
    let ty = "memref<5x5xi32, strided<[5, 1], offset: ?>>";
    let source = format!(
        "func.func @f(%a: {ty}, %b: {ty}, %c: {ty}) {{
          linalg.add ins(%a, %b : {ty}, {ty}) outs(%c : {ty})
          linalg.transpose ins(%c : {ty}) outs(%b : {ty}) permutation = [1, 0]
          return
        }}"
    );
    for pass in ["--kerf-emit-kernels", "--convert-linalg-to-parallel-loops"] {
        kerf_opt(&[pass, "--cse", "--check-semantics", "--require-checked"], &source).succeeds();
    }
}

#[test]
fn a_race_is_no_fault_of_the_pass() {
    let body = "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index
        %four = arith.constant 4 : index
        scf.parallel (%i) = (%zero) to (%four) step (%one) { memref.store %i, %m[] : memref<index> }
        %r = memref.load %m[] : memref<index>";
    assert_not_checked(check("%m: memref<index>", "index", body, body), "order of a parallel loop");
}

const STATE: &str = "%g = memref.get_global @state : memref<i32>";

#[test]
fn a_global_may_have_been_written_by_another_function_or_from_outside() {
    let load = function("", "i32", &format!("{STATE}\n%r = memref.load %g[] : memref<i32>"));
    let folded = function("", "i32", "%r = arith.constant 7 : i32");
    let fold = |visibility: &str, others: &str| {
        let global =
            format!("memref.global {visibility} @state : memref<i32> = dense<7>\n{others}");
        check_with(&format!("{global}\n{load}"), &format!("{global}\n{folded}"), Memory::Strict)
    };
    let setter = format!(
        "func.func @set(%x: i32) {{ {STATE}\nmemref.store %x, %g[] : memref<i32>\nreturn }}"
    );
    assert_passes(fold("\"private\"", ""));
    assert_differs(fold("\"private\"", &setter), "after 1 call of @set");
    assert_differs(fold("", ""), "after a store to @state");
}

#[test]
fn a_buffer_that_becomes_a_global_shows_in_a_second_call() {
    let global = "memref.global \"private\" @state : memref<i32> = dense<0>";
    let fresh = "%g = memref.alloc() : memref<i32>\n%zero = arith.constant 0 : i32
        memref.store %zero, %g[] : memref<i32>";
    let hoisted = |result, rest: &str| {
        let [before, after] =
            [fresh, STATE].map(|it| function("%x: i32", result, &format!("{it}\n{rest}")));
        check_with(&before, &format!("{global}\n{after}"), Memory::Lenient)
    };
    let summing = "%old = memref.load %g[] : memref<i32>\n%r = arith.addi %old, %x : i32
        memref.store %r, %g[] : memref<i32>";
    assert_differs(hoisted("i32", summing), "after 1 call of @f");
    let returning =
        "memref.store %x, %g[] : memref<i32>\n%r = memref.cast %g : memref<i32> to memref<i32>";
    assert_differs(hoisted("memref<i32>", returning), "result 0 of the first call");
    assert_passes(hoisted(
        "i32",
        "memref.store %x, %g[] : memref<i32>\n%r = memref.load %g[] : memref<i32>",
    ));
}

#[test]
fn a_counter_is_run_until_it_wraps() {
    let counting = |step: &str| {
        let body = format!(
            "{STATE}\n%r = memref.load %g[] : memref<i32>\n%one = arith.constant 1 : i32
            %length = arith.constant 100 : i32\n%up = arith.addi %r, %one : i32\n{step}
            memref.store %next, %g[] : memref<i32>"
        );
        "memref.global \"private\" @state : memref<i32> = dense<0>\n".to_owned()
            + &function("", "i32", &body)
    };
    let [ring, endless] =
        ["%next = arith.remui %up, %length : i32", "%next = arith.ori %up, %up : i32"]
            .map(counting);
    assert_differs(check_with(&ring, &endless, Memory::Strict), "calls of @f");
}

#[test]
fn an_argument_may_lie_in_a_public_global() {
    let (load, store) =
        ("%r = memref.load %g[] : memref<i32>", "memref.store %x, %m[] : memref<i32>");
    let reordered = |visibility: &str| {
        let [before, after] = [[load, store], [store, load]].map(|[first, second]| {
            let f =
                function("%m: memref<i32>, %x: i32", "i32", &format!("{STATE}\n{first}\n{second}"));
            format!("memref.global {visibility} @state : memref<i32> = dense<7>\n{f}")
        });
        check_with(&before, &after, Memory::Strict)
    };
    assert_differs(reordered(""), "when argument 0 lies in @state");
    assert_passes(reordered("\"private\""));
}

#[test]
fn a_returned_view_is_not_a_copy() {
    let ty = "memref<4xi32>";
    let view = format!("%r = memref.cast %m : {ty} to {ty}");
    let copy = format!("%r = memref.alloc() : {ty}\nmemref.copy %m, %r : {ty} to {ty}");
    let arguments = format!("%m: {ty}");
    assert_differs(
        check(&arguments, ty, &view, &copy),
        "no longer shares its memory with argument 0",
    );
    assert_differs(check(&arguments, ty, &copy, &view), "now shares its memory with argument 0");
    let on_stack = copy.replace("alloc", "alloca");
    assert_differs(check(&arguments, ty, &copy, &on_stack), "which is freed on return");
}

#[test]
fn undefined_elements_are_never_as_expected() {
    let scratch = Scratch::with(
        "f.mlir",
        function("", "tensor<2xi32>", "%r = tensor.empty() : tensor<2xi32>"),
    );
    scratch
        .kerf(&["run", "f.mlir", "--engine=interp", "--expect=2xi32=0"])
        .fails(3, "2 undefined elements");
}
