"""Seeds for events: the best groups of a small CSA grid, at several scales."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from stmotif_spark.arrays import Array, frozen, offsets_of, run_indices
from stmotif_spark.kernels.csa.blocks import Blocks
from stmotif_spark.kernels.csa.excess import excess
from stmotif_spark.kernels.csa.grouping import ConnectedGrouping, find_successors
from stmotif_spark.kernels.csa.letters import to_letters
from stmotif_spark.kernels.csa.local_motifs import BLOCK, COUNT, KIND, WINDOWS, LocalMotifs
from stmotif_spark.kernels.csa.runs import counting_sort, take_runs
from stmotif_spark.kernels.csa.words import list_windows, number_words, word_keys

MIN_MEMBERS = 3  # the series that make an event

_CUTS = {3: (0.25, 0.75), 5: (0.1, 0.35, 0.65, 0.9)}  # for each alphabet, as quantiles. The outer letters are rare
_WORDS = {3: 6, 5: 4}
_MAX_SCALES = 5
_BLOCK_TIMES = 12  # letters
_VALUES_PER_SEED, _MIN_SEEDS = 12_000, 12  # in each search
_SAMPLE = 20_000  # values, for the quantiles


class Seeds(NamedTuple):
    """Groups, best first. Their occurrences are concatenated, each group's by series."""

    offsets: Array
    series: Array
    time: Array
    length: Array  # for each group


def find_seeds(values: Array, is_missing: Array, space: tuple[int, ...], longest: int, threads: int) -> Seeds:
    """`values` are (series, times), with 0 where `is_missing`. `space` is the shape that the series are laid out in."""
    count = max(_MIN_SEEDS, values.size // _VALUES_PER_SEED)

    def search(paa: int, means: Array, alphabet: int) -> tuple[Array, Array, Array, Array, Array]:
        scores, sizes, series, time = _best_groups(means, space, alphabet, count)
        return scores, sizes, series, time * paa, np.full(len(sizes), min(_WORDS[alphabet] * paa, longest))

    scales = _scales(values, is_missing, space, longest)
    searches = ((paa, means, alphabet) for paa, means, alphabets in scales for alphabet in alphabets)
    with ThreadPoolExecutor(threads) as pool:
        found = list((pool.map if threads > 1 else map)(lambda arguments: search(*arguments), searches))
    scores, sizes, series, time, lengths = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-scores, kind="stable")
    rows = run_indices(offsets_of(sizes)[order], sizes[order])
    return Seeds(offsets_of(sizes[order]), series[rows].astype(np.int64), time[rows].astype(np.int64), lengths[order])


def _scales(
    values: Array, is_missing: Array, space: tuple[int, ...], longest: int
) -> Iterator[tuple[int, Array, tuple[int, ...]]]:
    """The means of 1, 2, 4, … samples, and the alphabets to try. Means over neighbours too bring out faint events."""
    paa, means, gaps = 1, values, is_missing
    yield paa, np.where(gaps, np.float32("nan"), means), (5,)
    for _ in range(_MAX_SCALES - 1):
        if 8 * paa > longest:
            break
        paa, even = 2 * paa, means.shape[1] // 2 * 2
        means, gaps = (means[:, :even:2] + means[:, 1:even:2]) / 2, gaps[:, :even:2] & gaps[:, 1:even:2]
        yield paa, np.where(gaps, np.float32("nan"), means), (5,)
        sides = (5,) if len(space) == 1 else (3, 3)
        smoothed = ndimage.uniform_filter(means.reshape(*space, -1), (*sides, 1)).reshape(means.shape)
        yield paa, np.where(gaps, np.float32("nan"), smoothed), (3, 5)


def _best_groups(values: Array, space: tuple[int, ...], alphabet: int, count: int) -> tuple[Array, Array, Array, Array]:
    """The excess and the size of up to `count` groups, and the series and time of their occurrences."""
    times, word = values.shape[1], _WORDS[alphabet]
    sample = values.reshape(-1)[np.arange(min(values.size, _SAMPLE)) * 1_000_003 % values.size]
    sample = np.sort(sample[~np.isnan(sample)])
    cuts = sample[(np.array(_CUTS[alphabet]) * len(sample)).astype(int)] if len(sample) else np.zeros(0)
    # A value that equals a cut belongs to the letter nearer the middle, so data of mostly zeros keeps both its sides.
    letters = frozen(
        to_letters(values, np.where(np.arange(len(cuts)) < len(cuts) / 2, np.nextafter(cuts, -np.inf), cuts))
    )
    block = (_BLOCK_TIMES, 12) if len(space) == 1 else (_BLOCK_TIMES, 4, 4)
    blocks = Blocks.over((times, *space), block, word, partial=True, span=True)
    (tile,) = blocks.tiles(0, blocks.total)
    positions, offsets = list_windows(letters, blocks, tile)
    keys = word_keys(letters, positions, word)
    kinds, firsts = number_words(keys)
    local = LocalMotifs.count(kinds, keys[firsts], positions, offsets, 0, times, (MIN_MEMBERS, MIN_MEMBERS))
    order, _ = counting_sort(local.rows[:, KIND], len(local.keys))
    rows = local.rows[order]
    successors = find_successors(rows[:, KIND], rows[:, BLOCK], blocks)
    roots = ConnectedGrouping.from_successors(successors)(np.ones(len(rows), bool))
    expected = rows[:, WINDOWS] * (local.totals[rows[:, KIND]] / max(local.windows, 1))
    is_root = roots == np.arange(len(rows))
    scores = excess(*(np.bincount(roots, terms, len(rows))[is_root] for terms in (rows[:, COUNT], expected)))
    best = np.argsort(-scores, kind="stable")[:count]
    # A large group may span several events, so only its fullest block is the seed.
    number = np.full(len(rows), -1)
    number[np.flatnonzero(is_root)[best]] = np.arange(len(best))
    members = np.flatnonzero(number[roots] >= 0)
    members = members[np.lexsort((-rows[members, COUNT], number[roots[members]]))]
    fullest = members[np.diff(roots[members], prepend=-1) != 0]
    sizes = rows[fullest, COUNT].copy()
    series, time = np.divmod(take_runs(local.positions, offsets_of(local.rows[:, COUNT])[order[fullest]], sizes), times)
    return scores[best], sizes, series, time
