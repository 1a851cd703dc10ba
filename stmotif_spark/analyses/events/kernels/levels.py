"""`method: level`: connected cells beyond a level. Runs in time are found first, and then joined between neighbours."""

import numpy as np

from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.analyses.events.kernels.necks import mark_necks
from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.csa.runs import counting_sort
from stmotif_spark.kernels.csa.union_find import unite

# The columns of a table of runs. A run's side is 1 above the upper level, and -1 below the lower one.
_SERIES, _START, _STOP, _SIDE, _PEAK_TIME = range(5)

Levels = tuple[float, float]  # (below, above); an infinite one marks nothing


def greatest_exceedance(values: Array, edges: Array, levels: Levels, split: bool) -> float:
    """The strength of the first event that `find_levels` would give, or 0."""
    _, exceedance, event = _connected_runs(values, edges, levels, split)
    return float(np.bincount(event, exceedance).max(initial=0))


def find_levels(values: Array, edges: Array, levels: Levels, split: bool, centre: float) -> Found:
    """`values` are (series, times), and `edges` the pairs of neighbours. Energy is measured from `centre`."""
    runs, exceedance, event = _connected_runs(values, edges, levels, split)
    strength = np.bincount(event, exceedance)
    ranked = np.argsort(-strength, kind="stable")
    rank = np.empty(len(ranked), np.int32)
    rank[ranked] = np.arange(len(ranked))
    order, member_offsets = counting_sort(rank[event], len(rank))
    runs, strength = runs.take(order, axis=0), strength[ranked]
    series, start, stop, _, peak_time = runs.T
    first, last = np.minimum.reduceat(start, member_offsets[:-1]), np.maximum.reduceat(stop, member_offsets[:-1])
    shape_offsets = offsets_of(last - first)
    (energy, peak), (shapes, counts) = np.zeros((2, len(rank))), np.zeros((2, shape_offsets[-1]))
    _describe(values, runs, member_offsets, shape_offsets[:-1] - first, centre, energy, peak, shapes, counts)
    length = stop - start
    usual_exceedance = strength / np.add.reduceat(length, member_offsets[:-1])
    gain = exceedance[order] / length / np.repeat(usual_exceedance, np.diff(member_offsets))
    is_onset = np.diff(series, prepend=-1) != 0
    is_onset[member_offsets[:-1]] = True
    members = series, start, length, peak_time, gain, np.full(len(runs), np.nan), np.where(is_onset, start, np.nan)
    return Found(strength, energy, peak, member_offsets, *members, shape_offsets, shapes / counts)


def _connected_runs(values: Array, edges: Array, levels: Levels, split: bool) -> tuple[Array, Array, Array]:
    """The runs, each one's summed exceedance, and the number of its event."""
    with np.errstate(over="ignore"):  # they are rounded as the data was, so that a stored 0.8 is not above 0.8
        below, above = np.array(levels).astype(values.dtype)
    count, breaks = _count_runs(values, below, above), np.zeros(values.shape if split else (0, 0), bool)
    while True:
        runs, exceedance, offsets = np.empty((count, 5), np.int32), np.empty(count), np.zeros(len(values) + 1, np.int64)
        _list_runs(values, below, above, breaks, runs, exceedance, offsets)
        event = np.arange(count, dtype=np.int32)
        _join_runs(runs, offsets, edges, event)
        if not split or not count:
            return runs, exceedance, event
        order, event_offsets = counting_sort(event, int(event.max()) + 1)
        series, start, stop = (runs[order, column] for column in (_SERIES, _START, _STOP))
        if not (added := mark_necks(series, start, stop, event_offsets, breaks)):
            return runs, exceedance, event
        count += added


@kernel
def _count_runs(values: Array, below: float, above: float) -> int:
    count = 0
    for row in values:
        count += (row[0] > above) | (row[0] < below)
        for time in range(len(row) - 1):
            before, value = row[time], row[time + 1]
            count += ((value > above) & (not before > above)) | ((value < below) & (not before < below))
    return count


@kernel
def _list_runs(
    values: Array, below: float, above: float, breaks: Array, runs: Array, exceedance: Array, offsets: Array
) -> None:
    """A new run starts at each cell that `breaks` marks. It is empty if there are none."""
    count = 0
    for series in range(len(values)):
        row, time = values[series], 0
        while time < len(row):
            if not (row[time] > above or row[time] < below):
                time += 1
                continue
            side, level = (1, above) if row[time] > above else (-1, below)
            start = peak_time = time
            total = greatest = 0.0
            while time < len(row) and side * (row[time] - level) > 0:
                beyond = side * (row[time] - level)
                total += beyond
                if beyond > greatest:
                    greatest, peak_time = beyond, time
                time += 1
                if len(breaks) and time < len(row) and breaks[series, time]:
                    break
            runs[count, _SERIES], runs[count, _START], runs[count, _STOP] = series, start, time
            runs[count, _SIDE], runs[count, _PEAK_TIME], exceedance[count] = side, peak_time, total
            count += 1
        offsets[series + 1] = count


@kernel
def _join_runs(runs: Array, offsets: Array, edges: Array, event: Array) -> None:
    """`event` starts as each run's own number, and ends as that of its event."""
    for edge in range(len(edges)):
        one, one_stop = offsets[edges[edge, 0]], offsets[edges[edge, 0] + 1]
        other, other_stop = offsets[edges[edge, 1]], offsets[edges[edge, 1] + 1]
        while one < one_stop and other < other_stop:
            overlap = min(runs[one, _STOP], runs[other, _STOP]) - max(runs[one, _START], runs[other, _START])
            if overlap > 0 and runs[one, _SIDE] == runs[other, _SIDE]:
                unite(event, one, other)
            ends_first = runs[one, _STOP] < runs[other, _STOP]
            one, other = one + ends_first, other + (not ends_first)
    count = 0
    for run in range(len(event)):  # a parent comes before its child, so it has its event's number already
        is_root = event[run] == run
        event[run] = count if is_root else event[event[run]]
        count += is_root


@kernel
def _describe(
    values: Array,
    runs: Array,
    offsets: Array,
    shape_origins: Array,
    centre: float,
    energy: Array,
    peak: Array,
    sums: Array,
    counts: Array,
) -> None:
    """Fill the last four arrays. An event's cells at time t are summed and counted at `shape_origins[event] + t`."""
    for event in range(len(energy)):
        side, extreme, squares = runs[offsets[event], _SIDE], -np.inf, 0.0
        for run in range(offsets[event], offsets[event + 1]):
            series = runs[run, _SERIES]
            extreme = max(extreme, side * values[series, runs[run, _PEAK_TIME]])
            for time in range(runs[run, _START], runs[run, _STOP]):
                value, step = values[series, time], shape_origins[event] + time
                squares += (value - centre) ** 2
                sums[step] += value
                counts[step] += 1
        energy[event], peak[event] = squares, side * extreme
