"""PanMP: a matrix profile for each length. The closest pair of any length gives a centre, as in STOMP."""

from collections.abc import Iterator
from typing import Any

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, RATIO, Method
from stmotif_spark.engine.analysis import Config


def find(series: Any, lengths: range, config: Config) -> Iterator[Any]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import sets_from_pairs

    windows = [series.windows(length) for length in lengths]
    return sets_from_pairs(windows, [series.profile(w) for w in windows], config["ratio"], both=False)


METHOD = Method(find, (RATIO, LENGTH_STEP))
