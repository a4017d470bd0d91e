//! What MLIR leaves undefined is an error at its line, with the numbers.

use super::*;
use crate::support::Scratch;

/// Runs `%r = OP` on a 6x4 matrix `%m` of dynamic type and an index `%i`.
#[track_caller]
fn assert_fails(op: &str, result: &str, at: i64, message: &str) {
    let source = format!(
        "func.func @main(%m: tensor<?x?xf32>, %i: index) -> {result} {{\n%r = {op}\nreturn %r : {result}\n}}"
    );
    let inputs = [floats(&[6, 4]), index(at)];
    let error = compile(&source).call(&views(&inputs)).unwrap_err();
    assert_eq!(
        (error.message(), error.position().map(|position| position.line)),
        (message, Some(2))
    );
    assert!(error.to_string().contains(op.lines().next().unwrap()), "{error}");
    assert!(interpret(&source, &inputs).is_err());
}

#[test]
fn windows_out_of_bounds() {
    let row = "tensor.extract_slice %m[%i, 0] [1, 4] [1, 1] : tensor<?x?xf32> to tensor<4xf32>";
    for at in [6, -1, i64::MAX, i64::MIN] {
        let message = format!(
            "slice out of bounds in dimension 0: offset {at}, size 1 and stride 1 in an extent of 6"
        );
        assert_fails(row, "tensor<4xf32>", at, &message);
    }
    let wraps = "tensor.extract_slice %m[0, 0] [5, 1] [%i, 1] : tensor<?x?xf32> to tensor<5xf32>";
    let message = "slice out of bounds in dimension 0: offset 0, size 5 and stride 4611686018427387904 in an extent of 6";
    assert_fails(wraps, "tensor<5xf32>", 1 << 62, message);
    let element = "tensor.extract %m[%i, %i] : tensor<?x?xf32>";
    assert_fails(element, "f32", 4, "index 4 is out of bounds in dimension 1 of extent 4");
}

#[test]
fn false_shapes() {
    let cast = "tensor.cast %m : tensor<?x?xf32> to tensor<6x5xf32>";
    assert_fails(cast, "tensor<6x5xf32>", 0, "false cast: dimension 1 has extent 4, not 5");
    let expand = "tensor.expand_shape %m [[0, 1], [2]] output_shape [%i, 2, %i] : tensor<?x?xf32> into tensor<?x2x?xf32>";
    assert_fails(
        expand,
        "tensor<?x2x?xf32>",
        4,
        "dimension 0 has extent 6 and can't expand to 8 elements",
    );
    let product = "linalg.matmul ins(%m, %m : tensor<?x?xf32>, tensor<?x?xf32>) outs(%m : tensor<?x?xf32>) -> tensor<?x?xf32>";
    assert_fails(
        product,
        "tensor<?x?xf32>",
        0,
        "shapes differ: dimension 1 of operand 0 has extent 4, but its loop has 6",
    );
    let insert = "tensor.insert_slice %m into %m[0, 0] [%i, %i] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>";
    assert_fails(
        insert,
        "tensor<?x?xf32>",
        4,
        "dimension 0 of the inserted tensor has extent 6, but the window has 4",
    );
}

#[test]
fn sizes_that_cannot_be_had() {
    let empty = "tensor.empty(%i, %i) : tensor<?x?xf32>";
    assert_fails(empty, "tensor<?x?xf32>", -2, "negative size -2");
    assert_fails(
        empty,
        "tensor<?x?xf32>",
        1 << 32,
        "the tensor is too large: no memory holds more than 281474976710655 elements",
    );
    assert_fails(
        empty,
        "tensor<?x?xf32>",
        1 << 23,
        "out of memory: cannot allocate 281474976710656 bytes",
    );
}

#[test]
fn division_by_zero() {
    assert_fails("arith.ceildivsi %i, %i : index", "index", 0, "division by zero");
}

#[test]
fn a_failure_on_any_thread_is_that_of_the_first_iteration() {
    let source = "
      func.func @main(%table: tensor<8xf32>, %n: index) -> tensor<?xf32> {
        %r = tensor.generate %n {
        ^bb0(%i: index):
          %c9999 = arith.constant 9999 : index
          %at = arith.divui %i, %c9999 : index
          %x = tensor.extract %table[%at] : tensor<8xf32>
          tensor.yield %x : f32
        } : tensor<?xf32>
        return %r : tensor<?xf32>
      }";
    let function = compile_with(source, |options| options.threads = Some(4));
    let error = function.call(&[&floats(&[8]), &index(400_000)]).unwrap_err();
    assert_eq!(error.message(), "index 8 is out of bounds in dimension 0 of extent 8");
}

