"""Declaring a key, and reading a mapping of keys.

A key is declared once. Its validation, its `--help` text, the JSON Schema and the reference page all come from that.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stmotif_spark.errors import suggest
from stmotif_spark.keys.document import Document, Place

REQUIRED: Any = object()  # the default of a key that has none


class Invalid(ValueError):
    """A value is wrong for a reason that says more than "found this, expected that". The message gives the reason."""


@dataclass(frozen=True)
class Kind:
    """The values that a key may have. `keys.kinds` has the usual ones."""

    expected: str  # the valid values in words, for messages and the reference page
    convert: Callable[[Any, Place], Any]  # from a value as given to its one stored form; raises ValueError
    json: Mapping[str, Any]  # its JSON Schema
    column: str | None = None  # the name of its Arrow type; None if it cannot be a column of `configs`
    keys: Sequence[Key] = ()  # the keys inside it, if it is a mapping

    def read(self, given: object, place: Place) -> Any:
        """The converted value. For an invalid one, it records the mistake and returns None."""
        try:
            return self.convert(given, place)
        except Invalid as error:
            place.complain(f"{place.name}: {str(error).rstrip('.')}.")
        except (ValueError, OverflowError):
            found = "nothing" if given is None else repr(str(given)[:60])
            place.complain(f"{place.name}: found {found}, expected {self.expected}.")
        return None


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    meaning: str  # one line, with no full stop
    default: Any = REQUIRED
    # The value that configuration ids leave out, and that a stored null stands for. When a key is added, this is the
    # value that gives the results from before it existed. Unlike `default`, it must never change.
    implied: Any = None
    only: tuple[str, tuple[str, ...]] | None = None  # (another key, its values) for which this key applies
    details: str = ""  # further sentences, for the reference page

    def applies(self, values: Mapping[str, Any]) -> bool:
        return self.only is None or values[self.only[0]] in self.only[1]

    def parse(self, given: object) -> Any:
        """Convert one value that is in no document, or raise `UserError`."""
        document = Document(given)
        value = self.kind.read(given, document.root / self.name)
        document.raise_mistakes()
        return value

    def json_schema(self) -> dict[str, Any]:
        default = {"default": self.default} if isinstance(self.default, str | int | float) else {}
        return {"description": f"{self.meaning}: {self.kind.expected}", **default, **self.kind.json}


def read_keys(
    given: Mapping[str, Any],
    keys: Sequence[Key],
    place: Place,
    owner: str,
    *,
    others: Collection[str] = (),
    hints: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Each key's converted value or default. Mistakes are recorded at their places.

    Messages call the mapping `owner`. The names in `others` are valid too, and are read elsewhere. `hints` say where
    names that are not valid here belong.
    """
    valid = dict.fromkeys([*(key.name for key in keys), *others])
    for name in (name for name in given if name not in valid):
        hint = (hints or {}).get(name) or suggest(str(name), valid)
        (place / name).complain(f"{owner} has no key `{name}`. {hint}")
    values = {}
    for key in keys:
        if key.name in given and not (given[key.name] is None and key.default is None):
            values[key.name] = key.kind.read(given[key.name], place / key.name)
        elif key.default is REQUIRED:
            place.complain(f"{owner} needs `{key.name}`: {key.kind.expected}.")
            values[key.name] = None
        else:
            values[key.name] = key.default
    return values


def mapping_schema(keys: Sequence[Key]) -> dict[str, Any]:
    """The JSON Schema of a mapping of these keys. Where several share a name, a value may suit any of them."""
    variants: dict[str, list[dict[str, Any]]] = {}
    for key in keys:
        variants.setdefault(key.name, []).append(key.json_schema())
    return {
        "type": "object",
        "properties": {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in variants.items()},
        "required": [key.name for key in keys if key.default is REQUIRED and key.only is None],
        "additionalProperties": False,
    }
