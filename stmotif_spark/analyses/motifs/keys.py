"""The keys of `analysis: motifs`."""

import math
import re

from stmotif_spark.data.keys import FIELD_KEYS
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import choice, parse_whole, real, scalar, whole


def _parse_block(text: str) -> str:
    sizes = [parse_whole(part, 1) for part in re.split(r"\s*[x×*]\s*", text)]
    if len(sizes) not in (2, 3) or math.prod(sizes[1:]) >= 2**31:
        raise ValueError(text)
    return "x".join(map(str, sizes))


def _parse_breakpoints(text: str) -> str:
    if text in BREAKPOINT_RULES:
        return text
    cuts = sorted({float(part) + 0.0 for part in text.split("|")})
    if len(cuts) > 25 or not all(map(math.isfinite, cuts)):
        raise ValueError(text)
    return "|".join(repr(cut).removesuffix(".0") for cut in cuts)


BREAKPOINT_RULES = ("quantile", "gaussian", "floor")
_BREAKPOINTS = scalar(
    "quantile, gaussian, floor, or up to 25 values such as 35|55",
    _parse_breakpoints,
    "string",
    {"type": ["string", "number"], "pattern": r"^(quantile|gaussian|floor|[-+.\deE| ]+)$"},
)
_BLOCK = scalar(
    "times × series such as 20x20, or for a cube times × x × y such as 20x8x8",
    _parse_block,
    "string",
    {"type": "string", "pattern": r"^\d+( *[xX×] *\d+){1,2}$"},
)

GRID_KEYS = (
    Key(
        "alphabet",
        whole(2, 26, words=("auto",)),
        "The number of letters that values are cut into",
        None,
        details="It is required, unless `breakpoints` are values. "
        "`auto` applies [the paper's rule](method.md#choosing-the-alphabet).",
    ),
    Key("word", whole(1, 32), "The letters in a motif"),
    Key("block", _BLOCK, "The neighbourhood in which occurrences are counted"),
    Key("sigma", whole(1), "σ: the fewest occurrences in a block"),
    Key("kappa", whole(1), "κ: the fewest series of a block that hold an occurrence"),
    Key(
        "rules",
        choice("paper", "stmotif"),
        "Follow the paper's text, or the program behind its tables",
        "paper",
        implied="paper",
        details="See [the two rule sets](method.md#two-rule-sets).",
    ),
    Key(
        "breakpoints",
        _BREAKPOINTS,
        "Where one letter ends and the next begins",
        "quantile",
        implied="quantile",
        details="With `floor` the minimum alone is `a`, and the other letters are quantiles of the rest. Values are "
        "in the units of the prepared data, set the alphabet, and each belongs to the letter below it.",
    ),
    *FIELD_KEYS,
    Key(
        "paa",
        whole(1),
        "The samples that are averaged into one letter",
        1,
        implied=1,
        details="The mean is of those present, and a short tail is dropped. Stored times still count samples.",
    ),
    Key(
        "edges",
        choice("cut", "span"),
        "Whether a window may run past the end of its block",
        "cut",
        implied="cut",
        details="With `span` it may, and it belongs to the block of its first letter.",
    ),
    Key(
        "finder",
        choice("sax", "projection", "profile"),
        "What makes two windows the same motif",
        "sax",
        implied="sax",
        details="See [the finders](method.md#finders).",
    ),
    Key(
        "positions",
        whole(1, 32),
        "The letters that must agree; by default two thirds of the word",
        None,
        only=("finder", ("projection",)),
    ),
    Key(
        "correlation",
        real(0.01, 1),
        "The least correlation with a motif's centre",
        0.8,
        implied=0.8,
        only=("finder", ("profile",)),
    ),
)

OPTIONS = (
    Key(
        "occurrences",
        whole(0, words=("all", "none")),
        "Store the occurrences of only this many of each configuration's best shapes, and as many spells",
        "all",
    ),
    Key(
        "surrogates",
        whole(0, 100_000),
        "The number of noise fields that `p_value` is measured against",
        0,
        details="See [significance](method.md#significance).",
    ),
    Key(
        "p_values",
        choice("configuration", "sweep"),
        "Whether a p-value allows for all the groups of its configuration, or for those of the whole sweep",
        "configuration",
        details="With `sweep`, a changed grid gives new p-values, so all of it is computed again.",
    ),
    Key("seed", whole(0, 2**31 - 1), "The seed of the surrogates and of the projections", 0, implied=0),
)
