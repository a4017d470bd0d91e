//! The numbers in which layers multiply, and the conversions on the way in and out.

use super::maps::{arith, combine, constant, convert, map_to, math, with};
use super::shapes::{empty, filled};
use super::weights::{self, parameter, random};
use super::{Features, I8};
use crate::generate::Generator;
use crate::generate::structured::Indexed;
use crate::generate::types::{Element, I32, I64, Number, Size, Tensor, list};

/// How a network holds its weights.
#[derive(Clone, Copy)]
pub(super) enum Precision {
    Full,
    /// They are of this type, and become floats before a product.
    Narrow(Element),
    /// They are bytes, and so are the features that they multiply.
    Integer,
}

impl Precision {
    pub fn any(g: &mut Generator) -> Self {
        g.pick_weighted(&[
            (12, Self::Full),
            (1, Self::Narrow(Element::Float("f16", 16))),
            (1, Self::Narrow(Element::Float("bf16", 16))),
            (2, Self::Narrow(I8)),
            (6, Self::Integer),
        ])
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer)
    }
}

/// One layer's sums of products, from its input to its output.
pub(super) struct Product {
    precision: Precision,
    /// The input as the op takes it.
    pub input: Tensor,
    /// The element of the input that stands for zero.
    pub zero: String,
    /// Those of the input and of the weights, if the op subtracts them itself.
    zero_points: Option<[String; 2]>,
    sum: Element,
}

impl Product {
    /// `has_quantized_op` says whether there is a form of the op that takes zero points.
    pub fn new(
        g: &mut Generator,
        precision: Precision,
        x: &Tensor,
        has_quantized_op: bool,
    ) -> Self {
        let (mut input, mut zero_points, mut sum) = (x.clone(), None, I32);
        if !precision.is_integer() {
            (input, sum) = (dequantized(g, x), g.element);
        } else {
            let is_unsigned = g.chance(50);
            if x.ty.element != I8 {
                input = quantize(g, x, is_unsigned);
            }
            if has_quantized_op && g.chance(30) {
                let points = [(); 2].map(|()| scalar_zero_point(g));
                let zero = g.cast_number("trunci", &points[0], I8).name;
                zero_points = Some(points.map(|point| point.name));
                return Self { precision, input, zero, zero_points, sum };
            } else if g.chance(85) {
                input = centered(g, &input, is_unsigned, None);
                sum = g.pick(&[I32, I64]);
            }
        }
        let zero = constant(g, 0.0, input.ty.element).name;
        Self { precision, input, zero, zero_points, sum }
    }

    pub fn is_quantized_op(&self) -> bool {
        self.zero_points.is_some()
    }

    /// Weights as the op takes them, whose filters lie along `axis`. Floats are small enough that
    /// sums of `depth` products stay near 1.
    pub fn weights(&self, g: &mut Generator, shape: &[i64], axis: usize, depth: i64) -> Tensor {
        let (float, size) = (g.element, 1.5 / (depth as f64).sqrt());
        let bytes = |g: &mut Generator| parameter(g, I8, shape, -128.0..128.0);
        match self.precision {
            Precision::Full => parameter(g, float, shape, -size..size),
            Precision::Narrow(I8) => {
                let (bytes, is_unsigned) = (bytes(g), g.chance(20));
                let weights = match is_unsigned || g.chance(40) {
                    true => centered(g, &bytes, is_unsigned, Some(axis)),
                    false => bytes,
                };
                rescaled(g, &weights, axis, size / 128.0)
            }
            Precision::Narrow(narrow) => {
                let weights = parameter(g, narrow, shape, -size..size);
                convert(g, "extf", &weights, float)
            }
            Precision::Integer if self.input.ty.element == I8 => bytes(g),
            Precision::Integer => {
                let (bytes, is_unsigned) = (bytes(g), g.chance(20));
                centered(g, &bytes, is_unsigned, Some(axis))
            }
        }
    }

    /// Writes the op `head`, with a result of these sizes whose filters lie along `axes`.
    pub fn apply(
        &self,
        g: &mut Generator,
        head: &str,
        factors: [&Tensor; 2],
        (sizes, axes): (&[Size], &[usize]),
    ) -> Tensor {
        let start = self.start(g, sizes, axes);
        let points = self.zero_points.iter().flatten();
        let names = factors.iter().map(|it| &it.name).chain(points.clone());
        let types = factors.iter().map(|it| it.ty.to_string()).chain(points.map(|_| "i32".into()));
        let (names, types) = (list(names), list(types));
        g.typed(format!("linalg.{head} ins({names} : {types}) outs({start}) ->"), start.ty)
    }

    /// What the sums start from: zeros, a bias or any tensor.
    fn start(&self, g: &mut Generator, sizes: &[Size], axes: &[usize]) -> Tensor {
        match g.rng.u8(..10) {
            0..5 => {
                let zero = constant(g, 0.0, self.sum);
                filled(g, self.sum, sizes, &zero.name)
            }
            5..9 => {
                let shape: Vec<_> = axes.iter().map(|&axis| sizes[axis].value).collect();
                let (bias, empty) = (weights::bias(g, self.sum, &shape), empty(g, self.sum, sizes));
                let added = list((0..sizes.len()).filter(|dim| !axes.contains(dim)));
                let text =
                    format!("linalg.broadcast ins({bias}) outs({empty}) dimensions = [{added}]");
                Tensor::new(g.op(text), empty.ty)
            }
            _ => weights::any(g, self.sum, sizes),
        }
    }

