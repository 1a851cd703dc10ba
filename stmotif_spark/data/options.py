"""The input keys as options of a command."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from stmotif_spark.data.source import INPUT
from stmotif_spark.errors import UserError
from stmotif_spark.keys.options import option_helps, with_options

DataFile = Annotated[str, typer.Argument(metavar="FILE", help="The data.")]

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


def _pairs(items: list[str], option: str) -> list[tuple[str, str]]:
    if invalid := [item for item in items if "=" not in item]:
        raise UserError(f"--{option} takes NAME=VALUE, and got '{invalid[0]}'.")
    return [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in items)]
