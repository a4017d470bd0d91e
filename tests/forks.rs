//! The threads of a process: functions share them, and a forked child can call without them.
#![cfg(target_os = "linux")]

use std::sync::atomic::{AtomicBool, Ordering};

use kerf::runtime::TensorRef;
use kerf::{Function, Options, Tensor};

use crate::engines::parse;
use crate::support::{Scratch, run};

/// It takes the heap, packed weights and the threads.
const PROGRAM: &str = "func.func @main(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %weights = arith.constant dense<1.0> : tensor<64x64xf32>
  %y = linalg.matmul ins(%x, %weights : tensor<?x64xf32>, tensor<64x64xf32>) outs(%x : tensor<?x64xf32>) -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}";

#[test]
fn a_bundle_is_called_after_a_fork() {
    let scratch = Scratch::with("m.mlir", PROGRAM);
    scratch.write("forks.c", include_str!("bundles/forks.c"));
    scratch.kerf(&["compile", "m.mlir", "-o", "m.a"]).succeeds();
    let flags = ["forks.c", "m.a", "-lm", "-lpthread", "-ldl", "-o", "forks"];
    run(&mut scratch.command("cc", &flags), "").succeeds();
    run(&mut scratch.command(scratch.path("forks"), &[]), "").succeeds();
}

/// Runs an ignored test in a process of its own, since the other tests start threads and hold
/// locks of MLIR's outside any call.
fn run_alone(test: &str) {
    let flags = ["--exact", test, "--ignored"];
    let mut alone = Scratch::new().command(std::env::current_exe().unwrap(), &flags);
    assert!(run(alone.current_dir("/"), "").succeeds().contains("1 passed"));
}

fn compile_for(threads: usize) -> Function {
    let mut options = Options::default();
    options.threads = Some(threads);
    Function::compile(parse(PROGRAM), &options).unwrap()
}

#[test]
fn functions_share_one_pool_of_threads() {
    run_alone("forks::counting_threads");
}

#[test]
#[ignore = "`functions_share_one_pool_of_threads` runs it"]
fn counting_threads() {
    let count = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let x: Tensor = "1024x64xf32=1".parse().unwrap();
    let threads_started_by = |function: &Function| {
        let before = count();
        function.call(&[&x]).unwrap();
        count() - before
    };
    let functions = [1, 3, 3, 2, 4].map(compile_for);
    assert_eq!(functions.each_ref().map(threads_started_by), [0, 2, 0, 0, 1]);
    assert!(holds_in_child(|| threads_started_by(&functions[1]) == 0));
    assert!(holds_in_child(|| threads_started_by(&compile_for(3)) == 2));
}

#[test]
fn a_function_is_called_after_a_fork() {
    run_alone("forks::forking_beside_calls");
}

#[test]
#[ignore = "`a_function_is_called_after_a_fork` runs it"]
fn forking_beside_calls() {
    let function = compile_for(3);
    let x: Tensor = "64x64xf32=1".parse().unwrap();
    let is_right =
        |x: &TensorRef| function.call(&[x]).unwrap()[0].get::<f32>(&[0, 9]).unwrap() == 65.0;
    // The second view needs a variant, which the first forks meet while it is being compiled.
    let views = [x.view().narrow(0, 0, 1).unwrap(), x.view().reverse(1).unwrap(), x.view()];
    let is_done = AtomicBool::new(false);
    let failed = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert!(views.iter().all(|view| is_right(view)));
            }
        });
        let failed = (0..60).find(|_| !holds_in_child(|| views.iter().all(|view| is_right(view))));
        is_done.store(true, Ordering::Relaxed);
        failed
    });
    assert_eq!(failed, None);
}

fn holds_in_child(check: impl Fn() -> bool) -> bool {
    let mut status = -1;
    // SAFETY: the child only runs `check` and exits. The alarm ends one that hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(120);
                libc::_exit(i32::from(!check()))
            }
            child => libc::waitpid(child, &raw mut status, 0),
        }
    };
    status == 0
}
