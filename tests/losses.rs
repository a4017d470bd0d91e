//! No command replaces its program, and an interrupted one leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::support::{KERF, KERF_OPT, Scratch, run};

const PROGRAM: &str = "func.func @main(%x: i32) -> i32 { return %x : i32 }\n";

/// Runs a line of shell in which `kerf` and `kerf-opt` are the built ones.
fn shell(scratch: &Scratch, line: &str) -> Command {
    let binaries = std::path::Path::new(KERF).parent().unwrap().display();
    let mut command = scratch.command("sh", &["-c", &format!("exec {line}")]);
    command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
    command
}

fn names(scratch: &Scratch) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_output_replaces_the_program() {
    let scratch = Scratch::with("f.mlir", PROGRAM);
    for link in ["soft", "soft.so", "header.h", "report.json"] {
        symlink("f.mlir", scratch.path(link)).unwrap();
    }
    symlink(".", scratch.path("here")).unwrap();
    std::fs::hard_link(scratch.path("f.mlir"), scratch.path("hard")).unwrap();
    for line in [
        "kerf run f.mlir --input 1 --output f.mlir",
        "kerf run soft --input 1 --output here/f.mlir --engine interp",
        "kerf run f.mlir --input 1 --output hard",
        "kerf run - --input 1 --output f.mlir < f.mlir",
        "kerf run f.mlir --input 1 --output /dev/stdout >> f.mlir",
        "kerf compile f.mlir --emit asm -o soft",
        "kerf compile f.mlir --emit llvm -o \"$PWD/f.mlir\"",
        "kerf compile f.mlir -o soft.so",
        "kerf compile f.mlir -o header.a",
        "kerf reduce f.mlir -o soft -- false",
        "kerf-opt f.mlir --report report.json",
        "kerf-opt f.mlir --output-dir .",
        "kerf-opt f.mlir --output-dir new/..",
        "kerf-opt f.mlir -o f.mlir --mlir-elide-elementsattrs-if-larger=1",
        "kerf-opt f.mlir -o f.mlir --verify-diagnostics",
        "kerf-opt f.mlir -o f.mlir --emit-bytecode",
        "kerf-opt f.mlir -o f.mlir --kerf-pipeline",
    ] {
        run(&mut shell(&scratch, line), "").fails(2, "would replace the program");
        assert_eq!(scratch.read("f.mlir"), PROGRAM, "{line}");
    }
    scratch.kerf(&["compile", "f.mlir", "-o", "f.so"]).succeeds();
    scratch.kerf(&["run", "f.so", "--input=1", "--output=f.so"]).fails(2, "would replace");
}

#[test]
fn two_outputs_are_never_one_file() {
    let pair = "func.func @main(%x: i8) -> (i8, i8) { return %x, %x : i8, i8 }";
    let scratch = Scratch::with("f.mlir", pair);
    symlink("y.npy", scratch.path("link")).unwrap();
    symlink("f.so", scratch.path("f.h")).unwrap();
    for line in [
        "kerf run f.mlir --input 1 --output y.npy --output link",
        "kerf compile f.mlir -o f.so",
        "kerf-opt f.mlir --report r.json --report ./r.json",
    ] {
        run(&mut shell(&scratch, line), "").fails(2, "are one file");
    }
    assert_eq!(names(&scratch), ["f.h", "f.mlir", "link"]);
    let streams = "kerf run f.mlir --input 1 --output /dev/stdout --output /dev/stdout > both";
    run(&mut shell(&scratch, streams), "").succeeds();
}

/// Starts `line` with the signals at their defaults, whatever the test inherited.
fn start(scratch: &Scratch, line: &str) -> Child {
    let mut command = shell(scratch, line);
    let reset = || {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // SAFETY: the default action may always be set.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe { command.pre_exec(reset) };
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the process is ours, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
}

/// A folder with `f.mlir`, and a `./stall` that leaves a temporary file, starts a process that
/// ignores SIGTERM, and keeps the pipe `alive` open for as long as either runs.
fn with_stalling_tool() -> Scratch {
    let scratch = Scratch::with("f.mlir", PROGRAM);
    let pipe = scratch.path("alive").display().to_string();
    let script = format!("#!/bin/sh\nmktemp\nexec >{pipe}\n(trap '' TERM; echo; sleep 600)\n");
    scratch.write("stall.txt", script);
    // A file that this process has had open for writing may be busy in another test's child.
    run(&mut shell(&scratch, "cp stall.txt stall"), "").succeeds();
    std::fs::set_permissions(scratch.path("stall"), PermissionsExt::from_mode(0o755)).unwrap();
    run(&mut shell(&scratch, "mkfifo alive"), "").succeeds();
    scratch
}

#[test]
fn an_interrupt_leaves_no_child_and_no_temporary_folder() {
    for (signal, line) in [
        (SIGINT, "env CC=./stall kerf compile f.mlir -o f.so"),
        (SIGHUP, "kerf reduce f.mlir -o small.mlir --timeout 600 -- ./stall"),
    ] {
        let scratch = with_stalling_tool();
        let (before, mut child) = (names(&scratch), start(&scratch, line));
        let mut alive = BufReader::new(std::fs::File::open(scratch.path("alive")).unwrap()).lines();
        alive.next().unwrap().unwrap();
        send(&child, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal), "{line}");
        assert!(alive.next().is_none());
        assert_eq!(names(&scratch), before, "{line}");
    }
}

/// Starts a run that has written one result to a temporary file, and waits for a reader of the other.
fn start_half_written(prefix: &str) -> (Scratch, Child) {
    let pair = "func.func @main(%x: i8) -> (i8, i8) { return %x, %x : i8, i8 }";
    let scratch = Scratch::with("f.mlir", pair);
    run(&mut shell(&scratch, "mkfifo pipe"), "").succeeds();
    let line = format!("{prefix} kerf run f.mlir --input 1 --output y.npy --output pipe");
    let mut child = start(&scratch, &line);
    while names(&scratch).len() < 3 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    (scratch, child)
}

#[test]
fn an_interrupt_leaves_no_half_written_file() {
    let (scratch, mut child) = start_half_written("");
    send(&child, SIGTERM);
    assert_eq!(child.wait().unwrap().signal(), Some(SIGTERM));
    assert_eq!(names(&scratch), ["f.mlir", "pipe"]);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let (scratch, mut child) = start_half_written("nohup");
    send(&child, SIGHUP);
    std::fs::read(scratch.path("pipe")).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_crash_leaves_no_half_written_file() {
    use crate::batch::{CRASHING, LOOP};
    let scratch = Scratch::with("f.mlir", format!("{PROGRAM}// -----\n{LOOP}"));
    let flags =
        ["f.mlir", "--split-input-file", "-p", CRASHING, "-o", "out", "--reproducer-dir=saved"];
    run(&mut scratch.command(KERF_OPT, &flags), "").fails(1, "crashed");
    assert_eq!(names(&scratch), ["f.mlir", "saved"]);
}
