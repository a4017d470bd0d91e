//! Output that either arrives whole or leaves the earlier file as it was.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
    /// A file beside the destination, made at the first write so that a crash leaves none.
    Staged {
        destination: PathBuf,
        file: Option<NamedTempFile>,
    },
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
        let is_stream =
            ["/dev", "/dev/fd", "/proc/self/fd"].iter().any(|&it| folder_of(path) == it);
        path != "-" && !is_stream && (path.is_file() || !path.exists())
    }

    pub(crate) fn finish_with(mut self, contents: impl AsRef<[u8]>) -> Result<(), Failure> {
        self.write_all(contents.as_ref()).map_err(Failure::error)?;
        self.finish()
    }

    /// Puts what was written in place.
    pub(crate) fn finish(mut self) -> Result<(), Failure> {
        self.flush().map_err(Failure::error)?;
        if let Sink::Staged { destination, file: Some(file) } = self.sink {
            let failed = |error: io::Error| Failure::error(unwritable(&self.name, &error));
            file.persist(destination).map_err(|error| failed(error.error))?;
        }
        Ok(())
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let result = match &mut self.sink {
            Sink::Standard => action(&mut io::stdout()),
            Sink::Direct(file) => action(file),
            Sink::Staged { file: Some(file), .. } => action(file.as_file_mut()),
            Sink::Staged { destination, file } => {
                stage(destination).and_then(|staged| action(file.insert(staged).as_file_mut()))
            }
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
        if !path.try_exists()? {
            if let Ok(target) = fs::read_link(path) {
                return Self::open(&folder_of(path).join(target));
            }
            fs::metadata(folder_of(path))?;
            return Ok(Self::Staged { destination: path.to_owned(), file: None });
        }
        // This also refuses a file that is read-only.
        let file = File::options().append(true).open(path)?;
        match Output::is_replaceable(path) {
            true => Ok(Self::Staged { destination: path.canonicalize()?, file: None }),
            false => Ok(Self::Direct(file)),
        }
    }
}

fn stage(destination: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".kerf-").permissions(Permissions::from_mode(0o666));
    let file = builder.tempfile_in(folder_of(destination))?;
    if let Ok(earlier) = fs::metadata(destination) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot write {}: {error}", path.display()))
}
