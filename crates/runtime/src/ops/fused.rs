//! Row-wise quantization, where each row ends in its own scale and offset.

use std::iter;

use half::f16;

use crate::error::ensure;
use crate::{ElementKind, Error, Result, Tensor, TensorRef};

/// The map `real = code · scale + offset` of one fused row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trailer {
    /// The distance between the values of neighbouring codes.
    pub scale: f32,
    /// The value of code 0.
    pub offset: f32,
}

impl Trailer {
    /// The map under which codes up to `largest` cover `row`.
    fn covering(row: &[f32], largest: u8) -> Result<Self> {
        if let Some(value) = row.iter().find(|value| !value.is_finite()) {
            return Err(Error::invalid("finite values to quantize", value));
        }
        let offset = row.iter().copied().fold(f32::INFINITY, f32::min);
        let range = row.iter().copied().fold(offset, f32::max) - offset;
        ensure!(range.is_finite(), "a row whose range fits in f32", "one from {offset:e} up");
        Ok(Self { scale: if range < 1e-10 { 1.0 } else { range / f32::from(largest) }, offset })
    }

    fn to_bytes(self, kind: ElementKind) -> Result<Vec<u8>> {
        let fields = [self.scale, self.offset];
        if kind == ElementKind::FusedU8 {
            return Ok(fields.map(f32::to_le_bytes).concat());
        }
        match fields.iter().find(|field| field.is_finite() && f16::from_f32(**field).is_infinite())
        {
            Some(field) => Err(Error::Range { kind: ElementKind::F16, value: field.to_string() }),
            None => Ok(fields.map(|field| f16::from_f32(field).to_le_bytes()).concat()),
        }
    }
}

impl ElementKind {
    /// The largest code of a fused kind.
    pub(super) fn largest_code(self) -> u8 {
        if self.codes_per_byte() == 2 { 15 } else { 255 }
    }

    fn codes_per_byte(self) -> usize {
        if self == Self::FusedU4F16 { 2 } else { 1 }
    }
}

impl TensorRef {
    /// The scale and offset of one row of a fused tensor.
    pub fn trailer(&self, row: usize) -> Result<Trailer> {
        let (start, size) = (self.code_bytes()?, self.kind().trailer_size());
        let mut bits = 0u64;
        for byte in (start..start + size).rev() {
            bits = bits << 8 | self.get_bits(&[row, byte])?;
        }
        let field = if size == 8 { ElementKind::F32 } else { ElementKind::F16 };
        let [scale, offset] = [0, field.bits()].map(|shift| field.decode(bits >> shift).to_f32());
        Ok(Trailer { scale, offset })
    }

    /// Writes the scale and offset of one row of a fused tensor.
    pub fn set_trailer(&mut self, row: usize, trailer: Trailer) -> Result<()> {
        let start = self.code_bytes()?;
        for (column, byte) in (start..).zip(trailer.to_bytes(self.kind())?) {
            self.set(&[row, column], byte)?;
        }
        Ok(())
    }

    /// How many bytes of each row hold codes.
    pub(super) fn code_bytes(&self) -> Result<usize> {
        ensure!(self.kind().is_fused(), "a fused kind", "{}", self.kind());
        Ok(self.shape()[1] - self.kind().trailer_size())
    }

    /// Writes the codes of one row, and leaves its trailer.
    pub(super) fn fill_codes(&mut self, row: usize, next: &mut dyn FnMut() -> u8) -> Result<()> {
        let (bytes, packs) = (self.code_bytes()?, self.kind().codes_per_byte() == 2);
        let byte = || u64::from(next() | if packs { next() << 4 } else { 0 });
        self.view_mut().codes()?.window(&[row, 0], &[1, bytes])?.store(iter::repeat_with(byte))
    }

    fn row_codes(&self, row: usize) -> Result<impl Iterator<Item = u8>> {
        let (per_byte, mask) = (self.kind().codes_per_byte(), self.kind().largest_code());
        let bytes = self.iter::<u8>()?.skip(row * self.shape()[1]).take(self.code_bytes()?);
        Ok(bytes.flat_map(move |byte| [byte & mask, byte >> 4].into_iter().take(per_byte)))
    }

    pub(super) fn dequantize_rows(&self) -> Result<Tensor> {
        let columns = self.code_bytes()?.saturating_mul(self.kind().codes_per_byte());
        let mut result = Tensor::zeros(ElementKind::F32, &[self.shape()[0], columns])?;
        for (row, values) in result.as_mut_slice::<f32>()?.chunks_mut(columns).enumerate() {
            let Trailer { scale, offset } = self.trailer(row)?;
            for (value, code) in values.iter_mut().zip(self.row_codes(row)?) {
                *value = f32::from(code) * scale + offset;
            }
        }
        Ok(result)
    }

    pub(super) fn to_fused(&self, kind: ElementKind) -> Result<Tensor> {
        if self.kind().is_fused() && self.kind().codes_per_byte() == kind.codes_per_byte() {
            return self.with_trailers_of(kind);
        }
        let reals = self.convert(ElementKind::F32)?;
        let &[rows, columns @ 1..=usize::MAX] = reals.shape() else {
            return Err(Error::invalid("a matrix with columns", reals.ty().compact()));
        };
        ensure!(columns % kind.codes_per_byte() == 0, "an even number of columns", "{columns}");
        let bytes = columns / kind.codes_per_byte() + kind.trailer_size();
        let mut result = Tensor::zeros(kind, &[rows, bytes])?;
        for (row, values) in reals.as_slice::<f32>()?.chunks(columns).enumerate() {
            let trailer = Trailer::covering(values, kind.largest_code())?;
            let mut codes = values.iter().map(|x| ((x - trailer.offset) / trailer.scale).round());
            result.fill_codes(row, &mut || codes.next().unwrap_or(0.0) as u8)?;
            result.set_trailer(row, trailer)?;
        }
        Ok(result)
    }

    fn with_trailers_of(&self, kind: ElementKind) -> Result<Tensor> {
        let codes = self.view().codes()?.narrow(1, 0, self.code_bytes()?)?;
        let (rows, bytes) = (codes.shape()[0], codes.shape()[1]);
        let mut result = Tensor::zeros(kind, &[rows, bytes + kind.trailer_size()])?;
        result.view_mut().codes()?.insert_window(&codes, &[0, 0])?;
        for row in 0..rows {
            result.set_trailer(row, self.trailer(row)?)?;
        }
        Ok(result)
    }
}
