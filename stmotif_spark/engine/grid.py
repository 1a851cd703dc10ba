"""From the `grid` of a sweep file to its points."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

from stmotif_spark.engine.analysis import Analysis, Point, Skip
from stmotif_spark.errors import suggest
from stmotif_spark.keys.document import Document, Place
from stmotif_spark.keys.key import REQUIRED, Key

MOST_COMBINATIONS = 200_000

Axes = dict[str, list[Any]]  # each key's values


def read_grids(document: Document, given: Any, keys: Sequence[Key], top_level: Sequence[str]) -> list[Axes]:
    places: list[tuple[Place, Any]] = (
        [(("grid", i), grid) for i, grid in enumerate(given)]
        if isinstance(given, list) and given
        else [(("grid",), given)]
    )
    grids, names = [], [key.name for key in keys]
    for place, grid in places:
        if isinstance(grid, Mapping):
            for name in (name for name in grid if name not in names):
                hint = "Move it to the top level, unindented." if name in top_level else suggest(str(name), names)
                document.complain((*place, name), f"the grid has no key `{name}`. {hint}")
            grids.append(_read_axes(document, place, grid, keys))
        else:
            needed = ", ".join(key.name for key in keys if key.default is REQUIRED) or keys[0].name
            document.complain(place, f"`grid` must give keys their values, such as {needed}.")
    count = (
        0
        if document.mistakes
        else sum(math.prod(map(len, own.values())) for axes in grids for own in _branches(axes, keys))
    )
    if count > MOST_COMBINATIONS:
        document.complain(
            ("grid",),
            f"the grid has {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}. Narrow it, or add a `step`.",
        )
    return grids


def expand(grids: list[Axes], analysis: Analysis, options: Mapping[str, Any]) -> tuple[list[Point], Counter[str]]:
    """The distinct points, and how many combinations were skipped for each reason."""
    branches = [own for axes in grids for own in _branches(axes, analysis.keys)]
    points, skipped = [], Counter[str]()
    for values in dict.fromkeys(values for own in branches for values in product(*own.values())):
        try:
            points.append(analysis.settle(dict(zip(branches[0], values, strict=True)), options))
        except Skip as reason:
            skipped[str(reason)] += 1
    return points, skipped


def _branches(axes: Axes, keys: Sequence[Key]) -> Iterator[Axes]:
    """The grid for each value of the keys that others depend on. One that does not apply has just the value None."""
    deciding = list(dict.fromkeys(key.only[0] for key in keys if key.only))
    for values in product(*(axes[name] for name in deciding)):
        fixed = dict(zip(deciding, values, strict=True))
        yield {
            k.name: [fixed[k.name]] if k.name in fixed else axes[k.name] if k.applies(fixed) else [None] for k in keys
        }


def _read_axes(document: Document, place: Place, grid: Mapping[str, Any], keys: Sequence[Key]) -> Axes:
    axes = {}
    for key in keys:
        if key.name not in grid:
            axes[key.name] = [key.default]
            if key.default is REQUIRED:
                document.complain(place, f"the grid needs `{key.name}`: {key.kind.expected}.")
            continue
        given = grid[key.name]
        items = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
        values: list[Any] = []
        for i, item in enumerate(items or [None]):
            try:
                values += [key.kind.read(value) for value in _values(item, MOST_COMBINATIONS - len(values))]
            except ValueError as error:
                document.complain((*place, key.name, i), f"`{key.name}`: {error}.")
        axes[key.name] = list(dict.fromkeys(values))
    return axes


def _values(item: Any, most: int) -> Sequence[Any]:
    if isinstance(item, range):
        item = {"from": item.start, "to": item.stop - 1, "step": item.step}
    if not isinstance(item, Mapping):
        return [item]
    for name in item:
        if name not in ("from", "to", "step"):
            raise ValueError(f"a range has no key `{name}`. {suggest(str(name), ('from', 'to', 'step')).rstrip('.')}")
    try:
        first, last, step = (Decimal(str(n)) for n in (item["from"], item["to"], item.get("step", 1)))
        steps = (last - first) / step
        if step <= 0 or steps < 0:
            raise ValueError("a range must rise: `to` at least `from`, and `step` above 0")
    except (KeyError, ArithmeticError):
        raise ValueError(
            "a range is written with numbers, as {from: 2, to: 7} or {from: 10, to: 50, step: 10}"
        ) from None
    if steps >= most:
        raise ValueError(
            f"this range alone passes the limit of {MOST_COMBINATIONS:,} combinations. Narrow it, or add a `step`"
        )
    return [first + i * step for i in range(int(steps) + 1)]
