//! The value of an element's bits. Operations written over [`Number`] serve every kind.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};
use kerf_kernel_rt::float::{self, Format};

use crate::{Element, ElementKind, Error, Result};

/// A stored value of any kind, widened without loss. Numbers compare by value.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer, a bool or a code.
    Int(i128),
    /// A floating-point value.
    Float(f64),
}

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub(crate) fn is_nan(self) -> bool {
        matches!(self, Self::Float(value) if value.is_nan())
    }

    pub(crate) fn to_f32(self) -> f32 {
        match self {
            Self::Int(value) => value as f32,
            Self::Float(value) => value as f32,
        }
    }

    /// Rounds to an `f32` with an odd last bit if inexact, so that rounding that again to a
    /// narrower format gives what one rounding would.
    fn to_odd_f32(self) -> f32 {
        let nearest = self.to_f32();
        let towards_self = match self.partial_cmp(&Self::Float(nearest.into())) {
            Some(Ordering::Less) => nearest.next_down(),
            Some(Ordering::Greater) => nearest.next_up(),
            _ => nearest,
        };
        if nearest.to_bits() & 1 == 1 { nearest } else { towards_self }
    }
}

impl<T: Element> From<T> for Number {
    fn from(value: T) -> Self {
        T::KIND.decode(value.to_raw())
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Int(a), Self::Float(b)) => {
                Some((a as f64).partial_cmp(&b)?.then(a.cmp(&(b as i128))))
            }
            (Self::Float(_), Self::Int(_)) => other.partial_cmp(self).map(Ordering::reverse),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => fmt::Display::fmt(value, f),
            Self::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}

impl ElementKind {
    /// The value stored in an element's bits. A kind that is neither a float nor a plain integer
    /// gives its code.
    pub fn decode(self, bits: u64) -> Number {
        Number::Float(match self {
            Self::F64 => f64::from_bits(bits),
            Self::F32 => f32::from_raw(bits).into(),
            Self::F16 => f16::from_raw(bits).into(),
            Self::BF16 => bf16::from_raw(bits).into(),
            Self::F8E8M0 => float::decode_e8m0(bits as u8),
            _ if let Some(format) = self.minifloat() => format.decode(bits as i64),
            Self::Bool => return Number::Int(bool::from_raw(bits).into()),
            _ if self.is_signed() => {
                let unused = 64 - self.bits();
                return Number::Int(((bits << unused).cast_signed() >> unused).into());
            }
            _ => return Number::Int((bits & self.mask()).into()),
        })
    }

    /// The bits that store a value. Floats round to nearest even, and those of 8 bits or fewer saturate.
    /// `f8e8m0` rounds ties up, and has no negative values.
    /// Integers and codes truncate, and fail out of range. Any value but zero is a true bool.
    pub fn encode(self, value: Number) -> Result<u64> {
        let out_of_range = || Error::Range { kind: self, value: value.to_string() };
        Ok(match self {
            Self::F64 => value.to_f64().to_bits(),
            Self::F32 => value.to_f32().to_raw(),
            Self::F16 => f16::from_f32(value.to_odd_f32()).to_raw(),
            Self::BF16 => bf16::from_f32(value.to_odd_f32()).to_raw(),
            Self::F8E8M0 => float::encode_e8m0(value.to_f64()).ok_or_else(out_of_range)?.into(),
            _ if let Some(format) = self.minifloat() => format.encode(value.to_f64()) as u64,
            Self::Bool => (value.to_f64() != 0.0).into(),
            Self::String => return Err(out_of_range()),
            _ => {
                let integer = match value {
                    Number::Int(integer) => integer,
                    Number::Float(float) => float as i128,
                };
                if value.is_nan() || !self.code_range().contains(&integer) {
                    return Err(out_of_range());
                }
                integer as u64 & self.mask()
            }
        })
    }

    /// The bits of a float kind for `value`, unless that takes more than rounding.
    pub(crate) fn encode_in_range(self, value: f64) -> Option<u64> {
        let bits = self.encode(Number::Float(value)).ok()?;
        let stored = self.decode(bits).to_f64();
        let is_in_range = match self.minifloat() {
            _ if value.is_nan() => stored.is_nan(),
            _ if value.is_infinite() => stored == value,
            Some(format) => !format.overflows(value),
            None if self == Self::F8E8M0 => (0.75 * stored..1.5 * stored).contains(&value),
            None => stored.is_finite(),
        };
        is_in_range.then_some(bits)
    }

    /// The format of a signed float that Rust and `half` lack.
    pub(super) fn minifloat(self) -> Option<Format> {
        Some(match self {
            Self::TF32 => Format::TF32,
            Self::F8E5M2 => Format::F8E5M2,
            Self::F8E4M3IEEE => Format::F8E4M3,
            Self::F8E3M4 => Format::F8E3M4,
            Self::F8E4M3 => Format::F8E4M3FN,
            Self::F8E5M2FNUZ => Format::F8E5M2FNUZ,
            Self::F8E4M3FNUZ => Format::F8E4M3FNUZ,
            Self::F8E4M3B11FNUZ => Format::F8E4M3B11FNUZ,
            Self::F6E2M3FN => Format::F6E2M3FN,
            Self::F6E3M2FN => Format::F6E3M2FN,
            Self::F4E2M1 | Self::F4E2M1FN => Format::F4E2M1FN,
            Self::F4E1M2 => Format::F4E1M2,
            _ => return None,
        })
    }

    /// The integers that an element's bits can hold.
    pub(crate) fn code_range(self) -> RangeInclusive<i128> {
        let all = if self == Self::Bool { 1 } else { i128::from(self.mask()) };
        if self.is_signed() { -(all / 2) - 1..=all / 2 } else { 0..=all }
    }

    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> 64usize.saturating_sub(self.bits())
    }
}
