//! What follows a layer, element by element or row by row.

use super::maps::{
    arith, combine, compare, constant, map, map_to, math, mean, power, select, whole, with,
};
use super::precision::dequantized;
use super::shapes::{concat, sizes};
use super::weights::{self, parameter, random};
use super::{Features, I8};
use crate::generate::Generator;
use crate::generate::types::{Number, Tensor};

/// Takes a layer's output, in floats, and its input.
type Epilogue = fn(&mut Generator, &Features, &Features) -> Tensor;

const EPILOGUES: &[(u32, Epilogue)] = &[
    (5, bias),
    (4, batch_norm),
    (10, activation),
    (2, gate),
    (5, residual),
    (2, side_result),
    (2, join),
    (1, layer_norm),
];

/// Up to four epilogues on the output of a layer.
pub(super) fn some(g: &mut Generator, mut y: Features, input: &Features) -> Features {
    if y.tensor.ty.element == I8 && g.chance(70) {
        return y;
    }
    for _ in 0..g.pick(&[0, 1, 1, 2, 2, 3, 4]) {
        y.tensor = dequantized(g, &y.tensor);
        y.tensor = g.pick_weighted(EPILOGUES)(g, &y, input);
    }
    y
}

fn bias(g: &mut Generator, y: &Features, _: &Features) -> Tensor {
    let bias = weights::bias(g, g.element, &[y.channels()]);
    combine(g, "addf", &y.tensor, (bias, vec![y.axis]))
}

fn batch_norm(g: &mut Generator, y: &Features, _: &Features) -> Tensor {
    let (element, shape) = (g.element, [y.channels()]);
    let [mean, scale, shift] = [(); 3].map(|()| parameter(g, element, &shape, -1.5..1.5));
    let variance = random(g, element, &shape, 0.3..2.0);
    let others = [mean, variance, scale, shift].map(|vector| (vector, vec![y.axis]));
    map_to(g, element, (&y.tensor, &others), |g, scalars| {
        let centered = arith(g, "subf", &scalars[0], &scalars[1]);
        let normal = normalize(g, &centered, &scalars[2]);
        let scaled = arith(g, "mulf", &normal, &scalars[3]);
        arith(g, "addf", &scaled, &scalars[4])
    })
}

fn normalize(g: &mut Generator, centered: &Number, variance: &Number) -> Number {
    let variance = with(g, "addf", variance, 1e-5);
    let (root, op) = g.pick(&[("rsqrt", "mulf"), ("sqrt", "divf")]);
    let root = math(g, root, &variance);
    arith(g, op, centered, &root)
}

fn layer_norm(g: &mut Generator, y: &Features, input: &Features) -> Tensor {
    // The variance of very few numbers may be lost in rounding.
    if y.channels() < 4 {
        return bias(g, y, input);
    }
    let means = mean(g, &y.tensor, &[y.axis]);
    let centered = combine(g, "subf", &y.tensor, means);
    let squares = map(g, &centered, |g, x| power(g, x, 2));
    let variances = mean(g, &squares, &[y.axis]);
    map_to(g, g.element, (&centered, &[variances]), |g, it| normalize(g, &it[0], &it[1]))
}

fn activation(g: &mut Generator, y: &Features, _: &Features) -> Tensor {
    let function: fn(&mut Generator, &Number) -> Number = g.pick_weighted(&[
        (6, relu as fn(&mut Generator, &Number) -> Number),
        (2, |g, x| clamp(g, x, 6.0)),
        (2, leaky_relu),
        (1, sigmoid),
        (1, |g, x| math(g, "tanh", x)),
        (2, gelu),
        (2, tanh_gelu),
        (2, small_power),
    ]);
    map(g, &y.tensor, function)
}

/// SiLU or hard swish, in two ops that both read the layer.
fn gate(g: &mut Generator, y: &Features, _: &Features) -> Tensor {
    let gate = map(g, &y.tensor, |g, x| {
        if g.chance(50) {
            return sigmoid(g, x);
        }
        let scaled = with(g, "divf", x, 6.0);
        let shifted = with(g, "addf", &scaled, 0.5);
        clamp(g, &shifted, 1.0)
    });
    combine(g, "mulf", &gate, whole(&y.tensor))
}

