//! A pass needs evidence for each result and effect, and a good function has it.

use kerf::check::{Baseline, CheckOptions, Memory, Report};
use kerf::ir::{Context, Module};

use super::{assert_differs, assert_not_checked, assert_passes, check, check_with, function};

/// Compares a module with one that has one more dead op in each function.
pub fn check_touched(source: &str) -> Report {
    let touched = source.replace("\nreturn", "\n%dead = arith.constant 0 : i8\nreturn");
    assert_ne!(source, touched);
    check_with(source, &touched, Memory::Strict)
}

const PRODUCT_INTO_EMPTY: &str = "%e = tensor.empty() : tensor<2x2xf32>
    %p = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
        outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>";

/// No data makes this sum exact, and its tolerance exceeds its value.
pub const OPEN_SUM: &str = "%start = arith.constant dense<0.5> : tensor<1xbf16>
    %third = arith.constant dense<0.3> : tensor<1x512xbf16>
    %terms = arith.addf %a, %third : tensor<1x512xbf16>
    %sum = linalg.reduce { arith.addf } ins(%terms : tensor<1x512xbf16>)
        outs(%start : tensor<1xbf16>) dimensions = [1]";

#[test]
fn one_result_does_not_stand_in_for_another() {
    let both = |arguments, first, second, body, name| {
        format!(
            "func.func @f({arguments}) -> ({first}, {second}) {{\n{body}
            \nreturn %a, {name} : {first}, {second} }}"
        )
    };
    let (square, row) = ("tensor<2x2xf32>", "tensor<1x512xbf16>");
    let undefined = both("%a: tensor<2x2xf32>", square, square, PRODUCT_INTO_EMPTY, "%p");
    assert_not_checked(check_touched(&undefined), "result 1 is undefined");
    let open = both("%a: tensor<1x512xbf16>", row, "tensor<1xbf16>", OPEN_SUM, "%sum");
    assert_not_checked(check_touched(&open), "rounding leaves result 1 open");

    let same = check_with(&undefined, &undefined, Memory::Strict);
    assert!(same.passed() && same.to_string().contains("1 function passed as unchanged"), "{same}");
}

#[test]
fn elements_that_are_passed_through_say_nothing_of_the_others() {
    let body = format!(
        "{PRODUCT_INTO_EMPTY}
        %r = tensor.insert_slice %p into %b[0, 0] [2, 2] [1, 1] : tensor<2x2xf32> into tensor<9x9xf32>"
    );
    let source = function("%a: tensor<2x2xf32>, %b: tensor<9x9xf32>", "tensor<9x9xf32>", &body);
    assert_not_checked(check_touched(&source), "a part of result 0 is undefined");
}

#[test]
fn what_is_left_in_memory_needs_evidence_too() {
    let stored = |target: &str, arguments: &str, global: &str| {
        format!(
            "{global}\nfunc.func @f(%a: tensor<1x512xbf16>{arguments}) {{\n{OPEN_SUM}\n{target}
            %i = arith.constant 0 : index
            %x = tensor.extract %sum[%i] : tensor<1xbf16>
            memref.store %x, %m[%i] : memref<4xbf16>\nreturn }}"
        )
    };
    assert_not_checked(
        check_touched(&stored("", ", %m: memref<4xbf16>", "")),
        "of argument 1 open",
    );
    let global = "memref.global @g : memref<4xbf16> = dense<1.0>";
    let target = "%m = memref.get_global @g : memref<4xbf16>";
    assert_not_checked(check_touched(&stored(target, "", global)), "of @g open");
}

#[test]
fn nans_and_saturated_values_are_no_evidence() {
    let body = format!("{OPEN_SUM}\n%r = math.tanh %sum : tensor<1xbf16>");
    let saturated = function("%a: tensor<1x512xbf16>", "tensor<1xbf16>", &body);
    assert_not_checked(check_touched(&saturated), "rounding leaves result 0 open");
    let body = "%c = arith.constant -1.0 : f32\n%y = math.absf %x : f32
        %z = arith.subf %c, %y : f32\n%r = math.sqrt %z : f32";
    assert_not_checked(check_touched(&function("%x: f32", "f32", body)), "hardly ever a finite");
}

#[test]
fn the_inputs_that_rounding_spares_say_nothing_of_the_others() {
    let body = "%start = arith.constant dense<0.0> : tensor<bf16>
        %sum = linalg.reduce { arith.addf } ins(%a : tensor<512xbf16>)
            outs(%start : tensor<bf16>) dimensions = [0]
        %total = tensor.extract %sum[] : tensor<bf16>\n%zero = arith.constant 0.0 : bf16
        %is = arith.cmpf ogt, %total, %zero : bf16\n%i = arith.index_castui %is : i1 to index
        %r = tensor.extract %a[%i] : tensor<512xbf16>";
    let source = function("%a: tensor<512xbf16>", "bf16", body);
    assert_not_checked(check_touched(&source), "an index or size depends on rounding");
}

