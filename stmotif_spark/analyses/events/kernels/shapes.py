"""`method: shape`. Each seed is stacked and tracked in turn until it settles, and the strongest results are kept."""

import math
from typing import NamedTuple

import numpy as np

from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.analyses.events.kernels.rules import Rules
from stmotif_spark.analyses.events.kernels.seeds import MIN_MEMBERS, find_seeds
from stmotif_spark.analyses.events.kernels.stacking import stack
from stmotif_spark.analyses.events.kernels.tracking import Workspace, compare, track
from stmotif_spark.arrays import Array, frozen, offsets_of
from stmotif_spark.compiled import summing_kernel

_MAX_ROUNDS = 6
_CLEAN = 0.75  # the similarity below which noise, and not blurring, is the likely cause
_REPEATS = 2  # where this many candidates lie already, no further one is grown
_MAX_TAKEN_SHARE = 0.3  # of an event's cells, that stronger events may have
_MAX_CROSSING_SHARE = 0.1  # of its members
_MAX_COVERINGS = (
    4  # all the candidates together may have this many cells for each of the data's, which keeps time linear
)


class _Event(NamedTuple):
    energy: float
    similarity: float
    series: Array
    time: Array
    shape: Array


def strongest_energy(departures: Array, space: tuple[int, ...], graph: tuple[Array, Array], rules: Rules) -> float:
    """The greatest energy of any candidate, which no event of `find_shapes` would exceed. It may be 0."""
    values, unit = _in_own_unit(departures)
    candidates = _candidates(values, np.isnan(departures), space, graph, rules, 1)
    return max((event.energy for event in candidates), default=0.0) * unit**2


