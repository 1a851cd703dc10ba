"""Declares `analysis: search`."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from stmotif_spark.analyses.search.job import SearchJob
from stmotif_spark.analyses.search.queries import QUERIES, resolve
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues
from stmotif_spark.engine.jobs import Config, Plan
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import SWITCH, choice, real, whole
from stmotif_spark.store.tables import columns

if TYPE_CHECKING:
    from stmotif_spark.analyses.search.view import SearchResults
    from stmotif_spark.store.reader import Store

NEIGHBOURS = 10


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
        """The queries are kept in the run's record. A configuration has their hash."""
        queries = []
        for number, query in enumerate(options["queries"]):
            try:
                queries.append(resolve(query, data, base))
            except UserError as error:
                raise UserError(f"`queries`, query {number}: {error}") from None
        digest = hashlib.sha256(json.dumps(queries).encode()).hexdigest()[:12]
        facts["queries"] = [{"digest": digest, "queries": queries}]
        return [values | {"queries": digest} for values in configs]

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        queries = facts["queries"][0]["queries"]
        rows = sum(config["neighbours"] or 1000 for config in configs) * len(queries)
        job = SearchJob(configs, queries, data.series_count, data.shape[0])
        return Plan([job], {"values": Preparation().whole(data)}, lambda: {"matches": rows})

    def results(self, store: Store) -> SearchResults:
        from stmotif_spark.analyses.search.view import SearchResults, SearchView

        return SearchResults(SearchView(self, store))

    def commands(self) -> Sequence[Callable[..., None]]:
        from stmotif_spark.analyses.search.command import search_command

        return [search_command(self)]
