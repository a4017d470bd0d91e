//! The safetensors format: a JSON table of contents, then packed little-endian elements.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use super::data::{
    Members, read_bytes, read_elements, require_distinct, swap_unless_native, write_elements,
};
use super::output::write_whole;
use crate::error::ensure;
use crate::{ElementKind, Error, Result, Tensor, TensorRef, TensorType};

const TYPES: &[(Dtype, ElementKind)] = &[
    (Dtype::BOOL, ElementKind::Bool),
    (Dtype::I8, ElementKind::I8),
    (Dtype::I16, ElementKind::I16),
    (Dtype::I32, ElementKind::I32),
    (Dtype::I64, ElementKind::I64),
    (Dtype::U8, ElementKind::U8),
    (Dtype::U16, ElementKind::U16),
    (Dtype::U32, ElementKind::U32),
    (Dtype::U64, ElementKind::U64),
    (Dtype::F16, ElementKind::F16),
    (Dtype::BF16, ElementKind::BF16),
    (Dtype::F32, ElementKind::F32),
    (Dtype::F64, ElementKind::F64),
    (Dtype::F8_E4M3, ElementKind::F8E4M3),
    (Dtype::F8_E5M2, ElementKind::F8E5M2),
    (Dtype::F8_E8M0, ElementKind::F8E8M0),
    (Dtype::F8_E4M3FNUZ, ElementKind::F8E4M3FNUZ),
    (Dtype::F8_E5M2FNUZ, ElementKind::F8E5M2FNUZ),
    (Dtype::F4, ElementKind::F4E2M1),
];

/// Writes named tensors as a safetensors file, whole or not at all. Quantized and fused kinds
/// become their codes.
pub fn write_safetensors(path: impl AsRef<Path>, tensors: &[(&str, &TensorRef)]) -> Result<()> {
    write(path.as_ref(), tensors.to_vec())
}

fn write(path: &Path, mut tensors: Vec<(&str, &TensorRef)>) -> Result<()> {
    // Widest first, so that a reader that maps the file finds every tensor aligned.
    tensors.sort_by_key(|(_, tensor)| std::cmp::Reverse(tensor.kind().size()));
    write_whole(&[path], &mut |_, writer| {
        let mut header = table_of_contents(&tensors)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        writer.write_all(&(header.len() as u64).to_le_bytes())?;
        writer.write_all(&header)?;
        tensors.iter().try_for_each(|(_, tensor)| write_elements(writer, tensor))
    })
}

fn table_of_contents(tensors: &[(&str, &TensorRef)]) -> Result<Vec<u8>> {
    require_distinct(tensors.iter().map(|(name, _)| *name))?;
    let (mut entries, mut start) = (Vec::new(), 0usize);
    for &(name, tensor) in tensors {
        ensure!(name != "__metadata__", "a name that isn't reserved", "{name}");
        let &(dtype, _) = (TYPES.iter().find(|(_, kind)| *kind == tensor.kind().storage()))
            .ok_or_else(|| Error::invalid("a kind that safetensors has", tensor.kind()))?;
        let end = start.saturating_add(tensor.ty().dense_size_in_bytes());
        let info = TensorInfo { dtype, shape: tensor.shape().into(), data_offsets: (start, end) };
        entries.push((name.to_owned(), info));
        start = end;
    }
    let table = Metadata::new(None, entries)
        .map_err(|error| Error::invalid("tensors that safetensors can hold", error))?;
    Ok(serde_json::to_vec(&table).map_err(std::io::Error::from)?)
}

pub(super) fn read(mut file: File, members: Members<'_>) -> Result<Vec<(String, Tensor)>> {
    file.rewind()?;
    let len = read_bytes(&mut file, 8, "header length")?;
    let len = len.iter().rev().fold(0, |len, &byte| len << 8 | u64::from(byte));
    let left = file.metadata()?.len().saturating_sub(8);
    ensure!(len <= left, "{len} bytes of safetensors header", "{left}");
    let table: Metadata =
        serde_json::from_slice(&read_bytes(&mut file, len, "header")?).map_err(|error| {
            Error::invalid("a safetensors header", error.to_string().escape_debug())
        })?;
    let (declared, found) = (table.data_len() as u64, left - len);
    ensure!(declared == found, "{declared} bytes of data", "{found}");

    let names = table.offset_keys();
    let read_one = |position: usize| {
        let name = &names[position];
        let info = table.info(name).ok_or_else(|| Error::unexpected_text("a tensor", name))?;
        let &(_, kind) = (TYPES.iter().find(|(dtype, _)| *dtype == info.dtype))
            .ok_or_else(|| Error::invalid("a supported element type", info.dtype))?;
        // Parsing the table has checked that the tensors tile the data.
        let (start, end) = info.data_offsets;
        file.seek(SeekFrom::Start(8 + len + start as u64))?;
        let ty = TensorType::new(kind, &info.shape)?;
        let mut tensor = read_elements(&mut file, ty, Some((end - start) as u64))?;
        swap_unless_native(&mut tensor, false)?;
        Ok((name.clone(), tensor))
    };
    members.choose(&names)?.into_iter().map(read_one).collect()
}
