"""Declares `analysis: motifs`, checks its configurations, and plans their jobs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stmotif_spark.analyses.motifs import keys, tables
from stmotif_spark.analyses.motifs.encoding import Encoding, encode
from stmotif_spark.analyses.motifs.estimate import estimate_rows
from stmotif_spark.analyses.motifs.family import Family, block_of, preparation_of
from stmotif_spark.analyses.motifs.jobs import FamilyJob, SurrogateJob
from stmotif_spark.analyses.motifs.kernels.alphabet import choose_alphabet, error_curve
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import DATED_CYCLES, Preparation
from stmotif_spark.engine.analysis import Analysis, Facts, KeyValues, Skip
from stmotif_spark.engine.jobs import Config, Job, Plan
from stmotif_spark.errors import UserError

if TYPE_CHECKING:
    from stmotif_spark.analyses.motifs.results import MotifResults
    from stmotif_spark.store.reader import Store


class Motifs(Analysis[Dataset, "MotifResults"]):
    name, id_prefix, is_default = "motifs", "c", True
    input_type = FIELD
    keys, options = keys.GRID_KEYS, keys.OPTIONS
    derived, totals, tables = tables.DERIVED, tables.TOTALS, tables.TABLES
    headline, detail_table = "reported_words", "occurrences"

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        tb, *space = block_of(values)
        is_projection = values["finder"] == "projection"
        for cannot_apply, reason in (
            (values["kappa"] > values["sigma"], "κ > σ"),
            (values["kappa"] > math.prod(space), "κ > series in a block"),
            (values["word"] > tb and values["edges"] == "cut", "word > times in a block"),
            (is_projection and (values["positions"] or 0) > values["word"], "positions > word"),
            (values["finder"] == "profile" and values["word"] < 3, "`finder: profile` needs a word of 3 or more"),
            (values["rules"] == "stmotif" and len(space) > 1, "`rules: stmotif` has no cubes"),
            (values["rules"] == "stmotif" and values["finder"] == "profile", "`rules: stmotif` groups words only"),
        ):
            if cannot_apply:
                raise Skip(reason)
        return values | {
            "tb": tb,
            "sb": math.prod(space),
            "positions": (values["positions"] or math.ceil(2 * values["word"] / 3)) if is_projection else None,
            "surrogates": options["surrogates"] or None,
            "seed": options["seed"] if is_projection or options["surrogates"] else None,
        }

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        for block in dict.fromkeys(values["block"] for values in configs):
            _check_block(block, data)
        for anomaly in dict.fromkeys(values["anomaly"] for values in configs if values["anomaly"] != "none"):
            _check_anomaly(anomaly, data)
        chosen = {}
        automatic = ((preparation_of(v), v["breakpoints"]) for v in configs if v["alphabet"] == "auto")
        for preparation, breakpoints in dict.fromkeys(automatic):
            errors = error_curve(partial(preparation.chunks, data), breakpoints)
            chosen[preparation, breakpoints] = alphabet = choose_alphabet(errors)
            curve = {**asdict(preparation), "breakpoints": breakpoints, "alphabet": alphabet, "errors": errors.tolist()}
            facts.setdefault("alphabets", []).append(curve)
        return [
            v | {"alphabet": chosen[preparation_of(v), v["breakpoints"]]} if v["alphabet"] == "auto" else v
            for v in configs
        ]

    def detail_limit(self, options: Mapping[str, Any]) -> float:
        return float({"all": math.inf, "none": 0}.get(options["occurrences"], options["occurrences"]))

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        families = Family.all_of(configs, data)
        arrays: dict[str, Array] = {}
        notes = [f"`alphabet: auto` chose {curve['alphabet']}." for curve in facts.get("alphabets", ())]
        for encoding, cuts, letters in encode(data, (family.encoding for family in families)):
            arrays[repr(encoding)] = letters
            if len(cuts) + 1 < encoding.alphabet:
                notes.append(f"Equal values leave alphabet {encoding.alphabet} with {len(cuts) + 1} letters.")
        for preparation in {f.encoding.preparation for f in families if f.needs_p_values or f.finder == "profile"}:
            arrays[repr(preparation)] = preparation.whole(data)
        if not all(family.blocks.total for family in families):
            notes.append("Some blocks do not fit in the data even once, so their configurations find nothing.")
        if any(family.blocks.total == 1 for family in families):
            notes.append("Some blocks hold all the data, so no place stands out in them and every excess is 0.")
        return Plan(list(_jobs(families)), arrays, partial(estimate_rows, families, arrays), list(dict.fromkeys(notes)))

    def warm_up(self, configs: Sequence[Config]) -> tuple[Mapping[str, Any], Array]:
        used = {name: sorted({config[name] for config in configs}) for name in ("rules", "finder")}
        grid = {"alphabet": 2, "word": 3, "block": "8x2", "sigma": 2, "kappa": 1, **used}
        return grid, np.random.default_rng(0).normal(size=(64, 8))

    def results(self, store: Store) -> MotifResults:
        from stmotif_spark.analyses.motifs.results import MotifResults
        from stmotif_spark.analyses.motifs.view import MotifsView

        return MotifResults(MotifsView(self, store))

    def starter_grid(self, data: Dataset) -> str:
        from stmotif_spark.analyses.motifs.starter import starter_grid

        return starter_grid(data)


def _jobs(families: Sequence[Family]) -> Iterator[Job]:
    """Families that need p-values wait for one job that makes the surrogates of their encoding."""
    tested: dict[Encoding, list[Family]] = {}
    for family in families:
        if family.needs_p_values:
            tested.setdefault(family.encoding, []).append(family)
        else:
            yield FamilyJob(family)
    yield from map(SurrogateJob, tested.values())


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
