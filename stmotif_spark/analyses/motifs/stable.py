"""Findings that recur across a sweep, whatever the word, block or thresholds that found them.

1. The candidates are each configuration's best shapes and spells by excess (the table `best`). The *likeness* of two
   is the cells that they share, over the geometric mean of their sizes.
2. A candidate is *typical* by the sum, over configurations, of its likeness to the most alike there. The most
   typical starts a finding. In that order, each later one joins the finding whose *reach* holds most of its cells, if
   that is at least half, and otherwise starts its own. A finding's reach is all within a word's length, in time, of
   its members that are at least half as typical as the first.
3. A finding's support is the share of configurations with a member. It is shown by the member of greatest excess,
   discounted by the fourth power of its share within reach: a group that strays into other findings shows none well.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stmotif_spark.analyses.motifs.listing import MotifsView
from stmotif_spark.arrays import Array, run_indices
from stmotif_spark.errors import UserError
from stmotif_spark.report.coverage import coverage
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import Row, View

_COLUMNS = ("support", "motif", "occurrences", "excess", "p_value", "best configuration")
_IDENTITY = [
    "motif",
    "length",
    "occurrences",
    "blocks",
    "proximity",
    "series_min",
    "series_max",
    "time_min",
    "time_max",
]
_CELLS = 6_000_000  # of all candidates together; beyond it, a fixed sample of the series stands for all
_STRIPS = 6
_CONFIGS = 1_000
_CANDIDATES = 6_000  # beyond it, each configuration offers fewer of its best


def stable_findings(view: MotifsView, configs: Sequence[Row], n: int) -> Any:
    kept = view.store.kept()
    # Configurations that differ only in `surrogates` have the same groups. The best tested stands for them all.
    alike = {
        (view.describe(config), config["seed"] if config["finder"] == "projection" else None): config
        for config in sorted(configs, key=lambda config: config["surrogates"] or 0)
        if kept[config["config_id"]]
    }
    if not (by_id := {config["config_id"]: config for config in alike.values()}):
        raise UserError(
            "stable motifs are found from occurrences, and none are stored. Run again with `occurrences: 10`."
        )
    among = f"{len(by_id):,} configurations"
    if len(by_id) > _CONFIGS:  # ids are hashes, so the first are a fair sample
        by_id, among = dict(sorted(by_id.items())[:_CONFIGS]), f"a sample of {_CONFIGS:,} of the {among}"
    groups = _candidates(view, by_id, kept)
    distinct = groups.drop_duplicates("distinct")
    cells, near = _cells(view, distinct)
    finding, inside = _gather(cells, near, _typicality(cells, groups))
    groups["finding"], groups["merit"] = finding[groups["distinct"]], groups["excess"] * inside[groups["distinct"]] ** 4
    groups["support"] = groups.groupby("finding")["config_id"].transform("nunique") / len(by_id)
    best = groups.sort_values(["support", "merit"], ascending=False, kind="stable").drop_duplicates("finding")[:n]
    best = view.named(best.drop(columns=["distinct", "finding", "merit", "place"])).reset_index(drop=True)
    rows = [(by_id[name], best[i : i + 1].reset_index(drop=True)) for i, name in enumerate(best["config_id"])]
    boxes = [
        np.zeros((0, len(view.store.shape), 2), int),
        *(view.boxes(c, row, view.members(c, row)) for c, row in rows),
    ]
    best["best configuration"] = [view.describe(config) for config, _ in rows]
    best["list"] = f"Stable motifs, by the share of {among} that find them"
    return pd.concat([best, view.labels.extents(np.concatenate(boxes))], axis=1)


def stable_sheets(view: View, findings: Any) -> list[Sheet]:
    return view.sheets(findings.assign(support=findings["support"].map("{:.0%}".format)), _COLUMNS)


def _candidates(view: View, configs: dict[str, Row], kept: dict[str, float]) -> Any:
    """By falling excess. Most groups recur unchanged under other σ and κ, and those share a `distinct` number."""
    groups = view.store.frame("best", configs)
    groups["place"] = groups.groupby(["config_id", groups["entropy"] > 0]).cumcount()
    groups["length"] = groups["config_id"].map({name: c["word"] * c["paa"] for name, c in configs.items()}).astype(int)
    groups = groups[(groups["place"] < groups["config_id"].map(kept).astype(float)) & (groups["excess"] > 0)]
    places = groups.groupby(_IDENTITY)["place"].min().sort_values()
    if len(places) > _CANDIDATES:
        groups = groups[groups["place"] < max(places.iloc[_CANDIDATES], 1)]
    groups = groups.sort_values(["excess", "config_id", "rank"], ascending=[False, True, True])
    return groups.assign(distinct=groups.groupby(_IDENTITY, sort=False).ngroup())


def _cells(view: View, groups: Any) -> tuple[sparse.csr_array, sparse.csr_array]:
    """What each group covers, and what is within its length of that."""
    times, series = view.store.shape[0], math.prod(view.store.shape[1:])
    share = _CELLS / max((groups["occurrences"].astype(float) * groups["length"]).sum(), 1)
    sampled = np.random.default_rng(0).random(series) < max(share, 30 / series)
    place = np.cumsum(sampled) - 1
    wanted = {name: (own["rank"].to_numpy(), own["distinct"].to_numpy()) for name, own in groups.groupby("config_id")}
    owners, starts = [np.zeros(0, int)], [np.zeros(0, int)]
    for name, piece in view.store.pieces("occurrences", wanted, ["rank", "series", "time"]):
        ranks, own, time = (column.to_numpy() for column in piece.columns)
        firsts, stops = (np.searchsorted(ranks, wanted[name][0], side) for side in ("left", "right"))  # ranks rise
        rows = run_indices(firsts, stops - firsts)
        keep = sampled[own[rows]]
        owners.append(np.repeat(wanted[name][1], stops - firsts)[keep])
        starts.append(place[own[rows[keep]]] * times + time[rows[keep]])
    owner, start = np.concatenate(owners), np.concatenate(starts)
    length, shape = groups["length"].to_numpy()[owner], (len(groups), int(sampled.sum()) * times)
    before, after = np.minimum(length, start % times), np.minimum(2 * length, times - start % times)
    return coverage(owner, start, length, shape), coverage(owner, start - before, before + after, shape)


def _typicality(cells: sparse.csr_array, groups: Any) -> Array:
    """From 0 to 1: the mean over configurations."""
    unit = sparse.diags_array(np.maximum(np.diff(cells.indptr), 1).astype(np.float32) ** -0.5) @ cells
    likeness = np.zeros((unit.shape[0],) * 2, np.float32)

    def fill(start: int, stop: int) -> None:
        block = (unit[start:] @ unit[start:stop].T).toarray()
        likeness[start:, start:stop], likeness[start:stop, start:] = block, block.T

    with ThreadPoolExecutor() as pool:  # strips of about equal work
        cuts = np.searchsorted(unit.indptr, np.linspace(0, unit.nnz, _STRIPS + 1)[:-1])
        list(pool.map(fill, cuts, [*cuts[1:], unit.shape[0]]))
    return np.asarray(
        np.mean([likeness[own].max(axis=0) for _, own in groups.groupby("config_id")["distinct"]] or [[]], axis=0)
    )


def _gather(cells: sparse.csr_array, near: sparse.csr_array, typicality: Array) -> tuple[Array, Array]:
    """Each candidate's finding, and the share of its cells within that finding's reach."""
    reach = np.zeros(cells.shape[1], np.int32)  # the finding that first reached each cell, from 1
    finding, inside, founders = np.zeros(len(typicality), int), np.ones(len(typicality)), [0.0]
    for i in np.argsort(-np.round(typicality, 5), kind="stable"):
        own = reach[cells.indices[cells.indptr[i] : cells.indptr[i + 1]]]
        held = np.bincount(own[own > 0], minlength=1)
        if 2 * held.max() >= max(len(own), 1):
            finding[i], inside[i] = held.argmax(), held.max() / len(own)
        else:
            finding[i] = len(founders)
            founders.append(typicality[i])
        if typicality[i] >= founders[finding[i]] / 2:
            around = near.indices[near.indptr[i] : near.indptr[i + 1]]
            reach[around[reach[around] == 0]] = finding[i]
    return finding, inside
