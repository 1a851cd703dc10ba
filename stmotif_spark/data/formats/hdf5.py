"""Reads HDF5 with h5py. Attributes are read only as text or numbers, because some writers store pickles in them."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.data.axis import TIME_NAMES, Axis, normalize_name
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats import fibre, pandas_store
from stmotif_spark.data.formats.times import dates_from_epoch, dates_from_text, decode_axis
from stmotif_spark.data.packing import Packing
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, listed, optional

if TYPE_CHECKING:
    import h5py

_CLOCK_NAME = re.compile(r"time|stamp|date|clock|unix|posix|epoch", re.IGNORECASE)
# Arrays with these names count from 1970. PRODML's end in DataTime.
_EPOCH_NAME = re.compile(r"(?i:unix|posix|epoch)|DataTime$")


def open_file(path: Path, stack: ExitStack) -> h5py.File:
    return stack.enter_context(optional("h5py", "hdf5").File(path, "r"))


def choose_node(file: h5py.File, source: File) -> h5py.Dataset | h5py.Group:
    """Return the array or pandas object that `variable` names, by its path or the end of it, or the only likely one."""
    frames: dict[str, h5py.Group] = {}
    arrays: dict[str, h5py.Dataset] = {}

    def collect(name: str, node: h5py.HLObject) -> None:
        if name.startswith(("#", *(f"{frame}/" for frame in frames))):
            return
        if "pandas_type" in node.attrs:
            frames[name] = node
        elif getattr(node, "shape", None) and node.dtype.kind in "biuf":
            arrays[name] = node

    file.visititems(collect)
    nodes, requested = frames | arrays, (source.variable_name or "").strip("/")
    matches = [name for name in nodes if f"/{name}".endswith(f"/{requested}")]
    if len(matches) == 1:
        return nodes[matches[0]]
    multidimensional = [name for name, array in arrays.items() if sum(length > 1 for length in array.shape) > 1]
    return nodes[requested if requested in nodes else source.choose(nodes, "array", [*frames, *multidimensional])]


def read(path: Path, source: File, stack: ExitStack) -> Field:
    file = open_file(path, stack)
    if "_NCProperties" in file.attrs or "_nc3_strict" in file.attrs:
        from stmotif_spark.data.formats.labelled import read_netcdf

        file.close()
        return read_netcdf(path, source, stack)
    if source.variable_name is None and (recording := fibre.read(path, file)):
        return recording
    array = choose_node(file, source)
    if "pandas_type" in array.attrs:
        return pandas_store.read(array)
    axes = [_find_axis(array, dim, getattr(source, "dates", None)) for dim in range(array.ndim)]
    return Field(
        array,
        axes,
        packing=Packing.from_cf_attributes(array.attrs, array.dtype, float(array.fillvalue)),
        notes=(f"The values are those of '{array.name}'.",),
        unit=_text(array, "units", "unit")
        or _text(array.parent, "RawDataUnit", "_attrs_data_units").removesuffix("N."),
        is_line=any(axis and axis.name.lower() in ("locus", "distance") for axis in axes),
    )


def _find_axis(array: h5py.Dataset, dim: int, date_order: str | None) -> Axis | None:
    """Build an axis from its dimension scale or label, or else from the arrays of its length in the same group."""
    dimension, length = array.dims[dim], array.shape[dim]
    dim_names = (_text(array, "dims", "_dims", "Dimensions") or _text(array.parent, "dims", "_dims")).split(",")
    dim_names = dim_names[0].split() if len(dim_names) == 1 else dim_names
    name = dimension.label or (dim_names[dim].strip() if len(dim_names) == array.ndim else "")
    scales = [scale for scale in dimension.values() if not _text(scale, "NAME").startswith("This is a netCDF dim")]
    if scales:
        return _read_axis(scales[0], name, date_order)
    if not name and array.shape.count(length) > 1:
        return None

    def vectors(group: h5py.Group) -> list[h5py.Dataset]:
        nodes = (node for node in group.values() if getattr(node, "shape", None) == (length,) and node != array)
        return [node for node in nodes if node.dtype.kind in "iufSO"]

    siblings = vectors(array.parent)
    if named := [node for node in siblings if _coordinate_name(node) == name]:
        return _read_axis(named[0], name, date_order)
    if not name or normalize_name(name) in TIME_NAMES:
        clocks = [node for node in siblings or vectors(array.parent.parent) if _is_clock(node)]
        if time := _agreed_clock(clocks, date_order):
            return replace(time, name=name or time.name)
    if name or len(siblings) != 1 or array.ndim == 1:
        return Axis(name, range(length)) if name else None
    axis = _read_axis(siblings[0], "", date_order)
    # Values that do not increase are a measurement, not a coordinate.
    return None if axis.array.dtype.kind in "iuf" and not (np.diff(axis.array) > 0).all() else axis


def _is_clock(node: h5py.Dataset) -> bool:
    name = _coordinate_name(node)
    return bool(_CLOCK_NAME.search(name)) or name in TIME_NAMES or " since " in _text(node, "units")


def _agreed_clock(clocks: list[h5py.Dataset], date_order: str | None) -> Axis | None:
    """Return the times that all these arrays give, as dates if possible. Return None if none of them holds times."""
    axes, ambiguity = [], None
    for node in sorted(clocks, key=lambda node: node.dtype.kind in "SO"):
        try:
            axis = _read_axis(node, "", date_order)
        except UserError as error:
            ambiguity = error
            continue
        if axis.dated or (node.dtype.kind in "iuf" and (axis.name == "time" or (np.diff(axis.array) > 0).all())):
            axes.append(axis)
    if ambiguity and not axes:
        raise ambiguity
    if len(axes) > 1 and len(axes[0]) > 1:
        # Clocks may differ in origin and unit, so each one's steps are measured against its own usual step.
        with np.errstate(all="ignore"):
            steps = [np.asarray((step := np.diff(axis.array)) / np.median(step), float) for axis in axes]
        if not all(np.allclose(step, steps[0], rtol=0.01, atol=0.5) for step in steps):
            raise UserError(
                f"the arrays {listed(axis.name for axis in axes)} give different times. "
                "Attach the right one to the data as a dimension scale, or remove the others."
            )
    return max(axes, key=lambda axis: axis.dated, default=None)


def _read_axis(node: h5py.Dataset, name: str, date_order: str | None) -> Axis:
    values, own_name = node[:], _coordinate_name(node)
    attributes = {key: _text(node, key) for key in ("units", "calendar") if key in node.attrs}
    if node.attrs.get("is_datetime64"):
        values = values.astype("M8[ns]")
    elif values.dtype.kind in "SO" and (dates := dates_from_text(own_name, values, date_order)) is not None:
        values = dates
    elif values.dtype.kind in "iuf" and _EPOCH_NAME.search(own_name) and values.min() > 1e8:
        values = values if " since " in attributes.get("units", "") else dates_from_epoch(values)
    return decode_axis(name or own_name, values, {} if values.dtype.kind == "M" else attributes, date_order)


def _coordinate_name(node: h5py.Dataset) -> str:
    return str(node.name).rpartition("/")[2].removeprefix("_coord_")


def _text(node: h5py.HLObject, *keys: str) -> str:
    """Return the first of these attributes that the node has, as text with commas between its items."""
    items = np.ravel(next((node.attrs[key] for key in keys if key in node.attrs), ""))
    return ",".join(item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items)
