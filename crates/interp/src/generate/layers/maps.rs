//! Generics that map or reduce elements, and the arithmetic in them.

use super::shapes::{empty, filled, sizes};
use crate::generate::Generator;
use crate::generate::structured::{Indexed, UNIT};
use crate::generate::types::{BOOL, Element, Number, Size, Tensor};

/// An operand with one dimension for each loop.
pub(super) fn whole(tensor: &Tensor) -> Indexed {
    (tensor.clone(), (0..tensor.ty.rank()).collect())
}

/// A tensor of these sizes, each element of which `body` makes from one of each input.
pub(super) fn tabulate(
    g: &mut Generator,
    (element, sizes): (Element, &[Size]),
    inputs: Vec<Indexed>,
    body: impl FnOnce(&mut Generator, &[Number]) -> Number,
) -> Tensor {
    let output = whole(&empty(g, element, sizes));
    g.generic(sizes.len(), (inputs, vec![output]), |g, scalars| vec![body(g, scalars)]).remove(0)
}

/// The same with the sizes of `x`, whose element comes first.
pub(super) fn map_to(
    g: &mut Generator,
    element: Element,
    (x, others): (&Tensor, &[Indexed]),
    body: impl FnOnce(&mut Generator, &[Number]) -> Number,
) -> Tensor {
    let sizes = sizes(g, x);
    tabulate(g, (element, &sizes), [&[whole(x)], others].concat(), body)
}

pub(super) fn map(
    g: &mut Generator,
    x: &Tensor,
    body: impl FnOnce(&mut Generator, &Number) -> Number,
) -> Tensor {
    map_to(g, x.ty.element, (x, &[]), |g, scalars| body(g, &scalars[0]))
}

/// Applies a binary op of `arith` to each element of `x` and one of `other`.
pub(super) fn combine(g: &mut Generator, op: &str, x: &Tensor, other: Indexed) -> Tensor {
    map_to(g, x.ty.element, (x, &[other]), |g, scalars| arith(g, op, &scalars[0], &scalars[1]))
}

/// Sums over some dimensions, which stay with an extent of 1. The sums are indexed like `x`.
pub(super) fn sum(g: &mut Generator, x: &Tensor, dims: &[usize]) -> Indexed {
    let (mut sizes, (_, mut loops)) = (sizes(g, x), whole(x));
    dims.iter().for_each(|&dim| (sizes[dim], loops[dim]) = (Size::fixed(1), UNIT));
    let zero = constant(g, 0.0, x.ty.element);
    let start = (filled(g, x.ty.element, &sizes, &zero.name), loops.clone());
    let add = |g: &mut Generator, it: &[Number]| vec![arith(g, "addf", &it[0], &it[1])];
    (g.generic(sizes.len(), (vec![whole(x)], vec![start]), add).remove(0), loops)
}

/// The mean over some dimensions, as [`sum`] gives it. Of a dynamic extent it takes the example's.
pub(super) fn mean(g: &mut Generator, x: &Tensor, dims: &[usize]) -> Indexed {
    let (sums, loops) = sum(g, x, dims);
    (map(g, &sums, |g, sum| with(g, "divf", sum, x.ty.select(dims).count() as f64)), loops)
}

pub(super) fn constant(g: &mut Generator, value: f64, element: Element) -> Number {
    let literal = match element.bits() {
        _ if !element.is_float() => (value as i64).to_string(),
        32 if value.is_infinite() => format!("{:#X}", (value as f32).to_bits()),
        _ if value.is_infinite() => format!("{:#X}", value.to_bits()),
        _ => format!("{value:.6e}"),
    };
    g.constant(&literal, element)
}

pub(super) fn arith(g: &mut Generator, op: &str, a: &Number, b: &Number) -> Number {
    let name = g.op(format!("arith.{op} {}, {} : {}", a.name, b.name, a.element));
    Number { name, element: a.element }
}

/// A binary op whose second operand is a constant.
pub(super) fn with(g: &mut Generator, op: &str, x: &Number, value: f64) -> Number {
    let value = constant(g, value, x.element);
    arith(g, op, x, &value)
}

pub(super) fn math(g: &mut Generator, op: &str, x: &Number) -> Number {
    Number { name: g.op(format!("math.{op} {} : {}", x.name, x.element)), element: x.element }
}

pub(super) fn power(g: &mut Generator, x: &Number, exponent: i64) -> Number {
    let ty = Element::Int(g.pick(&[64, 64, 32]));
    let exponent = constant(g, exponent as f64, ty).name;
    let name = g.op(format!("math.fpowi {}, {exponent} : {}, {ty}", x.name, x.element));
    Number { name, element: x.element }
}

/// `comparison` is an op of `arith` and its predicate, such as `cmpf ogt,`.
pub(super) fn compare(g: &mut Generator, comparison: &str, a: &Number, b: &Number) -> Number {
    Number { element: BOOL, ..arith(g, comparison, a, b) }
}

pub(super) fn select(g: &mut Generator, condition: &Number, yes: &Number, no: &Number) -> Number {
    arith(g, &format!("select {},", condition.name), yes, no)
}

/// Converts each element with an op of `arith`.
pub(super) fn convert(g: &mut Generator, op: &str, x: &Tensor, element: Element) -> Tensor {
    map_to(g, element, (x, &[]), |g, scalars| g.cast_number(op, &scalars[0], element))
}
