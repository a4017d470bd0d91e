//! Writing files whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::ensure;
use crate::{Error, Result};

type Contents<'a> = dyn FnMut(usize, &mut dyn Write) -> Result<()> + 'a;

enum Destination {
    /// A regular file, which a finished temporary file beside it replaces.
    Replaced { target: PathBuf, temporary: NamedTempFile },
    /// A device, pipe or open descriptor, which can only be written to.
    Stream,
}

/// Writes `contents(i, writer)` to each `paths[i]`. Streams are written once every temporary file
/// is, and files are replaced last, so a failure to write leaves each file as it was.
pub(super) fn write_whole(paths: &[&Path], contents: &mut Contents<'_>) -> Result<()> {
    let mut destinations = Vec::new();
    for (position, path) in paths.iter().enumerate() {
        let staged = stage(path, &destinations, &mut |writer| contents(position, writer));
        destinations.push(staged.map_err(|error| error.in_file(path))?);
    }
    for (position, path) in paths.iter().enumerate() {
        if let Destination::Stream = destinations[position] {
            (OpenOptions::new().append(true).open(path).map_err(Error::from))
                .and_then(|stream| fill(&stream, &mut |writer| contents(position, writer)))
                .map_err(|error| error.in_file(path))?;
        }
    }
    for (destination, path) in destinations.into_iter().zip(paths) {
        if let Destination::Replaced { target, temporary } = destination {
            temporary.persist(target).map_err(|failed| Error::from(failed.error).in_file(path))?;
        }
    }
    Ok(())
}

fn stage(
    path: &Path,
    earlier: &[Destination],
    contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
) -> Result<Destination> {
    let existing = fs::metadata(path).ok();
    let is_folder = existing.as_ref().is_some_and(fs::Metadata::is_dir);
    ensure!(!is_folder && !path.to_string_lossy().ends_with('/'), "a file", "a folder");
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Ok(Destination::Stream);
    }
    let Some((folder, target)) = follow_links(path)? else { return Ok(Destination::Stream) };
    let is_same =
        |other: &_| matches!(other, Destination::Replaced { target: t, .. } if *t == target);
    ensure!(!earlier.iter().any(is_same), "a file of its own for each output", "this one twice");
    // `File::create_new` applies the umask, where `tempfile` would make the file private.
    let temporary =
        tempfile::Builder::new().prefix(".kerf").make_in(folder, |path| File::create_new(path))?;
    if let Some(metadata) = existing {
        // Renaming would get around a file's write protection.
        OpenOptions::new().write(true).open(&target)?;
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    fill(temporary.as_file(), contents)?;
    Ok(Destination::Replaced { target, temporary })
}

/// The real folder and path of a file that may not exist yet; `None` for an open descriptor,
/// such as `/dev/stdout` redirected to a file.
fn follow_links(path: &Path) -> io::Result<Option<(PathBuf, PathBuf)>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..40 {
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
            Err(_) => return Ok(Some((folder, target))),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn fill(file: &File, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::new(file);
    contents(&mut writer)?;
    Ok(writer.flush()?)
}
