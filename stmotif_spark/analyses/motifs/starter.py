"""Chooses a first grid for a dataset, for `stmotif inspect`, and gives the reason for each choice."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stmotif_spark.analyses.motifs.kernels.cuts import find_cuts
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.diagnosis import Choice, choose_paa, choose_preparation, floor_of, sample
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.kernels.csa.letters import NO_LETTER, to_letters
from stmotif_spark.report.sheets import printable

_WINDOWS = 400  # in a block, as in the paper
_SMALL_DATA = 5_000_000  # values


def starter_grid(data: Dataset) -> str:
    """The lines of a sweep file that follow `input` and `output`."""
    is_small = math.prod(data.shape) <= _SMALL_DATA
    lines = [
        (f"occurrences: {'all' if is_small else 25}", "all, none, or those of so many best motifs"),
        (f"surrogates: {39 if is_small else 19}", "noise fields, which show what is more than chance; 0 is quicker"),
        ("p_values: sweep", "they allow for trying the whole grid"),
        ("grid:", ""),
        *((f"  {name}: {_as_yaml(value)}", reason) for name, value, reason in _choices(data)),
    ]
    return "".join(f"{line:34}  # {reason}\n" if reason else f"{line}\n" for line, reason in lines)


def _as_yaml(value: object) -> str:
    if isinstance(value, list):
        distinct = list(dict.fromkeys(value))
        return f"[{', '.join(map(str, distinct))}]" if len(distinct) > 1 else str(distinct[0])
    return str(value).lower()


def _choices(data: Dataset) -> Iterator[Choice]:
    if floor := floor_of(sample(data, Preparation())):
        reason = f"{floor[1]:.0%} of the values are {floor[0]:g}, which gets a letter of its own"
        options, alphabet = [Choice("breakpoints", "floor", reason)], 4
    else:
        options, alphabet = choose_preparation(data), 5 if math.prod(data.shape) < 20_000 else 7
        options += choose_paa(data, Preparation.of({name: value for name, value, _ in options}))
    keys = {name: value for name, value, _ in options}
    times, *space = shape = Preparation.of(keys).shape(data)
    blocks, rows = _blocks(times, space), sample(data, Preparation.of(keys))
    (cuts,) = find_cuts(lambda: iter([rows]), [alphabet], str(keys.get("breakpoints", "quantile")))
    sigma = max(3, round(1.5 * _share_of_commonest_shape(to_letters(rows, cuts)) * max(map(math.prod, blocks))))
    # The blocks at the far edges may be smaller, and must still have room for κ series.
    smallest = min(math.prod(n % side or side for n, side in zip(space, block[1:], strict=True)) for block in blocks)
    kappa = min(3, max(min(math.prod(block[1:]) for block in blocks) // 2, 1), smallest)
    axes = "series" if len(space) == 1 else " × ".join(printable(axis.name) for axis in data.space)
    written_blocks = ["x".join(map(str, block)) for block in blocks]
    yield Choice("alphabet", alphabet, "letters; `auto` applies the paper's rule")
    yield Choice("word", [min(n, times) for n in (3, 4, 5)], "letters in a motif: longer words are rarer")
    yield Choice("block", written_blocks, f"times × {axes}, out of {' × '.join(map(str, shape))}")
    yield Choice("sigma", [sigma, 2 * sigma], "the fewest occurrences in a block: more than a common shape has anyway")
    yield Choice("kappa", kappa, "the fewest series that hold one")
    yield Choice("edges", "span", "windows may cross into the next block, so none is lost")
    yield from options


def _share_of_commonest_shape(letters: Array) -> float:
    """The share of the windows of four letters that have the commonest word that is not constant."""
    if letters.shape[1] < 4:
        return 0.0
    windows = sliding_window_view(letters, 4, axis=1).reshape(-1, 4)
    windows = windows[(windows != NO_LETTER).all(axis=1)]
    shapes = windows[np.ptp(windows, axis=1) > 0].view(np.uint32)
    return int(np.unique(shapes, return_counts=True)[1].max(initial=0)) / max(len(windows), 1)


def _blocks(times: int, space: list[int]) -> list[tuple[int, ...]]:
    """Two block shapes of about the paper's size, small enough that a few fit along each axis."""
    blocks = []
    for side in (20, 10) if len(space) == 1 else (6, 8):
        across = [_even_side(max(min(side, n // 3), min(n, 3)), n) for n in space]
        blocks.append((min(max(_WINDOWS // math.prod(across), 6), max(times // 4, 5), times), *across))
    return blocks


def _even_side(side: int, length: int) -> int:
    """The nearest side that leaves the last block along an axis at least half full."""
    candidates = sorted(range(min(side, 3), 2 * side + 1), key=lambda other: abs(other - side))
    return next((other for other in candidates if 2 * (length % other or other) >= max(other, min(side, 6))), side)
