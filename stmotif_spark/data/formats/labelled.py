"""Opens NetCDF files, Zarr stores and Datasets with xarray, and finds a variable and its coordinates."""

import json
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from stmotif_spark.data.axis import TIME_NAMES, normalize_name
from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats.cf import from_data_array, place_name
from stmotif_spark.data.formats.times import decode_axis
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, optional

# Each decoder is switched off by name, because `open_groups` ignores `decode_cf=False`.
_DECODERS = ("mask_and_scale", "decode_times", "decode_timedelta", "decode_coords", "concat_characters")
_RAW_OPTIONS: dict[str, Any] = {"cache": False, "chunks": None, **dict.fromkeys(_DECODERS, False)}
_RAGGED_ATTRIBUTES = {"sample_dimension", "instance_dimension"}


def read_netcdf(path: Path, source: File, stack: ExitStack) -> Field:
    netcdf = optional("netCDF4", "netcdf")
    # An engine that is given by name makes xarray import every installed engine, and the one for GRIB is slow to load.
    groups = xr.open_groups(path, engine=xr.backends.NetCDF4BackendEntrypoint, **_RAW_OPTIONS)
    for group in groups.values():
        stack.enter_context(group)
    with path.open("rb") as file:
        is_classic = file.read(3) == b"CDF"
    # netCDF-C would read zeros past the end of a truncated classic file. The expected size leaves out the index
    # coordinates, because xarray may have converted them to a wider type.
    if is_classic and path.stat().st_size < sum(array.nbytes for array in groups["/"].data_vars.values()):
        raise UserError("it is shorter than its header says. Copy or download it again.")
    # Cells that were never written hold the default fill value of their type, unless that is a single byte.
    default_fills = {kind: fill for kind, fill in netcdf.default_fillvals.items() if not kind.endswith("1")}
    return _read_variable(groups, source, default_fills)


def read_zarr(path: Path, source: File, stack: ExitStack) -> Field:
    zarr = optional("zarr", "zarr")
    for metadata_name in (".zarray", ".zmetadata", "zarr.json"):
        if any('pickle"' in json.dumps(json.loads(file.read_bytes())) for file in path.rglob(metadata_name)):
            raise UserError("it holds pickled objects, which could run code and are never loaded. Save plain numbers.")
    # The library's warnings are about the Zarr specification, not about the data.
    stack.enter_context(warnings.catch_warnings(action="ignore"))
    root = zarr.open(str(path), mode="r")
    if isinstance(root, zarr.Array):
        return _from_bare_array(root)
    arrays = {name: node for name, node in root.members(max_depth=None) if isinstance(node, zarr.Array)}
    all_dimensions_named = all(
        "_ARRAY_DIMENSIONS" in array.attrs or getattr(array.metadata, "dimension_names", None) or not array.ndim
        for array in arrays.values()
    )
    if all_dimensions_named:
        groups = xr.open_groups(path, engine=xr.backends.ZarrBackendEntrypoint, consolidated=False, **_RAW_OPTIONS)
        return _read_variable(groups, source, {})
    likely = [name for name, array in arrays.items() if array.ndim > 1]
    return _from_bare_array(arrays[source.choose(arrays, "array", likely)])


def from_dataset(dataset: xr.Dataset, source: File) -> Field:
    return _read_variable({"/": dataset}, source, {})


def _from_bare_array(array: Any) -> Field:
    packing = Packing.from_cf_attributes(array.attrs, array.dtype)
    return Field(array, [None] * array.ndim, packing=packing, unit=str(array.attrs.get("units", "")))


