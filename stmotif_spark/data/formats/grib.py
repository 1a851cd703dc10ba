"""Reads GRIB with cfgrib."""

import warnings
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

from stmotif_spark.data.field import Field
from stmotif_spark.data.formats.cf import from_data_array
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError, optional

# A GRIB file is a sequence of messages, each of which is one map. Those that agree in these keys form one array.
_KIND_KEYS = ("cfVarName", "typeOfLevel", "stepType")
# These keys place a message in its array. The first two are the start of its forecast.
_CELL_KEYS = ("dataDate", "dataTime", "validityDate", "validityTime", "level:float", "number")


def read(path: Path, source: File, stack: ExitStack) -> Field:
    cfgrib = optional("cfgrib", "grib")
    stack.enter_context(warnings.catch_warnings(action="ignore", category=FutureWarning))
    # cfgrib's index is a pickle. In a new folder it neither litters the user's folder nor is loaded from there.
    index = Path(stack.enter_context(TemporaryDirectory(prefix="stmotif-")), "{short_hash}.idx")
    options: dict[str, Any] = {"indexpath": str(index), "errors": "raise", "decode_timedelta": False}
    messages = defaultdict(list)
    for _, message in cfgrib.FileStream(str(path), errors="raise").items():
        messages[tuple(map(message.get, _KIND_KEYS))].append(tuple(map(message.get, _CELL_KEYS)))
    short_names = Counter(kind[0] for kind in messages)
    kinds = {kind[0] if short_names[kind[0]] == 1 else "/".join(map(str, kind)): kind for kind in messages}
    kind = kinds[source.choose(kinds, "variable")]
    options["filter_by_keys"] = {key: value for key, value in zip(_KIND_KEYS, kind, strict=True) if value is not None}
    # cfgrib keeps only one of the messages that fall in the same cell, so that is ruled out first.
    cells = messages[kind]
    if len(set(cells)) < len(cells):
        raise UserError(f"several messages of '{kind[0]}' have the same time and level. Split it with grib_copy.")
    forecasts_overlap = len({cell[2:] for cell in cells}) < len(cells)
    options["time_dims"] = ("time", "step") if forecasts_overlap else ("valid_time",)
    try:
        (array,) = xr.open_dataset(path, engine="cfgrib", cache=False, **options).values()
    except ValueError as error:
        cause = str(error).partition("\n")[0][:100]
        raise UserError(
            f"the messages of '{kind[0]}' do not form one array ({cause}). Split it with grib_copy."
        ) from None
    return from_data_array(array, source)
