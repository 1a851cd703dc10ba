"""How motif sets are listed. A finding is one set of one series."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.results import Results
from stmotif_spark.report.sheets import short_number
from stmotif_spark.report.view import PagePart

_EXPLANATION = (
    "A motif set is a pattern that repeats within one series. Its occurrences are compared by their shape, whatever "
    "their level and size, and a distance of 0 means that they are the same."
)


class SetsView(FieldView):
    orders = ("rank", "occurrences")
    id_columns = ("rank",)
    columns = ("rank", "occurrences", "length", "distance")
    charted_totals = ("found", "members")
    noun = "motif set"

    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        """A set's `distance` is that of the member farthest from its centre."""
        members = self.store.frame("members", [config["config_id"]])
        sets = members.groupby(["config_id", "series", "rank"], as_index=False).agg(
            occurrences=("time", "size"), length=("length", "max"), distance=("distance", "max")
        )
        order = ["rank", "occurrences"] if by == "rank" else ["occurrences", "rank"]
        sets = sets.sort_values([*order, "distance"], ascending=[*(name == "rank" for name in order), True])[:n]
        labels = self.labels.series["label"].take(sets["series"].to_numpy()).to_pylist()
        suffixes = [f" of {label}" if self.labels.series.num_rows > 1 else "" for label in labels]
        names = [f"set {rank}{suffix}" for rank, suffix in zip(sets["rank"], suffixes, strict=True)]
        return sets.assign(name=names, list=f"Motif sets, by {by}")

    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        chosen = findings[["series", "rank"]].assign(finding=range(len(findings)))
        found = chosen.merge(self.store.frame("members", [config["config_id"]]))
        return found[["finding", "series", "time", "length", "distance"]]

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        size, unit = self.labels.time_step
        what = (
            f"a pattern of {short_number(finding['length'] * size)} {unit} that occurs {finding['occurrences']:,} times"
        )
        return [what, f"the least alike is at a distance of {short_number(finding['distance'])}"]

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        return PagePart(_EXPLANATION)

    def scored_findings(self, config: Row, count: int) -> pd.DataFrame:
        """The first `count` sets of every series."""
        return self.findings(config, config["found"], "rank").query(f"rank <= {count:d}")


class SetResults(Results):
    members: pd.DataFrame
    """A row for each occurrence of each set."""
