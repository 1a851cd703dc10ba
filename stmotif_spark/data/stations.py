"""Putting scattered stations in an order in which neighbours in a block are neighbours on the ground."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, Axis, plain_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

MOST_STATIONS = 50_000
_REACH = 1_000  # stations ahead on the path that may become a station's next
_PAIRS = {
    ("latitude", "longitude"): (LATITUDE_NAMES, LONGITUDE_NAMES),
    ("x", "y"): (("x", "easting"), ("y", "northing")),
}
_DEGREES = re.compile(r"([\d.]+)\s*[d°]?\s*(?:([\d.]+)\s*['′]\s*)?(?:([\d.]+)\s*[\"″]\s*)?([NSEW])")  # noqa: RUF001


def along_path(data: Dataset, table: Table) -> Dataset:
    if len(data.space) > 1:
        raise UserError("`stations` orders the series of a table, and this data is already a grid.")
    table = table.without(table.empty_rows())
    names, columns, notes = _coordinate_columns(table)
    alive = np.flatnonzero(np.concatenate([~np.isnan(rows).all(axis=1) for rows in data.chunks()]))
    if len(alive) > MOST_STATIONS:
        raise UserError(f"{len(alive):,} stations are more than the limit of {MOST_STATIONS:,}.")
    rows, axis = _match(data.space[0], alive, table, [i for i in range(len(table.names)) if i not in columns], notes)
    first, second = (_coordinate(table, column)[rows] for column in columns)
    spherical = names[0] == "latitude"
    bad = ~np.isfinite(first + second) | (spherical & ((np.abs(first) > 90) | (np.abs(second) > 360)))
    if bad.any():
        raise UserError(
            f"{table.place(rows[bad][0], columns[0])}: the {' and '.join(names)} are missing or impossible."
        )
    order = short_path(_on_sphere(first, second) if spherical else np.stack([first, second]), spherical)
    kept = alive[order]
    if len(kept) < data.series_count:
        notes.append(f"{data.series_count - len(kept):,} stations have no data and are left out.")
    return replace(
        data,
        stored=data.stored[:, kept],
        space=(axis.take(kept),),
        coordinates={name: values[kept] for name, values in data.coordinates.items()}
        | dict(zip(names, (first[order], second[order]), strict=True)),
        dead=None,
        notes=(*data.notes, *notes, f"{len(kept):,} stations are ordered along a short path."),
    )


def short_path(points: Array, spherical: bool) -> Array:
    """For (axes, n) points: nearest neighbour first from the outermost, then reverse stretches while that helps."""

    def distance(some: Array, others: Array) -> Array:
        chord = np.sqrt(np.square(some - others).sum(axis=0))
        return np.asarray(2 * np.arcsin(np.minimum(chord / 2, 1)) if spherical else chord)

    order = np.lexsort(points)  # the path does not depend on the file's order
    path, count = points[:, order], len(order)
    nearest = int(np.square(path - path.mean(axis=1, keepdims=True)).sum(axis=0).argmax())
    for i in range(count):
        order[[i, nearest]], path[:, [i, nearest]] = order[[nearest, i]], path[:, [nearest, i]]
        if i + 1 < count:
            nearest = i + 1 + int(np.square(path[:, i + 1 :] - path[:, i : i + 1]).sum(axis=0).argmin())
    for _ in range(max(2, min(30, 60_000 // count))):
        improved = False
        for i in range(count - 1):
            ends = path[:, i + 1 : i + _REACH]
            after = path[:, i + 2 : i + _REACH + 1]
            gain = np.zeros(ends.shape[1])
            gain[: after.shape[1]] = distance(ends[:, : after.shape[1]], after) - distance(path[:, i : i + 1], after)
            if i:
                gain += distance(path[:, i - 1 : i], path[:, i : i + 1]) - distance(path[:, i - 1 : i], ends)
            if gain.max() > 1e-9:
                stretch = slice(i, i + 2 + int(gain.argmax()))
                order[stretch], path[:, stretch], improved = order[stretch][::-1], path[:, stretch][:, ::-1], True
        if not improved:
            break
    return np.asarray(order)


def _on_sphere(latitude: Array, longitude: Array) -> Array:
    north, east = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _coordinate_columns(table: Table) -> tuple[tuple[str, str], list[int], list[str]]:
    plain = [plain_name(name) for name in table.names]
    for names, spellings in _PAIRS.items():
        columns = [i for spelt in spellings for i in [i for i, name in enumerate(plain) if name in spelt][:1]]
        if len(columns) == 2:
            return names, columns, []
    if not any(plain) and len(plain) == 3:
        return ("latitude", "longitude"), [1, 2], ["The stations file has no header: read as id, latitude, longitude."]
    raise UserError(f"it needs columns called latitude and longitude, or x and y, and has: {listed(table.names)}.")


def _coordinate(table: Table, column: int) -> Array:
    found = [_DEGREES.fullmatch(cell) for cell in as_text(table.frame.iloc[:, column])]
    if not all(found):
        return np.asarray(table.numbers(column))
    parts = [match.groups("0") for match in found if match]
    return np.array(
        [(float(d) + float(m) / 60 + float(s) / 3600) * (-1 if side in "SW" else 1) for d, m, s, side in parts]
    )


def _match(series: Axis, alive: Array, table: Table, others: list[int], notes: list[str]) -> tuple[Array, Axis]:
    """The table's row for each series with data; and the series' labels, from the table if they had none."""
    ids = [as_text(table.frame.iloc[:, column]).tolist() for column in others]
    if isinstance(series.values, range):
        if len(table.frame) != len(series):
            raise UserError(
                f"the data's {len(series):,} series have no names, so it needs a row for each, in their order, "
                f"and has {len(table.frame):,}."
            )
        notes.append("The series have no names, so they are matched to the stations row by row.")
        named = ids and len(set(ids[0])) == len(series)
        return alive, Axis("series", np.array(ids[0], object)) if named else series
    wanted = series.take(alive).labels().to_pylist()
    keys = [[_key(label) for label in column] for column in ids]
    best = max(keys, key=lambda column: len(set(column) & set(map(_key, wanted))), default=[])
    counts, rows = Counter(best), {key: row for row, key in enumerate(best)}
    if absent := [label for label in wanted if counts[_key(label)] != 1]:
        raise UserError(
            f"it needs exactly one row for each of: {listed(absent)}. Mend it, or list the `series` to use."
        )
    return np.array([rows[_key(label)] for label in wanted]), series


def _key(label: str) -> str:
    return label.strip().casefold().lstrip("0")
