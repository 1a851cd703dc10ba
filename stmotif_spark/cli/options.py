"""Options that several commands share, made from the keys that the sweep file declares."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import typer

from stmotif_spark.analyses import ANALYSES
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError
from stmotif_spark.report.sheets import Sheet, printable

Command = TypeVar("Command", bound=Callable[..., None])

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The output folder, or URI, of a sweep.")]
DataFile = Annotated[str, typer.Argument(metavar="FILE", help="The data.")]


class Listing(StrEnum):
    text = "text"
    csv = "csv"
    json = "json"


def say(text: str) -> None:
    print("\n".join(map(printable, text.splitlines())), file=sys.stderr, flush=True)


def show(heading: str, sheets: Iterable[Sheet]) -> None:
    print("\n\n".join([printable(heading), *(sheet.text() for sheet in sheets)]))


def with_options(helps: Mapping[str, str], repeated: Iterable[str] = ()) -> Callable[[Command], Command]:
    """Give a command an option for each name. They arrive in its `**keywords`, as None if not given."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for name, meaning in helps.items():
            kind = list[str] | None if name in repeated else str | None
            option = Annotated[kind, typer.Option(f"--{name.replace('_', '-')}", help=f"{meaning}.", metavar="VALUE")]  # type: ignore[valid-type]
            if name not in signature.parameters:
                own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))
                command.__annotations__[name] = option
        command.__signature__ = signature.replace(parameters=own)  # type: ignore[attr-defined]
        return command

    return add


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != []}


def key_helps(*analyses: str) -> dict[str, str]:
    return {key.name: key.meaning for name in reversed(analyses) for key in ANALYSES[name].keys}


config_options = with_options(
    {"config_id": "One configuration"}
    | dict.fromkeys(key_helps(*reversed(ANALYSES)), "")
    | key_helps(*ANALYSES)
    | {"surrogates": "Noise fields behind `p_value`", "seed": "Of surrogates and projections"}
)

INPUT_HELPS = {
    name: str(field.description) for name, field in Source.model_fields.items() if name not in ("path", "url", "sha256")
}
INPUT_HELPS |= {
    "series": "Which columns are series: RPT,VAL",
    "select": "A part of a named axis: inline=401, or time=2007-01..2009-12",
    "columns": "A column's role: time=date, time=year,month,day, series=station or value=rain",
}
input_options = with_options(INPUT_HELPS, repeated=("select", "columns"))


def input_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options as a sweep file's `input`."""
    keys = {name: value for name, value in given(options).items() if name in INPUT_HELPS}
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
    if odd := [item for item in items if "=" not in item]:
        raise UserError(f"--{option} takes NAME=VALUE, and got '{odd[0]}'.")
    return [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in items)]
