"""PanMP: a matrix profile for each length. The closest pair of any length gives a set's centre, as in STOMP."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, RATIO, Method
from stmotif_spark.engine.jobs import Config

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.kernels.series import Series


def find(series: Series, lengths: range, config: Config) -> Iterator[MotifSet]:
    from stmotif_spark.analyses.sets.kernels.motif_sets import sets_from_pairs
    from stmotif_spark.analyses.sets.kernels.series import WindowsByLength

    by_length = WindowsByLength(series, lengths)
    profiles = (series.profile(by_length[length]) for length in lengths)
    return sets_from_pairs(by_length, profiles, config["ratio"], around_both=False)


METHOD = Method(find, (RATIO, LENGTH_STEP))
