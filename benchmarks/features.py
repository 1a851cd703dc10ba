"""each feature through each interface, on a small and a large input"""

import shutil
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

import stmotif_spark as stm
from benchmarks.measure import ROOT, heading, medians, process, row, sweep

MOTIFS = {"alphabet": 5, "word": [5, 8], "block": "24x12", "sigma": [3, 6], "kappa": 3}
QUERIES = {"queries": [{"values": np.sin(np.arange(n) / 3).tolist()} for n in range(10, 110, 10)]}
# Each row holds a feature's name, analysis, grid, top-level keys, and the shape of its large input.
FEATURES = (
    ("Motifs, `sax`", "motifs", MOTIFS, {}, (5000, 4000)),
    ("Motifs, `projection`", "motifs", MOTIFS | {"finder": "projection"}, {}, (5000, 2000)),
    ("Motifs, `profile`", "motifs", MOTIFS | {"finder": "profile"}, {}, (2000, 1000)),
    ("Motifs, 99 surrogates", "motifs", MOTIFS, {"surrogates": 99}, (2000, 500)),
    ("Sets, many series", "sets", {"method": ["stomp", "setfinder"], "window": 20}, {}, (2000, 1000)),
    ("Sets, one series", "sets", {"method": "stomp", "window": 100}, {}, (200_000, 1)),
    ("Search, many series", "search", {"znorm": [False, True]}, QUERIES, (5000, 4000)),
    ("Search, one series", "search", {"znorm": [False, True]}, QUERIES, (20_000_000, 1)),
    ("Events", "events", {"method": "shape"}, {}, (2000, 1000)),
    ("Regions", "regions", {"scales": "3-30"}, {}, (2000, 2000)),
)


def main():
    heading("Feature", "Times × series", "Python, s", "`stmotif sweep`, s", "`spark-submit`, s")
    for name, analysis, grid, keys, large_shape in FEATURES:
        for shape in ((400, min(large_shape[1], 100)), large_shape):
            values = gaussian_filter(np.random.default_rng(1).standard_normal(shape, np.float32), (1, 2))
            np.save("data.npy", values)
            call = partial(getattr(stm, "discover" if analysis == "motifs" else analysis), "data.npy", **grid, **keys)
            (python_seconds,) = medians(call, repeats=1, warm=shape != large_shape)
            command_seconds = sweep("data.npy", grid, watch=False, analysis=analysis, **keys).seconds
            shutil.rmtree("out")
            submit_seconds = process("spark-submit", ROOT / "jobs/sweep.py", "sweep.yaml").seconds
            row(name, f"{shape[0]:,} × {shape[1]:,}", python_seconds, command_seconds, submit_seconds)
