//! `exp`, `log`, `tanh` and `erf` as polynomials, which unlike the C library's run on vectors.
//!
//! The coefficients are minimax fits of the relative error, lowest power first. Scalars take the
//! same steps as vectors, so a result doesn't depend on where in a row its element lies.

use kerf_dialect::arith::FloatCompare;
use kerf_dialect::prelude::*;
use kerf_dialect::vector::vector_like;
use kerf_ir::{Builder, Type, TypeKind, Value};

/// `(exp(r) - 1) / r` for `|r| ≤ ln(2) / 2`.
const EXP: [f32; 6] =
    [1.0, 0.499_999_94, 0.166_665_2, 0.041_668_396, 0.008_368_797, 0.001_381_437_5];

/// `(log(1 + r) - r) / r²` for `1 + r` between `√½` and `√2`.
const LOG: [f32; 9] = [
    -0.5,
    0.333_333_3,
    -0.250_008_23,
    0.200_012_36,
    -0.166_232_97,
    0.142_014_92,
    -0.131_605_27,
    0.127_637_62,
    -0.076_363_83,
];

/// An odd function that rises to 1: `x · numerator(x²) / denominator(x²)` up to `limit`, then 1.
struct Sigmoid {
    numerator: &'static [f32],
    denominator: &'static [f32],
    limit: f32,
}

const TANH: Sigmoid = Sigmoid {
    numerator: &[1.0, 0.133_774_94, 0.003_491_283_6, 2.053_398_2e-5, 1.324_271_1e-8],
    denominator: &[1.0, 0.467_108_13, 0.025_860_887, 3.278_409_7e-4, 7.732_402e-7],
    limit: 9.0,
};

const ERF: Sigmoid = Sigmoid {
    numerator: &[
        std::f32::consts::FRAC_2_SQRT_PI,
        0.180_547_12,
        0.051_381_767,
        0.003_332_041_7,
        2.732_603e-4,
        2.096_643_4e-6,
    ],
    denominator: &[1.0, 0.493_340_22, 0.109_978_266, 0.014_094_076, 0.001_054_443, 3.797_716e-5],
    limit: 3.92,
};

/// `ln(2)` in two parts, the first so short that its multiples are exact.
const LN_2: [f32; 2] = [0.693_359_4, -2.121_944_4e-4];
const MAX_EXPONENT: u8 = 4;
const FRACTION_BITS: i64 = 23;
const ONE_BITS: i64 = 127 << FRACTION_BITS;

/// The value of an op, if it is one of the four on `f32`, `f16` or `bf16`.
pub(super) fn expand<'m>(
    builder: Builder<'m>,
    opcode: Opcode,
    operands: &[Value<'m>],
) -> Option<Value<'m>> {
    let function: fn(Floats<'m>, Value<'m>) -> Value<'m> = match opcode {
        Opcode::Exp => Floats::exp,
        Opcode::Log => Floats::log,
        Opcode::Tanh => |floats, x| floats.sigmoid(&TANH, x),
        Opcode::Erf => |floats, x| floats.sigmoid(&ERF, x),
        Opcode::FPowI | Opcode::PowF => return small_power(builder, operands),
        _ => return None,
    };
    let (x, context) = (operands[0], builder.context());
    let [float, int] =
        [Type::f32(context), Type::int(context, 32)].map(|element| vector_like(x.ty(), element));
    let floats = Floats { builder, float, int };
    match x.ty().element().kind() {
        TypeKind::F32 => Some(function(floats, x)),
        TypeKind::F16 | TypeKind::BF16 => {
            let wide = function(floats, builder.extf(x, float));
            Some(builder.truncf(wide, x.ty()))
        }
        _ => None,
    }
}

/// Front ends write a square or a cube as a power. Each multiplication adds half an ulp of error.
fn small_power<'m>(builder: Builder<'m>, operands: &[Value<'m>]) -> Option<Value<'m>> {
    let (x, exponent) = (operands[0], operands[1].constant()?);
    let exponent = exponent.as_int().map(|whole| whole as f64).or(exponent.as_float())?;
    let most = if x.ty().element().bits()? < 16 { 2 } else { MAX_EXPONENT };
    let factors = (2..=most).find(|&count| f64::from(count) == exponent)?;
    (1..factors).fold(x, |power, _| builder.mulf(power, x)).into()
}

#[derive(Clone, Copy)]
struct Floats<'m> {
    builder: Builder<'m>,
    float: Type<'m>,
    int: Type<'m>,
}

