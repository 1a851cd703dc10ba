"""`analysis: motifs`: its keys and tables, and its plan."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from stmotif_spark.analyses.motifs.estimate import estimate_rows
from stmotif_spark.analyses.motifs.family import TOTALS, Family, Surrogates, block_of, preparation_of
from stmotif_spark.analyses.motifs.kernels.alphabet import choose_alphabet, error_curve
from stmotif_spark.analyses.motifs.kernels.letters import Encoding, encode
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import DATED_CYCLES, Preparation
from stmotif_spark.engine.analysis import Analysis, Config, Plan, Point, Skip
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import SIZES, Key, choice, real, whole
from stmotif_spark.store.tables import Schema

_GROUP = {
    "rank": "int32",
    "motif": "string",
    "occurrences": "int32",
    "blocks": "int32",
    "entropy": "float64",
    "proximity": "float64",
    "score": "float64",
    "excess": "float64",
    "series_min": "int32",
    "series_max": "int32",
    "time_min": "int32",
    "time_max": "int32",
    "p_value": "float64?",
}


class Motifs(Analysis):
    name, letter, headline = "motifs", "c", "reported_words"
    keys = (
        Key("alphabet", whole(2, 26, words=("auto",)), "Letters that values are cut into"),
        Key("word", whole(1, 32), "Letters in a motif"),
        Key("block", SIZES, "The neighbourhood in which occurrences are counted"),
        Key("sigma", whole(1), "σ: the fewest occurrences in a block"),
        Key("kappa", whole(1), "κ: the fewest series of a block that hold one"),
        Key("rules", choice("paper", "stmotif"), "The paper's text, or the program behind its tables", "paper"),
        Key("breakpoints", choice("quantile", "gaussian", "floor"), "Where letters change", "quantile"),
        Key("difference", choice("none", "space"), "Take each series from the next", "none"),
        Key("anomaly", whole(1, words=("none", *DATED_CYCLES), column="string"), "Remove each series' cycle", "none"),
        Key("paa", whole(1), "Samples averaged into one letter", 1),
        Key("normalize", choice("global", "series"), "z-score all series together, or each alone", "global"),
        Key("edges", choice("cut", "span"), "Whether a window may run past its block", "cut"),
        Key("finder", choice("sax", "projection", "profile"), "What makes two windows the same motif", "sax"),
        Key(
            "positions",
            whole(1, 32),
            "Letters that must agree; by default two thirds of the word",
            None,
            ("finder", ("projection",)),
        ),
        Key("correlation", real(0.01, 1), "The least correlation with a motif's centre", 0.8, ("finder", ("profile",))),
    )
    options = (
        Key("occurrences", whole(0, words=("all", "none")), "Store those of so many best shapes and spells", "all"),
        Key("surrogates", whole(0, 100_000), "Noise fields behind `p_value`", 0),
        Key("seed", whole(0, 2**31 - 1), "Of surrogates and projections", 0),
    )
    derived: ClassVar[Schema] = {"tb": "int32", "sb": "int32", "surrogates": "int32", "seed": "int32"}
    totals = TOTALS
    tables: ClassVar[Mapping[str, Schema]] = {
        "motifs": _GROUP,
        "best": _GROUP,
        "occurrences": {"rank": "int32", "series": "int32", "time": "int32"},
    }

    def settle(self, point: Point, options: Mapping[str, Any]) -> Point:
        tb, *across = block_of(point)
        projected = point["finder"] == "projection"
        for applies, reason in (
            (point["kappa"] > point["sigma"], "κ > σ"),
            (point["kappa"] > math.prod(across), "κ > series in a block"),
            (point["word"] > tb and point["edges"] == "cut", "word > times in a block"),
            (projected and (point["positions"] or 0) > point["word"], "positions > word"),
            (point["finder"] == "profile" and point["word"] < 3, "`finder: profile` needs a word of 3 or more"),
            (point["rules"] == "stmotif" and len(across) > 1, "`rules: stmotif` has no cubes"),
            (point["rules"] == "stmotif" and point["finder"] == "profile", "`rules: stmotif` groups words only"),
        ):
            if applies:
                raise Skip(reason)
        return point | {
            "tb": tb,
            "sb": math.prod(across),
            "positions": (point["positions"] or math.ceil(2 * point["word"] / 3)) if projected else None,
            "surrogates": options["surrogates"] or None,
            "seed": options["seed"] if projected or options["surrogates"] else None,
        }

    def bind(
        self, points: list[Point], options: Mapping[str, Any], data: Dataset, base: Path, facts: dict[str, Any]
    ) -> list[Point]:
        for block in dict.fromkeys(point["block"] for point in points):
            _check_block(block, data)
        for anomaly in dict.fromkeys(point["anomaly"] for point in points if point["anomaly"] != "none"):
            _check_anomaly(anomaly, data)
        chosen = {}
        for key in dict.fromkeys((preparation_of(p), p["breakpoints"]) for p in points if p["alphabet"] == "auto"):
            errors = error_curve(partial(key[0].chunks, data), key[1])
            chosen[key] = choose_alphabet(errors)
            curve = {**asdict(key[0]), "breakpoints": key[1], "alphabet": chosen[key], "errors": errors.tolist()}
            facts.setdefault("alphabets", []).append(curve)
        return [
            p | {"alphabet": chosen[preparation_of(p), p["breakpoints"]]} if p["alphabet"] == "auto" else p
            for p in points
        ]

    def wanted(self, options: Mapping[str, Any]) -> float:
        return float({"all": math.inf, "none": 0}.get(options["occurrences"], options["occurrences"]))

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Mapping[str, Any]) -> Plan:
        families = Family.all_of(configs, data)
        arrays: dict[str, Array] = {}
        notes = [f"`alphabet: auto` chose {curve['alphabet']}." for curve in facts.get("alphabets", ())]
        for encoding, cuts, letters in encode(data, (family.encoding for family in families)):
            arrays[repr(encoding)] = letters
            if len(cuts) + 1 < encoding.alphabet:
                notes.append(f"Equal values leave alphabet {encoding.alphabet} with {len(cuts) + 1} letters.")
        if not all(family.blocks.total for family in families):
            notes.append("Some blocks do not fit in the data even once, so their configurations find nothing.")
        if any(family.blocks.total == 1 for family in families):
            notes.append("Some blocks hold all the data, so no place stands out in them and every excess is 0.")
        tested: dict[Encoding, list[Family]] = {}
        for family in families:
            if family.is_tested:
                tested.setdefault(family.encoding, []).append(family)
        for preparation in {f.encoding.preparation for f in families if f.is_tested or f.finder == "profile"}:
            arrays[repr(preparation)] = preparation.whole(data)
        prelude = [Surrogates(own) for own in tested.values()]
        return Plan(families, arrays, partial(estimate_rows, families, arrays), prelude, list(dict.fromkeys(notes)))

    def sample(self, configs: Sequence[Config]) -> Mapping[str, Any]:
        used = {name: sorted({config[name] for config in configs}) for name in ("rules", "finder")}
        return {"alphabet": 2, "word": 3, "block": "8x2", "sigma": 2, "kappa": 1, **used}


def _check_block(block: str, data: Dataset) -> None:
    tb, first, *second = block.split("x")
    if len(data.space) == 2 and not second:
        axis = data.space[0]
        raise UserError(
            f"`block: {block}` has two parts, and the data is a cube ({data!r}). Either give the block three parts, "
            f"such as {tb}x8x8, or take one line with `select: {{{axis.name}: {axis.labels()[len(axis) // 2]}}}` "
            "under `input`."
        )
    if len(data.space) == 1 and second:
        raise UserError(
            f"`block: {block}` is for a cube, and the data has one space axis ({data!r}). Write {tb}x{first}."
        )


def _check_anomaly(anomaly: str, data: Dataset) -> None:
    if anomaly in DATED_CYCLES and data.calendar is None:
        raise UserError(
            f"`anomaly: {anomaly}` needs dates, and {data.name} has none. Give the cycle's length, such as "
            "`anomaly: 12`."
        )
    if anomaly != "year" and len(np.unique(Preparation(anomaly=anomaly).phases(data))) == data.shape[0]:
        raise UserError(
            f"`anomaly: {anomaly}` would make every value 0, as its cycle does not repeat in {data.shape[0]:,} times. "
            "Leave it out, or give a shorter cycle."
        )
