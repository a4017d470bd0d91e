//! Reading a file of any format, which its first bytes tell.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::data::Members;
use super::{npy, npy_header, npz, safetensors};
use crate::{ElementType, Error, Result, Tensor};

/// Reads a .npy file, or an archive that holds just one tensor.
pub fn read_npy(path: impl AsRef<Path>) -> Result<Tensor> {
    read_one(path.as_ref(), Members::Only, None)
}

/// Reads one tensor of a .npz or safetensors file.
pub fn read_member(path: impl AsRef<Path>, name: &str) -> Result<Tensor> {
    read_one(path.as_ref(), Members::Named(name), None)
}

/// Reads every tensor of a file, with its name. That of a .npy file is empty.
pub fn read_tensors(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    read(path.as_ref(), Members::All, None).map_err(|error| error.in_file(path.as_ref()))
}

/// `expected` is what untyped items stand for.
pub(super) fn read_one(
    path: &Path,
    member: Members<'_>,
    expected: Option<&ElementType>,
) -> Result<Tensor> {
    let mut tensors = read(path, member, expected).map_err(|error| error.in_file(path))?;
    Ok(tensors.swap_remove(0).1)
}

fn read(
    path: &Path,
    members: Members<'_>,
    expected: Option<&ElementType>,
) -> Result<Vec<(String, Tensor)>> {
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    file.by_ref().take(9).read_to_end(&mut start)?;
    if start.starts_with(npy_header::MAGIC) {
        if let Members::Named(name) = members {
            return Err(Error::unexpected_text("no member name for a .npy file", name));
        }
        let metadata = file.metadata()?;
        let len = metadata.is_file().then_some(metadata.len());
        Ok(vec![(String::new(), npy::read(&mut start.chain(file), len, expected)?)])
    } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        npz::read(file, members, expected)
    } else if start.get(8) == Some(&b'{') {
        safetensors::read(file, members)
    } else {
        let start = String::from_utf8_lossy(&start);
        Err(Error::unexpected_text("the start of a .npy, .npz or safetensors file", &start))
    }
}
