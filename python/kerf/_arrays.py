"""Arrays of any library as NumPy's, and the runtime's kinds of elements as NumPy's types."""

from typing import Any

import ml_dtypes
import numpy as np

from . import _native

DTYPES: dict[str, np.dtype] = {
    "bool": np.dtype(bool),
    **{
        f"{sign}{bits}": np.dtype(f"{sign}{bits // 8}") for sign in "iu" for bits in (8, 16, 32, 64)
    },
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e4m3ieee": np.dtype(ml_dtypes.float8_e4m3),
    "f8e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
    **{
        f"f8{name}": np.dtype(getattr(ml_dtypes, f"float8_{name}"))
        for name in ("e3m4", "e4m3b11fnuz", "e4m3fnuz", "e5m2", "e5m2fnuz")
    },
}
KINDS = {dtype: kind for kind, dtype in DTYPES.items()}


def dtype_of(kind: str) -> np.dtype:
    if kind not in DTYPES:
        raise TypeError(f"NumPy has no elements of type `{kind}`")
    return DTYPES[kind]


def viewed(elements: _native.Elements) -> np.ndarray:
    dtype = dtype_of(elements.kind)
    return np.asarray(elements).view(dtype)


def shared(value: Any, is_complex: bool) -> np.ndarray:
    """An array over the memory of a DLPack tensor."""
    if hasattr(value, "resolve_neg"):
        # PyTorch may keep a sign apart from the elements, and DLPack has no place for it.
        value = value.resolve_conj().resolve_neg()
    try:
        if is_complex:
            return np.from_dlpack(value)
        # NumPy's own consumer knows neither bfloat16 nor floats of 8 bits.
        try:
            capsule = value.__dlpack__(max_version=(1, 0))
        except TypeError:
            capsule = value.__dlpack__()
        return viewed(_native.from_dlpack(capsule))
    except (BufferError, RuntimeError, ValueError) as error:
        raise TypeError(f"cannot read a {type(value).__name__}: {error}") from error


def converted(value: Any, dtype: np.dtype) -> np.ndarray:
    """Python's numbers, or lists of them, as the type that a function takes."""
    try:
        given = np.asarray(value).dtype.kind
        if given in {"b": "b", "i": "biu", "u": "biu", "c": "biufc"}.get(dtype.kind, "biuf"):
            return np.array(value, dtype)
    except (OverflowError, ValueError) as error:
        raise TypeError(str(error)) from error
    raise TypeError(f"expected {dtype}, not {type(value).__name__}")


def readable(array: np.ndarray) -> np.ndarray:
    """The array itself, unless its bytes are swapped or its elements are not aligned."""
    is_plain = array.dtype.isnative and array.flags.aligned
    if is_plain and all(stride % array.itemsize == 0 for stride in array.strides):
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")
