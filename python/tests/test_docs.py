"""Runs the Python that the manual shows."""

import importlib.util
import re
from pathlib import Path

import onnx
import pytest

PROJECT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_blocks_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = (
        "g (float[1, 3, 224, 224] image) => (float[1, 3, 1, 1] y) { y = GlobalAveragePool(image) }"
    )
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), "model.onnx"
    )
    blocks = re.findall(
        r"^```python\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    # The backend is only found where the package is installed.
    has_backend = (
        importlib.util.find_spec("torch")
        and "site-packages" in importlib.util.find_spec("kerf").origin
    )
    assert blocks
    exec("\n".join(it for it in blocks if has_backend or "import torch" not in it), {})  # noqa: S102
