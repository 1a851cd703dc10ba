"""Converts a DataArray to a `Field`, with the axes that the CF (Climate and Forecast) conventions give it."""

import re
from dataclasses import replace

import numpy as np
import xarray as xr

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, TIME_NAMES, Axis, normalize_name
from stmotif_spark.data.field import Field, SliceableArray
from stmotif_spark.data.formats.lazy import LazyArray
from stmotif_spark.data.formats.times import decode_axis
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError

# For each kind of place: the usual variable names, the CF standard name, and a pattern for the CF units.
_PLACES = {
    "latitude": (LATITUDE_NAMES, "latitude", "degrees?_?(north|n)"),
    "longitude": (LONGITUDE_NAMES, "longitude", "degrees?_?(east|e)"),
    "x": (("x",), "projection_x_coordinate", None),
    "y": (("y",), "projection_y_coordinate", None),
}
# Dimensions with these names or standard names list versions of one field: ensemble members, or forecast steps.
_VERSIONS = r"realization|number|(ens|ensemble|member)(_?(member|id))?|expver|forecast_period"


def from_data_array(array: xr.DataArray, source: File | None = None, default_fill: float | None = None) -> Field:
    """Convert a DataArray without reading its values. `default_fill` applies if it has no `_FillValue` attribute."""
    dims, requested_time = array.dims, getattr(source, "time_axis", None)
    axes, time_dims, coordinates, scalar_times = _read_coordinates(
        array, requested_time, getattr(source, "dates", None)
    )
    notes = [f"The values are those of '{array.name}'."] if array.name else []
    values: SliceableArray = array.variable
    for i, axis in enumerate(axes):
        if i in time_dims:
            if " since " in axis.unit:
                notes.append(f"The unit '{axis.unit}' gives no dates in this calendar, so times stay numbers.")
        elif source and requested_time not in (axis.name, str(i)):
            _require_one_version(array[dims[i]], source)
        if place_name(array[dims[i]]) == "longitude" and (shift := _westernmost(axis.array)):
            axes[i], values = axis.take(np.roll(np.arange(len(axis)), -shift)), _rolled(values, i, shift)
            coordinates = {name: np.roll(places, -shift, i) for name, places in coordinates.items()}
            notes.append(f"Longitudes run east from {axes[i].array[0]:g}, across the edge of the file's range.")
    if not time_dims and scalar_times and requested_time is None:
        axes, time_dims = [replace(scalar_times[0], name="time"), *axes], [0]
        at_one_time = values
        values = LazyArray((1, *array.shape), array.dtype, lambda slices: np.asarray(at_one_time[slices[1:]])[None])
    # Once xarray has scaled the values, the valid range in the attributes no longer applies to them.
    already_unpacked = array.encoding.keys() & {"scale_factor", "add_offset", "_Unsigned"}
    packing = Packing() if already_unpacked else Packing.from_cf_attributes(array.attrs, array.dtype, default_fill)
    time_dim, unit = time_dims[0] if len(time_dims) == 1 else None, str(array.attrs.get("units", ""))
    variable = "" if array.name is None else str(array.name)
    return Field(values, [*axes], time_dim, coordinates, packing, notes=tuple(notes), unit=unit, variable=variable)


def _read_coordinates(
    array: xr.DataArray, requested_time: str | None, date_order: str | None
) -> tuple[list[Axis], list[int], dict[str, Array], list[Axis]]:
    """Return the axes, the positions of those that hold time, the values for each series, and the scalar dates."""

    def decode(coordinate: xr.DataArray) -> Axis:
        return decode_axis(str(coordinate.name), np.atleast_1d(coordinate.values), coordinate.attrs, date_order)

    dims = array.dims
    axes = [decode(array[dim]) if dim in array.coords else Axis(str(dim), range(array.sizes[dim])) for dim in dims]
    time_dims = [i for i, axis in enumerate(axes) if _is_time(array[dims[i]]) or (len(axis) and axis.dated)]
    others = [coordinate for name, coordinate in array.coords.items() if name not in dims and coordinate.size]
    # The time at which values are valid comes before other dates, such as the start of a forecast.
    by_rank = sorted(others, key=lambda c: (c.name != "valid_time", not _is_time(c)))
    clocks = {c.name: (c.dims, axis) for c in by_rank if c.ndim < 2 and (axis := decode(c)).dated}
    for clock_dims, clock in clocks.values():
        is_usable = clock_dims and (len(set(clock.array)) == len(clock) or _is_time(array[clock.name]))
        if is_usable and time_dims in ([], [i := dims.index(clock_dims[0])]) and not axes[i].dated:
            keeps_name = time_dims or requested_time == axes[i].name
            axes[i], time_dims = replace(clock, name=axes[i].name) if keeps_name else clock, [i]
    time_dims = time_dims or [i for i, dim in enumerate(dims) if _standard_name(array[dim]) == "forecast_period"]
    # Each other coordinate labels its dimension, or else is a value for each series unless it varies with time.
    coordinates: dict[str, Array] = {}
    for coordinate in others:
        name, first_dim = str(coordinate.name), dims.index(coordinate.dims[0]) if coordinate.ndim else None
        time_names = [dims[i] for i in time_dims if dims[i] in coordinate.dims]
        if coordinate.ndim > 1 and _is_time(coordinate) and not any(axes[i].dated for i in time_dims):
            raise UserError(
                f"'{name}' gives each series its own times, as in a ragged array or a set of forecasts. "
                "Save it with one time coordinate, or as a table with a time, a series and a value in each row."
            )
        if first_dim is None:
            continue
        is_unlabelled = coordinate.ndim == 1 and isinstance(axes[first_dim].values, range)
        if is_unlabelled and _is_time(coordinate) and time_dims in ([], [first_dim]):
            axes[first_dim], time_dims = decode(coordinate), [first_dim]
        elif is_unlabelled and _can_label(coordinate):
            axes[first_dim] = decode(coordinate)
        elif not time_names or (coordinate.ndim > 1 and _is_constant(coordinate, time_names[0])):
            place = place_name(coordinate)
            if place and not any(normalize_name(key) in _PLACES[place][0] for key in (*array.coords, *coordinates)):
                name = place
            fixed = coordinate.isel({dim: slice(1) for dim in time_names}).variable
            fixed = fixed.copy(data=clocks[name][1].array) if name in clocks else fixed
            coordinates[name] = fixed.set_dims(dims).values
    return axes, time_dims, coordinates, [clock for clock_dims, clock in clocks.values() if not clock_dims]


