"""Passes, on text."""

import subprocess
import sys
from collections.abc import Sequence

from ._arguments import Program, program
from ._native import Error

_DRIVER = "import sys, kerf._commands as it; sys.argv[0] = 'kerf-opt'; it.kerf_opt()"


def opt(
    source: Program, pipeline: str = "", *, stable_names: bool = False, flags: Sequence[str] = ()
) -> str:
    """Runs passes on a program, and returns it as text.

    `pipeline` is a list such as "kerf-canonicalize,func.func(cse)", of Kerf's passes and MLIR's.
    With `stable_names`, one new op changes one or two lines, which suits snapshots. `flags` are any
    others of `kerf-opt`, such as "--prove". The passes run in a process of their own, so that one
    that crashes raises `Error` too.
    """
    if not isinstance(pipeline, str) or isinstance(flags, str):
        raise TypeError("expected a string of passes, and a list of flags")
    given = program(source)
    if not pipeline.lstrip().startswith(("builtin.module(", "any(")):
        pipeline = f"builtin.module({pipeline})"
    words = [f"--pass-pipeline={pipeline}", *["--stable-names"] * bool(stable_names), *flags, "--"]
    path, text = (given, b"") if isinstance(given, str) else ("-", given[1])
    try:
        command = [sys.executable, "-P", "-c", _DRIVER, *words, path]
        done = subprocess.run(command, input=text, capture_output=True, check=False)
    except (OSError, ValueError) as error:
        raise Error(f"cannot run kerf-opt: {error}") from error
    if done.returncode:
        raise Error(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="replace")
