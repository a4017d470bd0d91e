"""The rules for those ops of ONNX that slide a window."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .onnx_ops import Graph, Tensor, Unsupported
from .onnx_rules import by_channel, rule, widened


@rule("ConvTranspose")
def depthwise_transposed(
    g: Graph, x: Tensor, w: Tensor, bias: Tensor | None = None, **attributes: Any
) -> Tensor | None:
    """The importer fails where a group has one input and one output, so each gets two outputs."""
    if attributes.get("group", 1) == 1 or (w.extents or [])[:2] != [attributes["group"], 1]:
        return None
    twice = g.ConvTranspose(x, g.Concat(w, w, axis=1), **attributes)
    y = g.Slice(twice, [0], [2 * attributes["group"]], [1], [2])
    return _biased(g, y, w, bias)


@rule("ConvTranspose")
def unevenly_cut(
    g: Graph,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    auto_pad: str = "NOTSET",
    output_shape: Sequence[int] = (),
    **attributes: Any,
) -> Tensor | None:
    """The importer only cuts as much from one end of the result as from the other."""
    count = w.rank - 2
    low, high = np.split(np.array(attributes.pop("pads", [0] * 2 * count)), 2)
    extra, strides = np.array(attributes.pop("output_padding", 0)), attributes.get("strides", 1)
    if output_shape or auto_pad.startswith("SAME"):
        totals = (np.array(w.shape[2:]) - 1) * attributes.get("dilations", 1) + 1 + extra - strides
        if output_shape:
            totals += np.array(x.shape[2:]) * strides - output_shape[-count:]
        # A result that is too short grows at its end.
        low = np.maximum((totals + (auto_pad != "SAME_UPPER")) // 2, 0)
        high = totals - low
    elif (low == high).all():
        return None
    amounts = [*(-low).tolist(), *(extra - high).tolist()]
    y = g.Pad(g.ConvTranspose(x, w, **attributes), amounts, None, list(range(2, w.rank)))
    return _biased(g, y, w, bias)


def _biased(g: Graph, y: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    return y + by_channel(g, bias, w.rank) if bias else y


def explicit_pads(x: Tensor, kernel: Sequence[int], attributes: dict[str, Any]) -> list[int]:
    """The `pads` of an op with a window, or those that its `auto_pad` stands for."""
    mode, ones = attributes.get("auto_pad", "NOTSET"), np.ones(len(kernel), int)
    if not mode.startswith("SAME"):
        return attributes.get("pads", [0] * 2 * len(kernel))
    strides = ones * attributes.get("strides", 1)
    extents = (x.extents or [None] * (2 + len(kernel)))[2:]
    if any(it is None and stride > 1 for it, stride in zip(extents, strides, strict=True)):
        raise Unsupported("with `auto_pad` and strides it needs static shapes")
    slack = (np.array([it or 1 for it in extents]) - 1) % strides
    totals = np.maximum((np.array(kernel) - 1) * attributes.get("dilations", 1) - slack, 0)
    low = (totals + (mode == "SAME_LOWER")) // 2
    return [*low.tolist(), *(totals - low).tolist()]


@rule("AveragePool", "LpPool", "MaxPool")
def same_padding(g: Graph, x: Tensor, **attributes: Any) -> Any:
    """The importer counts a dynamic extent as -1."""
    if not attributes.get("auto_pad", "").startswith("SAME") or x.is_static and g.wanted == 1:
        return None
    pads = explicit_pads(x, attributes["kernel_shape"], attributes)
    attributes |= {"auto_pad": None, "ceil_mode": None, "pads": pads}
    return getattr(g, g.op)(x, outputs=g.wanted, **attributes)


@rule("MaxPool")
def uneven_padding(
    g: Graph, x: Tensor, pads: Sequence[int] = (), **attributes: Any
) -> Tensor | None:
    """The importer counts a dynamic extent as -1, and counts these pads in its indices."""
    half = len(pads) // 2
    if pads[:half] == pads[half:] or x.is_static and g.wanted == 1:
        return None
    if g.wanted > 1:
        raise Unsupported("with uneven pads the importer gets its indices wrong")
    if attributes.get("ceil_mode"):
        raise Unsupported("with `ceil_mode` and uneven pads it needs static shapes")
    least = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    return g.MaxPool(g.Pad(x, list(pads), least, list(range(2, x.rank))), **attributes)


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
