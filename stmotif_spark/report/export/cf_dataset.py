"""Builds the findings as an xarray Dataset that follows the CF (Climate and Forecast) conventions."""

import json
import math
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, normalize_name
from stmotif_spark.errors import UserError
from stmotif_spark.report.export.coordinates import axis_values, further_coordinates
from stmotif_spark.report.export.exported import GENERATOR, Exported
from stmotif_spark.report.export.shapes import mean_shapes
from stmotif_spark.report.export.times import Times
from stmotif_spark.version import __version__

_OWN_NAMES = ("finding", "step", "mask", "footprint", "arrival", "peak_time", "shape", "utc_offset")
_GEOGRAPHIC = {
    **{name: {"standard_name": "latitude", "units": "degrees_north"} for name in LATITUDE_NAMES},
    **{name: {"standard_name": "longitude", "units": "degrees_east"} for name in LONGITUDE_NAMES},
}
_SMALL_MAPS = 1 << 24  # The maps of all findings may have this many cells, or else as many as the field.


def build_dataset(exported: Exported) -> xr.Dataset:
    view, times = exported.field, Times.of(exported.field)
    shape, count = view.labels.shape, len(exported.findings)
    if count > max(shape[0], most := _SMALL_MAPS // math.prod(shape[1:]), 10):
        raise UserError(
            f"each finding gets maps of all the series, and those of {count:,} findings would be far larger than the "
            f"data. Lower -n to {max(shape[0], most, 10):,}, or take one finding with --rank."
        )
    coordinates = _coordinates(exported, times)
    time, *space = list(coordinates)[: len(shape)]
    variables = {"mask": _mask(exported, time, space), **dict(_maps(exported, times, space))}
    unit = view.unit(exported.config.get("variable")) if view.preparation(exported.config).keeps_units else ""
    if (shapes := mean_shapes(exported)) is not None:
        variables["shape"] = _variable(("finding", "step"), shapes, long_name="the finding's shape", units=unit)
        coordinates["step"] = _variable("step", np.arange(shapes.shape[1]), long_name="samples from the shape's start")
    coordinates["finding"] = _variable("finding", exported.numbers, long_name="place in the list of findings")
    units = _property_units(exported, unit)
    for name, column in exported.properties.drop(columns=["finding", "config_id"]).items():
        values = column.to_numpy() if column.dtype.kind in "biuf" else _texts(column)
        variables[_new_name(name, [*variables, *coordinates])] = _variable("finding", values, units=units.get(name))
    attributes = {
        "Conventions": "CF-1.9",
        "title": f"Findings of {view.analysis.name} in {view.store.outline['data']}",
        "source": f"{GENERATOR} {__version__}",
        "config_id": exported.config["config_id"],
        "configuration": json.dumps({key: value for key, value in exported.config.items() if value is not None}),
    }
    dataset = xr.Dataset(variables, coordinates, attributes)
    # The reader puts a region's longitudes in the order 350, 355, 0, 5, and CF needs a coordinate to be monotonic.
    for name in (name for name in space if dataset[name].attrs.get("standard_name") == "longitude"):
        if not (dataset.indexes[name].is_monotonic_increasing or dataset.indexes[name].is_monotonic_decreasing):
            dataset = dataset.sortby(name)
    return dataset


def _coordinates(exported: Exported, times: Times) -> dict[str, xr.Variable]:
    """The input's coordinates, starting with time and the space axes."""
    labels, found = exported.field.labels, dict[str, xr.Variable]()
    for number, axis in enumerate(exported.view.store.outline["axes"]):
        name = _new_name(axis["name"], [*_OWN_NAMES, *found])
        values, attributes = times.values, times.attributes
        if number:
            values = axis_values(labels, number)
            attributes = _GEOGRAPHIC.get(normalize_name(axis["name"]), {"units": axis["unit"]})
        found[name] = _variable(name, values, long_name=axis["name"], **attributes)
    time, *space = found
    for name, values in further_coordinates(labels).items():
        attributes = _GEOGRAPHIC.get(normalize_name(name), {})
        variable = _variable(space, values.reshape(labels.shape[1:]), long_name=name, **attributes)
        found[_new_name(name, [*_OWN_NAMES, *found])] = variable
    if times.utc_offsets is not None:
        found["utc_offset"] = _variable(time, times.utc_offsets, long_name="local time less UTC", units="min")
    return found


def _mask(exported: Exported, time: str, space: list[str]) -> xr.Variable:
    shape, mask = exported.field.labels.shape, exported.mask()
    dims, sizes = (space, shape[1:]) if exported.field.finds_whole_series else ([time, *space], shape)
    variable = _variable(dims, mask.T.reshape(sizes), long_name="the first finding that covers the cell")
    variable.attrs["flag_values"] = np.array([0, *exported.numbers], mask.dtype)
    variable.attrs["flag_meanings"] = " ".join(["none", *exported.names])
    return variable


def _maps(exported: Exported, times: Times, space: list[str]) -> Iterator[tuple[str, xr.Variable]]:
    """The variables that have a value for each finding and series."""
    shape, members = exported.field.labels.shape, exported.first_members

    def spread(values: Array, gap: Any, **attributes: str) -> xr.Variable:
        maps = np.full((len(exported.findings), math.prod(shape[1:])), gap, values.dtype)
        maps[members["finding"].to_numpy(int), members["series"].to_numpy(int)] = values
        return _variable(["finding", *space], maps.reshape(len(maps), *shape[1:]), **attributes)

    footprint = spread(np.ones(len(members), np.int8), 0, long_name="whether the finding is in the series")
    footprint.attrs |= {"flag_values": np.array([0, 1], np.int8), "flag_meanings": "outside inside"}
    yield "footprint", footprint
    if exported.field.finds_whole_series:
        for name in members.columns.drop(["finding", "series"]):
            yield name, spread(members[name].to_numpy(np.float64), np.nan)
        return
    values, gap, attributes = times.for_maps()
    for name, column, meaning in (("arrival", "time", "start"), ("peak_time", "peak_time", "peak")):
        if column in members:
            long_name = f"{meaning} of the finding's first occurrence in the series"
            yield name, spread(values[members[column].to_numpy(int)], gap, long_name=long_name, **attributes)


def _property_units(exported: Exported, value_unit: str) -> dict[str, str]:
    """The units of the findings' columns. A configuration's `speed_unit` is that of the column `speed`."""
    time, *space = exported.view.store.outline["axes"]
    axes = {"time": time["unit"]} | {axis["name"]: axis["unit"] for axis in space}
    stated = {name: exported.config.get(f"{name}_unit") or "" for name in exported.findings}
    extents = {f"{name}_{end}": unit for name, unit in axes.items() for end in ("from", "to")}
    return stated | extents | {"peak": value_unit, "bearing": "degree"}


def _variable(dims: str | Collection[str], values: Array, **attributes: str | None) -> xr.Variable:
    """Empty attributes are left out, and text has no unit."""
    if values.dtype.kind not in "iuf":
        attributes.pop("units", None)
    return xr.Variable(dims, values, {name: value for name, value in attributes.items() if value})


def _texts(column: pd.Series) -> Array:
    return np.array([str(cell) for cell in column.astype(object).where(column.notna(), "")], str)


def _new_name(name: str, taken: Collection[str]) -> str:
    """A name that NetCDF allows, and that is not taken."""
    name = re.sub(r"\W+", "_", name).strip("_")[:60] or "unnamed"
    while name in taken:
        name += "_"
    return name
