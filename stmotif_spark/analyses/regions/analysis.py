"""Declares `analysis: regions`, and its one job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import IN_MEMORY_BYTES, Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.keys import FIELD_KEYS
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import Preparation, prepared_arrays
from stmotif_spark.engine.analysis import Analysis, Facts, Fix, KeyValues
from stmotif_spark.engine.jobs import Config, Job, Message, MessageKey, Plan, Task, group_configs
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import numbers_in, real, span, whole
from stmotif_spark.store.tables import columns

if TYPE_CHECKING:
    from stmotif_spark.analyses.regions.results import RegionResults
    from stmotif_spark.store.reader import Store

MAX_COMPONENTS = 50  # by default, where there are too many series and features for a complete decomposition
_PAPERS_EIGENVALUE = 1.0


class Regions(Analysis[Dataset, "RegionResults"]):
    name, id_prefix = "regions", "r"
    input_type = FIELD
    keys = (
        Key(
            "scales",
            span(1, 100_000),
            "The wavelet's scales, in samples",
            details="A span is every whole scale in it. A period is about 1.19 scales.",
        ),
        Key(
            "eigenvalue",
            real(0),
            "Keep the components with at least this eigenvalue",
            None,
            details="By default the paper's 1, less the components that [independent series could give](regions.md).",
        ),
        Key("components", whole(1), "The most components to keep", None),
        Key("loading", real(0, 1), "The least loading of a region's member", 0.65, implied=0.65),
        Key(
            "gaps",
            real(0, 1),
            "The largest share of missing values in a series that is used",
            0.1,
            implied=0.1,
            details="They are taken to be at its mean.",
        ),
        *FIELD_KEYS,
    )
    derived = columns(beats_chance=pa.bool_())
    fixes = (Fix("Noise, and a component with one member, could count as a region."),)
    totals = columns(
        regions=pa.int64(),
        members=pa.int64(),
        series_used=pa.int64(),
        series_with_gaps=pa.int64(),
        series_flat=pa.int64(),
    )
    headline = "members"
    tables: ClassVar[Mapping[str, pa.Schema]] = {
        "components": columns(component=pa.int32(), variance=pa.float64(), members=pa.int32()),
        "loadings": columns(component=pa.int32(), series=pa.int32(), loading=pa.float64(), member=pa.bool_()),
    }

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        return values | {"beats_chance": True if values["eigenvalue"] is None else None}

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        largest = max((data.shape[0] - 3) // 4, 0)
        for preparation in set(map(Preparation.of, configs)):
            preparation.check(data, data.name)
        for values in configs:
            if numbers_in(values["scales"])[-1] > largest:
                raise UserError(
                    f"`scales: {values['scales']}` leaves nothing inside the cone of influence: with "
                    f"{data.shape[0]:,} times the largest scale is {largest}."
                )
        return configs

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        jobs = [
            RegionsJob(same, data.series_count, data.shape[0])
            for same in group_configs(configs, "scales", "gaps", *(key.name for key in FIELD_KEYS))
        ]
        notes = [
            f"`scales: {job.configs[0]['scales']}` is too large to decompose whole, so it keeps at most "
            f"{MAX_COMPONENTS} components. Set `components` for another number."
            for job in jobs
            if job.is_large and not all(config["components"] for config in job.configs)
        ]
        rows = sum(data.series_count * (config["components"] or 10) for config in configs)
        return Plan(
            jobs, prepared_arrays((config.values for config in configs), data), lambda: {"loadings": rows}, notes
        )

    def results(self, store: Store) -> RegionResults:
        from stmotif_spark.analyses.regions.results import RegionResults
        from stmotif_spark.analyses.regions.view import RegionsView

        return RegionResults(RegionsView(self, store))


@dataclass(frozen=True)
class RegionsJob(Job):
    """The configurations that have the same scalograms, and so share one decomposition."""

    configs: Sequence[Config]
    series: int
    times: int

    @property
    def scales(self) -> range:
        return numbers_in(self.configs[0]["scales"])

    @property
    def size(self) -> int:
        return self.series * self.times * len(self.scales)

    def memory(self, task_size: int) -> float:
        side = min(self.series, self.times * len(self.scales), 4000)
        return min(8.0 * self.size, IN_MEMORY_BYTES) * 1.5 + 24.0 * side * side

    @property
    def is_large(self) -> bool:
        """Whether only the leading components can be found."""
        from stmotif_spark.analyses.regions.kernels.components import MAX_EXACT_SIZE
        from stmotif_spark.analyses.regions.kernels.wavelets import scalogram_size

        return min(self.series, scalogram_size(self.times, self.scales)) > MAX_EXACT_SIZE

    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.regions.kernels.chance import beats_chance
        from stmotif_spark.analyses.regions.kernels.components import eigenvalue_floor, principal_loadings, varimax
        from stmotif_spark.analyses.regions.kernels.wavelets import unit_scalograms

        used, unit, with_gaps = unit_scalograms(
            task.tiles(repr(Preparation.of(self.configs[0].values))), self.scales, self.configs[0]["gaps"]
        )
        flat = self.series - len(used) - with_gaps
        # A complete decomposition serves every configuration. One of the leading components depends on their number.
        limits = {c.id: (c["components"] or MAX_COMPONENTS) if self.is_large else None for c in self.configs}
        floors = {c.id: _PAPERS_EIGENVALUE if c["beats_chance"] else c["eigenvalue"] for c in self.configs}
        lowest = min(floors.values())
        decompositions = {limit: principal_loadings(unit, lowest, limit) for limit in set(limits.values()) if len(used)}
        rotated: dict[tuple[int | None, int], Array] = {}
        for config in self.configs:
            eigenvalues, loadings = decompositions.get(limit := limits[config.id], (np.zeros(0), np.zeros((0, 0))))
            count = len(eigenvalues[eigenvalues >= eigenvalue_floor(floors[config.id])][: config["components"]])
            if (limit, count) not in rotated:
                rotated[limit, count] = varimax(loadings[:, :count]).T
            kept = rotated[limit, count]
            if config["beats_chance"] and count:
                kept = kept[beats_chance(unit, kept, self.times, self.scales)]
            _write_regions(task, config, used, kept)
            task.add_totals(config, {"series_used": len(used), "series_with_gaps": with_gaps, "series_flat": flat})
        return ()


def _write_regions(task: Task, config: Config, series: Array, loadings: Array) -> None:
    """`loadings` has the shape (components, series)."""
    components, is_member = np.arange(1, len(loadings) + 1), loadings >= config["loading"]
    is_member &= is_member.sum(axis=1, keepdims=True) > 1  # one series is no region
    variance = np.square(loadings).sum(axis=1) / max(len(series), 1)
    task.write("components", config, component=components, variance=variance, members=is_member.sum(axis=1))
    task.write(
        "loadings",
        config,
        component=np.repeat(components, len(series)),
        series=np.tile(series, len(loadings)),
        loading=loadings.ravel(),
        member=is_member.ravel(),
    )
    task.add_totals(config, {"regions": int(is_member.any(axis=1).sum()), "members": int(is_member.any(axis=0).sum())})
