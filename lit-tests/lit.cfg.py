"""Run with `lit lit-tests [--param kerf_bin=DIR] [--param llvm_bin=DIR]`."""

import os
from pathlib import Path
from typing import Any

import lit.formats

# lit runs this file with these two defined.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

tests = Path(__file__).resolve().parent
target = Path(os.environ.get("CARGO_TARGET_DIR", tests.parent / "target")).resolve()
kerf_bin = Path(lit_config.params.get("kerf_bin", target / "debug")).resolve()
llvm_bin = Path(lit_config.params.get("llvm_bin", tests.parent / ".mlir/bin")).resolve()
if not (kerf_bin / "kerf-opt").exists():
    lit_config.fatal(f"{kerf_bin} has no kerf-opt; run `cargo build` first")

config.name = "Kerf"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = str(tests)
config.test_exec_root = str(target / "lit")

# conda-forge keeps FileCheck and `not` under libexec.
folders = [kerf_bin, llvm_bin, llvm_bin.parent / "libexec/llvm"]
config.environment["PATH"] = os.pathsep.join([*map(str, folders), config.environment["PATH"]])
