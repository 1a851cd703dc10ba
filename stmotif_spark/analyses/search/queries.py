"""The key `queries`: reading the three forms of a query, and finding each one's values in the data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from stmotif_spark.analyses import open_results
from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import find_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.errors import UserError
from stmotif_spark.keys.document import Place
from stmotif_spark.keys.key import Invalid, Key, Kind, read_keys
from stmotif_spark.keys.kinds import TEXT, one_or_more, whole
from stmotif_spark.storage import absolute


class Query(TypedDict):
    values: list[float]
    series: int | None  # where it lies in this data, if it does
    time: int | None


def _read_values(given: Any, _: Place) -> Array:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.array([])
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise Invalid("it must be a list of numbers, none missing")
    return values


_LABELS = Kind("a label, or one for each axis of a cube", lambda given, _: given, {})
# Each form is recognised by its first key.
_FORMS = (
    (Key("values", Kind("a list of numbers", _read_values, {}), "The values to look for"),),
    (Key("results", TEXT, "An earlier sweep's folder. Further keys pick its configuration and finding"),),
    (
        Key("start", TEXT, "The label of the first time"),
        Key("length", whole(1), "The number of samples"),
        Key("series", _LABELS, "The series", None),
    ),
)
_EXAMPLES = "{series: Nino34, start: 1997-06-01, length: 12}, {values: [1, 2, 3]} or {results: DIR, motif: aagg}"


def _read_query(given: object, place: Place) -> dict[str, Any]:
    number = place.path[-1]
    keys = next((keys for keys in _FORMS if keys[0].name in given), None) if isinstance(given, Mapping) else None
    if not isinstance(given, Mapping) or keys is None or ("start" in given and "length" not in given):
        raise Invalid(f"query {number} must be written as {_EXAMPLES}")
    # The analysis behind `results` checks the other keys, when its folder is opened.
    return {**given, **read_keys(given, keys, place, f"query {number}", others=given if "results" in given else ())}


QUERIES = Key(
    "queries",
    one_or_more(Kind(f"a query such as {_EXAMPLES}", _read_query, {"type": "object"})),
    "What to look for",
    details="See [the forms of a query](search.md).",
)


def resolve(query: Mapping[str, Any], data: Dataset, base: Path) -> Query:
    if "values" in query:
        values, series, time = query["values"], None, None
    elif "results" in query:
        values, series, time = _from_results(query, data, base)
    else:
        series = _series_number(query["series"], data)
        time = int(data.time.locate(query["start"], query["start"])[0])
        values = data.rows(series, series + 1)[0, time : time + query["length"]]
        if len(values) < query["length"] or np.isnan(values).any():
            raise UserError(
                f"its {query['length']} samples from {query['start']} run past the end, or hold a missing value."
            )
    if len(values) > data.shape[0]:
        raise UserError(f"its {len(values):,} values are more than a series has ({data.shape[0]:,}).")
    return Query(values=values.astype(float).tolist(), series=series, time=time)


def _series_number(given: object, data: Dataset) -> int:
    names = [axis.name for axis in data.space]
    if given is None and data.series_count == 1:
        return 0
    if isinstance(given, Mapping):
        given = [given[list(given)[find_name(name, list(given), "its `series` lacks")]] for name in names]
    labels = given if isinstance(given, list | tuple) else str(given).split(",") if len(names) > 1 else [given]
    if given is None or len(labels) != len(names):
        raise UserError(f"its `series` must give a value of {' and of '.join(names)}.")
    indices = [int(axis.locate(label, label)[0]) for axis, label in zip(data.space, labels, strict=True)]
    return int(np.ravel_multi_index(indices, data.shape[1:]))


def _from_results(query: Mapping[str, Any], data: Dataset, base: Path) -> tuple[Array, int | None, int | None]:
    """A typical occurrence of an earlier finding. It has a place in this data only if that is the same data."""
    from stmotif_spark.report.field_view import FieldView

    address = absolute(query["results"], base)
    is_same_data = open_results(address).view.store.is_about(data)
    view = open_results(address, data=data if is_same_data else None).view
    if not isinstance(view, FieldView):
        raise UserError(f"the findings in {view.store.name} are not patterns in time.")
    values, series, time = view.example({name: value for name, value in query.items() if name != "results"})
    return (values, series, time) if is_same_data else (values, None, None)
