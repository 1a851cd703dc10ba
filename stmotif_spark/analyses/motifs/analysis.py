"""Declares `analysis: motifs`, checks its configurations, and plans their jobs."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from stmotif_spark.analyses.motifs import keys, tables
from stmotif_spark.analyses.motifs.encoding import Encoding, encode, forced_cut
from stmotif_spark.analyses.motifs.estimate import estimate_rows
from stmotif_spark.analyses.motifs.family import Family, block_of
from stmotif_spark.analyses.motifs.jobs import FamilyJob, SurrogateJob
from stmotif_spark.analyses.motifs.kernels.alphabet import choose_alphabet, error_curve
from stmotif_spark.analyses.motifs.kernels.cuts import find_cuts
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.data.probes import check_windows_fit, sample_series
from stmotif_spark.engine.analysis import Analysis, Facts, Fix, KeyValues, Skip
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
    fixes = (
        Fix(
            "Surrogates were too rough where data has gaps, ties or drifts, so p-values were too small.",
            lambda values: bool(values["surrogates"]),
            "tested_with",
        ),
        Fix("Data of two values could become one letter.", lambda values: bool(values["forced_cut"]), "forced_cut"),
    )

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        if values["breakpoints"] not in keys.BREAKPOINT_RULES:
            values = values | {"alphabet": values["breakpoints"].count("|") + 2}
        elif values["alphabet"] is None:
            raise UserError(
                f"the grid needs `alphabet`: {self.keys[0].kind.expected}. Or give `breakpoints` as values."
            )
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
            "tested_with": None,
            "forced_cut": None,
        }

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Dataset, base: Path, facts: Facts
    ) -> list[KeyValues]:
        for block in dict.fromkeys(values["block"] for values in configs):
            _check_block(block, data)
        for preparation in dict.fromkeys(map(Preparation.of, configs)):
            preparation.check(data, data.name)
        shortest = min(configs, key=lambda values: values["word"] * values["paa"])
        check_windows_fit(data, shortest["paa"], shortest["word"])
        chosen = {}
        automatic = ((Preparation.of(v), v["breakpoints"]) for v in configs if v["alphabet"] == "auto")
        for preparation, breakpoints in dict.fromkeys(automatic):
            errors = error_curve(partial(preparation.chunks, data), breakpoints)
            chosen[preparation, breakpoints] = alphabet = choose_alphabet(errors)
            curve = {**asdict(preparation), "breakpoints": breakpoints, "alphabet": alphabet, "errors": errors.tolist()}
            facts.setdefault("alphabets", []).append(curve)
        configs = [
            v | {"alphabet": chosen[Preparation.of(v), v["breakpoints"]]} if v["alphabet"] == "auto" else v
            for v in configs
        ]
        configs = _mark_forced_cuts(configs, data)
        if options["surrogates"] and options["p_values"] == "sweep":
            by_id = {self.config_id(values): values for values in configs}
            digest = hashlib.sha256(" ".join(sorted(by_id)).encode()).hexdigest()[:12]
            configs = [values | {"tested_with": digest} for values in by_id.values()]
            facts.setdefault("tested", []).append({"digest": digest, "configs": configs})
        return configs

    def detail_limit(self, options: Mapping[str, Any]) -> float:
        return float({"all": math.inf, "none": 0}.get(options["occurrences"], options["occurrences"]))

    def plan(self, configs: Sequence[Config], data: Dataset, facts: Facts) -> Plan:
        families = Family.all_of(configs, data)
        tested = [family for family in families if family.needs_p_values]
        compared = self._compared(tested[0].configs[0]["tested_with"], data, facts) if tested else []
        arrays, cuts, notes = _encode(families + compared, data)
        notes[:0] = [f"`alphabet: auto` chose {curve['alphabet']}." for curve in facts.get("alphabets", ())]
        searched = compared or tested
        for preparation in {
            f.encoding.preparation for f in (*searched, *(f for f in families if f.finder == "profile"))
        }:
            arrays[repr(preparation)] = preparation.whole(data)
        for preparation in {family.encoding.preparation for family in searched}:
            same = [family for family in searched if family.encoding.preparation == preparation]
            arrays |= _null_arrays(same, arrays[repr(preparation)], data, cuts)
        jobs: list[Job] = [FamilyJob(family) for family in families if not family.needs_p_values]
        jobs += [SurrogateJob(tested, compared)] if compared else map(SurrogateJob, _by_preparation(tested))
        return Plan(jobs, arrays, partial(estimate_rows, families, arrays), [*notes, *_block_notes(families)])

    def _compared(self, digest: str | None, data: Dataset, facts: Facts) -> list[Family]:
        """With `p_values: sweep`, the families of all the configurations that the p-values allow for."""
        found = [values for fact in facts.get("tested", ()) if fact["digest"] == digest for values in fact["configs"]]
        configs = [Config(self.config_id(values), values) for values in map(self.with_revision, found)]
        return Family.all_of(configs, data) if configs else []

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


def _encode(families: Sequence[Family], data: Dataset) -> tuple[dict[str, Array], dict[Encoding, Array], list[str]]:
    """The plan's arrays of letters, each encoding's cuts, and notes."""
    arrays, all_cuts, notes = {}, {}, []
    for encoding, cuts, letters in encode(data, (family.encoding for family in families)):
        arrays[repr(encoding)], all_cuts[encoding] = letters, cuts
        if len(cuts) + 1 < encoding.alphabet:
            notes.append(f"Equal values leave alphabet {encoding.alphabet} with {len(cuts) + 1} letters.")
    return arrays, all_cuts, notes


def _null_arrays(
    families: Sequence[Family], values: Array, data: Dataset, cuts: Mapping[Encoding, Array]
) -> dict[str, Array]:
    """What `significance.py` makes surrogates from, for families of one preparation."""
    from stmotif_spark.kernels.surrogates import null_model, ranks_of_thresholds

    name, model = repr(families[0].encoding.preparation), null_model(values, data.shape[1:])
    arrays = {f"{f.encoding!r} ranks": ranks_of_thresholds(model, cuts[f.encoding]) for f in families}
    return arrays | model.arrays(name, with_values=any(family.finder == "profile" for family in families))


def _by_preparation(families: Sequence[Family]) -> list[list[Family]]:
    groups: dict[Preparation, list[Family]] = {}
    for family in families:
        groups.setdefault(family.encoding.preparation, []).append(family)
    return list(groups.values())


def _mark_forced_cuts(configs: list[KeyValues], data: Dataset) -> list[KeyValues]:
    """Mark those whose quantiles leave no cut, so that their ids differ from those of results with one letter."""
    alphabets: dict[Preparation, set[int]] = {}
    for values in (values for values in configs if values["breakpoints"] == "quantile"):
        alphabets.setdefault(Preparation.of(values), set()).add(values["alphabet"])
    forced = set()
    for preparation, sizes in alphabets.items():
        sample, chunks = sample_series(data, preparation, 16)[:, :100_000], partial(preparation.chunks, data)
        sample = sample[~np.isnan(sample)]
        # It takes half the values at the two extremes, and a sample rules that out for most data at little cost.
        if (
            len(sample)
            and np.mean((sample == sample.min()) | (sample == sample.max())) > 0.2
            and len(forced_cut(chunks))
        ):
            all_cuts = zip(sizes, find_cuts(chunks, list(sizes), "quantile"), strict=True)
            forced |= {(preparation, "quantile", size) for size, cuts in all_cuts if not len(cuts)}
    if not forced:
        return configs
    return [v | {"forced_cut": (Preparation.of(v), v["breakpoints"], v["alphabet"]) in forced or None} for v in configs]


def _block_notes(families: Sequence[Family]) -> Iterator[str]:
    if not all(family.blocks.total for family in families):
        yield "Some blocks do not fit in the data even once, so their configurations find nothing."
    if any(family.blocks.total == 1 for family in families):
        yield "Some blocks hold all the data, so no place stands out in them and every excess is 0."
    for family in families:
        kappa, block = max(config["kappa"] for config in family.configs), family.configs[0]["block"]
        if family.blocks.total and (count := family.blocks.series_in_blocks_below(kappa)):
            yield (
                f"With `block: {block}`, the last {count:,} series can be in no motif at `kappa: {kappa}`, as they are "
                "too few to fill a block. A block whose side divides the series more evenly takes them in."
            )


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
