#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md, and its chart, from three runs of compare.py --json.

It measures the machine's limits itself, so run it on the same machine, while that is quiet.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from chart import ratio_chart
from compare import HERE, Row, cell
from page import PAGE, rewrite, table
from systems import PEERS
from workloads import MAIN_GROUPS, WORKLOADS, Workload

NAMES = dict(zip(PEERS, ("NumPy", "XLA", "IREE", "IREE, tiled", "ONNX Runtime")), kerf="Kerf")

Run = dict[str, Row]


def main_ratios(run: Run) -> dict[str, float]:
    counted = {name: row for name, row in run.items() if row["group"] in MAIN_GROUPS}
    if failed := [name for name, row in counted.items() if "ratio" not in row]:
        sys.exit(f"no correct Kerf result for: {' '.join(failed)}")
    return {name: row["ratio"] for name, row in counted.items()}


def times(run: Run, groups: tuple[str, ...]) -> str:
    chosen = {name: row for name, row in run.items() if row["group"] in groups}
    systems = [system for system in NAMES if any(system in row for row in chosen.values())]
    rows = [
        [name, *(cell(row.get(system, {}), "ms") for system in systems)]
        + [f"{row['ratio']:.2f}" if "ratio" in row else "-"]
        for name, row in chosen.items()
    ]
    return table(["ms", *(NAMES[system] for system in systems), "Ratio"], rows) if rows else ""


def headline(run: Run) -> str:
    ratios = main_ratios(run)
    return (
        f"{times(run, (*MAIN_GROUPS, 'model'))}\n\n"
        f"The geometric mean of the ratios of the {len(ratios)} programs is "
        f"{statistics.geometric_mean(ratios.values()):.2f}, and the worst is "
        f"{min(ratios.values()):.2f}."
    )


def compile_times(run: Run) -> str:
    systems = ("xla", "iree", "kerf")
    rows = [
        [name, *(cell(row.get(system, {}), "compile_ms") for system in systems)]
        for name, row in run.items()
        if row["group"] in (*MAIN_GROUPS, "model")
    ]
    return table(["Compile, ms", "XLA", "`iree-compile`", "Kerf"], rows)


def traffic(workload: Workload) -> int:
    """The bytes of the output and the inputs. A program that only moves data reads no more than
    it writes."""
    inputs = workload.inputs()
    read, written = sum(array.nbytes for array in inputs), workload.function(np, *inputs).nbytes
    return written + (min(read, written) if workload.group == "move" else read)


def measure_machine(cores: list[int], sizes: list[int]) -> dict:
    command = [sys.executable, str(HERE / "machine.py"), *map(str, sizes)]
    output = subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    return json.loads(output)


def limits(all_cores: Run, one_core: Run) -> str:
    programs = [WORKLOADS[name] for name in main_ratios(all_cores) if name in main_ratios(one_core)]
    cores, sizes = sorted(os.sched_getaffinity(0)), [traffic(each) for each in programs]
    rows, peaks = [[each.name] for each in programs], []
    for run, allowed in ((all_cores, cores), (one_core, cores[:1])):
        machine = measure_machine(allowed, sizes)
        peaks.append(machine["gflops"])
        for row, each, size, copy_ms in zip(rows, programs, sizes, machine["copy_ms"]):
            ms, compute_ms = run[each.name]["kerf"]["ms"], each.flops / machine["gflops"] / 1e6
            amount, unit = (each.flops, "GFLOP/s") if compute_ms > copy_ms else (size, "GB/s")
            row += [f"{amount / ms / 1e6:.1f} {unit}", f"{max(compute_ms, copy_ms) / ms:.0%}"]
    header = ["Kerf", f"{len(cores)} cores", "Of the limit", "1 core", "Of the limit"]
    return (
        f"{table(header, rows)}\n\n"
        "A program's limit is the longer of two measured times: a copy of as many bytes as it reads\n"
        "and writes, and its contractions at the peak rate of multiply-adds "
        f"({peaks[0]:.0f} GFLOP/s on {len(cores)} cores,\n{peaks[1]:.0f} on one). Noise, or reading more than it writes, can take a program past a copy; one\n"
        "that sweeps many times, or computes `exp` or `tanh`, can't reach it."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("all_cores", type=Path, help="the JSON of a run on every core")
    parser.add_argument("one_core", type=Path, help="the JSON of a run with --threads 1")
    parser.add_argument("more", type=Path, help="the JSON of a run of the group `more`")
    parser.add_argument("--page", type=Path, default=PAGE)
    args = parser.parse_args()
    paths = (args.all_cores, args.one_core, args.more)
    all_cores, one_core, more = (json.loads(path.read_text()) for path in paths)
    if not main_ratios(all_cores) or not main_ratios(one_core):
        sys.exit(f"the first two runs need a program of the groups {', '.join(MAIN_GROUPS)}")
    sections = {
        "all-cores": headline(all_cores),
        "one-core": headline(one_core),
        "more": times(more, ("more",)),
        "compile": compile_times(all_cores),
        "limits": limits(all_cores, one_core),
    }
    rewrite(args.page, sections)
    chart = ratio_chart("The fastest peer's time over Kerf's, on all cores", main_ratios(all_cores))
    args.page.with_suffix(".svg").write_text(chart)


if __name__ == "__main__":
    main()
