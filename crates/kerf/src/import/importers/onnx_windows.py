"""The rules for those ops of ONNX that move along an axis or look at neighbours."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .onnx_ops import Graph, Tensor, Unsupported
from .onnx_rules import INT64, rule, widened


def _reversed(g: Graph, x: Tensor, axis: int) -> Tensor:
    if not x.is_static:
        last = g.Squeeze(g.Shape(x, start=axis, end=axis + 1)) - 1
        return g.Gather(x, g.Range(last, -1, -1), axis=axis)
    return g.Gather(x, list(reversed(range(x.shape[axis]))), axis=axis)


def _numbers(x: Tensor, what: str) -> list[int]:
    if x.constant is None:
        raise Unsupported(f"its {what} must be constant")
    return x.constant.ravel().tolist()


@rule("MaxPool")
def max_pool(g: Graph, x: Tensor, **attributes: Any) -> list[Tensor] | None:
    """The importer counts indices from the start of each channel."""
    if g.wanted == 1:
        return None
    (batch, channels, *extents), (y, indices) = x.shape, g.MaxPool(x, outputs=2, **attributes)
    starts = np.arange(batch * channels).reshape(batch, channels, *[1] * len(extents)) * math.prod(
        extents
    )
    return [y, indices + starts]


@rule("AveragePool")
def average_pool(
    g: Graph,
    x: Tensor,
    kernel_shape: list[int],
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    **attributes: Any,
) -> Tensor | None:
    """The importer gets the windows wrong that only `ceil_mode` has."""
    if not ceil_mode or attributes.pop("auto_pad", "NOTSET") not in ("NOTSET", "VALID"):
        return None
    if count_include_pad and max(attributes.get("dilations", [1])) > 1:
        # ONNX's own test counts every tap of such a window, as the importer does.
        return None
    rank, ones = len(kernel_shape), [1] * len(kernel_shape)
    pads, shares = attributes.pop("pads", [0] * 2 * rank), np.ones((), x.dtype)
    for axis, (size, stride, dilation) in enumerate(
        zip(
            kernel_shape,
            attributes.get("strides", ones),
            attributes.get("dilations", ones),
            strict=True,
        )
    ):
        extent, low, high, reach = (
            (x.extents or [])[2 + axis],
            pads[axis],
            pads[rank + axis],
            (size - 1) * dilation + 1,
        )
        if extent is None:
            raise Unsupported("with `ceil_mode` it needs static shapes")
        starts = np.arange(-low, min(extent + high - reach + stride, extent), stride)
        taps = starts[:, None] + np.arange(size) * dilation
        counted = taps < extent + high if count_include_pad else (taps >= 0) & (taps < extent)
        shares = np.multiply.outer(shares, (size / counted.sum(1)).astype(x.dtype))
        x = g.Pad(x, [low, int(starts[-1]) + reach - extent], None, [2 + axis])
    return g.AveragePool(x, kernel_shape=kernel_shape, **attributes) * shares


@rule("LRN")
def local_response_norm(
    g: Graph, x: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    wide = widened(x)
    squares = g.Pad(wide * wide, [(size - 1) // 2, size // 2], None, [1])
    windows = (g.Slice(squares, [at], [at - size + 1 or 2**62], [1]) for at in range(size))
    return (wide / g.Pow(g.Sum(*windows) * (alpha / size) + bias, beta)).to(x.element)


@rule("CumSum")
def cumulative_sum(
    g: Graph, x: Tensor, axis: Tensor, exclusive: int = 0, reverse: int = 0
) -> Tensor:
    def along(at: int) -> Tensor:
        terms = _reversed(g, x, at) if reverse else x
        if exclusive:
            terms = g.Slice(g.Pad(terms, [1, 0], None, [at]), [0], [-1], [at])
        sums = g.CumSum(terms, np.int64(at))
        return _reversed(g, sums, at) if reverse else sums

    if axis.constant is not None:
        return along(axis.constant.item() % x.rank)
    result = along(0)
    for at in range(1, x.rank):
        result = g.Where(g.Or(g.Equal(axis, at), g.Equal(axis, at - x.rank)), along(at), result)
    return result


@rule("Pad")
def pad(
    g: Graph,
    x: Tensor,
    pads: Tensor,
    value: Tensor | None = None,
    axes: Tensor | None = None,
    mode: str = "constant",
) -> Tensor | None:
    """Negative padding cuts, before any other mode than `constant` looks at the edges."""
    if mode == "constant" and (pads.constant is None or pads.constant.min(initial=0) >= 0):
        return None
    amounts = _numbers(pads, "pads")
    places = _numbers(axes, "axes") if axes else list(range(x.rank))
    for axis, low, high in zip(places, amounts, amounts[len(places) :], strict=False):
        added, cut = [max(low, 0), max(high, 0)], ([max(-low, 0)], [min(high, 0) or 2**62], [axis])
        extent = (x.extents or [])[axis]
        if mode == "constant":
            x = g.Slice(g.Pad(x, added, value, [axis]), *cut)
        elif low or high:
            x = g.Slice(x, *cut) if min(low, high) < 0 else x
            count = (
                g.Squeeze(g.Shape(x, start=axis, end=axis + 1 or None))
                if extent is None
                else g.constant(max(extent + min(low, 0) + min(high, 0), 0))
            )
            x = g.Gather(
                x, _folded_back(g, g.Range(-added[0], count + added[1], 1), count, mode), axis=axis
            )
    return x


def _folded_back(g: Graph, at: Tensor, count: Tensor, mode: str) -> Tensor:
    """Where among `count` elements each position outside them is read."""
    if mode == "edge":
        return g.Min(g.Max(at, 0), count - 1)
    if mode == "wrap":
        return g.Mod(at, count)
    period = g.Max((count - 1) * 2, 1)
    return g.Min(g.Mod(at, period), period - g.Mod(at, period))


@rule("GRU", "LSTM", "RNN")
def recurrent(
    g: Graph, x: Tensor, *inputs: Tensor | None, direction: str = "forward", **attributes: Any
) -> Sequence[Tensor] | None:
    op = g.op
    if len(inputs) > 6 and inputs[6] or "clip" in attributes:
        raise Unsupported("the importer ignores peepholes and `clip`")
    lengths = inputs[3] if len(inputs) > 3 else None
    time, count = attributes.get("layout", 0), 3 if op == "LSTM" else 2
    if lengths and (
        lengths.constant is None or (lengths.constant != (x.extents or [])[time]).any()
    ):
        raise Unsupported("the importer ignores `sequence_lens`")
    if direction == "forward":
        return None

    def run(number: int, is_reversed: bool) -> list[Tensor]:
        axes = (0, 0, 0, None, time, time)
        own = [
            g.Slice(it, [number], [number + 1], [axis]) if it and axis is not None else None
            for it, axis in zip(inputs, axes, strict=False)
        ]
        # These lists have the entries of one direction after those of the other.
        settings = {
            name: np.array_split(it, 1 + (direction != "reverse"))[number].tolist()
            if name.startswith("activation")
            else it
            for name, it in attributes.items()
        }
        y, *states = getattr(g, op)(
            _reversed(g, x, time) if is_reversed else x, *own, outputs=count, **settings
        )
        return [_reversed(g, y, time) if is_reversed else y, *states]

    if direction == "reverse":
        return run(0, True)
    pairs = enumerate(zip(run(0, False), run(1, True), strict=True))
    return [g.Concat(*pair, axis=time + (number == 0)) for number, pair in pairs]


@rule("GridSample")
def grid_sample(
    g: Graph,
    x: Tensor,
    grid: Tensor,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: int = 0,
) -> Tensor:
    """The importer rounds halves wrongly, and reads outside its input."""
    if mode not in ("linear", "nearest"):
        raise Unsupported(f"its mode is `{mode}`")
    (batch, channels, *extents), points = x.shape, grid.shape[1:-1]
    flat = g.Reshape(widened(x), [batch, channels, math.prod(extents)])
    neighbours = []
    for axis, extent in enumerate(extents):
        unit = (
            g.Reshape(
                g.Gather(widened(grid), np.int64(len(extents) - 1 - axis), axis=-1), [batch, 1, -1]
            )
            + 1
        )
        at = unit * ((extent - 1) / 2) if align_corners else (unit * extent - 1) / 2
        if padding_mode == "reflection":
            start, span = (0, max(extent - 1, 1)) if align_corners else (-0.5, extent)
            at = g.Neg(g.Abs(g.Mod(g.Abs(at - start), 2 * span, fmod=1) - span)) + (span + start)
        if padding_mode != "zeros":
            at = g.Clip(at, 0, extent - 1)
        below = g.Round(at) if mode == "nearest" else g.Floor(at)
        pairs = (
            [(below, g.constant(1, at.dtype))]
            if mode == "nearest"
            else [(below, below + 1 - at), (below + 1, at - below)]
        )
        stride = math.prod(extents[axis + 1 :])
        clipped = [(g.Clip(place, 0, extent - 1), place, weight) for place, weight in pairs]
        neighbours.append(
            [
                (inside.to(INT64) * stride, g.Where(g.Equal(inside, place), weight, 0))
                for inside, place, weight in clipped
            ]
        )
    terms = []
    for corner in itertools.product(*neighbours):
        (offset, weight), *others = corner
        for more, factor in others:
            offset, weight = offset + more, weight * factor
        terms.append(
            g.GatherElements(flat, g.Expand(offset, [batch, channels, math.prod(points)]), axis=2)
            * weight
        )
    return g.Reshape(g.Sum(*terms), [batch, channels, *points]).to(x.element)
