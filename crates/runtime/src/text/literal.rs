//! Tensors written out, such as `2x3xf32=1,2,3,4,5,6`.

use std::str::FromStr;

use super::type_text::parse_compact;
use crate::{ElementKind, Error, Number, Result, Tensor, TensorType};

impl Tensor {
    /// Parses `TYPE=VALUES`, as in `2x3xf32=1,2,3,4,5,6`. One value fills any shape, and the
    /// values of a quantized type are its codes.
    ///
    /// The kind or the whole type may be left out: `2x2=1,2,3,4`, the vector `1,2,3` or `[1]`,
    /// the scalar `7`. The kind is then the storage of `expected`; failing that, whichever of
    /// `bool`, `i64` and `f32` first suits the values.
    pub fn from_literal(text: &str, expected: Option<ElementKind>) -> Result<Self> {
        let (ty, list) = text.split_once('=').map_or((None, text), |(ty, list)| (Some(ty), list));
        let list = list.trim();
        let bracketed = list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let words = split_values(bracketed.unwrap_or(list));
        let kind = expected.map_or_else(|| suitable_kind(&words), ElementKind::storage);
        let ty = match ty {
            Some(ty) => parse_compact(ty, Some(kind))?,
            None if list.is_empty() => return Err(Error::unexpected_text("a value", list)),
            None if list.contains('x') => return Err(Error::unexpected_text("TYPE=VALUES", list)),
            None if words.len() == 1 && bracketed.is_none() => TensorType::new(kind, &[])?,
            None => TensorType::new(kind, &[words.len()])?,
        };
        if words.len() != 1 {
            ty.require_count(words.len())?;
        }
        let bits: Vec<u64> =
            words.iter().map(|word| parse_value(ty.kind(), word)).collect::<Result<_>>()?;
        let mut tensor = Self::new(ty)?;
        tensor.store(bits.into_iter().cycle())?;
        Ok(tensor)
    }
}

impl FromStr for Tensor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_literal(text, None)
    }
}

fn split_values(list: &str) -> Vec<&str> {
    if list.contains(',') {
        list.split(',').map(str::trim).collect()
    } else {
        list.split_whitespace().collect()
    }
}

fn suitable_kind(words: &[&str]) -> ElementKind {
    let all = |suits: fn(&str) -> bool| !words.is_empty() && words.iter().all(|word| suits(word));
    if all(|word| word.to_ascii_lowercase().parse::<bool>().is_ok()) {
        ElementKind::Bool
    } else if all(|word| word.parse::<i128>().is_ok()) {
        ElementKind::I64
    } else {
        ElementKind::F32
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
    let malformed = || Error::unexpected_text(format_args!("a value of kind {kind}"), word);
    if !kind.is_float() {
        return kind.encode(Number::Int(word.parse().map_err(|_| malformed())?));
    }
    // Going through `f64` would round an `f32` twice.
    let value =
        if kind == ElementKind::F32 { word.parse::<f32>().map(f64::from) } else { word.parse() };
    let bits = kind.encode(Number::Float(value.map_err(|_| malformed())?))?;
    if kind.decode(bits).to_f64().is_infinite() && word.contains(|c: char| c.is_ascii_digit()) {
        return Err(Error::Range { kind, value: word.to_owned() });
    }
    Ok(bits)
}
