"""Reads a sweep file, and checks all of it before anything runs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stmotif_spark.data.inputs import Input
from stmotif_spark.data.source import INPUT, Source
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues
from stmotif_spark.engine.grid import expand, grid_key
from stmotif_spark.engine.jobs import Config
from stmotif_spark.errors import listed
from stmotif_spark.keys.document import Document
from stmotif_spark.keys.key import Key, read_keys
from stmotif_spark.keys.kinds import SWITCH, choice, text, whole
from stmotif_spark.storage import Location, absolute

COPY_LIMIT = 64 << 20  # bytes

OUTPUT = Key(
    "output", text("the path or URI of a folder"), "Where the results go", None, details="By default, `results`."
)
TASK_SIZE = Key(
    "task_size",
    whole(1),
    "The values that one task processes",
    4_000_000,
    details="Lower it to use less memory and commit more often. Results do not depend on it.",
)
COPY_INPUT = Key(
    "copy_input",
    SWITCH,
    "Whether the output folder keeps a copy of the data",
    None,
    details=f"By default it does, up to {COPY_LIMIT >> 20} MiB. `false` also deletes an earlier copy. The folder "
    "remembers the choice.",
)
COMMON_KEYS = (INPUT, OUTPUT, COPY_INPUT, TASK_SIZE)

AnyAnalysis = Analysis[Any, Any]


@dataclass(frozen=True)
class Sweep:
    analysis: AnyAnalysis
    source: Source
    output: Location
    options: Mapping[str, Any]  # the values of the top-level keys
    combinations: list[KeyValues]
    skipped: Counter[str]  # how many combinations cannot apply, by reason
    base: Path  # the folder that its paths are relative to
    content: Mapping[str, Any]  # the keys as written

    def configs(self, data: Input, facts: Facts) -> list[Config]:
        """Its distinct configurations on this data. What was decided from the data is added to `facts`."""
        data.check_usable()
        analysis, limit = self.analysis, self.analysis.detail_limit(self.options)
        resolved = analysis.resolve_against_data(self.combinations, self.options, data, self.base, facts)
        if analysis.fixes:
            resolved = [values | {"revision": analysis.revision(values) or None} for values in resolved]
        by_id = {analysis.config_id(values): values for values in resolved}
        return [Config(config_id, values, limit) for config_id, values in by_id.items()]

    def describe_skipped(self) -> str:
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in self.skipped.most_common())
        return f"Skipping {self.skipped.total():,} combinations that cannot apply: {reasons}."


def analysis_key(analyses: Mapping[str, AnyAnalysis]) -> Key:
    names = sorted(analyses, key=lambda name: not analyses[name].is_default)
    return Key("analysis", choice(*names), "The question to ask", names[0], details="One folder holds one analysis.")


def top_level_keys(analysis: AnyAnalysis) -> tuple[Key, ...]:
    """The keys of a sweep file of this analysis, besides `analysis`."""
    keys = (*COMMON_KEYS, *analysis.options)
    return (*keys, grid_key(analysis.keys, ["analysis", *(key.name for key in keys)]))


def read_sweep(
    document: Document,
    analyses: Mapping[str, AnyAnalysis],
    base: Path = Path(),
    input: str | Path | None = None,
    output: str | Path | None = None,
    in_memory: bool = False,
) -> Sweep:
    """`input` and `output` replace the file's, and are relative to the working folder.

    With `in_memory`, the caller has the data, so the input keys apply to that and name no file.
    """
    content, root = document.content, document.root
    if not isinstance(content, Mapping):
        root.complain("a sweep file holds the keys `input`, `output` and `grid`.")
        document.raise_mistakes()
    name = read_keys(content, [analysis_key(analyses)], root, "the sweep file", others=content)["analysis"]
    if name is None:
        document.raise_mistakes()
    analysis = analyses[name]
    hints = {key.name: "Indent it under `input`." for key in INPUT.kind.keys}
    hints |= dict.fromkeys(analysis.key_names, "Indent it under `grid`.")
    options = read_keys(content, top_level_keys(analysis), root, "the sweep file", others=["analysis"], hints=hints)
    source = (options["input"] or Source()).anchored(base)
    input_is_valid = options["input"] is not None or content.get("input") is None
    if input is not None:
        source = source.at(input)
    elif in_memory:
        source = replace(source, path=None, url=None, sha256=None)
    elif input_is_valid and not (source.path or source.url):
        (root / "input").complain("`input` must name the data's file, unless you pass --input.")
    document.raise_mistakes()
    combinations, skipped = expand(options["grid"], analysis, options)
    if not combinations:
        (root / "grid").complain(f"no combination can apply: {listed(skipped)}.")
        document.raise_mistakes()
    folder = Location(absolute(options["output"] or "results", base) if output is None else absolute(output))
    return Sweep(analysis, source, folder, options, combinations, skipped, base, content)
