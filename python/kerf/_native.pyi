from typing import Any, NoReturn, TypeAlias

VERSION: str

_Program: TypeAlias = tuple[str, bytes] | str
_Port: TypeAlias = tuple[str, str, bool]
_Borrowed: TypeAlias = tuple[int, str, tuple[int, ...], list[int]]

class Error(Exception):
    """Kerf could not do what it was asked."""

class Elements:
    @property
    def kind(self) -> str: ...
    @property
    def __array_interface__(self) -> dict[str, Any]: ...

class Compiled:
    def __init__(self, program: _Program, entry: str | None, threads: int | None) -> None: ...
    @staticmethod
    def load(path: str, threads: int | None) -> Compiled: ...
    def signature(self) -> tuple[list[str | None], list[_Port], list[_Port]]: ...
    def call(self, arguments: list[_Borrowed]) -> list[Elements]: ...

def compare(
    programs: list[_Program],
    entry: str | None,
    seed: int,
    trials: int | None,
    wants_proof: bool,
    solver_steps: int | None,
) -> tuple[bool, str, tuple[str, list[Elements]] | None]: ...
def configure(python: str, solver: str | None) -> None: ...
def from_dlpack(capsule: object) -> Elements: ...
def main(is_opt: bool, arguments: list[str]) -> NoReturn: ...
