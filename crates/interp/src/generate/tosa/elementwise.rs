//! Elementwise ops.

use super::operands::bounds;
use super::values::{FLOATS, I8, I16, INTEGERS};
use crate::generate::Generator;
use crate::generate::types::{BOOL, Element, I32, I64, Tensor};

/// The shape of an operand that broadcasts with `source`.
fn partner_shape(g: &mut Generator, source: &Tensor) -> Vec<i64> {
    let mut vary = |&extent: &i64| match extent {
        1 if g.chance(25) => g.rng.i64(2..4),
        _ if g.chance(20) => 1,
        _ => extent,
    };
    source.ty.shape.iter().map(&mut vary).collect()
}

fn partner(g: &mut Generator, source: &Tensor) -> Tensor {
    let shape = partner_shape(g, source);
    g.operand(source.ty.element, &shape)
}

/// The source and another operand, in either order.
fn pair(g: &mut Generator, source: Tensor) -> [Tensor; 2] {
    let other = partner(g, &source);
    if g.chance(35) { [other, source] } else { [source, other] }
}

fn broadcast_shape(operands: &[Tensor]) -> Vec<i64> {
    let widest = |axis: usize| operands.iter().map(|it| it.ty.shape[axis]).fold(1, i64::max);
    (0..operands[0].ty.rank()).map(widest).collect()
}

fn broadcast(
    g: &mut Generator,
    name: &str,
    all: &[Tensor],
    attributes: &str,
    result: Element,
) -> Tensor {
    let operands: Vec<_> = all.iter().map(Tensor::operand).collect();
    g.tosa(name, &operands, attributes, result, &broadcast_shape(all))
}

fn binary(g: &mut Generator, name: &str, operands: [Tensor; 2], attributes: &str) -> Tensor {
    broadcast(g, name, &operands, attributes, operands[0].ty.element)
}

fn unary(g: &mut Generator, name: &str, source: &Tensor) -> Tensor {
    g.alike(name, &[source], "", source.ty.element)
}

pub(super) fn number(g: &mut Generator, source: Tensor) -> Tensor {
    let is_float = source.ty.element.is_float();
    g.as_one_of(source, if is_float { FLOATS } else { INTEGERS })
}

pub(super) fn of_floats(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.as_one_of(source, FLOATS);
    let names = "abs ceil cos erf exp floor log pow reciprocal rsqrt sigmoid sin tanh";
    match g.pick(&names.split(' ').collect::<Vec<_>>()) {
        "pow" => {
            let base = if g.chance(70) { unary(g, "abs", &source) } else { source };
            let exponent = partner(g, &base);
            binary(g, "pow", [base, exponent], "")
        }
        name => unary(g, name, &source),
    }
}

pub(super) fn arithmetic(g: &mut Generator, source: Tensor) -> Tensor {
    let source = number(g, source);
    let (element, name) = (source.ty.element, g.pick(&["add", "add", "sub", "sub", "abs"]));
    let (least, greatest) = element.range().into_inner();
    if name == "abs" {
        let source = g.tame(source, greatest);
        return unary(g, name, &source);
    }
    let mut operands = pair(g, source);
    if name == "sub" && least == 0 {
        operands[0] = binary(g, "maximum", operands.clone(), "");
    } else {
        operands = operands.map(|operand| g.tame(operand, greatest / 2));
    }
    binary(g, name, operands, "")
}

pub(super) fn bitwise(g: &mut Generator, source: Tensor) -> Tensor {
    let is_logical = source.ty.element == BOOL || g.chance(30);
    let source = g.as_one_of(source, if is_logical { &[BOOL] } else { INTEGERS });
    let family = if is_logical && g.chance(85) { "logical" } else { "bitwise" };
    match g.pick(&["and", "or", "xor", "not", "clz"]) {
        "clz" if !is_logical => unary(g, "clz", &source),
        "not" | "clz" => unary(g, &format!("{family}_not"), &source),
        name => {
            let operands = pair(g, source);
            binary(g, &format!("{family}_{name}"), operands, "")
        }
    }
}

pub(super) fn shift(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.as_one_of(source, INTEGERS);
    let (element, shape) = (source.ty.element, partner_shape(g, &source));
    let distance = g.bounded(element, &shape, 0..=i128::from(element.bits()) - 1);
    let (name, attributes) = g.pick(&[
        ("logical_left_shift", ""),
        ("logical_right_shift", ""),
        ("arithmetic_right_shift", "round = false"),
        ("arithmetic_right_shift", "round = true"),
    ]);
    binary(g, name, [source, distance], attributes)
}

