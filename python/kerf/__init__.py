"""Kerf, a tensor compiler on MLIR that checks its own rewrites.

`compile`, `load` and `jit` give functions on arrays. `opt` runs passes, and `check` and `prove`
compare two programs. For PyTorch, use `torch.compile(model, backend="kerf")`.
"""

import importlib
import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import Error

if TYPE_CHECKING:
    from ._function import Function, compile, load
    from ._jax import jit
    from ._opt import opt
    from ._verdicts import Counterexample, Verdict, check, prove

__all__ = [
    "Counterexample",
    "Error",
    "Function",
    "Verdict",
    "check",
    "compile",
    "jit",
    "load",
    "opt",
    "prove",
]
__version__: str = _native.VERSION

# These are imported when they are first used, since NumPy would slow each start of `kerf-opt`.
_HOMES = {
    "_function": ("Function", "compile", "load"),
    "_jax": ("jit",),
    "_opt": ("opt",),
    "_verdicts": ("Counterexample", "Verdict", "check", "prove"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module 'kerf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


_solver = importlib.util.find_spec("z3")
_native.configure(
    sys.executable,
    os.path.join(os.path.dirname(_solver.origin), "lib") if _solver and _solver.origin else None,
)
