"""Reads a table of known occurrences, whose series and times are positions or the data's own labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.load import opened_table
from stmotif_spark.data.source import File
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.table import Table
from stmotif_spark.data.tables.times import parse_time_axis
from stmotif_spark.errors import UserError, listed
from stmotif_spark.report.labels import Labels

TRUTH_COLUMNS = ("motif", "series", "time", "length")


def read_truth(given: str | Path | pd.DataFrame, labels: Labels, date_order: str | None = None) -> pd.DataFrame:
    """Read a file or a DataFrame, and return the `TRUTH_COLUMNS` with `series` and `time` as positions.

    `date_order` is the `dates` key that the data was read with.
    """
    named = isinstance(given, str | Path)
    with opened_table(File(path=str(given)) if named else File(), None if named else given) as table:
        table = table.without(table.empty_rows())
        names = [name.casefold() for name in table.names]
        columns = {
            role: next((names.index(name) for name in (f"{role}_position", f"{role}_label", role) if name in names), -1)
            for role in TRUTH_COLUMNS
        }
        if absent := [role for role, column in columns.items() if column < 0]:
            raise UserError(
                f"a truth table has the columns {listed(TRUTH_COLUMNS)}, and this one lacks {listed(absent)}."
            )
        if table.frame.empty:
            raise UserError("it lists no occurrence.")
        lengths = _whole_numbers(table, columns["length"], 1, labels.shape[0])
        _reject_unknown(table, columns["length"], lengths, f"a whole number from 1 to {labels.shape[0]}")
        motifs = as_text(table.frame.iloc[:, columns["motif"]])
        _reject_unknown(table, columns["motif"], np.where(motifs == "", -1, 0), "the name of a motif")
        series = _positions(table, columns["series"], labels.series["label"].to_pandas(), ())
        date_orders = (date_order,) if date_order else ("day-first", "month-first")
        times = _positions(table, columns["time"], labels.times.to_pandas(), date_orders if labels.dated else ())
        return pd.DataFrame({"motif": _fold(motifs), "series": series, "time": times, "length": lengths})


def _positions(table: Table, column: int, labels: pd.Series, date_orders: Sequence[str]) -> Array:
    """Return the position that each cell means. It is an error if two readings fit every row and differ."""
    name, _, declared = table.names[column].casefold().partition("_")
    readings = {}  # Each has a position for each row, and -1 where the cell cannot be read in that way.
    if declared != "label":
        readings["position"] = _whole_numbers(table, column, 0, len(labels) - 1)
    if declared != "position":
        readings |= _label_readings(table, column, labels, date_orders)
    best = max(readings.values(), key=lambda positions: np.count_nonzero(positions >= 0))
    expected = {
        "position": f"a position from 0 to {len(labels) - 1}",
        "label": f"one of the data's labels ({labels.iloc[0]} to {labels.iloc[-1]}) that occurs once",
    }
    _reject_unknown(table, column, best, expected.get(declared, " or ".join(expected.values())))
    for positions in readings.values():
        if (positions >= 0).all() and (positions != best).any():
            row = int((positions != best).argmax())
            remedy = "Write the dates as 2007-06-30."
            if "position" in readings and (readings["position"] >= 0).all():
                remedy = f"Call the column `{name}_position` if it counts from 0, or `{name}_label` if it holds labels."
            raise UserError(
                f"{table.place(row, column)}: '{as_text(table.frame.iloc[:, column]).iloc[row]}' may mean the {name} "
                f"labelled {labels.iloc[best[row]]} or the one labelled {labels.iloc[positions[row]]}. {remedy}"
            )
    return best


def _label_readings(table: Table, column: int, labels: pd.Series, date_orders: Sequence[str]) -> dict[str, Array]:
    """Return the positions that the cells have as labels: as text, as numbers, and as dates in each order."""
    cells = as_text(table.frame.iloc[:, column])
    if ((exact := _find(cells, labels)) >= 0).all():
        return {"text": exact}
    readings = {"text": np.where(exact >= 0, exact, _find(_fold(cells), _fold(labels)))}
    if not date_orders:
        numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float, na_value=np.nan)
        return readings | {"number": _find(table.parse(column)[0].round(9), numbers.round(9))}
    is_dotted = cells.str.match(r"\d\d?\.\d\d?\.").all()  # Dates with dots are day-first, as they are in the data.
    for order in date_orders[:1] if is_dotted else date_orders:
        try:
            given = parse_time_axis(table, [column], order)
            known = parse_time_axis(Table.from_frame(pd.DataFrame({"time": labels})), [0], None)
        except UserError:
            continue  # The caller reports the first cell that no reading explains.
        if given.dated and given.utc_offsets is not None and known.utc_offsets is not None:
            readings[order] = _find(given.array, known.array)
        elif given.dated:
            readings[order] = _find(given.local_values, known.local_values)
    return readings


def _find(cells: Array | pd.Series, labels: Array | pd.Series) -> Array:
    """Return the position of each cell among the labels, or -1 if it is not there exactly once."""
    positions = pd.Series(np.arange(len(labels)), pd.Index(labels))
    positions = positions[positions.index.notna() & ~positions.index.duplicated(keep=False)]
    return np.asarray(positions.reindex(pd.Index(cells), fill_value=-1))


def _fold(names: pd.Series) -> pd.Series:
    """Return names without the differences of case, spacing and Unicode form that typing them again introduces."""
    return names.str.normalize("NFKC").str.casefold().str.split().str.join(" ").str.replace(", ", ",").str.rstrip(".")


def _whole_numbers(table: Table, column: int, low: int, high: int) -> Array:
    """Return the cells as integers, with -1 for each that is not a whole number from `low` to `high`."""
    numbers = table.parse(column)[0]
    return np.where((numbers >= low) & (numbers <= high) & (numbers % 1 == 0), numbers, -1).astype(int)


def _reject_unknown(table: Table, column: int, positions: Array, expected: str) -> None:
    if (positions < 0).any():
        row = int((positions < 0).argmax())
        cell = as_text(table.frame.iloc[:, column]).iloc[row]
        raise UserError(f"{table.place(row, column)}: '{cell}' is not {expected}. Mend or remove that row.")
