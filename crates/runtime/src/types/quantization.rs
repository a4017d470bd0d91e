//! The scale and offset of a quantized type.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::ensure;
use crate::{ElementKind, Result};

/// The map `real = scale · (code − offset)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    scale: f32,
    offset: i32,
}

impl Quantization {
    /// The scale must be positive and finite.
    pub fn new(scale: f32, offset: i32) -> Result<Self> {
        ensure!(scale > 0.0 && scale.is_finite(), "a positive, finite scale", "{scale}");
        Ok(Self { scale, offset })
    }

    /// The distance between the values of neighbouring codes.
    pub fn scale(self) -> f32 {
        self.scale
    }

    /// The code of zero.
    pub fn offset(self) -> i32 {
        self.offset
    }

    /// The code of `kind` nearest to `real`, ties to even. NaN gets the code of zero.
    pub fn quantize(self, kind: ElementKind, real: f32) -> i64 {
        let code = (real / self.scale + self.offset as f32).round_ties_even();
        let code = if code.is_nan() { self.offset.into() } else { code as i128 };
        let codes = kind.code_range();
        code.clamp(*codes.start(), *codes.end()) as i64
    }

    /// The value of a code.
    pub fn dequantize(self, code: i64) -> f32 {
        self.scale * code.saturating_sub(self.offset.into()) as f32
    }

    /// The least and greatest values that codes of `kind` stand for.
    pub fn range(self, kind: ElementKind) -> (f32, f32) {
        let (least, greatest) = kind.code_range().into_inner();
        (self.dequantize(least as i64), self.dequantize(greatest as i64))
    }
}

impl fmt::Display for Quantization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scale {} and offset {}", self.scale, self.offset)
    }
}

// The scale is neither NaN nor zero, so equal values have equal bits.
impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.scale.to_bits(), self.offset).hash(state);
    }
}
