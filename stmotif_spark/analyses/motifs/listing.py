"""A finding is a group."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from stmotif_spark.analyses.motifs.family import BEST, preparation_of
from stmotif_spark.analyses.motifs.kernels.order import leaders
from stmotif_spark.analyses.motifs.paper_tables import PAPERS_CHOICE, paper_tables
from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import Row, View


class MotifsView(View):
    orders = ("excess", "score", "occurrences")
    columns = ("motif", "occurrences", "blocks", "excess", "p_value", "score", "rank")
    columns_by: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "score": ("rank", "motif", "occurrences", "blocks", "entropy", "proximity", "score", "p_value")
    }
    measures = ("reported_words", "reported_occurrences")

    def findings(self, config: Row, n: int, by: str) -> Any:
        if by == "excess":
            groups = self.store.frame("best" if n <= BEST else "motifs", [config["config_id"]])
            excess, entropy, ranks = (groups[name].to_numpy() for name in ("excess", "entropy", "rank"))
            groups = groups.iloc[leaders(excess, entropy, ranks, n)]
            titles = np.where(groups["entropy"] > 0, "Shapes, by excess", "Spells (constant words), by excess")
            return self.named(groups).assign(list=titles)
        groups = self.store.frame("motifs", [config["config_id"]], ranks=range(1, n + 1) if by == "score" else None)
        groups = (
            groups.sort_values("rank") if by == "score" else groups.sort_values([by, "rank"], ascending=[False, True])
        )
        return self.named(groups[:n]).assign(list=f"Groups, by {by}")

    def drawn(self, config: Row, n: int, by: str) -> Any:
        if by == "score":
            return self.findings(config, n, by)
        if by == "excess":  # a third are spells, where there are enough of both
            groups = self.findings(config, n, by)
            shapes, spells = groups[groups["entropy"] > 0], groups[groups["entropy"] == 0]
            count = min(len(spells), max(n // 3, n - len(shapes)))
            return pd.concat([shapes[: n - count], spells[:count]])
        # The paper's Figure 10: of groups that score above 1, all those of the words with the most occurrences.
        groups = self.store.frame("motifs", [config["config_id"]]).query("score > 1")
        words = groups.groupby("motif")["occurrences"].sum().sort_values(ascending=False, kind="stable").index[:n]
        chosen = groups.set_index("motif", drop=False).loc[words].reset_index(drop=True)
        return chosen.assign(name=chosen["motif"], list="Words, by occurrences above a score of 1")

    def showcase(self, configs: Sequence[Row], first: Row) -> list[Row]:
        """One of each family, at the paper's σ and κ if it has them; then the first's own family; then the rest."""
        ranked = super().showcase(configs, first)
        shared = [key.name for key in self.analysis.keys if key.name not in PAPERS_CHOICE]
        families: dict[tuple[Any, ...], Row] = {}
        for row in sorted(ranked, key=lambda row: not PAPERS_CHOICE.items() <= row.items()):
            families.setdefault(tuple(row[name] for name in shared), row)
        return [*families.values(), *(row for row in ranked if all(row[n] == first[n] for n in shared)), *ranked]

    @staticmethod
    def named(groups: Any) -> Any:
        return groups.assign(
            name=[f"{word} #{rank}" for word, rank in zip(groups["motif"], groups["rank"], strict=True)]
        )

    def strongest(self, config: Row, count: int) -> Any:
        return self.findings(config, count, "excess").sort_values(["excess", "rank"], ascending=[False, True])[:count]

    def members(self, config: Row, findings: Any) -> Any:
        found = self.store.frame("occurrences", [config["config_id"]], ["rank", "series", "time"], findings["rank"])
        finding = pd.Index(findings["rank"]).get_indexer(found.pop("rank"))
        found = found.assign(finding=finding, length=config["word"] * config["paa"])
        return found.sort_values(["finding", "series", "time"], ignore_index=True)

    def boxes(self, config: Row, findings: Any, members: Any) -> Array:
        """A group's row gives its extent, occurrences stored or not, on all but a cube's last axis."""
        boxes = super().boxes(config, findings, members)
        boxes[:, 0] = findings[["time_min", "time_max"]].to_numpy(int) + np.array(
            [0, config["word"] * config["paa"] - 1]
        )
        boxes[:, 1] = findings[["series_min", "series_max"]].to_numpy(int) // (*self.store.shape, 1)[2]
        return boxes

    def preparation(self, config: Row) -> Preparation:
        return preparation_of(config | {"paa": 1})

    def tables(self, keys: Mapping[str, Any], above: int) -> list[Sheet]:
        return paper_tables(self.store, self.analysis, keys, above)

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        if not any(config["groups"] for config in configs):
            yield (
                "Nothing repeats often enough. Try a shorter word, a smaller alphabet, larger blocks, or lower σ and κ."
            )
        # The longest run of one word is not news where the data has only a few blocks.
        cells = np.prod(self.store.shape)
        if swamped := [c for c in configs if c["largest_share"] > 0.5 and cells >= 8 * c["tb"] * c["sb"] * c["paa"]]:
            yield (
                f"In {len(swamped):,} of {len(configs):,} configurations one group covers most of the blocks, so it "
                "marks no place. Try a longer word, a larger alphabet or higher σ and κ; `anomaly` for seasons, "
                "`breakpoints: floor` for mostly zeros, `paa` for finely sampled data, or `difference: space` "
                "for shared noise."
            )
