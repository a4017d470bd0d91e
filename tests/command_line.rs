//! Calling the binaries rightly and wrongly.

use crate::support::{Scratch, kerf_opt, llvm_tool, project, run};

#[test]
fn the_example_prints_as_it_does_upstream() {
    let source = std::fs::read(project().join("examples/first.mlir")).unwrap();
    let upstream = run(&mut Scratch::new().command(llvm_tool("mlir-opt"), &["-cse"]), &source);
    assert_eq!(kerf_opt(&["-cse"], &source).succeeds(), upstream.succeeds());
}

#[test]
fn a_mistyped_flag_gets_a_suggestion() {
    kerf_opt(&["--stable-name"], "").fails(2, "did you mean `--stable-names`?");
}

#[test]
fn completions_know_subcommands_and_flags() {
    let scratch = Scratch::new();
    assert!(scratch.kerf(&["completions", "bash"]).succeeds().contains("completions"));
    assert!(scratch.kerf(&["completions", "zsh", "--opt"]).succeeds().contains("--explain"));
}
