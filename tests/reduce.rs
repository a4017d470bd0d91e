//! `kerf reduce`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::batch::{CRASHING, LOOP};
use crate::support::{KERF, KERF_OPT, Scratch, run};

const PROGRAM: &str = "func.func private @helper(%v: tensor<64x32xf32>) -> tensor<64x32xf32> {
  %n = arith.negf %v : tensor<64x32xf32>
  return %n : tensor<64x32xf32>
}
func.func @main(%m: tensor<64x32xf32>, %c: i1, %k: f32) -> (tensor<16x8xf32>, f32) {
  %h = call @helper(%m) : (tensor<64x32xf32>) -> tensor<64x32xf32>
  %chosen = scf.if %c -> tensor<16x8xf32> {
    %window = tensor.extract_slice %h[5, 3] [16, 8] [2, 1] {note} : tensor<64x32xf32> to tensor<16x8xf32>
    %root = math.sqrt %window : tensor<16x8xf32>
    scf.yield %root : tensor<16x8xf32>
  } else {
    %zero = arith.constant dense<0.0> : tensor<16x8xf32>
    scf.yield %zero : tensor<16x8xf32>
  }
  %square = arith.mulf %k, %k : f32
  return %chosen, %square : tensor<16x8xf32>, f32
}
";

fn reduce(source: &str, goal: &[&str], command: &[&str]) -> String {
    let scratch = Scratch::with("big.mlir", source);
    scratch
        .kerf(
            &[&["reduce", "big.mlir", "-o", "small.mlir", "--timeout=600"], goal, &["--"], command]
                .concat(),
        )
        .succeeds();
    scratch.read("small.mlir")
}

#[test]
fn all_that_the_error_does_not_need_goes() {
    let complain = "grep -q extract_slice {} && echo 'no slices!' >&2";
    insta::assert_snapshot!(reduce(PROGRAM, &["--error", "no slices"], &["sh", "-c", complain]), @r"
    module {
      func.func @main(%h: tensor<1x1xf32>) {
        %window = tensor.extract_slice %h[0, 0] [1, 1] [1, 1] : tensor<1x1xf32> to tensor<1x1xf32>
        return
      }
    }
    ");
}

#[test]
fn a_crash_stays_a_crash() {
    let small = reduce(&format!("{PROGRAM}{LOOP}"), &["--crash"], &[KERF_OPT, "-p", CRASHING]);
    insta::assert_snapshot!(small, @r"
    module {
      func.func @fill() {
        affine.for %i = 0 to 0 {
        }
        return
      }
    }
    ");
}

#[test]
fn a_changed_result_stays_changed() {
    let small = reduce(PROGRAM, &["--differs"], &["sed", "s/arith.mulf/arith.addf/", "{}"]);
    insta::assert_snapshot!(small, @r"
    module {
      func.func @main(%k: f32) -> f32 {
        %square = arith.mulf %k, %k : f32
        return %square : f32
      }
    }
    ");
}

#[test]
fn a_command_that_shows_nothing_is_an_error() {
    let scratch = Scratch::with("big.mlir", PROGRAM);
    let reduce =
        |rest: &[&str]| scratch.kerf(&[&["reduce", "big.mlir", "-o", "out"], rest].concat());
    reduce(&["--crash", "--", "false"]).fails(1, "it exited with status 1");
    reduce(&["--timeout=0.1", "--", "sleep", "60"]).fails(1, "it was stopped at its limit");
    reduce(&["--", "./absent"]).fails(1, "cannot run `./absent`");
    assert!(!scratch.path("out").exists());
}

#[test]
fn an_interrupted_run_keeps_its_best_file() {
    let scratch = Scratch::with("big.mlir", PROGRAM);
    // Fails while the slice is there, and hangs once something smaller has been saved.
    let script =
        "[ -e small.mlir ] && ! grep -q mulf small.mlir && sleep 600; ! grep -q extract_slice {}";
    let words =
        ["reduce", "big.mlir", "-o", "small.mlir", "--timeout=600", "--", "sh", "-c", script];
    let mut child = scratch.command(KERF, &words).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    progress.find(|_| !scratch.read("small.mlir").contains("mulf")).unwrap().unwrap();
    let kill = format!("kill -TERM {}", child.id());
    run(&mut scratch.command("sh", &["-c", &kill]), "").succeeds();

    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert!(scratch.kerf_opt(&["small.mlir"]).succeeds().contains("extract_slice"));
}
