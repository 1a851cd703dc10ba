"""The one job of `analysis: search`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stmotif_spark.analyses.search.queries import Query
from stmotif_spark.arrays import Array
from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Task
from stmotif_spark.tiles import Tiles

SEARCH, MERGE = range(2)


@dataclass(frozen=True)
class SearchJob(Job):
    """The first stage searches series, one query length at a time. The second merges each configuration's matches."""

    configs: Sequence[Config]
    queries: Sequence[Query]
    series: int
    times: int

    stages = 2

    @property
    def size(self) -> int:
        return self.series * self.times * len(self.queries) * len(self.configs) // 10

    @property
    def max_parts(self) -> int:
        return self.series * len(self.lengths)

    @property
    def lengths(self) -> list[int]:
        return sorted({len(query["values"]) for query in self.queries})

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        if stage == SEARCH:
            return self._search(task.tiles("values"), *task.part_range(self.max_parts, key))
        self._merge(self.configs[key[0]], payloads, task)
        return ()

    def _search(self, values: Tiles, first: int, stop: int) -> Iterator[Message]:
        """Search items `first` to `stop`. Item n is series `n // len(lengths)` with length `n % len(lengths)`."""
        from stmotif_spark.analyses.search.kernels.descriptors import Descriptor
        from stmotif_spark.analyses.search.kernels.nearest import NearestMatches, scan

        origins = [None if q["series"] is None else q["series"] * self.times + (q["time"] or 0) for q in self.queries]
        searches = []  # for each configuration, one for each query
        for config in self.configs:
            descriptor = Descriptor(config["descriptor"], config["znorm"], config["coefficients"])
            searches.append(
                [
                    NearestMatches(
                        descriptor, np.array(query["values"]), origin, config["neighbours"], config["radius"]
                    )
                    for query, origin in zip(self.queries, origins, strict=True)
                ]
            )
        for index, length in enumerate(self.lengths):
            first_series, stop_series = (-((index - item) // len(self.lengths)) for item in (first, stop))
            scan(values, first_series, stop_series, [s for row in searches for s in row if len(s.query) == length])
        for number, row in enumerate(searches):
            yield Message(MERGE, (number,), [search.matches() for search in row])

    def _merge(self, config: Config, parts: list[list[tuple[Array, Array]]], task: Task) -> None:
        """Each part has the (positions, distances) of its matches of each query."""
        merged = []
        for query in range(len(self.queries)):
            positions, distances = map(np.concatenate, zip(*(part[query] for part in parts), strict=True))
            order = np.lexsort((positions, distances))[: config["neighbours"]]
            merged.append((np.full(len(order), query), np.arange(len(order)) + 1, positions[order], distances[order]))
        queries, ranks, positions, distances = map(np.concatenate, zip(*merged, strict=True))
        series, time = np.divmod(positions, self.times)
        task.write("matches", config, query=queries, rank=ranks, series=series, time=time, distance=distances)
        task.add_totals(config, {"matches": len(ranks)})
