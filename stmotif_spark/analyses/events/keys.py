"""The keys of `analysis: events`."""

import math

from stmotif_spark.data.keys import FIELD_KEYS
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import SWITCH, choice, scalar, whole

DEFAULT_LEVELS = {"above": "95%", "below": "5%"}


def _parse_level(text: str) -> str:
    number, is_percentile = float(text.removesuffix("%")) + 0.0, text.endswith("%")
    if not math.isfinite(number) or (is_percentile and not 0 <= number <= 100):
        raise ValueError(text)
    return repr(number).removesuffix(".0") + "%" * is_percentile


_LEVEL = scalar(
    "a value in the prepared data's units, or a percentile such as 95%",
    _parse_level,
    "string",
    {"type": ["string", "number"], "pattern": r"^[-+.\deE]+ *%?$"},
)

GRID_KEYS = (
    Key(
        "method",
        choice("shape", "level"),
        "Track a shape from series to series, or connect the cells beyond a level",
        None,
        details="By default `level` if `above` or `below` is given, and otherwise `shape`.",
    ),
    Key(
        "longest",
        whole(3, 4096),
        "The most samples in a shape",
        None,
        details="By default it is [chosen from the data](events.md#shapes).",
    ),
    Key("lag", whole(0, 1000), "The most samples by which a shape's time differs between neighbours", 2),
    Key(
        "above",
        _LEVEL,
        "The level that high events exceed",
        None,
        details="With neither this nor `below`, the levels are 95% and 5%.",
    ),
    Key("below", _LEVEL, "The level that low events fall under", None),
    Key(
        "split",
        SWITCH,
        "Part an event beyond a level where it narrows between two wide times",
        False,
        details="It tells the morning's jam from the evening's, where one bottleneck lasts all day.",
    ),
    *FIELD_KEYS,
)

OPTIONS = (
    Key(
        "surrogates",
        whole(0, 100_000),
        "The number of noise fields that `p_value` is measured against",
        19,
        details="See [significance](events.md#significance).",
    ),
    Key("seed", whole(0, 2**31 - 1), "The seed of the surrogates", 0),
)
