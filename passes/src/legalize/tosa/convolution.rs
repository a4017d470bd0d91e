//! Convolutions and matrix products, in the form that [`crate::contraction`] recognizes.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::tosa::Tosa;
use kerf_dialect::{CollapseShape, Extract, ExtractSlice, Range, Size, Sizes, Window};
use kerf_ir::{AffineExpr, AffineMap, Attribute, Builder, Result, Type, Value};

use super::broadcast::stretch;
use super::layout::padded;
use super::loops::{Access, Iteration, accumulate, convert, in_order, map, tabulate, zeros};
use super::number::{Number, accumulator, bits, is_unsigned};
use super::operator::Operator;
use super::window::{Sliding, strided_index};

const CHANNELS_DIFFER: &str = "the input has {0} channels, but the weights have {1}";

/// An operand less its zero point, in a type that contractions can widen to `total`.
pub(super) fn centred<'m>(
    op: Operator<'m>,
    [operand, zero_point]: [usize; 2],
    rank: usize,
    total: Type<'m>,
) -> Result<Value<'m>> {
    let (tensor, ty) = (op.input(operand, rank)?, op.input_element(operand));
    let zero_point = op.zero_point(zero_point, ty)?;
    let is_usual = bits(ty) >= if ty.is_float() { 16 } else { 8 } && !is_unsigned(ty);
    if is_usual && zero_point.is_none() {
        return Ok(tensor);
    }
    let wide = if bits(ty) <= 8 && !ty.is_float() { Type::int(op.context(), 16) } else { total };
    Ok(map(op.builder, tensor, wide, |x| zero_point.map_or(x, |zero| x.to(wide) - zero)))
}

/// The type of the sums, and the first two operands less the zero points that come last.
fn factors(op: Operator<'_>, rank: usize) -> Result<(Type<'_>, [Value<'_>; 2])> {
    let total = accumulator(op.builder, &[op.input_element(0), op.input_element(1), op.element()]);
    let factor = |operand| centred(op, [operand, op.operand_count() - 2 + operand], rank, total);
    Ok((total, [factor(0)?, factor(1)?]))
}

fn add_product<'m>(sum: Number<'m>, each: &Iteration<'m>) -> Number<'m> {
    sum + each.inputs[0].to(sum.ty) * each.inputs[1]
}

fn picked(tensor: Value<'_>, loops: usize, dims: impl IntoIterator<Item = usize>) -> Access<'_> {
    (tensor, AffineMap::projection(loops, dims))
}

pub(super) fn matmul(op: Operator<'_>) -> Result<Value<'_>> {
    let (total, [left, right]) = factors(op, 3)?;
    let (of_left, of_right) = (op.sizes(left), op.sizes(right));
    op.require(of_left[0], Compare::Eq, of_right[0], "the batches differ: {0} and {1}")?;
    op.require(of_left[2], Compare::Eq, of_right[1], "{0} columns can't multiply {1} rows")?;
    let sums = zeros(op.builder, total, &[of_left[0], of_left[1], of_right[2]]);
    let inputs = [picked(left, 4, [0, 1, 3]), picked(right, 4, [0, 3, 2])];
    let sums = accumulate(op.builder, &inputs, picked(sums, 4, 0..3), add_product);
    Ok(convert(op.builder, sums, op.element()))
}

/// `conv2d`, `conv3d` and `depthwise_conv2d`.
pub(super) fn convolve<'m>(op: Operator<'m>) -> Result<Value<'m>> {
    let (rank, is_depthwise) =
        (4 + usize::from(op.kind == Tosa::Conv3d), op.kind == Tosa::DepthwiseConv2d);
    let (total, [input, weights]) = factors(op, rank)?;
    let (of_input, of_weights, loops) = (op.sizes(input), op.sizes(weights), 2 * rank - 1);
    let (window, channels, channel_loop, weight_loops) = if is_depthwise {
        (Sliding::new(op, &of_input, &of_weights[..2], 5)?, &of_weights[2..], 3, vec![5, 6, 3, 4])
    } else {
        let window = Sliding::new(op, &of_input, &of_weights[1..rank - 1], rank)?;
        (window, &of_weights[..1], loops - 1, (rank - 1..loops).collect())
    };
    let depth = of_weights[if is_depthwise { 2 } else { rank - 1 }];
    op.require(of_input[rank - 1], Compare::Eq, depth, CHANNELS_DIFFER)?;

    let input = window.pad(op, input, Number::constant(op.builder, input.ty().element(), 0))?;
    let inputs =
        [(input, window.input_map(loops, channel_loop)), picked(weights, loops, weight_loops)];
    let sizes = window.output_sizes(of_input[0], channels);
    let sum = |builder: Builder<'m>, skips_padding: bool| {
        let sums = picked(zeros(builder, total, &sizes), loops, 0..sizes.len());
        accumulate(builder, &inputs, sums, |sum, each| match skips_padding {
            true => window.is_inside(each).select(add_product(sum, each), sum),
            false => add_product(sum, each),
        })
    };
    // Padding contributes nothing, and zeros do just that unless a weight is infinite or NaN.
    let mut sums = match window.has_padding() && total.is_float() && !is_known_finite(weights) {
        true => {
            let is_finite = is_finite(op.builder, weights, total);
            op.builder.if_else(is_finite, |yes| sum(yes, false), |no| sum(no, true))
        }
        false => sum(op.builder, false),
    };
    if is_depthwise {
        let groups = [0..1, 1..2, 2..3, 3..5];
        CollapseShape::result_type(sums.ty(), &groups).ok_or_else(|| op.too_large())?;
        sums = CollapseShape::build(op.builder, sums, &groups);
    }
    add_bias(op, sums)
}

