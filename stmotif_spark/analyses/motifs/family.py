"""A family: the configurations that differ only in σ and κ, and so share their counting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.analyses.motifs.kernels.letters import Encoding
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.engine.analysis import Config, Job, Message, Task, sharing

BEST = 25  # shapes, and as many spells, of each configuration in the table `best`
TOTALS = {  # of a configuration, in `configs`
    "groups": "int64",
    "occurrences": "int64",
    "words": "int64",
    "reported_words": "int64",
    "reported_occurrences": "int64",
    "largest_share": "float64",
}


def block_of(values: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(map(int, values["block"].split("x")))


def preparation_of(values: Mapping[str, Any]) -> Preparation:
    return Preparation(values["difference"], values["anomaly"], values["paa"], values["normalize"])


@dataclass(frozen=True)
class Family(Job):
    configs: Sequence[Config]  # by σ, then κ
    encoding: Encoding
    blocks: Blocks

    stages = 5  # four, and one by which ranking may be put off

    @classmethod
    def all_of(cls, configs: Sequence[Config], data: Values) -> list[Self]:
        """Short words first: they have the most occurrences, and long tasks should start early."""
        ordered = sorted(configs, key=lambda c: (c["word"], c["alphabet"], c["sigma"], c["kappa"]))
        families = []
        for own in sharing(ordered, *(name for name in ordered[0].values if name not in ("sigma", "kappa"))):
            values = own[0].values
            encoding = Encoding(values["alphabet"], values["breakpoints"], preparation_of(values))
            blocks = Blocks.over(
                encoding.preparation.shape(data),
                block_of(values),
                values["word"],
                partial=values["rules"] == "paper",
                span=values["edges"] == "span",
            )
            families.append(cls(own, encoding, blocks))
        return families

    @property
    def rules(self) -> str:
        return str(self.configs[0]["rules"])

    @property
    def finder(self) -> str:
        return str(self.configs[0]["finder"])

    @property
    def is_tested(self) -> bool:
        return bool(self.configs[0]["surrogates"]) and any(config.stored is None for config in self.configs)

    @property
    def thresholds(self) -> list[tuple[int, int]]:
        return [(max(c["sigma"], 2 if self.rules == "stmotif" else 1), c["kappa"]) for c in self.configs]

    @cached_property
    def by_sigma(self) -> list[list[int]]:
        """The numbers of its configurations, in a list for each σ."""
        return [list(own) for _, own in groupby(range(len(self.configs)), lambda i: self.configs[i]["sigma"])]

    @property
    def size(self) -> int:
        values = self.blocks.times * self.blocks.nx * self.blocks.ny
        return values * (1 + self.blocks.cells // 100 if self.finder == "profile" else 1)

    @property
    def most_parts(self) -> int:
        return self.blocks.total

    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.stages import run_stage

        return run_stage(self, stage, key, payloads, task)


@dataclass
class Surrogates(Job):
    """The best excess in noise, for each configuration of one encoding's families."""

    families: Sequence[Family]

    stages = 1

    def __post_init__(self) -> None:
        self.configs = [config for family in self.families for config in family.configs]

    @property
    def size(self) -> int:
        return sum(family.size for family in self.families) * self.most_parts // 8  # it measures and writes nothing

    @property
    def most_parts(self) -> int:
        return int(self.configs[0]["surrogates"])

    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        from stmotif_spark.analyses.motifs.significance import tell_best_in_noise

        tell_best_in_noise(self.families, range(*task.share_of(self.most_parts, key)), task)
        return ()
