"""Local motifs: the patterns that are frequent within one block. Every finder produces them for the grouping step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.csa.runs import counting_sort, take_runs
from stmotif_spark.kernels.csa.words import bucket_of, number_words

KIND, BLOCK, COUNT, SERIES_COUNT, WINDOWS = range(5)


@dataclass(frozen=True)
class LocalMotifs:
    """Local motifs in block order.

    Each has a *kind*, which depends on the finder: a word, a projected word, or the windows that match one centre.
    """

    # Shape (local motifs, 5), int32. The columns are the KIND, the BLOCK, the COUNT of occurrences, the number of
    # SERIES_COUNT that have an occurrence, and the number of WINDOWS in the block.
    rows: Array
    positions: Array  # The occurrences of each local motif, concatenated. Each is sorted by series, then time.
    keys: Array  # The key of each kind, with shape (kinds, limbs); see `words`.
    totals: Array  # The number of windows of each kind, whether or not they are in a local motif.
    windows: int  # The number of windows in all the blocks that were searched.
    blocks: int  # The number of those blocks that have at least one window.

    @classmethod
    def count(
        cls,
        kinds: Array,
        keys: Array,
        positions: Array,
        offsets: Array,
        first_block: int,
        times: int,
        thresholds: tuple[int, int],
    ) -> Self:
        """Find the local motifs, given the kind of each window (-1 for none).

        `offsets` gives the start of each block's windows in `kinds` and `positions`. A kind is kept in a block if it
        has at least σ occurrences there, in at least κ series, where `thresholds` is (σ, κ).
        """
        sigma, kappa = thresholds
        rows, kept = np.empty((len(kinds) // sigma, 5), np.int32), np.empty(len(kinds), np.int32)
        tally = np.zeros((len(keys), 4), np.int32)
        n_rows, n_kept = _count_blocks(kinds, positions, offsets, first_block, times, sigma, kappa, tally, rows, kept)
        nonempty_blocks = int(np.count_nonzero(np.diff(offsets)))
        return cls(rows[:n_rows], kept[:n_kept], keys, tally[:, _TOTAL].copy(), len(kinds), nonempty_blocks)

    def split(self, buckets: int) -> list[Self]:
        """Split the local motifs into `buckets` parts by a hash of their key, so a key always gets the same part."""
        if buckets == 1:
            return [self]
        bucket = bucket_of(self.keys, buckets)
        kind_order, kind_offsets = counting_sort(bucket, buckets)
        renumbered = np.empty(len(kind_order), np.int32)
        renumbered[kind_order] = np.arange(len(kind_order)) - kind_offsets[bucket[kind_order]]
        order, offsets = counting_sort(bucket[self.rows[:, KIND]], buckets)
        starts = offsets_of(self.rows[:, COUNT])
        parts = []
        for b in range(buckets):
            bucket_rows = order[offsets[b] : offsets[b + 1]]
            bucket_kinds = kind_order[kind_offsets[b] : kind_offsets[b + 1]]
            rows = self.rows.take(bucket_rows, axis=0)
            rows[:, KIND] = renumbered[rows[:, KIND]]
            positions = take_runs(self.positions, starts[bucket_rows], rows[:, COUNT].copy())
            keys, totals = self.keys.take(bucket_kinds, axis=0), self.totals[bucket_kinds]
            parts.append(type(self)(rows, positions, keys, totals, self.windows, self.blocks))
        return parts

    @classmethod
    def join(cls, tiles: list[Self]) -> Self:
        """Concatenate the local motifs of consecutive tiles (ranges of blocks). Equal keys become one kind."""
        if len(tiles) == 1:
            return tiles[0]
        keys = np.concatenate([tile.keys for tile in tiles])
        numbers, firsts = number_words(keys)
        rows = np.concatenate([tile.rows for tile in tiles])
        kind_offsets = offsets_of(np.array([len(tile.keys) for tile in tiles]))[:-1]
        rows[:, KIND] = numbers[rows[:, KIND] + np.repeat(kind_offsets, [len(tile.rows) for tile in tiles])]
        totals = np.bincount(numbers, np.concatenate([tile.totals for tile in tiles]), len(firsts))
        positions = np.concatenate([tile.positions for tile in tiles])
        return cls(rows, positions, keys[firsts], totals, sum(t.windows for t in tiles), sum(t.blocks for t in tiles))


# The columns of `tally`, which has a row for each kind: its windows and its series in the current block, where its next
# position is written (-1 if it is not kept), and its windows in all blocks.
_IN_BLOCK, _SERIES, _CURSOR, _TOTAL = range(4)


@kernel
def _count_blocks(
    kinds: Array,
    positions: Array,
    offsets: Array,
    first_block: int,
    times: int,
    sigma: int,
    kappa: int,
    tally: Array,
    rows: Array,
    kept: Array,
) -> tuple[int, int]:
    """Write the local motifs to `rows` and their positions to `kept`, and return how many of each were written.

    Each block takes two passes: the first counts each kind, and the second copies out the kinds that are frequent.
    """
    n_rows = n_kept = 0
    for block in range(len(offsets) - 1):
        start, stop = offsets[block], offsets[block + 1]
        series_end = 0
        for i in range(start, stop):
            kind = kinds[i]
            if kind < 0:
                continue
            if positions[i] >= series_end:
                series_end = (positions[i] // times + 1) * times
            # During the first pass, _CURSOR holds the end position of the last series in which the kind was seen.
            tally[kind, _SERIES] += (tally[kind, _IN_BLOCK] == 0) | (tally[kind, _CURSOR] != series_end)
            tally[kind, _CURSOR] = series_end
            tally[kind, _IN_BLOCK] += 1
        for i in range(start, stop):
            kind = kinds[i]
            if kind < 0:
                continue
            occurrences, series = tally[kind, _IN_BLOCK], tally[kind, _SERIES]
            if occurrences:
                tally[kind, _TOTAL] += occurrences
                tally[kind, _IN_BLOCK] = tally[kind, _SERIES] = 0
                tally[kind, _CURSOR] = -1
                if occurrences >= sigma and series >= kappa:
                    rows[n_rows, KIND], rows[n_rows, BLOCK], rows[n_rows, WINDOWS] = (
                        kind,
                        first_block + block,
                        stop - start,
                    )
                    rows[n_rows, COUNT], rows[n_rows, SERIES_COUNT] = occurrences, series
                    tally[kind, _CURSOR] = n_kept
                    n_rows += 1
                    n_kept += occurrences
            if tally[kind, _CURSOR] >= 0:
                kept[tally[kind, _CURSOR]] = positions[i]
                tally[kind, _CURSOR] += 1
    return n_rows, n_kept
