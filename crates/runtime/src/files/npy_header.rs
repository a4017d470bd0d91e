//! The header of a .npy file: a magic string, a version, and a Python dictionary.

use std::io::Read;

use super::data::read_bytes;
use crate::error::ensure;
use crate::{ElementKind, Error, Result, Shape};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) struct Header {
    /// NumPy's type string, such as `<f4`.
    pub descr: String,
    pub fortran_order: bool,
    pub shape: Shape,
    /// What untyped items are. Kerf adds it as a Python comment, which NumPy skips.
    pub item_kind: Option<ElementKind>,
}

impl Header {
    /// Reads a header, and tells how many bytes it took.
    pub fn read(reader: &mut dyn Read) -> Result<(Self, u64)> {
        let start = read_bytes(reader, 8, ".npy header")?;
        ensure!(start.starts_with(MAGIC), "a .npy header", "\"{}\"", start.escape_ascii());
        let width = match (start[6], start[7]) {
            (1, 0) => 2,
            (2 | 3, 0) => 4,
            (major, minor) => {
                return Err(Error::invalid(".npy version 1 to 3", format_args!("{major}.{minor}")));
            }
        };
        let len = read_bytes(reader, width, "header length")?;
        let len = len.iter().rev().fold(0, |len, &byte| len << 8 | u64::from(byte));
        let text = read_bytes(reader, len, ".npy header")?;
        Ok((Cursor(&String::from_utf8_lossy(&text)).header()?, 8 + width + len))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let extents: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let text = format!(
            "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}{}",
            self.descr,
            if self.fortran_order { "True" } else { "False" },
            extents.join(", "),
            if extents.len() == 1 { "," } else { "" },
            self.item_kind.map(|kind| format!(" # {kind}")).unwrap_or_default(),
        );
        let (version, width) = if text.len() < 65_000 { (1, 2) } else { (2, 4) };
        let total = (8 + width + text.len() + 1).next_multiple_of(64);
        let len = (total - 8 - width).to_le_bytes();
        let mut bytes = [MAGIC, &[version, 0], &len[..width], text.as_bytes()].concat();
        bytes.resize(total - 1, b' ');
        bytes.push(b'\n');
        bytes
    }
}

/// The text that is still to parse.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn header(&mut self) -> Result<Header> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.list('{', '}', &mut |cursor| {
            let key = cursor.string("a key")?;
            cursor.expect(':')?;
            match key {
                "descr" => descr = Some(cursor.string("a type without fields")?.to_owned()),
                "fortran_order" => fortran_order = Some(cursor.boolean()?),
                "shape" => shape = Some(cursor.shape()?),
                _ => return Err(Error::unexpected_text("descr, fortran_order or shape", key)),
            }
            Ok(())
        })?;
        let comment = self.0.trim().strip_prefix('#');
        if comment.is_none() && !self.0.trim().is_empty() {
            return Err(self.error("the end of the header"));
        }
        match (descr, fortran_order, shape) {
            (Some(descr), Some(fortran_order), Some(shape)) => {
                let item_kind = comment.and_then(|name| name.trim().parse().ok());
                Ok(Header { descr, fortran_order, shape, item_kind })
            }
            _ => Err(Error::invalid("descr, fortran_order and shape in the header", "one missing")),
        }
    }

    fn list(
        &mut self,
        open: char,
        close: char,
        item: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(',') {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn shape(&mut self) -> Result<Shape> {
        let mut shape = Shape::new();
        self.list('(', ')', &mut |cursor| {
            let word = cursor.word();
            // Python 2 wrote long integers as `3L`.
            let extent = word.strip_suffix('L').unwrap_or(word).parse();
            shape.push(extent.map_err(|_| Error::unexpected_text("an extent", word))?);
            Ok(())
        })?;
        Ok(shape)
    }

    fn boolean(&mut self) -> Result<bool> {
        match self.word() {
            "True" => Ok(true),
            "False" => Ok(false),
            word => Err(Error::unexpected_text("True or False", word)),
        }
    }

    fn string(&mut self, what: &str) -> Result<&'a str> {
        let quoted = |quote| self.0.trim_start().strip_prefix(quote)?.split_once(quote);
        let (text, rest) = quoted('\'').or_else(|| quoted('"')).ok_or_else(|| self.error(what))?;
        self.0 = rest;
        Ok(text)
    }

    fn word(&mut self) -> &'a str {
        let (word, rest) = self.0.split_at(self.0.find([',', ')', '}']).unwrap_or(self.0.len()));
        self.0 = rest;
        word.trim()
    }

    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(&format!("`{mark}` in the header"))) }
    }

    fn error(&self, expected: &str) -> Error {
        Error::unexpected_text(expected, self.0.trim())
    }
}
