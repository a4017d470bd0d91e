//! Each way through a function needs an input that takes it, and evidence of its own.

use kerf::check::Memory;

use super::evidence::{OPEN_SUM, check_touched};
use super::{assert_differs, assert_not_checked, assert_passes, check, check_with, function};

/// Makes `%is`, which holds for one `%x` that no search finds.
const HASHED: &str = "%odd = arith.constant 0x2545F4914F6CDD1D : i64
    %key = arith.constant 987654321 : i64
    %mixed = arith.muli %x, %odd : i64
    %is = arith.cmpi eq, %mixed, %key : i64";

#[test]
fn an_exact_way_does_not_stand_in_for_an_open_one() {
    let ty = "tensor<1xbf16>";
    for choice in [
        format!(
            "%r = scf.if %c -> {ty} {{ scf.yield %sum : {ty} }} else {{ scf.yield %b : {ty} }}"
        ),
        format!("%r = arith.select %c, %sum, %b : {ty}"),
    ] {
        let arguments = format!("%a: tensor<1x512xbf16>, %b: {ty}, %c: i1");
        let source = function(&arguments, ty, &format!("{OPEN_SUM}\n{choice}"));
        assert_not_checked(check_touched(&source), "rounding leaves result 0 open");
    }
}

#[test]
fn a_condition_is_followed_through_calls_and_into_selects() {
    let straight = function("%x: i64", "i64", "%r = arith.ori %x, %x : i64");
    let test = format!("func.func private @test(%x: i64) -> i1 {{ {HASHED}\nreturn %is : i1 }}");
    let called = function(
        "%x: i64",
        "i64",
        "%is = func.call @test(%x) : (i64) -> i1\n%one = arith.constant 1 : i64
        %r = scf.if %is -> i64 { scf.yield %one : i64 } else { scf.yield %x : i64 }",
    );
    let report = check_with(&(test + &called), &straight, Memory::Strict);
    assert_not_checked(report, "each block of `scf.if`");
    let selected =
        function("%x: i64", "i64", &format!("{HASHED}\n%r = arith.select %is, %odd, %x : i64"));
    assert_not_checked(check_with(&selected, &straight, Memory::Strict), "chooses each operand");
}

#[test]
fn a_body_that_never_ran_is_no_evidence() {
    let body = format!(
        "{HASHED}\n%n = arith.index_castui %is : i1 to index
        %part = tensor.generate %n {{ ^bb0(%i: index): tensor.yield %x : i64 }} : tensor<?xi64>
        %r = tensor.insert_slice %part into %v[0] [%n] [1] : tensor<?xi64> into tensor<4xi64>"
    );
    let source = function("%x: i64, %v: tensor<4xi64>", "tensor<4xi64>", &body);
    assert_not_checked(check_touched(&source), "runs the body of `tensor.generate`");
}

#[test]
fn a_long_sum_needs_its_first_and_its_last_term() {
    let sum = |from: usize, count: usize| {
        format!(
            "%start = arith.constant dense<0.0> : tensor<bf16>
            %w = tensor.extract_slice %v[{from}] [{count}] [1] : tensor<4096xbf16> to tensor<{count}xbf16>
            %r = linalg.reduce {{ arith.addf }} ins(%w : tensor<{count}xbf16>)
                outs(%start : tensor<bf16>) dimensions = [0]"
        )
    };
    let against =
        |after: String| check("%v: tensor<4096xbf16>", "tensor<bf16>", &sum(0, 4096), &after);
    assert_passes(against(sum(0, 4096)));
    [sum(1, 4095), sum(0, 4095)].into_iter().for_each(|it| assert_differs(against(it), "result 0"));
}

#[test]
fn an_index_that_addresses_nothing_takes_all_its_bits() {
    let start = "%i = arith.constant 0 : index\n%e = tensor.extract %v[%i] : tensor<2xindex>";
    let narrowed =
        "%low = arith.index_cast %x : index to i32\n%y = arith.index_cast %low : i32 to index";
    let [before, after] = ["%y = arith.ori %x, %x : index", narrowed]
        .map(|it| format!("{start}\n{it}\n%r = arith.addi %e, %y : index"));
    assert_differs(check("%v: tensor<2xindex>, %x: index", "index", &before, &after), "result 0");
}

#[test]
fn a_block_that_fails_on_every_input_needs_no_evidence() {
    let body = |length| {
        format!(
            "%nine = arith.constant 9 : index
        %two = arith.constant {length} : index
        %r = scf.if %fails -> tensor<?xi32> {{
          %long = tensor.extract_slice %v[0] [%nine] [1] : tensor<4xi32> to tensor<?xi32>
          scf.yield %long : tensor<?xi32>
        }} else {{
          %short = tensor.extract_slice %v[0] [%two] [1] : tensor<4xi32> to tensor<?xi32>
          scf.yield %short : tensor<?xi32>
        }}"
        )
    };
    let (arguments, reordered) =
        ("%v: tensor<4xi32>, %fails: i1", format!("%unused = arith.constant 0 : i8\n{}", body(2)));
    assert_passes(check(arguments, "tensor<?xi32>", &body(2), &reordered));
    assert_differs(check(arguments, "tensor<?xi32>", &body(2), &body(3)), "had the shape [2]");
}
