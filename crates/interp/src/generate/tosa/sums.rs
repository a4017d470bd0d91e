//! The ops that combine many elements: convolutions, pools, reductions, `resize` and transforms.

use super::elementwise::number;
use super::operands::arguments;
use super::values::{BF16, BYTES, E4M3, E5M2, F16, FLOATS, I4, I8, I16, I48, Q8, QU8, U8};
use crate::generate::Generator;
use crate::generate::types::{BOOL, Element, F32, I32, I64, Tensor, Type, list};

const FACTORS: &[Element] = &[F32, F32, F32, F16, BF16, E4M3, E5M2, I8, I8, I8, I16, U8, Q8, QU8];

/// The types of the accumulator and of the result of a dot product.
fn accumulator(g: &mut Generator, factor: Element) -> (Element, Element) {
    match factor {
        F16 => (g.pick(&[F16, F32]), F16),
        BF16 | F32 => (F32, factor),
        E4M3 | E5M2 => (F16, F16),
        I16 => (I48, I48),
        _ => (I32, I32),
    }
}

/// How a kernel moves along one dimension.
#[derive(Clone, Copy)]
struct Axis {
    kernel: i64,
    stride: i64,
    dilation: i64,
    pads: [i64; 2],
    result: i64,
}

impl Axis {
    /// One in which whole strides cover the padded input.
    fn sliding(g: &mut Generator, input: i64, is_pool: bool) -> Self {
        loop {
            let (kernel, stride) = (g.pick(&[1, 1, 2, 2, 3, 3, 4]), g.pick(&[1, 1, 2, 3]));
            let dilation = if is_pool { 1 } else { g.pick(&[1, 1, 2]) };
            let most = if is_pool { kernel - 1 } else { 2 };
            let pads = if g.chance(40) { [0; 2] } else { [(); 2].map(|()| g.rng.i64(0..=most)) };
            let travel = input - 1 + pads[0] + pads[1] - (kernel - 1) * dilation;
            if travel >= 0 && travel % stride == 0 {
                return Self { kernel, stride, dilation, pads, result: travel / stride + 1 };
            }
        }
    }

    fn transposed(g: &mut Generator, input: i64) -> Self {
        loop {
            let (kernel, stride) = (g.rng.i64(1..4), g.pick(&[1, 1, 2, 3]));
            let pads = [(); 2].map(|()| if g.chance(40) { 0 } else { g.rng.i64(1 - kernel..3) });
            let result = (input - 1) * stride + pads[0] + pads[1] + kernel;
            if result > 0 {
                return Self { kernel, stride, dilation: 1, pads, result };
            }
        }
    }
}

fn array(name: &str, values: impl IntoIterator<Item = i64>) -> String {
    format!("{name} = array<i64: {}>", list(values))
}

fn stride_and_pad(axes: &[Axis], pad: &str) -> String {
    let strides = array("stride", axes.iter().map(|axis| axis.stride));
    format!("{strides}, {}", array(pad, axes.iter().flat_map(|axis| axis.pads)))
}

fn result_shape(input: &Tensor, extents: impl IntoIterator<Item = i64>, channels: i64) -> Vec<i64> {
    [input.ty.shape[0]].into_iter().chain(extents).chain([channels]).collect()
}

