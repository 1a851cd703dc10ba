"""Ordering of scattered stations, so that adjacent series in a block are also close together on the ground."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, Axis, normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

MAX_STATIONS = 50_000
_TWO_OPT_WINDOW = 1_000  # 2-opt looks this many stations ahead on the path for a station's new successor.
_COORDINATE_ALIASES = {
    ("latitude", "longitude"): (LATITUDE_NAMES, LONGITUDE_NAMES),
    ("x", "y"): (("x", "easting"), ("y", "northing")),
}
# This matches degrees, optional minutes and seconds, and a hemisphere, as in 51d56'N.
_DMS_ANGLE = re.compile(r"([\d.]+)\s*[d°]?\s*(?:([\d.]+)\s*['′]\s*)?(?:([\d.]+)\s*[\"″]\s*)?([NSEW])")  # noqa: RUF001


def order_by_location(data: Dataset, table: Table) -> Dataset:
    """Order the series along a short path through their coordinates in `table`, and drop those with no data."""
    if len(data.space) > 1:
        raise UserError("`stations` orders the series of a table, and this data is already a grid.")
    table = table.without(table.empty_rows())
    coordinate_names, columns, notes = _coordinate_columns(table)
    series_with_data = np.flatnonzero(np.concatenate([~np.isnan(chunk).all(axis=1) for chunk in data.chunks()]))
    if len(series_with_data) > MAX_STATIONS:
        raise UserError(f"{len(series_with_data):,} stations are more than the limit of {MAX_STATIONS:,}.")
    id_columns = [i for i in range(len(table.names)) if i not in columns]
    rows, axis = _match_rows(data.space[0], series_with_data, table, id_columns, notes)
    first, second = (_parse_coordinate(table, column)[rows] for column in columns)
    spherical = coordinate_names[0] == "latitude"
    invalid = ~np.isfinite(first + second) | (spherical & ((np.abs(first) > 90) | (np.abs(second) > 360)))
    if invalid.any():
        location = table.place(rows[invalid][0], columns[0])
        raise UserError(f"{location}: the {' and '.join(coordinate_names)} are missing or impossible.")
    order = short_path(_unit_vectors(first, second) if spherical else np.stack([first, second]), spherical)
    kept = series_with_data[order]
    if len(kept) < data.series_count:
        notes.append(f"{data.series_count - len(kept):,} stations have no data and are left out.")
    return replace(
        data,
        stored=data.stored[:, kept],
        space=(axis.take(kept),),
        coordinates={name: values[kept] for name, values in data.coordinates.items()}
        | dict(zip(coordinate_names, (first[order], second[order]), strict=True)),
        dead=None,
        notes=(*data.notes, *notes, f"{len(kept):,} stations are ordered along a short path."),
    )


def short_path(points: Array, spherical: bool) -> Array:
    """Return an order that visits the points, of shape (dimensions, n), along a short path.

    The path starts at the outermost point and always moves to the nearest unvisited one. 2-opt then reverses segments
    while that shortens it. If `spherical`, the points are unit vectors and the distances are great-circle ones.
    """

    def distance(origins: Array, targets: Array) -> Array:
        chord = np.sqrt(np.square(origins - targets).sum(axis=0))
        return np.asarray(2 * np.arcsin(np.minimum(chord / 2, 1)) if spherical else chord)

    order = np.lexsort(points)  # Sorting makes the path independent of the order in the file.
    path, count = points[:, order], len(order)
    next_point = int(np.square(path - path.mean(axis=1, keepdims=True)).sum(axis=0).argmax())
    for i in range(count):
        order[[i, next_point]] = order[[next_point, i]]
        path[:, [i, next_point]] = path[:, [next_point, i]]
        if i + 1 < count:
            next_point = i + 1 + int(np.square(path[:, i + 1 :] - path[:, i : i + 1]).sum(axis=0).argmin())
    max_passes = max(2, min(30, 60_000 // count))
    for _ in range(max_passes):
        improved = False
        for i in range(count - 1):
            # gain[k] is the length saved by reversing the segment from `start` to ends[:, k].
            start = path[:, i : i + 1]
            ends = path[:, i + 1 : i + _TWO_OPT_WINDOW]
            successors = path[:, i + 2 : i + _TWO_OPT_WINDOW + 1]
            successor_count = successors.shape[1]
            gain = np.zeros(ends.shape[1])
            gain[:successor_count] = distance(ends[:, :successor_count], successors) - distance(start, successors)
            if i:
                predecessor = path[:, i - 1 : i]
                gain += distance(predecessor, start) - distance(predecessor, ends)
            if gain.max() > 1e-9:
                segment = slice(i, i + 2 + int(gain.argmax()))
                order[segment] = order[segment][::-1]
                path[:, segment] = path[:, segment][:, ::-1]
                improved = True
        if not improved:
            break
    return np.asarray(order)


def _unit_vectors(latitude: Array, longitude: Array) -> Array:
    """Convert degrees to points on the unit sphere, with shape (3, n)."""
    lat, lon = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _coordinate_columns(table: Table) -> tuple[tuple[str, str], list[int], list[str]]:
    """Return the names of the two coordinates, the indices of their columns, and notes for the user."""
    column_names = [normalize_name(name) for name in table.names]
    for coordinate_names, alias_pair in _COORDINATE_ALIASES.items():
        matches = [[i for i, name in enumerate(column_names) if name in aliases] for aliases in alias_pair]
        if all(matches):
            return coordinate_names, [columns[0] for columns in matches], []
    if not any(column_names) and len(column_names) == 3:
        return ("latitude", "longitude"), [1, 2], ["The stations file has no header: read as id, latitude, longitude."]
    raise UserError(f"it needs columns called latitude and longitude, or x and y, and has: {listed(table.names)}.")


def _parse_coordinate(table: Table, column: int) -> Array:
    """Read a column of decimal numbers, or of angles in degrees, minutes and seconds."""
    matches = [_DMS_ANGLE.fullmatch(cell) for cell in as_text(table.frame.iloc[:, column])]
    if not all(matches):
        return np.asarray(table.numbers(column))
    angles = [match.groups("0") for match in matches if match]
    return np.array(
        [
            (float(degrees) + float(minutes) / 60 + float(seconds) / 3600) * (-1 if hemisphere in "SW" else 1)
            for degrees, minutes, seconds, hemisphere in angles
        ]
    )


def _match_rows(
    series: Axis, series_with_data: Array, table: Table, id_columns: list[int], notes: list[str]
) -> tuple[Array, Axis]:
    """Return the table's row for each series with data, and the series axis, labelled from the table if it was not.

    Named series are looked up in whichever of `id_columns` contains the most of their names.
    """
    ids_by_column = [as_text(table.frame.iloc[:, column]).tolist() for column in id_columns]
    if isinstance(series.values, range):
        if len(table.frame) != len(series):
            raise UserError(
                f"the data's {len(series):,} series have no names, so it needs a row for each, in their order, "
                f"and has {len(table.frame):,}."
            )
        notes.append("The series have no names, so they are matched to the stations row by row.")
        has_unique_ids = ids_by_column and len(set(ids_by_column[0])) == len(series)
        return series_with_data, Axis("series", np.array(ids_by_column[0], object)) if has_unique_ids else series
    labels = series.take(series_with_data).labels().to_pylist()
    keys_by_column = [[_match_key(station_id) for station_id in ids] for ids in ids_by_column]
    best_keys = max(keys_by_column, key=lambda keys: len(set(keys) & set(map(_match_key, labels))), default=[])
    key_counts = Counter(best_keys)
    row_by_key = {key: row for row, key in enumerate(best_keys)}
    if unmatched := [label for label in labels if key_counts[_match_key(label)] != 1]:
        raise UserError(
            f"it needs exactly one row for each of: {listed(unmatched)}. Mend it, or list the `series` to use."
        )
    return np.array([row_by_key[_match_key(label)] for label in labels]), series


def _match_key(label: str) -> str:
    return label.strip().casefold().lstrip("0")
