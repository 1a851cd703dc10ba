"""Precision, recall and F1 against known occurrences, by the rules of the TSMD benchmark."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from stmotif_spark.arrays import Array
from stmotif_spark.data.load import opened_table
from stmotif_spark.data.source import File
from stmotif_spark.data.tables.cells import as_text, to_numbers
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError, listed
from stmotif_spark.report.coverage import coverage
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.labels import Labels

TRUTH_COLUMNS = ("motif", "series", "time", "length")


def score_configs(
    view: FieldView, configs: Sequence[Row], given: str | Path | pd.DataFrame, top: int | None, threshold: float
) -> pd.DataFrame:
    """A row of scores for each configuration, best first."""
    if not 0 < threshold <= 1 or (top is not None and top < 1):
        raise UserError("the threshold must be above 0 and at most 1, and the number of findings at least 1.")
    truth = read_truth(given, view.labels)
    top, rows = top or truth["motif"].nunique(), []
    for config in configs:
        members = view.members(config, view.scored_findings(config, top)).rename(columns={"finding": "motif"})
        rows.append((config["config_id"], *score_sets(members, truth, threshold), top, threshold))
    scores = pd.DataFrame(rows, columns=["config_id", "precision", "recall", "f1", "top", "threshold"])
    return scores.sort_values("f1", ascending=False, kind="stable", ignore_index=True)


def score_sets(found: pd.DataFrame, truth: pd.DataFrame, threshold: float = 0.5) -> tuple[float, float, float]:
    """Precision, recall and F1, each a mean over the true sets. Both tables have the TRUTH_COLUMNS."""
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


def read_truth(given: str | Path | pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """Read a file or a DataFrame. `series` and `time` are positions if they are numbers, and labels if they are not."""
    named = isinstance(given, str | Path)
    with opened_table(File(path=str(given)) if named else File(), None if named else given) as table:
        table = table.without(table.empty_rows())
        if absent := [name for name in TRUTH_COLUMNS if name not in map(str.casefold, table.names)]:
            raise UserError(
                f"a truth table has the columns {listed(TRUTH_COLUMNS)}, and this one lacks {listed(absent)}."
            )
        if table.frame.empty:
            raise UserError("it lists no occurrence.")
        truth = pd.DataFrame({"motif": as_text(table.frame.iloc[:, table.column("motif", "truth")])})
        known = {"series": labels.series["label"], "time": labels.times, "length": labels.times[:0]}
        for name, (low, high) in {
            "series": (0, math.prod(labels.shape[1:]) - 1),
            "time": (0, labels.shape[0] - 1),
            "length": (1, labels.shape[0]),
        }.items():
            cells = table.frame.iloc[:, column := table.column(name, "truth")]
            numbers, is_text = to_numbers(cells, table.decimal)
            if is_text.all():
                numbers = pd.Index(known[name].to_pandas()).get_indexer(as_text(cells))
            if (bad := ~((numbers >= low) & (numbers <= high) & (numbers % 1 == 0))).any():
                found = as_text(cells).iloc[bad.argmax()]
                raise UserError(
                    f"{table.place(int(bad.argmax()), column)}: '{found}' is neither a whole number from {low} to "
                    f"{high} nor one of the data's labels."
                )
            truth[name] = numbers.astype(int)
        return truth
