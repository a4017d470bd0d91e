//! Floats. Signs, order and classes are read from their bits, and only what rounds is left to the
//! solver's theory of floats.

use kerf_ir::Op;
use num_bigint::BigInt;

use super::flags;
use crate::data::{Kind, Number};
use crate::encoder::Encoder;
use crate::term::{Bool, FloatOp, Format, Int, Range, Rounding, power_of_two};

const PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

#[derive(Clone, Copy)]
struct Float<'a> {
    bits: Int<'a>,
    format: Format,
}

/// The bits of 2 to this power, or of infinity if that is too large.
fn power(exponent: u32, format: Format) -> BigInt {
    let bias = power_of_two(format.exponent - 1) - 1u8;
    (bias + exponent).min(power_of_two(format.exponent) - 1u8) << format.fraction
}

impl<'a> Float<'a> {
    fn sign_bit(self) -> BigInt {
        power_of_two(self.format.bits() - 1)
    }

    fn infinity(self) -> BigInt {
        power(u32::MAX, self.format)
    }

    fn is_negative(self) -> Bool<'a> {
        self.bits.less(0)
    }

    fn magnitude(self) -> Int<'a> {
        self.bits.remainder(self.sign_bit())
    }

    fn with_sign(self, is_negative: Bool<'a>) -> Int<'a> {
        is_negative.choose(self.magnitude() - self.sign_bit(), self.magnitude())
    }

    fn negated(self) -> Self {
        Self { bits: self.with_sign(!self.is_negative()), ..self }
    }

    fn is_nan(self) -> Bool<'a> {
        !self.magnitude().at_most(self.infinity())
    }

    fn is_infinite(self) -> Bool<'a> {
        self.magnitude().equals(self.infinity())
    }

    /// An integer with the order of the float, unless that is a NaN. Both zeros give 0.
    fn rank(self) -> Int<'a> {
        self.is_negative().choose(-self.magnitude(), self.magnitude())
    }

    /// The greater or the lesser of two that are no NaN. `prefers_plus` decides between the zeros.
    fn extreme(self, other: Self, is_greater: bool, prefers_plus: Bool<'a>) -> Int<'a> {
        let wins = if is_greater {
            other.rank().less(self.rank())
        } else {
            self.rank().less(other.rank())
        };
        let wins_tie = prefers_plus.equals(!self.is_negative());
        self.rank().equals(other.rank()).either(wins_tie, wins).choose(self.bits, other.bits)
    }
}

pub(crate) fn is_nan(bits: Int<'_>, format: Format) -> Bool<'_> {
    Float { bits, format }.is_nan()
}

/// Whether its `fastmath` flags let a compiler give another number.
pub(crate) fn is_relaxed(op: Op<'_>) -> bool {
    flags(op, "fastmath").iter().any(|flag| flag != "nnan" && flag != "ninf")
}

/// What the flags `nnan` and `ninf` promise about the operands and the result.
pub(super) fn promises<'n, 'a: 'n>(
    op: Op<'a>,
    numbers: impl Iterator<Item = &'n Number<'a>>,
) -> Vec<Bool<'a>> {
    let (flags, mut promises) = (flags(op, "fastmath"), Vec::new());
    let has = |flag: &str| flags.iter().any(|it| it == flag || it == "fast");
    for number in numbers {
        if let Kind::Float(format) = number.kind {
            let float = Float { bits: number.value, format };
            promises.extend(has("nnan").then(|| !float.is_nan()));
            promises.extend(has("ninf").then(|| !float.is_infinite()));
        }
    }
    promises
}

