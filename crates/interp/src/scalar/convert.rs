//! Conversions between types of numbers.

use super::{Function, Outcome, Signature, integer};
use crate::data::Element::{Float, Int};
use crate::data::{Format, Rounding, mask, signed};

pub(super) fn function(op: &Signature<'_>) -> Option<Function> {
    let is_signed = matches!(op.name, "extsi" | "index_cast" | "sitofp" | "fptosi");
    let read = move |bits: u64, width: u32| -> i128 {
        if is_signed { signed(bits, width).into() } else { bits.into() }
    };
    Some(match (op.name, *op.operands.first()?, op.result) {
        (_, Int(from), _) if op.has("nonNeg") => {
            let plain = function(&Signature {
                result: op.result,
                ..Signature::plain(op.name, 1, Int(from))
            })?;
            Box::new(
                move |bits| if signed(bits[0], from) < 0 { Outcome::Poison } else { plain(bits) },
            )
        }
        ("bitcast", ..) => Box::new(|[a, ..]| Outcome::Value(a)),
        ("extsi" | "extui" | "index_cast" | "index_castui", Int(from), Int(to)) => {
            Box::new(move |[a, ..]| Outcome::Value(read(a, from) as u64 & mask(to)))
        }
        ("trunci", Int(from), Int(to)) => {
            let keeps_promises = integer::keeps_promises(op);
            Box::new(move |[a, ..]| {
                keeps_promises(signed(a, from).into(), a.into()).then_some(a & mask(to)).into()
            })
        }
        ("sitofp" | "uitofp", Int(from), Float(to)) => {
            Box::new(move |[a, ..]| to.encode_integer(read(a, from)).into())
        }
        ("fptosi" | "fptoui", Float(from), Int(to)) => Box::new(move |[a, ..]| {
            let value = from.decode(a);
            let bits = value as i128 as u64 & mask(to);
            (!value.is_nan() && read(bits, to) == value as i128).then_some(bits).into()
        }),
        ("extf", Float(from), Float(to)) => {
            Box::new(move |[a, ..]| to.encode(from.decode(a)).into())
        }
        ("truncf", Float(from), Float(to)) => {
            let rounding = rounding(op)?;
            Box::new(move |[a, ..]| to.round(from.decode(a), rounding).into())
        }
        ("scaling_extf", Float(from), Float(to)) => {
            let scale = scale(op, to)?;
            Box::new(move |[a, b, _]| scale(b).and_then(|b| to.encode(from.decode(a) * b)).into())
        }
        ("scaling_truncf", Float(from), Float(to)) => {
            let (scale, rounding) = (scale(op, from)?, rounding(op)?);
            Box::new(move |[a, b, _]| {
                let quotient = scale(b).and_then(|b| from.encode(from.decode(a) / b));
                quotient.and_then(|bits| to.round(from.decode(bits), rounding)).into()
            })
        }
        _ => return None,
    })
}

fn rounding(op: &Signature<'_>) -> Option<Rounding> {
    use Rounding::{Down, NearestAway, NearestEven, TowardZero, Up};
    [NearestEven, Down, Up, TowardZero, NearestAway].get(op.variant as usize).copied()
}

/// Reads the second operand as a power of two in the format `wide`.
fn scale(op: &Signature<'_>, wide: Format) -> Option<impl Fn(u64) -> Option<f64> + use<>> {
    let (given, powers) = (op.operands[1].format().ok()?, Format::named("f8E8M0FNU")?);
    Some(move |bits| {
        let power = powers.decode(powers.encode(given.decode(bits))?);
        Some(wide.decode(wide.encode(power)?))
    })
}
