"""Finds what recurs across a sweep, whichever word, block or thresholds found it.

1. The *candidates* are each configuration's best shapes and spells by excess (the table `best`). The *similarity* of
   two is the number of cells that they share, over the geometric mean of their sizes.
2. A candidate's *typicality* is the mean, over configurations, of its similarity to the most similar candidate there.
3. The most typical candidate starts a finding. In order of typicality, each later one joins the finding whose
   *territory* holds most of its cells, if that is at least half of them, and otherwise starts a new finding. A
   finding's territory is every cell within a word's length, in time, of a member at least half as typical as its first.
   Shapes, and low, middling and high spells, each have territories of their own, so a warm spell never absorbs the
   cold one that follows it.
4. A finding's *support* is the share of configurations with a member. It is shown by its member of greatest excess,
   weighted by the fourth power of that member's share inside the territory, since a group that strays into other
   findings shows none of them well.
5. A spell that is in the same series as that group, but at other times, is another event, which some coarse block
   joined to this one. Such spells go through steps 3 and 4 again. A shape there is more likely the event's other phase.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import sparse

from stmotif_spark.arrays import Array, run_indices
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.report.coverage import coverage
from stmotif_spark.report.field_view import FieldView

# Groups of different configurations that agree in these columns are taken to be the same group.
_IDENTITY = "motif length occurrences blocks proximity series_min series_max time_min time_max".split()  # noqa: SIM905
_MAX_CELLS = 2_500_000  # of all candidates together. Beyond that, a fixed sample of the series is used
_MAX_CONFIGS = 1_000  # beyond that, a fixed sample of them is used
_MAX_CANDIDATES = 6_000  # beyond that, each configuration offers fewer of its best
_STRIPS = 6  # of the similarity matrix, which threads compute


def stable_groups(view: FieldView, configs: Sequence[Row], n: int) -> tuple[pd.DataFrame, str]:
    """The groups that show the `n` best-supported shapes and spells, and in words the configurations that counted."""
    stored = view.store.detail_limits("occurrences")
    limits = {config["config_id"]: stored.get(config["config_id"], math.inf) for config in configs}
    # Configurations that differ only in `surrogates` have the same groups. The one with the most stands for them all.
    distinct_configs = {
        (view.describe(config), config["seed"] if config["finder"] == "projection" else None): config
        for config in sorted(configs, key=lambda config: config["surrogates"] or 0)
        if limits[config["config_id"]]
    }
    if not (by_id := {config["config_id"]: config for config in distinct_configs.values()}):
        raise UserError(
            "stable motifs are found from occurrences, and none are stored. Run again with `occurrences: 10`."
        )
    among = f"{len(by_id):,} configurations"
    if len(by_id) > _MAX_CONFIGS:  # ids are hashes, so the lowest are a fair sample
        by_id, among = dict(sorted(by_id.items())[:_MAX_CONFIGS]), f"a sample of {_MAX_CONFIGS:,} of the {among}"
    groups = _candidates(view, by_id, limits)
    distinct = groups.drop_duplicates("distinct")
    cells, surroundings = _covered_cells(view, distinct)
    typicality, classes, excess = _typicality(cells, groups), _classes(distinct, by_id), distinct["excess"].to_numpy()
    finding, weight, left = np.zeros(len(distinct), int), np.ones(len(distinct)), np.arange(len(distinct))
    while len(left):
        numbers, share_inside = _assign_findings(cells, surroundings, left, typicality, classes)
        finding[left], weight[left] = finding.max() + numbers[left], share_inside[left] ** 4
        spells = left[classes[left] > 0]
        shown = pd.Series(excess[spells] * weight[spells], spells).groupby(finding[spells]).transform("idxmax")
        left = spells[_is_at_other_times(cells[spells], surroundings[shown.to_numpy(int)], view.labels.shape[0])]
    groups["finding"] = finding[groups["distinct"]]
    groups["weighted_excess"] = groups["excess"] * weight[groups["distinct"]]
    groups["support"] = groups.groupby("finding")["config_id"].transform("nunique") / len(by_id)
    best = groups.sort_values(["support", "weighted_excess"], ascending=False, kind="stable").drop_duplicates("finding")
    best = pd.concat([best[best["entropy"] > 0][:n], best[best["entropy"] == 0][:n]])
    return best.drop(columns=["distinct", "finding", "weighted_excess", "order"]).reset_index(drop=True), among


def _candidates(view: FieldView, configs: Mapping[str, Row], limits: Mapping[str, float]) -> pd.DataFrame:
    """Sorted by falling excess. Most groups recur unchanged under other σ and κ, and then share a `distinct` number."""
    groups = view.store.frame("best", configs)
    groups["order"] = groups.groupby(["config_id", groups["entropy"] > 0]).cumcount()
    groups["length"] = groups["config_id"].map({name: c["word"] * c["paa"] for name, c in configs.items()}).astype(int)
    groups = groups[(groups["order"] < groups["config_id"].map(limits).astype(float)) & (groups["excess"] > 0)]
    best_orders = groups.groupby(_IDENTITY)["order"].min().sort_values()
    if len(best_orders) > _MAX_CANDIDATES:
        groups = groups[groups["order"] < max(best_orders.iloc[_MAX_CANDIDATES], 1)]
    groups = groups.sort_values(["excess", "config_id", "rank"], ascending=[False, True, True])
    return groups.assign(distinct=groups.groupby(_IDENTITY, sort=False).ngroup())


def _classes(groups: pd.DataFrame, configs: Mapping[str, Row]) -> Array:
    """0 for a shape. For a spell, 1, 2 or 3 by the third of the alphabet that its letter is in."""
    rows = zip(groups["motif"], groups["config_id"], strict=True)
    levels = np.array([(ord(word[0]) - ord("a") + 0.5) / configs[name]["alphabet"] for word, name in rows])
    return np.where(groups["entropy"] > 0, 0, 1 + (3 * levels).astype(int))


def _covered_cells(view: FieldView, groups: pd.DataFrame) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two (groups, cells) matrices: the cells that each group covers, and those within a word's length of them."""
    times, series_count = view.labels.shape[0], math.prod(view.labels.shape[1:])
    share = _MAX_CELLS / max((groups["occurrences"].astype(float) * groups["length"]).sum(), 1)
    is_sampled = np.random.default_rng(0).random(series_count) < max(share, 30 / series_count)
    sampled_index = np.cumsum(is_sampled) - 1
    by_config = {
        config_id: (rows["rank"].to_numpy(), rows["distinct"].to_numpy())
        for config_id, rows in groups.groupby("config_id")
    }
    group_parts, start_parts = [np.zeros(0, int)], [np.zeros(0, int)]
    for config_id, piece in view.store.pieces("occurrences", by_config, ["rank", "series", "time"]):
        (ranks, series, time), (group_ranks, numbers) = (c.to_numpy() for c in piece.columns), by_config[config_id]
        firsts, stops = (np.searchsorted(ranks, group_ranks, side) for side in ("left", "right"))  # ranks are sorted
        rows = run_indices(firsts, stops - firsts)
        keep = is_sampled[series[rows]]
        group_parts.append(np.repeat(numbers, stops - firsts)[keep])
        start_parts.append(sampled_index[series[rows[keep]]] * times + time[rows[keep]])
    group, start = np.concatenate(group_parts), np.concatenate(start_parts)
    length, shape = groups["length"].to_numpy()[group], (len(groups), int(is_sampled.sum()) * times)
    before, after = np.minimum(length, start % times), np.minimum(2 * length, times - start % times)
    return coverage(group, start, length, shape), coverage(group, start - before, before + after, shape)


