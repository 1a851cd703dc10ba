"""The sweep file, checked whole before anything runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.markers import refuse_unmarked
from stmotif_spark.data.source import Columns, File, Source
from stmotif_spark.engine.analysis import Analysis, Config, Point
from stmotif_spark.engine.grid import expand, read_grids
from stmotif_spark.errors import listed, suggest
from stmotif_spark.keys.document import Document
from stmotif_spark.keys.key import REQUIRED, Key, choice, whole
from stmotif_spark.storage import Location, absolute

TASK_SIZE = Key(
    "task_size", whole(1), "Values that one task takes on; lower it to save memory or commit more often", 4_000_000
)
DEFAULT_OUTPUT = "results"


@dataclass(frozen=True)
class Sweep:
    analysis: Analysis
    source: Source
    output: Location
    options: Mapping[str, Any]
    points: list[Point]
    skipped: Counter[str]
    base: Path  # what its paths are relative to
    content: Mapping[str, Any]

    def configs(self, data: Dataset, facts: dict[str, Any]) -> list[Config]:
        """Its distinct configurations on this data. `facts` gains what was decided from the data."""
        refuse_unmarked(data)
        analysis = self.analysis
        points = {analysis.config_id(p): p for p in analysis.bind(self.points, self.options, data, self.base, facts)}
        return [Config(name, point, analysis.wanted(self.options)) for name, point in points.items()]


def read_sweep(
    document: Document,
    analyses: Mapping[str, Analysis],
    base: Path = Path(),
    input: str | Path | None = None,
    output: str | Path | None = None,
    needs_input: bool = True,
) -> Sweep:
    """`input` and `output` replace the file's, and are relative to the working folder."""
    content = document.content
    if not isinstance(content, Mapping):
        document.complain((), "a sweep file holds the keys `input`, `output` and `grid`.")
        document.raise_mistakes()
    name = _option(document, Key("analysis", choice(*analyses), "", next(iter(analyses))))
    if name is None:
        document.raise_mistakes()
    analysis = analyses[name]
    keys = (*analysis.options, TASK_SIZE)
    valid = ["analysis", "input", "output", "grid", *(key.name for key in keys)]
    homes = dict.fromkeys(Source.model_fields, "input") | {key.name: "grid" for key in analysis.keys}
    for found in content:
        if found not in valid:
            hint = f"Indent it under `{homes[found]}`." if found in homes else suggest(str(found), valid)
            document.complain((found,), f"there is no key `{found}` here. {hint}")
    options = {key.name: _option(document, key) for key in keys}
    source = read_source(document, content.get("input") or {}).anchored(base)
    if input is not None:
        source = source.at(input)
    elif needs_input and not (source.path or source.url) and not any("`input" in text for _, text in document.mistakes):
        document.complain(("input",), "`input` must name the data's file, unless you pass --input.")
    if not isinstance(written := content.get("output") or DEFAULT_OUTPUT, str | Path):
        document.complain(("output",), "`output` must be the path or URI of a folder.")
    grids = read_grids(document, content.get("grid"), analysis.keys, valid)
    document.raise_mistakes()
    points, skipped = expand(grids, analysis, options)
    if not points:
        document.complain(("grid",), f"no combination can apply: {listed(skipped)}.")
        document.raise_mistakes()
    folder = Location(absolute(written, base) if output is None else absolute(output))
    return Sweep(analysis, source, folder, options, points, skipped, base, content)


def read_source(document: Document, given: Any) -> Source:
    try:
        return Source.model_validate(given)
    except pydantic.ValidationError as error:
        for problem in error.errors():
            place = problem["loc"]
            if problem["type"] == "extra_forbidden":
                inside = {"stations": File.model_fields, "columns": Columns.model_fields, "select": ("from", "to")}
                valid = inside[str(place[0])] if len(place) > 1 else Source.model_fields
                message = f"there is no such key. {suggest(str(place[-1]), valid)}"
            else:
                message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected") + "."
            document.complain(("input", *place), f"`{'.'.join(map(str, ('input', *place)))}`: {message}")
        return Source()


def _option(document: Document, key: Key) -> Any:
    if key.name not in document.content:
        if key.default is REQUIRED:
            document.complain((), f"`{key.name}` is needed: {key.kind.expected}.")
        return key.default
    try:
        return key.kind.read(document.content[key.name])
    except ValueError as error:
        document.complain((key.name,), f"`{key.name}`: {error}.")
        return None
