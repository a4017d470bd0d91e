//! Output that either arrives whole or leaves the earlier file as it was.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kerf_runtime::Replacement;

use super::Failure;

/// A destination as `-o` names it. A file is replaced by [`Output::finish`] and no sooner.
/// Writing is not buffered, and errors name the destination.
pub(crate) struct Output {
    name: PathBuf,
    sink: Sink,
}

enum Sink {
    Standard,
    /// A device or a pipe, which can't be replaced.
    Direct(File),
    Staged(Replacement),
}

impl Output {
    pub(crate) fn standard() -> Self {
        Self { name: "the standard output".into(), sink: Sink::Standard }
    }

    /// `-` is the standard output.
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        if path == "-" {
            return Ok(Self::standard());
        }
        let sink = Sink::open(path).map_err(|error| Failure::error(unwritable(path, &error)))?;
        Ok(Self { name: path.to_owned(), sink })
    }

    /// Replaces the file at `path` with `contents`.
    pub(crate) fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        Self::open(path)?.finish_with(contents)
    }

    /// Whether `path` is a plain file or none yet, rather than a device, a pipe or an open stream.
    pub(crate) fn is_replaceable(path: &Path) -> bool {
        path != "-" && matches!(Replacement::of(path), Ok(Some(_)))
    }

    pub(crate) fn finish_with(mut self, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        self.write_all(contents.as_ref()).map_err(Failure::error)?;
        self.finish()
    }

    /// Puts what was written in place.
    pub(crate) fn finish(mut self) -> Result<(), Failure> {
        self.flush().map_err(Failure::error)?;
        let Sink::Staged(replacement) = self.sink else { return Ok(()) };
        replacement.finish().map_err(|error| Failure::error(unwritable(&self.name, &error)))
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let result = match &mut self.sink {
            Sink::Standard => action(&mut io::stdout()),
            Sink::Direct(file) => action(file),
            Sink::Staged(replacement) => replacement.file().and_then(|file| action(file)),
        };
        result.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Ok(()),
            _ => Err(unwritable(&self.name, &error)),
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|sink| sink.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|sink| sink.flush())
    }
}

impl Sink {
    fn open(path: &Path) -> io::Result<Self> {
        match Replacement::of(path)? {
            Some(replacement) => Ok(Self::Staged(replacement)),
            None => File::options().append(true).open(path).map(Self::Direct),
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
