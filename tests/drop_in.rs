//! `kerf-opt` beside the real `mlir-opt`, on the same files with the same flags.

use crate::support::{Finished, Scratch, llvm_tool, run};

const PROGRAM: &str = r#"#map = affine_map<(d0) -> (d0 + 1)>
func.func @f(%m: memref<8xf32>, %x: f32) -> tensor<3xi8> {
  %zero = arith.constant 0.0 : f32
  %unused = arith.addf %x, %zero : f32 loc("named")
  affine.for %i = 0 to 7 {
    %j = affine.apply #map(%i)
    affine.store %x, %m[%j] : memref<8xf32>
  }
  %table = arith.constant dense<[1, 2, 3]> : tensor<3xi8>
  return %table : tensor<3xi8>
}
func.func private @g() -> tensor<2xi8> {
  %weights = arith.constant dense_resource<blob> : tensor<2xi8>
  return %weights : tensor<2xi8>
}
{-# dialect_resources: { builtin: { blob: "0x010000000102" } } #-}
"#;

/// Asserts the same success and standard output, and returns both runs.
#[track_caller]
fn compare(source: impl AsRef<[u8]>, flags: &str) -> (Finished, Finished) {
    let scratch = Scratch::with("in.mlir", source);
    let words = shlex::split(&format!("in.mlir {flags}")).unwrap();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let theirs = run(&mut scratch.command(llvm_tool("mlir-opt"), &words), "");
    let ours = scratch.kerf_opt(&words);
    assert_eq!(
        (ours.status, &ours.stdout),
        (theirs.status, &theirs.stdout),
        "{flags}: {}",
        ours.stderr
    );
    (ours, theirs)
}

#[test]
fn passes_and_printing_flags_give_the_same_output() {
    for flags in [
        "-cse --affine-loop-tile='tile-size=2 separate' -symbol-dce --verify-each=false",
        "-p 'builtin.module( func.func(canonicalize{top-down=false}, any(cse)), inline )'",
        "--buffer-deallocation-pipeline --convert-to-llvm --verify-roundtrip",
        "--mlir-print-op-generic --mlir-print-debuginfo",
        "-mlir-print-local-scope=true -mlir-print-debuginfo=0 --mlir-use-nameloc-as-prefix",
        "--mlir-elide-elementsattrs-if-larger 2 --mlir-elide-resource-strings-if-larger=4",
        "--mlir-print-debuginfo --mlir-pretty-debuginfo --mlir-print-skip-regions",
        "--emit-bytecode",
        "--emit-bytecode --emit-bytecode-version=1",
    ] {
        compare(PROGRAM, flags).0.succeeds();
    }
}

#[test]
fn dumps_are_the_same() {
    let passes =
        "--mlir-disable-threading -p 'builtin.module(func.func(canonicalize,cse),symbol-dce)'";
    for flags in [
        "--mlir-print-ir-before-all --mlir-print-ir-after-all",
        "--mlir-print-ir-before=cse,symbol-dce --mlir-print-ir-after=canonicalize",
        "--mlir-print-ir-after-all --mlir-print-ir-after-change",
        "--mlir-print-ir-after=cse --mlir-print-ir-module-scope",
        "--dump-pass-pipeline",
    ] {
        let (ours, theirs) = compare(PROGRAM, &format!("{passes} {flags}"));
        assert!(!ours.stderr.is_empty());
        assert_eq!(ours.stderr, theirs.stderr, "{flags}");
    }
}

#[test]
fn a_failed_pass_is_dumped() {
    let flags = "--cse --transform-interpreter --mlir-print-ir-after-failure";
    let (ours, theirs) = compare(PROGRAM, flags);
    let dump = |run: &Finished| {
        run.stderr.lines().find(|line| line.contains("IR Dump")).map(str::to_owned)
    };
    assert!(dump(&ours).is_some_and(|heading| heading.contains("Failed")));
    assert_eq!(dump(&ours), dump(&theirs));
}

#[test]
fn parts_keep_their_lines_and_survive_a_failure() {
    let source = format!("{PROGRAM}// -----\nnonsense\n// ----- // same line\n\n{PROGRAM}");
    let (ours, _) = compare(&source, "--split-input-file --mlir-print-debuginfo");
    ours.fails(1, "in.mlir:18:1: error: custom op 'nonsense' is unknown");
    let source = source.replace("-----", "=====");
    compare(source, "--split-input-file='// =====' --output-split-marker=+");
}

#[test]
fn one_op_can_stand_without_a_module() {
    let function = "func.func @f() { \"my.op\"() : () -> ()\n return }";
    let flags = "--no-implicit-module --allow-unregistered-dialect";
    compare(function, &format!("{flags} --affine-loop-tile")).0.succeeds();
    compare(function, &format!("{flags} -p 'func.func(cse)'")).0.succeeds();
    compare(function, &format!("{flags} -p 'builtin.module(cse)'")).0.fails(1, "can't run");
    compare(function, "--no-implicit-module").0.fails(1, "unregistered dialect");
    compare(PROGRAM, flags).0.fails(1, "single top-level operation");
}

#[test]
fn bytecode_is_read_from_a_file_and_from_a_pipe() {
    let scratch = Scratch::with("in.mlir", PROGRAM);
    scratch.kerf_opt(&["in.mlir", "--emit-bytecode", "-o", "in.mlirbc"]).succeeds();
    let bytecode = std::fs::read(scratch.path("in.mlirbc")).unwrap();
    let printed = compare(&bytecode, "").0.succeeds();
    assert_eq!(crate::support::kerf_opt(&[], bytecode).succeeds(), printed);
}

#[test]
fn expectations_hold_and_fail_alike() {
    let source = "func.func @f(%x: i32) { // expected-note {{prior use here}}
  // expected-error-re @below {{expects {{[a-z]+}} type}}
  %y = arith.addi %x, %x : i64
  return
}
// -----
module attributes {transform.with_named_sequence} {
  // expected-remark@-1 {{seen}}
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    transform.debug.emit_remark_at %root, \"seen\" : !transform.any_op
    transform.yield
  }
}
";
    let flags = "-split-input-file -transform-interpreter -verify-diagnostics";
    compare(source, flags).0.succeeds();
    for (from, to, message) in [
        ("@below", "@above", "unexpected error: use of value"),
        ("expected-note", "", "unexpected note: prior use"),
        ("remark@", "warning@", "'remark' diagnostic emitted when expecting a 'warning'"),
        ("i64", "i32", "in.mlir:1:28: error: expected note \"prior use here\" was not produced"),
    ] {
        compare(source.replace(from, to), flags).0.fails(1, message);
    }
    compare(source.replace("expected-note", ""), &format!("{flags}=only-expected")).0.succeeds();
}
