#!/usr/bin/env python3
"""Measures what the cores that this process may use can do, and prints it as JSON.

    machine.py BYTES...

`gflops` is the peak rate of f32 multiply-adds. `copy_ms` is, for each size, the time of a copy that
reads and writes that many bytes in all. Each is the best of many tries, on every core at once.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_size_t, c_void_p
from pathlib import Path

import numpy as np

CORES = len(os.sched_getaffinity(0))
TRIES = 25
PAGE = 4096


def load_loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(__file__).with_suffix(".c"), f"{scratch}/machine.so"
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        loops = ctypes.CDLL(library)
    loops.multiply.argtypes, loops.multiply.restype = [c_size_t], ctypes.c_double
    loops.copy.argtypes = [c_void_p, c_void_p, c_size_t, c_size_t]
    return loops


def best_seconds(work: Callable[[int], object]) -> float:
    """The least time in which each core does `work`, which is given the core's number."""

    def once(pool: ThreadPoolExecutor) -> float:
        start = time.perf_counter()
        list(pool.map(work, range(CORES)))
        return time.perf_counter() - start

    with ThreadPoolExecutor(CORES) as pool:
        return min(once(pool) for _ in range(TRIES))


def peak_gflops(loops: ctypes.CDLL) -> float:
    turns = 20_000_000
    return CORES * loops.multiply(turns) / best_seconds(lambda _: loops.multiply(turns)) / 1e9


def copy_ms(loops: ctypes.CDLL, total_bytes: int) -> float:
    share = total_bytes // 2 // CORES // PAGE * PAGE
    # Many copies at a time, so that starting the threads doesn't count.
    repeats = 1 + 2**29 // total_bytes
    memory = np.ones(2 * CORES * share + PAGE, np.uint8)
    first = memory.ctypes.data + -memory.ctypes.data % PAGE

    def copy(core: int) -> None:
        source = first + 2 * core * share
        loops.copy(source + share, source, share, repeats)

    return 1e3 * best_seconds(copy) / repeats


if __name__ == "__main__":
    loops = load_loops()
    times = [copy_ms(loops, int(size)) for size in sys.argv[1:]]
    print(json.dumps({"gflops": peak_gflops(loops), "copy_ms": times}))
