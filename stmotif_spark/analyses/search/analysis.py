"""`analysis: search`: its keys and tables, and its job."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stmotif_spark.analyses.search.queries import QUERIES, resolve
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.analysis import Analysis, Config, Job, Message, Plan, Point, Task
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import SWITCH, Key, choice, real, whole
from stmotif_spark.store.tables import Schema

NEIGHBOURS = 10


class Search(Analysis):
    name, letter, headline = "search", "q", "matches"
    keys = (
        Key("descriptor", choice("scan", "dft", "coulomb"), "What distance is measured between", "scan"),
        Key("neighbours", whole(1), f"The most matches of a query; {NEIGHBOURS} unless `radius` is given", None),
        Key("radius", real(0), "The greatest distance of a match", None),
        Key("znorm", SWITCH, "z-normalise each window first, to match shape whatever its level and gain", False),
        Key("coefficients", whole(1), "Fourier terms compared", 4, ("descriptor", ("dft",))),
    )
    options = (Key("queries", QUERIES, "What to look for"),)
    derived: ClassVar[Schema] = {"queries": "string"}
    totals: ClassVar[Schema] = {"matches": "int64"}
    tables: ClassVar[Mapping[str, Schema]] = {
        "matches": {"query": "int32", "rank": "int32", "series": "int32", "time": "int32", "distance": "float64"}
    }

    def settle(self, point: Point, options: Mapping[str, Any]) -> Point:
        unbounded = point["neighbours"] is None and point["radius"] is None
        return point | {"neighbours": NEIGHBOURS} if unbounded else point

    def bind(
        self, points: list[Point], options: Mapping[str, Any], data: Dataset, base: Path, facts: dict[str, Any]
    ) -> list[Point]:
        queries = []
        for number, query in enumerate(options["queries"]):
            try:
                queries.append(resolve(query, data, base))
            except UserError as error:
                raise UserError(f"`queries`, query {number}: {error}") from None
        digest = hashlib.sha256(json.dumps(queries).encode()).hexdigest()[:12]
        facts["queries"] = [{"digest": digest, "queries": queries}]
        return [point | {"queries": digest} for point in points]

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Mapping[str, Any]) -> Plan:
        queries = facts["queries"][0]["queries"]
        rows = sum(config["neighbours"] or 1000 for config in configs) * len(queries)
        job = Scan(configs, queries, data.series_count, data.shape[0])
        return Plan([job], {"values": Preparation().whole(data)}, lambda: {"matches": rows})


@dataclass(frozen=True)
class Scan(Job):
    """Each series is searched for each length of query, in parts, and each configuration then merges its matches."""

    configs: Sequence[Config]
    queries: Sequence[Mapping[str, Any]]
    series: int
    times: int

    stages = 2

    @property
    def size(self) -> int:
        return self.series * self.times * len(self.queries) * len(self.configs) // 10

    @property
    def most_parts(self) -> int:
        return self.series * len(self.lengths)

    @property
    def lengths(self) -> list[int]:
        return sorted({len(query["values"]) for query in self.queries})

    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        if stage == 0:
            return self._search(task.array("values"), *task.share_of(self.most_parts, key))
        config, merged = self.configs[key[0]], []
        for query in range(len(self.queries)):
            positions, distances = map(np.concatenate, zip(*(part[query] for part in payloads), strict=True))
            order = np.lexsort((positions, distances))[: config["neighbours"]]
            merged.append((np.full(len(order), query), np.arange(len(order)) + 1, positions[order], distances[order]))
        queries, ranks, positions, distances = map(np.concatenate, zip(*merged, strict=True))
        series, time = np.divmod(positions, self.times)
        task.write("matches", config, query=queries, rank=ranks, series=series, time=time, distance=distances)
        task.tell(config.id, {"matches": len(ranks)})
        return ()

    def _search(self, values: Array, first: int, stop: int) -> Iterator[Message]:
        from stmotif_spark.analyses.search.kernels.descriptors import Descriptor
        from stmotif_spark.analyses.search.kernels.nearest import Hunt, hunt

        places = [None if q["series"] is None else q["series"] * self.times + q["time"] for q in self.queries]
        hunts = [
            [
                Hunt(
                    Descriptor(c["descriptor"], c["znorm"], c["coefficients"]),
                    np.array(q["values"]),
                    own,
                    c["neighbours"],
                    c["radius"],
                )
                for q, own in zip(self.queries, places, strict=True)
            ]
            for c in self.configs
        ]
        for turn, length in enumerate(self.lengths):
            # Pair n is series n // lengths, with length n % lengths.
            low, high = (-((turn - end) // len(self.lengths)) for end in (first, stop))
            hunt(values, low, high, [one for own in hunts for one in own if len(one.query) == length])
        for number, own in enumerate(hunts):
            yield Message(1, (number,), [one.matches() for one in own])
