//! What importers write, and Kerf reads by itself. The importers' own tests are in `python/tests`.

use crate::support::Scratch;

const ENGINES: [&str; 2] = ["--engine=jit", "--engine=interp"];

#[test]
fn a_hex_constant_may_have_a_byte_for_each_i1() {
    // The longer one is decoded apart from the text.
    for count in [11, 40_000] {
        let digits: String = (0..count).map(|at| if at % 3 == 1 { "01" } else { "00" }).collect();
        let program = format!(
            "func.func @main() -> tensor<4xi1> {{
              %all = arith.constant dense<\"0x{digits}\"> : tensor<{count}xi1>
              %r = tensor.extract_slice %all[7] [4] [1] : tensor<{count}xi1> to tensor<4xi1>
              return %r : tensor<4xi1>
            }}"
        );
        let scratch = Scratch::with("f.mlir", program);
        for engine in ENGINES {
            scratch.kerf(&["run", "f.mlir", engine, "--expect=4xbool=1,0,0,1"]).succeeds();
        }
    }
}

#[test]
fn complex_numbers_compile() {
    let program = "func.func @main(%z: tensor<1x2xcomplex<f32>>) -> tensor<1x1xcomplex<f32>> {
          %w = arith.constant dense<[[(0.0, 1.0)], [(2.0, -1.0)]]> : tensor<2x1xcomplex<f32>>
          %one = arith.constant dense<(1.0, 0.0)> : tensor<1x1xcomplex<f32>>
          %r = linalg.matmul ins(%z, %w : tensor<1x2xcomplex<f32>>, tensor<2x1xcomplex<f32>>)
              outs(%one : tensor<1x1xcomplex<f32>>) -> tensor<1x1xcomplex<f32>>
          return %r : tensor<1x1xcomplex<f32>>
        }";
    let scratch = Scratch::with("f.mlir", program);
    scratch.kerf(&["compile", "f.mlir", "-o", "f.so"]).succeeds();
    for source in [["f.mlir", ENGINES[0]], ["f.mlir", ENGINES[1]], ["f.so", ENGINES[0]]] {
        let values = ["--input=1x2x2xf32=1,2,3,4", "--expect=1x1x2xf32=9,6"];
        scratch.kerf(&[&["run"], &source[..], &values].concat()).succeeds();
    }
}

#[test]
fn inputs_go_by_name() {
    let program = r#"func.func @main(%a: i32 {kerf.name = "a"}, %b: i32 {kerf.name = "b"}) -> i32 {
          %r = arith.subi %a, %b : i32
          return %r : i32
        }"#;
    let scratch = Scratch::with("f.mlir", program);
    let run = |inputs: &[&str]| scratch.kerf(&[&["run", "f.mlir", "--expect=5"], inputs].concat());
    run(&["--input=b=i32=2", "--input=a=7"]).succeeds();
    run(&["--input=b=2", "--input=i32=7"]).succeeds();
    run(&["--input=c=2"]).fails(1, "no argument is called `c`; there are `a`, `b`");
    run(&["--input=a=2", "--input=a=3"]).fails(2, "given twice");
    run(&["--input=b=2"]).fails(1, "argument 0, `a`, is not given");

    let [seven, two]: [kerf::Tensor; 2] = ["i32=7", "i32=2"].map(|it| it.parse().unwrap());
    for [second, first] in [["b", "a"], ["arr_1", "arr_0"]] {
        kerf_runtime::write_npz(scratch.path("all.npz"), &[(second, &two), (first, &seven)])
            .unwrap();
        run(&["--input=all.npz"]).succeeds();
    }
}
