//! Results worked out from the definition of an op, where both engines could share a mistake.

use super::*;
use crate::support::Scratch;

/// Runs `body`, which makes `%r`, on both engines.
#[track_caller]
fn assert_gives(arguments: &str, result: &str, body: &str, inputs: &[&str], expected: &str) {
    let source =
        format!("func.func @main({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}");
    let scratch = Scratch::with("f.mlir", &source);
    for engine in ["--engine=jit", "--engine=interp"] {
        let inputs: Vec<_> = inputs.iter().map(|input| format!("--input={input}")).collect();
        let mut words = vec!["run", "f.mlir", engine];
        words.extend(inputs.iter().map(String::as_str));
        let done = scratch.kerf(&words);
        let elements = done.stdout.trim_end().split_once(' ').map(|(_type, elements)| elements);
        assert_eq!(elements, Some(expected), "{engine}: {}", done.stderr);
    }
}

#[test]
fn softmax_needs_no_infinity() {
    let body = "%a = arith.truncf %x : tensor<2xf32> to tensor<2xf8E4M3FN>
        %s = linalg.softmax dimension(0) ins(%a : tensor<2xf8E4M3FN>) outs(%a : tensor<2xf8E4M3FN>) -> tensor<2xf8E4M3FN>
        %r = arith.extf %s : tensor<2xf8E4M3FN> to tensor<2xf32>";
    assert_gives("%x: tensor<2xf32>", "tensor<2xf32>", body, &["-3,-3"], "[0.5, 0.5]");
}

#[test]
fn the_high_half_of_a_two_bit_product() {
    let body = "%low, %r = arith.mulsi_extended %a, %b : tensor<2xi2>";
    let arguments = "%a: tensor<2xi2>, %b: tensor<2xi2>";
    assert_gives(arguments, "tensor<2xi2>", body, &["1,-1", "-2,1"], "[-1, -1]");
}

#[test]
fn a_narrow_fma_rounds_once() {
    // The product lies halfway between two results, and the tiny addend decides.
    let body = "%f = math.fma %a, %b, %c : bf16\n%r = arith.extf %f : bf16 to f32";
    for (addend, expected) in [("-1e-30", "1.5078125"), ("1e-30", "1.515625")] {
        let inputs = ["1.5", "1.0078125", addend];
        assert_gives("%a: bf16, %b: bf16, %c: bf16", "f32", body, &inputs, expected);
    }
}

#[test]
fn a_huge_odd_power_keeps_the_sign() {
    let body = "%r = math.fpowi %x, %n : f32, i64";
    assert_gives("%x: f32, %n: i64", "f32", body, &["-1", "9007199254740993"], "-1.0");
}

#[test]
fn tosa_widens_unsigned_integers_with_zeros() {
    let body = "%r = tosa.cast %x : (tensor<2xui8>) -> tensor<2xi32>";
    assert_gives("%x: tensor<2xui8>", "tensor<2xi32>", body, &["200,255"], "[200, 255]");
}

#[test]
fn the_extreme_of_infinities_is_infinite_in_tosa() {
    for (op, infinity) in [("reduce_max", "-inf"), ("reduce_min", "inf")] {
        let body =
            format!("%r = tosa.{op} %x {{axis = 0 : i32}} : (tensor<2xf32>) -> tensor<1xf32>");
        let (input, expected) = (format!("2xf32={infinity}"), format!("[{infinity}]"));
        assert_gives("%x: tensor<2xf32>", "tensor<1xf32>", &body, &[&input], &expected);
    }
}

#[test]
fn a_result_is_unsigned_if_its_front_end_says_so() {
    let source = "func.func @main(%x: tensor<2xi8>)
            -> (tensor<2xi8> {iree.abi.encoding = tensor<2xui8>}, tensor<2xi8>) {
        return %x, %x : tensor<2xi8>, tensor<2xi8>
    }";
    let inputs: [Tensor; 1] = ["2xu8=7,200".parse().unwrap()];
    let expected = ["2xu8=7,200", "2xi8=7,-56"].map(|text| text.parse().unwrap());
    let results = assert_agrees(source, &inputs).call(&views(&inputs)).unwrap();
    assert_same(&results, &expected, Tolerance::EXACT);
    assert_eq!(results[0].kind(), ElementKind::U8);
}

#[test]
fn an_index_wraps_around_before_it_is_divided_or_compared() {
    let bucket = "%k = arith.constant 6364136223846793005 : index
        %hash = arith.muli %n, %k : index
        %r = affine.apply affine_map<(d0) -> (d0 mod 5)>(%hash)";
    assert_gives("%n: index", "index", bucket, &["2"], "4");
    let least = "%one = arith.constant 1 : index
        %next = arith.addi %n, %one : index
        %r = affine.min affine_map<(d0, d1) -> (d0, d1)>(%n, %next)";
    assert_gives("%n: index", "index", least, &[&i64::MAX.to_string()], &i64::MIN.to_string());
}

#[test]
fn blocks_that_never_run_are_no_obstacle() {
    let body = "cf.br ^last(%x : i32)
        ^never:
        %twice = arith.addi %x, %x : i32
        cf.br ^last(%twice : i32)
        ^last(%r: i32):";
    assert_gives("%x: i32", "i32", body, &["7"], "7");
}

#[test]
fn quantizing_sees_through_a_cast_to_no_rank() {
    let codes = "tensor<*x!quant.uniform<i8:f32, 2.0>>";
    let body = format!(
        "%any = tensor.cast %x : tensor<2xf32> to tensor<*xf32>
        %codes = quant.qcast %any : tensor<*xf32> to {codes}
        %back = quant.dcast %codes : {codes} to tensor<*xf32>
        %r = tensor.cast %back : tensor<*xf32> to tensor<2xf32>"
    );
    assert_gives("%x: tensor<2xf32>", "tensor<2xf32>", &body, &["3.2,-900"], "[4.0, -256.0]");
}
