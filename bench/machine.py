#!/usr/bin/env python3
"""Measures what the cores that this process may use can do, and prints it as JSON.

    machine.py BYTES...

`gflops` is the best rate of NumPy's f32 matrix product. `copy_ms` is, for each size, the time of a
copy that reads and writes that many bytes in all, on one core or on every core, whichever is less.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from systems import median_ms


def peak_gflops() -> float:
    def rate(size: int) -> float:
        a, b, c = np.random.default_rng(0).random((3, size, size), np.float32)
        return 2 * size**3 / median_ms(partial(np.matmul, a, b, out=c), 0.3) / 1e6

    return max(map(rate, (512, 1024, 2048)))


def copy_ms(total_bytes: int, threads: int) -> float:
    share = total_bytes // 2 // threads + 1
    # Many copies at a time, so that starting the threads doesn't count.
    repeats = min(1000, 1 + 2**28 // total_bytes)
    buffers = [np.ones((2, share), np.uint8) for _ in range(threads)]

    def copy(pair: np.ndarray) -> None:
        target, source = pair
        for _ in range(repeats):
            np.copyto(target, source)

    def once(pool: ThreadPoolExecutor) -> float:
        start = time.perf_counter()
        list(pool.map(copy, buffers))
        return 1e3 * (time.perf_counter() - start) / repeats

    with ThreadPoolExecutor(threads) as pool:
        return min(once(pool) for _ in range(5))


if __name__ == "__main__":
    counts = {1, len(os.sched_getaffinity(0))}
    copies = [min(copy_ms(int(size), threads) for threads in counts) for size in sys.argv[1:]]
    print(json.dumps({"copy_ms": copies, "gflops": peak_gflops()}))
