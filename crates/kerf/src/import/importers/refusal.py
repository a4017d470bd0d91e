"""What can't be imported, and why."""

import importlib
import json
import sys
from pathlib import Path

PACKAGES = {"onnx": "onnx", "jaxlib": "jaxlib", "iree.compiler": "iree-base-compiler"}


class Refusal(Exception):
    """An error for the user, at a line and column of the model's text if those are not 0."""

    def __init__(self, message: str, place: tuple[int, int] = (0, 0)) -> None:
        super().__init__(message, place)
        self.message, self.place = message, place

    def save(self) -> None:
        Path("refusal.json").write_text(json.dumps([self.message, *self.place]))


def require(modules: list[str], extra: str) -> None:
    """Refuses unless the modules are installed. `extra` is the part of Kerf's wheel with them."""
    missing = []
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError:
            missing.append(PACKAGES[module])
    if missing:
        raise Refusal(
            f"its importer is not installed in {sys.executable}: run "
            f"`pip install {' '.join(missing)}`, or `pip install 'kerf-compiler[{extra}]'`"
        )
