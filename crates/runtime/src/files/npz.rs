//! NumPy's .npz format: a zip archive of .npy files.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::data::{Members, require_distinct};
use super::npy;
use super::output::write_whole;
use crate::{ElementType, Error, Result, Tensor, TensorRef};

/// Writes named tensors as an uncompressed .npz file, whole or not at all.
pub fn write_npz(path: impl AsRef<Path>, tensors: &[(&str, &TensorRef)]) -> Result<()> {
    write(path.as_ref(), tensors)
}

fn write(path: &Path, tensors: &[(&str, &TensorRef)]) -> Result<()> {
    write_whole(&[path], &mut |_, writer| {
        require_distinct(tensors.iter().map(|(name, _)| *name))?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        let mut archive = ZipWriter::new_stream(writer);
        for (name, tensor) in tensors {
            archive.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?;
            tensor.write_npy_to(&mut archive)?;
        }
        archive.finish().map_err(io::Error::from)?;
        Ok(())
    })
}

pub(super) fn read(
    file: File,
    members: Members<'_>,
    expected: Option<&ElementType>,
) -> Result<Vec<(String, Tensor)>> {
    let malformed = |error| Error::invalid("a whole .npz archive", error);
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(malformed)?;
    let mut names = Vec::new();
    for position in 0..archive.len() {
        let member = archive.by_index_raw(position).map_err(malformed)?;
        let name = String::from_utf8_lossy(member.name_raw());
        names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
    }
    let read_one = |position: usize| {
        let mut member = archive.by_index(position).map_err(malformed)?;
        let name = &names[position];
        // The size that the archive declares is just another header, so it isn't passed on.
        let tensor = npy::read(&mut member, None, expected)
            .map_err(|error| error.in_file(Path::new(&name.escape_debug().to_string())))?;
        Ok((name.clone(), tensor))
    };
    members.choose(&names)?.into_iter().map(read_one).collect()
}
