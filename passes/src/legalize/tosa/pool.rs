//! The maximum and the average of each window.

use kerf_dialect::arith::Compare;
use kerf_dialect::{Empty, Size, Sizes};
use kerf_ir::{AffineMap, Result, Type, Value};

use super::convolution::centred;
use super::elementwise;
use super::loops::{Iteration, accumulate, fill, in_order, tabulate};
use super::number::{Number, accumulator};
use super::operator::Operator;
use super::reduce::search_start;
use super::rescale::scale;
use super::window::Sliding;

/// The loops are those of the result, and then two over the window.
const LOOPS: usize = 6;

fn window<'m>(op: Operator<'m>, input: Value<'m>) -> Result<Sliding<'m>> {
    let kernel: Sizes = op.list("kernel", 1)?.into_iter().map(Size::from).collect();
    let window = Sliding::new(op, &op.sizes(input), &kernel, 4)?;
    for axis in &window.axes {
        let widest = axis.padding[0].max(axis.padding[1]).into();
        op.require(widest, Compare::Slt, axis.kernel, "a padding of {0} fills a window of {1}")?;
    }
    Ok(window)
}

/// Combines the elements of each window. Combining with `neutral` changes nothing.
fn pool<'m>(
    op: Operator<'m>,
    (input, window): (Value<'m>, &Sliding<'m>),
    neutral: Number<'m>,
    total: Type<'m>,
    combine: impl FnOnce(Number<'m>, Number<'m>) -> Number<'m>,
) -> Result<Value<'m>> {
    let (builder, sizes) = (op.builder, op.sizes(input));
    // No operand has the window's extents, so an empty tensor that nothing reads lends them.
    let kernel: Sizes = window.axes.iter().map(|axis| axis.kernel).collect();
    let kernel = Empty::build(builder, &kernel, Type::f32(op.context()));
    let inputs = [
        (window.pad(op, input, neutral)?, window.input_map(LOOPS, 3)),
        (kernel, AffineMap::projection(LOOPS, window.offsets())),
    ];
    let start = if total == neutral.ty { neutral } else { Number::constant(builder, total, 0) };
    let totals = fill(builder, start, &window.output_sizes(sizes[0], &sizes[3..]));
    let totals = (totals, AffineMap::projection(LOOPS, 0..4));
    Ok(accumulate(builder, &inputs, totals, |total, each| combine(total, each.inputs[0])))
}

pub(super) fn maximum(op: Operator<'_>) -> Result<Value<'_>> {
    let (input, ty) = (op.input(0, 4)?, op.input_element(0));
    pool(op, (input, &window(op, input)?), search_start(op, ty, true), ty, |best, value| {
        elementwise::maximum(best, value, op.ignores_nan(ty))
    })
}

pub(super) fn average(op: Operator<'_>) -> Result<Value<'_>> {
    let (builder, ty) = (op.builder, op.element());
    let total = accumulator(builder, &[op.input_element(0)]);
    let input = centred(op, [0, 1], 4, total)?;
    let (window, zero_point) = (window(op, input)?, op.zero_point(2, ty)?);
    let zero = Number::constant(builder, input.ty().element(), 0);
    let sums = pool(op, (input, &window), zero, total, |sum, value| sum + value)?;
    Ok(tabulate(builder, &[in_order(sums)], &op.sizes(sums), ty, |each| {
        let (sum, count) = (each.inputs[0], count(&window, each));
        if sum.is_float() {
            return sum / count;
        }
        // The specification's `reciprocal_scale`.
        let sum = sum.to(Type::int(op.context(), 64));
        let count = sum.like(count);
        let digits = (count - 1).bit_length();
        let multiplier = (sum.like((1 << 30) + 1) << digits) / count;
        let average = scale(sum, multiplier, digits + 30, false).to(total);
        zero_point.map_or(average, |zero| average + zero).saturate(ty)
    }))
}

/// How many elements of the window are not padding.
fn count<'m>(window: &Sliding<'m>, each: &Iteration<'m>) -> Number<'m> {
    let along = |at: usize| {
        let axis = &window.axes[at];
        if axis.padding == [0; 2] {
            return Number::of(each.builder, axis.kernel.materialize(each.builder));
        }
        let start = window.start(each, at);
        (start + axis.kernel).min(axis.input) - start.max(0)
    };
    along(0) * along(1)
}
