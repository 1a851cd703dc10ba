"""F3 tiled with noise, the paper's grid, `occurrences: 10`"""

import os
from pathlib import Path

import pandas as pd

from benchmarks.measure import PAPER_GRID, heading, process, row, steps, sweep, tiled_f3


def main():
    sweep(tiled_f3(1), grid := {"alphabet": 7, "word": 7, "block": "20x20", "sigma": 7, "kappa": 5}, watch=False)
    start_up = sweep("data.npy", grid, watch=False).seconds
    print(f"Start-up, as a sweep of one trivial configuration: {start_up:.1f} s.\n")
    heading(
        "× F3",
        "Seconds",
        "Above start-up, per F3",
        "Executor seconds, per F3",
        "Motif rows",
        "GB",
        "Largest process, GiB",
        "Executors busy",
        "Report",
    )
    for size in map(int, os.environ.get("SIZES", "1 10 100").split()):
        run = sweep(tiled_f3(size), PAPER_GRID, occurrences=10)
        step_seconds, busy_seconds = steps()
        disk_gb = sum(file.stat().st_size for file in Path("out").rglob("*")) / 1e9
        report = (
            f"{process('stmotif', 'report', 'out').seconds:.1f} s, "
            f"{Path('out/report.html').stat().st_size / 1e6:.1f} MB"
        )
        rows = int(pd.read_parquet("out/configs").groups.sum())
        utilisation = f"{busy_seconds / step_seconds / os.cpu_count():.0%}"
        seconds_per_f3 = (run.seconds - start_up) / size
        row(size, run.seconds, seconds_per_f3, busy_seconds / size, rows, disk_gb, run.gib, utilisation, report)
