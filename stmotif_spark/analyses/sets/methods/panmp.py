"""PanMP: a matrix profile for each length. The closest pair of any length gives a set's centre, as in STOMP."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, RATIO, Method
from stmotif_spark.engine.jobs import Config

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet, Series


def find(series: Series, lengths: range, config: Config) -> Iterator[MotifSet]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import sets_from_pairs

    by_length = [series.windows(length) for length in lengths]
    return sets_from_pairs(
        by_length, [series.profile(windows) for windows in by_length], config["ratio"], around_both=False
    )


METHOD = Method(find, (RATIO, LENGTH_STEP))
