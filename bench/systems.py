"""How each system compiles and times one job."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import export
import numpy as np
from workloads import WORKLOADS

PEERS = ("numpy", "xla", "iree", "iree-tiled", "ort")

# A workload's name and files, with the settings of the run.
Job = dict[str, Any]
# The output, a warm call's time in ms, and the compile time in ms.
Outcome = tuple[np.ndarray, float, float | None]


def median_ms(call: Callable, seconds: float = 0.7) -> float:
    for _ in range(3):
        call()
    times: list[float] = []
    stop = time.perf_counter() + seconds
    while len(times) < 7 or time.perf_counter() < stop:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def timed(call: Callable) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), 1e3 * (time.perf_counter() - start)


def run_numpy(job: Job, inputs: list[np.ndarray]) -> Outcome:
    def call() -> np.ndarray:
        return np.ascontiguousarray(WORKLOADS[job["name"]].function(np, *inputs))

    return call(), median_ms(call), None


def run_xla(job: Job, inputs: list[np.ndarray]) -> Outcome:
    import jax

    arrays = [jax.device_put(x) for x in inputs]
    function = jax.jit(partial(WORKLOADS[job["name"]].function, jax.numpy))
    compiled, compile_ms = timed(function.lower(*arrays).compile)
    run_ms = median_ms(lambda: compiled(*arrays).block_until_ready())
    return np.asarray(compiled(*arrays)), run_ms, compile_ms


def run_iree(job: Job, inputs: list[np.ndarray], *flags: str) -> Outcome:
    import iree.runtime as rt

    module = Path(job["scratch"]) / "module.vmfb"
    command = [
        export.TOOLS / "iree-compile",
        job["mlir"],
        "-o",
        module,
        "--iree-opt-level=O3",
        *flags,
    ]
    command += [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
    ]
    command += ["--iree-llvmcpu-target-cpu=host", "--iree-llvmcpu-stack-allocation-limit=131072"]
    _, compile_ms = timed(lambda: subprocess.run(command, check=True))
    rt.flags.parse_flags(
        "--device_allocator=caching", f"--task_topology_group_count={job['threads']}"
    )
    config = rt.Config("local-sync" if job["threads"] == 1 else "local-task")
    main = rt.load_vm_module(rt.VmModule.mmap(config.vm_instance, str(module)), config).main
    arrays = [rt.asdevicearray(config.device, x) for x in inputs]
    return main(*arrays).to_host().copy(), median_ms(lambda: main(*arrays)), compile_ms


def run_ort(job: Job, inputs: list[np.ndarray]) -> Outcome:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    model, compile_ms = timed(lambda: ort.InferenceSession(job["onnx"], options))
    feed = {spec.name: x for spec, x in zip(model.get_inputs(), inputs)}
    return model.run(None, feed)[0], median_ms(lambda: model.run(None, feed)), compile_ms


def run_kerf(job: Job, inputs: list[np.ndarray]) -> Outcome:
    output, runs = Path(job["scratch"]) / "kerf-out.npy", 50
    flags = [job["mlir"], "--threads", str(job["threads"])]
    flags += [word for path in job["inputs"] for word in ("--input", path)]
    subprocess.run(
        [job["kerf"], "run", *flags, "--output", output], check=True, stdout=subprocess.DEVNULL
    )
    text, wall_ms = timed(
        lambda: subprocess.check_output(
            [job["kerf"], "bench", *flags, "--runs", str(runs), "--json"]
        )
    )
    report = json.loads(text)
    assert report["compile_ms"] + report["median_ms"] * runs / 2 <= wall_ms, (
        "reported more than it took"
    )
    return np.load(output), report["median_ms"], report["compile_ms"]


RUNNERS: dict[str, Callable[[Job, list[np.ndarray]], Outcome]] = {
    "numpy": run_numpy,
    "xla": run_xla,
    "iree": run_iree,
    "iree-tiled": lambda job, inputs: run_iree(job, inputs, "--iree-opt-data-tiling"),
    "ort": run_ort,
    "kerf": run_kerf,
}
