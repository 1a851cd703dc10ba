"""Precision, recall and F1 against known occurrences, by the rules of the TSMD benchmark."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from stmotif_spark.arrays import Array
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.report.coverage import coverage
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.truth import read_truth


def score_configs(
    view: FieldView, configs: Sequence[Row], given: str | Path | pd.DataFrame, top: int | None, threshold: float
) -> pd.DataFrame:
    """A row of scores for each configuration, best first."""
    if not 0 < threshold <= 1 or (top is not None and top < 1):
        raise UserError("the threshold must be above 0 and at most 1, and the number of findings at least 1.")
    sweeps = [run["sweep"] for run in view.store.runs() if "sweep" in run]  # Results in memory record no sweep.
    truth = read_truth(given, view.labels, sweeps[-1]["input"].get("dates") if sweeps else None)
    top, rows = top or truth["motif"].nunique(), []
    for config in configs:
        members = view.members(config, view.scored_findings(config, top)).rename(columns={"finding": "motif"})
        rows.append((config["config_id"], *score_sets(members, truth, threshold), top, threshold))
    scores = pd.DataFrame(rows, columns=["config_id", "precision", "recall", "f1", "top", "threshold"])
    return scores.sort_values("f1", ascending=False, kind="stable", ignore_index=True)


def score_sets(found: pd.DataFrame, truth: pd.DataFrame, threshold: float = 0.5) -> tuple[float, float, float]:
    """Precision, recall and F1, each a mean over the true sets. Both tables have the columns of a truth."""
    if found.empty:
        return 0.0, 0.0, 0.0
    # The series are laid end to end, so that occurrences in different series cannot overlap.
    stride = max(int((table["time"] + table["length"]).max()) for table in (found, truth))
    cell_count = stride * (1 + max(int(table["series"].max()) for table in (found, truth)))
    sides = [
        (
            pd.factorize(t["motif"])[0],
            t["series"].to_numpy(int) * stride + t["time"].to_numpy(int),
            t["length"].to_numpy(int),
        )
        for t in (found, truth)
    ]
    cells, true_cells = (coverage(*side, (side[0].max() + 1, cell_count)) for side in sides)
    used = np.unique(true_cells.indices)
    shared = (cells[:, used] @ true_cells[:, used].T).toarray()
    total = np.zeros(3)
    for pair in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        found_set, true_set = (
            np.stack([starts, lengths])[:, sets == n] for (sets, starts, lengths), n in zip(sides, pair, strict=True)
        )
        precision, recall = _precision_and_recall(found_set, true_set, threshold)
        total += precision, recall, 2 * precision * recall / (precision + recall or 1)
    precision, recall, f1 = (total / true_cells.shape[0]).tolist()
    return precision, recall, f1


def _precision_and_recall(found: Array, truth: Array, threshold: float) -> tuple[float, float]:
    """Both sets are (2, n) starts and lengths. Each cluster of overlapping occurrences is paired alone, for speed."""
    starts, lengths = np.hstack([found, truth])
    order = np.argsort(starts, kind="stable")
    furthest_end = np.maximum.accumulate((starts + lengths)[order])
    cluster = np.cumsum(np.append(0, starts[order][1:] >= furthest_end[:-1]))
    hits = np.zeros(2)
    for number in np.unique(cluster[order >= found.shape[1]]):
        members = order[slice(*np.searchsorted(cluster, [number, number + 1]))]
        one, other = members[members < found.shape[1], None], members[members >= found.shape[1]]
        overlap = np.maximum(
            np.minimum(starts[one] + lengths[one], starts[other] + lengths[other])
            - np.maximum(starts[one], starts[other]),
            0,
        )
        i, j = linear_sum_assignment(overlap, maximize=True)
        hits += ((overlap[i, j] > 0) & (overlap[i, j] - 1 >= threshold * (lengths[[one[i, 0], other[j]]] - 1))).sum(
            axis=1
        )
    return float(hits[0] / found.shape[1]), float(hits[1] / truth.shape[1])
