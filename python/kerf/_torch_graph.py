"""Mends a graph of PyTorch's where the importer would give other results."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from ._native import Error

aten = torch.ops.aten

_COPIES = {aten._to_copy, aten.clone, aten.copy}
_KEEP_NAN = {aten.clamp, aten.clamp_max, aten.clamp_min, aten.hardtanh, aten.maximum, aten.minimum}
# The random ops that read no element of a tensor.
_DRAWS = {
    aten.rand,
    aten.rand_like,
    aten.randint,
    aten.randint_like,
    aten.randn,
    aten.randn_like,
    aten.randperm,
    aten.uniform,
    aten.normal_functional,
}


class Mended(fx.Interpreter):
    """Runs a graph, to be traced again."""

    def run_node(self, node: fx.Node) -> Any:
        op = node.target
        if not isinstance(op, torch._ops.OpOverload):
            return super().run_node(node)
        arguments, named = self.fetch_args_kwargs_from_env(node)
        tensors = [it for it in tree_leaves((arguments, named)) if torch.is_tensor(it)]
        computes = not op.is_view and op.overloadpacket not in _COPIES
        if not computes or all(it.dtype != torch.uint8 for it in tensors):
            return _run(op, arguments, named)

        # The importer takes the highest bit for a sign.
        def widened(x: Tensor) -> Tensor:
            return x.int() if x.dtype == torch.uint8 else x

        results = _run(op, *tree_map_only(Tensor, widened, (arguments, named)))
        if isinstance(results, list | tuple):
            return [it.to(like.dtype) for it, like in zip(results, node.meta["val"], strict=True)]
        return results.to(node.meta["val"].dtype) if torch.is_tensor(results) else results


def _run(op: Any, arguments: Any, named: dict[str, Any]) -> Any:
    family, first = op.overloadpacket, arguments[0] if arguments else None
    if not isinstance(first, Tensor):
        return op(*arguments, **named)
    is_float = first.is_floating_point()
    if family is aten.index_put and all(
        it is None or it.dtype != torch.bool for it in arguments[1]
    ):
        pairs = zip(arguments[1], first.shape, strict=False)
        indices = [
            it if it is None else torch.where(it < 0, it + extent, it) for it, extent in pairs
        ]
        return op(first, indices, *arguments[2:], **named)
    if family is aten.fmod and not is_float and not torch.result_type(*arguments).is_floating_point:
        return first - torch.div(first, arguments[1], rounding_mode="trunc") * arguments[1]
    result = op(*arguments, **named)
    if family in _KEEP_NAN:
        for operand in arguments:
            if torch.is_tensor(operand) and operand.is_floating_point():
                result = torch.where(operand != operand, operand.to(result.dtype), result)  # noqa: PLR0124
    if family in (aten.argmax, aten.argmin) and is_float:
        nans, (dim, keepdim) = torch.isnan(first).float(), (*arguments[1:], None, False)[:2]
        keepdim = bool(keepdim)
        return torch.where(nans.sum(dim, keepdim) > 0, nans.argmax(dim, keepdim), result)
    return result


def take_out_draws(graph: fx.Graph) -> list[Callable[[], Tensor]]:
    """Makes random numbers further inputs, which PyTorch draws so that its seed holds."""
    draws: list[Callable[[], Tensor]] = []
    for node in list(graph.nodes):
        if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
            continue
        if node.target.overloadpacket not in _DRAWS and node.target is not aten.bernoulli.p:
            raise Error(f"`{node.target}` can't be compiled: its random numbers depend on a tensor")

        def stand_in(it: Any) -> Any:
            return (
                torch.empty(it.meta["val"].shape, dtype=it.meta["val"].dtype)
                if isinstance(it, fx.Node)
                else it
            )

        arguments, named = tree_map(stand_in, (node.args, node.kwargs))
        draws.append(functools.partial(node.target, *arguments, **named))
        with graph.inserting_before(next(it for it in graph.nodes if it.op != "placeholder")):
            given = graph.placeholder(f"drawn_{len(draws)}")
        given.meta = node.meta
        node.replace_all_uses_with(given)
        graph.erase_node(node)
    return draws
