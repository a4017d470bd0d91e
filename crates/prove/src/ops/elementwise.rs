//! Scalar ops, applied to scalars or to each element of tensors and vectors.

use kerf_ir::Op;

use super::{Results, float, integer, one};
use crate::data::{Data, Gap, Kind, Number, Result, cover, is_grid};
use crate::encoder::Encoder;
use crate::term::{Int, Range};

/// The attributes that the encodings take into account.
const UNDERSTOOD: [&str; 6] =
    ["fastmath", "isExact", "overflowFlags", "pred", "predicate", "roundingmode"];

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    if op.is("arith.select")
        && op.operand(0).ty().is_int_or_index()
        && op.result(0).ty() != op.result(0).ty().element()
    {
        return select_whole(encoder, operands);
    }
    // Nothing is known about the elements of an unranked tensor or a scalable vector.
    let mut typed = operands.iter().zip(op.operands());
    cover(typed.all(|(data, value)| data.tensor().is_ok() || value.ty() == value.ty().element()))?;
    let Some(first) = operands.iter().find_map(|it| it.tensor().ok()) else {
        let numbers = operands.iter().map(Data::number).collect::<Result<Vec<_>>>()?;
        cover(!op.result_types().into_iter().any(is_grid))?;
        return (0..op.result_count())
            .map(|result| Ok(scalar(encoder, op, result, &numbers)?.into()))
            .collect();
    };
    for other in operands.iter().flat_map(Data::shape) {
        encoder.require(encoder.terms.equal(other, &first.shape));
    }
    let result = |result: usize| {
        let operands = operands.to_vec();
        let element = move |encoder: &mut Encoder<'a>, index: &[Int<'a>]| {
            let numbers = operands
                .iter()
                .map(|it| it.number().or_else(|_| encoder.read(&it.tensor()?, index)));
            let numbers = numbers.collect::<Result<Vec<_>>>()?;
            scalar(encoder, op, result, &numbers)
        };
        Ok(encoder.define(first.shape.clone(), element)?.into())
    };
    (0..op.result_count()).map(result).collect()
}

/// `arith.select` with one condition for all elements.
fn select_whole<'a>(encoder: &mut Encoder<'a>, operands: &[Data<'a>]) -> Results<'a> {
    let (condition, have_one_shape) =
        (operands[0].number()?, encoder.terms.equal(operands[1].shape()?, operands[2].shape()?));
    match encoder.merge(condition.value.equals(-1), &operands[1], &operands[2])? {
        Data::Tensor(chosen) if !condition.is_defined.is_true() => {
            encoder.require(condition.is_defined | have_one_shape);
            let shape = chosen.shape.clone();
            one(encoder.define(shape, move |encoder, index| {
                Ok(encoder.read(&chosen, index)?.provided(condition.is_defined))
            })?)
        }
        chosen => {
            encoder.require(condition.is_defined);
            one(chosen)
        }
    }
}

/// Result number `result` of an op on numbers.
fn scalar<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    result: usize,
    operands: &[Number<'a>],
) -> Result<'a, Number<'a>> {
    if let ("arith.select", &[condition, yes, no]) = (op.name(), operands) {
        return Ok(
            Number::choose(condition.value.equals(-1), yes, no).provided(condition.is_defined)
        );
    }
    let (terms, kind) = (encoder.terms, Kind::of(op.result(result).ty().element()));
    let discardable = op.discardable_attributes();
    let mut attributes = op.attributes();
    attributes.retain(|it| !discardable.contains(it));
    let is_plain = attributes.iter().all(|(name, _)| UNDERSTOOD.contains(name))
        && operands.iter().map(|it| it.kind).chain([kind]).all(|kind| kind != Kind::Other);
    let exact = match operands {
        _ if !is_plain => None,
        [first] if op.name().ends_with(".bitcast") => Some(Number::new(kind, first.value)),
        _ if float::is_relaxed(op) && encoder.symbols.has_relaxed_floats => None,
        _ => integer::encode(encoder, op, result, kind, operands)
            .or_else(|| float::encode(encoder, op, kind, operands)),
    };
    let number = match exact {
        Some(number) => number,
        None if integer::divides(op) || op.region_count() > 0 => return Err(Gap::not_covered()),
        // All that is known about the rest is that they are functions, and raise no error.
        None => {
            let types: Vec<_> =
                op.operands().into_iter().chain(op.results()).map(|it| it.ty().element()).collect();
            let name = format!("{} {result} {attributes:?} {types:?}", op.name());
            cover(!name.contains("dense_resource<"))?;
            let values: Vec<_> = operands.iter().map(|it| it.value).collect();
            let is_defined = terms
                .function(&format!("{name} is defined"), Range::unsigned(1), &values)
                .equals(1);
            let never_poisons = is_plain && matches!(kind, Kind::Float(_));
            Number::new(kind, terms.function(&name, kind.range(), &values))
                .provided(terms.truth(never_poisons) | is_defined)
        }
    };
    let promises = float::promises(op, operands.iter().chain([&number]));
    Ok(number.provided(terms.all(operands.iter().map(|it| it.is_defined).chain(promises))))
}