pub(super) fn convolution(g: &mut Generator, source: Tensor) -> Tensor {
    let name = g.pick(&["conv2d", "conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"]);
    let (rank, is_transposed) = (if name == "conv3d" { 5 } else { 4 }, name == "transpose_conv2d");
    let input = g.as_one_of(source, FACTORS);
    let input = g.with_rank(input, rank..=rank);
    let (element, depth, count) = (input.ty.element, input.ty.shape[rank - 1], g.rng.i64(1..4));
    let axis = |&extent: &i64| match is_transposed {
        true => Axis::transposed(g, extent),
        false => Axis::sliding(g, extent, false),
    };
    let axes: Vec<_> = input.ty.shape[1..rank - 1].iter().map(axis).collect();
    let kernel: Vec<_> = axes.iter().map(|axis| axis.kernel).collect();
    let (weights, channels) = match name {
        "depthwise_conv2d" => ([&kernel[..], &[depth, count]].concat(), depth * count),
        _ => ([&[count], &kernel[..], &[depth]].concat(), count),
    };
    let weight = match element {
        I8 | I16 => g.pick(&[I8, I8, I8, I4]),
        QU8 => g.pick(&[Q8, QU8]),
        _ => element,
    };
    let ((accumulator, result), biases) =
        (accumulator(g, element), g.pick(&[1, channels, channels]));
    let bias = g.operand(result, &[biases]);
    let mut filter = g.operand(weight, &weights);
    if is_transposed {
        // MLIR's verifier takes a dynamic kernel's extent for a number.
        let mut ty = filter.ty.clone();
        ty.dynamic[1..3].fill(false);
        filter = g.with_type(filter, &ty);
    }
    let operands =
        [input.clone(), filter, g.tame(bias, 1 << 30), g.zero_point(element), g.zero_point(weight)];
    let geometry = match is_transposed {
        true => stride_and_pad(&axes, "out_pad"),
        false => list([
            stride_and_pad(&axes, "pad"),
            array("dilation", axes.iter().map(|it| it.dilation)),
        ]),
    };
    let shape = result_shape(&input, axes.iter().map(|axis| axis.result), channels);
    let attributes = format!("{geometry}, acc_type = {accumulator}");
    g.tosa(name, &operands.map(|it| it.operand()), &attributes, result, &shape)
}

pub(super) fn matmul(g: &mut Generator, source: Tensor) -> Tensor {
    let left = g.as_one_of(source, FACTORS);
    let left = g.with_rank(left, 3..=3);
    let (element, shape, columns) =
        (left.ty.element, left.ty.shape.clone(), g.pick(&[1, 2, 3, 5, 17]));
    let (right, result) =
        (g.operand(element, &[shape[0], shape[2], columns]), accumulator(g, element).0);
    let operands =
        [left, right, g.zero_point(element), g.zero_point(element)].map(|it| it.operand());
    g.tosa("matmul", &operands, "", result, &[shape[0], shape[1], columns])
}

pub(super) fn pool(g: &mut Generator, source: Tensor) -> Tensor {
    let is_average = g.chance(50);
    let input = if is_average { g.as_one_of(source, FACTORS) } else { source };
    let input = g.with_rank(input, 4..=4);
    let (element, axes) =
        (input.ty.element, [1, 2].map(|it| Axis::sliding(g, input.ty.shape[it], true)));
    let geometry =
        list([array("kernel", axes.map(|axis| axis.kernel)), stride_and_pad(&axes, "pad")]);
    let shape = result_shape(&input, axes.map(|axis| axis.result), input.ty.shape[3]);
    if !is_average {
        let attributes = format!("{geometry}, {}", g.nan_mode());
        return g.tosa("max_pool2d", &[input.operand()], &attributes, element, &shape);
    }
    let accumulator = if element.is_float() { accumulator(g, element).0 } else { I32 };
    let operands = [input, g.zero_point(element), g.zero_point(element)].map(|it| it.operand());
    g.tosa(
        "avg_pool2d",
        &operands,
        &format!("{geometry}, acc_type = {accumulator}"),
        element,
        &shape,
    )
}

