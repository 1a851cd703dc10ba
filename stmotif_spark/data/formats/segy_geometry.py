"""Arranges SEG-Y traces as a cube, as gathers or as a line, from the numbers in their headers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.formats.segy_file import SegyFile
from stmotif_spark.errors import UserError

_MAX_CELLS_PER_TRACE = 20  # Traces on a sparser grid are a crooked line, not a cube.
_MAX_SHORT_AXIS = 1000  # An axis up to this length gets all its skipped numbers back, however few are used.


@dataclass(frozen=True)
class Geometry:
    axes: list[Axis]
    traces: Array  # the number of the trace in each cell of the axes, or -1 where there is none
    notes: tuple[str, ...] = ()


def find_geometry(file: SegyFile, headers: Mapping[str, Array], traces: Array, dead: Array) -> Geometry:
    """Arrange the traces with the numbers `traces`. `headers` and `dead` have a value for every trace in the file."""

    def numbered(*names: str) -> Array:
        """Return the traces without the padding, which is dead and has none of these numbers."""
        return traces.compress((~dead | np.any([headers[name] for name in names], axis=0))[traces])

    def varies(name: str) -> bool:
        values = headers[name][numbered(name)]
        return bool((values != values[:1]).any())

    def is_area(first: str, second: str) -> bool:
        return _covers_area(*(headers[name][numbered(first, second)] for name in (first, second)))

    def place(*names: str) -> Geometry | None:
        return _place(file, {name: headers[name] for name in names}, numbered(*names), dead)

    lines = ("inline", "crossline")
    is_cube, is_crooked = is_area(*lines), all(map(varies, lines))
    if is_cube or (not is_crooked and any(map(varies, lines))):
        if geometry := place(*lines) or (place(*lines, "offset") if _has_gathers(headers, lines, traces) else None):
            return geometry
        if is_cube:
            raise UserError(
                "different traces repeat an inline and crossline, and their offsets do not form a grid. Remove or "
                "stack the repeats, or set `inline_byte` and `crossline_byte` if the numbers are at other bytes."
            )
    if varies("cdp"):
        # The CDP numbers of a path through a cube jump about, so there they count only if most are consecutive.
        along_line = not is_crooked or np.mean(np.abs(np.diff(headers["cdp"][traces])) == 1) > 0.75
        if along_line and (geometry := place("cdp")):
            is_descending = (np.diff(geometry.traces[geometry.traces >= 0]) < 0).all()
            order = slice(None, None, -1 if is_descending else 1)
            return Geometry([geometry.axes[0].take(order)], geometry.traces[order], geometry.notes)
    has_gathers = varies("cdp") and _has_gathers(headers, ["cdp"], traces[~dead[traces]])
    for names in (("cdp", "offset"), ("record", "channel")):
        if is_area(*names) and (geometry := place(*names)):
            return geometry
    if has_gathers:
        raise UserError(f"it holds gathers whose offsets form no grid. Bin or stack them.{suggest_bytes(file)}")
    cdp = headers["cdp"][traces]
    axis = Axis("cdp", cdp) if len(np.unique(cdp)) == len(cdp) else Axis("trace", traces + 1)
    return Geometry([axis], traces, ("The CDP numbers do not place the traces, so they stay in file order.",))


def suggest_bytes(file: SegyFile) -> str:
    """Return a sentence that names two header fields which count as a cube's lines do, or "" if there are none."""
    words = file.header_words(10_000)
    for slow in range(words.shape[1]):
        # One field stays the same along a line, and the other starts again with each line.
        length = int((words[:, slow] != words[0, slow]).argmax())
        if length > 1 and len(words) >= 2 * length:
            first_line, second_line = words[:length], words[length : 2 * length]
            restarts = (first_line == second_line).all(axis=0) & np.diff(first_line, axis=0).all(axis=0)
            if (second_line[:, slow] == second_line[0, slow]).all() and restarts.any():
                fast = min(np.flatnonzero(restarts), key=lambda word: abs(word - slow - 1))
                return f" If it is a cube, try `inline_byte: {4 * slow + 1}` and `crossline_byte: {4 * fast + 1}`."
    return ""


def _has_gathers(headers: Mapping[str, Array], names: Sequence[str], traces: Array) -> bool:
    """Whether traces that share the named numbers have different offsets, as they do in gathers."""
    keys = np.array([headers[name][traces] for name in (*names, "offset")])
    return len(np.unique(keys.T, axis=0)) > len(np.unique(keys[:-1].T, axis=0))


def _covers_area(first: Array, second: Array) -> bool:
    """Whether pairs of numbers fill an area of their grid, and do not just follow a path across it."""
    rows, columns = np.unique(first), np.unique(second)
    if not 0 < len(rows) * len(columns) <= _MAX_CELLS_PER_TRACE * len(first):
        return False
    used = np.zeros((len(rows), len(columns)), bool)
    used[np.searchsorted(rows, first), np.searchsorted(columns, second)] = True
    has_square = (used[1:, 1:] & used[1:, :-1] & used[:-1, 1:] & used[:-1, :-1]).any()
    # A path that never turns back visits fewer cells than there are rows and columns together.
    return bool(used.sum() >= sum(used.shape) and (has_square or used.mean() > 0.4))


def _place(file: SegyFile, numbers: Mapping[str, Array], traces: Array, dead: Array) -> Geometry | None:
    """Put each trace in the cell that its numbers name.

    Return None if live traces that differ share a cell, or if nearly all cells would be empty.
    """
    axes = [Axis(name, _with_skipped_numbers(values[traces])) for name, values in numbers.items()]
    shape = tuple(map(len, axes))
    if math.prod(shape) > max(_MAX_SHORT_AXIS**2, _MAX_CELLS_PER_TRACE**2 * len(traces)):
        return None
    cells = np.ravel_multi_index([np.searchsorted(axis.array, numbers[axis.name][traces]) for axis in axes], shape)
    grid, live = np.full(shape, -1), ~dead[traces]
    grid.flat[cells[~live]] = traces[~live]
    grid.flat[cells[live]] = traces[live]
    kept = grid.ravel()[cells]
    repeats = np.flatnonzero(live & (kept != traces))
    if any(file.samples[traces[i]].tobytes() != file.samples[kept[i]].tobytes() for i in repeats):
        return None
    return Geometry(axes, grid, (f"{len(repeats):,} exact duplicates of traces are left out.",) if len(repeats) else ())


def _with_skipped_numbers(values: Array) -> Array:
    """Return the sorted numbers with skipped ones restored, so that traces across a gap are not neighbours."""
    used = np.unique(values)
    if len(used) < 2:
        return used
    steps = np.diff(used)
    step = np.gcd.reduce(steps)
    length = (used[-1] - used[0]) // step
    if length < 2 * len(used) or (steps.min() == step and length < max(_MAX_SHORT_AXIS, 20 * len(used))):
        return np.arange(used[0], used[-1] + 1, step)
    # The numbers have no common step, or a gap is too wide to restore. One empty cell stands for each gap.
    usual_step = np.quantile(steps, 0.5, method="lower")
    return np.union1d(used, used[:-1][steps > 2 * usual_step] + usual_step)
