//! What a failure or a crash leaves behind: a copy of the input, and the command that replays it.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use kerf_ir::{Diagnostic, Module, Severity, Source, process};
use kerf_rewrite::{Hook, PassReport, Step};

use super::call::Call;
use crate::tool::{self, CRASHED, Failure, Output, quote};

/// A saved failure.
pub(super) struct Reproducer {
    pub file: PathBuf,
    /// One line for a shell, which is also in a script beside the file.
    pub command: String,
}

impl Reproducer {
    pub fn save(
        folder: &Path,
        source: &Source,
        replay_flags: &[OsString],
    ) -> Result<Self, Failure> {
        tool::create_folder(folder)?;
        let extension = if source.is_bytecode() { "mlirbc" } else { "mlir" };
        // The leading `./` keeps the path from looking like a flag.
        let folder = if folder.is_relative() { &Path::new(".").join(folder) } else { folder };
        let bytes = source.bytes()?;
        let file =
            folder.join(format!("{}.{extension}", file_stem(source.name(), &bytes, replay_flags)));
        Output::save(&file, bytes)?;

        let program =
            crate::tool::host::arguments().into_iter().next().unwrap_or_else(|| "kerf-opt".into());
        let command = quote::command(
            [&program, file.as_os_str()]
                .into_iter()
                .chain(replay_flags.iter().map(OsString::as_os_str)),
        );
        Output::save(&file.with_extension("sh"), format!("{command}\n"))?;
        Ok(Self { file, command })
    }

    pub fn note(&self) -> Diagnostic {
        Diagnostic::new(Severity::Note, format!("to replay it: {}", self.command))
    }
}

/// Recognizable, harmless, and different for different inputs and flags.
fn file_stem(name: &str, contents: &[u8], replay_flags: &[OsString]) -> String {
    let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    let stem: String =
        stem.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').take(40).collect();
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((name, contents, replay_flags));
    format!("{stem}_{:08x}", hash as u32)
}

/// Keeps the final report of the process up to date with what it is doing.
#[derive(Clone)]
pub(super) struct Witness {
    source: Source,
    replay_flags: Vec<OsString>,
    folder: Option<PathBuf>,
    /// In a batch it is the parent process that saves.
    saves: bool,
}

impl Witness {
    pub fn new(call: &Call, source: &Source) -> Self {
        let (flags, source, replay_flags) =
            (&call.flags.many, source.clone(), call.replay_flags.clone());
        Self { source, replay_flags, folder: flags.reproducer_dir.clone(), saves: !flags.in_batch }
    }

    /// Names what is to blame for a crash from now on.
    pub fn watch(&self, culprit: &str) {
        let message =
            format!("{}: error: {culprit} {CRASHED}", quote::one_line(self.source.name()));
        let witness = self.clone();
        process::on_crash(move |cause| {
            tool::report(format_args!("{message} ({cause})"));
            let temporary = || tempfile::Builder::new().prefix("kerf-crash-").tempdir().ok();
            if witness.saves {
                witness.save(witness.folder.clone().or_else(|| Some(temporary()?.keep())));
            }
        });
    }

    /// After an ordinary failure, leaves a reproducer if the user named a folder for it.
    pub fn failed(&self) {
        self.save(self.folder.clone().filter(|_| self.saves));
    }

    fn save(&self, folder: Option<PathBuf>) {
        match folder.map(|folder| Reproducer::save(&folder, &self.source, &self.replay_flags)) {
            Some(Ok(reproducer)) => tool::report(reproducer.note()),
            Some(Err(failure)) => drop(failure.report()),
            None => {}
        }
    }
}

impl Hook<Failure> for Witness {
    fn before_pass(&mut self, step: &Step, _: &Module) -> Result<(), Failure> {
        let whose = if step.is_upstream() { "upstream's" } else { "the" };
        self.watch(&format!("{whose} pass `{}`", step.name()));
        Ok(())
    }

    fn after_pass(&mut self, step: &Step, _: &Module, _: &PassReport) -> Result<(), Failure> {
        self.watch(&format!("checking or printing the result of `{}`", step.name()));
        Ok(())
    }
}