/// The result for defined operands, if IEEE 754 fixes it.
pub(super) fn encode<'a>(
    encoder: &Encoder<'a>,
    op: Op<'a>,
    kind: Kind,
    operands: &[Number<'a>],
) -> Option<Number<'a>> {
    let (terms, name, first) = (encoder.terms, op.name(), operands.first()?);
    let Kind::Float(format) = first.kind else {
        let integer = match name {
            "arith.sitofp" => first.value,
            "arith.uitofp" => first.value.unsigned(first.kind.bits()),
            _ => return None,
        };
        let Kind::Float(format) = kind else { return None };
        return Some(Number::new(kind, terms.float(FloatOp::FromInteger, format, &[integer])));
    };
    let [a, b] = [0, 1].map(|at| Float { bits: operands.get(at).unwrap_or(first).value, format });
    let rounded = |op: FloatOp, operands: &[Int<'a>]| terms.float(op, format, operands);
    let round = |how: Rounding| rounded(FloatOp::Round(how), &[a.bits]);
    // The order of the operands, and a neutral one, only matter to the bits of a NaN.
    let commutative =
        |op: FloatOp, b: Float<'a>, neutral: BigInt| match [a.bits, b.bits].map(Int::known) {
            [_, Some(b)] if b == neutral && !encoder.symbols.sees_bits_of_nan => a.bits,
            [Some(a), _] if a == neutral && !encoder.symbols.sees_bits_of_nan => b.bits,
            _ => rounded(op, &[a.bits.min(b.bits), a.bits.max(b.bits)]),
        };
    let truth = |holds: Bool<'a>| holds.choose(-1, 0);
    let value = match name {
        "arith.addf" => commutative(FloatOp::Add, b, -a.sign_bit()),
        "arith.subf" => commutative(FloatOp::Add, b.negated(), -a.sign_bit()),
        "arith.mulf" => commutative(FloatOp::Multiply, b, power(0, format)),
        "arith.divf" => rounded(FloatOp::Divide, &[a.bits, b.bits]),
        "arith.negf" => a.negated().bits,
        "math.absf" => a.magnitude(),
        "math.copysign" => a.with_sign(b.is_negative()),
        "math.sqrt" => rounded(FloatOp::SquareRoot, &[a.bits]),
        "math.fma" => rounded(FloatOp::MultiplyAdd, &[a.bits, b.bits, operands[2].value]),
        "math.ceil" => round(Rounding::Up),
        "math.floor" => round(Rounding::Down),
        "math.trunc" => round(Rounding::TowardZero),
        "math.round" => round(Rounding::NearestAway),
        "math.roundeven" => round(Rounding::NearestEven),
        "arith.maximumf" | "arith.minimumf" => {
            let is_greater = name == "arith.maximumf";
            let quiet = a.infinity() + power_of_two(format.fraction - 1);
            let any_nan =
                terms.function(name, kind.range(), &[a.bits.min(b.bits), a.bits.max(b.bits)]);
            let nan = is_nan(any_nan, format).choose(any_nan, quiet);
            (a.is_nan() | b.is_nan()).choose(nan, a.extreme(b, is_greater, terms.truth(is_greater)))
        }
        "arith.maxnumf" | "arith.minnumf" => {
            let prefers_plus = terms.function(name, Range::unsigned(1), &[]).equals(1);
            a.is_nan().choose(
                b.bits,
                b.is_nan().choose(a.bits, a.extreme(b, name == "arith.maxnumf", prefers_plus)),
            )
        }
        "arith.cmpf" => truth(compare(op, a, b)?),
        "math.isnan" => truth(a.is_nan()),
        "math.isinf" => truth(a.is_infinite()),
        "math.isfinite" => truth(a.magnitude().less(a.infinity())),
        "math.isnormal" => truth(
            a.magnitude().less(a.infinity())
                & a.magnitude().at_least(power_of_two(format.fraction)),
        ),
        "arith.extf" | "arith.truncf" => {
            use Rounding::*;
            let mode = op.attribute("roundingmode").map_or(Some(0), |it| it.as_int())?;
            let how = *[NearestEven, Down, Up, TowardZero, NearestAway]
                .get(usize::try_from(mode).ok()?)?;
            let Kind::Float(to) = kind else { return None };
            terms.float(FloatOp::Convert(format, how), to, &[a.bits])
        }
        "arith.fptosi" | "arith.fptoui" => {
            let (bits, whole) = (kind.bits(), Float { bits: round(Rounding::TowardZero), format });
            let fits = match name {
                "arith.fptoui" => whole.rank().is_index_below(power(bits, format)),
                _ => {
                    whole.rank().at_least(-power(bits - 1, format))
                        & whole.rank().less(power(bits - 1, format))
                }
            };
            let value = rounded(FloatOp::ToInteger(bits + 1), &[a.bits]).wrap(bits);
            return Some(
                Number::new(kind, value).provided(fits & a.magnitude().less(a.infinity())),
            );
        }
        _ => return None,
    };
    Some(Number::new(kind, value))
}

fn compare<'a>(op: Op<'a>, a: Float<'a>, b: Float<'a>) -> Option<Bool<'a>> {
    let predicate = *PREDICATES.get(usize::try_from(op.attribute("predicate")?.as_int()?).ok()?)?;
    let (terms, is_unordered, a, b) = (a.bits.terms, a.is_nan() | b.is_nan(), a.rank(), b.rank());
    let if_ordered = match (predicate, &predicate[1..]) {
        ("true" | "ord", _) => terms.truth(true),
        ("false" | "uno", _) => terms.truth(false),
        (_, "eq") => a.equals(b),
        (_, "ne") => !a.equals(b),
        (_, "lt") => a.less(b),
        (_, "le") => a.at_most(b),
        (_, "gt") => b.less(a),
        _ => b.at_most(a),
    };
    Some(
        is_unordered
            .either(terms.truth(predicate.starts_with('u') || predicate == "true"), if_ordered),
    )
}
