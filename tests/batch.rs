//! One pipeline over many files.

use crate::support::{Scratch, run};

pub const LOOP: &str = "func.func @fill(%m: memref<8xf32>, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %m[%i] : memref<8xf32>
  }
  return
}
";
/// Upstream divides by this size.
pub const CRASHING: &str = "builtin.module(func.func(affine-loop-tile{tile-sizes=0}))";
const ODD_NAME: &str = "suite/<b>\"$(touch pwned)\" &\n'.mlir";

#[test]
fn results_keep_their_place_below_the_folder() {
    let scratch = Scratch::with("suite/a.mlir", LOOP);
    scratch.write("suite/deep/a.mlir", "func.func private @unused()");
    scratch.write("suite/notes.txt", "not MLIR");
    let summary = scratch.kerf_opt(&["suite", "--symbol-dce", "--output-dir=suite/out"]).succeeds();
    assert_eq!(summary, "2 files: 2 passed\n");
    assert!(scratch.read("suite/out/a.mlir").contains("@fill"));
    assert_eq!(scratch.read("suite/out/deep/a.mlir"), "module {\n}\n\n");

    let again = scratch.kerf_opt(&["suite", "--output-dir=suite/out", "-j", "1"]).succeeds();
    assert_eq!(again, summary);
    scratch
        .kerf_opt(&["suite", "suite/deep", "--output-dir=out"])
        .fails(2, "two inputs would write");
    scratch.kerf_opt(&["suite", "-o", "out"]).fails(2, "--output-dir");
}

#[test]
fn each_failure_is_reported_and_replays() {
    let scratch = Scratch::with("suite/crashes.mlir", LOOP);
    scratch.write("suite/fine.mlir", "");
    scratch.write(ODD_NAME, "\"]]></failure>\x01");
    let done = scratch.kerf_opt(&["suite", "-p", CRASHING, "--report=r.json", "--report=r.xml"]);
    assert_eq!(done.stdout, "3 files: 1 passed, 1 failed, 1 crashed\n");
    done.fails(1, "crashed: suite/crashes.mlir");

    let report: serde_json::Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    assert_eq!((&report["passed"], &report["failed"]), (&1.into(), &2.into()));
    assert_eq!(report["files"][0]["file"], ODD_NAME);
    for (index, message) in [(0, "in string literal"), (1, "crashed (SIG")] {
        let replay = report["files"][index]["replay"].as_str().unwrap();
        run(&mut scratch.command("sh", &["-c", replay]), "").fails(1, message);
    }
    assert!(!scratch.path("pwned").exists());

    let junit = scratch.read("r.xml");
    assert!(junit.contains(r#"tests="3" skipped="0" errors="0" failures="2""#), "{junit}");
    let name = "suite/&lt;b&gt;&quot;$(touch pwned)&quot; &amp;";
    assert!(junit.contains(name) && !junit.contains('\x01'), "{junit}");
    assert_eq!(junit.matches("</failure>").count(), 2);
}

#[test]
fn a_file_that_hangs_is_stopped() {
    let scratch = Scratch::new();
    run(&mut scratch.command("mkfifo", &["silent.mlir"]), "").succeeds();
    let done = scratch.kerf_opt(&["silent.mlir", "--timeout=0.2", "--report=r.json"]);
    assert_eq!(done.stdout, "1 file: 1 timed-out\n");
    done.fails(1, "timed-out: silent.mlir");
}

#[test]
fn one_file_leaves_a_reproducer_when_asked() {
    let scratch = Scratch::with("bad.mlir", "nonsense");
    let report = scratch
        .kerf_opt(&["bad.mlir", "-cse", "--reproducer-dir", "kept"])
        .fails(1, "bad.mlir:1:1");
    let copy = report.split_whitespace().rev().nth(1).unwrap();
    assert_eq!(scratch.read(copy), "nonsense");
    assert!(scratch.read(&copy.replace(".mlir", ".sh")).ends_with(&format!("{copy} -cse\n")));
}

#[test]
fn what_is_not_checked_shows_in_the_summary_and_the_reports() {
    let scratch = Scratch::with("suite/fine.mlir", "func.func @f(%x: i8) -> i8 { return %x : i8 }");
    scratch.write(
        "suite/undefined.mlir",
        "func.func @f() -> tensor<2xi8> {
          %unused = arith.constant 0 : i8
          %r = tensor.empty() : tensor<2xi8>
          return %r : tensor<2xi8>
        }",
    );
    let flags = ["suite", "--cse", "--check-semantics", "--report=r.json", "--report=r.xml"];
    assert_eq!(scratch.kerf_opt(&flags).succeeds(), "2 files: 1 passed, 1 not checked\n");
    let reason = "around `cse`, @f is not checked: result 0 is undefined or poison";
    let report: serde_json::Value = serde_json::from_str(&scratch.read("r.json")).unwrap();
    assert_eq!(["passed", "not_checked", "failed"].map(|key| &report[key]), [1, 1, 0]);
    assert_eq!(report["files"][1]["status"], "not checked");
    assert_eq!(report["files"][1]["not_checked"][0], reason);
    let junit = scratch.read("r.xml");
    assert!(junit.contains(r#"skipped="1" errors="0" failures="0""#), "{junit}");
    assert!(junit.contains(&format!("<skipped message=\"{reason}\">")), "{junit}");

    scratch.kerf_opt(&[&flags[..], &["--require-checked"]].concat()).fails(4, reason);
    assert!(scratch.read("r.xml").contains(r#"skipped="0" errors="0" failures="1""#));
}
