//! The packed elements that follow a file's header.

use std::io::{Read, Write};

use crate::{Error, Result, Tensor, TensorRef, TensorType};

/// Reads exactly `len` bytes, allocating only as they arrive.
pub(super) fn read_bytes(reader: &mut dyn Read, len: u64, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(len).read_to_end(&mut bytes)?;
    crate::error::ensure!(bytes.len() as u64 == len, "{len} bytes of {what}", "{}", bytes.len());
    Ok(bytes)
}

/// Reads a dense tensor that must be all that is left: `left` bytes, where that is known for sure.
pub(super) fn read_elements(
    reader: &mut dyn Read,
    ty: TensorType,
    left: Option<u64>,
) -> Result<Tensor> {
    let (len, what) = (ty.size_in_bytes() as u64, format!("data for {}", ty.compact()));
    let wrong_length = |found: &dyn std::fmt::Display| {
        Err(Error::invalid(format_args!("{len} bytes of {what}"), found))
    };
    match left {
        Some(left) if left != len => wrong_length(&left),
        Some(_) => {
            let mut tensor = Tensor::new(ty)?;
            reader.read_exact(tensor.raw_bytes_mut()?)?;
            Ok(tensor)
        }
        None => {
            let bytes = read_bytes(reader, len, &what)?;
            // Reaching the end also makes an archive check its checksum.
            match reader.read(&mut [0])? {
                0 => Tensor::from_bytes(ty, &bytes),
                _ => wrong_length(&"more"),
            }
        }
    }
}

/// Brings a dense tensor's elements from the given byte order into the host's, or back.
pub(super) fn swap_unless_native(tensor: &mut Tensor, big_endian: bool) -> Result<()> {
    if big_endian != cfg!(target_endian = "big") {
        let size = tensor.kind().size();
        tensor.raw_bytes_mut()?.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(())
}

/// Writes the elements in row-major order, little-endian.
pub(super) fn write_elements(writer: &mut dyn Write, tensor: &TensorRef) -> Result<()> {
    if let (Ok(bytes), true) = (tensor.as_bytes(), cfg!(target_endian = "little")) {
        return Ok(writer.write_all(bytes)?);
    }
    let mut dense = tensor.to_dense()?;
    swap_unless_native(&mut dense, false)?;
    Ok(writer.write_all(dense.as_bytes()?)?)
}

/// Which members of an archive to read.
#[derive(Clone, Copy)]
pub(super) enum Members<'a> {
    All,
    Only,
    Named(&'a str),
}

impl Members<'_> {
    /// The positions of the chosen ones among `names`.
    pub fn choose(self, names: &[String]) -> Result<Vec<usize>> {
        const LISTED: usize = 12;
        let listed = &names[..names.len().min(LISTED)];
        let more = if names.len() > LISTED { " and more" } else { "" };
        match self {
            Self::Only if names.len() != 1 => Err(Error::invalid(
                "one tensor, or FILE:NAME to choose one",
                format_args!("{listed:?}{more}"),
            )),
            Self::All | Self::Only => Ok((0..names.len()).collect()),
            Self::Named(name) => match names.iter().position(|member| member == name) {
                Some(position) => Ok(vec![position]),
                None => Err(Error::unexpected_text(format_args!("one of {listed:?}{more}"), name)),
            },
        }
    }
}

pub(super) fn require_distinct<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    for name in names {
        crate::error::ensure!(seen.insert(name), "distinct names", "{name:?} twice");
    }
    Ok(())
}
