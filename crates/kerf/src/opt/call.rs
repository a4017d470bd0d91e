//! Reads a command line as LLVM's tools do: one dash or two, and passes as flags, in order.

use std::ffi::{OsStr, OsString};

use clap::{Arg, Command, CommandFactory, FromArgMatches};
use kerf_ir::Diagnostic;
use kerf_rewrite::{Pass, Pipeline, did_you_mean};

use super::flags::Flags;
use super::response::Words;
use crate::tool::{Failure, Status};

/// Flags of `mlir-opt` that MLIR's C API gives no way to offer, by how they start.
const LACKING: [&str; 9] = [
    "debug",
    "elide-resource-data-from-bytecode",
    "load-dialect-plugin",
    "load-pass-plugin",
    "log-actions-to",
    "log-mlir-actions-filter",
    "mlir-",
    "remark",
    "run-reproducer",
];

/// A command line, checked.
pub(super) struct Call {
    pub flags: Flags,
    pub pipeline: Pipeline,
    /// The words that say what to do with an input, rather than which to read or where to write.
    pub replay_flags: Vec<OsString>,
}

impl Call {
    /// Prints and exits on `--help`, `--version` and misuse of a known flag.
    pub fn parse(
        passes: &[Pass],
        words: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, Failure> {
        let mut reader = Reader {
            command: Flags::command(),
            pipeline: Pipeline::new(passes),
            plain: vec!["kerf-opt".into()],
            replay_flags: Vec::new(),
        };
        reader.read(Words::new(words))?;
        let Reader { mut command, mut pipeline, plain, replay_flags } = reader;
        if plain.iter().any(|word| word == "--help" || word == "-h") {
            command = command.after_help(super::help::epilogue(passes));
        }
        let flags =
            Flags::from_arg_matches(&command.get_matches_from(plain)).map_err(Failure::usage)?;
        if let Some(text) = &flags.pass_pipeline {
            if !pipeline.steps().is_empty() {
                let message = "'--pass-pipeline' can't be used with individual pass options";
                return Err(Failure::usage(message));
            }
            pipeline = Pipeline::parse_anchored(passes, text).map_err(wrong_call)?;
        }
        pipeline.verify_each(flags.verify_each.unwrap_or(true));
        for name in flags.dump.mlir_print_ir_before.iter().chain(&flags.dump.mlir_print_ir_after) {
            if !pipeline.known_names().any(|known| known == name) {
                let hint = did_you_mean(name, pipeline.known_names());
                return Err(Failure::usage(format!("unknown pass `{name}`{hint}")));
            }
        }
        Ok(Self { flags, pipeline, replay_flags })
    }
}

/// Takes the passes out of a command line, and respells the rest for `clap`.
struct Reader {
    command: Command,
    pipeline: Pipeline,
    plain: Vec<OsString>,
    replay_flags: Vec<OsString>,
}

impl Reader {
    fn read(&mut self, mut words: Words) -> Result<(), Failure> {
        while let Some(word) = words.next_expanded()? {
            let text = word.to_string_lossy();
            let Some(flag) = text.strip_prefix("--").or(text.strip_prefix('-')) else {
                self.plain.push(word);
                continue;
            };
            let (name, value) = flag.split_once('=').map_or((flag, None), |(n, v)| (n, Some(v)));
            match (name, self.flag(name).cloned()) {
                ("", _) if text == "--" => self.plain.extend([word].into_iter().chain(&mut words)),
                ("", _) => self.plain.push(word),
                ("h" | "help" | "help-hidden" | "help-list", _) => self.plain.push("--help".into()),
                ("V" | "version", _) => self.plain.push("--version".into()),
                (_, Some(flag)) => {
                    let needs_next =
                        flag.get_action().takes_values() && !flag.is_require_equals_set();
                    let value = value_of(&word).or_else(|| needs_next.then(|| words.next())?);
                    self.add_flag(&flag, value);
                }
                (_, None) => {
                    self.add_pass(name, value.unwrap_or_default())?;
                    self.replay_flags.push(word);
                }
            }
        }
        Ok(())
    }

    fn flag(&self, name: &str) -> Option<&Arg> {
        self.command.get_arguments().find(|flag| {
            flag.get_long() == Some(name) || flag.get_short().is_some_and(|c| name.chars().eq([c]))
        })
    }

    fn add_flag(&mut self, flag: &Arg, value: Option<OsString>) {
        let mut word = OsString::from(match flag.get_long() {
            Some(name) => format!("--{name}"),
            None => format!("-{}", flag.get_short().unwrap_or_default()),
        });
        let is_switch = !flag.get_action().takes_values();
        match value.as_ref().map(|value| (value, value.to_ascii_lowercase())) {
            Some((_, off)) if is_switch && (off == "false" || off == "0") => {
                self.plain.retain(|earlier| *earlier != word);
                return self.replay_flags.retain(|earlier| *earlier != word);
            }
            Some((_, on)) if is_switch && (on == "true" || on == "1") => {}
            Some((value, _)) => word.extend([OsStr::new("="), value]),
            None => {}
        }
        if flag.get_id() != "output" && flag.get_help_heading() != Some(super::MANY_FILES) {
            self.replay_flags.push(word.clone());
        }
        self.plain.push(word);
    }

    fn add_pass(&mut self, name: &str, options: &str) -> Result<(), Failure> {
        self.pipeline.push(name, options).map_err(|error| {
            if name.starts_with("test-") || self.pipeline.known_names().any(|known| known == name) {
                return wrong_call(error);
            }
            let flags = self.command.get_arguments().filter_map(Arg::get_long);
            let passes: Vec<_> = self.pipeline.known_names().collect();
            let hint = did_you_mean(name, flags.chain(passes)).replace("mean `", "mean `--");
            Failure::usage(match LACKING.iter().any(|start| name.starts_with(start)) {
                true => format!("kerf-opt does not support the flag `--{name}`{hint}"),
                false => format!("unknown flag or pass `--{name}`{hint}"),
            })
        })
    }
}

/// What follows the first `=`, which may be a path that is not UTF-8.
fn value_of(word: &OsStr) -> Option<OsString> {
    use std::os::unix::ffi::OsStrExt;
    let value = word.as_bytes().splitn(2, |&byte| byte == b'=').nth(1)?;
    Some(OsStr::from_bytes(value).to_owned())
}

fn wrong_call(error: Diagnostic) -> Failure {
    Failure::new(Status::Usage, error)
}
