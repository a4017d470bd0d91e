"""PyTorch's ops in terms of those that the importer has."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.nn import functional

aten = torch.ops.aten

# The importer lacks these, or some of their results, beside those that are not in PyTorch's core.
_DECOMPOSED = """_native_batch_norm_legit _native_batch_norm_legit_functional
_native_batch_norm_legit_no_training _scaled_dot_product_flash_attention_for_cpu grid_sampler_2d
native_batch_norm native_batch_norm_backward native_dropout native_group_norm_backward
native_layer_norm_backward split_with_sizes"""


def decompositions() -> dict[Any, Callable[..., Any]]:
    return {
        **core_aten_decompositions(),
        **get_decompositions([getattr(aten, name) for name in _DECOMPOSED.split()]),
        aten._native_multi_head_attention.default: _attention,
        aten._transformer_encoder_layer_fwd.default: _encoder_layer,
        aten.constant_pad_nd.default: _pad,
        aten.eye.m: _eye,
        aten.pow.Tensor_Scalar: _power,
        aten.squeeze.dims: _squeeze,
        aten.sort.stable: _stable_sort,
        torch.ops.prims.broadcast_in_dim.default: _broadcast,
    }


def _pad(x: Tensor, pads: Sequence[int], value: float = 0) -> Any:
    """Negative padding cuts."""
    if min(pads, default=0) >= 0:
        return NotImplemented
    x = aten.constant_pad_nd(x, [max(it, 0) for it in pads], value)
    for back, (low, high) in enumerate(zip(pads[::2], pads[1::2], strict=True)):
        x = aten.slice(x, -1 - back, max(-low, 0), min(high, 0) or None)
    return x


def _eye(rows: int, columns: int, *, dtype: torch.dtype | None = None, **_: Any) -> Tensor:
    is_diagonal = torch.arange(rows)[:, None] == torch.arange(columns)
    return is_diagonal.to(dtype or torch.get_default_dtype())


def _power(x: Tensor, exponent: Any) -> Any:
    """The importer has no powers of integers."""
    if x.is_floating_point() or x.is_complex() or not isinstance(exponent, int) or exponent < 0:
        return NotImplemented
    result = torch.ones_like(x, dtype=torch.result_type(x, exponent))
    for bit in f"{exponent:b}":
        result = result * result * x if bit == "1" else result * result
    return result


def _stable_sort(x: Tensor, *, stable: bool | None, dim: int = -1, descending: bool = False) -> Any:
    """Kerf's sorting is always stable."""
    return aten.sort.default(x, dim, descending)


def _squeeze(x: Tensor, dims: Sequence[int]) -> Tensor:
    dropped = {axis % max(x.dim(), 1) for axis in dims}
    return x.reshape(
        [extent for axis, extent in enumerate(x.shape) if extent != 1 or axis not in dropped]
    )


def _broadcast(x: Tensor, shape: Sequence[int], kept: Sequence[int]) -> Tensor:
    extents = dict(zip(kept, x.shape, strict=True))
    return x.reshape([extents.get(axis, 1) for axis in range(len(shape))]).expand(shape)


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """What `MultiheadAttention` calls where it needs no gradients."""
    parts = zip((query, key, value), weight.chunk(3), bias.chunk(3), strict=True)
    q, k, v = (
        functional.linear(*part).unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts
    )
    scores = q * q.shape[-1] ** -0.5 @ k.mT
    if mask is not None:
        is_of_keys = mask_type == 1 and mask.dim() == 2
        scores = scores.masked_fill(
            (mask[:, None, None] if is_of_keys else mask).bool(), -torch.inf
        )
    weights = scores.softmax(-1)
    result = functional.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    if not need_weights:
        return result, None
    return result, weights.mean(1) if average_attn_weights else weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    weight: Tensor,
    bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    *rest: Any,
) -> Tensor:
    """What `TransformerEncoderLayer` calls there. `rest` has two norms, two layers and the mask."""
    mask, mask_type = (*rest[8:], None, None)[:2]

    def attend(y: Tensor) -> Tensor:
        return _attention(
            y, y, y, width, heads, weight, bias, out_weight, out_bias, mask, False, True, mask_type
        )[0]

    def feed(y: Tensor) -> Tensor:
        activation = functional.gelu if use_gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *rest[4:6])), *rest[6:8])

    for block, (scale, shift) in ((attend, rest[:2]), (feed, rest[2:4])):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, eps)
    return x
