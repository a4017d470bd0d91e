//! An op's error outlives the op: it is raised wherever the result is used, however that folds.

use super::*;

/// Each case ends in `%r`. It is valid where `%i` is the first number, and not for the others.
/// `%v` has 8 elements, `%m` is 6x4, and both have dynamic types.
const CASES: &[(&str, &[i64], &str)] = &[
    (
        "%s = tensor.extract_slice %v[0] [4] [1] : V to tensor<4xf32>
         %r = tensor.extract_slice %s[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>",
        &[2, 3, 6],
        "slice out of bounds",
    ),
    (
        "%s = tensor.extract_slice %v[%i] [4] [1] : V to tensor<4xf32>
         %r = tensor.extract_slice %s[1] [2] [1] : tensor<4xf32> to tensor<2xf32>",
        &[4, 5, -1],
        "slice out of bounds",
    ),
    (
        "%s = tensor.extract_slice %v[3] [3] [%i] : V to tensor<3xf32>
         %r = tensor.extract %s[%c0] : tensor<3xf32>",
        &[-1, -2, 3, i64::MIN, i64::MIN + 1],
        "slice out of bounds",
    ),
    (
        "%s = tensor.extract_slice %v[0] [4] [1] : V to tensor<4xf32>
         %r = tensor.extract %s[%i] : tensor<4xf32>",
        &[3, 4],
        "index 4 is out of bounds",
    ),
    (
        "%s = tensor.extract_slice %v[0] [%i] [1] : V to V
         %r = tensor.generate {
         ^bb0(%at: index):
           %x = tensor.extract %s[%at] : V
           tensor.yield %x : f32
         } : tensor<4xf32>",
        &[4, 3],
        "out of bounds",
    ),
    (
        "%s = tensor.splat %one[%i] : V
         %r = tensor.extract_slice %s[1] [2] [1] : V to tensor<2xf32>",
        &[3, 2],
        "slice out of bounds",
    ),
    (
        "%s = tensor.extract_slice %v[0] [%i] [1] : V to V
         %r = tensor.dim %s, %c0 : V",
        &[8, 9],
        "slice out of bounds",
    ),
    (
        "%s = tensor.splat %one[%i] : V
         %n = tensor.dim %v, %c0 : V
         %r = tensor.insert_slice %s into %v[0] [%n] [1] : V into V",
        &[8, 7, 9],
        "of the inserted tensor has extent",
    ),
    (
        "%e = tensor.empty(%i) : V
         %r = tensor.insert_slice %e into %v[0] [%c2] [1] : V into V",
        &[2, 3],
        "of the inserted tensor has extent 3",
    ),
    (
        "%s = tensor.splat %one : tensor<2xf32>
         %w = tensor.insert_slice %s into %v[%i] [2] [1] : tensor<2xf32> into V
         %r = tensor.extract_slice %w[%i] [2] [1] : V to tensor<2xf32>",
        &[6, 7],
        "slice out of bounds",
    ),
    (
        "%w = tensor.insert %one into %v[%i] : V
         %r = tensor.extract %w[%i] : V",
        &[7, 8],
        "index 8 is out of bounds",
    ),
    (
        "%e = tensor.expand_shape %v [[0, 1]] output_shape [%i, 2] : V into tensor<?x2xf32>
         %r = tensor.collapse_shape %e [[0, 1]] : tensor<?x2xf32> into V",
        &[4, 3, (1 << 62) + 4, i64::MAX],
        "can't expand",
    ),
    (
        "%wide = tensor.from_elements %i, %c2 : tensor<2xindex>
         %e = tensor.reshape %m(%wide) : (M, tensor<2xindex>) -> M
         %r = tensor.collapse_shape %e [[0, 1]] : M into V",
        &[12, 11],
        "",
    ),
    (
        "%s = tensor.splat %one[%i] : V
         %r = tensor.cast %s : V to tensor<3xf32>",
        &[3, 4],
        "false cast: dimension 0 has extent 4, not 3",
    ),
    (
        "%c = arith.cmpi sgt, %i, %c0 : index
         %s = scf.if %c -> V {
           %made = tensor.splat %one[%i] : V
           scf.yield %made : V
         } else {
           scf.yield %v : V
         }
         %r = tensor.cast %s : V to tensor<3xf32>",
        &[3, 4],
        "false cast",
    ),
    (
        "%s = tensor.splat %one[%i] : V
         %k = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
         %r = linalg.add ins(%s, %k : V, tensor<3xf32>) outs(%k : tensor<3xf32>) -> tensor<3xf32>",
        &[3, 4],
        "shapes differ",
    ),
    (
        "%s = tensor.splat %one[%i] : V
         %k = arith.constant dense<0.0> : tensor<1x3x1xf32>
         %w = tensor.empty() : tensor<2xf32>
         %in = tensor.expand_shape %s [[0, 1, 2]] output_shape [1, %i, 1] : V into tensor<1x?x1xf32>
         %r = linalg.pooling_nwc_sum ins(%in, %w : tensor<1x?x1xf32>, tensor<2xf32>) outs(%k : tensor<1x3x1xf32>) -> tensor<1x3x1xf32>",
        &[4, 3],
        "out of bounds",
    ),
    (
        "%s = tensor.splat %one[%c2, %i] : M
         %c = tensor.concat dim(0) %m, %s : (M, M) -> M
         %r = tensor.extract_slice %c[0, 0] [0, 1] [1, 1] : M to tensor<0x1xf32>",
        &[4, 5],
        "shapes differ",
    ),
    (
        "%p = tensor.pad %v low[0] high[%i] {
         ^bb0(%at: index):
           tensor.yield %one : f32
         } : V to V
         %r = tensor.extract %p[%c0] : V",
        &[0, -1],
        "negative padding -1",
    ),
    (
        "%q = arith.divui %c2, %i : index
         %r = arith.muli %q, %c0 : index",
        &[1, 0],
        "division by zero",
    ),
    (
        "%r = scf.for %at = %c0 to %c2 step %i iter_args(%same = %v) -> V {
           scf.yield %same : V
         }",
        &[1, 0],
        "step must be positive",
    ),
    (
        "%two = tensor.from_elements %c2, %i : tensor<2xindex>
         %list = tensor.cast %two : tensor<2xindex> to tensor<?xindex>
         %any = tensor.reshape %v(%list) : (V, tensor<?xindex>) -> tensor<*xf32>
         %n = tensor.dim %v, %c0 : V
         %flat = tensor.from_elements %n : tensor<1xindex>
         %s = tensor.reshape %any(%flat) : (tensor<*xf32>, tensor<1xindex>) -> V
         %r = tensor.dim %s, %c0 : V",
        &[4, 3, 5],
        "can't be reshaped",
    ),
    (
        "%at = tensor.from_elements %c0, %i : tensor<2x1xindex>
         %two = tensor.splat %one : tensor<2x1xf32>
         %s = tensor.scatter %two into %v[%at] scatter_dims([0]) unique
           : (tensor<2x1xf32>, V, tensor<2x1xindex>) -> V
         %r = tensor.extract_slice %s[0] [0] [1] : V to tensor<0xf32>",
        &[7, 0, 8, -1],
        "coordinate",
    ),
    (
        "%e = tensor.empty(%i) : tensor<?x2xf32>
         %p = linalg.pack %v inner_dims_pos = [0] inner_tiles = [2] into %e : V -> tensor<?x2xf32>
         %r = tensor.dim %p, %c0 : tensor<?x2xf32>",
        &[4, 3, 5],
        "wrong number of tiles",
    ),
    (
        "%e = tensor.splat %one[%i] : V
         %w = tensor.splat %one : tensor<3xf32>
         %s = linalg.conv_1d ins(%v, %w : V, tensor<3xf32>) outs(%e : V) -> V
         %r = tensor.dim %s, %c0 : V",
        &[6, 7],
        "index 8 is out of bounds",
    ),
    (
        "%s = tensor.splat %one[%i, %i] : M
         %r = tensor.extract %s[%c0, %c0] : M",
        &[3, 1 << 24, 1 << 32],
        "too large",
    ),
    (
        "%p = tensor.pad %v low[%i] high[%i] {
         ^bb0(%at: index):
           tensor.yield %one : f32
         } : V to V
         %r = tensor.dim %p, %c0 : V",
        &[3, i64::MAX, 1 << 62],
        "too large",
    ),
    (
        "%q = affine.apply affine_map<()[n, by] -> (n floordiv by)>()[%c2, %i]
         %r = arith.muli %q, %c0 : index",
        &[1, 0, -1],
        "the divisor is",
    ),
    (
        "%r = tensor.generate {
         ^bb0(%at: index):
           %by = arith.addi %at, %i : index
           %q = affine.apply affine_map<()[n, by] -> (n floordiv by)>()[%c2, %by]
           tensor.yield %q : index
         } : tensor<16xindex>",
        &[1, -3],
        "the divisor is -3",
    ),
];

