"""Registers `analysis: events`, and gives its Python call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import register
from stmotif_spark.analyses.events.analysis import Events
from stmotif_spark.engine.calls import analyse, read_given
from stmotif_spark.keys.calls import Values, given_keys, takes_keys

if TYPE_CHECKING:
    from stmotif_spark.analyses.events.view import EventResults
    from stmotif_spark.data.typing import FieldLike

EVENTS = register(Events())


@takes_keys
def events(
    data: FieldLike,
    *,
    method: Values[Literal["shape", "level"]] | None = None,
    longest: Values[int] | None = None,
    lag: Values[int] = 2,
    above: Values[float | str] | None = None,
    below: Values[float | str] | None = None,
    split: Values[bool] | None = None,
    variable: Values[str] | None = None,
    difference: Values[Literal["none", "space"]] | None = None,
    detrend: Values[bool] | None = None,
    anomaly: Values[int | str] | None = None,
    equalize: Values[bool] | None = None,
    normalize: Values[Literal["global", "series"]] | None = None,
    surrogates: int = 19,
    seed: int = 0,
    task_size: int | None = None,
) -> EventResults:
    """Find what happened, where, when and how fast, in this process.

    Each key before `surrogates` may be a list or a `range`, and every combination is run.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    method : track a shape from series to series, or connect the cells beyond a level. By default, "level" if `above`
        or `below` is given.
    longest : the most samples in a shape. By default it is chosen from the data.
    lag : the most samples by which a shape's time differs between neighbours.
    above, below : the levels, as values or as percentiles such as "95%". With neither, they are 95% and 5%.
    split : whether to part an event beyond a level where it narrows in time. By default, if the data has a daily cycle.
    variable : which variable to analyse, where the data has several. By default, each in turn.
    difference, detrend, anomaly, equalize, normalize : preparation, in this order: subtract each series from the next;
        remove its trend; remove its cycle ("day", "week", "month", "year" or a length); even out its variance over
        that cycle; z-score it alone. By default each is chosen as `stmotif inspect` would, and the choice is logged.
    surrogates : the noise fields that `p_value` is measured against. 0 leaves the test out.
    seed : the seed of the surrogates.
    task_size : the values that one thread processes at a time.

    Returns
    -------
    Results with the tables `events`, `members` and `shapes`.

    Examples
    --------
    >>> found = stm.events("sweeps/demo/data.npy")
    >>> found.top(4)["significance"].tolist()
    ['stands out', 'stands out', 'stands out', 'typical']
    """
    given = given_keys(locals(), "data", "surrogates", "seed", "task_size")
    from stmotif_spark.analyses.events.automatic import choose_grid

    field = read_given(EVENTS, data, variable)
    grid = choose_grid(field, given, both_methods=False)
    return analyse(EVENTS, field, grid=grid, surrogates=surrogates, seed=seed, task_size=task_size)
