"""Calls a Kerf bundle on NumPy arrays, through ctypes. Nothing is copied on the way in or out."""

import ctypes
import tempfile
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

ABI_VERSION = 1
ELEMENTS = {"f4": 1, "f8": 11, "f2": 10, "?": 9, "i1": 3, "i2": 5, "i4": 6, "i8": 7}
ELEMENTS |= {"u1": 2, "u2": 4, "u4": 12, "u8": 13}
CODES = {np.dtype(name): code for name, code in ELEMENTS.items()}
DTYPES = {code: dtype for dtype, code in CODES.items()}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("element", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("owner", c_void_p),
    )


class Signature(ctypes.Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("function", c_char_p),
        ("cpu", c_char_p),
        ("argument_count", c_size_t),
        ("arguments", c_void_p),
        ("result_count", c_size_t),
        ("results", c_void_p),
    )


class BundleError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def describe(array: np.ndarray) -> Tensor:
    if array.dtype not in CODES or any(stride % array.itemsize for stride in array.strides):
        raise TypeError(f"a bundle can't take {array.dtype} with the strides {array.strides}")
    numbers = c_int64 * array.ndim
    strides = numbers(*(stride // array.itemsize for stride in array.strides))
    return Tensor(array.ctypes.data, CODES[array.dtype], array.ndim, numbers(*array.shape), strides)


def checked(function: Any, *arguments: Any) -> None:
    message = ctypes.create_string_buffer(1024)
    if status := function(*arguments, message):
        raise BundleError(status, message.value.decode())


class Bundle:
    def __init__(self, path: str | Path, threads: int = 0) -> None:
        # The system knows a loaded library by its path, and would give an earlier file's code.
        with tempfile.TemporaryDirectory() as folder:
            alias = Path(folder, "bundle.so")
            alias.symlink_to(Path(path).resolve(strict=True))
            library = ctypes.CDLL(str(alias))
        name = ctypes.string_at(ctypes.cast(library.kerf_bundle_name, c_void_p)).decode()
        self._call, self._release = library[f"{name}_call"], library[f"{name}_release"]
        self._instance = c_void_p()
        checked(library[f"{name}_open"], ABI_VERSION, threads, byref(self._instance))
        weakref.finalize(self, library[f"{name}_close"], self._instance).atexit = False
        signature = library[f"{name}_signature"]
        signature.restype = POINTER(Signature)
        self._result_count = signature().contents.result_count

    def __call__(self, *arguments: Any, out: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """The results, which are written into `out` if that is given."""
        if not all(array.flags.writeable for array in out):
            raise ValueError("an array in `out` is read-only")
        arrays = [np.asarray(argument) for argument in arguments]
        inputs = (Tensor * len(arrays))(*map(describe, arrays))
        results = (Tensor * (len(out) or self._result_count))(*map(describe, out))
        counts = c_size_t(len(inputs)), c_size_t(len(results))
        checked(self._call, self._instance, inputs, counts[0], results, counts[1])
        return list(out) or [self._adopt(result) for result in results]

    def _adopt(self, result: Tensor) -> np.ndarray:
        if result.element not in DTYPES:
            self._release(byref(result))
            raise TypeError(f"NumPy has no type for the element code {result.element}")
        shape, dtype = result.shape[: result.rank], DTYPES[result.element]
        memory = (ctypes.c_byte * (int(np.prod(shape)) * dtype.itemsize)).from_address(result.data)
        weakref.finalize(memory, self._release, byref(result)).atexit = False
        return np.frombuffer(memoryview(memory), dtype).reshape(shape)
