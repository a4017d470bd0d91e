//! The RUN lines of a lit test. No shell runs them, and no program but this one.

use std::ffi::OsString;
use std::path::Path;

use crate::tool::quote;

/// One command, which may span several lines.
#[derive(Debug, PartialEq)]
pub(super) struct Run {
    pub line: u32,
    /// The arguments of each call of an `opt` tool on the way to FileCheck; none if the command
    /// does anything else.
    pub stages: Vec<Vec<String>>,
    /// The prefixes that FileCheck is given, if it is called.
    pub prefixes: Vec<String>,
}

impl Run {
    pub fn all(text: &str) -> Vec<Self> {
        let mut runs = Vec::new();
        let mut unfinished: Option<(u32, String)> = None;
        for (line, text) in (1..).zip(text.lines()) {
            let comment = text.trim_start().strip_prefix("//").unwrap_or_default();
            let Some(part) = comment.trim_start().strip_prefix("RUN:") else { continue };
            let (line, command) = unfinished.take().unwrap_or((line, String::new()));
            match part.trim_end().strip_suffix('\\') {
                Some(part) => unfinished = Some((line, command + part)),
                None => runs.push(Self::parse(line, &(command + part))),
            }
        }
        runs
    }

    fn parse(line: u32, command: &str) -> Self {
        let words = shlex::split(command).unwrap_or_default();
        let calls: Vec<_> = words.split(|word| word == "|").collect();
        let check = words.iter().position(|word| word.ends_with("FileCheck"));
        let prefixes = check.map_or_else(Vec::new, |at| prefixes(&words[at..]));
        let stages = match calls.split_last() {
            Some(([checker, rest @ ..], stages))
                if checker.ends_with("FileCheck") && rest.iter().any(|word| word == "%s") =>
            {
                stages.iter().map(|call| stage(call)).collect()
            }
            _ => None,
        };
        Self { line, stages: stages.unwrap_or_default(), prefixes }
    }
}

fn prefixes(words: &[String]) -> Vec<String> {
    let mut prefixes = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if word.starts_with('-') && word.trim_start_matches('-').starts_with("check-prefix") {
            let next = words.get(index + 1).map_or("", String::as_str);
            let list = word.split_once('=').map_or(next, |(_, list)| list);
            prefixes.extend(list.split(',').map(str::to_owned));
        }
    }
    if prefixes.is_empty() { vec!["CHECK".to_owned()] } else { prefixes }
}

fn stage(call: &[String]) -> Option<Vec<String>> {
    let (program, arguments) = call.split_first()?;
    let is_beyond_us = |word: &String| {
        let flag = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-'));
        let flag = flag.and_then(|flag| flag.split('=').next());
        word.starts_with(['>', '&', ';', '|'])
            || word.starts_with("2>")
            || word.replace("%%", "").replace("%s", "").replace("%S", "").contains('%')
            || flag.is_some_and(|flag| WRITING_FLAGS.contains(&flag))
    };
    let is_opt = program.ends_with("opt") || *program == own_name();
    (is_opt && !arguments.iter().any(is_beyond_us))
        .then(|| arguments.iter().filter(|&word| word != "<").cloned().collect())
}

/// Refreshing a test must not write wherever its RUN lines say.
const WRITING_FLAGS: [&str; 6] =
    ["o", "output-dir", "report", "reproducer-dir", "update-checks", "diff-checks"];

fn own_name() -> String {
    let path = crate::tool::host::program().unwrap_or_default();
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A word of a RUN line in the file at `path`, after lit's substitutions.
pub(super) fn substitute(word: &str, path: &Path) -> OsString {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let (mut result, mut rest) = (OsString::new(), word);
    while let Some((plain, after)) = rest.split_once('%') {
        result.push(plain);
        result.push(match after.chars().next() {
            Some('s') => &path,
            Some('S') => path.parent().unwrap_or(&path),
            _ => Path::new("%"),
        });
        rest = after.get(1..).unwrap_or_default();
    }
    result.push(rest);
    result
}

/// A RUN line for a file that has none.
pub(super) fn new_line(replay_flags: &[OsString]) -> String {
    let words = replay_flags.iter().map(|word| word.to_string_lossy().replace(['\n', '\r'], " "));
    let flags = quote::command(words.filter(|word| word != "--stable-names")).replace('%', "%%");
    format!("// RUN: {} %s {flags} --stable-names | FileCheck %s", quote::command([own_name()]))
}

/// Whether some RUN line has all these flags.
pub(super) fn has_flags(runs: &[Run], replay_flags: &[OsString]) -> bool {
    let bare = |word: &str| word.trim_start_matches('-').to_owned();
    runs.iter().any(|run| {
        let words: Vec<_> = run.stages.iter().flatten().map(|word| bare(word)).collect();
        replay_flags.iter().all(|flag| words.contains(&bare(&flag.to_string_lossy())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_pipes_into_file_check_are_replayed() {
        let stages = |command| Run::parse(1, command).stages;
        assert_eq!(
            stages("a-opt -x='y z' < %s | a-opt | FileCheck %s"),
            [vec!["-x=y z", "%s"], vec![]]
        );
        for command in [
            "a-opt %s",
            "a-opt %s -o=elsewhere | FileCheck %s",
            "a-opt %s 2>&1 | FileCheck %s",
            "a-opt %t | FileCheck %s",
            "a-opt %s | sed 1d | FileCheck %s",
            "a-opt '%s | FileCheck %s",
        ] {
            assert!(stages(command).is_empty(), "{command}");
        }
    }
}
