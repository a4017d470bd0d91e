//! Finds outputs that would replace a program or each other, however their paths are spelled.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use kerf_runtime::Replacement;

use super::{Failure, Output};

/// What two paths share if they lead to the same regular file.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

/// Refuses an output that is one of `programs`, or the same file as another output. `-` is a
/// standard stream, which may be redirected to a file.
pub(crate) fn refuse_overwriting(
    programs: &[impl AsRef<Path>],
    outputs: &[impl AsRef<Path>],
) -> Result<(), Failure> {
    let programs = programs.iter().map(AsRef::as_ref);
    let programs: HashMap<_, _> = programs
        .filter_map(|path| Some((existing(stream_or(path, "/dev/stdin"))?, path)))
        .collect();
    let mut written = HashMap::new();
    for output in outputs.iter().map(AsRef::as_ref) {
        let Some(identity) = identity(stream_or(output, "/dev/stdout")) else { continue };
        let name = output.display();
        if let Some(program) = programs.get(&identity).map(|path| path.display()) {
            return Err(Failure::usage(format!(
                "the output {name} would replace the program {program}"
            )));
        }
        // Streams are appended to, so they lose nothing to each other.
        if let Some(other) = written.insert(identity, output)
            && ![output, other].into_iter().all(is_stream)
        {
            return Err(Failure::usage(format!(
                "the outputs {} and {name} are one file",
                other.display()
            )));
        }
    }
    Ok(())
}

fn stream_or<'a>(path: &'a Path, stream: &'a str) -> &'a Path {
    if path == "-" { Path::new(stream) } else { path }
}

fn is_stream(path: &Path) -> bool {
    path.exists() && !Output::is_replaceable(path)
}

fn existing(path: &Path) -> Option<Identity> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(Identity::Existing { device: metadata.dev(), inode: metadata.ino() })
}

/// `None` for what is no regular file, and won't be one.
fn identity(path: &Path) -> Option<Identity> {
    if path.exists() {
        return existing(path);
    }
    let resolved = match Replacement::of(path) {
        Ok(replacement) => replacement?.target().to_owned(),
        Err(_) => once_folders_exist(path)?,
    };
    existing(&resolved).or(Some(Identity::Future(resolved)))
}

/// Where `path` will lead when its missing folders have been made.
fn once_folders_exist(path: &Path) -> Option<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).ok()?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Some(resolved)
}
