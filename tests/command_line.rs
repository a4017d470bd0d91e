//! Calling the binaries wrongly, and where their output goes.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::{KERF_OPT, Scratch, kerf_opt, run};

const FUNCTION: &str = "func.func @f() { return }";
const PRINTED: &str = "module {\n  func.func @f() {\n    return\n  }\n}\n\n";

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    for (flag, message) in [
        ("--stable-name", "did you mean `--stable-names`?"),
        ("-kerf-canonicalise", "did you mean `--kerf-canonicalize`?"),
        ("--symbol-dec", "did you mean `--symbol-dce`?"),
        ("--canonicalize=topdown", "did you mean `top-down`?"),
        ("--kerf-canonicalize=disable-pattern=a", "did you mean `disable-patterns`?"),
        ("--kerf-canonicalize=disable-patterns=no-such", "`no-such`"),
        ("--pass-pipeline=builtin.module(func.func(csee))", "did you mean `cse`?"),
        ("--mlir-print-ir-after=canonicalise", "did you mean `canonicalize`?"),
    ] {
        kerf_opt(&[flag], FUNCTION).fails(2, message);
    }
}

#[test]
fn what_kerf_lacks_is_refused_by_name() {
    kerf_opt(&["--load-pass-plugin=x"], "")
        .fails(2, "does not support the flag `--load-pass-plugin`");
    kerf_opt(&["-mlir-print-value-users"], "").fails(2, "`--mlir-print-value-users`");
    kerf_opt(&["--test-inline"], "").fails(2, "upstream's test passes");
}

#[test]
fn a_wrong_pipeline_is_a_wrong_call() {
    kerf_opt(&["-p", "cse"], "").fails(2, "wrapped with the anchor");
    kerf_opt(&["-p", "builtin.module(cse"], "").fails(2, "column 19");
    kerf_opt(&["-p", "builtin.module(affine-loop-tile)"], "").fails(2, "restricted to 'func.func'");
    kerf_opt(&["-p", "builtin.module()", "--cse"], "").fails(2, "individual pass options");
    kerf_opt(&["--canonicalize=max-iterations=x"], "").fails(2, "failed to add `canonicalize`");
}

#[test]
fn help_and_completions_name_the_passes() {
    let scratch = Scratch::new();
    assert!(scratch.kerf_opt(&["-help"]).succeeds().contains("disable-patterns"));
    assert!(scratch.kerf_opt(&["--list-passes"]).succeeds().contains("--one-shot-bufferize"));
    assert!(scratch.kerf_opt(&["--show-dialects"]).succeeds().contains(",tensor,tosa,"));
    assert!(scratch.kerf(&["completions", "bash"]).succeeds().contains("reduce"));
    assert!(scratch.kerf(&["completions", "zsh", "--opt"]).succeeds().contains("--symbol-dce"));
}

#[test]
fn a_failed_run_leaves_the_output_as_it_was() {
    let scratch = Scratch::with("in.mlir", format!("{FUNCTION}\n// -----\nnonsense\n"));
    scratch.write("out.mlir", "earlier");
    scratch.kerf_opt(&["in.mlir", "--split-input-file", "-o", "out.mlir"]).fails(1, "in.mlir:3:1");
    assert_eq!(scratch.read("out.mlir"), "earlier");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

#[test]
fn a_link_to_a_missing_file_is_followed() {
    let scratch = Scratch::with("in.mlir", FUNCTION);
    std::os::unix::fs::symlink("new.mlir", scratch.path("link")).unwrap();
    scratch.kerf_opt(&["in.mlir", "-o=link"]).succeeds();
    assert_eq!(scratch.read("new.mlir"), PRINTED);
}

#[test]
fn the_output_may_be_the_input_behind_a_link() {
    let scratch = Scratch::with("in.mlir", FUNCTION);
    std::fs::set_permissions(scratch.path("in.mlir"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("in.mlir", scratch.path("link")).unwrap();
    scratch.kerf_opt(&["in.mlir", "-o=link"]).succeeds();
    assert_eq!(scratch.read("in.mlir"), PRINTED);
    assert!(scratch.path("link").is_symlink());
    assert_eq!(scratch.path("in.mlir").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_output_may_be_a_device() {
    assert_eq!(kerf_opt(&["-o", "/dev/null"], FUNCTION).succeeds(), "");
    assert_eq!(kerf_opt(&["-o", "/dev/stdout"], FUNCTION).succeeds(), PRINTED);
    kerf_opt(&["-o", "/dev/full"], FUNCTION).fails(1, "cannot write /dev/full");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = Scratch::with("in.mlir", FUNCTION);
    let mut command = scratch.command(KERF_OPT, &["in.mlir"]);
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn the_last_setting_of_a_switch_holds() {
    let generic = ["--mlir-print-op-generic", "--mlir-print-op-generic=false"];
    assert_eq!(kerf_opt(&generic, FUNCTION).succeeds(), PRINTED);
}

#[test]
fn a_value_outside_an_options_choices_is_a_wrong_call() {
    kerf_opt(&["--kerf-pipeline=vector-bytes=3"], FUNCTION).fails(2, "`3` is not one of 0, 8, 16");
}

#[test]
fn verifying_diagnostics_hides_no_failure_to_write() {
    let flags = ["--verify-diagnostics=only-expected", "-o", "/dev/full"];
    kerf_opt(&flags, FUNCTION).fails(1, "cannot write /dev/full");
}

#[test]
fn different_inputs_of_one_name_leave_different_reproducers() {
    let scratch = Scratch::new();
    for input in ["one", "two"] {
        run(&mut scratch.command(KERF_OPT, &["--reproducer-dir=saved"]), input).fails(1, "replay");
    }
    assert_eq!(std::fs::read_dir(scratch.path("saved")).unwrap().count(), 4);
}

#[test]
fn results_are_saved_only_as_what_their_name_says() {
    let scratch = Scratch::with("f.mlir", "func.func @f(%x: i8) -> i8 { return %x : i8 }");
    scratch.kerf(&["run", "f.mlir", "--input=1", "--output=y.npz"]).fails(2, ".npy");
    scratch.kerf(&["run", "f.mlir", "--input=1", "--output=-"]).fails(2, "name a file");
}

#[test]
fn a_profile_has_the_slowest_kernel_first_and_shares_that_add_up() {
    let source = "func.func @main(%x: tensor<2048xf32>, %y: tensor<500x500xf32>) -> (tensor<2048xf32>, tensor<500x500xf32>) {
      %small = arith.negf %x : tensor<2048xf32>
      %large = math.tanh %y : tensor<500x500xf32>
      return %small, %large : tensor<2048xf32>, tensor<500x500xf32>
    }";
    let scratch = Scratch::with("f.mlir", source);
    let json = scratch.kerf(&["bench", "f.mlir", "--profile", "--json"]).succeeds();
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    let kernels = report["profile"].as_array().unwrap();
    let sources: Vec<_> = kernels.iter().map(|kernel| kernel["source"].as_str().unwrap()).collect();
    assert_eq!(sources, ["f.mlir:3:16", "f.mlir:2:16"]);
    let shares: f64 = kernels.iter().map(|kernel| kernel["share"].as_f64().unwrap()).sum();
    assert!((shares - 1.0).abs() < 1e-9, "{json}");
    let text = scratch.kerf(&["bench", "f.mlir", "--profile"]).succeeds();
    assert!(text.lines().last().unwrap().contains("%  100.0% "), "{text}");
}
