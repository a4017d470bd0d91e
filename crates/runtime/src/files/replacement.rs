//! Replacing a file in one step, so that a failure leaves the earlier one as it was.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::cleanup::Temporary;

const MAX_LINKS: usize = 40;

/// The next contents of a regular file, which wait in a temporary file beside it.
#[doc(hidden)]
pub struct Replacement {
    target: PathBuf,
    temporary: Option<(File, Temporary)>,
}

impl Replacement {
    /// `None` for a device, a pipe or an open descriptor, which can only be written to.
    pub fn of(path: &Path) -> io::Result<Option<Self>> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(names_a_folder());
        }
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(None);
        }
        let Some(target) = follow_links(path)? else { return Ok(None) };
        if existing.is_some() {
            // Renaming would get around a file's write protection.
            File::options().write(true).open(&target)?;
        }
        Ok(Some(Self { target, temporary: None }))
    }

    /// The real path of the file.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The temporary file. It is made on first use, so that a crash before then leaves none.
    pub fn file(&mut self) -> io::Result<&mut File> {
        let temporary = self.temporary.take().map_or_else(|| beside(&self.target), Ok)?;
        Ok(&mut self.temporary.insert(temporary).0)
    }

    /// Puts what was written in place.
    pub fn finish(self) -> io::Result<()> {
        let (_, temporary) = self.temporary.map_or_else(|| beside(&self.target), Ok)?;
        temporary.keep_as(&self.target)
    }
}

fn names_a_folder() -> io::Error {
    io::Error::new(io::ErrorKind::IsADirectory, "it names a folder")
}

/// A temporary file in the folder of `target`, with its permissions.
fn beside(target: &Path) -> io::Result<(File, Temporary)> {
    let (file, temporary) =
        Temporary::file_in(target.parent().ok_or(io::ErrorKind::InvalidFilename)?)?;
    if let Ok(earlier) = fs::metadata(target) {
        file.set_permissions(earlier.permissions())?;
    }
    Ok((file, temporary))
}

/// The real path of a file that may not exist yet; `None` for an open descriptor, such as
/// `/dev/stdout` redirected to a file.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = Path::new(".").join(path);
    for _ in 0..MAX_LINKS {
        let text = path.as_os_str().as_encoded_bytes();
        if text.ends_with(b"/") || text.ends_with(b"/.") {
            return Err(names_a_folder());
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::InvalidFilename.into());
        };
        let folder = folder.canonicalize()?;
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return Ok(None);
        }
        let target = folder.join(name);
        match fs::read_link(&target) {
            Ok(link) => path = folder.join(link),
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return Err(error),
            Err(_) => return Ok(Some(target)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
