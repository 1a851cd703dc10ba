"""The sweep file's JSON Schema, made from the same declarations that check it."""

from collections.abc import Mapping
from typing import Any

from stmotif_spark.data.source import Columns, File, Source
from stmotif_spark.engine.analysis import Analysis
from stmotif_spark.engine.sweep_file import TASK_SIZE
from stmotif_spark.keys.key import REQUIRED, Key

_RANGE = {
    "type": "object",
    "properties": {name: {"type": "number"} for name in ("from", "to", "step")},
    "required": ["from", "to"],
    "additionalProperties": False,
}


def json_schema(analyses: Mapping[str, Analysis]) -> dict[str, Any]:
    default = next(iter(analyses))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A stmotif-spark sweep file",
        "type": "object",
        "properties": {"analysis": {"enum": list(analyses), "default": default}},
        "definitions": {"input": _input()},
        "allOf": [
            {
                "if": {
                    "properties": {"analysis": {"const": name}},
                    "required": [] if name == default else ["analysis"],
                },
                "then": _file(analysis),
            }
            for name, analysis in analyses.items()
        ],
    }


def _file(analysis: Analysis) -> dict[str, Any]:
    grid = _mapping(
        {key.name: _described(key, _one_or_more({"anyOf": [key.kind.json, _RANGE]})) for key in analysis.keys}
    )
    grid["required"] = [key.name for key in analysis.keys if key.default is REQUIRED]
    options = {key.name: _described(key, key.kind.json) for key in (*analysis.options, TASK_SIZE)}
    shared = {"analysis": {}, "input": {"$ref": "#/definitions/input"}, "output": {"type": "string"}}
    needed = ["grid", *(key.name for key in analysis.options if key.default is REQUIRED)]
    return _mapping(shared | options | {"grid": _one_or_more(grid)}) | {"required": needed}


def _input() -> dict[str, Any]:
    """Names and meanings only: labels may be written as numbers, dates or text."""

    def fields(model: Any) -> dict[str, Any]:
        return {name: {"description": field.description} for name, field in model.model_fields.items()}

    def path_or(keys: dict[str, Any]) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, _mapping(keys)]}

    keys = fields(Source)
    keys["stations"] |= path_or(fields(File))
    keys["columns"] |= _mapping(fields(Columns))
    return path_or(keys)


def _mapping(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_or_more(one: Mapping[str, Any]) -> dict[str, Any]:
    return {"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]}


def _described(key: Key, schema: Mapping[str, Any]) -> dict[str, Any]:
    default = {} if key.default in (REQUIRED, None) else {"default": key.default}
    return {"description": f"{key.meaning}: {key.kind.expected}", **default, **schema}
