"""Reads the HDF5 formats of fibre-optic sensing with DASCore.

DASCore unpickles while it guesses a format, and while it reads its own DASDAE format or anything else through PyTables.
So it is never asked to guess: only the readers listed here are called, and all of them use h5py.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats.lazy import LazyArray
from stmotif_spark.data.formats.times import dates_from_epoch
from stmotif_spark.errors import UserError, optional

if TYPE_CHECKING:
    import h5py

# Each reader in `dascore.io`, with a node and an attribute of it (if any) that show when it is worth the slow import.
_READERS = {
    "prodml.core.ProdMLV2_0": ("Acquisition", "schemaVersion"),
    "terra15.core.Terra15FormatterV4": ("/", "file_start_computer_time"),
    "optodas.core.OptoDASV8": ("acqSpec", None),
    "ap_sensing.core.APSensingV10": ("ProcessingServer", None),
    "gdr.core.GDR_V1": ("DasMetadata", "RawDataStandard"),
    "silixah5.core.SilixaH5V1": ("Acoustic", "Fibre Length Multiplier"),
    "neubrex.core.NeubrexDASV1": ("Acoustic", "NEUBRESCOPE.DAS.Model"),
}
_STAMP_PATHS = ("Acquisition/Raw[0]/RawDataTime", "data_product/gps_time", "data_product/posix_time")


def read(path: Path, file: h5py.File) -> Field | None:
    """Return the one recording in a file of a known fibre format, or None for any other file."""
    for name, (node, attribute) in _READERS.items():
        if node in file and (attribute is None or attribute in file[node].attrs):
            module, _, class_name = name.rpartition(".")
            optional("dascore", "das")
            reader = getattr(optional(f"dascore.io.{module}", "das"), class_name)()
            try:
                recordings = reader.scan(path) if reader.get_format(path) else []
            except (KeyError, ValueError, AssertionError, NotImplementedError) as error:
                raise UserError(
                    f"DASCore does not understand its {reader.name} metadata ({str(error)[:100]}). "
                    "Set `variable` to read an array as plain HDF5."
                ) from None
            if len(recordings) == 1:
                return _to_field(path, file, reader, recordings[0])
    return None


def _to_field(path: Path, file: h5py.File, reader: Any, recording: Any) -> Field | None:
    dims, summaries = recording.dim_tuple, recording.coords
    if sorted(dims) != ["distance", "time"] or not all(summaries[dim].step for dim in dims):
        return None
    labels = {dim: summaries[dim].to_coord().values for dim in dims}

    def read_part(slices: tuple[slice, ...]) -> Array:
        # DASCore selects by label, so each range is widened by a part of a step to allow for rounding.
        ranges = {
            dim: (
                labels[dim][part.start] - summaries[dim].step / 4,
                labels[dim][part.stop - 1] + summaries[dim].step / 4,
            )
            for dim, part in zip(dims, slices, strict=True)
        }
        values = np.asarray(reader.read(path, **ranges)[0].transpose(*dims).data)
        return values.reshape([part.stop - part.start for part in slices])

    # DASCore spreads the times evenly from first to last, which would hide an outage that the time stamps show.
    times = labels["time"]
    if stamps := next((file[name] for name in _STAMP_PATHS if name in file), None):
        steps = np.diff(stamps[: len(times)])
        if len(steps) == len(times) - 1 > 0 and steps.min() > 0 and steps.max() > 1.5 * np.median(steps):
            times = dates_from_epoch(stamps[: len(times)])
    distance = Axis("distance", labels["distance"], _unit_text(summaries["distance"].units))
    return Field(
        LazyArray(tuple(len(labels[dim]) for dim in dims), read_part((slice(0, 1),) * 2).dtype, read_part),
        [Axis("time", times) if dim == "time" else distance for dim in dims],
        time_axis=dims.index("time"),
        notes=(f"It is read as {reader.name} fibre data.",),
        unit=_unit_text(recording.data_units),
        is_line=True,
    )


def _unit_text(quantity: Any) -> str:
    return "" if quantity is None else f"{quantity:~g}".removeprefix("1 ")
