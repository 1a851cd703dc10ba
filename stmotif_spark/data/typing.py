"""The types of data that the Python calls accept. Only type checkers import this module."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import xarray as xr

from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset

FieldLike: TypeAlias = (
    str
    | Path
    | Array
    | Sequence[float]
    | pd.DataFrame
    | pd.Series
    | xr.DataArray
    | xr.Dataset
    | Dataset
    | Sequence[str | Path]
    | Mapping[str, object]
)
