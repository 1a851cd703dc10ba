"""Exports the findings' Dataset as a compressed NetCDF-4 file."""

from pathlib import Path

import numpy as np

from stmotif_spark.errors import optional
from stmotif_spark.report.export.cf_dataset import build_dataset
from stmotif_spark.report.export.exported import GENERATOR, Exported


def write(exported: Exported, path: Path) -> None:
    optional("netCDF4", "netcdf")
    dataset = build_dataset(exported)
    for name, variable in dataset.variables.items():
        if name in dataset.dims:
            variable.encoding["_FillValue"] = None  # CF allows no missing value on an axis.
        elif variable.dtype.kind == "M":
            variable.encoding |= {"dtype": "int64", "_FillValue": np.iinfo(np.int64).min}
        if variable.ndim > 1 and variable.size and variable.dtype.kind in "iufM":
            variable.encoding |= {"zlib": True, "complevel": 1}
    dataset.to_netcdf(path, engine="netcdf4")


def is_export(path: Path) -> bool:
    try:
        with optional("netCDF4", "netcdf").Dataset(path) as file:
            return str(getattr(file, "source", "")).startswith(GENERATOR) and "footprint" in file.variables
    except OSError:
        return False