fn residual(g: &mut Generator, y: &Features, input: &Features) -> Tensor {
    let other = match input.tensor.ty == y.tensor.ty {
        true => input.tensor.clone(),
        false => {
            let sizes = sizes(g, &y.tensor);
            weights::any(g, g.element, &sizes)
        }
    };
    let (a, b) = if g.chance(50) { (&y.tensor, &other) } else { (&other, &y.tensor) };
    combine(g, "addf", a, whole(b))
}

/// The function also returns the tensor as it is now, and goes on with it.
fn side_result(g: &mut Generator, y: &Features, input: &Features) -> Tensor {
    g.leave(&y.tensor.name, &y.tensor.ty);
    activation(g, y, input)
}

/// More channels: those of the input if it fits, or else others made of the output.
fn join(g: &mut Generator, y: &Features, input: &Features) -> Tensor {
    let mut beside = y.tensor.ty.clone();
    beside.shape[y.axis] = input.channels();
    if y.tensor.ty.count() > g.limit {
        return y.tensor.clone();
    }
    let other =
        if beside == input.tensor.ty { input.tensor.clone() } else { activation(g, y, input) };
    let parts = if g.chance(50) { [&y.tensor, &other] } else { [&other, &y.tensor] };
    concat(g, parts, y.axis)
}

fn relu(g: &mut Generator, x: &Number) -> Number {
    let zero = constant(g, 0.0, x.element);
    if g.chance(30) {
        return arith(g, "maximumf", x, &zero);
    }
    let is_positive = compare(g, "cmpf ugt,", x, &zero);
    select(g, &is_positive, x, &zero)
}

fn clamp(g: &mut Generator, x: &Number, most: f64) -> Number {
    let (positive, most) = (relu(g, x), constant(g, most, x.element));
    let is_above = compare(g, "cmpf ugt,", &positive, &most);
    select(g, &is_above, &most, &positive)
}

fn leaky_relu(g: &mut Generator, x: &Number) -> Number {
    let (zero, leak) = (constant(g, 0.0, x.element), with(g, "mulf", x, 0.1));
    let is_positive = compare(g, "cmpf ogt,", x, &zero);
    select(g, &is_positive, x, &leak)
}

fn sigmoid(g: &mut Generator, x: &Number) -> Number {
    let negated = Number { name: g.op(format!("arith.negf {} : {}", x.name, x.element)), ..*x };
    let (power, one) = (math(g, "exp", &negated), constant(g, 1.0, x.element));
    let sum = arith(g, "addf", &power, &one);
    arith(g, "divf", &one, &sum)
}

fn gelu(g: &mut Generator, x: &Number) -> Number {
    let scaled = with(g, "divf", x, std::f64::consts::SQRT_2);
    let step = math(g, "erf", &scaled);
    switched(g, x, &step)
}

fn tanh_gelu(g: &mut Generator, x: &Number) -> Number {
    let cube = power(g, x, 3);
    let term = with(g, "mulf", &cube, 0.044715);
    let sum = arith(g, "addf", x, &term);
    let scaled = with(g, "mulf", &sum, 0.797885);
    let step = math(g, "tanh", &scaled);
    switched(g, x, &step)
}

/// From 0 to `x`, as `step` goes from −1 to 1.
fn switched(g: &mut Generator, x: &Number, step: &Number) -> Number {
    let (raised, half) = (with(g, "addf", step, 1.0), with(g, "mulf", x, 0.5));
    arith(g, "mulf", &half, &raised)
}

fn small_power(g: &mut Generator, x: &Number) -> Number {
    let exponent = g.pick(&[-2, -1, 0, 1, 2, 2, 3, 3, 4, 5]);
    let raised = power(g, x, exponent);
    // A power of 0 alone would hide the layer.
    if exponent == 0 { arith(g, "addf", x, &raised) } else { raised }
}
