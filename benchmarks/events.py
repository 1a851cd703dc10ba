"""events: accuracy on planted data, speed against Spark alone and SciPy, and growth"""

import logging
import shutil
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import stmotif_spark as stm
from benchmarks.measure import F3, SHARED, heading, medians, process, row, tiled_f3
from tests.analyses import planted

SEEDS = range(1000, 1100)  # neither the tests nor the choice of the method's constants used these


def accuracy():
    def on_network(seed):
        frame, truth, links = planted.waves_on_a_network(seed)
        links.to_csv("links.csv", index=False)
        return stm.read(frame, network="links.csv"), truth

    changes = {f"noise {level}": {"noise": level} for level in (0.1, 0.5, 0.7, 1.0, 1.4, 2.0)} | planted.VARIATIONS
    cases = {name: lambda seed, keys=keys: planted.generated(seed, **keys) for name, keys in changes.items()}
    cases |= {"curved surfaces in a cube": planted.curved_surfaces, "waves on a network": on_network}
    cases["the demo"] = lambda seed: planted.generated(seed, planted.DEMO)
    heading("Data", "Mean F1", "Seeds of 100 above 0.9")
    for name, make in cases.items():
        scores = np.array([planted.f1(*make(seed)) for seed in SEEDS])
        row(name, scores.mean(), int(np.sum(scores > 0.9)))


def labelled_by_scipy(values, level):
    """Each connected part's extent, cells, summed exceedance and peak."""
    labels, count = ndimage.label(values > level)
    index = np.arange(1, count + 1)
    sums = ndimage.sum_labels(values - level, labels, index)
    return ndimage.find_objects(labels), np.bincount(labels.ravel()), sums, ndimage.maximum(values, labels, index)


def levels():
    random = np.random.default_rng(0)
    fields = {
        "F3": stm.read(F3).values,
        "Smooth cube, 200 × 200 × 200": ndimage.gaussian_filter(random.standard_normal((200,) * 3, np.float32), 3),
        "White noise, 2,000 × 2,000": random.standard_normal((2000, 2000), np.float32),
    }
    heading("`level` above one deviation", "stm.events, s", "SciPy, s", "× faster")
    for name, values in fields.items():
        data, level = stm.read(values), float(values.std())
        ours, theirs = medians(
            lambda data=data, level=level: stm.events(data, above=level, surrogates=0).events,
            lambda values=values, level=level: labelled_by_scipy(values, level),
        )
        row(name, ours, theirs, theirs / ours)


def find(*arguments, **options):
    shutil.rmtree("out", ignore_errors=True)
    return process("stmotif", "find", *arguments, "--output", "out", **options)


def speed():
    floor, seconds = medians(
        lambda: process(sys.executable, SHARED / "tools/spark_floor.py", "floor"), lambda: find(F3), repeats=3
    )
    cold = find(F3, NUMBA_CACHE_DIR=str(Path("cache").resolve())).seconds
    data = stm.read(F3)
    (warm,) = medians(lambda: stm.events(data, surrogates=0).events, repeats=15)
    print(f"`find` on F3: {seconds:.1f} s, and Spark alone {floor:.1f} s. The first run, which compiles: {cold:.0f} s.")
    print(f"`stm.events` without surrogates: {warm:.2f} s warm.\n")


def growth():
    heading("× F3", "`find`, s", "Memory, GiB", "`stm.events` without surrogates, s for each F3", "Report")
    for copies in (1, 10, 100):
        run, data = find(tiled_f3(copies), watch=True), stm.read("data.npy")
        (seconds,) = medians(lambda data=data: stm.events(data, surrogates=0), repeats=1, warm=copies == 1)
        report = process("stmotif", "report", "out").seconds, Path("out/report.html").stat().st_size / 1e6
        row(copies, run.seconds, run.gib, seconds / copies, "{:.1f} s, {:.1f} MB".format(*report))


def main():
    logging.getLogger("stmotif_spark").setLevel("ERROR")
    for part in (speed, levels, growth, accuracy):
        part()
        print()
