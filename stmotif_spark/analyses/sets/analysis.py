"""Declares `analysis: sets`, and its one job."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa

from stmotif_spark.analyses.sets.methods import LENGTH_STEP, all_methods
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.keys import FIELD_KEYS
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import Preparation, prepared_arrays
from stmotif_spark.data.probes import check_windows_fit
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues, Skip
from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Plan, Task, group_configs
from stmotif_spark.keys.key import REQUIRED, Key
from stmotif_spark.keys.kinds import choice, numbers_in, span, whole
from stmotif_spark.store.tables import columns

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.view import SetResults
    from stmotif_spark.store.reader import Store

METHODS = all_methods()


def _method_keys() -> Iterator[Key]:
    """Each distinct declaration once, limited to the methods that have it."""
    declared = [key for method in METHODS.values() for key in method.keys]
    for key in (key for i, key in enumerate(declared) if key not in declared[:i]):
        yield replace(key, only=("method", tuple(name for name, method in METHODS.items() if key in method.keys)))


class Sets(Analysis[Dataset, "SetResults"]):
    name, id_prefix = "sets", "s"
    input_type = FIELD
    keys = (
        Key("method", choice(*METHODS), "How sets are found", details="See [the methods](sets.md)."),
        Key(
            "window",
            span(3, 1_000_000),
            "The samples in an occurrence",
            details="Only methods with `length_step` take a span.",
        ),
        Key("sets", whole(1), "The number of sets to return for each series", 3, implied=3),
        *_method_keys(),
        *FIELD_KEYS,
    )
    totals, headline = columns(found=pa.int64(), members=pa.int64()), "members"
    tables: ClassVar[Mapping[str, pa.Schema]] = {
        "members": columns(
            series=pa.int32(), rank=pa.int32(), time=pa.int32(), length=pa.int32(), distance=pa.float64()
        )
    }

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        if "-" in values["window"] and values[LENGTH_STEP.name] is None:
            raise Skip(f"`method: {values['method']}` takes one length, not a span")
        return values

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        for preparation in set(map(Preparation.of, configs)):
            preparation.check(data, data.name)
        check_windows_fit(data, 1, min(numbers_in(values["window"])[0] for values in configs))
        return configs

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        series, times = data.series_count, data.shape[0]
        jobs = [
            SetsJob(same_window, series, times)
            for same_window in group_configs(configs, "window", *(key.name for key in FIELD_KEYS))
        ]
        shortest = [numbers_in(config["window"])[0] for config in configs]
        members = series * sum(min(20 * c["sets"], times // n) for c, n in zip(configs, shortest, strict=True)) / 2
        too_long = 2 * max(shortest) > times
        notes = ["Some windows do not fit twice in a series, so their configurations find nothing."] if too_long else []
        return Plan(
            jobs, prepared_arrays((config.values for config in configs), data), lambda: {"members": members}, notes
        )

    def warm_up(self, configs: Sequence[Config]) -> tuple[Mapping[str, Any], Array]:
        """Each method runs with its first configuration's keys, in case one of them has no default."""
        firsts = {config["method"]: config.values for config in reversed(configs)}
        required = {k.name: firsts[m][k.name] for m in firsts for k in METHODS[m].keys if k.default is REQUIRED}
        return {"method": sorted(firsts), "window": 8, **required}, np.random.default_rng(0).normal(size=(64, 8))

    def results(self, store: Store) -> SetResults:
        from stmotif_spark.analyses.sets.view import SetResults, SetsView

        return SetResults(SetsView(self, store))


@dataclass(frozen=True)
class SetsJob(Job):
    """The configurations of one window, which share each series' matrix profiles. A part is a range of series."""

    configs: Sequence[Config]
    series: int
    times: int

    @property
    def size(self) -> int:
        return self.series * self.times * sum(1 + len(self._lengths(c)) * self.times // 500 for c in self.configs)

    @property
    def max_parts(self) -> int:
        return self.series

    def memory(self, task_size: int) -> float:
        lengths = max(len(self._lengths(config)) for config in self.configs)
        return 200.0 * self.times + min(56.0 * self.times * lengths, 400e6)  # the caches of `kernels/series.py`

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.sets.kernels.series import Series

        values = task.tiles(repr(Preparation.of(self.configs[0].values)))
        found: dict[str, list[tuple[int, int, MotifSet]]] = {config.id: [] for config in self.configs}
        for number in range(*task.part_range(self.series, key)):
            series = Series(values.read((number, number + 1))[0], task.threads)
            for config in self.configs:
                if lengths := self._lengths(config):
                    motif_sets = islice(METHODS[config["method"]].find(series, lengths, config), config["sets"])
                    found[config.id] += [(number, rank, motif_set) for rank, motif_set in enumerate(motif_sets, 1)]
        for config in self.configs:
            if found[config.id]:
                _write_sets(task, config, found[config.id])
        return ()

    def _lengths(self, config: Config) -> range:
        """Those of its window lengths that fit twice in a series."""
        asked = numbers_in(config["window"])
        return range(asked.start, min(asked.stop, self.times // 2 + 1), config[LENGTH_STEP.name] or 1)


def _write_sets(task: Task, config: Config, found: list[tuple[int, int, MotifSet]]) -> None:
    """`found` has the series, the rank and the set."""
    series, ranks, motif_sets = zip(*found, strict=True)
    sizes = [len(motif_set.starts) for motif_set in motif_sets]
    task.add_totals(config, {"found": len(found), "members": sum(sizes)})
    task.write(
        "members",
        config,
        series=np.repeat(series, sizes),
        rank=np.repeat(ranks, sizes),
        time=np.concatenate([motif_set.starts for motif_set in motif_sets]),
        length=np.repeat([motif_set.length for motif_set in motif_sets], sizes),
        distance=np.concatenate([motif_set.distances for motif_set in motif_sets]),
    )
