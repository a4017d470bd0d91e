"""Compiled functions."""

import os
from typing import Any

import numpy as np

from . import _arrays, _native
from ._arguments import Program, count, program

_MAX_THREADS = 1024


class Function:
    """Machine code, from `compile` or `load`. Any number of threads may call it at once."""

    def __init__(self, code: _native.Compiled) -> None:
        self._code = code
        self._names, self._arguments, self._results = code.signature()

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Returns an array, or a tuple of them unless there is one result.

        An argument is a NumPy array or a DLPack tensor, which is read where it lies, or a number or
        a list. Those of a model can be given by name. The GIL is released during the call.
        """
        ordered = self._in_order(arguments, named)
        arrays = [self._array(number, value) for number, value in enumerate(ordered)]
        described = [
            (
                it.ctypes.data,
                _arrays.KINDS[it.dtype],
                it.shape,
                [step // it.itemsize for step in it.strides],
            )
            for it in arrays
        ]
        results = tuple(
            _arrays.viewed(it).view(np.complex64)[..., 0] if is_complex else _arrays.viewed(it)
            for it, (_, _, is_complex) in zip(
                self._code.call(described), self._results, strict=True
            )
        )
        return results[0] if len(results) == 1 else results

    def __repr__(self) -> str:
        pairs = zip(self._names, self._arguments, strict=True)
        arguments = ", ".join(f"{name}: {port[0]}" if name else port[0] for name, port in pairs)
        return f"<kerf.Function ({arguments}) -> ({', '.join(port[0] for port in self._results)})>"

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        rest = self._names[len(arguments) :]
        if wrong := [name for name in named if name not in rest]:
            problem = "is given twice" if wrong[0] in self._names else "does not exist"
            raise TypeError(f"argument `{wrong[0]}` {problem} in {self}")
        if len(arguments) + len(named) != len(self._names):
            raise TypeError(
                f"{self} takes {len(self._names)} arguments, not {len(arguments) + len(named)}"
            )
        return [*arguments, *(named[name] for name in rest if name)]

    def _array(self, number: int, value: Any) -> np.ndarray:
        text, kind, is_complex = self._arguments[number]
        dtype = np.dtype(np.complex64) if is_complex else _arrays.dtype_of(kind)
        try:
            if isinstance(value, np.ndarray | np.generic):
                array = np.asarray(value)
            elif hasattr(value, "__dlpack__"):
                array = _arrays.shared(value, is_complex)
            else:
                array = _arrays.converted(value, dtype)
            # Most integers of MLIR have no sign. Kerf refuses where one does.
            is_alike = {array.dtype.kind, dtype.kind} == {
                "i",
                "u",
            } and array.itemsize == dtype.itemsize
            if array.dtype.newbyteorder("=") != dtype and not is_alike:
                raise TypeError(f"expected {dtype} for `{text}`, not {array.dtype}")
        except TypeError as error:
            raise TypeError(f"argument {self._names[number] or number}: {error}") from None
        array = _arrays.readable(array)
        return array[..., None].view(np.float32) if is_complex else array


def compile(source: Program, *, entry: str | None = None, threads: int | None = None) -> Function:
    """Compiles MLIR, StableHLO or an ONNX model, given as text, as bytes or by its path.

    `entry` names the function, which is otherwise `main` or the only public one. A call uses at
    most `threads` threads, by default one for each core.
    """
    return Function(
        _native.Compiled(program(source), entry, count("threads", threads, most=_MAX_THREADS))
    )


def load(bundle: str | os.PathLike[str], *, threads: int | None = None) -> Function:
    """Opens a library that `kerf compile` has written. That runs its code, so open only what you trust."""
    return Function(
        _native.Compiled.load(os.fsdecode(bundle), count("threads", threads, most=_MAX_THREADS))
    )