def _typicality(cells: sparse.csr_array, groups: pd.DataFrame) -> Array:
    """From 0 to 1, for each distinct candidate."""
    unit = sparse.diags_array(np.maximum(np.diff(cells.indptr), 1).astype(np.float32) ** -0.5) @ cells
    similarity = np.zeros((unit.shape[0],) * 2, np.float32)

    def fill_strip(start: int, stop: int) -> None:
        block = (unit[start:] @ unit[start:stop].T).toarray()
        similarity[start:, start:stop], similarity[start:stop, start:] = block, block.T

    with ThreadPoolExecutor() as pool:
        starts = np.searchsorted(unit.indptr, np.linspace(0, unit.nnz, _STRIPS + 1)[:-1])  # each has as many cells
        list(pool.map(fill_strip, starts, [*starts[1:], unit.shape[0]]))
    best_in_each = [similarity[numbers].max(axis=0) for _, numbers in groups.groupby("config_id")["distinct"]]
    return np.asarray(np.mean(best_in_each or [[]], axis=0))


def _assign_findings(
    cells: sparse.csr_array, surroundings: sparse.csr_array, chosen: Array, typicality: Array, classes: Array
) -> tuple[Array, Array]:
    """For the `chosen` candidates: each one's finding, and the share of its cells in that finding's territory."""
    territories = np.zeros((4, cells.shape[1]), np.int32)  # for each class and cell, the finding (from 1) that has it
    finding, share_inside, first_typicality = np.zeros(len(typicality), int), np.ones(len(typicality)), [0.0]
    for i in chosen[np.argsort(-np.round(typicality[chosen], 5), kind="stable")]:
        territory = territories[classes[i]]
        claims = territory[cells.indices[cells.indptr[i] : cells.indptr[i + 1]]]
        counts = np.bincount(claims[claims > 0], minlength=1)
        if 2 * counts.max() >= max(len(claims), 1):
            finding[i], share_inside[i] = counts.argmax(), counts.max() / len(claims)
        else:
            finding[i] = len(first_typicality)
            first_typicality.append(typicality[i])
        if typicality[i] >= first_typicality[finding[i]] / 2:
            nearby = surroundings.indices[surroundings.indptr[i] : surroundings.indptr[i + 1]]
            territory[nearby[territory[nearby] == 0]] = finding[i]
    return finding, share_inside


def _is_at_other_times(cells: sparse.csr_array, surroundings: sparse.csr_array, times: int) -> Array:
    """For each row: whether most of its cells are in the series of that row of `surroundings`, and hardly any in it."""

    def by_series(matrix: sparse.csr_array) -> sparse.csr_array:
        shape = (matrix.shape[0], max(matrix.shape[1] // times, 1))
        counts = sparse.csr_array((matrix.data, matrix.indices // times, matrix.indptr), shape, copy=True)
        counts.sum_duplicates()
        return counts

    sizes = np.diff(cells.indptr)
    in_its_series = by_series(cells).multiply(by_series(surroundings) > 0).sum(axis=1)
    return np.asarray((in_its_series > sizes / 2) & (cells.multiply(surroundings).sum(axis=1) < sizes / 10))
