"""The file readers, with one module for each family of formats.

A reader takes `(path, source, stack)` and returns a `Field` or a `Table`, or an array or DataFrame for the caller to
convert. If it leaves a file open so that a part can be read later, it registers the file on the `ExitStack`.
"""

import importlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, listed

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

# Each format's name maps to its reader, written as module.function, and its file extensions.
FORMATS = {
    "SEG-Y": ("segy.read", ".sgy .segy"),
    "NetCDF": ("labelled.read_netcdf", ".nc .nc4 .cdf .netcdf"),
    "Zarr": ("labelled.read_zarr", ".zarr"),
    "GRIB": ("grib.read", ".grib .grb .grib2 .grb2"),
    "HDF5": ("hdf5.read", ".h5 .hdf5 .hdf .he5"),
    "NumPy": ("matrices.read_numpy", ".npy .npz"),
    "MATLAB": ("matrices.read_matlab", ".mat"),
    "R data": ("r.read", ".rdata .rda .rds"),
    "text": ("text.read", ".csv .tsv .tab .txt .dat .asc .prn .data .rdb"),
    "Excel": ("excel.read", ".xlsx .xlsm .xlsb .xls .ods"),
    "Parquet": ("parquet.read", ".parquet .pq"),
}


def reader_for(path: Path) -> tuple[str, Callable[[Path, File, ExitStack], object]]:
    """Return the format's name and its reader, chosen by the file extension. The reader is imported on demand."""
    suffix = path.suffix.lower()
    if path.is_dir() and suffix != ".zarr" and any(path.rglob("*.parquet")):
        suffix = ".parquet"
    if suffix in COMPRESSION_SUFFIXES:
        inner_suffix = Path(path.stem).suffix.lower()
        if inner_suffix and inner_suffix not in FORMATS["text"][1].split():
            raise UserError(f"only text is read compressed. Unpack this {inner_suffix} file first.")
        suffix = ".csv"
    for name, (reader, suffixes) in FORMATS.items():
        if suffix in suffixes.split():
            module, function = reader.split(".")
            return name, getattr(importlib.import_module(f"{__name__}.{module}"), function)
    known = " ".join(suffixes for _, suffixes in FORMATS.values()).split()
    raise UserError(f"its extension names no format that can be read. Rename it to end in one of: {listed(known, 50)}.")
