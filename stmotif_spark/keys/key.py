"""Grid keys: what each may hold, declared once for the sweep file, the commands, Python and `configs`."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

REQUIRED: Any = object()


@dataclass(frozen=True)
class Kind:
    expected: str  # in words, for messages and the manual
    parse: Callable[[str], Any]  # lower-case text to the one stored form; raises ValueError
    column: str  # its Arrow type
    json: Mapping[str, Any]  # its JSON Schema

    def read(self, given: object) -> Any:
        try:
            return self.parse(str(given).strip().lower())
        except (ValueError, OverflowError):
            found = "nothing" if given is None else repr(str(given)[:60])
            raise ValueError(f"found {found}, expected {self.expected}") from None


class Nested(Kind):
    """A value with a structure of its own: `parse` gets it as written, and words its own complaints."""

    def read(self, given: Any) -> Any:
        return self.parse(given)


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    meaning: str
    default: Any = REQUIRED
    only: tuple[str, tuple[str, ...]] | None = None  # (another key, its values) where this one applies

    def applies(self, values: Mapping[str, Any]) -> bool:
        return self.only is None or values[self.only[0]] in self.only[1]


def _within(text: str, low: float, high: float) -> float:
    if not low <= (number := float(text)) <= high:
        raise ValueError(text)
    return number


def whole(low: int, high: int = 10**9, *, words: tuple[str, ...] = (), column: str = "int32") -> Kind:
    def parse(text: str) -> int | str:
        if text in words:
            return text
        if not (number := _within(text, low, high)).is_integer():
            raise ValueError(text)
        return str(int(number)) if column == "string" else int(number)

    expected = f"a whole number from {low}" + (f" to {high:,}" if high < 10**9 else "")
    json = {"type": "integer", "minimum": low, "maximum": high}
    return Kind(
        ", ".join(words) + " or " * bool(words) + expected,
        parse,
        column,
        {"anyOf": [json, {"enum": words}]} if words else json,
    )


def real(low: float, high: float = math.inf) -> Kind:
    expected = f"a number from {low:g}" + (f" to {high:g}" if high < math.inf else "")
    json = {"type": "number", "minimum": low} | ({"maximum": high} if high < math.inf else {})
    return Kind(expected, lambda text: _within(text, low, min(high, 1e300)) + 0.0, "float64", json)


def choice(*names: str) -> Kind:
    return Kind(
        f"{', '.join(names[:-1])} or {names[-1]}", lambda text: names[names.index(text)], "string", {"enum": names}
    )


def _switch(text: str) -> bool:
    from pydantic import TypeAdapter  # executors import this module too

    return TypeAdapter(bool).validate_python(text)


def _sizes(text: str) -> str:
    sizes = [whole(1).parse(part) for part in re.split(r"\s*[x×*]\s*", text)]
    if len(sizes) not in (2, 3) or math.prod(sizes[1:]) >= 2**31:
        raise ValueError(text)
    return "x".join(map(str, sizes))


def span(low: int, high: int) -> Kind:
    def parse(text: str) -> str:
        ends = [whole(low, high).parse(part) for part in re.split(r"\s*[-–]\s*", text, maxsplit=1)]
        if ends[0] > ends[-1]:
            raise ValueError(text)
        return "-".join(map(str, dict.fromkeys(ends)))

    json = {"type": ["integer", "string"], "minimum": low, "maximum": high, "pattern": r"^\d+( *- *\d+)?$"}
    return Kind(f"a whole number from {low} to {high:,}, or a span such as {low}-{10 * low}", parse, "string", json)


def numbers_in(text: str) -> range:
    """Those of a `span`."""
    ends = text.split("-")
    return range(int(ends[0]), int(ends[-1]) + 1)


SWITCH = Kind("true or false", _switch, "bool", {"type": "boolean"})
SIZES = Kind(
    "times × series such as 20x20, or for a cube times × x × y such as 20x8x8",
    _sizes,
    "string",
    {"type": "string", "pattern": r"^\d+( *[xX×] *\d+){1,2}$"},
)
