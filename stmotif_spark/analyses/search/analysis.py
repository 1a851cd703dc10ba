"""Declares `analysis: search`."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import pyarrow as pa

from stmotif_spark.analyses.search.job import SearchJob
from stmotif_spark.analyses.search.queries import QUERIES, inherited_preparation, locate
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.keys import FIELD_KEYS, VARIABLE
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import Preparation, prepared_arrays
from stmotif_spark.data.probes import check_windows_fit
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues
from stmotif_spark.engine.jobs import Config, Plan, group_configs
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import SWITCH, choice, real, whole
from stmotif_spark.store.tables import columns

if TYPE_CHECKING:
    from stmotif_spark.analyses.search.view import SearchResults
    from stmotif_spark.store.reader import Store

NEIGHBOURS = 10

_DISTINCT = Key(
    "distinct",
    SWITCH,
    "Skip matches at the same time in nearby series",
    None,
    implied=False,
    details="Nearby is within a quarter of each space axis. By default it is on if a query comes from `results`.",
)
_AS_THE_SWEEP = "By default, as the sweep behind a `results` query prepared the data."
# These keys' defaults depend on the queries.
_INHERITED_KEYS = (
    _DISTINCT,
    *(replace(key, default=None, details=f"{key.details} {_AS_THE_SWEEP}".strip()) for key in FIELD_KEYS[1:]),
)

Result = TypeVar("Result")


class Search(Analysis[Dataset, "SearchResults"]):
    name, id_prefix = "search", "q"
    input_type = FIELD
    keys = (
        Key(
            "descriptor",
            choice("scan", "dft", "coulomb"),
            "What the distance is measured between",
            "scan",
            implied="scan",
            details="`scan` compares the values, `dft` the first terms of their orthonormal Fourier transform, and "
            "`coulomb` [two features](search.md).",
        ),
        Key("neighbours", whole(1), f"The most matches of a query; {NEIGHBOURS} unless `radius` is given", None),
        Key("radius", real(0), "The greatest distance of a match", None),
        Key(
            "znorm",
            SWITCH,
            "z-normalise each window first, to match its shape whatever its level and gain",
            False,
            implied=False,
            details="A flat window becomes zeros.",
        ),
        Key(
            "coefficients", whole(1), "The Fourier terms that are compared", 4, implied=4, only=("descriptor", ("dft",))
        ),
        VARIABLE,
        *_INHERITED_KEYS,
    )
    options = (QUERIES,)
    derived, totals, headline = columns(queries=pa.string()), columns(matches=pa.int64()), "matches"
    tables: ClassVar[Mapping[str, pa.Schema]] = {
        "matches": columns(query=pa.int32(), rank=pa.int32(), series=pa.int32(), time=pa.int32(), distance=pa.float64())
    }

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        is_unbounded = values["neighbours"] is None and values["radius"] is None
        return values | {"neighbours": NEIGHBOURS} if is_unbounded else values

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        """The queries' values are kept in the run's record. A configuration has their hash."""
        queries = [_with_number(number, locate, query, data, base) for number, query in enumerate(options["queries"])]
        inherited = inherited_preparation(queries)
        digests: dict[Preparation, str] = {}
        resolved = []
        for values in configs:
            defaults = asdict(inherited) | {"distinct": any(query.is_finding for query in queries)}
            values = values | {key.name: defaults[key.name] for key in _INHERITED_KEYS if values[key.name] is None}
            if (preparation := Preparation.of(values)) not in digests:
                preparation.check(data, data.name)
                found = [_with_number(number, query.prepared, preparation) for number, query in enumerate(queries)]
                digests[preparation] = hashlib.sha256(json.dumps(found).encode()).hexdigest()[:12]
                facts.setdefault("queries", []).append({"digest": digests[preparation], "queries": found})
                check_windows_fit(data, 1, min(len(query["values"]) for query in found))
            resolved.append(values | {"queries": digests[preparation]})
        return resolved

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        queries = {fact["digest"]: fact["queries"] for fact in facts["queries"]}
        together = group_configs((c for c in configs if not c["distinct"]), "queries", *(k.name for k in FIELD_KEYS))
        groups = [*together, *([config] for config in configs if config["distinct"])]
        jobs = [SearchJob(same, queries[same[0]["queries"]], data.shape) for same in groups]
        rows = sum((config["neighbours"] or 1000) * len(queries[config["queries"]]) for config in configs)
        return Plan(jobs, prepared_arrays((config.values for config in configs), data), lambda: {"matches": rows})

    def results(self, store: Store) -> SearchResults:
        from stmotif_spark.analyses.search.view import SearchResults, SearchView

        return SearchResults(SearchView(self, store))

    def commands(self) -> Sequence[Callable[..., None]]:
        from stmotif_spark.analyses.search.command import search_command

        return [search_command(self)]


def _with_number(number: int, work: Callable[..., Result], *arguments: object) -> Result:
    """Call `work`, and say in any error which query it is about."""
    try:
        return work(*arguments)
    except UserError as error:
        raise UserError(f"`queries`, query {number}: {error}") from None
