"""Frozen dataclasses whose fields are keys, for mappings that code reads by attribute."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stmotif_spark.keys.document import Place
from stmotif_spark.keys.key import Key, Kind, mapping_schema, read_keys


def key_field(kind: Kind, meaning: str, details: str = "", **default: Any) -> Any:
    """A dataclass field that is also a key. Its default is None, unless `default_factory` is given."""
    declaration = {"kind": kind, "meaning": meaning, "details": details}
    return dataclasses.field(metadata=declaration, **default or {"default": None})


def keys_of(record: type) -> tuple[Key, ...]:
    return tuple(
        Key(field.name, default=None, **field.metadata) for field in dataclasses.fields(record) if field.metadata
    )


def record_kind(record: type, expected: str, shorthand: str | None = None) -> Kind:
    """A mapping that is read as a `record`. Text or a list in its place is the value of the key `shorthand`.

    The record's `__post_init__` may raise `Invalid`, for keys that contradict each other.
    """
    keys = keys_of(record)

    def convert(given: object, place: Place) -> Any:
        if shorthand and isinstance(given, str | Path | list | tuple):
            given = {shorthand: given}
        if not isinstance(given, Mapping):
            raise ValueError(given)
        earlier_mistakes = len(place.document.mistakes)
        values = read_keys(given, keys, place, place.name)
        if len(place.document.mistakes) > earlier_mistakes:
            return None
        return record(**{name: value for name, value in values.items() if value is not None})

    json = mapping_schema(keys)
    return Kind(expected, convert, {"anyOf": [{"type": ["string", "array"]}, json]} if shorthand else json, keys=keys)
