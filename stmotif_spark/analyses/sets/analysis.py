"""`analysis: sets`: its keys and tables, and its jobs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, all_methods
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.analysis import Analysis, Config, Job, Message, Plan, Point, Skip, Task, sharing
from stmotif_spark.keys.key import Key, choice, numbers_in, span, whole
from stmotif_spark.store.tables import Schema

METHODS = all_methods()
_OWN_KEYS = {key.name: key for method in METHODS.values() for key in method.keys}


class Sets(Analysis):
    name, letter, headline = "sets", "s", "members"
    keys = (
        Key("method", choice(*METHODS), "How sets are found"),
        Key("window", span(3, 1_000_000), "Samples in an occurrence"),
        Key("sets", whole(1), "K: the sets to return for each series", 3),
        *(
            replace(key, only=("method", tuple(name for name, method in METHODS.items() if key in method.keys)))
            for key in _OWN_KEYS.values()
        ),
    )
    totals: ClassVar[Schema] = {"found": "int64", "members": "int64"}
    tables: ClassVar[Mapping[str, Schema]] = {
        "members": {"series": "int32", "rank": "int32", "time": "int32", "length": "int32", "distance": "float64"}
    }

    def settle(self, point: Point, options: Mapping[str, Any]) -> Point:
        if "-" in point["window"] and LENGTH_STEP not in METHODS[point["method"]].keys:
            raise Skip(f"`method: {point['method']}` takes one length, not a span")
        return point

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Mapping[str, Any]) -> Plan:
        jobs = [EachSeries(own, data.series_count, data.shape[0]) for own in sharing(configs, "window")]
        members = (
            sum(min(20 * c["sets"], data.shape[0] // numbers_in(c["window"])[0]) for c in configs) * data.series_count
        )
        short = any(2 * numbers_in(config["window"])[0] > data.shape[0] for config in configs)
        notes = ["Some windows do not fit twice in a series, so their configurations find nothing."] * short
        return Plan(jobs, {"values": Preparation().whole(data)}, lambda: {"members": members / 2}, notes=notes)

    def sample(self, configs: Sequence[Config]) -> Mapping[str, Any]:
        return {"method": sorted({config["method"] for config in configs}), "window": 8}


def lengths_of(config: Config, longest: int) -> range:
    asked = numbers_in(config["window"])
    return range(asked.start, min(asked.stop, longest + 1), config["length_step"] or 1)


@dataclass(frozen=True)
class EachSeries(Job):
    """The configurations of one window, which share each series' matrix profiles."""

    configs: Sequence[Config]
    series: int
    times: int

    stages = 1

    @property
    def size(self) -> int:
        return (
            self.series
            * self.times
            * sum(1 + len(lengths_of(c, self.times // 2)) * self.times // 500 for c in self.configs)
        )

    @property
    def most_parts(self) -> int:
        return self.series

    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.sets.kernels.motif_sets import Series

        found: list[list[tuple[int, int, Any]]] = [[] for _ in self.configs]
        for number in range(*task.share_of(self.series, key)):
            series = Series(task.array("values")[number], task.threads)
            for config, own in zip(self.configs, found, strict=True):
                if lengths := lengths_of(config, self.times // 2):
                    sets = islice(METHODS[config["method"]].find(series, lengths, config), config["sets"])
                    own += [(number, rank, one) for rank, one in enumerate(sets, 1)]
        for config, own in zip(self.configs, found, strict=True):
            sizes = [len(one.starts) for _, _, one in own]
            task.tell(config.id, {"found": len(own), "members": sum(sizes)})
            if own:
                numbers, ranks, lengths_found = np.repeat([(n, r, one.length) for n, r, one in own], sizes, axis=0).T
                time = np.concatenate([one.starts for _, _, one in own])
                distance = np.concatenate([one.distances for _, _, one in own])
                task.write(
                    "members", config, series=numbers, rank=ranks, time=time, length=lengths_found, distance=distance
                )
        return ()
