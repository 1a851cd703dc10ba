"""NetCDF, Zarr and DataArrays, through xarray."""

import json
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from stmotif_spark.data.axis import TIME_NAMES, Axis, plain_name
from stmotif_spark.data.dataset import Packing
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, optional

# Each by name: `open_groups` ignores `decode_cf=False`.
_DECODERS = ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "concat_characters")
_UNDECODED: dict[str, Any] = {"cache": False, "chunks": None, **dict.fromkeys(_DECODERS, False)}


def read_netcdf(path: Path, source: File, stack: ExitStack) -> Field:
    netcdf = optional("netCDF4", "netcdf")
    groups = xr.open_groups(path, engine="netcdf4", **_UNDECODED)
    for group in groups.values():
        stack.enter_context(group)
    with path.open("rb") as file:
        classic = file.read(3) == b"CDF"
    # Indexes are left out, as xarray may have widened them.
    if classic and path.stat().st_size < sum(array.nbytes for array in groups["/"].data_vars.values()):
        raise UserError("it is shorter than its header says. Copy or download it again.")  # netCDF-C would read zeros
    array = _choose(groups, source)
    unwritten = netcdf.default_fillvals.get(array.dtype.str[1:]) if array.dtype.itemsize > 1 else None
    return from_data_array(array, *([unwritten] if unwritten else []))


def read_zarr(path: Path, source: File, stack: ExitStack) -> Field:
    zarr = optional("zarr", "zarr")
    for name in (".zarray", ".zmetadata", "zarr.json"):
        if any('pickle"' in json.dumps(json.loads(file.read_bytes())) for file in path.rglob(name)):
            raise UserError("it holds pickled objects, which could run code and are never loaded. Save plain numbers.")
    stack.enter_context(warnings.catch_warnings(action="ignore"))  # about the Zarr specification, not the data
    root = zarr.open(str(path), mode="r")
    if isinstance(root, zarr.Array):
        return Field(root, [None] * root.ndim, packing=Packing.described_by(root.attrs, root.dtype))
    arrays = {name: node for name, node in root.members(max_depth=None) if isinstance(node, zarr.Array)}
    if all(
        "_ARRAY_DIMENSIONS" in a.attrs or getattr(a.metadata, "dimension_names", None) or not a.ndim
        for a in arrays.values()
    ):
        return from_data_array(_choose(xr.open_groups(path, engine="zarr", consolidated=False, **_UNDECODED), source))
    array = arrays[source.choose(arrays, "array", [name for name, a in arrays.items() if a.ndim > 1])]
    return Field(array, [None] * array.ndim, packing=Packing.described_by(array.attrs, array.dtype))


def _choose(groups: dict[str, xr.Dataset], source: File) -> xr.DataArray:
    """The variable asked for, with its coordinates decoded and its values as stored."""
    arrays = {}
    for prefix, group in groups.items():
        packed = {name: dict(variable.attrs) for name, variable in group.variables.items()}
        for name, array in decoded(group).data_vars.items():
            if array.ndim and array.dtype.kind in "biuf":
                stored = xr.DataArray(group[name].variable, array.coords, name=name, attrs=packed[name])
                arrays[f"{prefix}/{name}".lstrip("/")] = stored
    return arrays[source.choose(arrays, "variable", [name for name, array in arrays.items() if array.ndim > 1])]


def decoded(dataset: xr.Dataset) -> xr.Dataset:
    with warnings.catch_warnings(action="ignore"):
        try:
            return xr.decode_cf(dataset, decode_coords="all", decode_timedelta=False)
        except (ValueError, OverflowError):  # units such as "months since 1960" name no instant
            return xr.decode_cf(dataset, decode_coords="all", decode_timedelta=False, decode_times=False)


def from_dataset(dataset: xr.Dataset, source: File) -> Field:
    return from_data_array(_choose({"": dataset}, source))


def from_data_array(array: xr.DataArray, *fills: float) -> Field:
    axes: list[Axis | None] = [
        axis_of(array[dim]) if dim in array.coords else Axis(str(dim), range(n)) for dim, n in array.sizes.items()
    ]
    timed = [
        i
        for i, (dim, axis) in enumerate(zip(array.dims, axes, strict=True))
        if array[dim].attrs.get("axis") == "T" or plain_name(dim) in TIME_NAMES or (axis and len(axis) and axis.dated)
    ]
    coordinates = {}
    for name, coordinate in array.coords.items():
        if name in array.dims or not coordinate.ndim or not coordinate.size:
            continue
        along = array.dims.index(coordinate.dims[0])
        own = axis_of(coordinate) if coordinate.ndim == 1 else None
        names = coordinate.dtype.kind in "OSU" and len(set(coordinate.values.flat)) == coordinate.size
        labels = "cf_role" in coordinate.attrs or names or (own and own.dated and not timed)
        if own and labels and isinstance(getattr(axes[along], "values", None), range):
            axes[along] = own
        elif not any(array.dims[i] in coordinate.dims for i in timed):
            coordinates[str(name)] = coordinate.variable.set_dims(array.dims).values
    time = timed[0] if len(timed) == 1 else None
    notes = (f"The values are those of '{array.name}'.",) if array.name else ()
    unpacked = array.encoding.keys() & {"scale_factor", "add_offset"}  # its valid range is then of other numbers
    packing = Packing() if unpacked else Packing.described_by(array.attrs, array.dtype, *fills)
    return Field(array.variable, axes, time, coordinates, packing, None, notes)


def axis_of(coordinate: xr.DataArray) -> Axis:
    values, unit = coordinate.values, str(coordinate.attrs.get("units", ""))
    if values.dtype.kind == "m":
        values, unit = values / np.timedelta64(1, "s"), "s"
    return Axis(str(coordinate.name), values, "" if unit.startswith("degree") else unit)
