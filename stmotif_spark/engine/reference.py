"""The sweep file's JSON Schema and its reference page, both made from the declarations that validate it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stmotif_spark.data.source import INPUT
from stmotif_spark.engine.sweep_file import COMMON_KEYS, AnyAnalysis, analysis_key, top_level_keys
from stmotif_spark.keys.key import REQUIRED, Key, mapping_schema


def json_schema(analyses: Mapping[str, AnyAnalysis]) -> dict[str, Any]:
    def rule(analysis: AnyAnalysis) -> dict[str, Any]:
        schema = mapping_schema(top_level_keys(analysis))
        schema["properties"] |= {"analysis": {}, "input": {"$ref": "#/definitions/input"}}
        required = [] if analysis.is_default else ["analysis"]
        return {"if": {"properties": {"analysis": {"const": analysis.name}}, "required": required}, "then": schema}

    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A stmotif-spark sweep file",
        "type": "object",
        "properties": {"analysis": analysis_key(analyses).json_schema()},
        "definitions": {"input": INPUT.json_schema()},
        "allOf": [rule(analysis) for analysis in analyses.values()],
    }


def reference_page(analyses: Mapping[str, AnyAnalysis], generator_keys: Sequence[Key]) -> str:
    """Markdown, with a table of keys for each part of a sweep file, and one for a generator's file."""
    grid = top_level_keys(next(iter(analyses.values())))[-1]
    sections = [
        "# Keys\n\nEvery key of a [sweep file](sweep-file.md). `stmotif schema --format markdown` prints this page.",
        "## Top level",
        _table([analysis_key(analyses), *COMMON_KEYS, grid]),
        "## Input",
        "These go under `input`. They are also options of `stmotif inspect`, and parameters of `stm.read`.",
        _table(INPUT.kind.keys),
    ]
    for analysis in analyses.values():
        sections += [f"## {analysis.name.capitalize()}", "Under `grid`:", _table(analysis.keys)]
        sections += ["At the top level:", _table(analysis.options)] if analysis.options else []
    sections += ["## Generator", "The keys of `stmotif generate` and `stm.generate`.", _table(generator_keys)]
    return "\n\n".join(sections)


def _table(keys: Iterable[Key]) -> str:
    lines = ["| Key | Default | Values | Meaning |", "| --- | --- | --- | --- |"]
    for key in keys:
        default = "required" if key.default is REQUIRED else "" if key.default is None else f"`{key.default}`".lower()
        scope = f"Only with `{key.only[0]}` {' or '.join(f'`{value}`' for value in key.only[1])}." if key.only else ""
        meaning = " ".join(filter(None, (f"{key.meaning}.", key.details, scope)))
        cells = (f"`{key.name}`", default, key.kind.expected, meaning)
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)
