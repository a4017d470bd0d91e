//! `tosa.cast`.

use kerf_ir::Op;

use super::elementwise::each;
use super::number::{Integer, Kind, Whole};
use crate::data::{Element, Format, Scalar};
use crate::fault::Result;
use crate::ops::Action;
use crate::scalar::{ScalarOp, Signature};

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let (source, result) = (op.operand(0).ty(), op.result(0).ty());
    let conversion = match (Kind::of(source)?, Kind::of(result)?) {
        (Kind::Int(from), Kind::Int(to)) => {
            let keep =
                move |value: i128| if to == Integer::BOOL { (value != 0).into() } else { value };
            return Ok(each(move |[a, ..], _| Ok(to.write(from.read(a).map(keep)))));
        }
        (Kind::Float(from), Kind::Int(to)) => {
            return Ok(each(move |[a, ..], _| Ok(to.write(to_integer(a, from, to)))));
        }
        (Kind::Int(from), Kind::Float(_)) if from.is_signed => "sitofp",
        (Kind::Int(_), Kind::Float(_)) => "uitofp",
        (Kind::Float(_), Kind::Float(_)) => "truncf",
    };
    let signature = Signature::plain(conversion, 1, Element::of(source)?);
    let convert = ScalarOp::new(&Signature { result: Element::of(result)?, ..signature })?;
    Ok(each(move |operands, error_bound| convert.apply(operands, error_bound)))
}

/// Rounds ties to even and saturates. NaN is true as a boolean, and else unpredictable.
fn to_integer(scalar: Scalar, from: Format, to: Integer) -> Whole {
    let convert = |value: f64| match to {
        Integer::BOOL => (value != 0.0).into(),
        _ => (value.round_ties_even() as i128).clamp(to.least(), to.greatest()),
    };
    let (value, error_bound) = (from.decode(scalar.bits), f64::from(scalar.error_bound));
    let (low, high) = (value - error_bound, value + error_bound);
    let is_zero = value == 0.0 && scalar.error_bound < f32::MIN_POSITIVE;
    let is_settled = error_bound.is_finite()
        && [low, high, if low < 0.0 && high > 0.0 { 0.0 } else { value }]
            .iter()
            .all(|&other| convert(other) == convert(value));
    let is_predictable = !value.is_nan() || to == Integer::BOOL;
    Whole::derived(convert(value), &[scalar]).require(is_predictable && (is_zero || is_settled))
}
