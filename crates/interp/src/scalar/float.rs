//! Float arithmetic. It is done in `f64` and then rounded, which for `+`, `−`, `×`, `÷` and `√` of
//! narrower formats gives what one rounding would.

use std::cmp::Ordering;

use super::{Function, Outcome, Signature};
use crate::data::{Element, Format, signed};

const PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

type Formula = fn(f64, f64, f64) -> f64;

/// The ops whose results IEEE 754 fixes.
fn exact(name: &str) -> Option<Formula> {
    Some(match name {
        "addf" => |a, b, _| a + b,
        "subf" => |a, b, _| a - b,
        "mulf" => |a, b, _| a * b,
        "divf" => |a, b, _| a / b,
        "remf" => |a, b, _| a % b,
        "negf" => |a, _, _| -a,
        "absf" => |a, _, _| a.abs(),
        "copysign" => |a, b, _| a.copysign(b),
        "sqrt" => |a, _, _| a.sqrt(),
        "fma" => f64::mul_add,
        "ceil" => |a, _, _| a.ceil(),
        "floor" => |a, _, _| a.floor(),
        "trunc" => |a, _, _| a.trunc(),
        "round" => |a, _, _| a.round(),
        "roundeven" => |a, _, _| a.round_ties_even(),
        "maximumf" => |a, b, _| maximum(a, b),
        "minimumf" => |a, b, _| -maximum(-a, -b),
        "maxnumf" => |a, b, _| maximum_number(a, b),
        "minnumf" => |a, b, _| -maximum_number(-a, -b),
        "clampf" => |a, low, high| maximum(-maximum(-a, -high), low),
        _ => return None,
    })
}

/// The ops that may be a few units in the last place off.
pub(super) fn transcendental(name: &str, number: usize) -> Option<Formula> {
    Some(match name {
        "exp" => |a, _, _| a.exp(),
        "exp2" => |a, _, _| a.exp2(),
        "expm1" => |a, _, _| a.exp_m1(),
        "log" => |a, _, _| a.ln(),
        "log2" => |a, _, _| a.log2(),
        "log10" => |a, _, _| a.log10(),
        "log1p" => |a, _, _| a.ln_1p(),
        "powf" => |a, b, _| a.powf(b),
        "rsqrt" => |a, _, _| a.sqrt().recip(),
        "cbrt" => |a, _, _| a.cbrt(),
        "sincos" if number == 1 => |a, _, _| a.cos(),
        "sin" | "sincos" => |a, _, _| a.sin(),
        "cos" => |a, _, _| a.cos(),
        "tan" => |a, _, _| a.tan(),
        "asin" => |a, _, _| a.asin(),
        "acos" => |a, _, _| a.acos(),
        "atan" => |a, _, _| a.atan(),
        "atan2" => |a, b, _| a.atan2(b),
        "sinh" => |a, _, _| a.sinh(),
        "cosh" => |a, _, _| a.cosh(),
        "tanh" => |a, _, _| a.tanh(),
        "asinh" => |a, _, _| libm::asinh(a),
        "acosh" => |a, _, _| libm::acosh(a),
        "atanh" => |a, _, _| libm::atanh(a),
        "sigmoid" => |a, _, _| (1.0 + (-a).exp()).recip(),
        "erf" => |a, _, _| libm::erf(a),
        "erfc" => |a, _, _| libm::erfc(a),
        _ => return None,
    })
}