/// The function around `body`, which returns `%r`.
fn program(body: &str) -> String {
    let body = body.replace('V', "tensor<?xf32>").replace('M', "tensor<?x?xf32>");
    let text = |end: &str, result: &str| {
        format!(
            "func.func @main(%v: tensor<?xf32>, %m: tensor<?x?xf32>, %i: index) -> ({result}) {{
               %c0 = arith.constant 0 : index
               %c2 = arith.constant 2 : index
               %one = arith.constant 1.0 : f32
               {body}\n{end} }}"
        )
    };
    let draft = parse(&text("return", ""));
    let last = draft.functions()[0].body().ops().filter(|op| op.result_count() > 0).last().unwrap();
    let ty = last.result(0).ty().to_string();
    text(&format!("return %r : {ty}"), &ty)
}

#[test]
fn folding_loses_no_error() {
    let inputs = |at| [floats(&[8]), floats(&[6, 4]), index(at)];
    for &(body, numbers, message) in CASES {
        let source = program(body);
        let function = compile(&source);
        assert!(function.call(&views(&inputs(numbers[0]))).is_ok(), "{source}");
        assert!(interpret(&source, &inputs(numbers[0])).is_ok(), "{source}");
        for &wrong in &numbers[1..] {
            assert!(interpret(&source, &inputs(wrong)).is_err(), "{wrong}: {source}");
            // A constant folds further than an argument does.
            let constant = source.replacen("%i: index", "%unused: index", 1).replacen(
                "%c0 =",
                &format!("%i = arith.constant {wrong} : index\n%c0 ="),
                1,
            );
            for function in [&function, &compile(&constant)] {
                let error = function.call(&views(&inputs(wrong))).err();
                let error = error.unwrap_or_else(|| panic!("no error for {wrong}: {source}"));
                assert!(error.message().contains(message), "{error}\n{source}");
                assert!(!error.message().contains('{') && error.position().is_some(), "{error}");
            }
        }
    }
}

