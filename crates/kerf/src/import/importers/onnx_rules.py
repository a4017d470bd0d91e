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
    *("Clip", "DynamicQuantizeLinear", "HardSigmoid", "HardSwish", "LayerNormalization"),
    *("LeakyRelu", "Range", "Relu", "Softmax"),
}
RULES: dict[str, list[Rule]] = {}
# A least-squares fit of log(P(X > x) / t) + x² / 2 for a normal X, in t = 1 / (1 + 0.35 x) and with
# the highest power first. It is off by 3e-7 at most, up to x = 14, where f32 ends.
NORMAL_TAIL = (
    *(0.176471974, -0.856693317, 1.57602702, -1.24186558, 0.330160457),
    *(-0.183018133, 0.0959058937, 0.378948079, 0.999656625, -1.96873998),
)


def rule(*ops: str) -> Callable[[Rule], Rule]:
    def add(function: Rule) -> Rule:
        for op in ops:
            RULES.setdefault(op, []).append(function)
        return function

    return add


def widened(x: Tensor) -> Tensor:
    return x.to(FLOAT) if x.dtype.itemsize < 4 else x


def by_channel(g: Graph, each: Tensor, rank: int) -> Tensor:
    """One number for each channel, or one for all, shaped to broadcast along axis 1 of `rank`."""
    return g.Reshape(each, [-1] + [1] * (rank - 2))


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


@rule("Pow")
def integer_power(g: Graph, x: Tensor, exponent: Tensor) -> Tensor | None:
    """The importer takes the base for a float where the exponent is one constant."""
    known = exponent.constant
    if x.dtype.kind != "i" or known is None or known.size != 1 or known.ndim > x.rank:
        return None
    if (count := known.item()) < 1 or count % 1:
        return None
    result = x
    for bit in f"{int(count):b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


@rule("Softplus")
def softplus(g: Graph, x: Tensor) -> Tensor:
    """The plain formula overflows."""
    return g.Relu(x) + g.of_torch("log1p", g.Exp(g.Neg(g.Abs(x))))


@rule("Gelu")
def gelu(g: Graph, x: Tensor, approximate: str = "none") -> Tensor | None:
    """The plain formulas add 1 to nearly -1, and lose the digits of a small result."""
    wide = widened(x)
    if approximate == "tanh":
        inner = (wide * wide * 0.044715 + 1) * wide * (2 * np.sqrt(2 / np.pi).item())
        return (wide * g.Sigmoid(inner)).to(x.element)
    if wide.element != FLOAT:
        return None
    t = g.Reciprocal(g.Abs(wide) * 0.35 + 1)
    exponent = t * NORMAL_TAIL[0] + NORMAL_TAIL[1]
    for coefficient in NORMAL_TAIL[2:]:
        exponent = exponent * t + coefficient
    tail = t * g.Exp(exponent - wide * wide * 0.5)
    return (wide * g.Where(g.Less(wide, 0), tail, g.Sub(1, tail))).to(x.element)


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


@rule("InstanceNormalization")
def instance_normalization(
    g: Graph, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5
) -> Tensor:
    """The importer counts a dynamic extent as -1."""
    wide, axes = widened(x), list(range(2, x.rank))
    centred = wide - g.ReduceMean(wide, axes)
    deviation = g.Sqrt(g.ReduceMean(centred * centred, axes) + epsilon)
    scale, bias = (by_channel(g, widened(it), x.rank) for it in (scale, bias))
    return (centred * (scale / deviation) + bias).to(x.element)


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


@rule("ScatterElements")
def scatter_elements(
    g: Graph, x: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none", **_: Any
) -> None:
    if reduction == "mean" and x.dtype.kind in "iu":
        raise Unsupported("the importer rounds the mean of integers wrongly")


@rule("Scan", "STFT", "TfIdfVectorizer")
def static_only(g: Graph, *inputs: Tensor | None, **_attributes: Any) -> None:
    """The importer counts a dynamic extent as -1."""
    if not all(it.is_static for it in inputs if it):
        raise Unsupported("it needs static shapes")


@rule("Det", "NonMaxSuppression")
def unfinished(g: Graph, *_inputs: Any, **_attributes: Any) -> None:
    raise Unsupported("the importer's code for it fails on most inputs")
