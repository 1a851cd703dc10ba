"""Exports the findings as GeoJSON (RFC 7946): a footprint for each one on a grid, or else a point at each station."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, normalize_name
from stmotif_spark.errors import UserError
from stmotif_spark.report import sheets
from stmotif_spark.report.export.coordinates import axis_values
from stmotif_spark.report.export.exported import GENERATOR, Exported
from stmotif_spark.report.export.footprints import DECIMALS, MapGrid, wrapped
from stmotif_spark.report.export.target import starts_with
from stmotif_spark.report.labels import Labels

_START = f'{{"type": "FeatureCollection", "generator": "{GENERATOR}", "features": ['

Feature = tuple[dict[str, Any] | None, dict[str, Any]]  # its geometry and its properties


def write(exported: Exported, path: Path) -> None:
    labels = exported.field.labels
    longitude, latitude = _column(labels, LONGITUDE_NAMES), _column(labels, LATITUDE_NAMES)
    if not longitude or not latitude or (np.abs(labels.series[latitude].to_numpy()) > 90).any():
        raise UserError(
            "GeoJSON places findings by latitude and longitude, and this data's series do not have both. Export it "
            "as netcdf or csv or, for stations, give their places with the input key `stations`."
        )
    properties = json.loads(sheets.export(exported.properties.replace([np.inf, -np.inf], np.nan), "json"))
    is_grid = {longitude, latitude} == set(labels.names[1:])
    features = (_footprints if is_grid else _points)(exported, properties, longitude, latitude)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(_START)
        for number, (geometry, values) in enumerate(features):
            feature = {"type": "Feature", "geometry": geometry, "properties": values}
            file.write(f"{',' if number else ''}\n{json.dumps(feature, ensure_ascii=False, allow_nan=False)}")
        file.write("\n]}\n")


def is_export(path: Path) -> bool:
    return starts_with(path, _START)


def _column(labels: Labels, spellings: Collection[str]) -> str | None:
    """The column of numbers in the table `series` that has one of these names."""
    named = (name for name in labels.series.column_names if normalize_name(name) in spellings)
    return next((name for name in named if labels.series[name].type != "string"), None)


def _footprints(
    exported: Exported, properties: list[dict[str, Any]], longitude: str, latitude: str
) -> Iterator[Feature]:
    labels, members = exported.field.labels, exported.first_members
    grid = MapGrid.of(*(axis_values(labels, labels.names.index(name, 1)) for name in (longitude, latitude)))
    series, rows_of = members["series"].to_numpy(), members.groupby("finding").indices
    for finding, values in enumerate(properties):
        inside = np.zeros(labels.shape[1:], bool)
        inside.flat[series[rows_of.get(finding, [])]] = True
        polygons = grid.polygons(inside if labels.names[1] == latitude else inside.T)
        yield {"type": "MultiPolygon", "coordinates": polygons} if polygons else None, values


def _points(exported: Exported, properties: list[dict[str, Any]], longitude: str, latitude: str) -> Iterator[Feature]:
    labels, members = exported.field.labels, exported.first_members
    places = labels.series.take(members["series"].to_numpy())
    points: Array = np.stack([wrapped(places[longitude].to_numpy()), places[latitude].to_numpy()], axis=1)
    columns = {"series_label": places["label"].to_pylist()}
    for name, column in (("arrival", "time"), ("peak_time", "peak_time")):
        if column in members:
            columns[name] = labels.along(0, members[column].to_numpy()).tolist()
    for row, (finding, point) in enumerate(zip(members["finding"], points.round(DECIMALS), strict=True)):
        geometry = {"type": "Point", "coordinates": point.tolist()} if np.isfinite(point).all() else None
        yield geometry, properties[finding] | {name: values[row] for name, values in columns.items()}
