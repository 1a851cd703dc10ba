"""Registers `analysis: regions`, and gives its Python call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import register
from stmotif_spark.analyses.regions.analysis import Regions
from stmotif_spark.engine.calls import analyse
from stmotif_spark.keys.calls import Values, takes_keys

if TYPE_CHECKING:
    from stmotif_spark.analyses.regions.results import RegionResults
    from stmotif_spark.data.typing import FieldLike

REGIONS = register(Regions())


@takes_keys
def regions(
    data: FieldLike,
    *,
    scales: Values[int | str],
    eigenvalue: Values[float] | None = None,
    components: Values[int] | None = None,
    loading: Values[float] = 0.65,
    gaps: Values[float] = 0.1,
    variable: Values[str] | None = None,
    difference: Values[Literal["none", "space"]] = "none",
    detrend: Values[bool] = False,
    anomaly: Values[int | str] = "none",
    equalize: Values[bool] = False,
    normalize: Values[Literal["global", "series"]] = "global",
    task_size: int | None = None,
) -> RegionResults:
    """Group the series whose variability comes and goes together at some time scales, in this process.

    Each key but `task_size` may be a list or a `range`, and every combination is run.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    scales : the wavelet's scale in samples, or a span of them such as "3-30".
    eigenvalue : keep the components with at least this eigenvalue. By default 1, less those that chance could give.
    components : the most components to keep.
    loading : the least loading of a region's member.
    gaps : the largest share of missing values in a series that is used.
    variable : which variable to analyse, where the data has several. By default, each in turn.
    difference, detrend, anomaly, equalize, normalize : preparation, in this order: subtract each series from the next;
        remove its trend; remove its cycle ("day", "week", "month", "year" or a length); even out its variance over
        that cycle; z-score it alone.
    task_size : the values that one thread processes at a time.

    Returns
    -------
    Results with the tables `components` and `loadings`.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> two_signals = random.normal(size=(500, 2)).repeat(5, axis=1)  # five series follow each
    >>> found = stm.regions(two_signals + random.normal(0, 0.3, (500, 10)), scales="3-6")
    >>> found.components["members"].tolist()
    [5, 5]
    """
    return analyse(REGIONS, **locals())
