"""Reads R's .RData, .rda and .rds files with rdata."""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import rdata
import xarray as xr

from stmotif_spark.arrays import Array
from stmotif_spark.data.source import File


def _date_converter(unit: str) -> Callable[[Array, object], Array]:
    """Return an rdata class constructor that converts counts of `unit` since 1970 to datetime64."""
    return lambda numbers, _: pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit).to_numpy()


def read(path: Path, source: File, stack: ExitStack) -> object:
    """Return the chosen R object as rdata converts it, usually to an array, DataArray, Series or DataFrame."""
    converters = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _date_converter("D"), "POSIXct": _date_converter("s")}
    with warnings.catch_warnings(action="ignore"):  # rdata warns about each R class that it reads as plain data.
        content = rdata.conversion.convert(rdata.parser.parse_file(path, extension=path.suffix.lower()), converters)
    if isinstance(content, dict):
        candidates = [str(name) for name, value in content.items() if getattr(value, "size", 0) > 1]
        content = content[source.choose(candidates, "object")]
    if isinstance(content, xr.DataArray) and content.ndim == 2:  # This is an R matrix with row or column names.
        return content.to_pandas()
    if isinstance(content, pd.Series):
        return content.astype(float).set_axis(content.index.astype(float))
    return content
