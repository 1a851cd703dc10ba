"""R's .RData, .rda and .rds, through rdata."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
import xarray as xr

from stmotif_spark.data.source import File


def _instants(unit: str) -> Any:
    return lambda numbers, _: pd.to_datetime(np.ma.filled(numbers.astype(float), np.nan), unit=unit).to_numpy()


def read(path: Path, source: File, stack: ExitStack) -> Any:
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _instants("D"), "POSIXct": _instants("s")}
    with warnings.catch_warnings(action="ignore"):  # of classes that it reads as plain data
        found = rdata.conversion.convert(rdata.parser.parse_file(path, extension=path.suffix.lower()), classes)
    if isinstance(found, dict):
        usable = [str(name) for name, value in found.items() if getattr(value, "size", 0) > 1]
        found = found[source.choose(usable, "object")]
    if isinstance(found, xr.DataArray) and found.ndim == 2:  # a matrix with row or column names
        return found.to_pandas()
    return found.astype(float).set_axis(found.index.astype(float)) if isinstance(found, pd.Series) else found
