"""Reads a sweep file, and checks all of it before anything runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stmotif_spark.data.inputs import Input
from stmotif_spark.data.source import FIELDS, INPUT, Source, source_of
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues
from stmotif_spark.engine.grid import expand, grid_key
from stmotif_spark.engine.jobs import Config, Plan, array_name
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
COMMON_KEYS = (INPUT, FIELDS, OUTPUT, COPY_INPUT, TASK_SIZE)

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
        by_variable: dict[str | None, list[KeyValues]] = {}
        for values in self.combinations:
            chosen = data.variables if values.get("variable") is None else [data.variable_named(values["variable"])]
            for name in chosen if "variable" in values else [None]:
                by_variable.setdefault(name, []).append(values | {"variable": name} if name else values)
        resolved = [
            values
            for name, combinations in by_variable.items()
            for values in analysis.resolve_against_data(combinations, self.options, _part(data, name), self.base, facts)
        ]
        by_id = {analysis.config_id(values): values for values in map(analysis.with_revision, resolved)}
        return [Config(config_id, values, limit) for config_id, values in by_id.items()]

    def plan(self, configs: Sequence[Config], data: Input, facts: Facts) -> Plan:
        """The analysis's plans for each variable, as one."""
        by_variable: dict[str | None, list[Config]] = {}
        for config in configs:
            by_variable.setdefault(config.values.get("variable"), []).append(config)
        plans = [(some[0], self.analysis.plan(some, _part(data, name), facts)) for name, some in by_variable.items()]

        def estimate_rows() -> Mapping[str, float]:
            estimates = [plan.estimate_rows() for _, plan in plans]
            return {table: sum(estimate[table] for estimate in estimates) for table in estimates[0]}

        return Plan(
            [job for _, plan in plans for job in plan.jobs],
            {array_name(config, name): array for config, plan in plans for name, array in plan.arrays.items()},
            estimate_rows,
            list(dict.fromkeys(note for _, plan in plans for note in plan.notes)),
        )

    def describe_skipped(self) -> str:
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in self.skipped.most_common())
        return f"Skipping {self.skipped.total():,} combinations that cannot apply: {reasons}."


def _part(data: Input, variable: str | None) -> Input:
    return data if variable is None else data.variables[variable]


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
    input: str | Path | Sequence[str | Path] | None = None,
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
    if options["input"] and options["fields"]:
        (root / "fields").complain("give `input` or `fields`, not both.")
    is_valid = all((options[name] is None) == (content.get(name) is None) for name in ("input", "fields"))
    if is_valid and input is None and not in_memory and not source_of(options).has_files:
        (root / "input").complain("`input` must name the data's file, unless you pass --input.")
    document.raise_mistakes()
    source = source_of(options).anchored(base)
    if input is not None:
        source = source.at(input)
    elif in_memory:
        source = replace(source, path=None, url=None, sha256=None, fields=None)
    combinations, skipped = expand(options["grid"], analysis, options)
    if not combinations:
        (root / "grid").complain(f"no combination can apply: {listed(skipped)}.")
        document.raise_mistakes()
    if not isinstance(source.variable, tuple) and (names := [c["variable"] for c in combinations if c.get("variable")]):
        # The grid picks variables, so the input is read as several, even if it lists none.
        source = replace(source, variable=(source.variable,) if source.variable else tuple(dict.fromkeys(names)))
    folder = Location(absolute(options["output"] or "results", base) if output is None else absolute(output))
    return Sweep(analysis, source, folder, options, combinations, skipped, base, content)
