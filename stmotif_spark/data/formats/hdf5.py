"""HDF5, through h5py. Attributes are only ever read as text or numbers: some writers keep pickles in them."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.data.axis import Axis
from stmotif_spark.data.dataset import Packing
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import File
from stmotif_spark.errors import optional


def open_array(path: Path, source: File, stack: ExitStack) -> Any:
    h5py = optional("h5py", "hdf5")
    file = stack.enter_context(h5py.File(path, "r"))
    arrays: dict[str, Any] = {}

    def note(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim and node.dtype.kind in "biuf" and not name.startswith("#"):
            arrays[name] = node

    file.visititems(note)
    asked = (source.variable or "").strip("/")
    if len(matches := [name for name in arrays if f"/{name}".endswith(f"/{asked}")]) == 1:
        return arrays[matches[0]]
    wide = [name for name, array in arrays.items() if sum(n > 1 for n in array.shape) > 1]
    return arrays[asked if asked in arrays else source.choose(arrays, "array", wide)]


def read(path: Path, source: File, stack: ExitStack) -> Field:
    array = open_array(path, source, stack)
    fills = [float(array.fillvalue)] if array.fillvalue else []
    axes = [_axis(array, i) for i in range(array.ndim)]
    return Field(
        array,
        axes,
        None,
        {},
        Packing.described_by(array.attrs, array.dtype, *fills),
        None,
        (f"The values are those of '{array.name}'.",),
    )


def _axis(array: Any, i: int) -> Axis | None:
    """From a dimension scale or label; else from the array beside it that alone has this axis's length."""
    dimension, length = array.dims[i], array.shape[i]
    listed = next((_text(n.attrs[k]) for n in (array, array.parent) for k in ("dims", "_dims") if k in n.attrs), "")
    name = dimension.label or (listed.split(",")[i].strip() if listed.count(",") == array.ndim - 1 else "")
    beside = [node for node in array.parent.values() if getattr(node, "shape", None) == (length,) and node != array]
    if name:
        beside = [node for node in beside if _name(node) == name]
    elif array.shape.count(length) > 1 or array.ndim == 1:
        beside = []
    scales = [s for s in dimension.values() if not _text(s.attrs.get("NAME", "")).startswith("This is a netCDF dim")]
    if len(found := scales[:1] or beside) != 1:
        return Axis(name, range(length)) if name else None
    values, attributes = found[0][:], found[0].attrs
    if not name and not scales and values.dtype.kind in "iuf" and not (np.diff(values) > 0).all():
        return None  # a measurement, and no coordinate
    name, unit = name or _name(found[0]), _text(attributes.get("units", ""))
    if attributes.get("is_datetime64"):
        return Axis(name, values.astype("M8[ns]"))
    if " since " in unit:
        import xarray as xr

        from stmotif_spark.data.formats.labelled import axis_of, decoded

        described = {"units": unit, "calendar": _text(attributes.get("calendar", "standard"))}
        return axis_of(decoded(xr.Dataset(coords={name: (name, values, described)}))[name])
    return Axis(name, values, unit)


def _name(node: Any) -> str:
    return str(node.name).rpartition("/")[2].removeprefix("_coord_")


def _text(attribute: Any) -> str:
    return ",".join(
        item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in np.ravel(attribute)
    )
