"""Reads the `grid` of a sweep file, and expands it into combinations of values."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

from stmotif_spark.engine.analysis import Analysis, KeyValues, Skip
from stmotif_spark.errors import suggest
from stmotif_spark.keys.document import Document, Place
from stmotif_spark.keys.key import REQUIRED, Invalid, Key, Kind, mapping_schema, read_keys

MAX_COMBINATIONS = 200_000

Axes = dict[str, list[Any]]  # each key's values. Their product is a part of the grid

_RANGE_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "number"} for name in ("from", "to", "step")},
    "required": ["from", "to"],
    "additionalProperties": False,
}


def grid_key(keys: Sequence[Key], top_level: Sequence[str]) -> Key:
    """The sweep file's key `grid`, for an analysis with these grid keys. It is read as a list of `Axes`."""
    swept = [replace(key, kind=_several(key.kind)) for key in keys]
    hints = dict.fromkeys(top_level, "Move it to the top level, unindented.")
    needed = ", ".join(key.name for key in keys if key.default is REQUIRED) or keys[0].name

    def convert(given: object, place: Place) -> list[Axes]:
        grids: list[tuple[Any, Place]] = [(given, place)]
        if isinstance(given, list) and given:
            grids = [(grid, place / i) for i, grid in enumerate(given)]
        if not all(isinstance(grid, Mapping) for grid, _ in grids):
            raise Invalid(f"it must give keys their values, such as {needed}")
        parts = [axes for grid, grid_place in grids for axes in _read_grid(grid, swept, grid_place, hints)]
        if (count := sum(math.prod(map(len, axes.values())) for axes in parts)) > MAX_COMBINATIONS:
            raise Invalid(
                f"it has {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}. Narrow it, or add a `step`"
            )
        return parts

    one = mapping_schema(swept)
    json = {"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]}
    kind = Kind("a mapping of grid keys to values, or a list of such mappings", convert, json)
    is_needed = any(key.default is REQUIRED for key in keys)
    default = REQUIRED if is_needed else convert({}, Document({}).root)
    return Key(
        "grid",
        kind,
        "The configurations to run",
        default,
        details="A list of mappings is their union, without repeats.",
    )


def expand(
    parts: list[Axes], analysis: Analysis[Any, object], options: Mapping[str, Any]
) -> tuple[list[KeyValues], Counter[str]]:
    """The distinct combinations that can apply, and how many were skipped for each reason."""
    configs, skipped = [], Counter[str]()
    for values in dict.fromkeys(values for axes in parts for values in product(*axes.values())):
        try:
            configs.append(analysis.validate_config(dict(zip(parts[0], values, strict=True)), options))
        except Skip as reason:
            skipped[str(reason)] += 1
    return configs, skipped


def _read_grid(given: Mapping[str, Any], keys: Sequence[Key], place: Place, hints: Mapping[str, str]) -> Iterator[Axes]:
    """One `Axes` for each value of the keys that others depend on. A key that does not apply is None."""
    names = list(dict.fromkeys(key.name for key in keys))

    def read(some: list[Key]) -> Axes:
        found = read_keys(given, some, place, "the grid", others=names, hints=hints)
        return {name: values if isinstance(values, list) else [values] for name, values in found.items()}

    common = read([key for key in keys if key.only is None])
    deciding = list(dict.fromkeys(key.only[0] for key in keys if key.only))
    unused = {key.name: key for key in keys if key.only and key.name in given}
    for values in product(*(common[name] for name in deciding)):
        fixed = dict(zip(deciding, values, strict=True))
        axes = common | {name: [value] for name, value in fixed.items()}
        axes |= read([key for key in keys if key.only and key.applies(fixed)])
        unused = {name: key for name, key in unused.items() if name not in axes}
        yield {name: axes.get(name, [None]) for name in names}
    read(list(unused.values()))  # a key that applies nowhere is ignored, but a mistake in it is still reported


def _several(kind: Kind) -> Kind:
    """One value of this kind, a range, or a list of values and ranges. It is read as a list without repeats."""

    def convert(given: object, place: Place) -> list[Any]:
        items = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
        values: list[Any] = []
        for i, item in enumerate(items or [None]):
            try:
                written = _range_values(item, MAX_COMBINATIONS - len(values))
            except Invalid as error:
                (place / i).complain(f"{place.name}: {error}.")
                continue
            for value in written:
                if (converted := kind.read(value, place / i)) is None:
                    break  # one message is enough for a range
                values.append(converted)
        return list(dict.fromkeys(values))

    one = {"anyOf": [kind.json, _RANGE_SCHEMA]}
    return replace(kind, convert=convert, json={"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]})


def _range_values(item: object, most: int) -> Sequence[object]:
    """The numbers of a range; or, for anything else, just that."""
    if isinstance(item, range):
        item = {"from": item.start, "to": item.stop - 1, "step": item.step}
    if not isinstance(item, Mapping):
        return [item]
    for name in item:
        if name not in ("from", "to", "step"):
            raise Invalid(f"a range has no key `{name}`. {suggest(str(name), ('from', 'to', 'step')).rstrip('.')}")
    try:
        first, last, step = (Decimal(str(n)) for n in (item["from"], item["to"], item.get("step", 1)))
        steps = (last - first) / step
        if step <= 0 or steps < 0:
            raise Invalid("a range must rise: `to` at least `from`, and `step` above 0")
    except (KeyError, ArithmeticError):
        raise Invalid("a range is written with numbers, as {from: 2, to: 7} or {from: 10, to: 50, step: 10}") from None
    if steps >= most:
        raise Invalid(
            f"this range alone passes the limit of {MAX_COMBINATIONS:,} combinations. Narrow it, or add a `step`"
        )
    return [first + i * step for i in range(int(steps) + 1)]
