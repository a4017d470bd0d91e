"""The rules for the quantized ops of ONNX."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from .onnx_ops import Graph, Tensor, Unsupported
from .onnx_rules import FLOAT, INT32, by_channel, rule
from .onnx_windows import explicit_pads


@rule("QLinearMatMul")
def quantized_matmul(
    g: Graph,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Tensor:
    def by_row(each: Tensor) -> Tensor:
        return g.Unsqueeze(each, [1]) if each.rank == 1 else each

    sums = g.MatMul(a.to(INT32) - by_row(a_zero).to(INT32), b.to(INT32) - b_zero.to(INT32))
    factor = by_row(a_scale).to(FLOAT) * b_scale.to(FLOAT) / by_row(scale).to(FLOAT)
    return _requantized(g, sums, factor, by_row(zero))


@rule("QLinearConv")
def quantized_convolution(
    g: Graph,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
    bias: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    """The importer gets a scale for each channel wrong."""
    sums = g.ConvInteger(x, w, x_zero, w_zero, **attributes)
    sums = sums + by_channel(g, bias, w.rank) if bias else sums
    return _requantized(g, sums, by_channel(g, x_scale * w_scale / scale, w.rank), zero)


def _requantized(g: Graph, sums: Tensor, factor: Tensor, zero: Tensor) -> Tensor:
    if zero.dtype.kind not in "iu":
        raise Unsupported("its result is no integer")
    limits, rounded = np.iinfo(zero.dtype), g.Round(sums.to(FLOAT) * factor)
    return g.Clip(rounded + zero.to(FLOAT), limits.min, limits.max).to(zero.element)


@rule("ConvInteger")
def integer_convolution(
    g: Graph,
    x: Tensor,
    w: Tensor,
    x_zero: Tensor | None = None,
    w_zero: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    """The importer lacks `auto_pad`, uneven pads and a zero point for each channel."""
    pads = explicit_pads(x, w.shape[2:], attributes)
    if pads[: w.rank - 2] != pads[w.rank - 2 :]:
        x, pads = g.Pad(x, pads, x_zero, list(range(2, w.rank))), [0] * len(pads)
    if w_zero and w_zero.constant is not None and np.ptp(w_zero.constant) == 0:
        w_zero = g.constant(w_zero.constant.flat[0])
    attributes |= {"auto_pad": None, "pads": pads}
    if not w_zero or math.prod(w_zero.shape) == 1:
        return g.ConvInteger(x, w, x_zero, w_zero, **attributes)
    sums, windows = (
        g.ConvInteger(x, it, x_zero, **attributes) for it in (w, np.ones(w.shape, w.dtype))
    )
    return sums - windows * by_channel(g, w_zero.to(INT32), w.rank)


@rule("DynamicQuantizeLinear")
def quantize_dynamically(g: Graph, x: Tensor) -> list[Tensor]:
    """Where all is zero the scale is 1. The importer divides by zero."""
    low, high = g.Min(g.of_torch("min", x, []), 0), g.Max(g.of_torch("max", x, []), 0)
    scale = g.Where(g.Equal(low, high), 1, (high - low) / 255)
    zero = g.Round(g.Clip(g.Neg(low) / scale, 0, 255)).to(TensorProto.UINT8)
    return [g.QuantizeLinear(x, scale, zero), scale, zero]
