"""Reads HDF5 with h5py. Attributes are read only as text or numbers, because some writers store pickles in them."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import optional

if TYPE_CHECKING:
    import h5py


def open_array(path: Path, source: File, stack: ExitStack) -> h5py.Dataset:
    """Open the numeric array that `variable` names, by its path or the end of it, or else the only likely one."""
    library = optional("h5py", "hdf5")
    file = stack.enter_context(library.File(path, "r"))
    arrays: dict[str, h5py.Dataset] = {}

    def collect_array(name: str, node: h5py.HLObject) -> None:
        if isinstance(node, library.Dataset) and node.ndim and node.dtype.kind in "biuf" and not name.startswith("#"):
            arrays[name] = node

    file.visititems(collect_array)
    requested = (source.variable_name or "").strip("/")
    matches = [name for name in arrays if f"/{name}".endswith(f"/{requested}")]
    if len(matches) == 1:
        return arrays[matches[0]]
    multidimensional = [name for name, array in arrays.items() if sum(length > 1 for length in array.shape) > 1]
    return arrays[requested if requested in arrays else source.choose(arrays, "array", multidimensional)]


def read(path: Path, source: File, stack: ExitStack) -> Field:
    array = open_array(path, source, stack)
    fill_values = [float(array.fillvalue)] if array.fillvalue else []
    axes = [_find_axis(array, dim) for dim in range(array.ndim)]
    return Field(
        array,
        axes,
        packing=Packing.from_cf_attributes(array.attrs, array.dtype, *fill_values),
        notes=(f"The values are those of '{array.name}'.",),
    )


def _find_axis(array: h5py.Dataset, dim: int) -> Axis | None:
    """Build an axis from its dimension scale or label, or else from the only array of its length in the same group."""
    dimension, length = array.dims[dim], array.shape[dim]
    dims_attributes = (
        node.attrs[key] for node in (array, array.parent) for key in ("dims", "_dims") if key in node.attrs
    )
    dim_names = _attribute_text(next(dims_attributes, "")).split(",")
    name = dimension.label or (dim_names[dim].strip() if len(dim_names) == array.ndim else "")
    siblings = [node for node in array.parent.values() if getattr(node, "shape", None) == (length,) and node != array]
    if name:
        siblings = [node for node in siblings if _coordinate_name(node) == name]
    elif array.shape.count(length) > 1 or array.ndim == 1:
        siblings = []
    scales = [
        scale
        for scale in dimension.values()
        if not _attribute_text(scale.attrs.get("NAME", "")).startswith("This is a netCDF dim")
    ]
    candidates = scales[:1] or siblings
    if len(candidates) != 1:
        return Axis(name, range(length)) if name else None
    coordinate = candidates[0]
    values, attributes = coordinate[:], coordinate.attrs
    if not name and not scales and values.dtype.kind in "iuf" and not (np.diff(values) > 0).all():
        return None  # Values that do not increase are a measurement, not a coordinate.
    name, unit = name or _coordinate_name(coordinate), _attribute_text(attributes.get("units", ""))
    if attributes.get("is_datetime64"):
        return Axis(name, values.astype("M8[ns]"))
    if " since " in unit:
        import xarray as xr

        from stmotif_spark.data.formats.labelled import axis_from_coordinate, decode_cf

        cf_attributes = {"units": unit, "calendar": _attribute_text(attributes.get("calendar", "standard"))}
        return axis_from_coordinate(decode_cf(xr.Dataset(coords={name: (name, values, cf_attributes)}))[name])
    return Axis(name, values, unit)


def _coordinate_name(node: h5py.Dataset) -> str:
    return str(node.name).rpartition("/")[2].removeprefix("_coord_")


def _attribute_text(attribute: ArrayLike) -> str:
    return ",".join(
        item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in np.ravel(attribute)
    )