def _read_variable(groups: dict[str, xr.Dataset], source: File, default_fills: dict[str, float]) -> Field:
    """Return the requested variable, with its values as they are stored. `default_fills` are by number type."""
    # Times are decoded later and one coordinate at a time, so that odd units elsewhere in the file do no harm.
    with warnings.catch_warnings(action="ignore"):
        decoded = {
            path: xr.decode_cf(group.copy(), decode_coords="all", decode_times=False, decode_timedelta=False)
            for path, group in groups.items()
        }
    places = {
        f"{path}/{name}".lstrip("/"): (path, name, array)
        for path, group in decoded.items()
        for name, array in group.data_vars.items()
        if array.ndim and array.dtype.kind in "biuf" and not array.attrs.keys() & _RAGGED_ATTRIBUTES
    }
    likely = [key for key, (_, _, array) in places.items() if array.ndim > 1]
    likely = likely or [key for key, (_, _, array) in places.items() if not _describes_an_axis(array)]
    path, name, _ = places[source.choose(places, "variable", likely)]
    variable = groups[path][name].variable
    named = {reference.rpartition("/")[2] for reference in str(variable.attrs.get("coordinates", "")).split()}
    # A variable's coordinates may be in its own group or in any group above it. The nearest one of a name applies.
    parents = sorted((parent for parent in groups if f"{path}/".startswith(f"{parent.rstrip('/')}/")), key=len)
    coordinates = {
        key: other.variable
        for group in map(decoded.__getitem__, parents)
        for key, other in (*group.coords.items(), *group.data_vars.items())
        if key != name and (key in group.coords or key in named or _describes_an_axis(other))
    }
    fill = default_fills.get(variable.dtype.str[1:])
    if variable.ndim == 1:
        variable = _unpack_ragged(variable, fill, coordinates, decoded[path])
    sizes = variable.sizes.items()
    fitting = {key: other for key, other in coordinates.items() if other.sizes.items() <= sizes}
    return from_data_array(xr.DataArray(variable, fitting, name=name, attrs=variable.attrs), source, fill)


def _describes_an_axis(array: xr.DataArray) -> bool:
    """Whether a variable holds times, or the places or names of stations, even if nothing lists it as a coordinate."""
    is_time = normalize_name(array.name) in TIME_NAMES and (array.ndim == 0 or array.name not in ("t", "T"))
    return array.ndim < 2 and (is_time or "cf_role" in array.attrs or bool(place_name(array)))


def _unpack_ragged(
    variable: xr.Variable, fill: float | None, coordinates: dict[Any, xr.Variable], group: xr.Dataset
) -> xr.Variable:
    """Spread a CF ragged array over (time, station), and put its new time in `coordinates`. Return others unchanged."""
    for index in group.variables.values():
        if (index.attrs.get("sample_dimension"),) == variable.dims:
            station_dim, stations = index.dims[0], np.repeat(np.arange(index.size), index.values.astype(int))
            break
        if "instance_dimension" in index.attrs and index.dims == variable.dims:
            station_dim, stations = index.attrs["instance_dimension"], index.values.astype(int)
            break
    else:
        return variable
    along_samples = {key: other for key, other in coordinates.items() if other.dims == variable.dims}
    clocks = [key for key, other in along_samples.items() if decode_axis(key, other.values, other.attrs).dated]
    if len(clocks) == 1 and str(group.attrs.get("featureType", "timeSeries")).lower() == "timeseries":
        clock = coordinates.pop(clocks[0])
        times, rows = np.unique(clock.values[: len(stations)], return_inverse=True)
        shape = (len(times), group.sizes.get(station_dim, stations.max() + 1))
        check_size(shape)
        if len(np.unique(rows * shape[1] + stations)) == len(stations):
            samples = Packing.from_cf_attributes(variable.attrs, variable.dtype, fill).unpack(variable.values[None])
            values = np.full(shape, np.nan, samples.dtype)
            values[rows, stations] = samples[0, : len(stations)]
            coordinates[clocks[0]] = xr.Variable(clocks[0], times, clock.attrs)
            return xr.Variable((clocks[0], station_dim), values, {"units": variable.attrs.get("units", "")})
    raise UserError(
        "it is a CF ragged array that does not hold at most one value for each station and date. "
        "Save it as a table with a time, a series and a value in each row."
    )
