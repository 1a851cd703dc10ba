"""Registers `analysis: regions`, and gives its Python call."""

from __future__ import annotations

from typing import TYPE_CHECKING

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
    eigenvalue: Values[float] = 1.0,
    components: Values[int] | None = None,
    loading: Values[float] = 0.65,
    gaps: Values[float] = 0.1,
    task_size: int | None = None,
) -> RegionResults:
    """Group the series whose variability comes and goes together at some time scales, in this process.

    Each key but `task_size` may be a list or a `range`, and every combination is run.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    scales : the wavelet's scale in samples, or a span of them such as "3-30".
    eigenvalue : keep the components with at least this eigenvalue.
    components : the most components to keep.
    loading : the least loading of a region's member.
    gaps : the largest share of missing values in a series that is used.
    task_size : the values that one thread processes at a time.

    Returns
    -------
    Results with the tables `components` and `loadings`.

    Examples
    --------
    >>> found = stm.regions("sweeps/demo/data.npy", scales="3-6", components=2)
    >>> found.components["component"].tolist()
    [1, 2]
    """
    return analyse(REGIONS, **locals())