def find_shapes(
    departures: Array, space: tuple[int, ...], graph: tuple[Array, Array], rules: Rules, threads: int = 1
) -> Found:
    """`departures` are (series, times), and `graph` has each series' offset in the list of all their neighbours."""
    values, unit = _in_own_unit(departures)
    candidates = _candidates(values, np.isnan(departures), space, graph, rules, threads)
    taken, events = np.zeros(values.shape, np.uint8), []
    # Similarity counts too, so that two clean events win over one that blurs them together.
    for _, _, series, time, shape in sorted(
        candidates, key=lambda event: -event.energy * max(event.similarity, _CLEAN) ** 2
    ):
        if _covered_share(taken, series, time, len(shape), 1) > _MAX_TAKEN_SHARE:
            continue
        peaks = time + np.abs(shape).argmax()
        if _covered_share(taken, series, peaks, 1, 1) > 0.5:  # it is the flank of a stronger one
            continue
        # Where two events cross, both keep their members. Where they run together, the stronger one has them.
        is_own = _covered_cells(taken, series, time, len(shape), 1) <= len(shape) // 2
        is_inside = (time >= -(len(shape) // 2)) & (time + (len(shape) + 1) // 2 <= values.shape[1])  # by half or more
        kept = np.flatnonzero(is_inside & (is_own | (is_own.mean() >= 1 - _MAX_CROSSING_SHARE)))
        if len(kept := kept[np.argsort(series[kept])]) >= MIN_MEMBERS:
            series, time = series[kept], time[kept]
            _cover(taken, series, time, len(shape))
            events.append(_Event(*_measure(values, series, time, shape)[:2], series, time, shape))
    return _as_found(values, sorted(events, key=lambda event: -event.energy), unit)


def _in_own_unit(departures: Array) -> tuple[Array, float]:
    """The values with 0 for those that are missing, in a unit in which their squares fit a float32; and that unit."""
    values = np.where(np.isnan(departures), np.float32(0), departures)
    unit = math.ldexp(1, math.frexp(max(values.max(), -values.min()))[1] - 1)  # a power of two, so nothing is rounded
    values /= unit
    return frozen(values), unit


def _candidates(
    values: Array, is_missing: Array, space: tuple[int, ...], graph: tuple[Array, Array], rules: Rules, threads: int
) -> list[_Event]:
    """What the seeds grow into."""
    seeds, workspace = (
        find_seeds(values, is_missing, space, rules.longest, threads),
        Workspace.of(len(values), rules.longest),
    )
    coverings, events, budget = np.zeros(values.shape, np.uint8), [], _MAX_COVERINGS * values.size
    for number, length in enumerate(seeds.length.tolist()):
        series, time = (
            column[seeds.offsets[number] : seeds.offsets[number + 1]] for column in (seeds.series, seeds.time)
        )
        if _covered_share(coverings, series, time, length, _REPEATS) > 0.7:
            continue
        event = _Event(*_grow(values, graph, workspace, coverings, series, time, length, rules))
        if event.energy > 0:
            events.append(event)
            _cover(coverings, event.series, event.time, len(event.shape))
            if (budget := budget - len(event.series) * len(event.shape)) < 0:
                break
    return events


@summing_kernel
def _grow(
    values: Array,
    graph: tuple[Array, Array],
    workspace: Workspace,
    coverings: Array,
    series: Array,
    time: Array,
    length: int,
    rules: Rules,
) -> tuple[float, float, Array, Array, Array]:
    """The fields of an `_Event`. Its energy is 0 if the seed came to nothing."""
    energy, similarity, count = 0.0, 0.0, 0
    for round_number in range(_MAX_ROUNDS + 1):
        shape, shift = stack(values, series, time, length, rules)
        time = time + shift
        if not len(shape) or len(series) < MIN_MEMBERS:
            return 0.0, 0.0, series, time, shape
        energy, similarity, amplitude, typical = _measure(values, series, time, shape)
        has_settled = abs(len(series) - count) <= count // 20 and abs(len(shape) - length) <= length // 10
        if similarity <= 0.1 or amplitude <= 0:
            return 0.0, 0.0, series, time, shape
        if has_settled or round_number == _MAX_ROUNDS:
            break
        count, length = len(series) if round_number else 0, len(shape)
        origin = (series[typical], time[typical])
        series, time = track(values, graph, workspace, shape, origin, (similarity, amplitude), rules)
        if len(series) < MIN_MEMBERS or _covered_share(coverings, series, time, length, _REPEATS) > 0.9:
            return 0.0, 0.0, series, time, shape
    return energy, similarity, series, time, shape


@summing_kernel
def _measure(values: Array, series: Array, time: Array, shape: Array) -> tuple[float, float, float, int]:
    """The energy explained, the members' median similarity and mean amplitude, and the most typical member."""
    count, energy, amplitude, typical, best = len(series), 0.0, 0.0, 0, -np.inf
    histogram = np.zeros(101, np.int64)  # of the similarities, in per cent
    for member in range(count):
        product, own, shape_energy = compare(values[series[member]], time[member], shape)
        # The similarity is to the mean of the others. With its own noise in the shape, every member would look alike.
        others = count**2 * shape_energy - 2 * count * product + own
        if own > 0 and shape_energy > 0 and others > 0:
            cosine = (count * product - own) / math.sqrt(own * others)
            energy += max(product, 0.0) ** 2 / shape_energy
            histogram[round(100 * min(max(cosine, 0.0), 1.0))] += 1
            amplitude += product / math.sqrt(shape_energy) / count
            score = min(cosine, product / shape_energy)
            if score > best:
                typical, best = member, score
    median, above = 100, histogram[100]
    while median and 2 * above < count:
        median -= 1
        above += histogram[median]
    return energy, median / 100, amplitude, typical


@summing_kernel
def _covered_cells(coverings: Array, series: Array, time: Array, length: int, least: int) -> Array:
    """For each member, the cells of its window that at least this many events cover."""
    covered = np.empty(len(series), np.int64)
    for member in range(len(series)):
        free = 0
        for count in coverings[series[member], max(time[member], 0) : max(time[member] + length, 0)]:
            free += count < least
        inside = min(time[member] + length, coverings.shape[1]) - max(time[member], 0)
        covered[member] = (inside - free) * length // max(inside, 1)
    return covered


@summing_kernel
def _covered_share(coverings: Array, series: Array, time: Array, length: int, least: int) -> float:
    total = 0
    for cells in _covered_cells(coverings, series, time, length, least):
        total += cells
    return total / max(len(series) * length, 1)


@summing_kernel
def _cover(coverings: Array, series: Array, time: Array, length: int) -> None:
    for member in range(len(series)):
        window = coverings[series[member], max(time[member], 0) : max(time[member] + length, 0)]
        for i in range(len(window)):
            window[i] = min(window[i] + 1, 255)


def _as_found(values: Array, events: list[_Event], unit: float) -> Found:
    sizes = np.array([len(event.series) for event in events], np.int64)
    lengths = np.array([len(event.shape) for event in events], np.int64)
    series = np.concatenate([np.zeros(0, np.int64), *(event.series for event in events)])
    starts = np.concatenate([np.zeros(0, np.int64), *(event.time for event in events)])
    shapes = np.concatenate([np.zeros(0), *(event.shape for event in events)])
    member_offsets, shape_offsets = offsets_of(sizes), offsets_of(lengths)
    peak, (peak_time, gain, similarity, arrival) = np.zeros(len(events)), np.empty((4, len(series)))
    for number, event in enumerate(events):
        members = slice(member_offsets[number], member_offsets[number + 1])
        outputs = peak_time[members], gain[members], similarity[members], arrival[members]
        peak[number] = _describe_members(values, event.series, event.time, event.shape, *outputs)
    time = np.maximum(starts, 0)
    length = np.minimum(starts + np.repeat(lengths, sizes), values.shape[1]) - time
    energy = np.array([event.energy for event in events]) * unit**2
    members_columns = series, time, length, peak_time, gain, similarity, arrival
    return Found(energy, energy, peak * unit, member_offsets, *members_columns, shape_offsets, shapes * unit)


@summing_kernel
def _describe_members(
    values: Array,
    series: Array,
    time: Array,
    shape: Array,
    peak_time: Array,
    gain: Array,
    similarity: Array,
    arrival: Array,
) -> float:
    """Fill the last four arrays, and return the shape's value of greatest size."""
    step = 0
    for i in range(len(shape)):
        step = i if abs(shape[i]) > abs(shape[step]) else step
    sign = 1.0 if shape[step] > 0 else -1.0
    for member in range(len(series)):
        row = values[series[member]]
        product, energy, shape_energy = compare(row, time[member], shape)
        gain[member] = product / shape_energy if shape_energy else 0.0
        similarity[member] = product / math.sqrt(energy * shape_energy) if product else 0.0
        # The pick climbs from where the shape has its peak to the series' own, within the window.
        first, last = max(time[member], 0), min(time[member] + len(shape), len(row)) - 1
        at = min(max(time[member] + step, first), last)
        while at > first and sign * row[at - 1] > sign * row[at]:
            at -= 1
        while at < last and sign * row[at + 1] > sign * row[at]:
            at += 1
        peak_time[member] = at
        arrival[member] = _best_alignment(row, time[member], shape)
    return float(shape[step])


@summing_kernel
def _best_alignment(row: Array, start: int, shape: Array) -> float:
    """The nearest start at which the shape fits best, to a fraction of a sample. Tracking lags behind a slow slope."""
    before = here = after = 0.0
    for _ in range(1 + len(shape) // 4):
        before, here, after = (
            compare(row, start - 1, shape)[0],
            compare(row, start, shape)[0],
            compare(row, start + 1, shape)[0],
        )
        if here >= max(before, after):
            return start + (after - before) / (2 * (2 * here - before - after)) if 2 * here > before + after else start
        start += 1 if after > before else -1
    return start
