"""Registers `analysis: sets`, and gives its Python call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import register
from stmotif_spark.analyses.sets.analysis import Sets
from stmotif_spark.engine.calls import analyse
from stmotif_spark.keys.calls import Values, takes_keys

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.view import SetResults
    from stmotif_spark.data.typing import FieldLike

SETS = register(Sets())


@takes_keys
def sets(
    data: FieldLike,
    *,
    method: Values[str],
    window: Values[int | str],
    sets: Values[int] = 3,
    ratio: Values[float] | None = None,
    radius: Values[float] | None = None,
    max_k: Values[int] | None = None,
    length_step: Values[int] | None = None,
    variable: Values[str] | None = None,
    difference: Values[Literal["none", "space"]] = "none",
    detrend: Values[bool] = False,
    anomaly: Values[int | str] = "none",
    equalize: Values[bool] = False,
    normalize: Values[Literal["global", "series"]] = "global",
    task_size: int | None = None,
    **method_keys: object,
) -> SetResults:
    """Find sets of similar windows within each single series, in this process.

    Each key but `task_size` may be a list or a `range`, and every combination is run. A method's key that is None has
    that method's default.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    method : "stomp", "panmp", "valmod", "setfinder" or "motiflets".
    window : the samples in an occurrence, or a span of lengths such as "50-100".
    sets : the number of sets to return for each series.
    ratio : for "stomp", "panmp" and "valmod", the radius as a multiple of the closest pair's distance.
    radius : for "setfinder", the radius as a distance divided by √window.
    max_k : for "motiflets", the most occurrences in a set.
    length_step : the step between the lengths of a span.
    variable : which variable to analyse, where the data has several. By default, each in turn.
    difference, detrend, anomaly, equalize, normalize : preparation, in this order: subtract each series from the next;
        remove its trend; remove its cycle ("day", "week", "month", "year" or a length); even out its variance over
        that cycle; z-score it alone.
    task_size : the values that one thread processes at a time.
    **method_keys : any other key that a method declares.

    Returns
    -------
    Results with the table `members`.

    Examples
    --------
    >>> values, truth = stm.generate(motifs=1, length=40, occurrences=8, sparsity=2)
    >>> len(stm.sets(values, method="stomp", window=40, sets=1).members)
    8
    """
    keys = {**locals(), **method_keys, "method_keys": None}
    return analyse(SETS, **keys)
