"""python -m importers FORMAT NAME FILE

Writes program.mlir and weights into the current folder, or else refusal.json.
"""

import sys
from pathlib import Path

from .refusal import Refusal, require


def convert(form: str, name: str, path: Path) -> None:
    if form == "onnx":
        require(["onnx", "iree.compiler"], "onnx")
        from . import onnx_model

        onnx_model.convert(path, name)
        return
    require(["iree.compiler"], "stablehlo")
    from . import lowering, stablehlo, torch_dialect

    with lowering.Program.parse(path, name) as program:
        is_torch = any(op.name.startswith("torch") for op in program.ops())
        (torch_dialect if is_torch else stablehlo).lower(program)
        program.write()


if __name__ == "__main__":
    try:
        convert(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Refusal as refusal:
        refusal.save()
