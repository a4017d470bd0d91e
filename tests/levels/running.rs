//! `kerf run` and `kerf bench` on programs of every level.

use kerf_interp::Dialect;

use crate::support::{Scratch, kerf_opt};

const PRINTING: &str = r#"func.func private @printMemrefI32(memref<*xi32>)
memref.global "private" @cells : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
func.func @main(%scale: i32) -> complex<f32> {
  %cells = memref.get_global @cells : memref<2x2xi32>
  affine.for %i = 0 to 2 {
    %x = affine.load %cells[%i, %i] : memref<2x2xi32>
    %y = arith.muli %x, %scale : i32
    affine.store %y, %cells[%i, %i] : memref<2x2xi32>
  }
  %row = affine.vector_load %cells[1, 0] : memref<2x2xi32>, vector<2xi32>
  vector.print %row : vector<2xi32>
  %any = memref.cast %cells : memref<2x2xi32> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  %z = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %r = complex.mul %z, %z : complex<f32>
  return %r : complex<f32>
}"#;

#[test]
fn both_engines_print_what_upstreams_runner_would() {
    let scratch = Scratch::with("f.mlir", PRINTING);
    for engine in ["--engine=jit", "--engine=interp"] {
        let printed = scratch
            .kerf(&["run", "f.mlir", engine, "--input=10", "--expect=2xf32=-3,4"])
            .succeeds();
        assert!(printed.starts_with("( 3, 40 )\nUnranked Memref base@ = "), "{printed}");
        let rest = "rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1] data = \n[[10,   2], \n [3,   40]]\n1 result as expected\n";
        assert!(printed.ends_with(rest), "{printed}");
    }
}

#[test]
fn an_access_out_of_bounds_is_an_error_in_both_engines() {
    let source = "func.func @main(%m: memref<?xi32>, %i: index) -> i32 {
      %r = memref.load %m[%i] : memref<?xi32>
      return %r : i32
    }";
    let scratch = Scratch::with("f.mlir", source);
    for engine in ["--engine=jit", "--engine=interp"] {
        let run = |index| {
            scratch.kerf(&[
                "run",
                "f.mlir",
                engine,
                "--input=2xi32=5,6",
                "--input",
                index,
                "--expect=6",
            ])
        };
        run("1").succeeds();
        scratch
            .kerf(&["run", "f.mlir", engine, "--input=1xi32=5"])
            .fails(0, "argument 1 is not given");
        scratch
            .kerf(&["run", "f.mlir", engine, "--input=1xi32=5", "--expect=5"])
            .fails(1, "takes 2 arguments");
        run("2").fails(1, "f.mlir:2:12: error: index 2 is out of bounds");
    }
}

#[test]
fn a_dimension_can_become_two_dynamic_ones() {
    let source = "func.func @main(%m: memref<?xi32, 3>, %v: memref<?xi32>, %a: index, %b: index) -> i32 {
      %grid = memref.expand_shape %v [[0, 1]] output_shape [%a, %b] : memref<?xi32> into memref<?x?xi32>
      %r = affine.load %grid[1, 1] : memref<?x?xi32>
      return %r : i32
    }";
    let inputs =
        ["--input=1xi32=0", "--input=6xi32=1,2,3,4,5,6", "--input=2", "--input=3", "--expect=5"];
    Scratch::with("f.mlir", source).kerf(&[&["run", "f.mlir"], &inputs[..]].concat()).succeeds();
}

#[track_caller]
fn assert_prints(source: &str, ending: &str) {
    let scratch = Scratch::with("f.mlir", source);
    for engine in ["--engine=jit", "--engine=interp"] {
        let printed = scratch.kerf(&["run", "f.mlir", engine]).succeeds();
        assert!(printed.ends_with(ending), "{engine}: {printed}");
    }
}

#[test]
fn a_program_in_the_llvm_dialect_runs() {
    let source = "func.func @main() {
      %m = arith.constant dense<[1, 2, 3, 4, 5, 6]> : vector<6xi32>
      %t = llvm.intr.matrix.transpose %m {rows = 2 : i32, columns = 3 : i32} : vector<6xi32> into vector<6xi32>
      %p = llvm.intr.matrix.multiply %m, %t {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32}
        : (vector<6xi32>, vector<6xi32>) -> vector<4xi32>
      vector.print %p : vector<4xi32>
      return
    }";
    assert_prints(&kerf_opt(&super::TO_LLVM, source).succeeds(), "( 35, 44, 44, 56 )\n");
}

