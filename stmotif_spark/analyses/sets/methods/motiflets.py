"""k-Motiflets: the k windows of least *extent*, which is the largest distance between two of them.

Each window and its nearest neighbours are a candidate. The method needs no radius: k is the sharpest elbow of extent
against k, and the length is the one whose curve stays lowest.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, Method
from stmotif_spark.arrays import Array
from stmotif_spark.engine.jobs import Config
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import whole

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.kernels.series import Series

MAX_K = Key("max_k", whole(2, 1000), "The most occurrences in a set", 20, implied=20)

_SMALL_RISE = 0.05  # as a share of the curve's height. A rise this small is no elbow


def find(series: Series, lengths: range, config: Config) -> Iterator[MotifSet]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import build_motif_set, tightest_sets
    from stmotif_spark.analyses.sets.kernels.series import WindowsByLength
    from stmotif_spark.kernels.distance import NO_CORRELATION

    by_length = WindowsByLength(series, lengths)
    while True:
        candidates = []  # the relative height of each length's curve, the length, and its set
        for length in lengths:
            # One more than `max_k` shows whether `max_k` itself is an elbow.
            correlations, sets = tightest_sets(by_length[length], config["max_k"] + 1)
            if len(extents := np.sqrt(2 * np.maximum(1 - correlations[2:][correlations[2:] > NO_CORRELATION], 1e-9))):
                k = _elbow(extents, config["max_k"])
                candidates.append((extents.mean() / extents.max(), length, sets[k, :k].copy()))
        if not candidates:
            return
        _, chosen, starts = min(candidates, key=lambda candidate: candidate[0])
        yield build_motif_set(by_length[chosen], starts, [starts[0]])
        by_length.exclude(starts, chosen)


def _elbow(extents: Array, max_k: int) -> int:
    """`extents` start at k = 2. If they never rise sharply, every occurrence that was found belongs to the set."""
    rises = np.diff(extents, prepend=extents[0]) + _SMALL_RISE * max(extents.max(), 0.1)
    sharpness = rises[1:] / rises[:-1]
    return 2 + int(sharpness.argmax()) if sharpness.max(initial=0) > 2 else min(len(extents) + 1, max_k)


METHOD = Method(find, (MAX_K, LENGTH_STEP))
