//! Working through many files, each in a process of its own so that a crash costs only one.

use std::num::NonZero;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::flags::Flags;
use crate::tool::Failure;

/// One file to work on.
pub(super) struct Input {
    pub path: PathBuf,
    /// The path below the folder in which it was found, unless the user named the file itself.
    pub below: Option<PathBuf>,
}

impl Input {
    /// The files that were named, and the MLIR files in the folders that were.
    pub fn all(flags: &Flags, skipped: &[&Path]) -> Result<Vec<Self>, Failure> {
        if flags.output.is_some() {
            return Err(Failure::usage("`-o` is for one result; `--output-dir` takes many"));
        }
        if flags.inputs.is_empty() || flags.inputs.iter().any(|path| path == "-") {
            return Err(Failure::usage("name the files or folders; standard input won't do here"));
        }
        let skipped: Vec<_> = skipped.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut inputs = Vec::new();
        for path in &flags.inputs {
            match path.is_dir() {
                true => search(path, &skipped, &mut inputs)?,
                false => inputs.push(Self { path: path.clone(), below: None }),
            }
        }
        match inputs.is_empty() {
            true => Err(Failure::error("found no .mlir or .mlirbc file")),
            false => Ok(inputs),
        }
    }

    /// Where its result belongs inside another folder.
    pub fn relative_path(&self) -> PathBuf {
        let parts = self.below.as_ref().unwrap_or(&self.path).components();
        parts.filter(|part| matches!(part, Component::Normal(_))).collect()
    }
}

fn search(folder: &Path, skipped: &[PathBuf], inputs: &mut Vec<Input>) -> Result<(), Failure> {
    let is_skipped = |entry: &walkdir::DirEntry| {
        let is_listed = || entry.path().canonicalize().is_ok_and(|path| skipped.contains(&path));
        entry.depth() > 0 && entry.file_type().is_dir() && is_listed()
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_skipped(entry)) {
        let path = entry.map_err(Failure::error)?.into_path();
        if path.extension().is_some_and(|end| end == "mlir" || end == "mlirbc") && path.is_file() {
            inputs.push(Input { below: path.strip_prefix(folder).ok().map(Path::to_owned), path });
        }
    }
    Ok(())
}

/// A command that runs this very driver, with whatever passes it was built with.
pub(super) fn this_program() -> Result<Command, Failure> {
    let path = crate::tool::host::program().map_err(Failure::error)?;
    let mut command = Command::new(path);
    command.arg("--in-batch");
    Ok(command)
}

/// Does `work` on `jobs` threads, and shows `each` the results in order until it fails.
pub(super) fn in_parallel<T: Send>(
    inputs: &[Input],
    jobs: Option<NonZero<usize>>,
    work: impl Fn(&Input) -> T + Sync,
    mut each: impl FnMut(&Input, T) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let jobs = jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let (senders, receivers): (Vec<_>, Vec<_>) = inputs.iter().map(|_| mpsc::channel()).unzip();
    let (next, tasks) = (AtomicUsize::new(0), inputs.iter().zip(senders).collect::<Vec<_>>());
    std::thread::scope(|scope| {
        for _ in 0..jobs.min(inputs.len()) {
            scope.spawn(|| {
                while let Some((input, sender)) = tasks.get(next.fetch_add(1, Ordering::Relaxed))
                    && sender.send(work(input)).is_ok()
                {}
            });
        }
        inputs
            .iter()
            .zip(receivers)
            .try_for_each(|(input, receiver)| each(input, receiver.recv().map_err(Failure::error)?))
    })
}