#[test]
fn an_assertion_keeps_its_text() {
    let source = "func.func @main(%holds: i1) {\ncf.assert %holds, \"{0} is {{odd}}\"\nreturn\n}";
    let error = compile(source).call(&[&Tensor::scalar(false).unwrap()]).unwrap_err();
    assert_eq!(error.message(), "assertion failed: {0} is {{odd}}");
}

#[test]
fn an_op_that_cannot_be_compiled_is_named() {
    let source = "func.func @main(%x: f64) -> f64 {\n%z = complex.create %x, %x : complex<f64>\n%r = complex.abs %z : complex<f64>\nreturn %r : f64\n}";
    let scratch = Scratch::with("f.mlir", source);
    scratch
        .kerf(&["compile", "f.mlir", "-o", "f.so"])
        .fails(1, "f.mlir:2:6: error: `complex.create` on `complex<f64>` can't be compiled");
}

#[test]
fn a_failed_run_touches_no_output() {
    let scratch = Scratch::with("f.mlir", programs::GROWING);
    scratch.write("out.npy", "earlier");
    let run = |at| {
        scratch.kerf(&[
            "run",
            "f.mlir",
            "--input",
            "2xf32=1,2",
            "--input",
            at,
            "--output",
            "out.npy",
        ])
    };
    run("32").fails(1, "f.mlir:10:8: error: slice out of bounds in dimension 0: offset 32");
    assert_eq!(scratch.read("out.npy"), "earlier");
    run("31").succeeds();
    let expect = |value| {
        scratch.kerf(&["run", "f.mlir", "--input", "1xf32=2", "--input", "0", "--expect", value])
    };
    assert_eq!(expect("out.npy").succeeds(), "1 result as expected\n");
    expect("1xf32=2.1").fails(3, "result 0 differs");
}

#[test]
fn what_compiled_code_could_not_check_is_refused() {
    for (op, name) in [
        (
            "%m = memref.alloc() : memref<4xf32>\n%r = memref.load %m[%i] : memref<4xf32>",
            "memref.alloc",
        ),
        (
            "%r, %s = builtin.unrealized_conversion_cast %x : f32 to f32, i32",
            "builtin.unrealized_conversion_cast",
        ),
    ] {
        let source =
            format!("func.func @main(%x: f32, %i: index) -> f32 {{\n{op}\nreturn %r : f32\n}}");
        let error = Function::compile(parse(&source), &Options::default()).err().unwrap();
        assert!(error.message().starts_with(&format!("`{name}` can't be compiled")), "{error}");
        assert_eq!(error.position().map(|position| position.line), Some(2));
    }
}

#[test]
fn fusing_keeps_the_check_that_shapes_agree() {
    let ty = "tensor<?x64xf32>";
    let softmax = format!("linalg.softmax dimension(1) ins(%x : {ty}) outs(%x : {ty}) -> {ty}");
    let concat = format!("tensor.concat dim(0) %x, %x : ({ty}, {ty}) -> {ty}");
    let fill = format!("linalg.fill ins(%one : f32) outs(%x : {ty}) -> {ty}");
    for (first, rows) in [(softmax, 16), (concat, 32), (fill, 16)] {
        for operands in ["%first, %y", "%y, %first"] {
            let source = format!(
                "func.func @main(%x: {ty}, %y: {ty}) -> {ty} {{
                    %one = arith.constant 1.0 : f32
                    %first = {first}\n%r = arith.addf {operands} : {ty}\nreturn %r : {ty} }}"
            );
            let function = compile(&source);
            let call = |rows| function.call(&views(&[floats(&[16, 64]), floats(&[rows, 64])]));
            assert_eq!(call(rows).unwrap()[0].shape(), [rows, 64]);
            for wrong in [rows - 4, rows + 4] {
                let error = call(wrong).unwrap_err();
                assert!(error.message().starts_with("shapes differ"), "{error}");
            }
        }
    }
}
