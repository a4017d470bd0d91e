//! Constants.

use std::rc::Rc;

use kerf_ir::{Attribute, Op};

use super::{Results, one};
use crate::data::{Data, Gap, Kind, Number, Result, Tensor, cover, dense_strides, position};
use crate::encoder::Encoder;
use crate::term::Int;

/// The solver is told what a constant of up to this size holds at an index that is not known.
const MAX_LISTED: usize = 4096;
/// The most elements of a constant that can only be read one by one, such as a sparse one.
const MAX_SPARSE: i64 = 1 << 20;

pub(super) fn encode<'a>(encoder: &mut Encoder<'a>, op: Op<'a>, _: &[Data<'a>]) -> Results<'a> {
    let (terms, ty) = (encoder.terms, op.result(0).ty());
    let kind = Kind::of(ty.element());
    cover(
        !ty.is_memref()
            && !ty.has_scalable_axis()
            && (ty == ty.element() || ty.static_shape().is_some()),
    )?;
    let shape =
        ty.static_shape().map(|shape| shape.iter().map(|&extent| terms.number(extent)).collect());
    if op.is("ub.poison") {
        cover(ty.element() == ty.element().element())?;
        let poison = Number::undefined(kind, terms);
        return shape.map_or(one(poison), |shape| one(encoder.filled(shape, poison)?));
    }
    let value = op.attribute("value").ok_or_else(Gap::not_covered)?;
    match shape {
        Some(shape) => one(tensor(encoder, value, kind, shape)?),
        None if kind != Kind::Other => one(Number::new(
            kind,
            terms.number(value.to_bits().ok_or_else(Gap::not_covered)?).wrap(kind.bits()),
        )),
        // Any other number is only known by its spelling.
        None => one(Number::new(kind, terms.function(&format!("{value} {ty}"), kind.range(), &[]))),
    }
}

/// The elements of a constant, in row-major order, as a tensor of any shape that has as many.
pub(super) fn tensor<'a>(
    encoder: &mut Encoder<'a>,
    value: Attribute<'a>,
    kind: Kind,
    shape: Vec<Int<'a>>,
) -> Result<'a, Tensor<'a>> {
    cover(kind != Kind::Other)?;
    let (terms, bits) = (encoder.terms, bits(value).ok_or_else(Gap::not_covered)?);
    let number = move |bits: u64| terms.number(bits).wrap(kind.bits());
    if bits.iter().all(|&it| it == bits[0]) {
        return encoder
            .filled(shape, Number::new(kind, number(bits.first().copied().unwrap_or(0))));
    }
    let (strides, unlisted) = (dense_strides(&shape), terms.new_symbol(kind.range()));
    encoder.define(shape, move |_, index| {
        let at = position(terms.number(0), index, &strides);
        let value = match at.known() {
            None if bits.len() > MAX_LISTED => terms.apply(unlisted, &[at]),
            _ => pick(at, 0..bits.len(), &|at| number(bits[at]), &|first_half, a, b| {
                first_half.choose(a, b)
            }),
        };
        Ok(Number::new(kind, value))
    })
}

/// The item with number `at`, by halving a range that is not empty.
pub(super) fn pick<'a, T>(
    at: Int<'a>,
    all: std::ops::Range<usize>,
    item: &dyn Fn(usize) -> T,
    choose: &dyn Fn(crate::term::Bool<'a>, T, T) -> T,
) -> T {
    let middle = all.start.midpoint(all.end);
    let half = |half| pick(at, half, item, choose);
    match at.less(middle as i64) {
        _ if all.len() == 1 => item(all.start),
        is_first if is_first.is_true() => half(all.start..middle),
        is_first if is_first.known().is_some() => half(middle..all.end),
        is_first => choose(is_first, half(all.start..middle), half(middle..all.end)),
    }
}

/// Those of all elements, or of one that stands for all.
fn bits(value: Attribute<'_>) -> Option<Rc<[u64]>> {
    if let Some(elements) = value.elements() {
        let stored = if elements.is_splat() { elements.len().min(1) } else { elements.len() };
        return Some((0..stored).map(|at| elements.bits(at)).collect());
    }
    let (shape, count) =
        (value.ty()?.static_shape()?, value.ty()?.element_count().filter(|&it| it <= MAX_SPARSE)?);
    let element = |number: i64| {
        let coordinate =
            |axis: usize| number / shape[axis + 1..].iter().product::<i64>() % shape[axis];
        value.element(&(0..shape.len()).map(coordinate).collect::<Vec<_>>())?.to_bits()
    };
    (0..count).map(element).collect()
}
