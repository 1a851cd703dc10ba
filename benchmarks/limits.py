"""a whole survey, a huge grid, a huge group, and a second core"""

from pathlib import Path

import numpy as np

import stmotif_spark as stm
from benchmarks.measure import F3, PAPER_GRID, medians, steps, sweep, tiled_f3


def survey():
    """Time a cube of 263 million values: 650 copies of the F3 inline, each shifted a little and with added noise."""
    line, random = stm.read(F3).values.astype(np.float32), np.random.default_rng(0)
    cube = np.lib.format.open_memmap("cube.npy", "w+", np.float32, (440, 650, 920))
    for x in range(650):
        shifted = np.roll(line, (round(12 * np.sin(x / 50)), x // 4), (0, 1))
        cube[:, x] = shifted + 0.2 * line.std() * random.standard_normal(line.shape, np.float32)
    cube.flush()
    run = sweep(
        "cube.npy",
        {"alphabet": 7, "word": [4, 5, 6], "block": "20x8x8", "sigma": [6, 12], "kappa": [3, 6]},
        occurrences=10,
    )
    print(
        f"- A cube of {cube.size:,} values, 12 configurations: {run.seconds:.0f} s; largest process {run.gib:.2f} GiB.",
        flush=True,
    )


def main():
    grid = {"alphabet": [5, 6, 7, 8], "word": [4, 5, 6, 7, 8], "block": ["20x20", "40x10", "10x40", "40x40", "80x20"]}
    run = sweep(F3, grid | {"sigma": {"from": 5, "to": 24}, "kappa": {"from": 1, "to": 5}}, occurrences=10)
    files, jobs = len(list(Path("out").rglob("*.parquet"))), len(list(Path("out/configs").iterdir())) - 1
    print(f"- 10,000 configurations on F3: {run.seconds:.0f} s, {jobs} Spark jobs, {files} files.", flush=True)
    for density in (0.5, 0.02):
        side = round((1e6 / density) ** 0.5)
        points = stm.read(np.where(np.random.default_rng(0).random((side, side)) < density, np.float32(1), np.nan))
        keys = {"alphabet": 2, "word": 1, "block": "200x200", "sigma": 1, "kappa": 1}
        (seconds,) = medians(
            lambda points=points, keys=keys: stm.discover(points, **keys), repeats=1, warm=density == 0.5
        )
        print(
            f"- One group of a million points on {density:.0%} of the cells, found and measured: {seconds:.1f} s.",
            flush=True,
        )
    data, times = tiled_f3(10), []
    for cores in (1, 2):
        sweep(data, PAPER_GRID, "--master", f"local[{cores}]", watch=False, occurrences=10)
        times.append(steps()[0])
    print(
        f"- 10 × F3, start-up aside: {times[0]:.1f} s on one core and {times[1]:.1f} s on two "
        f"({times[0] / times[1]:.2f}×).",
        flush=True,
    )
    survey()
