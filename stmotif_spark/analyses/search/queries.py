"""The key `queries`: reading the three forms of a query, and finding each one's values in the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from stmotif_spark.analyses import open_results
from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import find_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation, Values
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


@dataclass(frozen=True)
class Located:
    """A query as given values, or as a place in some data. Its values there depend on how that data is prepared."""

    values: Array | None = None
    data: Values | None = None
    series: int = 0
    time: int = 0
    length: int = 0
    is_in_searched_data: bool = False
    found_with: Preparation | None = None  # for a finding of an earlier sweep, how that prepared the data

    @property
    def is_finding(self) -> bool:
        return self.found_with is not None

    def prepared(self, preparation: Preparation) -> Query:
        values = self.values
        if self.data is not None:
            values = preparation.rows(self.data, self.series, self.series + 1)[0, self.time : self.time + self.length]
        if values is None or len(values) < self.length or np.isnan(values).any():
            raise UserError(f"its {self.length} samples run past the end, or hold a missing value.")
        series, time = (self.series, self.time) if self.is_in_searched_data else (None, None)
        return Query(values=values.astype(float).tolist(), series=series, time=time)


def locate(query: Mapping[str, Any], data: Dataset, base: Path) -> Located:
    if "values" in query:
        located = Located(query["values"], length=len(query["values"]))
    elif "results" in query:
        located = _from_results(query, data, base)
    else:
        series, time = _series_number(query["series"], data), int(data.time.locate(query["start"], query["start"])[0])
        located = Located(None, data, series, time, query["length"], is_in_searched_data=True)
    if located.length > data.shape[0]:
        raise UserError(f"its {located.length:,} values are more than a series has ({data.shape[0]:,}).")
    return located


def inherited_preparation(queries: Sequence[Located]) -> Preparation:
    """How the sweeps behind these queries prepared their data."""
    found = list(dict.fromkeys(query.found_with for query in queries if query.found_with))
    if len(found) > 1:
        raise UserError(
            f"`queries` come from sweeps that prepared the data differently ({found[0].keys} and {found[1].keys}). "
            "Search for them in separate sweeps."
        )
    return found[0] if found else Preparation()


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


def _from_results(query: Mapping[str, Any], data: Dataset, base: Path) -> Located:
    """A typical occurrence of an earlier finding."""
    from stmotif_spark.report.field_view import FieldView

    view = open_results(absolute(query["results"], base)).view
    if not isinstance(view, FieldView):
        raise UserError(f"the findings in {view.store.name} are not patterns in time.")
    view.offer_values(data)
    config, series, time, length = view.example({name: value for name, value in query.items() if name != "results"})
    values = view.values(config.get("variable"))
    return Located(None, values, series, time, length, values is data, view.preparation(config))