impl<'m> Floats<'m> {
    /// `2ⁿ · exp(r)` for `x = n · ln(2) + r`.
    fn exp(self, x: Value<'m>) -> Value<'m> {
        // Adding this leaves the nearest integer in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let x =
            self.limited(self.limited(x, FloatCompare::Greater, 89.0), FloatCompare::Less, -120.0);
        let shifted = self.fma(x, self.constant(std::f32::consts::LOG2_E), self.constant(ROUNDER));
        let n = self.builder.subf(shifted, self.constant(ROUNDER));
        let r = LN_2.iter().fold(x, |r, &part| self.fma(n, self.constant(-part), r));
        let near_one = self.fma(self.polynomial(&EXP, r), r, self.constant(1.0));

        // In two factors, each a normal number, so that the result can be denormal or infinite.
        let exponents =
            self.with_int(Opcode::SubI, self.bits(shifted), i64::from(ROUNDER.to_bits()) - 2 * 127);
        let half = self.with_int(Opcode::ShrUI, exponents, 1);
        [half, self.builder.subi(exponents, half)].into_iter().fold(
            near_one,
            |product, exponent| {
                self.times(
                    product,
                    self.floats(self.with_int(Opcode::ShlI, exponent, FRACTION_BITS)),
                )
            },
        )
    }

    /// `n · ln(2) + log(1 + r)` for `x = 2ⁿ · (1 + r)`.
    fn log(self, x: Value<'m>) -> Value<'m> {
        let builder = self.builder;
        let is = |how, bound| builder.compare_floats(x, how, self.constant(bound));
        let is_denormal = is(FloatCompare::Less, f32::MIN_POSITIVE);
        let normal = builder.select(is_denormal, self.times(x, self.constant(8_388_608.0)), x);
        let least = i64::from(std::f32::consts::FRAC_1_SQRT_2.to_bits());
        let above_least = self.with_int(Opcode::SubI, self.bits(normal), least);
        let n =
            builder.sitofp(self.with_int(Opcode::ShrSI, above_least, FRACTION_BITS), self.float);
        let n =
            builder.subf(n, builder.select(is_denormal, self.constant(23.0), self.constant(0.0)));
        let fraction = self.with_int(Opcode::AndI, above_least, (1 << FRACTION_BITS) - 1);
        let one = self.floats(builder.int(self.int, ONE_BITS));
        let r = builder.subf(self.floats(self.with_int(Opcode::AddI, fraction, least)), one);

        let small = self.fma(
            self.polynomial(&LOG, r),
            self.times(r, r),
            self.times(n, self.constant(LN_2[1])),
        );
        let result = self.fma(n, self.constant(LN_2[0]), builder.addf(small, r));
        let result = builder.select(is(FloatCompare::Less, f32::INFINITY), result, x);
        let result = builder.select(is(FloatCompare::Less, 0.0), self.constant(f32::NAN), result);
        builder.select(is(FloatCompare::Equal, 0.0), self.constant(f32::NEG_INFINITY), result)
    }

    fn sigmoid(self, function: &Sigmoid, x: Value<'m>) -> Value<'m> {
        let builder = self.builder;
        let magnitude = builder.absf(x);
        let square = self.times(x, x);
        let [above, below] =
            [function.numerator, function.denominator].map(|terms| self.polynomial(terms, square));
        let rising = self.times(magnitude, builder.divf(above, below));
        let is_flat =
            builder.compare_floats(magnitude, FloatCompare::Greater, self.constant(function.limit));
        let result = builder.select(
            is_flat,
            self.constant(1.0),
            self.limited(rising, FloatCompare::Greater, 1.0),
        );
        builder.copysign(result, x)
    }

    /// `bound` where `x` lies beyond it. A NaN stays.
    fn limited(self, x: Value<'m>, beyond: FloatCompare, bound: f32) -> Value<'m> {
        let bound = self.constant(bound);
        self.builder.select(self.builder.compare_floats(x, beyond, bound), bound, x)
    }

    fn polynomial(self, coefficients: &[f32], x: Value<'m>) -> Value<'m> {
        let terms = coefficients.iter().rev().map(|&coefficient| self.constant(coefficient));
        terms
            .reduce(|sum, coefficient| self.fma(sum, x, coefficient))
            .expect("a polynomial has terms")
    }

    fn fma(self, a: Value<'m>, b: Value<'m>, c: Value<'m>) -> Value<'m> {
        self.builder
            .apply(if a.ty().is_vector() { Opcode::VectorFma } else { Opcode::Fma }, &[a, b, c])
    }

    fn times(self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.builder.mulf(a, b)
    }

    fn with_int(self, opcode: Opcode, a: Value<'m>, b: i64) -> Value<'m> {
        self.builder.apply(opcode, &[a, self.builder.int(self.int, b)])
    }

    fn constant(self, value: f32) -> Value<'m> {
        self.builder.float(self.float, value.into())
    }

    fn bits(self, floats: Value<'m>) -> Value<'m> {
        self.builder.bitcast(floats, self.int)
    }

    fn floats(self, bits: Value<'m>) -> Value<'m> {
        self.builder.bitcast(bits, self.float)
    }
}
