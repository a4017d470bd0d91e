"""The rules for those ops of ONNX that read between the elements of a tensor."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from .onnx_axes import extent_of, numbers_of
from .onnx_ops import Graph, Tensor, Unsupported
from .onnx_rules import FLOAT, INT64, rule, widened


@rule("Resize")
def resize(
    g: Graph,
    x: Tensor,
    _region: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    axes: list[int] | None = None,
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    coordinate_transformation_mode: str = "half_pixel",
    **attributes: Any,
) -> Tensor | None:
    """One axis after the other. The importer lacks most ranks and roundings."""
    amounts = sizes or scales
    if not amounts or not amounts.is_static:
        raise Unsupported("the number of its scales or sizes must be constant")
    if (
        amounts.constant is None
        or mode == "cubic"
        or mode == "linear"
        and x.dtype.kind != "f"
        or coordinate_transformation_mode == "tf_crop_and_resize"
        or attributes.get("antialias")
        or attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch"
    ):
        return None
    y = widened(x) if mode == "linear" else x
    for axis, amount in zip(axes or range(x.rank), numbers_of(amounts, "sizes"), strict=True):
        axis %= x.rank
        if amount == ((x.extents or [])[axis] if sizes else 1):
            continue
        old = extent_of(g, x, axis).to(FLOAT)
        new = g.constant(amount, np.float32) if sizes else g.Floor(old * amount)
        scale = new / old if sizes else g.constant(amount, np.float32)
        at = _source_positions(g, coordinate_transformation_mode, old, new, scale)
        at = g.Min(g.Max(at, 0), old - 1)
        read = functools.partial(g.Gather, y, axis=axis)
        if mode == "nearest":
            y = read(_nearest(g, at, nearest_mode).to(INT64))
            continue
        share = g.Reshape(at - g.Floor(at), [-1] + [1] * (x.rank - 1 - axis)).to(y.element)
        y = read(g.Floor(at).to(INT64)) * g.Sub(1, share) + read(g.Ceil(at).to(INT64)) * share
    return y.to(x.element)


def _source_positions(g: Graph, mode: str, old: Tensor, new: Tensor, scale: Tensor) -> Tensor:
    """Where each of the `new` elements lies among the `old` ones."""
    at = g.Range(0, new.to(INT64), 1).to(FLOAT)
    centred = (at + 0.5) / scale - 0.5
    match mode:
        case "asymmetric":
            return at / scale
        case "align_corners":
            return at * (old - 1) / g.Max(new - 1, 1)
        case "half_pixel":
            return centred
        case "pytorch_half_pixel":
            return centred * g.Min(new - 1, 1)
        case "half_pixel_symmetric":
            return centred + (old - new / scale) / 2
    raise Unsupported(f"it transforms coordinates by `{mode}`")


def _nearest(g: Graph, at: Tensor, mode: str) -> Tensor:
    match mode:
        case "floor":
            return g.Floor(at)
        case "ceil":
            return g.Ceil(at)
        case "round_prefer_ceil":
            return g.Floor(at + 0.5)
    return g.Ceil(at - 0.5)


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
