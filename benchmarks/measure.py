"""Stopwatches, and the inputs that several benchmarks share."""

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
    "PYTHONDONTWRITEBYTECODE": "",  # an installed package has its bytecode
}


@dataclass
class Run:
    seconds: float
    gib: float  # the most private memory of any one process


def process(*command, watch=False, **environment):
    """A whole process. Watching its memory costs a little, so it is off where times are compared."""
    began, peak = time.perf_counter(), 0
    with Path("log").open("w") as log:
        own = psutil.Popen(
            list(map(str, command)), stdout=log, stderr=subprocess.STDOUT, env=os.environ | ENVIRONMENT | environment
        )
        while watch and own.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, *(m.rss - m.shared for p in (own, *own.children(True)) for m in [p.memory_info()]))
            time.sleep(0.1)
        if own.wait():
            sys.exit(Path("log").read_text()[-2000:])
    return Run(time.perf_counter() - began, peak / 2**30)


def sweep(data, grid, *options, watch=True, **keys):
    """`stmotif sweep` into a new folder `out`."""
    shutil.rmtree("out", ignore_errors=True)
    Path("sweep.yaml").write_text(yaml.safe_dump({"input": str(data), "output": "out", "grid": grid, **keys}))
    return process("stmotif", "sweep", "sweep.yaml", *options, watch=watch)


def steps():
    """Of that sweep: seconds in steps, and seconds that executors spent computing and writing."""
    own = json.loads(max(Path("out/_stmotif").glob("run-*")).read_text())["steps"]
    return sum(step["seconds"] for step in own), sum(step["busy_seconds"] for step in own)


def medians(*calls, repeats=5, warm=True):
    """Median seconds of each call, taken in turns."""
    times = [[] for _ in calls]
    for _ in range(repeats + warm):
        for call, own in zip(calls, times, strict=True):
            began = time.perf_counter()
            call()
            own.append(time.perf_counter() - began)
    return [statistics.median(own[warm:]) for own in times]


def tiled_f3(across):
    """F3 side by side so many times, with noise of a tenth of its deviation."""
    line, random = stm.read(F3).values.astype(np.float32), np.random.default_rng(0)
    np.save(
        "data.npy",
        np.hstack([line + random.normal(0, 0.1 * line.std(), line.shape).astype(np.float32) for _ in range(across)]),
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
