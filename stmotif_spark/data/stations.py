"""Ordering of scattered stations, so that adjacent series in a block are also close together on the ground."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, Axis, normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.neighbours import Neighbours, station_neighbours
from stmotif_spark.data.paths import path_length, short_path
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

MAX_STATIONS = 50_000
_COORDINATE_ALIASES = {
    ("latitude", "longitude"): (LATITUDE_NAMES, LONGITUDE_NAMES),
    ("x", "y"): (("x", "easting"), ("y", "northing")),
}
# This matches degrees, optional minutes and seconds, and a hemisphere, as in 51d56'N.
_DMS_ANGLE = re.compile(r"([\d.]+)\s*[d°]?\s*(?:([\d.]+)\s*['′]\s*)?(?:([\d.]+)\s*[\"″]\s*)?([NSEW])")  # noqa: RUF001


def with_coordinates(data: Dataset, table: Table) -> Dataset:
    """The dataset with each series' coordinates from a table of stations. A series with no data needs none."""
    if len(data.space) > 1:
        raise UserError("`stations` orders the series of a table, and this data is already a grid.")
    table = table.without(table.empty_rows())
    names, columns, notes = _coordinate_columns(table)
    with_data = _series_with_data(data)
    id_columns = [i for i in range(len(table.names)) if i not in columns]
    rows, axis = _match_rows(data.space[0], with_data, table, id_columns, notes)
    coordinates = np.full((2, data.series_count), np.nan)
    coordinates[:, with_data] = [_parse_coordinate(table, column)[rows] for column in columns]
    if (invalid := _are_invalid(names, coordinates[:, with_data])).any():
        location = table.place(rows[invalid][0], columns[0])
        raise UserError(f"{location}: the {' and '.join(names)} are missing or impossible.")
    others = {name: values for name, values in data.coordinates.items() if not _is_alias(name)}
    coordinates_by_name = others | dict(zip(names, coordinates, strict=True))
    return replace(data, space=(axis,), coordinates=coordinates_by_name, notes=(*data.notes, *notes))


def order_by_location(data: Dataset, keep_good_order: bool) -> Dataset:
    """Link nearby series, and order them along a short path. Those with no data are dropped.

    With `keep_good_order`, series that already follow such a path, as those of a transect do, stay as they are.
    """
    by_name = {normalize_name(name): values for name, values in data.coordinates.items() if values.dtype.kind in "iuf"}
    if not (found := _coordinate_pair(list(by_name))):
        return data
    names, with_data = found[0], _series_with_data(data)
    coordinates = np.array([list(by_name.values())[column] for column in found[1]], np.float64)
    if _are_invalid(names, coordinates[:, with_data]).any():
        note = f"Some {' or '.join(names)} values are missing or impossible, so they do not order the series."
        return replace(data, notes=(*data.notes, note))
    spherical = names[0] == "latitude"
    points = _unit_vectors(*coordinates[:, with_data]) if spherical else coordinates[:, with_data]
    if len(with_data) > MAX_STATIONS:
        raise UserError(f"{data.name}: {len(with_data):,} stations are more than the limit of {MAX_STATIONS:,}.")
    order = short_path(points, spherical)
    links = Neighbours.linking(data.series_count, *with_data[station_neighbours(points).edges].T)
    if keep_good_order and path_length(points) <= 1.1 * path_length(points[:, order]):
        return replace(data, links=links)
    notes = [f"{len(with_data):,} stations are ordered along a short path."]
    if len(with_data) < data.series_count:
        notes.insert(0, f"{data.series_count - len(with_data):,} stations have no data and are left out.")
    return replace(replace(data, links=links).take_series(with_data[order]), notes=(*data.notes, *notes))


def map_coordinates(data: Dataset) -> tuple[bool, Array] | None:
    """Whether the series have a longitude and latitude, or else an x and y; and those, with shape (series, 2)."""
    indices = np.unravel_index(np.arange(data.series_count), data.shape[1:])
    axes = {a.name: a.array[i] for a, i in zip(data.space, indices, strict=True) if not isinstance(a.values, range)}
    by_name = {
        normalize_name(n): values for n, values in (axes | dict(data.coordinates)).items() if values.dtype.kind in "iuf"
    }
    if not (found := _coordinate_pair(list(by_name))):
        return None
    points = np.stack([list(by_name.values())[column] for column in found[1]], axis=1).astype(np.float64)
    return (True, points[:, ::-1].copy()) if found[0][0] == "latitude" else (False, points)


def _series_with_data(data: Dataset) -> Array:
    return np.flatnonzero(np.concatenate([~np.isnan(chunk).all(axis=1) for chunk in data.chunks()]))


def _are_invalid(names: tuple[str, str], coordinates: Array) -> Array:
    first, second = coordinates
    is_off_the_globe = (np.abs(first) > 90) | (np.abs(second) > 360)
    return np.asarray(~np.isfinite(first + second) | (is_off_the_globe & (names[0] == "latitude")))


def _is_alias(name: str) -> bool:
    return any(normalize_name(name) in aliases for pair in _COORDINATE_ALIASES.values() for aliases in pair)


def _coordinate_pair(names: list[str]) -> tuple[tuple[str, str], list[int]] | None:
    """The standard names of the two coordinates among these normalised names, and their indices."""
    for coordinate_names, alias_pair in _COORDINATE_ALIASES.items():
        matches = [[i for i, name in enumerate(names) if name in aliases] for aliases in alias_pair]
        if all(matches):
            return coordinate_names, [indices[0] for indices in matches]
    return None


def _unit_vectors(latitude: Array, longitude: Array) -> Array:
    """Convert degrees to points on the unit sphere, with shape (3, n)."""
    lat, lon = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _coordinate_columns(table: Table) -> tuple[tuple[str, str], list[int], list[str]]:
    """Return the names of the two coordinates, the indices of their columns, and notes for the user."""
    column_names = [normalize_name(name) for name in table.names]
    if found := _coordinate_pair(column_names):
        return *found, []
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
    keys_by_column = [[match_key(station_id) for station_id in ids] for ids in ids_by_column]
    best_keys = max(keys_by_column, key=lambda keys: len(set(keys) & set(map(match_key, labels))), default=[])
    key_counts = Counter(best_keys)
    row_by_key = {key: row for row, key in enumerate(best_keys)}
    if unmatched := [label for label in labels if key_counts[match_key(label)] != 1]:
        raise UserError(
            f"it needs exactly one row for each of: {listed(unmatched)}. Mend it, or list the `series` to use."
        )
    return np.array([row_by_key[match_key(label)] for label in labels]), series


def match_key(label: str) -> str:
    """A series' name without the letter case and the leading zeros in which two files may differ."""
    return unicodedata.normalize("NFKC", label).strip().casefold().lstrip("0")
