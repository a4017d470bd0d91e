"""What pip calls to build Kerf from source: maturin, once MLIR is found or installed."""

import os
import subprocess
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_wheel, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(*arguments: Any, **named: Any) -> str:
    subprocess.run(["bash", "-ec", "source scripts/setup.sh; set_up_build"], check=True)
    return maturin.build_wheel(*arguments, **named)
