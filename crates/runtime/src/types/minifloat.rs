//! The floating-point formats that Rust and `half` lack.

use crate::ElementKind;

/// How a format spells what is no finite number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The largest exponent holds infinity and NaN.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// What would be the negative zero is NaN.
    NanAtNegativeZero,
    None,
}

/// A sign bit, an exponent and a mantissa, with subnormals.
pub(crate) struct Format {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

impl Format {
    pub fn of(kind: ElementKind) -> Option<Self> {
        use ElementKind::*;
        let (exponent_bits, mantissa_bits, bias, specials) = match kind {
            TF32 => (8, 10, 127, Specials::Ieee),
            F8E5M2 => (5, 2, 15, Specials::Ieee),
            F8E4M3IEEE => (4, 3, 7, Specials::Ieee),
            F8E3M4 => (3, 4, 3, Specials::Ieee),
            F8E4M3 => (4, 3, 7, Specials::NanAtTop),
            F8E5M2FNUZ => (5, 2, 16, Specials::NanAtNegativeZero),
            F8E4M3FNUZ => (4, 3, 8, Specials::NanAtNegativeZero),
            F8E4M3B11FNUZ => (4, 3, 11, Specials::NanAtNegativeZero),
            F6E2M3FN => (2, 3, 1, Specials::None),
            F6E3M2FN => (3, 2, 3, Specials::None),
            F4E2M1 | F4E2M1FN => (2, 1, 1, Specials::None),
            F4E1M2 => (1, 2, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent_bits, mantissa_bits, bias, specials })
    }

    pub fn bits(&self) -> u32 {
        1 + self.exponent_bits + self.mantissa_bits
    }

    fn sign(&self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The code of the largest finite value. Greater magnitudes are infinity or NaN.
    fn largest(&self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - 1 - (1 << self.mantissa_bits),
            Specials::NanAtTop => self.sign() - 2,
            Specials::NanAtNegativeZero | Specials::None => self.sign() - 1,
        }
    }

    pub fn decode(&self, code: u64) -> f64 {
        let (magnitude, is_negative) = (code & (self.sign() - 1), code & self.sign() != 0);
        let value = match self.specials {
            Specials::NanAtNegativeZero if is_negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                let exponent = (magnitude >> self.mantissa_bits).max(1);
                let steps = magnitude - ((exponent - 1) << self.mantissa_bits);
                steps as f64 * self.step(exponent as i32)
            }
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to the nearest code, ties to the even one, and saturates.
    pub fn encode(&self, value: f64) -> u64 {
        let magnitude = match self.specials {
            _ if value.is_nan() => return self.nan(),
            Specials::Ieee if value.is_infinite() => self.largest() + 1,
            _ => self.round(value).min(self.largest()),
        };
        let has_sign = magnitude != 0 || self.specials != Specials::NanAtNegativeZero;
        magnitude | if value.is_sign_negative() && has_sign { self.sign() } else { 0 }
    }

    /// Whether a finite `value` rounds to more than the largest one.
    pub fn overflows(&self, value: f64) -> bool {
        self.round(value) > self.largest()
    }

    /// The code of the nearest magnitude, as if the exponent had one more value.
    fn round(&self, value: f64) -> u64 {
        let magnitude = value.abs().min(2.0 * self.decode(self.largest()));
        let exponent = (binary_exponent(magnitude) + self.bias).max(1);
        let steps = (magnitude / self.step(exponent)).round_ties_even() as u64;
        ((exponent as u64 - 1) << self.mantissa_bits) + steps
    }

    /// Zero where the format has no NaN.
    fn nan(&self) -> u64 {
        match self.specials {
            Specials::Ieee => self.largest() + 1 + (1 << (self.mantissa_bits - 1)),
            Specials::NanAtTop => self.largest() + 1,
            Specials::NanAtNegativeZero => self.sign(),
            Specials::None => 0,
        }
    }

    /// The distance between neighbouring values that have this biased exponent.
    fn step(&self, exponent: i32) -> f64 {
        power_of_two(exponent - self.bias - self.mantissa_bits as i32)
    }
}

pub(super) fn decode_e8m0(code: u8) -> f64 {
    if code == u8::MAX { f64::NAN } else { power_of_two(i32::from(code) - 127) }
}

/// Rounds to the nearest power of two, ties up, and saturates. A negative value has no code.
pub(super) fn encode_e8m0(value: f64) -> Option<u8> {
    if value.is_nan() {
        return Some(u8::MAX);
    }
    let upper_half = (value.to_bits() >> 51 & 1) as i32;
    (value >= 0.0).then(|| (binary_exponent(value.abs()) + upper_half + 127).clamp(0, 254) as u8)
}

fn binary_exponent(magnitude: f64) -> i32 {
    (magnitude.to_bits() >> 52) as i32 - 1023
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
