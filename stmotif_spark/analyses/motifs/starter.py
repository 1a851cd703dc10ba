"""Chooses a first grid for a dataset, for `stmotif inspect`, and gives the reason for each choice."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stmotif_spark.analyses.motifs.kernels.cuts import find_cuts
from stmotif_spark.analyses.motifs.kernels.letters import NO_LETTER, to_letters
from stmotif_spark.arrays import Array, present_mean
from stmotif_spark.data.axis import normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.report.sheets import printable

Choice = tuple[str, Any, str]  # a grid key, its value, and why

_WINDOWS = 400  # in a block, as in the paper


def starter_grid(data: Dataset) -> str:
    """The lines of a sweep file that follow `input` and `output`."""
    occurrences = "all" if math.prod(data.shape) <= 5_000_000 else 25
    lines = [(f"occurrences: {occurrences}", "all, none, or those of so many best motifs"), ("grid:", "")]
    lines += [(f"  {name}: {_as_yaml(value)}", reason) for name, value, reason in _choices(data)]
    return "".join(f"{line:34}  # {reason}\n" if reason else f"{line}\n" for line, reason in lines)


def _as_yaml(value: object) -> str:
    if isinstance(value, list):
        distinct = list(dict.fromkeys(value))
        return f"[{', '.join(map(str, distinct))}]" if len(distinct) > 1 else str(distinct[0])
    return str(value)


def _choices(data: Dataset) -> Iterator[Choice]:
    rows = _sample(data, Preparation())
    minimum = np.fmin.reduce(rows, None)
    share_at_minimum = int(np.sum(rows == minimum)) / max(int(np.sum(~np.isnan(rows))), 1)
    options: list[Choice]
    if share_at_minimum > 0.3:
        options = [
            (
                "breakpoints",
                "floor",
                f"{share_at_minimum:.0%} of the values are {minimum:g}, which gets a letter of its own",
            )
        ]
        alphabet, preparation = 4, Preparation()
    else:
        options = list(_preparation(data, rows))
        alphabet, preparation = 5 if math.prod(data.shape) < 20_000 else 7, Preparation(**{n: v for n, v, _ in options})
    times, *space = shape = preparation.shape(data)
    blocks, rows = _blocks(times, space), _sample(data, preparation)
    (cuts,) = find_cuts(lambda: iter([rows]), [alphabet], "floor" if share_at_minimum > 0.3 else "quantile")
    sigma = max(3, round(1.5 * _share_of_commonest_shape(to_letters(rows, cuts)) * max(map(math.prod, blocks))))
    axes = "series" if len(space) == 1 else " × ".join(printable(axis.name) for axis in data.space)
    yield "alphabet", alphabet, "letters; `auto` applies the paper's rule"
    yield "word", [min(n, times) for n in (3, 4, 5)], "letters in a motif: longer words are rarer and more specific"
    yield "block", ["x".join(map(str, b)) for b in blocks], f"times × {axes}, out of {' × '.join(map(str, shape))}"
    yield "sigma", [sigma, 2 * sigma], "the fewest occurrences in a block: more than a common shape has anyway"
    yield "kappa", min(3, max(min(math.prod(b[1:]) for b in blocks) // 2, 1)), "the fewest series that hold one"
    yield "edges", "span", "windows may cross into the next block, so none is lost"
    yield from options


def _share_of_commonest_shape(letters: Array) -> float:
    """The share of the windows of four letters that have the commonest word that is not constant."""
    if letters.shape[1] < 4:
        return 0.0
    windows = sliding_window_view(letters, 4, axis=1).reshape(-1, 4)
    windows = windows[(windows != NO_LETTER).all(axis=1)]
    shapes = windows[np.ptp(windows, axis=1) > 0].view(np.uint32)
    return int(np.unique(shapes, return_counts=True)[1].max(initial=0)) / max(len(windows), 1)


def _preparation(data: Dataset, rows: Array) -> Iterator[Choice]:
    keys: dict[str, Any] = {}
    if cycle := _cycle(data, rows):
        keys["anomaly"] = cycle[1]
        yield cycle
    elif len(data.space) == 1 and len(rows) >= 20 and normalize_name(data.space[0].name) in ("distance", "channel"):
        keys["difference"] = "space"
        yield "difference", "space", "channels of one instrument share its noise, which this removes"
    rows = _sample(data, Preparation(**keys))
    centred = rows - present_mean(rows)
    spread = np.sqrt(present_mean(centred * centred))
    if np.count_nonzero(spread > 0) > 1:
        low, usual, high = np.quantile(spread[spread > 0], [0.05, 0.5, 0.95])
        if high > 10 * low or np.nanstd(present_mean(rows)) > 2 * usual:
            yield "normalize", "series", "the series differ greatly in level or gain"
    centred, paa = np.nan_to_num(centred), 1
    while 200 * paa <= data.shape[0] and (centred[:, paa:] * centred[:, :-paa]).sum() > 0.93 * np.square(centred).sum():
        paa *= 2
    if paa > 1:
        yield "paa", paa, "neighbouring samples are nearly equal, so this many make one letter"


def _cycle(data: Dataset, rows: Array) -> Choice | None:
    if data.calendar is None:
        return None
    months, days = data.calendar
    midnights = np.flatnonzero(np.diff(days))
    if len(midnights) > 3 and (daily := int(np.median(np.diff(midnights)))) > 1:
        residual = _sample(data, Preparation(anomaly=str(daily)))
        if np.nansum(np.square(residual)) < 0.7 * np.nansum(np.square(rows - present_mean(rows))):
            return "anomaly", str(daily), "the samples in a day: without it, the best motifs are the daily cycle"
    if np.count_nonzero(np.diff(months)) < 23:
        return None
    # Monthly means would leave a saw-tooth in finer data, which is a motif at every turn of the month.
    return "anomaly", "month" if np.diff(months).all() else "year", "without it, the best motifs are the seasons"


def _blocks(times: int, space: list[int]) -> list[tuple[int, ...]]:
    """Two block shapes of about the paper's size, small enough that a few fit along each axis."""
    blocks = []
    for side in (20, 10) if len(space) == 1 else (6, 8):
        across = [max(min(side, n // 3), min(n, 3)) for n in space]
        blocks.append((min(max(_WINDOWS // math.prod(across), 6), max(times // 4, 5), times), *across))
    return blocks


def _sample(data: Dataset, preparation: Preparation) -> Array:
    """Up to 200 series spread over the data, and their first 20,000 times."""
    chosen = np.unique(np.linspace(0, data.series_count - 1, 200).astype(int))
    return np.concatenate([preparation.rows(data, s, s + 1)[:, :20_000] for s in chosen], dtype=np.float64)
