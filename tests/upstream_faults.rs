//! Programs that a pass of MLIR 22.1.8 gets wrong.
//!
//! Each file in `upstream_faults/` starts with the passes, the number that `@main` returns, and the
//! one that it returns after them. Upstream's own runner must confirm both, unless the file names the
//! op whose documentation gives the first.

use std::path::Path;

use crate::support::{Scratch, kerf_opt, llvm_tool, project, run};

const LOWERING: &str = "--pass-pipeline=builtin.module(symbol-dce,empty-tensor-to-alloc-tensor,\
    one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
    function-boundary-type-conversion=identity-layout-map},convert-linalg-to-loops,\
    func.func(affine-expand-index-ops,lower-vector-multi-reduction),convert-vector-to-scf,\
    expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,\
    reconcile-unrealized-casts)";

fn upstream(tool: &str, arguments: &[&str], input: &str) -> String {
    run(&mut Scratch::new().command(llvm_tool(tool), arguments), input).succeeds()
}

fn by_upstreams_runner(program: &str) -> String {
    let library =
        concat!("--shared-libs=", env!("MLIR_SYS_220_PREFIX"), "/lib/libmlir_c_runner_utils.so");
    let lowered = upstream("mlir-opt", &[LOWERING], program);
    // Unoptimized, LLVM crashes on a mask of one lane where the processor has AVX-512.
    let flags = ["-O1", "--entry-point-result=i32", library];
    upstream("mlir-runner", &flags, &lowered).trim().to_owned()
}

fn confirm(path: &Path, page: &str) {
    let (program, name) =
        (std::fs::read_to_string(path).unwrap(), path.file_name().unwrap().display());
    let field =
        |key: &str| program.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key));
    let [passes, right, wrong] =
        ["passes: ", "right: ", "upstream: "].map(|key| field(key).unwrap());
    let documented = field("documented by: ");
    println!("{name}");

    kerf_opt(&[passes, "--check-semantics"], &program).fails(3, " changes @");
    let expected = format!("--expect=i32={right}");
    Scratch::new().kerf(&["run", path.to_str().unwrap(), "--engine=interp", &expected]).succeeds();
    assert_ne!(right, wrong);
    assert_eq!(by_upstreams_runner(&upstream("mlir-opt", &[passes], &program)), wrong);
    if documented.is_none() {
        assert_eq!(by_upstreams_runner(&program), right);
    }

    let source = documented.map_or(String::new(), |op| format!(", by `{op}`"));
    let ending = format!("/{name}) | {right}{source} | {wrong} |");
    assert!(page.lines().any(|row| row.ends_with(&ending)), "the manual lacks `{ending}`");
}

#[test]
fn the_checker_finds_each_fault_and_upstreams_runner_confirms_it() {
    let page = std::fs::read_to_string(project().join("docs/upstream-faults.md")).unwrap();
    let files = std::fs::read_dir(project().join("tests/upstream_faults")).unwrap();
    let count = files.map(|file| confirm(&file.unwrap().path(), &page)).count();
    assert!(page.contains(&format!("These {count} programs")));
}