#[test]
fn a_window_without_elements_may_lie_anywhere() {
    let source = program(
        "%none = arith.subi %c2, %c2 : index
         %n = arith.minui %i, %none : index
         %s = tensor.extract_slice %m[%i, %i] [%n, 3] [1, 1] : M to tensor<?x3xf32>
         %t = tensor.extract_slice %s[%i, %i] [%n, 2] [1, 0] : tensor<?x3xf32> to tensor<?x2xf32>
         %r = tensor.insert_slice %t into %m[9, %i] [%n, 2] [1, 0] : tensor<?x2xf32> into M",
    );
    for at in [0, 7, -3, i64::MAX] {
        let inputs = [floats(&[8]), floats(&[6, 4]), index(at)];
        let found = assert_agrees(&source, &inputs).call(&views(&inputs)).unwrap();
        assert_same(&found, &inputs[1..2], Tolerance::EXACT);
    }
}

#[test]
fn index_arithmetic_wraps() {
    // Each comes to 1.
    let offsets = [
        "%k = arith.constant 2305843009213693951 : index
         %nine = arith.constant 9 : index
         %n = tensor.dim %v, %c0 : V
         %hash = arith.muli %n, %k : index
         %at = arith.addi %hash, %nine : index",
        "%n = tensor.dim %v, %c0 : V
         %at = affine.apply affine_map<()[n] -> (n * 2305843009213693951 + 9)>()[%n]",
        "%twice = arith.muli %i, %c2 : index
         %at = affine.apply affine_map<()[t] -> (t floordiv 2)>()[%twice]",
        "%least = affine.max affine_map<()[i] -> (i - 2, i)>()[%i]
         %at = affine.apply affine_map<()[x] -> (x - 9223372036854775806)>()[%least]",
    ];
    for offset in offsets {
        let source = program(&format!(
            "{offset}
             %s = tensor.splat %one : tensor<2xf32>
             %w = tensor.insert_slice %s into %v[0] [2] [1] : tensor<2xf32> into V
             %r = tensor.extract_slice %w[%at] [2] [1] : V to tensor<2xf32>"
        ));
        let inputs = [floats(&[8]), floats(&[6, 4]), index(i64::MIN + 1)];
        let found = assert_agrees(&source, &inputs).call(&views(&inputs)).unwrap();
        let third = inputs[0].to_vec::<f32>().unwrap()[2];
        assert_eq!(found[0].to_vec::<f32>().unwrap(), [1.0, third], "{offset}");
    }
}

#[test]
fn a_tensor_without_elements_takes_no_time_however_long_it_is() {
    let source = program(
        "%none = arith.remui %i, %c2 : index
         %empty = tensor.extract_slice %m[0, 0] [%i, %none] [1, 1] : M to M
         %r = arith.negf %empty : M",
    );
    let inputs = [floats(&[8]), floats(&[6, 4]), index(1 << 50)];
    let found = compile(&source).call(&views(&inputs)).unwrap();
    assert_eq!(found[0].shape(), [1 << 50, 0]);
}
