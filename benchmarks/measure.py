"""Timing helpers, and the inputs that several benchmarks share."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import yaml

import stmotif_spark as stm

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("STMOTIF_SHARED", ROOT.parent / "shared"))
F3 = SHARED / "data/t401.RData"
PAPER_GRID = yaml.safe_load((ROOT / "sweeps/paper.yaml").read_text())["grid"] | {"rules": "paper"}
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYSPARK_PYTHON": sys.executable,
    "PYTHONDONTWRITEBYTECODE": "",  # Allow cached bytecode, as an installed package has.
}


@dataclass
class Run:
    seconds: float
    gib: float  # The peak private memory of any single process, in GiB.


def process(*command, watch=False, **environment):
    """Run a command and time it. If `watch` is true, also sample its memory.

    Sampling slows the command a little, so it is turned off where times are compared.
    """
    start, peak = time.perf_counter(), 0
    with Path("log").open("w") as log:
        child = psutil.Popen(
            list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, env=os.environ | ENVIRONMENT | environment
        )
        while watch and child.poll() is None:
            with contextlib.suppress(psutil.Error):
                usages = [member.memory_info() for member in (child, *child.children(True))]
                peak = max(peak, *(usage.rss - usage.shared for usage in usages))
            time.sleep(0.1)
        if child.wait():
            sys.exit(Path("log").read_text()[-2000:])
    return Run(time.perf_counter() - start, peak / 2**30)


def sweep(data, grid, *options, watch=True, **keys):
    """Run and time `stmotif sweep`, writing to a new folder `out`."""
    shutil.rmtree("out", ignore_errors=True)
    Path("sweep.yaml").write_text(yaml.safe_dump({"input": str(data), "output": "out", "grid": grid, **keys}))
    return process("stmotif", "sweep", "sweep.yaml", *options, watch=watch)


def steps():
    """Return the last sweep's total seconds in steps, and the seconds its executors spent computing and writing."""
    records = json.loads(max(Path("out/_stmotif").glob("run-*")).read_text())["steps"]
    return sum(step["seconds"] for step in records), sum(step["busy_seconds"] for step in records)


def medians(*calls, repeats=5, warm=True):
    """Return the median seconds of each call, running the calls in turn. With `warm`, a first round is discarded."""
    times = [[] for _ in calls]
    for _ in range(repeats + warm):
        for call, call_times in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            call_times.append(time.perf_counter() - start)
    return [statistics.median(call_times[warm:]) for call_times in times]


def tiled_f3(copies):
    """Save copies of F3 side by side, with noise of a tenth of its standard deviation, and return the file's path."""
    line, random = stm.read(F3).values.astype(np.float32), np.random.default_rng(0)
    np.save(
        "data.npy",
        np.hstack([line + random.normal(0, 0.1 * line.std(), line.shape).astype(np.float32) for _ in range(copies)]),
    )
    return Path("data.npy").resolve()


def heading(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(
        "| "
        + " | ".join(
            f"{c:.3g}" if isinstance(c, float) and c < 1000 else f"{c:,.0f}" if isinstance(c, float | int) else str(c)
            for c in cells
        )
        + " |",
        flush=True,
    )
