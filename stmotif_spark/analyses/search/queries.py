"""Queries as users give them, to the values and place that a search needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.analyses.motifs.analysis import Motifs
from stmotif_spark.analyses.motifs.kernels.order import leaders
from stmotif_spark.data.axis import Axis, find_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.engine.selection import choose_config
from stmotif_spark.errors import UserError, suggest
from stmotif_spark.keys.key import Nested, whole
from stmotif_spark.storage import Location, absolute
from stmotif_spark.store.folder import Folder
from stmotif_spark.store.reader import FolderStore

_FORMS = "{series: Nino34, start: 1997-06-01, length: 12}, {values: [1, 2, 3]} or {results: DIR, motif: aagg}"
_KEYS = {
    "values": ("values",),
    "results": ("results", "motif", "rank", "config_id", *(key.name for key in Motifs.keys)),
    "start": ("series", "start", "length"),
}


def _checked(given: Any) -> list[dict[str, Any]]:
    queries = list(given) if isinstance(given, list | tuple) and given else [given]
    for number, query in enumerate(queries):
        form = next((name for name in _KEYS if name in query), None) if isinstance(query, Mapping) else None
        if form is None or (form == "start" and "length" not in query):
            raise ValueError(f"query {number} must be written as {_FORMS}")
        for name in query:
            if name not in _KEYS[form]:
                raise ValueError(f"query {number} has no key `{name}`. {suggest(name, _KEYS[form]).rstrip('.')}")
        try:
            values = np.array(query.get("values", [0]), float)
        except (TypeError, ValueError):
            values = np.array([])
        if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
            raise ValueError(f"the `values` of query {number} must be a list of numbers, none missing")
        queries[number] = {
            **query,
            **{name: whole(1).read(query[name]) for name in ("length", "rank") if name in query},
        }
    return queries


QUERIES = Nested(f"a list of queries such as {_FORMS}", _checked, "string", {"type": ["array", "object"]})


def resolve(query: Mapping[str, Any], data: Dataset, base: Path) -> dict[str, Any]:
    """Its `values`; and its own `series` and `time` in this data, or None."""
    if "values" in query:
        values, series, time = np.array(query["values"], float), None, None
    elif "results" in query:
        values, series, time = _from_results(query, data, base)
    else:
        series = _series_number(query.get("series"), data)
        time = int(data.time.locate(query["start"], query["start"])[0])
        values = data.rows(series, series + 1)[0, time : time + query["length"]]
        if len(values) < query["length"] or np.isnan(values).any():
            raise UserError(
                f"its {query['length']} samples from {query['start']} run past the end, or hold a missing value."
            )
    if len(values) > data.shape[0]:
        raise UserError(f"its {len(values):,} values are more than a series has ({data.shape[0]:,}).")
    return {"values": values.astype(float).tolist(), "series": series, "time": time}


def _series_number(given: Any, data: Dataset) -> int:
    names = [axis.name for axis in data.space]
    if given is None and data.series_count == 1:
        return 0
    if isinstance(given, Mapping):
        given = [given[list(given)[find_name(name, list(given), "its `series` lacks")]] for name in names]
    labels = given if isinstance(given, list | tuple) else str(given).split(",") if len(names) > 1 else [given]
    if given is None or len(labels) != len(names):
        raise UserError(f"its `series` must give a value of {' and of '.join(names)}.")
    return int(
        np.ravel_multi_index([_place(a, label) for a, label in zip(data.space, labels, strict=True)], data.shape[1:])
    )


def _place(axis: Axis, label: Any) -> int:
    return int(axis.locate(label, label)[0])


def _from_results(query: Mapping[str, Any], data: Dataset, base: Path) -> tuple[Any, int | None, int | None]:
    """The most central occurrence of a group: the one of that `rank`, or the best by excess (of that `motif`)."""
    from stmotif_spark.analyses.motifs.kernels.central import most_correlated

    store = FolderStore(Folder(Location(absolute(query["results"], base))))
    if store.outline["analysis"] != Motifs.name:
        raise UserError(f"{store.name} does not hold motifs.")
    keys = {name: value for name, value in query.items() if name not in ("results", "motif", "rank")}
    config = choose_config(store.configs, Motifs(), keys)
    groups = store.frame("motifs", [config["config_id"]], ["rank", "motif", "entropy", "excess"])
    for name in {"motif", "rank"} & query.keys():
        groups = groups[groups[name] == query[name]]
    if groups.empty:
        raise UserError(
            f"configuration {config['config_id']} of {store.name} has no such motif. `stmotif top` lists them."
        )
    excess, entropy, ranks = (groups[name].to_numpy() for name in ("excess", "entropy", "rank"))
    best = ranks[leaders(excess, entropy, ranks, 1)[:1]]  # a shape, if there is one
    found = store.frame("occurrences", [config["config_id"]], ["rank", "series", "time"], ranks=best)
    if found.empty:
        raise UserError(f"{store.name} did not store that motif's occurrences. Run it again with more `occurrences`.")
    found, length = found.iloc[:: -(-len(found) // 1000)], config["word"] * config["paa"]
    windows = np.array(
        [store.rows(s, s + 1)[0, t : t + length] for s, t in zip(found["series"], found["time"], strict=True)]
    )
    if not len(whole_ones := np.flatnonzero(~np.isnan(windows).any(axis=1))):
        raise UserError("every occurrence of that motif holds a missing value.")
    central = most_correlated(windows, whole_ones * length, np.array([0, len(whole_ones)]), length)[0] // length
    if store.outline["fingerprint"] != data.fingerprint:
        return windows[central], None, None
    return windows[central], int(found["series"].iloc[central]), int(found["time"].iloc[central])
