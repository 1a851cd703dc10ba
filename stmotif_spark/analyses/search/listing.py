"""A finding is a match of a query."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import Row, View


class SearchView(View):
    orders = ("distance",)
    columns = ("rank", "distance")
    measures = ("matches",)

    def queries(self, config: Row) -> list[dict[str, Any]]:
        return next((list(f["queries"]) for f in self.store.facts("queries") if f["digest"] == config["queries"]), [])

    def findings(self, config: Row, n: int, by: str) -> Any:
        matches = self._matches(config).query(f"rank <= {n:d}")
        return matches.assign(
            name=[f"query {q}" for q in matches["query"]], list=[f"Matches of query {q}" for q in matches["query"]]
        )

    def drawn(self, config: Row, n: int, by: str) -> Any:
        return self.findings(config, 2**31 - 1, by).query(f"query < {n:d}")

    def pattern(self, config: Row, finding: Mapping[str, Any]) -> Array:
        return np.array(self.queries(config)[finding["query"]]["values"])

    def members(self, config: Row, findings: Any) -> Any:
        return findings[["series", "time", "length"]].assign(finding=range(len(findings)))

    def tables(self, keys: Mapping[str, Any], above: int) -> list[Sheet]:
        """With each other descriptor's precision and recall against `scan`."""
        rows = self.matching(keys)
        shared = ("queries", "neighbours", "radius", "znorm")
        exact = {
            tuple(row[n] for n in shared): row for row in self.store.configs.to_pylist() if row["descriptor"] == "scan"
        }
        compared = [
            (self.describe(row), *agreement(self._matches(row), self._matches(truth)))
            for row in rows
            if row["descriptor"] != "scan" and (truth := exact.get(tuple(row[name] for name in shared)))
        ]
        title = "Against `scan`: a match is right when it shares more than half its samples with one of scan's"
        against = [Sheet.of(title, pd.DataFrame(compared, columns=["configuration", "precision", "recall"]))]
        return against * bool(compared) + super().tables(keys, above)

    def _matches(self, config: Row) -> Any:
        matches = self.store.frame("matches", [config["config_id"]]).sort_values(["query", "rank"])
        return matches.assign(
            length=np.array([len(query["values"]) for query in self.queries(config)])[matches["query"]]
        )


def agreement(found: Any, truth: Any) -> tuple[float, float]:
    """Precision and recall over all queries. Matches do not overlap, so each pairs with at most one."""
    other = truth[["query", "series", "time"]].assign(other=truth["time"]).sort_values("time")
    pairs = pd.merge_asof(found.sort_values("time"), other, on="time", by=["query", "series"], direction="nearest")
    right = int((2 * (pairs["time"] - pairs["other"]).abs() < pairs["length"]).sum())
    return right / len(found) if len(found) else np.nan, right / len(truth) if len(truth) else np.nan
