"""inputs of other shapes, each about 4 million values, with 4 families of 9 thresholds and `occurrences: none`"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

import stmotif_spark as stm
from benchmarks.measure import heading, medians, row, steps, sweep, tiled_f3


def inputs():
    random = np.random.default_rng(0)
    yield "F3, tiled", np.load(tiled_f3(10)), {}
    yield "Smooth field, huge groups", gaussian_filter(random.normal(size=(1000, 4000)), (20, 60)), {}
    yield "Smooth cube", gaussian_filter(random.normal(size=(100, 200, 200)), (4, 10, 10)), {"block": "10x6x6"}
    yield (
        "Rain, two thirds zeros",
        np.maximum(gaussian_filter(random.normal(size=(4000, 1000)), (0.5, 3)) - 0.09, 0),
        {"breakpoints": "floor"},
    )
    yield (
        "White noise, long words",
        random.normal(size=(2000, 2000)),
        {"word": [12, 16, 24, 32], "block": "64x20", "alphabet": 26},
    )
    yield "One long series", np.convolve(random.normal(size=4_000_000), np.ones(3)), {"block": "400x1"}
    yield "Many short series", random.normal(size=(10, 400_000)).cumsum(axis=0), {"block": "10x40"}
    yield "Noisy cube", random.normal(size=(100, 200, 200)), {"block": "20x8x8"}
    wave = np.sin(np.arange(1000)[:, None] / 3 + np.arange(4000) / 5)
    yield "Dipping layers", wave + random.normal(0, 0.1, wave.shape), {}


def main():
    heading("Input", "Python, ns", "× F3", "Executors, ns", "× F3", "Command, s", "× F3", "Occurrences in groups")
    f3_costs = None
    for name, values, keys in inputs():
        grid = {"alphabet": 7, "word": [3, 4, 5, 6], "block": "20x20", "sigma": [3, 5, 7], "kappa": [1, 2, 3]} | keys
        np.save("data.npy", values)
        (python_seconds,) = medians(
            partial(stm.discover, values, occurrences="none", **grid), repeats=3, warm=f3_costs is None
        )
        command_seconds = sweep("data.npy", grid, watch=False, occurrences="none").seconds
        configs = pd.read_parquet("out/configs")
        costs = np.append(np.array([python_seconds, steps()[1]]) * 1e9 / values.size / len(configs), command_seconds)
        f3_costs = costs if f3_costs is None else f3_costs
        row(name, *np.transpose([costs, costs / f3_costs]).flat, int(configs.occurrences.sum()))
