"""A ranked list of findings, with the sentences that open it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import counted
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.marks import Mark, MarkMaker
from stmotif_spark.report.significance import NOT_TESTED, NULL_IN_WORDS, STANDS_OUT

MakerOf = Callable[[str | None], MarkMaker]  # for a variable


@dataclass(frozen=True)
class Listing:
    id: str
    title: str  # in the menu of listings
    heading: str  # of the list
    sentences: list[str]
    config: Row  # whose data is drawn when no finding is chosen
    marks: list[Mark]


def config_listing(view: FieldView, config: Row, maker_of: MakerOf) -> Listing:
    findings = view.drawn_findings(config, view.max_drawn, view.orders[0])
    marks, total = maker_of(config.get("variable")).marks(config, findings), view.count_findings(config)
    opening = f"{counted(total, view.noun)} {'was' if total == 1 else 'were'} found".capitalize()
    opening += f", and {len(marks):,} {'is' if len(marks) == 1 else 'are'} listed." if len(marks) < total else "."
    sentences = [opening, *_about(view, config, marks)] if marks else ["Nothing was found."]
    heading = view.list_heading(config, findings) if marks else ""
    return Listing(config["config_id"], view.describe(config), heading, sentences, config, marks)


def stable_listing(view: FieldView, configs: Sequence[Row], maker_of: MakerOf) -> Listing | None:
    """The findings that at least half the configurations agree on, if there are any."""
    if not view.has_stable_findings(configs) or (findings := view.drawn_stable_findings(configs)).empty:
        return None
    by_id, marks = {config["config_id"]: config for config in configs}, []
    for number, config_id in enumerate(findings["config_id"]):
        config = by_id[config_id]
        marks += maker_of(config.get("variable")).marks(config, pd.DataFrame(findings[number : number + 1]))
    opening = (
        f"{len(configs):,} settings of the parameters were tried. At least half of them agree on the "
        f"{counted(len(marks), 'finding')} listed here."
    )
    sentences = [opening, *_about(view, marks[0].config, marks)]
    return Listing(
        "stable", "What most settings agree on", "Stable findings, strongest first", sentences, marks[0].config, marks
    )


def _about(view: FieldView, config: Row, marks: Sequence[Mark]) -> list[str]:
    first = marks[0]
    whereabouts = "; ".join(filter(None, (first.where, first.when)))
    belief = view.belief(config) if first.significance is None else _belief([mark.significance for mark in marks])
    return [belief, f"The first is {first.what[0]}{': ' * bool(whereabouts)}{whereabouts}."]


def _belief(verdicts: list[str | None]) -> str:
    if NOT_TESTED in verdicts:
        return "They were not tested against chance, and noise has such findings too. The key “surrogates” tests them."
    if not (count := verdicts.count(STANDS_OUT)):
        return f"None stands out from {NULL_IN_WORDS}. They may well be real, but they are what this data usually does."
    if count == len(verdicts):
        return f"{'It stands' if count == 1 else 'All of these stand'} out from {NULL_IN_WORDS}."
    verb = "stands" if count == 1 else "stand"
    return f"Of these, {count:,} {verb} out from {NULL_IN_WORDS}; the others are typical of such fields."
