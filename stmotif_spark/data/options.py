"""The input keys as options of a command, and reading what they name."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.load import read_field
from stmotif_spark.data.markers import detect_missing_marker
from stmotif_spark.data.source import INPUT, Source
from stmotif_spark.errors import UserError
from stmotif_spark.keys.options import option_helps, with_options
from stmotif_spark.storage import is_uri, redact

DataFile = Annotated[str, typer.Argument(metavar="FILE", help="The data.")]
DataFiles = Annotated[list[str], typer.Argument(metavar="FILE...", help="The data. Several files are joined in time.")]

log = logging.getLogger(__name__)

# On the command line these keys are written differently from YAML, so their help ends with an example.
_EXAMPLES = {
    "series": "RPT,VAL",
    "missing": "repeat it for several",
    "select": "inline=401, or time=2007-01..2009-12",
    "columns": "time=date, time=year,month,day, series=station or value=rain",
}
_HELPS = {
    name: f"{meaning}: {_EXAMPLES[name]}" if name in _EXAMPLES else meaning
    for name, meaning in option_helps(INPUT.kind.keys).items()
    if name not in ("path", "url", "sha256")
}

input_options = with_options(_HELPS, repeated=("select", "columns", "missing"))


def input_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """The input options that were given, as the keys of a sweep file's `input`."""
    keys = {name: value for name, value in options.items() if name in _HELPS and value not in (None, [])}
    if "series" in keys:
        keys["series"] = [name.strip() for name in keys["series"].split(",")]
    if "select" in keys:
        ranges = {name: [end or None for end in value.split("..")] for name, value in _pairs(keys["select"], "select")}
        keys["select"] = {name: {"from": ends[0], "to": ends[-1]} for name, ends in ranges.items()}
    if "columns" in keys:
        keys["columns"] = {
            role: names.split(",") if role != "value" else names for role, names in _pairs(keys["columns"], "columns")
        }
    return keys


def read_files(files: list[str], options: Mapping[str, Any]) -> tuple[Source, Dataset]:
    """Read the files with the input options. A number that plainly marks missing values is taken as such."""
    source: Source = INPUT.parse({"path": files if len(files) > 1 else files[0], **input_keys(options)})
    data = read_field(source)
    if source.missing is None and (marker := detect_missing_marker(data.sample())) is not None:
        log.warning(f"{marker:.9g} lies far from all other values, so it is taken to mark missing ones (--missing).")
        source = replace(source, missing=[repr(marker)])
        data = read_field(source)
    return source, data


def keys_from_folder(source: Source, folder: Path) -> dict[str, Any]:
    """The keys of `input`, as a sweep file in `folder` must write them."""
    keys, paths = source.keys_given(), [_path_from(folder, path) for path in source.paths]
    keys["path"] = paths if len(paths) > 1 else paths[0]
    return keys | {name: _path_from(folder, keys[name]["path"]) for name in ("stations", "network") if name in keys}


def _path_from(folder: Path, path: str) -> str:
    if is_uri(path):
        return redact(path)
    return path if Path(path).is_absolute() else os.path.relpath(Path(path).resolve(), folder.resolve())


def _pairs(items: list[str], option: str) -> list[tuple[str, str]]:
    if invalid := [item for item in items if "=" not in item]:
        raise UserError(f"--{option} takes NAME=VALUE, and got '{invalid[0]}'.")
    return [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in items)]
