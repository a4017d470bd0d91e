//! A child that is forked during another thread's call can call too.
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

/// The other tests hold locks of MLIR's outside any call, so this one gets a process of its own.
#[test]
fn a_function_is_called_after_a_fork() {
    let flags = ["--exact", "forks::forking_beside_calls", "--ignored"];
    let mut alone = Scratch::new().command(std::env::current_exe().unwrap(), &flags);
    assert!(run(alone.current_dir("/"), "").succeeds().contains("1 passed"));
}

#[test]
#[ignore = "`a_function_is_called_after_a_fork` runs it"]
fn forking_beside_calls() {
    let mut options = Options::default();
    options.threads = Some(3);
    let function = Function::compile(parse(PROGRAM), &options).unwrap();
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