#[test]
fn lanes_that_are_no_whole_bytes_are_packed() {
    let source = "func.func private @pack(%v: vector<8xi32>) {
      %narrow = arith.trunci %v : vector<8xi32> to vector<8xi3>
      %bytes = vector.bitcast %narrow : vector<8xi3> to vector<3xi8>
      vector.print %bytes : vector<3xi8>
      return
    }
    func.func @main() {
      %v = arith.constant dense<[1, 1, 0, 1, 0, 0, 1, 1]> : vector<8xi32>
      call @pack(%v) : (vector<8xi32>) -> ()
      return
    }";
    assert_prints(source, "( 9, 2, 36 )\n");
}

#[test]
fn memrefs_are_verified_and_bytes_print_as_characters() {
    let source = "func.func private @verifyMemRefI8(memref<*xi8>, memref<*xi8>) -> i64 attributes {llvm.emit_c_interface}
    func.func private @printMemrefI8(memref<*xi8>) attributes {llvm.emit_c_interface}
    memref.global constant @cat : memref<3xi8> = dense<[99, 97, 116]>
    memref.global constant @cow : memref<3xi8> = dense<[99, 111, 119]>
    func.func @main() {
      %cat = memref.get_global @cat : memref<3xi8>
      %cow = memref.get_global @cow : memref<3xi8>
      %a = memref.cast %cat : memref<3xi8> to memref<*xi8>
      %b = memref.cast %cow : memref<3xi8> to memref<*xi8>
      call @printMemrefI8(%a) : (memref<*xi8>) -> ()
      %unlike = call @verifyMemRefI8(%a, %b) : (memref<*xi8>, memref<*xi8>) -> i64
      vector.print %unlike : i64
      return
    }";
    assert_prints(source, "[c,  a,  t]\n2\n");
}

#[test]
fn a_missing_function_is_named_at_its_line() {
    let source =
        "func.func private @nowhere()\nfunc.func @main() { call @nowhere() : () -> ()\nreturn }";
    Scratch::with("f.mlir", source)
        .kerf(&["run", "f.mlir"])
        .fails(1, "f.mlir:1:1: error: nothing defines @nowhere");
}

#[test]
fn a_wrong_lowering_is_refused() {
    let path =
        crate::support::project().join("tests/upstream_faults/masked-maximum-of-negatives.mlir");
    Scratch::new()
        .kerf(&["run", path.to_str().unwrap()])
        .fails(3, "upstream's passes lower the program wrongly");
}

#[test]
fn the_engines_agree_on_generated_programs_and_arguments() {
    let scratch = Scratch::new();
    for dialect in [Dialect::Affine, Dialect::MemRef, Dialect::Vector] {
        // Floats may be rounded differently.
        let programs = (0..)
            .map(|seed| dialect.generate(seed, 40))
            .filter(|it| !it.contains("f32") && !it.contains("f64"));
        for program in programs.take(6) {
            scratch.write("f.mlir", &program);
            let [compiled, interpreted] = ["--engine=jit", "--engine=interp"]
                .map(|engine| scratch.kerf(&["run", "f.mlir", engine]));
            assert!(
                compiled.stderr.contains("note: argument 0 is not given"),
                "{}",
                compiled.stderr
            );
            assert_eq!(compiled.succeeds(), interpreted.succeeds(), "{program}");
        }
    }
}

#[test]
fn two_versions_are_timed_only_if_they_agree() {
    let source = "func.func @main(%v: tensor<64xi32>) -> tensor<64xi32> {
      %r = arith.addi %v, %v : tensor<64xi32>
      return %r : tensor<64xi32>
    }";
    let scratch = Scratch::with("a.mlir", source);
    let lowering =
        ["--convert-elementwise-to-linalg", "--one-shot-bufferize=bufferize-function-boundaries"];
    scratch.kerf_opt(&[&["a.mlir", "-o", "b.mlir"], &lowering[..]].concat()).succeeds();
    scratch.write("c.mlir", scratch.read("b.mlir").replace("addi", "muli"));
    let compare =
        |other| scratch.kerf(&["bench", "a.mlir", "--runs=3", "--json", "--compare", other]);
    let report: serde_json::Value = serde_json::from_str(&compare("b.mlir").succeeds()).unwrap();
    assert_eq!(
        (&report["agreement"], &report["other"]["runs"]),
        (&"by the checker".into(), &3.into())
    );
    compare("c.mlir").fails(3, "the two versions differ: result 0");
    // The input that is timed has no negative numbers.
    scratch.write(
        "d.mlir",
        source.replace(
            "%r = arith.addi %v, %v",
            "%size = math.absi %v : tensor<64xi32>\n%r = arith.addi %size, %size",
        ),
    );
    compare("d.mlir").fails(3, "the two versions differ: result 0");
}
