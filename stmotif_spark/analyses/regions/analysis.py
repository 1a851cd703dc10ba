"""`analysis: regions`: which places behave alike, at which scales?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.analysis import Analysis, Config, Job, Message, Plan, Point, Task, sharing
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key, numbers_in, real, span, whole
from stmotif_spark.store.tables import Schema

MOST_COMPONENTS = 50  # where series and features are both too many for a whole decomposition


class Regions(Analysis):
    name, letter, headline = "regions", "r", "members"
    keys = (
        Key("scales", span(1, 100_000), "Of the wavelet, in samples; a period is about 1.19 scales"),
        Key("eigenvalue", real(0), "Keep the components at or above it", 1.0),
        Key("components", whole(1), "The most components to keep", None),
        Key("loading", real(0, 1), "The least loading of a region's member", 0.65),
        Key("gaps", real(0, 1), "The largest share of missing values in a series that is used", 0.1),
    )
    totals: ClassVar[Schema] = {
        "regions": "int64",
        "members": "int64",
        "series_used": "int64",
        "series_with_gaps": "int64",
        "series_flat": "int64",
    }
    tables: ClassVar[Mapping[str, Schema]] = {
        "components": {"component": "int32", "variance": "float64", "members": "int32"},
        "loadings": {"component": "int32", "series": "int32", "loading": "float64", "member": "bool"},
    }

    def bind(
        self, points: list[Point], options: Mapping[str, Any], data: Dataset, base: Path, facts: dict[str, Any]
    ) -> list[Point]:
        largest = max((data.shape[0] - 3) // 4, 0)
        for point in points:
            if numbers_in(point["scales"])[-1] > largest:
                raise UserError(
                    f"`scales: {point['scales']}` leaves nothing inside the cone of influence: with {data.shape[0]:,} "
                    f"times the largest scale is {largest}."
                )
        return points

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Mapping[str, Any]) -> Plan:
        jobs = [Scalograms(own, data.series_count, data.shape[0]) for own in sharing(configs, "scales", "gaps")]
        notes = [
            f"`scales: {job.configs[0]['scales']}` is too large to decompose whole, so it keeps at most "
            f"{MOST_COMPONENTS} components. Set `components` for another number."
            for job in jobs
            if job.is_large and not all(config["components"] for config in job.configs)
        ]
        rows = sum(data.series_count * (config["components"] or 10) for config in configs)
        return Plan(jobs, {"values": Preparation().whole(data)}, lambda: {"loadings": rows}, notes=notes)


@dataclass(frozen=True)
class Scalograms(Job):
    """The configurations that share one decomposition."""

    configs: Sequence[Config]
    series: int
    times: int

    stages = 1

    @property
    def scales(self) -> range:
        return numbers_in(self.configs[0]["scales"])

    @property
    def size(self) -> int:
        return self.series * self.times * len(self.scales)

    @property
    def most_parts(self) -> int:
        return 1

    @property
    def is_large(self) -> bool:
        from stmotif_spark.analyses.regions.kernels.components import EXACT_SIZE
        from stmotif_spark.analyses.regions.kernels.wavelets import scalogram_size

        return min(self.series, scalogram_size(self.times, self.scales)) > EXACT_SIZE

    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.regions.kernels.components import eigenvalue_floor, principal_loadings, varimax
        from stmotif_spark.analyses.regions.kernels.wavelets import unit_scalograms

        used, unit, gappy = unit_scalograms(task.array("values"), self.scales, self.configs[0]["gaps"])
        census = {"series_used": len(used), "series_with_gaps": gappy, "series_flat": self.series - len(used) - gappy}
        cap = MOST_COMPONENTS if self.is_large else None
        # An exact decomposition serves every configuration. One of the leading components depends on their number.
        caps = {config.id: cap and (config["components"] or cap) for config in self.configs}
        least = min(config["eigenvalue"] for config in self.configs)
        found = {most: principal_loadings(unit, least, most) for most in set(caps.values()) if len(used)}
        rotations: dict[tuple[int | None, int], Array] = {}
        for config in self.configs:
            values, plain = found.get(caps[config.id], (np.zeros(0), np.zeros((0, 0))))
            count = len(values[values >= eigenvalue_floor(config["eigenvalue"])][: config["components"]])
            if (caps[config.id], count) not in rotations:
                rotations[caps[config.id], count] = varimax(plain[:, :count]).T
            loadings, numbers = rotations[caps[config.id], count], np.arange(1, count + 1)
            member = loadings >= config["loading"]
            variance = np.square(loadings).sum(axis=1) / max(len(used), 1)
            task.write("components", config, component=numbers, variance=variance, members=member.sum(axis=1))
            rows = {"series": np.tile(used, count), "loading": loadings.ravel(), "member": member.ravel()}
            task.write("loadings", config, component=np.repeat(numbers, len(used)), **rows)
            totals = {"regions": int(member.any(axis=1).sum()), "members": int(member.any(axis=0).sum())}
            task.tell(config.id, totals | census)
        return ()
