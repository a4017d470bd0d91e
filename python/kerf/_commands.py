"""The commands `kerf` and `kerf-opt`."""

import signal
import sys
from typing import NoReturn

from . import _native


def _run(is_opt: bool) -> NoReturn:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.main(is_opt, sys.argv)


def kerf() -> NoReturn:
    _run(is_opt=False)


def kerf_opt() -> NoReturn:
    _run(is_opt=True)
