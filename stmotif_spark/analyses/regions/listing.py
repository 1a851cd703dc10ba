"""A finding is a rotated component, and its members are whole series."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from stmotif_spark.report.view import Row, View


class RegionsView(View):
    orders = ("variance",)
    columns = ("component", "variance", "members")
    measures = ("regions", "members")
    most_drawn = 40

    def drawn(self, config: Row, n: int, by: str) -> Any:
        return self.findings(config, 2**31 - 1, by).query("members > 0")[:n]

    def findings(self, config: Row, n: int, by: str) -> Any:
        components = self.store.frame("components", [config["config_id"]]).sort_values("component")[:n]
        return components.assign(
            name=[f"region {number}" for number in components["component"]], list="Regions, by variance"
        )

    def members(self, config: Row, findings: Any) -> Any:
        loadings = self.store.frame("loadings", [config["config_id"]], ["component", "series", "loading", "member"])
        finding = pd.Index(findings["component"]).get_indexer(loadings.pop("component"))
        return loadings.assign(finding=finding)[loadings.pop("member") & (finding >= 0)][
            ["finding", "series", "loading"]
        ]

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        for total, reason in (
            ("series_with_gaps", "more of their values are missing than `gaps` allows"),
            ("series_flat", "they do not vary"),
        ):
            if count := max(config[total] for config in configs):
                yield f"{count:,} series are left out: {reason}."