/// Whether a tensor only rearranges a constant that has no infinity and no NaN.
fn is_known_finite<'m>(tensor: Value<'m>) -> bool {
    let source = |tensor: &Value<'m>| {
        let op = tensor.defining_op()?;
        let is_view =
            matches!(op.opcode(), Opcode::TensorCast | Opcode::ExpandShape | Opcode::CollapseShape);
        let copied = if is_view { 0 } else { Generic::of(op)?.copied_input()? };
        Some(op.operand(copied))
    };
    let constant = std::iter::successors(Some(tensor), source).last().and_then(Value::constant);
    let ty = tensor.ty().element();
    let exponent = ty.is_float().then(|| Attribute::float(ty, f64::INFINITY).to_bits()).flatten();
    constant.and_then(Attribute::elements).zip(exponent).is_some_and(|(elements, exponent)| {
        let stored = if elements.is_splat() { 1 } else { elements.len() };
        (0..stored).all(|at| elements.bits(at) & exponent != exponent)
    })
}

/// Tests at run time that no element is infinite or NaN, either of which times zero is a NaN.
fn is_finite<'m>(builder: Builder<'m>, tensor: Value<'m>, total: Type<'m>) -> Value<'m> {
    let rank = tensor.ty().rank().unwrap_or(0);
    let sum = picked(zeros(builder, total, &[]), rank, []);
    let sum = accumulate(builder, &[in_order(tensor)], sum, |sum, each| {
        sum + each.inputs[0].to(total) * 0.0
    });
    Number::of(builder, Extract::build(builder, sum, &[])).equals(0).value
}

/// Multiplies each pixel by the whole kernel, and then adds up the patches where they overlap.
/// No product is made with a hole between the pixels.
pub(super) fn transposed(op: Operator<'_>) -> Result<Value<'_>> {
    let (builder, (total, [input, weights])) = (op.builder, factors(op, 4)?);
    let (x, w) = (op.sizes(input), op.sizes(weights));
    op.require(x[3], Compare::Eq, w[3], CHANNELS_DIFFER)?;
    let patches = picked(zeros(builder, total, &[x[0], x[1], x[2], w[1], w[2], w[0]]), 7, 0..6);
    let inputs = [picked(input, 7, [0, 1, 2, 6]), picked(weights, 7, [5, 3, 4, 6])];
    let patches = accumulate(builder, &inputs, patches, add_product);

    let (strides, borders) = (op.list("stride", 1)?, op.list("out_pad", i32::MIN)?);
    let mut sizes = [x[0], x[1], x[2], w[0]];
    let mut indices = [0, 1, 2, 5].map(AffineExpr::Dim);
    for axis in [1, 2] {
        let stride = strides[axis - 1];
        sizes[axis] = x[axis].minus(builder, 1).times(builder, stride).plus(builder, w[axis]);
        op.require(sizes[axis], Compare::Sge, 0, "the result would have an extent of {0}")?;
        indices[axis] = strided_index([axis, axis + 2], [stride, 1]);
    }
    let sums = (zeros(builder, total, &sizes), AffineMap::new(6, indices));
    let sums = accumulate(builder, &[in_order(patches)], sums, |sum, each| sum + each.inputs[0]);
    add_bias(op, with_borders(op, sums, &borders, &w)?)
}

/// Adds rows and columns of zeros at each side, or takes them away for a negative border.
fn with_borders<'m>(
    op: Operator<'m>,
    image: Value<'m>,
    borders: &[i64],
    kernel: &[Size<'m>],
) -> Result<Value<'m>> {
    let builder = op.builder;
    let side = |side: usize| [0, borders[side], borders[2 + side], 0];
    let added = |at| -> Sizes<'m> { side(at).iter().map(|&border| border.max(0).into()).collect() };
    let zero = Number::constant(builder, image.ty().element(), 0).value;
    let image = padded(op, image, [&added(0), &added(1)], zero)?;
    if borders.iter().all(|&border| border >= 0) {
        return Ok(image);
    }
    let kept = op.sizes(image).into_iter().enumerate().map(|(axis, extent)| {
        let [before, after] = [0, 1].map(|at| (-side(at)[axis]).max(0));
        let (cut, size) = (before.max(after).into(), extent.minus(builder, before + after));
        op.require(cut, Compare::Slt, kernel[axis], "`out_pad` cuts {0} off a kernel of {1}")?;
        op.require(size, Compare::Sge, 0, "the result would have an extent of {0}")?;
        Ok(Range::new(before, size, 1))
    });
    let kept = kept.collect::<Result<Window>>()?.made_valid(builder, image.ty());
    Ok(ExtractSlice::build(builder, image, &kept))
}

/// The specification rounds a sum to the result's type, and then adds the bias.
fn add_bias<'m>(op: Operator<'m>, sums: Value<'m>) -> Result<Value<'m>> {
    let (sizes, ty) = (op.sizes(sums), op.element());
    let inputs = [in_order(sums), stretch(op, op.input(2, 1)?, &sizes)?];
    Ok(tabulate(op.builder, &inputs, &sizes, ty, |each| each.inputs[0].to(ty) + each.inputs[1]))
}