pub(super) fn function(op: &Signature<'_>) -> Option<Function> {
    let format = op.operands.first()?.format().ok()?;
    let test = |holds: fn(f64, Format) -> bool| -> Function {
        Box::new(move |[a, ..]| Outcome::Value(holds(format.decode(a), format).into()))
    };
    Some(match op.name {
        "cmpf" => comparison(PREDICATES.get(usize::try_from(op.variant).ok()?)?, format),
        "isnan" => test(|a, _| a.is_nan()),
        "isinf" => test(|a, _| a.is_infinite()),
        "isfinite" => test(|a, _| a.is_finite()),
        "isnormal" => test(|a, format| a.is_finite() && a.abs() >= format.least_normal()),
        "is.fpclass" => {
            let classes = op.variant;
            Box::new(move |[a, ..]| {
                Outcome::Value(u64::from(classes & class(format.decode(a), format) != 0))
            })
        }
        "fpowi" => {
            let width = op.operands[1].bits();
            Box::new(move |[a, n, _]| {
                let base = format.decode(a);
                let size = base.abs().powf(signed(n, width) as f64);
                format.encode(if n % 2 == 1 { size.copysign(base) } else { size }).into()
            })
        }
        "addf" if format == Format::F32 => single(|a, b| a + b),
        "mulf" if format == Format::F32 => single(|a, b| a * b),
        // An `f64` is not wide enough to spare a fused `f32` a second rounding.
        "fma" if format == Format::F32 => Box::new(|bits| {
            let [a, b, c] = bits.map(|bits| f32::from_bits(bits as u32));
            Outcome::Value(a.mul_add(b, c).to_bits().into())
        }),
        "fma" if format.bits() < 32 => Box::new(move |bits| {
            let [a, b, c] = bits.map(|bits| format.decode(bits));
            format.encode(sum_rounded_to_odd(a * b, c)).into()
        }),
        name => {
            let formula = exact(name).or_else(|| transcendental(name, op.number))?;
            Box::new(move |[a, b, c]| {
                format.encode(formula(format.decode(a), format.decode(b), format.decode(c))).into()
            })
        }
    })
}

/// The commonest ops are spared the way through `f64`.
fn single(formula: impl Fn(f32, f32) -> f32 + 'static) -> Function {
    Box::new(move |[a, b, _]| {
        Outcome::Value(formula(f32::from_bits(a as u32), f32::from_bits(b as u32)).to_bits().into())
    })
}

/// The bits of `llvm.is.fpclass` that a value matches: NaNs, and then from −∞ up to +∞.
fn class(value: f64, format: Format) -> i64 {
    let rank = match value.abs() {
        size if size.is_nan() => return 0b11,
        0.0 => 0,
        size if size < format.least_normal() => 1,
        size => 2 + i64::from(size.is_infinite()),
    };
    1 << if value.is_sign_negative() { 5 - rank } else { 6 + rank }
}

/// Makes it poison to break the promises `nnan` and `ninf`.
pub(super) fn with_promises(op: &Signature<'_>, function: Function) -> Function {
    let (no_nan, no_infinity) = (op.is_fast("nnan"), op.is_fast("ninf"));
    if !no_nan && !no_infinity {
        return function;
    }
    let breaks = move |element: Element, bits: u64| {
        let value = element.format().map_or(0.0, |format| format.decode(bits));
        no_nan && value.is_nan() || no_infinity && value.is_infinite()
    };
    let (operands, result) = (op.operands.clone(), op.result);
    Box::new(move |bits| match function(bits) {
        _ if operands.iter().zip(bits).any(|(&each, bits)| breaks(each, bits)) => Outcome::Poison,
        Outcome::Value(bits) if breaks(result, bits) => Outcome::Poison,
        outcome => outcome,
    })
}

/// The test that the end of a predicate's name stands for.
pub(super) fn relation(name: &str) -> fn(Ordering) -> bool {
    match name {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        _ => Ordering::is_ge,
    }
}

fn comparison(predicate: &str, format: Format) -> Function {
    let if_unordered = predicate.starts_with('u') || predicate == "true";
    let if_ordered = match predicate {
        "true" | "ord" => |_| true,
        "false" | "uno" => |_| false,
        _ => relation(&predicate[1..]),
    };
    Box::new(move |[a, b, _]| {
        let order = format.decode(a).partial_cmp(&format.decode(b));
        Outcome::Value(order.map_or(if_unordered, if_ordered).into())
    })
}

/// NaN wins, and −0 is less than +0.
fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

/// NaN loses.
fn maximum_number(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (true, _) => b,
        (_, true) => a,
        _ => maximum(a, b),
    }
}

/// Of the two neighbours of an inexact sum the odd one, which no narrower format takes for a tie.
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    let sum = large + small;
    match small - (sum - large) {
        _ if !sum.is_finite() || sum.to_bits() % 2 == 1 => sum,
        lost if lost > 0.0 => sum.next_up(),
        lost if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}
