//! Runs the driver as its users do.

use std::process::Command;

#[test]
fn the_checker_vouches_for_the_pass() {
    let done = Command::new(env!("CARGO_BIN_EXE_my-opt"))
        .args(["scale.mlir", "--use-shifts", "--check-semantics"])
        .output()
        .unwrap();
    let [printed, reported] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(done.status.success() && printed.contains("arith.shli"), "{reported}");
    assert!(reported.contains("`use-shifts` keeps the results of 1 function"), "{reported}");
}
