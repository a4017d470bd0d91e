//! Writing files whole or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::Replacement;
use crate::error::ensure;
use crate::{Error, Result};

type Contents<'a> = dyn FnMut(usize, &mut dyn Write) -> Result<()> + 'a;

/// Writes `contents(i, writer)` to each `paths[i]`. Streams are written once every temporary file
/// is, and files are replaced last, so a failure to write leaves each file as it was.
pub(super) fn write_whole(paths: &[&Path], contents: &mut Contents<'_>) -> Result<()> {
    let mut replacements = Vec::new();
    for (position, path) in paths.iter().enumerate() {
        let staged = stage(path, &replacements, &mut |writer| contents(position, writer));
        replacements.push(staged.map_err(|error| error.in_file(path))?);
    }
    for (position, path) in paths.iter().enumerate() {
        if replacements[position].is_none() {
            (File::options().append(true).open(path).map_err(Error::from))
                .and_then(|stream| fill(&stream, &mut |writer| contents(position, writer)))
                .map_err(|error| error.in_file(path))?;
        }
    }
    for (replacement, path) in replacements.into_iter().zip(paths) {
        let finished = replacement.map_or(Ok(()), Replacement::finish);
        finished.map_err(|error| Error::from(error).in_file(path))?;
    }
    Ok(())
}

fn stage(
    path: &Path,
    earlier: &[Option<Replacement>],
    contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
) -> Result<Option<Replacement>> {
    let Some(mut replacement) = Replacement::of(path)? else { return Ok(None) };
    let is_repeated = earlier.iter().flatten().any(|other| other.target() == replacement.target());
    ensure!(!is_repeated, "a file of its own for each output", "this one twice");
    fill(replacement.file()?, contents)?;
    Ok(Some(replacement))
}

fn fill(file: &File, contents: &mut dyn FnMut(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::new(file);
    contents(&mut writer)?;
    Ok(writer.flush()?)
}