    /// Turns sums of `depth` products into floats, or requantizes them.
    pub fn finish(&self, g: &mut Generator, sums: Features, depth: i64) -> Features {
        if !self.precision.is_integer() {
            return sums;
        }
        let mut tensor = sums.tensor.clone();
        if self.sum == I64 && g.chance(80) {
            tensor = convert(g, "trunci", &tensor, I32);
        }
        if g.chance(25) {
            let bias = weights::bias(g, tensor.ty.element, &[sums.channels()]);
            tensor = combine(g, "addi", &tensor, (bias, vec![sums.axis]));
        }
        // The integers are exact, so that they show what a rounded result could hide.
        if g.chance(15) {
            g.leave(&tensor.name, &tensor.ty);
        }
        let scale = 1.0 / (5000.0 * (depth as f64).sqrt());
        if g.chance(15) {
            return sums.with(shifted(g, &tensor, sums.axis, 40.0 * scale));
        }
        let floats = rescaled(g, &tensor, sums.axis, scale);
        let is_unsigned = g.chance(50);
        sums.with(if g.chance(25) { quantize(g, &floats, is_unsigned) } else { floats })
    }
}

/// Floats for features of either kind.
pub(super) fn dequantized(g: &mut Generator, x: &Tensor) -> Tensor {
    if x.ty.element != I8 {
        return x.clone();
    }
    let (is_unsigned, float) = (g.chance(50), g.element);
    let centered = centered(g, x, is_unsigned, None);
    map_to(g, float, (&centered, &[]), |g, scalars| {
        let value = g.cast_number("sitofp", &scalars[0], float);
        with(g, "mulf", &value, 0.02)
    })
}

fn quantize(g: &mut Generator, x: &Tensor, is_unsigned: bool) -> Tensor {
    let (least, op) = if is_unsigned { (0.0, "fptoui") } else { (-128.0, "fptosi") };
    let (scale, zero) = (g.pick(&[0.03125, 0.021, 0.1]), least + g.pick(&[128.0, 128.0, 97.0]));
    map_to(g, I8, (x, &[]), |g, scalars| {
        let steps = with(g, "divf", &scalars[0], scale);
        let rounded = math(g, "roundeven", &steps);
        let steps = [("addf", zero), ("maximumf", least), ("minimumf", least + 255.0)];
        let clamped = steps.iter().fold(rounded, |x, &(op, value)| with(g, op, &x, value));
        g.cast_number(op, &clamped, I8)
    })
}

/// One byte, or one for each index of `axis`, which may be known only at run time.
fn zero_point(g: &mut Generator, shape: &[i64], axis: Option<usize>) -> Indexed {
    let dims: Vec<_> = axis.filter(|_| g.chance(50)).into_iter().collect();
    let shape: Vec<_> = dims.iter().map(|&dim| shape[dim]).collect();
    let point = match g.rng.u8(..10) {
        0..3 if axis.is_none() => weights::any(g, I8, &[]),
        0..5 => parameter(g, I8, &shape, -128.0..128.0),
        5..8 => random(g, I8, &shape, -3.0..4.0),
        _ => random(g, I8, &shape, 0.0..1.0),
    };
    (point, dims)
}

fn scalar_zero_point(g: &mut Generator) -> Number {
    let (point, _) = zero_point(g, &[], None);
    let name = g.op(format!("tensor.extract {}[] : {}", point.name, point.ty));
    g.cast_number("extsi", &Number { name, element: I8 }, I32)
}

/// Bytes as `i32`, less their zero point.
fn centered(g: &mut Generator, bytes: &Tensor, is_unsigned: bool, axis: Option<usize>) -> Tensor {
    let op = if is_unsigned { "extui" } else { "extsi" };
    let wide = convert(g, op, bytes, I32);
    if g.chance(15) {
        return wide;
    }
    let point = zero_point(g, &bytes.ty.shape, axis);
    map_to(g, I32, (&wide, &[point]), |g, scalars| {
        let point = g.cast_number(op, &scalars[1], I32);
        arith(g, "subi", &scalars[0], &point)
    })
}

/// Integers as floats, times about `scale`, which may differ along `axis`.
fn rescaled(g: &mut Generator, x: &Tensor, axis: usize, scale: f64) -> Tensor {
    let (float, dims) = (g.element, if g.chance(60) { vec![axis] } else { Vec::new() });
    let scales = random(g, float, &x.ty.select(&dims).shape, 0.5 * scale..1.5 * scale);
    let floats = convert(g, "sitofp", x, float);
    combine(g, "mulf", &floats, (scales, dims))
}

/// Sums as bytes, by a multiplier in fixed point for each index of `axis`.
fn shifted(g: &mut Generator, sums: &Tensor, axis: usize, scale: f64) -> Tensor {
    const SHIFT: f64 = 30.0;
    let scale = scale * SHIFT.exp2();
    let multipliers = random(g, I64, &[sums.ty.shape[axis]], 0.5 * scale..1.5 * scale);
    map_to(g, I8, (sums, &[(multipliers, vec![axis])]), |g, scalars| {
        let sum = match scalars[0].element {
            I64 => scalars[0].clone(),
            _ => g.cast_number("extsi", &scalars[0], I64),
        };
        let product = arith(g, "muli", &sum, &scalars[1]);
        let half = (SHIFT - 1.0).exp2();
        let steps = [("addi", half), ("shrsi", SHIFT), ("maxsi", -128.0), ("minsi", 127.0)];
        let clamped = steps.iter().fold(product, |x, &(op, value)| with(g, op, &x, value));
        g.cast_number("trunci", &clamped, I8)
    })
}
