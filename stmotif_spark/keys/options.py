"""Command-line options made from declared keys."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, TypeVar

import typer

from stmotif_spark.keys.key import Key

Command = TypeVar("Command", bound=Callable[..., None])


def option_helps(keys: Iterable[Key]) -> dict[str, str]:
    """Each name's help text. Where keys of one name mean different things, it gives each meaning."""
    meanings: dict[str, dict[str, None]] = {}
    for key in keys:
        meanings.setdefault(key.name, {})[key.meaning] = None
    return {name: ". Or: ".join(distinct) for name, distinct in meanings.items()}


def with_options(helps: Mapping[str, str], repeated: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command an option for each name that it lacks. Values arrive in its `**keywords`, as text or None."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        for name in (name for name in helps if name not in signature.parameters):
            value_type = list[str] | None if name in repeated else str | None
            flag = typer.Option(f"--{name.replace('_', '-')}", help=f"{helps[name]}.", metavar="VALUE")
            option = Annotated[value_type, flag]  # type: ignore[valid-type]
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))
            command.__annotations__[name] = option
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return command

    return add
