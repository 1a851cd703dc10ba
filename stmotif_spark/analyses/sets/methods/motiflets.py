"""k-Motiflets: the k windows of least extent (largest distance between two), sought among each window's nearest.

It needs no radius. k is the sharpest elbow of extent against k, and the length is the one whose curve stays lowest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, Method
from stmotif_spark.arrays import Array
from stmotif_spark.engine.analysis import Config
from stmotif_spark.keys.key import Key, whole

MAX_K = Key("max_k", whole(2, 1000), "The most occurrences in a set", 20)

_NOISE = 0.05  # of the curve's height: a rise this small is no elbow


def find(series: Any, lengths: range, config: Config) -> Iterator[Any]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import set_of, tightest_sets
    from stmotif_spark.kernels.distance import NONE
    from stmotif_spark.kernels.pairs import take

    windows = [series.windows(length) for length in lengths]
    while True:
        curves = []
        for w in windows:
            least, sets = tightest_sets(w, config["max_k"] + 1)  # one more shows whether max_k is an elbow
            if len(extents := np.sqrt(2 * np.maximum(1 - least[2:][least[2:] > NONE], 1e-9))):
                curves.append((extents.mean() / extents.max(), w, sets[(k := _elbow(extents, config["max_k"])), :k]))
        if not curves:
            return
        _, chosen, starts = min(curves, key=lambda curve: curve[0])
        yield set_of(chosen, starts, [starts[0]])
        for w in windows:
            take(w, starts, chosen.length)


def _elbow(extents: Array, max_k: int) -> int:
    """`extents` start at k = 2. Where they never rise sharply, every occurrence found belongs."""
    rises = np.diff(extents, prepend=extents[0]) + _NOISE * max(extents.max(), 0.1)
    sharpness = rises[1:] / rises[:-1]
    return 2 + int(sharpness.argmax()) if sharpness.max(initial=0) > 2 else min(len(extents) + 1, max_k)


METHOD = Method(find, (MAX_K, LENGTH_STEP))