pub(super) fn reduce(g: &mut Generator, source: Tensor) -> Tensor {
    let mut input = g.with_rank(source, 1..=5);
    let (axis, mut shape) = (g.rng.usize(..input.ty.rank()), input.ty.shape.clone());
    let length = std::mem::replace(&mut shape[axis], 1);
    let mut attributes = format!("axis = {axis} : i32");
    let name = match input.ty.element {
        BOOL => g.pick(&["all", "any", "all", "any", "max", "min"]),
        _ => g.pick(&["all", "any", "max", "max", "min", "min", "sum", "sum", "sum", "product"]),
    };
    match name {
        "all" | "any" => input = g.as_one_of(input, &[BOOL]),
        "max" | "min" => attributes += &format!(", {}", g.nan_mode()),
        _ => {
            input = number(g, input);
            let greatest = *input.ty.element.range().end();
            input = match name {
                "sum" => g.tame(input, greatest / i128::from(length)),
                // A long product of floats overflows in some order.
                _ if input.ty.element.is_float() && length > 4 => return input,
                _ => input,
            };
        }
    }
    g.tosa(&format!("reduce_{name}"), &[input.operand()], &attributes, input.ty.element, &shape)
}

pub(super) fn argmax(g: &mut Generator, source: Tensor) -> Tensor {
    let input = g.with_rank(source, 1..=5);
    let (axis, mut shape) = (g.rng.usize(..input.ty.rank()), input.ty.shape.clone());
    shape.remove(axis);
    let (attributes, result) =
        (format!("axis = {axis} : i32, {}", g.nan_mode()), g.pick(&[I32, I32, I64]));
    g.tosa("argmax", &[input.operand()], &attributes, result, &shape)
}

/// The scale's two parts, the offset, the border and the extent of the result.
fn resized_axis(g: &mut Generator, input: i64) -> [i64; 5] {
    loop {
        let (unit, step) = (g.pick(&[1, 1, 2, 3, 4, 4, 6, 8]), g.pick(&[1, 1, 2, 2, 3, 4]));
        let offset = if g.chance(40) { 0 } else { g.rng.i64(-unit..2 * unit) };
        let border = if g.chance(40) { 0 } else { g.rng.i64(-unit..unit) };
        let travel = (input - 1) * unit - offset + border;
        if travel >= 0 && travel % step == 0 && unit <= 4 * step {
            return [unit, step, offset, border, travel / step + 1];
        }
    }
}

pub(super) fn resize(g: &mut Generator, source: Tensor) -> Tensor {
    let input = g.as_one_of(source, &[FLOATS, BYTES, &[I16]].concat());
    let input = g.with_rank(input, 4..=4);
    let [y, x] = [1, 2].map(|axis| resized_axis(g, input.ty.shape[axis]));
    let (mode, result) = match input.ty.element {
        element if g.chance(45) => ("NEAREST_NEIGHBOR", element),
        element if element.is_float() => ("BILINEAR", element),
        element => ("BILINEAR", accumulator(g, element).0),
    };
    let scale = g.shape_operand(&[y[0], y[1], x[0], x[1]]);
    let operands =
        [input.operand(), scale, g.shape_operand(&[y[2], x[2]]), g.shape_operand(&[y[3], x[3]])];
    let shape = result_shape(&input, [y[4], x[4]], input.ty.shape[3]);
    g.tosa("resize", &operands, &format!("mode = {mode}"), result, &shape)
}

pub(super) fn fft(g: &mut Generator, source: Tensor) -> Tensor {
    g.set_aside(&source);
    let shape = [g.rng.i64(1..3), g.pick(&[1, 2, 4]), g.pick(&[1, 2, 4, 8])];
    let real = g.operand(F32, &shape);
    let (name, operands, attributes, ty) = if g.chance(50) {
        let imaginary = g.operand(F32, &shape);
        let operands = vec![real.operand(), g.with_type(imaginary, &real.ty).operand()];
        ("fft2d", operands, format!("inverse = {}", g.rng.bool()), real.ty)
    } else {
        let half = Type { shape: vec![shape[0], shape[1], shape[2] / 2 + 1], ..real.ty.clone() };
        ("rfft2d", vec![real.operand()], String::new(), half)
    };
    let text = format!("tosa.{name} {} ({ty}, {ty})", arguments(&operands, &attributes));
    let mut parts = g.several(text, &[ty.clone(), ty]);
    g.rng.shuffle(&mut parts);
    g.remember(&parts[0]);
    parts.swap_remove(1)
}
