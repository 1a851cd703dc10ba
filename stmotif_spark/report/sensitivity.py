"""The data of the sensitivity charts: how a configuration's totals change with each key."""

from collections.abc import Sequence
from typing import TypedDict

from stmotif_spark.engine.selection import Row, natural
from stmotif_spark.report.view import View


class Curve(TypedDict):
    key: str
    values: list[str]
    current: int  # the index of the chosen configuration's value
    totals: dict[str, list[float]]  # for each charted total, its amount at each value


def sensitivity(view: View, config: Row, configs: Sequence[Row]) -> list[Curve]:
    """A curve for each key that varies among `configs`, with every other key as it is in `config`."""
    names = view.analysis.key_names
    neighbours: dict[str, dict[object, Row]] = {name: {} for name in names}
    for row in configs:
        differing = [n for n in names if row[n] != config[n] and None not in (row[n], config[n])]
        if len(differing) == 1:
            neighbours[differing[0]].setdefault(row[differing[0]], row)
    curves = []
    for name, rows in neighbours.items():
        if rows:
            rows[config[name]] = config
            values = sorted(rows, key=natural)
            totals = {
                total.replace("_", " "): [rows[value][total] for value in values] for total in view.charted_totals
            }
            curves.append(
                Curve(key=name, values=list(map(str, values)), current=values.index(config[name]), totals=totals)
            )
    return curves
