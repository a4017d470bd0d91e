//! NumPy's .npy format.

use std::io::{Read, Write};
use std::path::Path;

use super::data::{read_elements, swap_unless_native, write_elements};
use super::npy_header::Header;
use super::output::write_whole;
use crate::ElementKind::{self, *};
use crate::{ElementType, Error, Result, Shape, Tensor, TensorRef, TensorType};

const TYPES: &[(&str, ElementKind)] = &[
    ("b1", Bool),
    ("i1", I8),
    ("i2", I16),
    ("i4", I32),
    ("i8", I64),
    ("u1", U8),
    ("u2", U16),
    ("u4", U32),
    ("u8", U64),
    ("f2", F16),
    ("f4", F32),
    ("f8", F64),
    // NumPy has no such types; these are what `ml_dtypes` writes.
    ("V2", BF16),
    ("f1", F8E5M2),
];

/// Writes a .npy file, whole or not at all.
pub fn write_npy(path: impl AsRef<Path>, tensor: &TensorRef) -> Result<()> {
    write_npy_files(&[(path.as_ref(), tensor)])
}

/// Writes several .npy files. None is replaced until all have been written. A path may also be a
/// device or a pipe.
pub fn write_npy_files(files: &[(&Path, &TensorRef)]) -> Result<()> {
    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    write_whole(&paths, &mut |position, writer| files[position].1.write_npy_to(writer))
}

impl Tensor {
    /// Reads a stream that holds one .npy file.
    pub fn read_npy_from(mut reader: impl Read) -> Result<Self> {
        read(&mut reader, None, None)
    }
}

impl TensorRef {
    /// Writes the .npy form to a stream. Quantized and fused kinds become their codes. Other kinds
    /// that NumPy lacks become untyped bytes, one element to an item, as `ml_dtypes` stores them.
    pub fn write_npy_to(&self, writer: &mut dyn Write) -> Result<()> {
        let kind = self.kind().storage();
        let known = TYPES.iter().find(|&&(_, known)| known == kind && kind != F8E5M2);
        let (code, items) = match known {
            Some((code, _)) => ((*code).to_owned(), None),
            None if kind == String => {
                let points = to_code_points(self)?;
                (format!("U{}", points.shape()[self.rank()]), Some(points))
            }
            None => (untyped_code(kind), Some(copy_bits(self, integer_like(kind))?)),
        };
        let descr = format!("{}{code}", if kind.size() == 1 { '|' } else { '<' });
        let item_kind = (known.is_none() && kind != String).then_some(kind);
        let header = Header { descr, fortran_order: false, shape: self.shape().into(), item_kind };
        writer.write_all(&header.to_bytes())?;
        write_elements(writer, items.as_deref().unwrap_or(self))
    }
}

/// Reads a whole .npy file of `len` bytes, where that is known. Untyped bytes are of the
/// `expected` type, unless the header names theirs.
pub(super) fn read(
    reader: &mut dyn Read,
    len: Option<u64>,
    expected: Option<&ElementType>,
) -> Result<Tensor> {
    let (Header { descr, fortran_order, mut shape, item_kind }, header_len) = Header::read(reader)?;
    let named = item_kind.map(ElementType::from);
    let expected = named.as_ref().or(expected);
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&descr);
    let characters = code.strip_prefix('U').and_then(|count| count.parse::<usize>().ok());
    let untyped =
        expected.filter(|element| is_untyped(element) && code == untyped_code(element.kind()));
    let kind = match TYPES.iter().find(|(known, _)| *known == code) {
        Some(&(_, kind)) => kind,
        None if characters.is_some_and(|count| count > 0) => U32,
        None if let Some(element) = untyped => integer_like(element.kind()),
        None if let Some(element) = expected => {
            let found = if code.starts_with('V') { "untyped items" } else { "NumPy's type" };
            return Err(Error::invalid(
                format_args!("{element} elements"),
                format_args!("{found} {descr:?}"),
            ));
        }
        None => return Err(Error::unexpected_text("an array of bools, numbers or text", &descr)),
    };
    let rank = shape.len();
    if fortran_order {
        shape.reverse();
    }
    shape.extend(characters);
    let left = len.map(|len| len.saturating_sub(header_len));
    let mut tensor = read_elements(reader, TensorType::new(kind, &shape)?, left)?;
    if descr.starts_with(['<', '>']) {
        swap_unless_native(&mut tensor, descr.starts_with('>'))?;
    }
    if characters.is_some() {
        tensor = from_code_points(&tensor)?;
    }
    if fortran_order {
        tensor = tensor.view().permute(&(0..rank).rev().collect::<Shape>())?.to_dense()?;
    }
    let Some(element) = untyped else { return Ok(tensor) };
    // Wider codes are those of another type. `ml_dtypes` sometimes extends an integer's sign.
    let least = *element.narrow_range(element.kind().is_signed()).start();
    element.require_within(&tensor, least..=*element.narrow_range(false).end())?;
    element.stored(&tensor)
}

/// Whether NumPy lacks the type, so that `ml_dtypes` saves it as untyped items.
fn is_untyped(element: &ElementType) -> bool {
    let kind = element.kind().storage();
    let is_small_integer = kind.is_integer() && element.bits() < 8;
    is_small_integer
        || kind == F8E5M2
        || kind != String && !TYPES.iter().any(|&(_, known)| known == kind)
}

fn untyped_code(kind: ElementKind) -> std::string::String {
    format!("V{}", kind.size())
}

/// The integer kind that is as wide as an untyped item.
fn integer_like(kind: ElementKind) -> ElementKind {
    match kind.size() {
        1 if kind.is_signed() => I8,
        1 => U8,
        _ => U32,
    }
}

fn copy_bits(source: &TensorRef, kind: ElementKind) -> Result<Tensor> {
    let mut copy = Tensor::zeros(kind, source.shape())?;
    copy.store(source.bits()?)?;
    Ok(copy)
}

/// Strings as NumPy stores them: code points along one more axis, padded with zeros.
fn to_code_points(strings: &TensorRef) -> Result<Tensor> {
    let width = strings.strings()?.map(|text| text.chars().count()).fold(1, usize::max);
    let mut points = Tensor::zeros(U32, &[strings.shape(), &[width]].concat())?;
    for (row, text) in points.as_mut_slice::<u32>()?.chunks_mut(width).zip(strings.strings()?) {
        if text.ends_with('\0') {
            return Err(Error::unexpected_text("text without a final NUL, which .npy drops", text));
        }
        row.iter_mut().zip(text.chars()).for_each(|(point, letter)| *point = letter.into());
    }
    Ok(points)
}

fn from_code_points(points: &TensorRef) -> Result<Tensor> {
    let (shape, width) = points.shape().split_at(points.rank() - 1);
    let mut strings = Tensor::zeros(String, shape)?;
    for (number, row) in points.as_slice::<u32>()?.chunks(width[0]).enumerate() {
        let index = strings.ty().coordinates(number)?;
        let len = row.iter().rposition(|&point| point != 0).map_or(0, |last| last + 1);
        *strings.string_mut(&index)? = row[..len]
            .iter()
            .map(|&point| char::from_u32(point).ok_or_else(|| Error::invalid("Unicode", point)))
            .collect::<Result<_>>()?;
    }
    Ok(strings)
}
