//! Tensors written out, such as `2x3xf32=1,2,3,4,5,6`.

use std::str::FromStr;

use super::lists::Lists;
use super::type_text::parse_compact;
use crate::error::ensure;
use crate::{ElementKind, ElementType, Error, Number, Result, Tensor, TensorType};

impl Tensor {
    /// Parses `TYPE=VALUES`, as in `2x3xf32=1,2,3,4,5,6`, or what a tensor prints. Brackets may
    /// group the values. One value fills any shape, and the values of a quantized type are its codes.
    ///
    /// The kind or the whole type may be left out: `2x2=1,2,3,4`, `[[1,2],[3,4]]`, the vector
    /// `1,2,3` or `[1]`, the scalar `7`. The kind is then the storage of `expected`; failing that,
    /// whichever of `bool`, `i64` and `f32` first suits the values.
    pub fn from_literal(text: &str, expected: Option<ElementKind>) -> Result<Self> {
        parse_literal(text, expected).map(|(tensor, _)| tensor)
    }
}

impl FromStr for Tensor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_literal(text, None)
    }
}

/// The tensor, and the type that the text gives it if that is narrower than its kind.
pub(crate) fn parse_literal(
    text: &str,
    expected: Option<ElementKind>,
) -> Result<(Tensor, Option<ElementType>)> {
    let (ty, values) = split_type(text.trim().trim_matches('"'))?;
    let lists = Lists::parse(values)?;
    ensure!(!lists.words.contains(&"..."), "every value", "`...`; pass a large tensor as a file");
    let kind = expected.map_or_else(|| suitable_kind(&lists.words), ElementKind::storage);
    let (ty, narrow) = match ty {
        Some(ty) => parse_compact(ty, Some(kind))?,
        None => (TensorType::new(kind, &lists.implied_shape()?)?, None),
    };
    lists.require_shape(ty.shape())?;
    if lists.words.len() != 1 {
        ty.require_count(lists.words.len())?;
    }
    let bits: Vec<u64> =
        lists.words.iter().map(|word| parse_value(ty.kind(), word)).collect::<Result<_>>()?;
    let mut tensor = Tensor::new(ty)?;
    tensor.store(bits.into_iter().cycle())?;
    narrow.iter().try_for_each(|narrow| narrow.admit(&tensor).map(drop))?;
    Ok((tensor, narrow))
}

/// The type ends at an `=`, or as tensors print it, at a space.
fn split_type(text: &str) -> Result<(Option<&str>, &str)> {
    if let Some((ty, values)) = text.split_once('=') {
        return Ok((Some(ty), values));
    }
    let end = text.find(|next: char| next.is_whitespace() || next == '[');
    match text.split_at(end.unwrap_or(text.len())) {
        (first, _) if parse_compact(first, None).is_err() => Ok((None, text)),
        (ty, "") => Err(Error::unexpected_text(format_args!("TYPE=VALUES, such as {ty}=0"), ty)),
        (ty, values) => Ok((Some(ty), values)),
    }
}

fn suitable_kind(words: &[&str]) -> ElementKind {
    let all = |suits: fn(&str) -> bool| !words.is_empty() && words.iter().all(|word| suits(word));
    if all(|word| word.to_ascii_lowercase().parse::<bool>().is_ok()) {
        ElementKind::Bool
    } else if all(|word| parse_integer(word).is_some()) {
        ElementKind::I64
    } else {
        ElementKind::F32
    }
}

fn parse_integer(word: &str) -> Option<i128> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
        None => word.parse().ok(),
    }
}

fn parse_value(kind: ElementKind, word: &str) -> Result<u64> {
    if kind == ElementKind::Bool {
        return match word.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(1),
            "false" | "0" => Ok(0),
            _ => Err(Error::unexpected_text("true, false, 1 or 0", word)),
        };
    }
    if !kind.is_float() {
        let malformed = || Error::unexpected_text(format_args!("an integer of kind {kind}"), word);
        return kind.encode(Number::Int(parse_integer(word).ok_or_else(malformed)?));
    }
    // Going through `f64` would round an `f32` twice.
    let value =
        if kind == ElementKind::F32 { word.parse::<f32>().map(f64::from) } else { word.parse() };
    let value =
        value.map_err(|_| Error::unexpected_text(format_args!("a value of kind {kind}"), word))?;
    let has_overflowed = value.is_infinite() && word.contains(|c: char| c.is_ascii_digit());
    let bits = kind.encode_in_range(value).filter(|_| !has_overflowed);
    bits.ok_or_else(|| Error::Range { kind, value: word.to_owned() })
}
