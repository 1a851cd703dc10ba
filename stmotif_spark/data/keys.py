"""The grid keys that every analysis of one field has: which variable, and how its values are prepared."""

import re

from stmotif_spark.data.cycles import DATED_CYCLES
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import SWITCH, choice, parse_whole, scalar, text


def _parse_cycles(written: str) -> str:
    if written == "none":
        return written
    cycles = [part if part in DATED_CYCLES else str(parse_whole(part, 1)) for part in re.split(r"\s*\+\s*", written)]
    return "+".join(dict.fromkeys(cycles))


_CYCLES = scalar(
    "none, day, week, month, year or a whole number from 1; or several, as year+day",
    _parse_cycles,
    "string",
    {"type": ["integer", "string"], "minimum": 1, "pattern": r"^(none|((day|week|month|year|\d+)( *\+ *|$))+)$"},
)

VARIABLE = Key(
    "variable",
    text("a name"),
    "Which of the input's variables or `fields` to analyse",
    None,
    details="By default, each in turn.",
)
FIELD_KEYS = (
    VARIABLE,
    Key(
        "difference",
        choice("none", "space"),
        "Subtract each series from the next",
        "none",
        implied="none",
        details="It works along the last space axis, whose last series becomes missing.",
    ),
    Key("detrend", SWITCH, "Subtract each series' least-squares line", False, implied=False),
    Key(
        "anomaly",
        _CYCLES,
        "Remove each series' cycle",
        "none",
        implied="none",
        details="`day`, `week`, `month` or N subtracts its mean for that time of day, time of week, calendar month, or "
        "position mod N. `year` subtracts its least-squares fit of a mean and three harmonics of the year, which "
        "leaves no step between months.",
    ),
    Key(
        "equalize",
        SWITCH,
        "Even out each series' variance over the cycle of `anomaly`",
        False,
        implied=False,
        details="The series keeps its overall variance, and so its units.",
    ),
    Key(
        "normalize",
        choice("global", "series"),
        "With `series`, z-score each series alone",
        "global",
        implied="global",
        details="A constant series then counts as missing.",
    ),
)
