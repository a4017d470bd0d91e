//! The 8-bit and 4-bit floating-point formats.

/// A sign bit, an exponent and a mantissa, with subnormals.
pub(super) struct Format {
    sign: u8,
    mantissa_bits: u32,
    bias: i32,
    /// The code of the largest finite value. Greater magnitudes are infinity or NaN.
    largest: u8,
    infinity: Option<u8>,
    nan: u8,
}

pub(super) const E4M3: Format =
    Format { sign: 0x80, mantissa_bits: 3, bias: 7, largest: 0x7e, infinity: None, nan: 0x7f };
pub(super) const E5M2: Format = Format {
    sign: 0x80,
    mantissa_bits: 2,
    bias: 15,
    largest: 0x7b,
    infinity: Some(0x7c),
    nan: 0x7e,
};
pub(super) const E2M1: Format =
    Format { sign: 8, mantissa_bits: 1, bias: 1, largest: 7, infinity: None, nan: 0 };
pub(super) const E1M2: Format =
    Format { sign: 8, mantissa_bits: 2, bias: 1, largest: 7, infinity: None, nan: 0 };

impl Format {
    pub(super) fn decode(&self, code: u8) -> f64 {
        let magnitude = code & (self.sign - 1);
        let value = if magnitude <= self.largest {
            let exponent = i32::from(magnitude >> self.mantissa_bits).max(1);
            let steps = i32::from(magnitude) - ((exponent - 1) << self.mantissa_bits);
            f64::from(steps) * self.step(exponent)
        } else if self.infinity == Some(magnitude) {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if code & self.sign == 0 { value } else { -value }
    }

    /// Rounds to the nearest code, ties to the even one, and saturates.
    pub(super) fn encode(&self, value: f64) -> u8 {
        if value.is_nan() {
            return self.nan;
        }
        let sign = if value.is_sign_negative() { self.sign } else { 0 };
        if let Some(infinity) = self.infinity.filter(|_| value.is_infinite()) {
            return sign | infinity;
        }
        let magnitude = value.abs().min(self.decode(self.largest));
        let exponent = (binary_exponent(magnitude) + self.bias).max(1);
        let steps = (magnitude / self.step(exponent)).round_ties_even() as i32;
        sign | (((exponent - 1) << self.mantissa_bits) + steps) as u8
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
