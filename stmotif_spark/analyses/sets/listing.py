"""A finding is a motif set of one series."""

from typing import Any

from stmotif_spark.report.view import Row, View


class SetsView(View):
    orders = ("rank", "occurrences")
    columns = ("rank", "occurrences", "length", "distance")
    measures = ("found", "members")

    def findings(self, config: Row, n: int, by: str) -> Any:
        """`distance` is the farthest member's from the centre."""
        sets = self.store.frame("members", [config["config_id"]]).groupby(
            ["config_id", "series", "rank"], as_index=False
        )
        sets = sets.agg(occurrences=("time", "size"), length=("length", "max"), distance=("distance", "max"))
        order = ["rank", "occurrences"] if by == "rank" else ["occurrences", "rank"]
        sets = sets.sort_values([*order, "distance"], ascending=[*(name == "rank" for name in order), True])[:n]
        labels = self.labels.series["label"].take(sets["series"].to_numpy()).to_pylist()
        many = self.labels.series.num_rows > 1
        names = [f"set {rank}" + f" of {label}" * many for rank, label in zip(sets["rank"], labels, strict=True)]
        return sets.assign(name=names, list=f"Motif sets, by {by}")

    def strongest(self, config: Row, count: int) -> Any:
        return self.findings(config, config["found"], "rank").query(f"rank <= {count:d}")

    def members(self, config: Row, findings: Any) -> Any:
        chosen = findings[["series", "rank"]].assign(finding=range(len(findings)))
        found = chosen.merge(self.store.frame("members", [config["config_id"]]))
        return found[["finding", "series", "time", "length", "distance"]]
