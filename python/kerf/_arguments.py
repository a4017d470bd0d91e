"""What the functions of the package take."""

import importlib
import os
from types import ModuleType

from ._native import Error

Program = str | bytes | os.PathLike[str]
"""The text of a program, its bytes, or its file. A `str` of one line without a brace is a path."""


def program(source: Program, name: str = "input.mlir") -> tuple[str, bytes] | str:
    if isinstance(source, bytes):
        return name, source
    if isinstance(source, str) and ("\n" in source or "{" in source and not os.path.isfile(source)):
        return name, source.encode(errors="replace")
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    raise TypeError(f"expected a program as text, bytes or a path, not {type(source).__name__}")


def count(name: str, number: int | None, least: int = 1, most: int = 2**63) -> int | None:
    if number is not None and not (isinstance(number, int) and least <= number <= most):
        raise TypeError(f"{name} must be an integer from {least} to {most}, not {number!r}")
    return number


def optional(module: str, extra: str) -> ModuleType:
    """Imports what comes with one of the wheel's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        advice = f"run `pip install 'kerf-compiler[{extra}]'`"
        raise Error(f"{module.split('.')[0]} is not installed: {advice}") from error
