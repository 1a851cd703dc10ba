"""Reads NetCDF files, Zarr stores and DataArrays with xarray."""

import json
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from stmotif_spark.data.axis import TIME_NAMES, Axis, normalize_name
from stmotif_spark.data.field import Field
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, optional

# Each decoder is switched off by name, because `open_groups` ignores `decode_cf=False`.
_DECODERS = ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "concat_characters")
_RAW_OPTIONS: dict[str, Any] = {"cache": False, "chunks": None, **dict.fromkeys(_DECODERS, False)}


def read_netcdf(path: Path, source: File, stack: ExitStack) -> Field:
    netcdf = optional("netCDF4", "netcdf")
    groups = xr.open_groups(path, engine="netcdf4", **_RAW_OPTIONS)
    for group in groups.values():
        stack.enter_context(group)
    with path.open("rb") as file:
        is_classic = file.read(3) == b"CDF"
    # netCDF-C would read zeros past the end of a truncated classic file. The expected size leaves out the index
    # coordinates, because xarray may have converted them to a wider type.
    if is_classic and path.stat().st_size < sum(array.nbytes for array in groups["/"].data_vars.values()):
        raise UserError("it is shorter than its header says. Copy or download it again.")
    array = _choose_variable(groups, source)
    # Cells that were never written hold the default fill value of their type.
    default_fill = netcdf.default_fillvals.get(array.dtype.str[1:]) if array.dtype.itemsize > 1 else None
    return from_data_array(array, *([default_fill] if default_fill else []))


def read_zarr(path: Path, source: File, stack: ExitStack) -> Field:
    zarr = optional("zarr", "zarr")
    for metadata_name in (".zarray", ".zmetadata", "zarr.json"):
        if any('pickle"' in json.dumps(json.loads(file.read_bytes())) for file in path.rglob(metadata_name)):
            raise UserError("it holds pickled objects, which could run code and are never loaded. Save plain numbers.")
    # The library's warnings are about the Zarr specification, not about the data.
    stack.enter_context(warnings.catch_warnings(action="ignore"))
    root = zarr.open(str(path), mode="r")
    if isinstance(root, zarr.Array):
        return Field(root, [None] * root.ndim, packing=Packing.from_cf_attributes(root.attrs, root.dtype))
    arrays = {name: node for name, node in root.members(max_depth=None) if isinstance(node, zarr.Array)}
    all_dimensions_named = all(
        "_ARRAY_DIMENSIONS" in array.attrs or getattr(array.metadata, "dimension_names", None) or not array.ndim
        for array in arrays.values()
    )
    if all_dimensions_named:
        groups = xr.open_groups(path, engine="zarr", consolidated=False, **_RAW_OPTIONS)
        return from_data_array(_choose_variable(groups, source))
    array = arrays[source.choose(arrays, "array", [name for name, array in arrays.items() if array.ndim > 1])]
    return Field(array, [None] * array.ndim, packing=Packing.from_cf_attributes(array.attrs, array.dtype))


def _choose_variable(groups: dict[str, xr.Dataset], source: File) -> xr.DataArray:
    """Return the requested variable, with its coordinates decoded and its values as they are stored."""
    arrays = {}
    for group_path, group in groups.items():
        raw_attributes = {name: dict(variable.attrs) for name, variable in group.variables.items()}
        for name, array in decode_cf(group).data_vars.items():
            if array.ndim and array.dtype.kind in "biuf":
                stored = xr.DataArray(group[name].variable, array.coords, name=name, attrs=raw_attributes[name])
                arrays[f"{group_path}/{name}".lstrip("/")] = stored
    return arrays[source.choose(arrays, "variable", [name for name, array in arrays.items() if array.ndim > 1])]


def decode_cf(dataset: xr.Dataset) -> xr.Dataset:
    """Apply the CF (Climate and Forecast) conventions. Times that cannot be decoded stay as numbers."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return xr.decode_cf(dataset, decode_coords="all", decode_timedelta=False)
        except (ValueError, OverflowError):  # Units such as "months since 1960" do not define exact times.
            return xr.decode_cf(dataset, decode_coords="all", decode_timedelta=False, decode_times=False)


def from_dataset(dataset: xr.Dataset, source: File) -> Field:
    return from_data_array(_choose_variable({"": dataset}, source))


def from_data_array(array: xr.DataArray, *fill_values: float) -> Field:
    """Convert a DataArray without reading its values. `fill_values` apply if it has no `_FillValue` attribute."""
    axes: list[Axis | None] = [
        axis_from_coordinate(array[dim]) if dim in array.coords else Axis(str(dim), range(length))
        for dim, length in array.sizes.items()
    ]
    time_dims = [
        i
        for i, (dim, axis) in enumerate(zip(array.dims, axes, strict=True))
        if array[dim].attrs.get("axis") == "T"
        or normalize_name(dim) in TIME_NAMES
        or (axis and len(axis) and axis.dated)
    ]
    # An auxiliary coordinate of identifiers or dates labels its dimension, if that has only positions. Any other is
    # kept as a value for each series, unless it varies with time.
    coordinates = {}
    for name, coordinate in array.coords.items():
        if name in array.dims or not coordinate.ndim or not coordinate.size:
            continue
        dim_index = array.dims.index(coordinate.dims[0])
        as_axis = axis_from_coordinate(coordinate) if coordinate.ndim == 1 else None
        has_unique_names = coordinate.dtype.kind in "OSU" and len(set(coordinate.values.flat)) == coordinate.size
        can_label = "cf_role" in coordinate.attrs or has_unique_names or (as_axis and as_axis.dated and not time_dims)
        if as_axis and can_label and isinstance(getattr(axes[dim_index], "values", None), range):
            axes[dim_index] = as_axis
        elif not any(array.dims[i] in coordinate.dims for i in time_dims):
            coordinates[str(name)] = coordinate.variable.set_dims(array.dims).values
    time_dim = time_dims[0] if len(time_dims) == 1 else None
    notes = (f"The values are those of '{array.name}'.",) if array.name else ()
    # Once xarray has scaled the values, the valid range in the attributes no longer applies to them.
    already_unpacked = array.encoding.keys() & {"scale_factor", "add_offset"}
    packing = Packing() if already_unpacked else Packing.from_cf_attributes(array.attrs, array.dtype, *fill_values)
    return Field(array.variable, axes, time_dim, coordinates, packing, notes=notes)


def axis_from_coordinate(coordinate: xr.DataArray) -> Axis:
    values, unit = coordinate.values, str(coordinate.attrs.get("units", ""))
    if values.dtype.kind == "m":
        values, unit = values / np.timedelta64(1, "s"), "s"
    return Axis(str(coordinate.name), values, "" if unit.startswith("degree") else unit)
