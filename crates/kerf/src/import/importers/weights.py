"""Large constants, which go to Kerf as bytes in a file of their own."""

import re
from types import ModuleType
from typing import Any

import numpy as np

MAX_WRITTEN_ELEMENTS = 4096


class Weights:
    def __init__(self) -> None:
        self._arrays: list[np.ndarray] = []
        self._size = 0

    def add(self, data: np.ndarray, ty: object) -> str:
        """The attribute for which Kerf reads these elements."""
        offset, self._size = self._size, self._size + data.nbytes
        self._arrays.append(data)
        return f"dense_resource<kerf_at_{offset}> : {ty}"

    def write(self) -> None:
        with open("weights", "wb") as file:
            file.writelines(data.tobytes() for data in self._arrays)


def outline(constant: Any, ir: ModuleType, weights: Weights) -> None:
    """Moves the elements of a constant to `weights`, if there are many. `ir` is the op's MLIR."""
    ty = constant.result.type
    # MLIR gives Python the bytes of these types alone.
    if not re.fullmatch(r"tensor<[\dx]+(i(8|16|32|64)|f(16|32|64))>", str(ty)):
        return
    value = constant.attributes["value"]
    if (
        isinstance(value, ir.DenseElementsAttr)
        and not value.is_splat
        and len(value) > MAX_WRITTEN_ELEMENTS
    ):
        constant.attributes["value"] = ir.Attribute.parse(weights.add(np.array(value), ty))
