"""The one job of `analysis: search`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stmotif_spark.analyses.search.queries import Query
from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Task

SEARCH, MERGE = range(2)

_DEPTH_FACTOR = 30  # with `distinct`, each round lists this many times as many matches before it thins them


@dataclass(frozen=True)
class SearchJob(Job):
    """The first stage searches series, one query length at a time. The second merges each configuration's matches.

    A configuration with `distinct` has a job to itself. If too few of its matches are distinct, a deeper round follows.
    """

    configs: Sequence[Config]  # of one preparation
    queries: Sequence[Query]
    shape: tuple[int, ...]
    depth: int = _DEPTH_FACTOR

    stages = 2

    @property
    def series(self) -> int:
        return int(np.prod(self.shape[1:]))

    @property
    def size(self) -> int:
        return self.series * self.shape[0] * len(self.queries) * len(self.configs) // 10

    @property
    def max_parts(self) -> int:
        return self.series * len(self.lengths)

    @property
    def lengths(self) -> list[int]:
        return sorted({len(query["values"]) for query in self.queries})

    def memory(self, task_size: int) -> float:
        return 2000.0 * max(self.lengths) + 100.0 * len(self.queries) * sum(
            self._listed(c) or 1000 for c in self.configs
        )

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        if stage == SEARCH:
            return self._search(task, *task.part_range(self.max_parts, key))
        self._merge(self.configs[key[0]], payloads, task)
        return ()

    def next_jobs(self, reports: list[Any]) -> Sequence[Job]:
        return [replace(self, depth=self.depth * _DEPTH_FACTOR)] if reports else []

    def _listed(self, config: Config) -> int | None:
        """How many matches of a query are found before any are dropped for not being distinct."""
        return config["neighbours"] and int(config["neighbours"] * (self.depth if config["distinct"] else 1))

    def _origin(self, query: Query) -> int | None:
        return None if query["series"] is None else query["series"] * self.shape[0] + (query["time"] or 0)

    def _search(self, task: Task, first: int, stop: int) -> Iterator[Message]:
        """Search items `first` to `stop`. Item n is series `n // len(lengths)` with length `n % len(lengths)`."""
        from stmotif_spark.analyses.search.kernels.descriptors import Descriptor
        from stmotif_spark.analyses.search.kernels.nearest import NearestMatches, scan

        values = task.tiles(repr(Preparation.of(self.configs[0].values)))
        searches = []  # for each configuration, one for each query
        for config in self.configs:
            descriptor = Descriptor(config["descriptor"], config["znorm"], config["coefficients"])
            limits = self._listed(config), config["radius"]
            searches.append(
                [NearestMatches(descriptor, np.array(q["values"]), self._origin(q), *limits) for q in self.queries]
            )
        for index, length in enumerate(self.lengths):
            first_series, stop_series = (-((index - item) // len(self.lengths)) for item in (first, stop))
            scan(values, first_series, stop_series, [s for row in searches for s in row if len(s.query) == length])
        for number, row in enumerate(searches):
            yield Message(MERGE, (number,), [search.matches() for search in row])

    def _merge(self, config: Config, parts: list[list[tuple[Array, Array]]], task: Task) -> None:
        """Each part has the (positions, distances) of its matches of each query."""
        from stmotif_spark.analyses.search.kernels.distinct import distinct_matches

        merged = []
        for number, query in enumerate(self.queries):
            positions, distances = map(np.concatenate, zip(*(part[number] for part in parts), strict=True))
            order = np.lexsort((positions, distances))[: self._listed(config)]
            if config["distinct"]:
                may_have_more, length = len(order) == self._listed(config), len(query["values"])
                order = order[
                    distinct_matches(positions[order], length, self.shape, self._origin(query), config["neighbours"])
                ]
                if may_have_more and len(order) < config["neighbours"]:
                    task.report("too few")
                    return
            merged.append((np.full(len(order), number), np.arange(len(order)) + 1, positions[order], distances[order]))
        queries, ranks, positions, distances = map(np.concatenate, zip(*merged, strict=True))
        series, time = np.divmod(positions, self.shape[0])
        task.write("matches", config, query=queries, rank=ranks, series=series, time=time, distance=distances)
        task.add_totals(config, {"matches": len(ranks)})
