"""How events are listed and drawn. A finding is an event."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.analyses.events import wording
from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError, counted
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import whole
from stmotif_spark.report.field_view import Example, FieldView
from stmotif_spark.report.results import Results
from stmotif_spark.report.sheets import short_number
from stmotif_spark.report.significance import NOT_TESTED, NULL_IN_WORDS, STANDS_OUT, significance
from stmotif_spark.report.view import PagePart

_EXPLANATION = (
    "An event is a shape that connected series share, or connected cells beyond a level. It stands out if "
    f"{NULL_IN_WORDS} seldom have one as strong. One that is typical of them may be real all the same: it is what "
    "this data usually does. Events of one kind are alike, and in much the same place."
)


class EventsView(FieldView):
    orders = ("strength", "members", "length")
    id_columns = ("rank",)
    columns = ("rank", "kind", "of_kind", "places", "duration", "peak", "share", "movement", "significance")
    charted_totals = ("events", "explained")
    noun, max_drawn = "event", 20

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
        frame["peak"], frame["share"] = frame["peak"].map(short_number), frame["share"].map("{:.1%}".format)
        if self.labels.is_scattered:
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
        return PagePart(_EXPLANATION)

    def list_heading(self, config: Row, findings: pd.DataFrame) -> str:
        return f"{_title(config)}, strongest first"

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        peak, shape = self.value_in_words(config, finding["peak"]), self.reference_shape(config, finding)
        if config["method"] == "level":
            what = f"a {'high' if finding['side'] > 0 else 'low'}, reaching {peak}"
        elif shape.min() * shape.max() < 0 and min(-shape.min(), shape.max()) > 0.3 * abs(finding["peak"]):
            what = f"a wave with a {'peak' if finding['peak'] > 0 else 'trough'} of {peak}"
        else:
            size = peak.lstrip("-")
            what = f"a high, {size} above usual" if finding["side"] > 0 else f"a low, {size} below usual"
        lasting = f"lasts {finding['duration']}" + f" at each of {counted(finding['places'], 'place')}" * (
            config["method"] == "shape"
        )
        movement = finding["movement"] if isinstance(finding["movement"], str) else None
        movement = f"delayed by {movement}" if movement and " per " in movement else movement
        recurrence = "happens " + {1: "once", 2: "twice"}.get(finding["of_kind"], f"{finding['of_kind']:,} times")
        chance = None if pd.isna(finding["p_value"]) else f"p = {finding['p_value']:.2g}"
        share = f"{finding['share']:.1%} of the data's variation"
        return [what, *filter(None, (lasting, movement, recurrence, share, chance))]

    def has_picks(self, config: Row) -> bool:
        return bool(config["method"] == "shape")

    def has_windows(self, config: Row) -> bool:
        return self.has_picks(config)

    def baseline(self, config: Row, series_values: Array) -> float:
        return float(np.median(series_values[~np.isnan(series_values)]))

    def reference_shape(self, config: Row, finding: Mapping[str, Any]) -> Array:
        shapes = self._shapes(config["config_id"])
        return np.asarray(
            shapes["value"].to_numpy()[slice(*shapes["rank"].searchsorted([finding["rank"], finding["rank"] + 1]))]
        )

    @cached_property
    def _shapes(self) -> Callable[[str], pd.DataFrame]:
        return lru_cache(1)(lambda config_id: self.store.frame("shapes", [config_id]).sort_values(["rank", "step"]))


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
    return "Not tested against chance. " if of_strongest[0] == NOT_TESTED else f"None stands out from {NULL_IN_WORDS}. "
