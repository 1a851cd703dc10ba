"""Local motifs: what every finder hands to grouping."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stmotif_spark.analyses.motifs.kernels.runs import order_by, take_runs
from stmotif_spark.analyses.motifs.kernels.words import bucket_of, number_words
from stmotif_spark.arrays import Array, offsets_of
from stmotif_spark.compiled import kernel

KIND, BLOCK, COUNT, SERIES, WINDOWS = range(5)


@dataclass(frozen=True)
class LocalMotifs:
    """Local motifs in block order, each of one *kind*: a word, a projected word, or a centre's surroundings."""

    rows: Array  # (local motifs, 5) int32: its KIND, BLOCK, COUNT of occurrences, SERIES with one, block's WINDOWS
    positions: Array  # their occurrences, end to end, each by series and then time
    keys: Array  # (kinds, limbs)
    totals: Array  # windows of each kind, in local motifs or not
    windows: int  # all windows of the blocks searched
    blocks: int  # those blocks that have any

    @classmethod
    def count(
        cls, kinds: Array, keys: Array, positions: Array, offsets: Array, first: int, times: int, least: tuple[int, int]
    ) -> Self:
        """From each listed window's kind (-1 for none), keep what has `least` (occurrences, series) in its block."""
        rows, kept = np.empty((len(kinds) // least[0], 5), np.int32), np.empty(len(kinds), np.int32)
        tally = np.zeros((len(keys), 4), np.int32)
        found, filled = _count(kinds, positions, offsets, first, times, least[0], least[1], tally, rows, kept)
        return cls(
            rows[:found],
            kept[:filled],
            keys,
            tally[:, _TOTAL].copy(),
            len(kinds),
            int(np.count_nonzero(np.diff(offsets))),
        )

    def split(self, buckets: int) -> list[Self]:
        """The same local motifs in `buckets` parts, with a key always in the same part."""
        if buckets == 1:
            return [self]
        bucket = bucket_of(self.keys, buckets)
        kinds, kind_offsets = order_by(bucket, buckets)
        renumbered = np.empty(len(kinds), np.int32)
        renumbered[kinds] = np.arange(len(kinds)) - kind_offsets[bucket[kinds]]
        order, offsets = order_by(bucket[self.rows[:, KIND]], buckets)
        starts = offsets_of(self.rows[:, COUNT])
        parts = []
        for b in range(buckets):
            chosen, own = order[offsets[b] : offsets[b + 1]], kinds[kind_offsets[b] : kind_offsets[b + 1]]
            rows = self.rows.take(chosen, axis=0)
            rows[:, KIND] = renumbered[rows[:, KIND]]
            positions = take_runs(self.positions, starts[chosen], rows[:, COUNT].copy())
            parts.append(
                type(self)(rows, positions, self.keys.take(own, axis=0), self.totals[own], self.windows, self.blocks)
            )
        return parts

    @classmethod
    def join(cls, tiles: list[Self]) -> Self:
        """The local motifs of consecutive tiles as one, with equal keys made one kind."""
        if len(tiles) == 1:
            return tiles[0]
        keys = np.concatenate([tile.keys for tile in tiles])
        numbers, firsts = number_words(keys)
        rows = np.concatenate([tile.rows for tile in tiles])
        bases = offsets_of(np.array([len(tile.keys) for tile in tiles]))[:-1]
        rows[:, KIND] = numbers[rows[:, KIND] + np.repeat(bases, [len(tile.rows) for tile in tiles])]
        totals = np.bincount(numbers, np.concatenate([tile.totals for tile in tiles]), len(firsts))
        positions = np.concatenate([tile.positions for tile in tiles])
        return cls(rows, positions, keys[firsts], totals, sum(t.windows for t in tiles), sum(t.blocks for t in tiles))


_SEEN, _SERIES, _CURSOR, _TOTAL = range(4)


@kernel
def _count(
    kinds: Array,
    positions: Array,
    offsets: Array,
    first: int,
    times: int,
    sigma: int,
    kappa: int,
    tally: Array,
    rows: Array,
    kept: Array,
) -> tuple[int, int]:
    found = filled = 0
    for block in range(len(offsets) - 1):
        start, stop = offsets[block], offsets[block + 1]
        series_end = 0
        for i in range(start, stop):
            kind = kinds[i]
            if kind < 0:
                continue
            if positions[i] >= series_end:
                series_end = (positions[i] // times + 1) * times
            # Until the second pass, the cursor holds the end of the kind's latest series.
            tally[kind, _SERIES] += (tally[kind, _SEEN] == 0) | (tally[kind, _CURSOR] != series_end)
            tally[kind, _CURSOR] = series_end
            tally[kind, _SEEN] += 1
        for i in range(start, stop):
            kind = kinds[i]
            if kind < 0:
                continue
            seen, series = tally[kind, _SEEN], tally[kind, _SERIES]
            if seen:
                tally[kind, _TOTAL] += seen
                tally[kind, _SEEN] = tally[kind, _SERIES] = 0
                tally[kind, _CURSOR] = -1
                if seen >= sigma and series >= kappa:
                    rows[found, KIND], rows[found, BLOCK], rows[found, WINDOWS] = kind, first + block, stop - start
                    rows[found, COUNT], rows[found, SERIES] = seen, series
                    tally[kind, _CURSOR] = filled
                    found += 1
                    filled += seen
            if tally[kind, _CURSOR] >= 0:
                kept[tally[kind, _CURSOR]] = positions[i]
                tally[kind, _CURSOR] += 1
    return found, filled
