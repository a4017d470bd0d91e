"""Functions of JAX."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ._arguments import optional
from ._function import compile
from ._native import Error


def jit(function: Callable[..., Any], *, threads: int | None = None) -> Callable[..., Any]:
    """Like `jax.jit`, but Kerf compiles the function, once for each set of shapes and types.

    It takes and returns pytrees. Their leaves come back as NumPy arrays, and random keys as keys.
    """
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
    jax, compiled = optional("jax", "jax"), dict[Hashable, Callable[[list[Any]], Any]]()

    def is_key(ty: Any) -> bool:
        return jax.dtypes.issubdtype(ty.dtype, jax.dtypes.prng_key)

    def argument(leaf: Any) -> np.ndarray:
        # JAX narrows what has 64 bits, unless it is told not to.
        ty = jax.typeof(leaf)
        return np.asarray(jax.random.key_data(leaf)) if is_key(ty) else np.asarray(leaf, ty.dtype)

    def result(array: np.ndarray, ty: Any) -> Any:
        return jax.random.wrap_key_data(array, dtype=ty.dtype) if is_key(ty) else array

    def specialize(arguments: tuple[Any, ...], named: dict[str, Any]) -> Callable[[list[Any]], Any]:
        try:
            exported = jax.export.export(jax.jit(function), platforms=["cpu"])(*arguments, **named)
        except NotImplementedError as error:
            raise Error(f"JAX can't export the function: {error}") from error
        code = compile(bytes(exported.mlir_module_serialized), threads=threads)

        def call(leaves: list[Any]) -> Any:
            results = code(*(argument(leaves[it]) for it in exported.module_kept_var_idx))
            results = results if isinstance(results, tuple) else (results,)
            return jax.tree.unflatten(
                exported.out_tree, list(map(result, results, exported.out_avals))
            )

        return call

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        leaves, tree = jax.tree.flatten((arguments, named))
        key = tree, tuple(map(jax.typeof, leaves))
        if key not in compiled:
            compiled[key] = specialize(arguments, named)
        return compiled[key](leaves)

    return call
