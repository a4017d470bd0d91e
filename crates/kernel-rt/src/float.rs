//! Binary floating-point formats: the one table that compiled code and tensors share.

/// How a format spells what is no finite number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Specials {
    /// The largest exponent holds infinity and NaN.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// What would be the negative zero is NaN.
    NanAtNegativeZero,
    /// There are none, and overflow saturates.
    FiniteOnly,
}

/// A sign bit, an exponent and a fraction, with subnormals. Only [`Format::F8E8M0FNU`] has neither
/// sign nor subnormals, and so has [`decode_e8m0`] and [`encode_e8m0`] of its own.
#[derive(Clone, Copy)]
pub struct Format {
    /// The width of the exponent.
    pub exponent_bits: i64,
    /// The width of the fraction.
    pub fraction_bits: i64,
    /// The stored exponent of 1.0.
    pub bias: i64,
    /// Its infinities and NaNs.
    pub specials: Specials,
}

macro_rules! formats {
    ($($name:ident: $exponent:literal, $fraction:literal, $bias:literal, $specials:ident;)*) => {
        #[expect(missing_docs, reason = "the names are MLIR's")]
        impl Format {
            $(pub const $name: Self = Self {
                exponent_bits: $exponent,
                fraction_bits: $fraction,
                bias: $bias,
                specials: Specials::$specials,
            };)*

            /// The format of the type that MLIR spells so.
            pub fn named(name: &str) -> Option<Self> {
                let mut all = [$((stringify!($name), Self::$name)),*].into_iter();
                all.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, format)| format)
            }
        }
    };
}

formats! {
    F64: 11, 52, 1023, Ieee;
    F32: 8, 23, 127, Ieee;
    TF32: 8, 10, 127, Ieee;
    BF16: 8, 7, 127, Ieee;
    F16: 5, 10, 15, Ieee;
    F8E5M2: 5, 2, 15, Ieee;
    F8E4M3: 4, 3, 7, Ieee;
    F8E3M4: 3, 4, 3, Ieee;
    F8E4M3FN: 4, 3, 7, NanAtTop;
    F8E8M0FNU: 8, 0, 127, NanAtTop;
    F8E5M2FNUZ: 5, 2, 16, NanAtNegativeZero;
    F8E4M3FNUZ: 4, 3, 8, NanAtNegativeZero;
    F8E4M3B11FNUZ: 4, 3, 11, NanAtNegativeZero;
    F6E2M3FN: 2, 3, 1, FiniteOnly;
    F6E3M2FN: 3, 2, 3, FiniteOnly;
    F4E2M1FN: 2, 1, 1, FiniteOnly;
    F4E1M2: 1, 2, 1, FiniteOnly;
}

impl Format {
    /// The width of a code without its sign.
    pub fn magnitude_bits(self) -> i64 {
        self.exponent_bits + self.fraction_bits
    }

    /// All bits of a code but its sign.
    pub fn magnitude_mask(self) -> i64 {
        i64::MAX >> (63 - self.magnitude_bits())
    }

    /// The sign bit of a code.
    pub fn sign(self) -> i64 {
        1 << self.magnitude_bits()
    }

    /// The code of the largest finite value. Greater magnitudes are infinity or NaN.
    pub fn largest_finite(self) -> i64 {
        match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::NanAtTop => self.magnitude_mask() - 1,
            Specials::NanAtNegativeZero | Specials::FiniteOnly => self.magnitude_mask(),
        }
    }

    /// The code of infinity, in a format that has one.
    pub fn infinity(self) -> i64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The code of a quiet NaN, or zero where the format has none.
    pub fn nan(self) -> i64 {
        match self.specials {
            Specials::Ieee => self.infinity() | 1 << (self.fraction_bits - 1),
            Specials::NanAtTop => self.magnitude_mask(),
            Specials::NanAtNegativeZero => self.sign(),
            Specials::FiniteOnly => 0,
        }
    }

    /// The smallest positive number that is not subnormal.
    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias)
    }

    /// The value of a code, in a format narrower than `f64`.
    pub fn decode(self, code: i64) -> f64 {
        let (magnitude, is_negative) = (code & self.magnitude_mask(), code & self.sign() != 0);
        let value = match self.specials {
            Specials::NanAtNegativeZero if is_negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == self.infinity() => f64::INFINITY,
            _ if magnitude > self.largest_finite() => f64::NAN,
            _ => {
                let exponent = (magnitude >> self.fraction_bits).max(1);
                let steps = magnitude - ((exponent - 1) << self.fraction_bits);
                steps as f64 * self.step(exponent)
            }
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to the nearest code, ties to the even one, and saturates.
    pub fn encode(self, value: f64) -> i64 {
        let magnitude = match self.specials {
            _ if value.is_nan() => return self.nan(),
            Specials::Ieee if value.is_infinite() => self.infinity(),
            _ => self.round(value).min(self.largest_finite()),
        };
        let has_sign = magnitude != 0 || self.specials != Specials::NanAtNegativeZero;
        magnitude | if value.is_sign_negative() && has_sign { self.sign() } else { 0 }
    }

    /// Whether a finite `value` rounds to more than the largest one.
    pub fn overflows(self, value: f64) -> bool {
        self.round(value) > self.largest_finite()
    }

    /// The code of the nearest magnitude, as if the exponent had one more value.
    fn round(self, value: f64) -> i64 {
        let magnitude = value.abs().min(2.0 * self.decode(self.largest_finite()));
        let exponent = (binary_exponent(magnitude) + self.bias).max(1);
        let steps = (magnitude / self.step(exponent)).round_ties_even() as i64;
        ((exponent - 1) << self.fraction_bits) + steps
    }

    /// The distance between neighbouring values that have this biased exponent.
    fn step(self, exponent: i64) -> f64 {
        power_of_two(exponent - self.bias - self.fraction_bits)
    }
}

/// The value of an `f8E8M0FNU`.
pub fn decode_e8m0(code: u8) -> f64 {
    if code == u8::MAX { f64::NAN } else { power_of_two(i64::from(code) - 127) }
}

/// Rounds to the nearest power of two, ties up, and saturates. A negative value has no code.
pub fn encode_e8m0(value: f64) -> Option<u8> {
    if value.is_nan() {
        return Some(u8::MAX);
    }
    let upper_half = (value.to_bits() >> 51 & 1) as i64;
    (value >= 0.0).then(|| (binary_exponent(value.abs()) + upper_half + 127).clamp(0, 254) as u8)
}

fn binary_exponent(magnitude: f64) -> i64 {
    (magnitude.to_bits() >> 52) as i64 - 1023
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
