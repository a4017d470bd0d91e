"""The backend of `torch.compile(model, backend="kerf")`."""

import io
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel

from ._arguments import optional
from ._function import compile
from ._native import Error
from ._torch_graph import Mended, take_out_draws
from ._torch_ops import decompositions

_Step = Callable[[Sequence[Any]], list[Any]]


def backend(graph: torch.fx.GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
    """Compiles the forward and the backward graph, once for each set of shapes."""
    optional("iree.compiler", "torch")
    # The gradient of the fused forms of attention is one op, which the importer lacks.
    with sdpa_kernel(SDPBackend.MATH):
        return aot_autograd(fw_compiler=_lazily, decompositions=decompositions())(graph, examples)


def _lazily(graph: torch.fx.GraphModule, _examples: Sequence[Any]) -> Callable[..., Any]:
    compiled: dict[Hashable, _Step] = {}

    def call(*arguments: Any) -> list[Any]:
        key = tuple(
            (it.shape, it.stride(), it.dtype) if torch.is_tensor(it) else it for it in arguments
        )
        if key not in compiled:
            compiled[key] = _specialized(graph, arguments)
        return compiled[key]([it for it in arguments if torch.is_tensor(it)])

    return make_boxed_func(call)


def _specialized(graph: torch.fx.GraphModule, arguments: Sequence[Any]) -> _Step:
    """A graph may take and return sizes. This one has them as constants, and only tensors are compiled."""
    outputs: list[Any] = []

    def on_tensors(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = iter(tensors)
        outputs[:] = Mended(graph).run(
            *(next(given) if torch.is_tensor(it) else it for it in arguments)
        )
        return tuple(it for it in outputs if torch.is_tensor(it))

    tensors = [it.detach() for it in arguments if torch.is_tensor(it)]
    if any(it.device.type != "cpu" for it in tensors):
        raise Error("Kerf compiles for the processor, and a tensor is on another device")
    with torch._guards.tracing(None), torch.no_grad():
        traced = make_fx(
            on_tensors, decompositions(), tracing_mode="fake", _allow_non_fake_inputs=True
        )(*tensors)
    draws = take_out_draws(traced.graph)
    code = compile(_imported(traced))

    def call(tensors: Sequence[Any]) -> list[Any]:
        found = code(*(it.detach() for it in tensors), *(draw() for draw in draws))
        results = iter(found if isinstance(found, tuple) else (found,))
        return [_like(next(results), it) if torch.is_tensor(it) else it for it in outputs]

    return call


def _imported(graph: torch.fx.GraphModule) -> bytes:
    importer = optional("iree.compiler.extras.fx_importer", "torch").FxImporter()
    try:
        importer.import_stateless_graph(graph.graph, func_name="main")
    except (NotImplementedError, AssertionError, KeyError, TypeError) as error:
        raise Error(f"the graph can't be imported: {error}") from error
    bytecode = io.BytesIO()
    importer.module.operation.write_bytecode(bytecode)
    return bytecode.getvalue()


def _like(array: np.ndarray, model: torch.Tensor) -> torch.Tensor:
    """Later graphs count on the strides that tracing gave a result."""
    if array.size == 0:
        return torch.empty_strided(model.shape, model.stride(), dtype=model.dtype)
    words = array if array.dtype.kind == "c" else array.view(f"i{array.itemsize}")
    tensor = torch.from_numpy(words).view(model.dtype)
    if (
        tensor.stride() == model.stride()
        or not torch._prims_common.is_non_overlapping_and_dense_or_false(model)
    ):
        return tensor
    return torch.empty_strided(model.shape, model.stride(), dtype=model.dtype).copy_(tensor)
