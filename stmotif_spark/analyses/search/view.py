"""How matches are listed. A finding is one match of one query."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.analyses.search.queries import Query
from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.results import Results
from stmotif_spark.report.sheets import Sheet, short_number
from stmotif_spark.report.view import PagePart


class SearchView(FieldView):
    orders = ("distance",)
    id_columns = ("query", "rank")
    columns = ("rank", "distance")
    charted_totals = ("matches",)
    noun, max_drawn = "match", 30

    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        matches = self._matches(config).query(f"rank <= {n:d}")
        suffixes = [f" of query {query}" * (len(self._queries(config)) > 1) for query in matches["query"]]
        names = [f"match {rank}{suffix}" for rank, suffix in zip(matches["rank"], suffixes, strict=True)]
        return matches.assign(name=names, list=[f"Matches of query {query}" for query in matches["query"]])

    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        return findings[["series", "time", "length"]].assign(finding=range(len(findings)))

    def tables(self, keys: Mapping[str, object], above: int | None) -> list[Sheet]:
        """The totals, after each other descriptor's precision and recall against `scan`."""
        shared = [name for name in ("queries", *self.analysis.key_names) if name not in ("descriptor", "coefficients")]
        scans = (row for row in self.configs.current() if row["descriptor"] == "scan")
        exact = {tuple(row[name] for name in shared): row for row in scans}
        compared = [
            (self.describe(row), *agreement(self._matches(row), self._matches(truth)))
            for row in self.configs.for_listings(keys)
            if row["descriptor"] != "scan" and (truth := exact.get(tuple(row[name] for name in shared)))
        ]
        title = "Against `scan`: a match is right when it shares more than half its samples with one of scan's"
        comparison = Sheet.of(title, pd.DataFrame(compared, columns=["configuration", "precision", "recall"]))
        return ([comparison] if compared else []) + super().tables(keys, above)

    def drawn_findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        """The nearest matches of each query, `n` in all."""
        return self.findings(config, max(n // len(self._queries(config)), 1), by)[:n]

    def list_heading(self, config: Row, findings: pd.DataFrame) -> str:
        return "Matches, nearest first"

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        return [f"a match at a distance of {short_number(finding['distance'])}"]

    def belief(self, config: Row) -> str:
        return "A search is not tested against chance: it gives the nearest matches, however unlike the query they are."

    def reference_place(self, config: Row, finding: Mapping[str, Any]) -> tuple[int, int, int] | None:
        query = self._queries(config)[finding["query"]]
        series, time = query["series"], query["time"]
        return None if series is None or time is None else (series, time, len(query["values"]))

    def reference_shape(self, config: Row, finding: Mapping[str, Any]) -> Array:
        return np.array(self._queries(config)[finding["query"]]["values"])

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        return PagePart(
            "A match is a stretch of one series that is like the query: the more so, the smaller its distance. "
            "A query that was taken from this data has a dotted black outline, and its shape is the black curve."
        )

    def _queries(self, config: Row) -> list[Query]:
        for fact in self.store.facts("queries"):
            if fact["digest"] == config["queries"]:
                return list(fact["queries"])
        raise UserError(f"{self.store.name} has lost the record of these queries. Run the sweep into a new folder.")

    def _matches(self, config: Row) -> pd.DataFrame:
        matches = self.store.frame("matches", [config["config_id"]]).sort_values(["query", "rank"])
        lengths = np.array([len(query["values"]) for query in self._queries(config)])
        return matches.assign(length=lengths[matches["query"]])


class SearchResults(Results):
    matches: pd.DataFrame
    """A row for each match of each query."""


def agreement(found: pd.DataFrame, truth: pd.DataFrame) -> tuple[float, float]:
    """Precision and recall over all queries. Matches do not overlap, so each pairs with at most one."""
    other = truth[["query", "series", "time"]].assign(other=truth["time"]).sort_values("time")
    pairs = pd.merge_asof(found.sort_values("time"), other, on="time", by=["query", "series"], direction="nearest")
    right = int((2 * (pairs["time"] - pairs["other"]).abs() < pairs["length"]).sum())
    return right / len(found) if len(found) else np.nan, right / len(truth) if len(truth) else np.nan
