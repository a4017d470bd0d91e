//! The window that a convolution or a pool slides over the middle dimensions of its input.
//!
//! The loops are the batch, the positions of the window, channels, and the offsets in the window.

use kerf_dialect::arith::Compare;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{AffineExpr, AffineMap, AffineOp, List, Result, Value};

use super::layout::padded;
use super::loops::Iteration;
use super::number::Number;
use super::operator::Operator;
use super::shapes::exact_quotient;

pub(super) struct Sliding<'m> {
    pub axes: Vec<Axis<'m>>,
    /// The loop over the offsets along the first axis.
    first_offset: usize,
}

pub(super) struct Axis<'m> {
    pub input: Size<'m>,
    pub kernel: Size<'m>,
    /// The number of positions.
    pub output: Size<'m>,
    /// Before and after the input.
    pub padding: [i64; 2],
    stride: i64,
    dilation: i64,
}

/// `counter[position] · stride + counter[offset] · dilation`.
pub(super) fn strided_index([position, offset]: [usize; 2], factors: [i64; 2]) -> AffineExpr {
    let term = |dim, factor| {
        AffineExpr::binary(AffineOp::Mul, AffineExpr::Dim(dim), AffineExpr::Constant(factor))
    };
    AffineExpr::binary(AffineOp::Add, term(position, factors[0]), term(offset, factors[1]))
}

impl<'m> Sliding<'m> {
    pub fn new(
        op: Operator<'m>,
        input: &[Size<'m>],
        kernel: &[Size<'m>],
        first_offset: usize,
    ) -> Result<Self> {
        let (padding, strides) = (op.list("pad", 0)?, op.list("stride", 1)?);
        let dilations = op.list("dilation", 1)?;
        let axis = |(at, &kernel): (usize, &Size<'m>)| {
            let (builder, input, stride) = (op.builder, input[at + 1], strides[at]);
            let padding = [padding[2 * at], padding[2 * at + 1]];
            let dilation = dilations.get(at).copied().unwrap_or(1);
            let span = kernel.minus(builder, 1).times(builder, dilation).plus(builder, 1);
            let room = input.plus(builder, padding[0] + padding[1]);
            op.require(
                span,
                Compare::Ule,
                room,
                "a window of {0} doesn't fit in an extent of {1}",
            )?;
            let steps = exact_quotient(op, room.minus(builder, span), stride.into(), "the stride")?;
            Ok(Axis { input, kernel, output: steps.plus(builder, 1), padding, stride, dilation })
        };
        Ok(Self { axes: kernel.iter().enumerate().map(axis).collect::<Result<_>>()?, first_offset })
    }

    pub fn has_padding(&self) -> bool {
        self.axes.iter().any(|axis| axis.padding != [0; 2])
    }

    pub fn pad(&self, op: Operator<'m>, input: Value<'m>, border: Number<'m>) -> Result<Value<'m>> {
        let side = |side: usize| -> Sizes<'m> {
            let middle = self.axes.iter().map(|axis| axis.padding[side]);
            [0].into_iter().chain(middle).chain([0]).map(Size::from).collect()
        };
        padded(op, input, [&side(0), &side(1)], border.stored())
    }

    pub fn output_sizes(&self, batch: Size<'m>, channels: &[Size<'m>]) -> Sizes<'m> {
        let positions = self.axes.iter().map(|axis| axis.output);
        [batch].into_iter().chain(positions).chain(channels.iter().copied()).collect()
    }

    /// The loops over the offsets.
    pub fn offsets(&self) -> List<usize> {
        (self.first_offset..self.first_offset + self.axes.len()).collect()
    }

    /// The indices of the padded input, whose channel is the counter of loop `channel`.
    pub fn input_map(&self, loops: usize, channel: usize) -> AffineMap {
        let middle = self.axes.iter().enumerate().map(|(at, axis)| {
            strided_index([at + 1, self.first_offset + at], [axis.stride, axis.dilation])
        });
        let indices = [AffineExpr::Dim(0)].into_iter().chain(middle);
        AffineMap::new(loops, indices.chain([AffineExpr::Dim(channel)]))
    }

    /// Where the window starts along an axis of the input, which is negative in the padding.
    pub fn start(&self, each: &Iteration<'m>, at: usize) -> Number<'m> {
        each.counter(at + 1) * self.axes[at].stride - self.axes[at].padding[0]
    }

    /// Whether the iteration reads the input, and not its padding.
    pub fn is_inside(&self, each: &Iteration<'m>) -> Number<'m> {
        let along = |(at, axis): (usize, &Axis<'m>)| {
            let index = self.start(each, at) + each.counter(self.first_offset + at) * axis.dilation;
            index.is_at_least(0) & index.is_less(axis.input)
        };
        self.axes.iter().enumerate().map(along).reduce(|a, b| a & b).expect("a window has axes")
    }
}
