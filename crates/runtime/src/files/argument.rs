//! What a command line gives for a tensor: a literal or a file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::data::{Members, read_elements, swap_unless_native};
use super::input::read_one;
use crate::error::ensure;
use crate::text::parse_literal;
use crate::{ElementKind, ElementType, Error, Result, Tensor, TensorType};

/// Turns a command-line argument into a tensor: a [literal](Tensor::from_literal), a .npy, .npz or
/// safetensors file, or `FILE:NAME` for one member of an archive. `@FILE` is never a literal but
/// may hold one, and `TYPE=@FILE` holds bare elements.
///
/// `expected` is the kind of what doesn't state its own. Nothing is converted to it.
pub fn load_input(argument: &OsStr, expected: Option<ElementKind>) -> Result<Tensor> {
    load(argument, expected.map(|kind| kind.storage().into()).as_ref())
}

impl ElementType {
    /// Like [`load_input`], but the elements must be of this type and in its range. The tensor has
    /// this type's kind, and bools are 0 or 1.
    pub fn load_input(&self, argument: &OsStr) -> Result<Tensor> {
        self.adopt(load(argument, Some(self))?).map_err(|error| in_argument(error, argument))
    }
}

fn load(argument: &OsStr, expected: Option<&ElementType>) -> Result<Tensor> {
    let path = Path::new(argument);
    let Some(text) = argument.to_str() else { return read_one(path, Members::Only, expected) };
    let literal_error = match literal(text, expected) {
        Ok(tensor) => return Ok(tensor),
        Err(error) => error,
    };
    if path.exists() {
        read_one(path, Members::Only, expected)
    } else if let Some(name) = text.strip_prefix('@') {
        let Some(contents) = read_text(Path::new(name)) else { return read_named(name, expected) };
        literal(&contents?, expected).map_err(|error| error.in_file(Path::new(name)))
    } else if let Some((ty, name)) = text.split_once("=@") {
        let ty = ty.parse().map_err(|error| in_argument(error, argument))?;
        read_bare(Path::new(name), ty).map_err(|error| error.in_file(Path::new(name)))
    } else if resembles_literal(text) && split_member(text).is_none() {
        Err(in_argument(literal_error, argument))
    } else {
        read_named(text, expected)
    }
}

fn literal(text: &str, expected: Option<&ElementType>) -> Result<Tensor> {
    let (tensor, narrow) = parse_literal(text, expected.map(ElementType::kind))?;
    if let Some((stated, expected)) = narrow.zip(expected) {
        ensure!(stated.bits() == expected.bits(), "{expected} elements", "{stated}");
    }
    Ok(tensor)
}

fn resembles_literal(text: &str) -> bool {
    let names_file = ["/", ".np", ".safetensors"].iter().any(|part| text.contains(part));
    let starts_like_value = |first: char| first.is_ascii_digit() || "+-.[".contains(first);
    let is_word = ["", "true", "false", "nan", "inf"].contains(&&*text.to_ascii_lowercase());
    let starts_with_type =
        text.split(' ').next().is_some_and(|it| it.parse::<TensorType>().is_ok());
    let has_marks = text.starts_with(starts_like_value) || text.contains(['=', ',']);
    !names_file && (is_word || starts_with_type || has_marks)
}

/// The archive and the member that `FILE:NAME` stands for.
fn split_member(text: &str) -> Option<(&str, &str)> {
    let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits.rfind(|(file, _)| Path::new(file).is_file())
}

fn read_named(text: &str, expected: Option<&ElementType>) -> Result<Tensor> {
    match split_member(text).filter(|_| !Path::new(text).exists()) {
        Some((file, name)) => read_one(Path::new(file), Members::Named(name), expected),
        None => read_one(Path::new(text), Members::Only, expected),
    }
}

/// The contents of a regular file, unless it has a zero byte near its start, as binary ones do.
fn read_text(path: &Path) -> Option<Result<String>> {
    let mut file = BufReader::new(path.is_file().then(|| File::open(path).ok())??);
    if file.fill_buf().ok()?.contains(&0) {
        return None;
    }
    let bytes = std::fs::read(path).map_err(|error| Error::from(error).in_file(path));
    Some(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// Little-endian elements without a header.
fn read_bare(path: &Path, ty: TensorType) -> Result<Tensor> {
    ty.kind().require_plain_data()?;
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let mut tensor =
        read_elements(&mut file, ty.dense()?, metadata.is_file().then_some(metadata.len()))?;
    swap_unless_native(&mut tensor, false)?;
    Ok(tensor)
}

/// Names the argument, or the start of one that is a long literal.
fn in_argument(error: Error, argument: &OsStr) -> Error {
    const SHOWN: usize = 60;
    let text = argument.to_string_lossy();
    let line = text.trim().lines().next().unwrap_or_default();
    let start: String = line.chars().take(SHOWN).collect();
    match start.len() < text.trim().len() && resembles_literal(&text) {
        true => error.in_file(Path::new(&(start + "..."))),
        false => error.in_file(Path::new(argument)),
    }
}
