//! Floating-point formats. Each value of each of them is also an `f64`.

/// What the extreme codes of a format mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The greatest exponent holds infinity and NaN.
    Ieee,
    /// `FN`: no infinity, and the greatest magnitude is NaN.
    TopIsNan,
    /// `FNUZ`: no infinity, and what would be −0 is NaN.
    MinusZeroIsNan,
    /// Every code is a number.
    None,
    /// `f8E8M0FNU`: powers of two without sign or zero, and the greatest code is NaN.
    Powers,
}

/// The rounding modes of `arith.truncf`, in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
    NearestAway,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent: u8,
    mantissa: u8,
    bias: i16,
    specials: Specials,
}

impl Format {
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F64: Self = Self::new(11, 52, 1023, Specials::Ieee);

    const fn new(exponent: u8, mantissa: u8, bias: i16, specials: Specials) -> Self {
        Self { exponent, mantissa, bias, specials }
    }

    /// A format narrower than `f32`, by MLIR's name.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => Self::new(5, 10, 15, Specials::Ieee),
            "bf16" => Self::new(8, 7, 127, Specials::Ieee),
            "tf32" => Self::new(8, 10, 127, Specials::Ieee),
            "f8E5M2" => Self::new(5, 2, 15, Specials::Ieee),
            "f8E4M3" => Self::new(4, 3, 7, Specials::Ieee),
            "f8E3M4" => Self::new(3, 4, 3, Specials::Ieee),
            "f8E4M3FN" => Self::new(4, 3, 7, Specials::TopIsNan),
            "f8E5M2FNUZ" => Self::new(5, 2, 16, Specials::MinusZeroIsNan),
            "f8E4M3FNUZ" => Self::new(4, 3, 8, Specials::MinusZeroIsNan),
            "f8E4M3B11FNUZ" => Self::new(4, 3, 11, Specials::MinusZeroIsNan),
            "f8E8M0FNU" => Self::new(8, 0, 127, Specials::Powers),
            "f6E2M3FN" => Self::new(2, 3, 1, Specials::None),
            "f6E3M2FN" => Self::new(3, 2, 3, Specials::None),
            "f4E2M1FN" => Self::new(2, 1, 1, Specials::None),
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        u32::from(self.exponent + self.mantissa) + u32::from(self.specials != Specials::Powers)
    }

    /// The distance from 1 to the next value.
    pub fn epsilon(self) -> f64 {
        power_of_two(-i32::from(self.mantissa))
    }

    pub fn least_normal(self) -> f64 {
        power_of_two(1 - i32::from(self.bias))
    }

    pub fn greatest(self) -> f64 {
        self.decode(self.greatest_code())
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    fn greatest_code(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.mantissa) - 1,
            Specials::TopIsNan | Specials::Powers => self.sign_bit() - 2,
            Specials::MinusZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self.mantissa {
            23 => f32::from_bits(bits as u32).into(),
            52 => f64::from_bits(bits),
            _ => self.decode_narrow(bits),
        }
    }

    fn decode_narrow(self, bits: u64) -> f64 {
        let code = bits & (self.sign_bit() - 1);
        let magnitude = match self.specials {
            Specials::MinusZeroIsNan if bits == self.sign_bit() => f64::NAN,
            Specials::Ieee if code == self.greatest_code() + 1 => f64::INFINITY,
            _ if code > self.greatest_code() => f64::NAN,
            Specials::Powers => power_of_two(code as i32 - i32::from(self.bias)),
            _ => {
                let exponent = (code >> self.mantissa).max(1);
                (code - ((exponent - 1) << self.mantissa)) as f64 * self.step(exponent as i32)
            }
        };
        if bits & self.sign_bit() == 0 { magnitude } else { -magnitude }
    }

    /// The nearest code, ties to even. `None` for a NaN that the format can't hold.
    #[inline]
    pub fn encode(self, value: f64) -> Option<u64> {
        match self.mantissa {
            23 => Some((value as f32).to_bits().into()),
            52 => Some(value.to_bits()),
            _ => self.round(value, Rounding::NearestEven),
        }
    }

    /// Overflow gives infinity, or else NaN, or else the greatest value, as in LLVM's `APFloat`.
    pub fn round(self, value: f64, rounding: Rounding) -> Option<u64> {
        if value.is_nan() {
            return self.nan();
        } else if self == Self::F64 {
            return Some(value.to_bits());
        }
        let negative = value.is_sign_negative();
        let round: fn(f64) -> f64 = match (rounding, negative) {
            (Rounding::NearestEven, _) => f64::round_ties_even,
            (Rounding::NearestAway, _) => f64::round,
            (Rounding::Up, false) | (Rounding::Down, true) => f64::ceil,
            _ => f64::floor,
        };
        let code = match self.round_magnitude(value.abs(), round) {
            code if code <= self.greatest_code() => code,
            _ if value.is_finite() && round(0.9) == 0.0 => self.greatest_code(),
            _ if self.specials == Specials::None => self.greatest_code(),
            _ if self.specials == Specials::Ieee => self.greatest_code() + 1,
            _ => return self.nan(),
        };
        let has_sign = match self.specials {
            Specials::Powers => false,
            Specials::MinusZeroIsNan => code != 0,
            _ => true,
        };
        Some(if negative && has_sign { code | self.sign_bit() } else { code })
    }

    /// The code of a magnitude, as if the exponent had no upper limit.
    fn round_magnitude(self, magnitude: f64, round: fn(f64) -> f64) -> u64 {
        if magnitude.is_infinite() {
            return u64::MAX;
        }
        let least = i32::from(self.specials != Specials::Powers);
        let exponent =
            ((magnitude.to_bits() >> 52) as i32 - 1023 + i32::from(self.bias)).max(least);
        let steps = round(magnitude / self.step(exponent)) as i64;
        ((i64::from(exponent - 1) << self.mantissa) + steps).max(0) as u64
    }

    fn nan(self) -> Option<u64> {
        match self.specials {
            Specials::Ieee => Some(self.greatest_code() + 1 + (1 << (self.mantissa - 1))),
            Specials::TopIsNan | Specials::Powers => Some(self.sign_bit() - 1),
            Specials::MinusZeroIsNan => Some(self.sign_bit()),
            Specials::None => None,
        }
    }

    /// The distance between neighbours that have this biased exponent.
    fn step(self, exponent: i32) -> f64 {
        power_of_two(exponent - i32::from(self.bias) - i32::from(self.mantissa))
    }

    /// The code nearest to an integer, rounded once.
    pub fn encode_integer(self, value: i128) -> Option<u64> {
        if self == Self::F64 {
            return self.encode(value as f64);
        }
        // Bits that an `f64` can't hold only matter as being zero or not.
        let magnitude = value.unsigned_abs();
        let dropped = (128 - magnitude.leading_zeros()).saturating_sub(53);
        let sticky = u128::from(magnitude & ((1 << dropped) - 1) != 0);
        let kept = (((magnitude >> dropped) | sticky) << dropped) as f64;
        self.encode(if value < 0 { -kept } else { kept })
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(name: &str, value: f64) -> f64 {
        let format = Format::named(name).unwrap();
        format.decode(format.encode(value).unwrap())
    }

    #[test]
    fn every_code_comes_back_and_ties_go_to_even() {
        let names = ["f16", "bf16", "f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f6E3M2FN", "f4E2M1FN"];
        for format in names.map(|name| Format::named(name).unwrap()) {
            for code in (0..1 << format.bits()).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code)), Some(code));
            }
            for code in 0..format.greatest_code() {
                let tie = (format.decode(code) + format.decode(code + 1)) / 2.0;
                assert_eq!(format.encode(tie), Some(code + code % 2));
            }
        }
    }

    #[test]
    fn overflow_follows_the_format() {
        assert_eq!(through("f16", 65519.0), 65504.0);
        assert_eq!(through("f16", 65520.0), f64::INFINITY);
        assert_eq!(through("f8E4M3FN", 464.0), 448.0);
        assert!(through("f8E4M3FN", 465.0).is_nan());
        assert_eq!(through("f8E5M2FNUZ", -1e-9).to_bits(), 0);
        assert_eq!(through("f4E2M1FN", -100.0), -6.0);
        assert_eq!(through("f8E8M0FNU", 5.9), 4.0);
        assert_eq!(through("f8E8M0FNU", 0.0), 2f64.powi(-127));
    }

    #[test]
    fn a_subnormal_f64_is_already_rounded() {
        assert_eq!(Format::F64.round(f64::from_bits(3), Rounding::TowardZero), Some(3));
    }

    #[test]
    fn integers_are_rounded_once() {
        let just_over_a_tie = (1i64 << 60) + (1 << 36) + 1;
        let bits = Format::F32.encode_integer(just_over_a_tie.into());
        assert_eq!(bits, Some((just_over_a_tie as f32).to_bits().into()));
    }
}
