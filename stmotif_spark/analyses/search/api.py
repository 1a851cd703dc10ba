"""Registers `analysis: search`, and gives its Python call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import register
from stmotif_spark.analyses.search.analysis import Search
from stmotif_spark.engine.calls import analyse
from stmotif_spark.keys.calls import Values, takes_keys

if TYPE_CHECKING:
    from stmotif_spark.analyses.search.view import SearchResults
    from stmotif_spark.data.typing import FieldLike

SEARCH = register(Search())


@takes_keys
def search(
    data: FieldLike,
    queries: Mapping[str, object] | Sequence[Mapping[str, object]],
    *,
    descriptor: Values[Literal["scan", "dft", "coulomb"]] = "scan",
    neighbours: Values[int] | None = None,
    radius: Values[float] | None = None,
    znorm: Values[bool] = False,
    distinct: Values[bool] | None = None,
    coefficients: Values[int] = 4,
    variable: Values[str] | None = None,
    difference: Values[Literal["none", "space"]] | None = None,
    detrend: Values[bool] | None = None,
    anomaly: Values[int | str] | None = None,
    equalize: Values[bool] | None = None,
    normalize: Values[Literal["global", "series"]] | None = None,
    task_size: int | None = None,
) -> SearchResults:
    """Find the windows nearest to each query, over every series, in this process.

    Each key but `task_size` may be a list or a `range`, and every combination is run.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    queries : one query or a list. Each is `{"series": label, "start": label, "length": 12}`, `{"values": [1, 2, 3]}`
        or `{"results": folder, "motif": "aagg"}`.
    descriptor : what the distance is measured between: the values, their first Fourier terms, or two features.
    neighbours : the most matches of a query. It is 10 unless `radius` is given.
    radius : the greatest distance of a match.
    znorm : whether to z-normalise each window first, to match its shape whatever its level and gain.
    distinct : whether to skip matches at the same time in nearby series. By default, if a query is a finding.
    coefficients : for "dft", the Fourier terms that are compared.
    variable : which variable to analyse, where the data has several. By default, each in turn.
    difference, detrend, anomaly, equalize, normalize : preparation, in this order: subtract each series from the next;
        remove its trend; remove its cycle ("day", "week", "month", "year" or a length); even out its variance over
        that cycle; z-score it alone. By default, as the sweep behind a `results` query did, or else not at all.
    task_size : the values that one thread processes at a time.

    Returns
    -------
    Results with the table `matches`.

    Examples
    --------
    >>> found = stm.search([0, 1, 5, 2, 9, 1, 5, 3], {"values": [1, 5, 2]}, neighbours=2)
    >>> found.matches["time"].tolist()
    [1, 5]
    """
    return analyse(SEARCH, **locals())
