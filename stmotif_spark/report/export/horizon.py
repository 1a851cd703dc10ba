"""Exports one pick for each trace of each finding, as the plain columns that interpretation software imports."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError
from stmotif_spark.report.export.coordinates import as_numbers, axis_values, further_coordinates
from stmotif_spark.report.export.exported import GENERATOR, Exported
from stmotif_spark.report.export.target import starts_with
from stmotif_spark.report.labels import Labels

_SIGNATURE = f"# {GENERATOR} horizons"
_LINE_NUMBERS = ("inline", "crossline")


def write(exported: Exported, path: Path) -> None:
    labels, outline = exported.field.labels, exported.view.store.outline
    if "peak_time" not in exported.members:
        raise UserError(
            f"a horizon follows an event's peak or trough, and the findings of `analysis: {outline['analysis']}` "
            "have none. Run `stmotif find` on the data, or export these as netcdf or csv."
        )
    if labels.dated:
        raise UserError("a horizon's times are numbers, and this data's are dates. Export it as netcdf or geojson.")
    picks, times = _picks(exported), as_numbers(labels.times)
    unit = "samples" if times is None else outline["axes"][0]["unit"] or "the data's own unit"
    table = _places(labels, picks["series"].to_numpy())
    position = picks["position"].to_numpy()
    time = position if times is None else np.interp(position, np.arange(len(times)), times)
    table += [("time", time), ("name", np.array(exported.names, object)[picks["finding"]])]
    if len(labels.shape) == 2:  # The picks on a 2-D line are imported by the line's name.
        table.append(("line", np.full(len(picks), _word(Path(exported.input_name).stem), object)))
    with path.open("w", encoding="ascii", newline="") as file:
        unit = re.sub(r"[^ -~]", "?", unit.replace("µ", "u"))
        file.write(f"{_SIGNATURE} of configuration {exported.config['config_id']}, with time in {unit}\n")
        file.write(f"# {' '.join(_word(name) for name, _ in table)}\n")
        frame = pd.DataFrame(dict(enumerate(values for _, values in table)))
        frame.to_csv(file, sep=" ", header=False, index=False, float_format="%.10g", na_rep="1e30", lineterminator="\n")


def is_export(path: Path) -> bool:
    return starts_with(path, _SIGNATURE)


def _picks(exported: Exported) -> pd.DataFrame:
    """A row for each finding and series, with the `position` of its peak or trough in samples."""
    members = exported.members
    peaks, around = members["peak_time"].to_numpy(), np.full((3, len(members)), np.nan)
    for chosen, rows, values in exported.prepared_rows():
        padded = np.pad(values, ((0, 0), (1, 1)), constant_values=np.nan)
        around[:, chosen] = padded[rows, peaks[chosen] + np.arange(3)[:, None]]
    # A finding is a peak (1) or a trough (-1), as most of its members are.
    votes = np.nan_to_num(np.sign(around[1] - around[0]) + np.sign(around[1] - around[2]))
    side = np.where(np.bincount(members["finding"], votes) < 0, -1, 1)[members["finding"]]
    before, height, after = side * around
    # The vertex of the parabola through three samples. A pick on a flank, or beside a missing value, stays as it is.
    bend = 2 * height - before - after
    is_extremum = (height >= before) & (height >= after) & (bend > 0)
    offsets = np.divide(after - before, 2 * bend, out=np.zeros(len(members)), where=is_extremum)
    picks = members[["finding", "series"]].assign(position=peaks + offsets.round(3), height=height)
    # An event beyond a level may have several runs in one series. The most extreme one has the pick.
    ordered = picks.sort_values(["finding", "series", "height"], ascending=[True, True, False])
    return ordered.drop_duplicates(["finding", "series"])


def _places(labels: Labels, series: Array) -> list[tuple[str, Array]]:
    """The name and values of each column that places these series. An axis of names gives positions instead."""
    places = []
    for axis, indices in enumerate(np.unravel_index(series, labels.shape[1:]), 1):
        numbers = as_numbers(axis_values(labels, axis))
        places.append((labels.names[axis], indices if numbers is None else numbers[indices]))
    further = {name.casefold(): values for name, values in further_coordinates(labels).items()}
    for name in (*_LINE_NUMBERS, "x", "y"):
        if name in further and (numbers := as_numbers(further[name])) is not None:
            places.append((name, numbers[series]))
    return sorted(places, key=lambda place: [*_LINE_NUMBERS, place[0]].index(place[0]))


def _word(text: str) -> str:
    """The text as one column, which no importer takes for a comment or a formula."""
    return re.sub(r"[^A-Za-z0-9.-]+", "_", text).strip("_.-") or "unnamed"