def place_name(variable: xr.DataArray) -> str | None:
    """Return latitude, longitude, x or y if the variable's name or attributes say that it is one of them."""
    for place, (names, standard_name, units) in _PLACES.items():
        has_units = units and re.fullmatch(units, str(variable.attrs.get("units")), re.IGNORECASE)
        if normalize_name(variable.name) in names or _standard_name(variable) == standard_name or has_units:
            return place
    return None


def _standard_name(variable: xr.DataArray) -> str:
    return str(variable.attrs.get("standard_name"))


def _is_time(variable: xr.DataArray) -> bool:
    is_marked = variable.attrs.get("axis") == "T" or _standard_name(variable) == "time"
    return is_marked or normalize_name(variable.name) in TIME_NAMES


def _can_label(coordinate: xr.DataArray) -> bool:
    """Whether an auxiliary coordinate identifies the positions of its dimension."""
    has_unique_names = coordinate.dtype.kind in "OSU" and len(set(coordinate.values.flat)) == coordinate.size
    return "cf_role" in coordinate.attrs or has_unique_names


def _is_constant(coordinate: xr.DataArray, time_dim: object) -> bool:
    """Whether a latitude or the like is the same at the first, middle and last time. WRF repeats its grid so."""
    if not (place_name(coordinate) or str(coordinate.name).startswith(("XLAT", "XLONG"))):
        return False
    first, *later = (coordinate.variable[{time_dim: i}] for i in (0, coordinate.sizes[time_dim] // 2, -1))
    return all(map(first.equals, later))


def _require_one_version(dimension: xr.DataArray, source: File) -> None:
    name = str(dimension.name)
    if dimension.size > 1 and any(re.fullmatch(_VERSIONS, word) for word in (name.lower(), _standard_name(dimension))):
        selected = [ends for key, ends in getattr(source, "select", {}).items() if key.casefold() == name.casefold()]
        if not any(ends.low is not None and ends.low == ends.high for ends in selected):
            raise UserError(
                f"'{name}' lists ensemble members or forecast steps, which are not neighbours in space. Take one, "
                f"as in `select: {{{name}: {decode_axis(name, dimension.values[:1], {}).labels()[0]}}}`."
            )


def _westernmost(longitudes: Array) -> int:
    """Return the position at which a region starts if the file splits it in two, as in 0, 5, 350, 355. Otherwise 0."""
    if longitudes.dtype.kind not in "iuf" or len(longitudes) < 3:
        return 0
    steps = np.diff(longitudes.astype(float))
    steps *= np.sign(steps[0])
    around_the_back = 360 - steps.sum()
    is_split = (steps > 0).all() and around_the_back > 0 and steps.max() > 1.5 * max(around_the_back, steps.min())
    return int(steps.argmax()) + 1 if is_split else 0


def _rolled(array: SliceableArray, dim: int, shift: int) -> LazyArray:
    """Return the array with the positions of one axis starting from `shift`, and wrapping around."""

    def read_part(slices: tuple[slice, ...]) -> Array:
        start, stop, length = slices[dim].start + shift, slices[dim].stop + shift, array.shape[dim]
        sides = (slice(start, min(stop, length)), slice(max(start - length, 0), stop - length))
        parts = [array[(*slices[:dim], side, *slices[dim + 1 :])] for side in sides if side.start < side.stop]
        return np.concatenate([np.asarray(part) for part in parts], dim)

    return LazyArray(array.shape, array.dtype, read_part)
