"""A family: the configurations that differ only in σ and κ. Those are thresholds on counts, so they share one count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

from stmotif_spark.analyses.motifs.encoding import Encoding
from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.engine.jobs import Config, group_configs
from stmotif_spark.kernels.csa.blocks import Blocks


def block_of(values: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(map(int, values["block"].split("x")))


def needs_groups(config: Config) -> bool:
    """Whether its groups are to be written, and not only more of their occurrences."""
    return config.needs("motifs") or config.needs("best")


@dataclass(frozen=True)
class Family:
    configs: Sequence[Config]  # sorted by σ, then κ
    encoding: Encoding
    blocks: Blocks
    noise_excess: Mapping[str, Array] = field(default_factory=dict)  # by configuration: each surrogate's best excess

    @classmethod
    def all_of(cls, configs: Sequence[Config], data: Values) -> list[Self]:
        """Families of short words come first. They have the most occurrences, and long tasks should start early."""
        ordered = sorted(configs, key=lambda c: (c["word"], c["alphabet"], c["sigma"], c["kappa"]))
        families = []
        for members in group_configs(ordered, *(name for name in ordered[0].values if name not in ("sigma", "kappa"))):
            values = members[0].values
            encoding = Encoding(values["alphabet"], values["breakpoints"], Preparation.of(values))
            blocks = Blocks.over(
                encoding.preparation.shape(data),
                block_of(values),
                values["word"],
                partial=values["rules"] == "paper",
                span=values["edges"] == "span",
            )
            families.append(cls(members, encoding, blocks))
        return families

    @property
    def rules(self) -> str:
        return str(self.configs[0]["rules"])

    @property
    def finder(self) -> str:
        return str(self.configs[0]["finder"])

    @property
    def needs_p_values(self) -> bool:
        return bool(self.configs[0]["surrogates"]) and any(map(needs_groups, self.configs))

    @property
    def thresholds(self) -> list[tuple[int, int]]:
        """Each configuration's (σ, κ). Under `rules: stmotif`, σ = 1 acts as 2."""
        return [(max(c["sigma"], 2 if self.rules == "stmotif" else 1), c["kappa"]) for c in self.configs]

    @cached_property
    def by_sigma(self) -> list[list[int]]:
        """The indices of its configurations, in one list for each σ."""
        return [list(same) for _, same in groupby(range(len(self.configs)), lambda i: self.configs[i]["sigma"])]

    @property
    def letters(self) -> int:
        return self.blocks.times * self.blocks.nx * self.blocks.ny

    @property
    def size(self) -> int:
        """Its work, in the units of `Job.size`."""
        return self.letters * (1 + self.blocks.cells // 100 if self.finder == "profile" else 1)
