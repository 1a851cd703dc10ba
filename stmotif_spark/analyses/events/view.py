"""How events are listed and drawn. A finding is an event."""

from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np
import pandas as pd

from stmotif_spark.analyses.events import wording
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import whole
from stmotif_spark.report.field_view import Example, FieldView
from stmotif_spark.report.results import Results
from stmotif_spark.report.significance import NOT_TESTED, STANDS_OUT, significance
from stmotif_spark.report.view import PagePart

_NULL = "random fields with the data's own correlations"
_EXPLANATION = (
    f"An event is a shape that connected series share, or connected cells beyond a level. It stands out if {_NULL} "
    "seldom have one as strong. One that is typical of them may be real all the same: it is what this data usually "
    "does. Events of one kind are alike, and in much the same place."
)


class EventsView(FieldView):
    orders = ("strength", "members", "length")
    id_columns = ("rank",)
    columns = ("rank", "kind", "of_kind", "places", "duration", "peak", "share", "movement", "significance")
    charted_totals = ("events", "explained")

    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        events = self.store.frame("events", [config["config_id"]]).sort_values("rank")
        events["of_kind"] = np.bincount(events["kind"])[events["kind"]]
        verdict = _verdict(significance(events["p_value"][:1], repeat(config["surrogates"])))
        events = events.sort_values(by, ascending=False, kind="stable")[:n].reset_index(drop=True)
        return events.assign(
            places=self.members(config, events).groupby("finding")["series"].nunique(),
            duration=[wording.duration(length, config) for length in events["length"]],
            movement=[wording.movement(event, config, self.labels) for event in events.to_dict("records")],
            significance=significance(events["p_value"], repeat(config["surrogates"])),
            name=[f"event {rank}" for rank in events["rank"]],
            list=f"{verdict}{_title(config)}, by {by}",
        )

    def top(self, config: Row, n: int, by: str | None) -> pd.DataFrame:
        """Stations have no extent that a reader could picture, so each event names the one that shows it best."""
        events = super().top(config, n, by)
        members = self.members(config, events)
        cells = (
            members.assign(weight=members["gain"] * members["length"]).groupby(["finding", "series"])["weight"].sum()
        )
        strongest = [series for _, series in cells.groupby("finding").idxmax()]
        return events.assign(strongest_at=self.labels.series["label"].take(np.array(strongest, int)).to_pylist())

    def printed_columns(self, findings: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        frame = super().printed_columns(findings, columns)
        frame["peak"], frame["share"] = frame["peak"].map(wording.number), frame["share"].map("{:.1%}".format)
        if self.store.outline.get("scattered"):
            frame.isetitem(len(columns), findings["strongest_at"])
            frame.columns = ["strongest at" if i == len(columns) else name for i, name in enumerate(frame)]
        return frame.rename(columns={"of_kind": "of that kind"})

    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        found = self.store.frame("members", [config["config_id"]], ranks=findings["rank"]).drop(columns="config_id")
        found.insert(0, "finding", pd.Index(findings["rank"]).get_indexer(found.pop("rank")))
        return found.sort_values(["finding", "series", "time"], ignore_index=True)

    def scored_findings(self, config: Row, count: int) -> pd.DataFrame:
        return self.findings(config, count, self.orders[0])

    def example(self, selection: Mapping[str, object]) -> Example:
        """The member that shows the event of that `rank` best. By default, it is the first event."""
        config = self.configs.choose({name: value for name, value in selection.items() if name != "rank"})
        rank = Key("rank", whole(1), "").parse(selection.get("rank", 1))
        if (members := self.members(config, pd.DataFrame({"rank": [rank]}))).empty:
            raise UserError(f"{self.store.name} has no event of rank {rank}. `stmotif top` lists them.")
        values, preparation = self.values(config["variable"]), self.preparation(config)
        best_first = members.sort_values(["length", "similarity", "gain"], ascending=False, kind="stable")
        for series, time, length in best_first[["series", "time", "length"]].to_numpy().tolist():
            if not np.isnan(preparation.rows(values, series, series + 1)[0, time : time + length]).any():
                return Example(config, series, time, length)
        raise UserError(f"every member of event {rank} holds a missing value.")

    def drawing_order(self, configs: Sequence[Row], first: Row) -> list[Row]:
        return sorted(super().drawing_order(configs, first), key=lambda row: -self.analysis.precedence(row))

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        sheets = [sheet for config in configs[:4] for sheet in self.sheets(self.top(config, self.max_drawn, None))]
        return PagePart(_EXPLANATION, sheets=sheets)


class EventResults(Results):
    events: pd.DataFrame
    """A row for each event, with its `rank`."""
    members: pd.DataFrame
    """A row for each series of each event. Beyond a level, a row for each run in a series."""
    shapes: pd.DataFrame
    """A row for each sample of each event's mean shape."""


def _title(config: Row) -> str:
    levels = [f"{side} {config[side]}" for side in ("above", "below") if config[side] is not None]
    return f"Events {' or '.join(levels)}" if levels else "Events that share a shape"


def _verdict(of_strongest: Sequence[str]) -> str:
    """What must be said before a list, if its strongest event does not stand out."""
    if not len(of_strongest) or of_strongest[0] == STANDS_OUT:
        return ""
    return "Not tested against chance. " if of_strongest[0] == NOT_TESTED else f"None stands out from {_NULL}. "