#[test]
fn data_is_found_on_which_long_reductions_vary() {
    for (element, start, ops) in
        [("i32", "1", "muli"), ("i32", "-1", "andi"), ("i1", "true", "andi")]
    {
        let over = |count| {
            format!(
                "%w = tensor.extract_slice %v[0] [{count}] [1]
                    : tensor<200x{element}> to tensor<{count}x{element}>
                %start = arith.constant dense<{start}> : tensor<{element}>
                %r = linalg.reduce {{ arith.{ops} }} ins(%w : tensor<{count}x{element}>)
                    outs(%start : tensor<{element}>) dimensions = [0]"
            )
        };
        let (argument, result) =
            (format!("%v: tensor<200x{element}>"), format!("tensor<{element}>"));
        assert_differs(check(&argument, &result, &over(200), &over(150)), "result 0 was");
    }
}

#[test]
fn constant_empty_and_untouched_outputs_lack_nothing() {
    let zero = "%r = arith.constant 0 : i32";
    assert_passes(check("%x: i32", "i32", "%r = arith.subi %x, %x : i32", zero));
    let nan = "%r = arith.constant 0x7FC00000 : f32";
    let sum = format!("{}\n%r = arith.addf %x, %nan : f32", nan.replace("%r", "%nan"));
    assert_passes(check("%x: f32", "f32", &sum, nan));
    let nothing = "%r = tensor.empty() : tensor<0x3xf32>";
    let arguments = "%unused: memref<?xf32>, %none: tensor<0xi8>";
    assert_passes(check_touched(&function(arguments, "tensor<0x3xf32>", nothing)));
}

#[test]
fn empty_inputs_are_no_evidence() {
    let body = "%none = tensor.cast %v : tensor<?xf32> to tensor<0xf32>\n%r = arith.negf %x : f32";
    let source = function("%x: f32, %v: tensor<?xf32>", "f32", body);
    assert_not_checked(check_touched(&source), "in which argument 1 has elements");
}

#[test]
fn a_branch_that_no_input_takes_is_no_evidence_unless_it_is_dead() {
    let branching = |condition: &str| {
        format!(
            "{condition}\n%r = scf.if %is -> i64 {{ %one = arith.constant 1 : i64\nscf.yield %one : i64 }}
                else {{ scf.yield %x : i64 }}"
        )
    };
    let straight = "%r = arith.ori %x, %x : i64";
    let hashed = branching(
        "%odd = arith.constant 0x2545F4914F6CDD1D : i64\n%key = arith.constant 987654321 : i64
        %mixed = arith.muli %x, %odd : i64\n%is = arith.cmpi eq, %mixed, %key : i64",
    );
    assert_not_checked(check("%x: i64", "i64", &hashed, straight), "each block of `scf.if`");
    assert_not_checked(check("%x: i64", "i64", straight, &hashed), "afterwards, no valid input");
    for dead in ["%is = arith.constant false", "%is = arith.cmpi slt, %x, %x : i64"] {
        assert_passes(check("%x: i64", "i64", &branching(dead), straight));
    }
}

#[test]
fn nothing_that_changes_goes_unmentioned() {
    let main = "func.func @main() { return }";
    let beside = |before: &str, after: &str| {
        check_with(&format!("{main}\n{before}"), &format!("{main}\n{after}"), Memory::Strict)
    };
    let public = "func.func @g() { return }";
    assert_not_checked(beside(public, ""), "no function with a body has its name");
    assert_not_checked(beside("", public), "@g is not checked: it is new");
    assert_passes(beside("func.func private @g() { return }", ""));
    let low = |n| {
        format!(
            "llvm.func @g() -> i8 {{ %r = llvm.mlir.constant({n} : i8) : i8\nllvm.return %r : i8 }}"
        )
    };
    assert_differs(beside(&low(1), &low(2)), "was 1, and is now 2");
    let kernels = |body| format!("gpu.module @k {{ {body} }}");
    assert_not_checked(
        beside(&kernels(""), &kernels("func.func private @h()")),
        "only a function can be run",
    );
    assert_passes(beside(&low(1), &low(1)));
    assert_not_checked(beside("func.func private @g() { return }", &low(1)), "@g is not checked");
    let table = |n| format!("memref.global constant @t : memref<i8> = dense<{n}>");
    assert_not_checked(beside(&table(1), &table(2)), "@t was 1, and is now 2");
    assert_not_checked(beside(&table(1), ""), "@t is gone");

    // No other function leads to these two, so neither is checked through a caller.
    let cycle = |n| {
        format!(
            "func.func private @a(%c: i1) -> i8 {{ %r = call @b(%c) : (i1) -> i8\nreturn %r : i8 }}
            func.func private @b(%c: i1) -> i8 {{
              %no = arith.constant false\n%n = arith.constant {n} : i8
              %r = scf.if %c -> i8 {{ %s = func.call @a(%no) : (i1) -> i8\nscf.yield %s : i8 }}
                else {{ scf.yield %n : i8 }}
              return %r : i8 }}"
        )
    };
    assert_differs(beside(&cycle(1), &cycle(2)), "was 1, and is now 2");
}

#[test]
fn an_engine_is_not_passed_on_effects_that_it_cannot_show() {
    let source =
        "func.func @f(%m: memref<i32>, %x: i32) { memref.store %x, %m[] : memref<i32>\nreturn }";
    let module = Module::parse(&Context::new(), "f.mlir", source).unwrap();
    let baseline = Baseline::record(module, &CheckOptions::default()).unwrap();
    assert_not_checked(baseline.check_engine(|_, _| Ok(Vec::new())), "shows only results");
}
