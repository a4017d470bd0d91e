"""The rules for those ops of ONNX that move along an axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .onnx_ops import Graph, Tensor, Unsupported
from .onnx_rules import INT64, rule


def extent_of(g: Graph, x: Tensor, axis: int) -> Tensor:
    return g.Squeeze(g.Shape(x, start=axis, end=axis + 1 or None))


def _reversed(g: Graph, x: Tensor, axis: int) -> Tensor:
    return g.Gather(x, g.Range(extent_of(g, x, axis) - 1, -1, -1), axis=axis)


def numbers_of(x: Tensor, what: str) -> list[int]:
    if x.constant is None:
        raise Unsupported(f"its {what} must be constant")
    return x.constant.ravel().tolist()


@rule("ArgMax", "ArgMin")
def last_extreme(
    g: Graph, x: Tensor, axis: int = 0, select_last_index: int = 0, **attributes: Any
) -> Tensor | None:
    """The importer counts a dynamic extent as -1."""
    if not select_last_index:
        return None
    from_end = getattr(g, g.op)(_reversed(g, x, axis), axis=axis, **attributes)
    return extent_of(g, x, axis) - 1 - from_end


@rule("Slice")
def backwards_slice(
    g: Graph,
    x: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Tensor | None = None,
    steps: Tensor | None = None,
) -> Tensor | None:
    """With a negative step, the importer does not clamp to a dynamic extent."""
    if x.is_static or not steps or steps.constant is None or (steps.constant > 0).all():
        return None
    places = numbers_of(axes, "axes") if axes else range(steps.constant.size)
    for number, (axis, step) in enumerate(zip(places, numbers_of(steps, "steps"), strict=True)):
        start, end = (g.Gather(it.to(INT64), [number]) for it in (starts, ends))
        if step > 0:
            x = g.Slice(x, start, end, [axis], [step])
            continue
        count = extent_of(g, x, axis)
        start, end = (
            g.Squeeze(g.Min(g.Max(g.Where(g.Less(it, 0), it + count, it), least), count - 1))
            for it, least in ((start, 0), (end, -1))
        )
        x = g.Gather(x, g.Range(start, g.Min(start, end), step), axis=axis)
    return x


@rule("Squeeze")
def squeeze(g: Graph, x: Tensor, axes: Tensor | None = None) -> Tensor | None:
    """The importer only drops an axis that it knows to be 1."""
    if not axes or axes.constant is None or x.extents is None:
        return None
    dropped = {axis % x.rank for axis in numbers_of(axes, "axes")}
    if all(x.extents[axis] is not None for axis in dropped):
        return None
    kept = [g.Shape(x, start=it, end=it + 1) for it in range(x.rank) if it not in dropped]
    return g.Reshape(x, g.Concat(*kept, axis=0) if kept else [], allowzero=1)


@rule("DepthToSpace")
def depth_to_space(g: Graph, x: Tensor, blocksize: int, mode: str = "DCR") -> Tensor | None:
    """The importer's `CRD` is only right where as many channels remain as a block is wide."""
    if mode != "CRD":
        return None
    channels = (x.extents or [None, None])[1]
    if channels is None:
        raise Unsupported("it needs a static number of channels")
    order = np.arange(channels).reshape(-1, blocksize**2).T.ravel()
    return g.DepthToSpace(g.Gather(x, order, axis=1), blocksize=blocksize)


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
    amounts = numbers_of(pads, "pads")
    places = numbers_of(axes, "axes") if axes else list(range(x.rank))
    for axis, low, high in zip(places, amounts, amounts[len(places) :], strict=False):
        added, cut = [max(low, 0), max(high, 0)], ([max(-low, 0)], [min(high, 0) or 2**62], [axis])
        if mode == "constant":
            x = g.Slice(g.Pad(x, added, value, [axis]), *cut)
        elif low or high:
            x = g.Slice(x, *cut) if min(low, high) < 0 else x
            count = extent_of(g, x, axis)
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
    if others := set(attributes.get("activations", [])) - {b"Relu", b"Sigmoid", b"Tanh"}:
        raise Unsupported(f"the importer lacks the activation `{min(others).decode()}`")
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
