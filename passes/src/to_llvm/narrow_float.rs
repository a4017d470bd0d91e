//! Floats narrower than `f32`. They live in registers as their bits, and compute as `f32`, which
//! has enough digits for one operation to round as if it had been done in the narrow type.

use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Type, TypeKind, Value};
use kerf_kernel_rt::float::{Format, Specials};

use super::code::Code;
use super::types::vector_like;

/// The format of a float type narrower than `f32`, if it can be compiled.
pub(super) fn narrow_format(element: Type<'_>) -> Option<Format> {
    match element.kind() {
        TypeKind::F16 => Some(Format::F16),
        TypeKind::BF16 => Some(Format::BF16),
        TypeKind::OtherFloat(..=8) => Format::named(&element.to_string()),
        _ => None,
    }
}

/// Whether it is `f8E8M0FNU`, which has neither sign nor zero.
fn is_power_of_two(format: Format) -> bool {
    format.fraction_bits == 0
}

pub(super) fn smallest_normal(ty: Type<'_>) -> f64 {
    let wide = if ty.element().bits() == Some(32) { Format::F32 } else { Format::F64 };
    narrow_format(ty.element()).unwrap_or(wide).smallest_normal()
}

impl<'m> Code<'m> {
    fn shift(&self, opcode: Opcode, value: Value<'m>, by: i64) -> Value<'m> {
        self.apply(opcode, &[value, self.int(value.ty(), by)])
    }

    /// A value of type `source` as `f32` if that is a narrow float, and otherwise as it is.
    pub(super) fn widen(&self, bits: Value<'m>, source: Type<'m>) -> Value<'m> {
        let Some(format) = narrow_format(source.element()) else { return bits };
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
        let finite = if is_power_of_two(format) {
            self.llvm_umax(aligned, int(1 << 22))
        } else {
            // Multiplying fixes the bias, and normalizes denormals on the way.
            let scale = self.float(float, 2f64.powi(127 - format.bias as i32));
            self.bitcast(self.llvm_fmul(self.bitcast(aligned, float), scale), word)
        };
        let (infinity, nan) = (int(Format::F32.infinity()), int(Format::F32.nan()));
        let is = |value, wanted| self.compare(value, Compare::Eq, int(wanted));
        let is_special = self.compare(magnitude, Compare::Ugt, int(format.largest_finite()));
        let unsigned = match format.specials {
            Specials::Ieee => self.select(
                is_special,
                self.select(is(magnitude, format.infinity()), infinity, nan),
                finite,
            ),
            Specials::NanAtTop => self.select(is_special, nan, finite),
            Specials::NanAtNegativeZero => self.select(is(bits, format.nan()), nan, finite),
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
        match (target.element().kind(), narrow_format(target.element())) {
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
        let sign =
            self.shift(Opcode::LlvmLShr, bits, wide.magnitude_bits() - format.magnitude_bits());
        let signed = |magnitude| self.or(magnitude, self.and(sign, int(format.sign())));
        let capped = |limit| self.llvm_umin(rounded, int(limit));
        let top = format.magnitude_mask();
        match format.specials {
            _ if is_power_of_two(format) => capped(top),
            Specials::Ieee => {
                signed(self.select(is_nan, int(format.nan()), capped(format.infinity())))
            }
            Specials::NanAtTop | Specials::FiniteOnly => signed(capped(top)),
            Specials::NanAtNegativeZero => {
                let is_zero = self.compare(rounded, Compare::Eq, int(0));
                let finite = self.select(is_zero, rounded, signed(rounded));
                self.select(
                    self.compare(rounded, Compare::Ugt, int(top)),
                    int(format.nan()),
                    finite,
                )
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
        let is_odd = match is_power_of_two(format) {
            true => int(1), // the only digit is the implicit one
            false => self.and(self.shift(Opcode::LlvmLShr, rebiased, dropped), int(1)),
        };
        let half_up = self.add(self.add(rebiased, int((1 << (dropped - 1)) - 1)), is_odd);
        let normal = self.shift(Opcode::LlvmLShr, half_up, dropped);
        let smallest_normal = wide.bias + 1 - format.bias;
        let is_small =
            self.compare(magnitude, Compare::Ult, int(smallest_normal << wide.fraction_bits));
        if is_power_of_two(format) {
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
