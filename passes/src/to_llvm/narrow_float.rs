//! Floats narrower than `f32`. They live in registers as their bits, and compute as `f32`, which
//! has enough digits for one operation to round as if it had been done in the narrow type.

use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Type, TypeKind, Value};

use super::code::Code;
use super::types::vector_like;

/// How a format spells what is not a finite number.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// The largest exponent holds infinities and NaNs.
    Ieee,
    /// The largest magnitude is NaN.
    NanAtTop,
    /// The negative zero is NaN.
    NanAtNegativeZero,
    /// There are none, and overflow saturates.
    FiniteOnly,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    exponent_bits: i64,
    fraction_bits: i64,
    bias: i64,
    specials: Specials,
}

impl Format {
    const fn new(exponent_bits: i64, fraction_bits: i64, bias: i64, specials: Specials) -> Self {
        Self { exponent_bits, fraction_bits, bias, specials }
    }

    const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    const F64: Self = Self::new(11, 52, 1023, Specials::Ieee);

    /// The format of a float type narrower than `f32`.
    pub fn of(element: Type<'_>) -> Option<Self> {
        use Specials::*;
        Some(match element.kind() {
            TypeKind::F16 => Self::new(5, 10, 15, Ieee),
            TypeKind::BF16 => Self::new(8, 7, 127, Ieee),
            TypeKind::OtherFloat(_) => match element.to_string().as_str() {
                "f8E5M2" => Self::new(5, 2, 15, Ieee),
                "f8E4M3" => Self::new(4, 3, 7, Ieee),
                "f8E3M4" => Self::new(3, 4, 3, Ieee),
                "f8E4M3FN" => Self::new(4, 3, 7, NanAtTop),
                "f8E5M2FNUZ" => Self::new(5, 2, 16, NanAtNegativeZero),
                "f8E4M3FNUZ" => Self::new(4, 3, 8, NanAtNegativeZero),
                "f8E4M3B11FNUZ" => Self::new(4, 3, 11, NanAtNegativeZero),
                "f8E8M0FNU" => Self::new(8, 0, 127, NanAtTop),
                "f6E2M3FN" => Self::new(2, 3, 1, FiniteOnly),
                "f6E3M2FN" => Self::new(3, 2, 3, FiniteOnly),
                "f4E2M1FN" => Self::new(2, 1, 1, FiniteOnly),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `f8E8M0FNU`, which has neither sign nor zero.
    fn is_power_of_two(self) -> bool {
        self.fraction_bits == 0
    }

    fn magnitude_bits(self) -> i64 {
        self.exponent_bits + self.fraction_bits
    }

    fn magnitude_mask(self) -> i64 {
        i64::MAX >> (63 - self.magnitude_bits())
    }

    fn infinity(self) -> i64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    fn largest_finite(self) -> i64 {
        match self.specials {
            Specials::Ieee => self.infinity() - 1,
            Specials::NanAtTop => self.magnitude_mask() - 1,
            Specials::NanAtNegativeZero | Specials::FiniteOnly => self.magnitude_mask(),
        }
    }
}

pub(super) fn smallest_normal(ty: Type<'_>) -> f64 {
    let wide = if ty.element().bits() == Some(32) { Format::F32 } else { Format::F64 };
    let bias = Format::of(ty.element()).unwrap_or(wide).bias;
    f64::from_bits(((1024 - bias) as u64) << 52)
}

impl<'m> Code<'m> {
    fn shift(&self, opcode: Opcode, value: Value<'m>, by: i64) -> Value<'m> {
        self.apply(opcode, &[value, self.int(value.ty(), by)])
    }

    /// A value of type `source` as `f32` if that is a narrow float, and otherwise as it is.
    pub(super) fn widen(&self, bits: Value<'m>, source: Type<'m>) -> Value<'m> {
        let Some(format) = Format::of(source.element()) else { return bits };
        let (float, word) =
            (vector_like(source, Type::f32(self.context())), self.ints_like(source, 32));
        if source.element().kind() == TypeKind::F16 {
            return self.convert(Opcode::LlvmFPExt, self.bitcast(bits, source), float);
        }
        let (bits, int) = (self.resize(bits, word, false), |value| self.int(word, value));
        if source.element().kind() == TypeKind::BF16 {
            return self.bitcast(self.shift(Opcode::LlvmShl, bits, 16), float);
        }
        let magnitude = self.and(bits, int(format.magnitude_mask()));
        let aligned = self.shift(Opcode::LlvmShl, magnitude, 23 - format.fraction_bits);
        let finite = if format.is_power_of_two() {
            self.llvm_umax(aligned, int(1 << 22))
        } else {
            // Multiplying fixes the bias, and normalizes denormals on the way.
            let scale = self.float(float, 2f64.powi(127 - format.bias as i32));
            self.bitcast(self.llvm_fmul(self.bitcast(aligned, float), scale), word)
        };
        let (infinity, nan) = (int(Format::F32.infinity()), int(Format::F32.infinity() | 1 << 22));
        let is = |value, wanted| self.compare(value, Compare::Eq, int(wanted));
        let is_special = self.compare(magnitude, Compare::Ugt, int(format.largest_finite()));
        let unsigned = match format.specials {
            Specials::Ieee => self.select(
                is_special,
                self.select(is(magnitude, format.infinity()), infinity, nan),
                finite,
            ),
            Specials::NanAtTop => self.select(is_special, nan, finite),
            Specials::NanAtNegativeZero => {
                self.select(is(bits, 1 << format.magnitude_bits()), nan, finite)
            }
            Specials::FiniteOnly => finite,
        };
        let sign = self.shift(
            Opcode::LlvmShl,
            self.shift(Opcode::LlvmLShr, bits, format.magnitude_bits()),
            31,
        );
        self.bitcast(self.or(unsigned, sign), float)
    }

    /// An `f32` or `f64` rounded to the float type `target`. Other values stay as they are.
    pub(super) fn narrow(&self, value: Value<'m>, target: Type<'m>) -> Value<'m> {
        let is_single = value.ty().element().kind() == TypeKind::F32;
        let lowered = self.lower_type(target);
        match (target.element().kind(), Format::of(target.element())) {
            (TypeKind::F32, _) => self.convert(Opcode::LlvmFPTrunc, value, target),
            (TypeKind::F64, _) => self.convert(Opcode::LlvmFPExt, value, target),
            (TypeKind::F16, _) if is_single => {
                self.bitcast(self.convert(Opcode::LlvmFPTrunc, value, target), lowered)
            }
            (_, Some(format)) => {
                let wide = if is_single { Format::F32 } else { Format::F64 };
                self.resize(self.encode(value, wide, format), lowered, false)
            }
            (_, None) => value,
        }
    }

    /// Rounds to nearest, ties to even. The bits come in an integer as wide as `value`.
    fn encode(&self, value: Value<'m>, wide: Format, format: Format) -> Value<'m> {
        let word = self.ints_like(value.ty(), wide.magnitude_bits() as u32 + 1);
        let int = |value| self.int(word, value);
        let bits = self.bitcast(value, word);
        let magnitude = self.and(bits, int(wide.magnitude_mask()));
        let is_nan = self.compare(magnitude, Compare::Ugt, int(wide.infinity()));
        let rounded = self.round_magnitude(magnitude, value.ty(), wide, format);
        let sign_bit = 1 << format.magnitude_bits();
        let sign =
            self.shift(Opcode::LlvmLShr, bits, wide.magnitude_bits() - format.magnitude_bits());
        let signed = |magnitude| self.or(magnitude, self.and(sign, int(sign_bit)));
        let capped = |limit| self.llvm_umin(rounded, int(limit));
        let top = format.magnitude_mask();
        match format.specials {
            _ if format.is_power_of_two() => capped(top),
            Specials::Ieee => {
                let nan = int(format.infinity() | 1 << (format.fraction_bits - 1));
                signed(self.select(is_nan, nan, capped(format.infinity())))
            }
            Specials::NanAtTop | Specials::FiniteOnly => signed(capped(top)),
            Specials::NanAtNegativeZero => {
                let is_zero = self.compare(rounded, Compare::Eq, int(0));
                let finite = self.select(is_zero, rounded, signed(rounded));
                self.select(self.compare(rounded, Compare::Ugt, int(top)), int(sign_bit), finite)
            }
        }
    }

    /// The bits of a magnitude in `format`, as if that had no largest exponent.
    fn round_magnitude(
        &self,
        magnitude: Value<'m>,
        float: Type<'m>,
        wide: Format,
        format: Format,
    ) -> Value<'m> {
        let int = |value| self.int(magnitude.ty(), value);
        let dropped = wide.fraction_bits - format.fraction_bits;
        let rebiased = self.sub(magnitude, int((wide.bias - format.bias) << wide.fraction_bits));
        let is_odd = match format.is_power_of_two() {
            true => int(1), // the only digit is the implicit one
            false => self.and(self.shift(Opcode::LlvmLShr, rebiased, dropped), int(1)),
        };
        let half_up = self.add(self.add(rebiased, int((1 << (dropped - 1)) - 1)), is_odd);
        let normal = self.shift(Opcode::LlvmLShr, half_up, dropped);
        let smallest_normal = wide.bias + 1 - format.bias;
        let is_small =
            self.compare(magnitude, Compare::Ult, int(smallest_normal << wide.fraction_bits));
        if format.is_power_of_two() {
            let halfway = self.bitcast(self.float(float, 1.5 * 2f64.powi(-127)), magnitude.ty());
            let is_above =
                self.resize(self.compare(magnitude, Compare::Uge, halfway), magnitude.ty(), false);
            return self.select(is_small, is_above, normal);
        }
        if format.bias == wide.bias {
            return normal;
        }
        // Adding a number whose last digit is the smallest denormal lets the processor round.
        let pivot = int((smallest_normal + dropped) << wide.fraction_bits);
        let sum = self.llvm_fadd(self.bitcast(magnitude, float), self.bitcast(pivot, float));
        self.select(is_small, self.sub(self.bitcast(sum, magnitude.ty()), pivot), normal)
    }

    /// An integer that converts to `f64` exactly and still rounds as `value` does to fewer digits.
    pub(super) fn fit_in_double(&self, value: Value<'m>, is_signed: bool) -> Value<'m> {
        if value.ty().element().bits() <= Some(53) {
            return value;
        }
        let int = |constant| self.int(value.ty(), constant);
        let sticky = self.and(self.add(self.and(value, int(0x7ff)), int(0x7ff)), int(0x800));
        let coarse = self.and(self.or(value, sticky), int(!0x7ff));
        let centred = self.add(value, int(if is_signed { 1 << 52 } else { 0 }));
        self.select(self.compare(centred, Compare::Ult, int(1 << 53)), value, coarse)
    }

    /// The sum of two `f64`, with its last bit set if it is inexact, so that it can be rounded again.
    pub(super) fn sum_rounded_to_odd(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let minus = |x, y| self.llvm_fsub(x, y);
        let sum = self.llvm_fadd(a, b);
        let from_b = minus(sum, a);
        let lost = self.llvm_fadd(minus(a, minus(sum, from_b)), minus(b, from_b));
        let sign =
            |how| self.compare_floats(self.llvm_fmul(lost, sum), how, self.float(sum.ty(), 0.0));
        let (is_short, is_past) = (sign(FloatCompare::Greater), sign(FloatCompare::Less));
        let ints = self.ints_like(sum.ty(), 64);
        let truncated = self.sub(self.bitcast(sum, ints), self.resize(is_past, ints, false));
        let odd = self.or(truncated, self.resize(self.or(is_short, is_past), ints, false));
        self.bitcast(odd, sum.ty())
    }
}
