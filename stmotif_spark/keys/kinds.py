"""The usual kinds of value. Each accepts YAML's text as well as Python's values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stmotif_spark.keys.document import Place
from stmotif_spark.keys.key import Kind

_NO_LIMIT = 10**9
_SWITCH_WORDS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)


def scalar(expected: str, parse: Callable[[str], Any], column: str, json: Mapping[str, Any]) -> Kind:
    """A kind whose values are parsed from lower-case text. `parse` raises ValueError for text that is invalid."""
    return Kind(expected, lambda given, _: parse(str(given).strip().lower()), json, column)


def parse_whole(text: str, low: int, high: int = _NO_LIMIT) -> int:
    if not (number := _parse_number(text, low, high)).is_integer():
        raise ValueError(text)
    return int(number)


def whole(low: int, high: int = _NO_LIMIT, *, words: tuple[str, ...] = (), column: str = "int32") -> Kind:
    """A whole number, or one of `words`. If the words are stored too, `column` must be "string"."""

    def parse(text: str) -> int | str:
        if text in words:
            return text
        number = parse_whole(text, low, high)
        return str(number) if column == "string" else number

    expected = f"a whole number from {low}" + (f" to {high:,}" if high < _NO_LIMIT else "")
    json: dict[str, Any] = {"type": "integer", "minimum": low, "maximum": high}
    if words:
        expected, json = f"{', '.join(words)} or {expected}", {"anyOf": [json, {"enum": words}]}
    return scalar(expected, parse, column, json)


def real(low: float, high: float = math.inf) -> Kind:
    """A finite number from `low` to `high`."""
    expected = f"a number from {low:g}" + (f" to {high:g}" if high < math.inf else "")
    json = {"type": "number", "minimum": low} | ({"maximum": high} if high < math.inf else {})
    # Adding 0.0 turns -0.0 into 0.0, so that both give one configuration id.
    return scalar(expected, lambda text: _parse_number(text, low, min(high, 1e300)) + 0.0, "float64", json)


def choice(*names: str) -> Kind:
    expected = " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    return scalar(expected, lambda text: names[names.index(text)], "string", {"enum": names})


def span(low: int, high: int) -> Kind:
    """A whole number, or an inclusive span of them such as `3-30`. It is stored as text."""

    def parse(text: str) -> str:
        ends = [parse_whole(part, low, high) for part in re.split(r"\s*[-–]\s*", text, maxsplit=1)]
        if ends[0] > ends[-1]:
            raise ValueError(text)
        return "-".join(map(str, dict.fromkeys(ends)))

    json = {"type": ["integer", "string"], "minimum": low, "maximum": high, "pattern": r"^\d+( *- *\d+)?$"}
    return scalar(f"a whole number from {low} to {high:,}, or a span such as {low}-{10 * low}", parse, "string", json)


def numbers_in(span_text: str) -> range:
    """The numbers that a stored `span` covers."""
    ends = span_text.split("-")
    return range(int(ends[0]), int(ends[-1]) + 1)


def text(expected: str = "text", pattern: str = ".*") -> Kind:
    """Text exactly as given. A number or a date counts as the text that spells it."""

    def convert(given: object, _: Place) -> str:
        if given is None or isinstance(given, Mapping | list | tuple) or not re.fullmatch(pattern, str(given), re.S):
            raise ValueError(given)
        return str(given)

    return Kind(expected, convert, {"not": {"type": ["object", "array"]}}, "string")


def one_or_more(item: Kind) -> Kind:
    """One value or a list of values. It is always read as a list."""

    def convert(given: object, place: Place) -> list[Any]:
        is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        items = list(given) if is_list else [given]  # type: ignore[call-overload]
        return [item.read(value, place / i) for i, value in enumerate(items or [None])]

    json = {"anyOf": [item.json, {"type": "array", "items": item.json, "minItems": 1}]}
    return Kind(f"{item.expected}, or a list of them", convert, json, keys=item.keys)


def _parse_number(text: str, low: float, high: float) -> float:
    if not low <= (number := float(text)) <= high:
        raise ValueError(text)
    return number


def _parse_switch(text: str) -> bool:
    if text not in _SWITCH_WORDS:
        raise ValueError(text)
    return _SWITCH_WORDS[text]


SWITCH = scalar("true or false", _parse_switch, "bool", {"type": "boolean"})
TEXT = text()
