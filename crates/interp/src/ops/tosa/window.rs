//! Where the kernel of a convolution or a pool meets its input.

use kerf_ir::{List, Op};

use super::{error_if, to_extent};
use crate::data::{Extents, shape};
use crate::fault::{Fault, Result, expect_at_least};
use crate::ops::ints;

/// How a kernel moves along one spatial dimension.
#[derive(Clone, Copy)]
struct Axis {
    stride: i128,
    dilation: i128,
    before: i128,
    after: i128,
}

pub(super) struct Window {
    axes: List<Axis>,
    /// Whether it is the input that is spread out by the stride, and padding adds to the result.
    is_transposed: bool,
}

impl Window {
    pub fn of(op: Op<'_>) -> Result<Self> {
        let is_transposed = op.is("tosa.transpose_conv2d");
        let (strides, dilations) = (ints(op, "stride"), ints(op, "dilation"));
        let pads = ints(op, if is_transposed { "out_pad" } else { "pad" });
        strides.iter().try_for_each(|&stride| expect_at_least("a stride", stride, 1))?;
        dilations.iter().try_for_each(|&dilation| expect_at_least("a dilation", dilation, 1))?;
        error_if(!is_transposed && pads.iter().any(|&pad| pad < 0), "padding can't be negative")?;
        let axis = |number: usize| Axis {
            stride: strides[number].into(),
            dilation: dilations.get(number).map_or(1, |&dilation| dilation.into()),
            before: pads[2 * number].into(),
            after: pads[2 * number + 1].into(),
        };
        Ok(Self { axes: (0..strides.len()).map(axis).collect(), is_transposed })
    }

    /// The number of spatial dimensions.
    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    /// Whether a kernel may lie wholly in the padding.
    pub fn is_padded_by(&self, kernel: &[i64]) -> bool {
        self.axes.iter().zip(kernel).any(|(axis, &size)| axis.before.max(axis.after) >= size.into())
    }

    /// The shape of the result. The batch comes first in it and in `input`, and the channels last.
    pub fn result_shape(&self, input: &[i64], kernel: &[i64], channels: i64) -> Result<Extents> {
        let mut shape = Extents::from(input);
        for (number, (axis, &size)) in (1..).zip(self.axes.iter().zip(kernel)) {
            let extent = self.result_extent(*axis, input[number], size);
            shape[number] = extent.map_err(|fault| fault.after(number))?;
        }
        shape[self.rank() + 1] = channels;
        Ok(shape)
    }

    fn result_extent(&self, axis: Axis, input: i64, kernel: i64) -> Result<i64> {
        expect_at_least("the size of the kernel", kernel, 1)?;
        let (extent, kernel) = (i128::from(input), i128::from(kernel));
        if self.is_transposed {
            let crops_kernel = axis.before.min(axis.after) <= -kernel;
            error_if(crops_kernel, "`out_pad` can't take away a whole kernel")?;
            let result = to_extent((extent - 1) * axis.stride + axis.before + axis.after + kernel)?;
            return expect_at_least("an extent of the result", result, 1).map(|()| result);
        }
        let travel = extent - 1 + axis.before + axis.after - (kernel - 1) * axis.dilation;
        let missing = if travel < 0 { -travel } else { (-travel).rem_euclid(axis.stride) };
        if missing > 0 {
            let message = match travel {
                ..0 => format!("the kernel does not fit an input of extent {input}"),
                _ => format!("whole strides don't cover an input of extent {input}"),
            };
            return Err(Fault::undefined(message).hint(input, to_extent(extent + missing)?));
        }
        to_extent(travel / axis.stride + 1)
    }

    /// Visits each position in the kernel for the element of the result at `index`, with the
    /// index of the input that it meets, unless it meets padding.
    pub fn each_tap(
        &self,
        input: &[i64],
        kernel: &[i64],
        index: &[i64],
        mut visit: impl FnMut(&[i64], Option<&mut [i64]>) -> Result<()>,
    ) -> Result<()> {
        let mut source = Extents::from(index);
        shape::each_index(kernel, |tap| {
            let is_inside = (1..).zip(self.axes.iter().zip(tap)).all(|(number, (axis, &tap))| {
                let found = self.source(*axis, index[number].into(), tap.into());
                let found = found.filter(|at| (0..input[number].into()).contains(at));
                found.map(|at| source[number] = at as i64).is_some()
            });
            visit(tap, is_inside.then_some(&mut source[..]))
        })
    }

    fn source(&self, axis: Axis, result: i128, tap: i128) -> Option<i128> {
        if self.is_transposed {
            let spread = result - axis.before - tap;
            (spread % axis.stride == 0).then(|| spread / axis.stride)
        } else {
            Some(result * axis.stride - axis.before + tap * axis.dilation)
        }
    }
}