pub(super) fn divide(g: &mut Generator, source: Tensor) -> Tensor {
    let source = g.as_one_of(source, &[I32, I32, I64]);
    let (least, greatest) = source.ty.element.range().into_inner();
    let divisors = g.pick(&[1..=1, 1..=9, -9..=-2, 1..=greatest, least..=-2]);
    let shape = partner_shape(g, &source);
    let divisor = g.bounded(source.ty.element, &shape, divisors);
    binary(g, "intdiv", [source, divisor], "")
}

pub(super) fn multiply(g: &mut Generator, source: Tensor) -> Tensor {
    let source = number(g, source);
    let element = source.ty.element;
    let mut factors = pair(g, source);
    let least = if element == I32 && g.chance(60) { g.rng.i128(1..40) } else { 0 };
    if (1..32).contains(&least) {
        factors[0] = g.tame(factors[0].clone(), (1 << least) - 1);
    }
    let shift = g.bounded(I8, &[1], least..=if least == 0 { 0 } else { least + 4 });
    let result = match element {
        I8 | I16 if g.chance(85) => I32,
        Element::Unsigned(8 | 16) => g.pick(&[I32, Element::Unsigned(32)]),
        _ => element,
    };
    let operands = [factors[0].operand(), factors[1].operand(), shift.operand()];
    g.tosa("mul", &operands, "", result, &broadcast_shape(&factors))
}

pub(super) fn negate(g: &mut Generator, source: Tensor) -> Tensor {
    let mut source = number(g, source);
    let element = source.ty.element;
    if element.bits() >= 32 {
        source = g.tame(source, *element.range().end());
    }
    let (input, output) = (g.zero_point(element), g.zero_point(element));
    g.alike("negate", &[&source, &input, &output], "", element)
}

pub(super) fn extreme(g: &mut Generator, source: Tensor) -> Tensor {
    let (operands, name, mode) = (pair(g, source), g.pick(&["maximum", "minimum"]), g.nan_mode());
    binary(g, name, operands, mode)
}

pub(super) fn clamp(g: &mut Generator, source: Tensor) -> Tensor {
    let element = source.ty.element;
    let [least, greatest] = if element.is_float() {
        let huge = element.format().greatest();
        // A format without infinity would take it for NaN.
        let far = if element.bits() > 8 { g.pick(&[huge, f64::INFINITY]) } else { huge };
        let [a, b] = [-far, far].map(|far| match g.rng.u8(..5) {
            0 => far,
            1 => 0.0,
            _ => g.moderate_float(),
        });
        [a.min(b), a.max(b)].map(|bound| element.real(bound))
    } else {
        let [a, b] = [(); 2].map(|()| g.integer_in(&element.range()));
        [a.min(b), a.max(b)].map(|bound| element.whole(bound))
    };
    let attributes = format!("{}, {}", bounds(element, &least, &greatest), g.nan_mode());
    g.alike("clamp", &[&source], &attributes, element)
}

pub(super) fn compare(g: &mut Generator, source: Tensor) -> Tensor {
    let (operands, name) = (pair(g, source), g.pick(&["equal", "greater", "greater_equal"]));
    broadcast(g, name, &operands, "", BOOL)
}

pub(super) fn select(g: &mut Generator, source: Tensor) -> Tensor {
    let [yes, no] = pair(g, source);
    let condition = if g.chance(40) {
        let name = g.pick(&["greater", "greater_equal"]);
        broadcast(g, name, &[yes.clone(), no.clone()], "", BOOL)
    } else {
        let whole = broadcast_shape(&[yes.clone(), no.clone()]);
        let shape: Vec<_> =
            whole.iter().map(|&extent| if g.chance(25) { 1 } else { extent }).collect();
        g.operand(BOOL, &shape)
    };
    let condition = if g.chance(20) { unary(g, "logical_not", &condition) } else { condition };
    let element = yes.ty.element;
    broadcast(g, "select", &[condition, yes, no], "", element)
}

pub(super) fn cast(g: &mut Generator, mut source: Tensor) -> Tensor {
    let element = g.any_tosa_element();
    if source.ty.element.is_float() && !element.is_float() && element != BOOL {
        // A NaN has no integer, so it becomes the other operand.
        let (ty, ones) = (source.ty.element, vec![1; source.ty.rank()]);
        let floor = g.tosa_constant(ty, &ones, &ty.real(-ty.format().greatest()));
        source = binary(g, "maximum", [source, floor], "nan_mode = IGNORE");
    }
    g.alike("cast", &[&source], "", element)
}
