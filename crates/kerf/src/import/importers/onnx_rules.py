"""The ops of ONNX that the importer gets wrong or lacks, in terms of those that it gets right.

A rule takes the inputs and the attributes of a node. Those of one op are tried in order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from .onnx_ops import Graph, Rule, Tensor, Unsupported

FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64

# ONNX defines these as functions too, but the importer's own forms compile better.
KEPT = {
    *("Clip", "DynamicQuantizeLinear", "Gelu", "HardSigmoid", "HardSwish", "LayerNormalization"),
    *("LeakyRelu", "Range", "Relu", "Softmax"),
}
RULES: dict[str, list[Rule]] = {}


def rule(*ops: str) -> Callable[[Rule], Rule]:
    def add(function: Rule) -> Rule:
        for op in ops:
            RULES.setdefault(op, []).append(function)
        return function

    return add


def widened(x: Tensor) -> Tensor:
    return x.to(FLOAT) if x.dtype.itemsize < 4 else x


@rule("Abs", "Clip", "Div", "MaxPool", "Mod", "Pow", "ReduceMean", "Sign", "TopK")
def unsigned(g: Graph, x: Tensor, *others: Tensor | None, **attributes: Any) -> list[Tensor] | None:
    """The importer takes the highest bit for a sign."""
    op, count = g.op, g.wanted
    if x.dtype.kind != "u":
        return None
    if op == "Abs":
        return [x]
    if x.dtype.itemsize == 8:
        raise Unsupported("the importer takes its unsigned integers for signed ones")
    wider = FLOAT if op == "MaxPool" else INT32 if x.dtype.itemsize < 4 else INT64
    inputs = [it.to(wider) if it and it.dtype.kind == "u" else it for it in (x, *others)]
    results = getattr(g, op)(*inputs, outputs=count, **attributes)
    first, *rest = results if count > 1 else [results]
    return [first.to(x.element), *rest]


@rule("Max", "Min")
def extreme(g: Graph, *inputs: Tensor) -> Tensor | None:
    """The importer drops a NaN that comes first."""
    op, result = getattr(g, g.op), inputs[0]
    if result.dtype.kind != "f":
        return None
    for other in inputs[1:]:
        result = g.Where(g.IsNaN(result), result, op(result, other))
    return result


@rule("Clip")
def clip(g: Graph, x: Tensor, *bounds: Tensor | None) -> Tensor | None:
    """The importer turns a NaN into a bound."""
    return g.Where(g.IsNaN(x), x, g.Clip(x, *bounds)) if x.dtype.kind == "f" else None


@rule("Softplus")
def softplus(g: Graph, x: Tensor) -> Tensor:
    """The plain formula overflows."""
    return g.Relu(x) + g.of_torch("log1p", g.Exp(g.Neg(g.Abs(x))))


@rule("Log1p")
def log1p(g: Graph, x: Tensor) -> Tensor:
    return g.of_torch("log1p", x)


@rule("Expm1")
def expm1(g: Graph, x: Tensor) -> Tensor:
    return g.of_torch("expm1", x)


@rule("Cast")
def cast(g: Graph, x: Tensor, to: int, **_: Any) -> Tensor | None:
    """The importer takes a float to an unsigned integer as if that had a sign."""
    if x.dtype.kind != "f" or to not in (TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32):
        return None
    return x.to(INT64).to(to)


@rule("Softmax")
def softmax(g: Graph, x: Tensor, **attributes: Any) -> Tensor:
    return g.Softmax(widened(x), **attributes).to(x.element)


@rule("LogSoftmax")
def log_softmax(g: Graph, x: Tensor, axis: int = -1) -> Tensor:
    """The greatest term of the sum is 1. Leaving it out keeps the digits of a result near 0."""
    shifted = widened(x) - g.ReduceMax(widened(x), [axis])
    is_greatest = g.Equal(shifted, 0)
    ties = g.ReduceSum(is_greatest.to(shifted.element), [axis]) - 1
    others = g.ReduceSum(g.Where(is_greatest, 0, g.Exp(shifted)), [axis])
    return (shifted - g.of_torch("log1p", others + ties)).to(x.element)


@rule("LpNormalization")
def lp_normalization(g: Graph, x: Tensor, axis: int = -1, p: int = 2) -> Tensor:
    wide = widened(x)
    norm = g.ReduceSum(g.Abs(wide), [axis]) if p == 1 else g.Sqrt(g.ReduceSum(wide * wide, [axis]))
    return g.Where(g.Equal(norm, 0), 0, wide / norm).to(x.element)


@rule("BitShift")
def bit_shift(g: Graph, x: Tensor, y: Tensor, direction: str) -> Tensor:
    """A shift by the whole width, or by less than nothing, leaves only the sign."""
    last, amount = 8 * x.dtype.itemsize - 1, y.to(INT64)
    fits = g.And(g.GreaterOrEqual(amount, 0), g.LessOrEqual(amount, last))
    shifted = g.BitShift(x, g.Where(fits, y, last), direction=direction)
    return shifted if direction == "RIGHT" and x.dtype.kind == "i" else g.Where(fits, shifted, 0)


@rule("MatMul")
def matmul(g: Graph, a: Tensor, b: Tensor) -> Tensor | None:
    if (
        a.extents is None
        or b.extents is None
        or min(a.rank, b.rank) != 1
        or max(a.rank, b.rank) < 3
    ):
        return None
    if a.rank == 1:
        return g.Squeeze(g.MatMul(g.Unsqueeze(a, [0]), b), [-2])
    return g.Squeeze(g.MatMul(a, g.Unsqueeze(b, [1])), [-1])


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
    if zero.dtype.kind not in "iu":
        raise Unsupported("its result is no integer")
    limits = np.iinfo(zero.dtype)
    return g.Clip(
        g.Round(sums.to(FLOAT) * factor) + by_row(zero).to(FLOAT), limits.min, limits.max
    ).to(zero.element)


@rule("DynamicQuantizeLinear")
def quantize_dynamically(g: Graph, x: Tensor) -> list[Tensor]:
    """Where all is zero the scale is 1. The importer divides by zero."""
    low, high = g.Min(g.of_torch("min", x, []), 0), g.Max(g.of_torch("max", x, []), 0)
    scale = g.Where(g.Equal(low, high), 1, (high - low) / 255)
    zero = g.Round(g.Clip(g.Neg(low) / scale, 0, 255)).to(TensorProto.UINT8)
    return [g.QuantizeLinear(x, scale, zero), scale, zero]


@rule("ScatterElements")
def scatter_elements(
    g: Graph, x: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none", **_: Any
) -> None:
    if reduction == "mean" and x.dtype.kind in "iu":
        raise Unsupported("the importer rounds the mean of integers wrongly")


@rule("Det", "NonMaxSuppression")
def unfinished(g: Graph, *_inputs: Any, **_attributes: Any) -> None:
    raise Unsupported("the importer's code for it fails on most inputs")
