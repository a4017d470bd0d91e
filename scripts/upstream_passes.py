#!/usr/bin/env python3
"""upstream_passes.py MLIR_OPT KERF_OPT: rewrites the table of upstream's passes.

`mlir-opt` can list its passes and the C API can't, so this asks the first for names and options,
and `kerf-opt` for which of them the library has and which op each one needs.
"""

import re
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "crates/rewrite/src/pipeline/upstream.txt"
HEADER = "# Written by scripts/upstream_passes.py: name, title, anchor, options.\n"
FUNCTION = "func.func @f() { return }"


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=FUNCTION, capture_output=True, text=True, check=False)


def listed_passes(mlir_opt: str) -> dict[str, list[str]]:
    passes: dict[str, list[str]] = {}
    options: list[str] = []
    listing = run(mlir_opt, "--help").stdout
    for indent, name in re.findall(r"^( {6}| {8})--?(\w[\w.-]*)", listing, re.MULTILINE):
        if len(indent) == 6:
            options = passes[name] = []
        else:
            options.append(name)
    return passes


def title_and_anchor(mlir_opt: str, kerf_opt: str, name: str) -> tuple[str, str] | None:
    if "unknown pass" in run(kerf_opt, f"--pass-pipeline=builtin.module({name})").stderr:
        return None
    misplaced = run(mlir_opt, f"--pass-pipeline=builtin.module(no.such_op({name}))").stderr
    if found := re.search(
        rf"pass '(\S+)' restricted to '(\S+)'.*\s+failed to add `{name}`", misplaced
    ):
        return found[1], found[2]
    for nested in (name, f"func.func({name})"):
        dump = run(mlir_opt, f"-p=builtin.module({nested})", "--mlir-print-ir-before-all").stderr
        if found := re.search(rf"IR Dump Before (\S+) \({name}\)", dump):
            return found[1], "any"
    return name, "any"


def main(mlir_opt: str, kerf_opt: str) -> None:
    TABLE.write_text(
        HEADER
        + "".join(
            " ".join([name, *found, *options]) + "\n"
            for name, options in sorted(listed_passes(mlir_opt).items())
            if (found := title_and_anchor(mlir_opt, kerf_opt, name))
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
