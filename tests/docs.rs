//! Runs the commands that README.md and docs/ show.
//!
//! Each page gets a scratch folder with a copy of examples/, and its fenced blocks run in order:
//!
//! - `console`: each `$ command` runs in `sh`. The lines under it, if any, are what it prints. A
//!   line `...` stands for any lines, `...` within a line for any text, and a last line `[exit N]`
//!   for a status other than 0.
//! - A block marked `file=NAME` is saved under that name.
//! - A block marked `from=PATH` must be a stretch of that file of the project.
//! - Any other block, such as `sh`, is only shown.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{KERF, Scratch, llvm_tool, project, run};

/// The page whose commands need JAX, ONNX and IREE.
const FRONT_ENDS: &str = "docs/front-ends.md";

#[test]
fn the_documented_commands_do_what_is_shown() {
    let docs =
        std::fs::read_dir(project().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let is_page = |path: &PathBuf| {
        path.extension().is_some_and(|end| end == "md") && !path.ends_with(FRONT_ENDS)
    };
    let pages: Vec<_> = docs.chain([project().join("README.md")]).filter(is_page).collect();
    let faults: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = pages.iter().map(|page| scope.spawn(|| check_page(page))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap().err()).collect()
    });
    assert!(pages.len() > 1 && faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
#[cfg_attr(not(feature = "test-front-ends"), ignore = "needs JAX and IREE; `./x test` runs it")]
fn the_documented_imports_work() {
    check_page(&project().join(FRONT_ENDS)).unwrap_or_else(|fault| panic!("{fault}"));
}

#[test]
fn dots_stand_for_text_and_for_lines() {
    assert!(lines_match(&["a...c", "...", "z"], &["abbc", "z"]));
    assert!(lines_match(&["...", "z", "..."], &["x", "y", "z"]));
    assert!(!lines_match(&["a...c"], &["abcd"]));
    assert!(!lines_match(&["a"], &["a", "b"]));
}

fn check_page(page: &Path) -> Result<(), String> {
    let scratch = Scratch::new();
    let examples = project().join("examples");
    run(&mut scratch.command("cp", &["-R", examples.to_str().unwrap(), "."]), "").succeeds();
    let text = std::fs::read_to_string(page).unwrap();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((indent, marks)) = line.split_once("```").filter(|it| it.0.trim().is_empty())
        else {
            continue;
        };
        let inside = lines.by_ref().take_while(|line| line.trim() != "```");
        let block: Vec<_> = inside.map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
        check_block(&scratch, marks, &block)
            .map_err(|fault| format!("{}: {fault}", page.display()))?;
    }
    Ok(())
}

fn check_block(scratch: &Scratch, marks: &str, block: &[&str]) -> Result<(), String> {
    let value = |key| marks.split_whitespace().find_map(|mark| mark.strip_prefix(key));
    let text = block.join("\n") + "\n";
    if let Some(name) = value("file=") {
        scratch.write(name, &text);
    }
    if let Some(path) = value("from=")
        && !std::fs::read_to_string(project().join(path)).unwrap().contains(&text)
    {
        return Err(format!("{path} does not have this:\n{text}"));
    }
    let mut sessions = block.chunk_by(|_, next| !next.starts_with("$ "));
    sessions.try_for_each(
        |lines| if marks == "console" { check_command(scratch, lines) } else { Ok(()) },
    )
}

fn check_command(scratch: &Scratch, lines: &[&str]) -> Result<(), String> {
    let length = lines.iter().take_while(|line| line.ends_with('\\')).count() + 1;
    let command = lines[..length].join("\n");
    let command = command.strip_prefix("$ ").ok_or("a console block starts with `$ `")?;
    let mut shown = trimmed(lines[length..].iter().copied());
    let status = shown
        .pop_if(|line| line.starts_with("[exit "))
        .map_or(0, |line| line.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap());

    if command.contains("my-opt") {
        build_example_driver();
    }
    let mut shell = scratch.command("sh", &["-c", &format!("exec 2>&1\n{command}")]);
    let done = run(shell.env("PATH", search_path()), "");
    let printed = trimmed(done.stdout.lines());
    let holds = done.status == Some(status) && (shown.is_empty() || lines_match(&shown, &printed));
    holds
        .then_some(())
        .ok_or(format!("`{command}` ends with {:?} after:\n{}", done.status, done.stdout))
}

/// `cargo test --workspace` has built it already.
fn build_example_driver() {
    if !Path::new(KERF).with_file_name("my-opt").exists() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--locked", "--package=my-opt"]).current_dir(project());
        run(cargo.args((!cfg!(debug_assertions)).then_some("--release")), "").succeeds();
    }
}

fn search_path() -> std::ffi::OsString {
    let mut tools = vec![KERF.into(), llvm_tool("mlir-opt"), llvm_tool("FileCheck")];
    tools.splice(1..1, std::env::var_os("KERF_PYTHON").map(PathBuf::from));
    let folders = tools.iter().filter_map(|tool| Some(tool.parent()?.to_owned()));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(folders.chain(std::env::split_paths(&inherited))).unwrap()
}

/// Without the white space that ends a line, or the empty lines at the end.
fn trimmed<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut lines: Vec<_> = lines.map(str::trim_end).collect();
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    lines
}

fn lines_match(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([dots, rest @ ..], _) if dots.trim() == "..." => {
            (0..=printed.len()).any(|skipped| lines_match(rest, &printed[skipped..]))
        }
        ([pattern, shown @ ..], [line, printed @ ..]) => {
            let pieces: Vec<_> = pattern.split("...").map(regex_lite::escape).collect();
            let regex = regex_lite::Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
            regex.is_match(line) && lines_match(shown, printed)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}
