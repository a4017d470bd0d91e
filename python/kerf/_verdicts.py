"""Whether one program gives the results of another."""

from dataclasses import dataclass

import numpy as np

from . import _arrays, _native
from ._arguments import Program, count, program


@dataclass(frozen=True, eq=False)
class Counterexample:
    """Inputs on which the interpreter has seen two versions of a function differ."""

    function: str
    inputs: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Verdict:
    """The outcome of `check` or `prove`, which is true if it is `ok`.

    One that is not ok and has no counterexample is undecided, and `message` says why.
    """

    ok: bool
    message: str
    counterexample: Counterexample | None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.message


def check(
    before: Program,
    after: Program,
    *,
    entry: str | None = None,
    seed: int = 0,
    trials: int | None = None,
) -> Verdict:
    """Tests on generated inputs that the functions of `after` give the results of those of `before`.

    `entry` names the one function to test. The same `seed` gives the same inputs, and `trials` is
    their number for each function.
    """
    return _compare(
        before, after, entry, (count("seed", seed, 0) or 0, count("trials", trials)), (False, None)
    )


def prove(
    before: Program,
    after: Program,
    *,
    entry: str | None = None,
    max_solver_steps: int | None = None,
) -> Verdict:
    """Proves the same for every input, with an SMT solver. Only a proof is `ok`."""
    return _compare(
        before, after, entry, (0, None), (True, count("max_solver_steps", max_solver_steps))
    )


def _compare(
    before: Program,
    after: Program,
    entry: str | None,
    search: tuple[int, int | None],
    proof: tuple[bool, int | None],
) -> Verdict:
    programs = [program(before, "before.mlir"), program(after, "after.mlir")]
    ok, message, found = _native.compare(programs, entry, *search, *proof)
    return Verdict(
        ok,
        message,
        Counterexample(found[0], tuple(map(_arrays.viewed, found[1]))) if found else None,
    )
