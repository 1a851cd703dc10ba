"""Estimates how many rows a sweep will write, from a sample of its blocks. It needs no compiled kernel."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stmotif_spark.analyses.motifs.family import Family, needs_groups
from stmotif_spark.analyses.motifs.tables import BEST
from stmotif_spark.arrays import Array
from stmotif_spark.kernels.csa.blocks import Blocks
from stmotif_spark.kernels.csa.letters import NO_LETTER

_SAMPLED_LETTERS = 12_000  # for each family. As many are read again from the preceding blocks along each axis


class _Counts(NamedTuple):
    keys: Array  # sorted hashes of (index in the sample, word)
    occurrences: Array  # for each key
    series: Array  # for each key
    scale: float  # the factor by which a large block was cut down


def estimate_rows(families: Sequence[Family], arrays: Mapping[str, Array]) -> dict[str, float]:
    """A group is counted at each local motif whose word is no local motif in a preceding block, along any axis."""
    rows = dict.fromkeys(("motifs", "occurrences", "best"), 0.0)
    for family in (family for family in families if family.blocks.total):
        blocks, letters = family.blocks, arrays[repr(family.encoding)]
        count = min(blocks.total, max(1, _SAMPLED_LETTERS // blocks.cells))
        sample = np.random.default_rng(0).choice(blocks.total, count, replace=False)
        found = _count_words(letters, blocks, sample)
        preceding = []  # for each axis, the same word's (occurrences, series) in the preceding block
        for step, length in (axis for axis in blocks.axes() if axis[1] > 1):
            before = _count_words(letters, blocks, np.where(sample // step % length, sample - step, -1))
            index = np.searchsorted(before.keys, found.keys)
            is_there = np.append(before.keys, 0)[index] == found.keys
            preceding.append([np.append(counts, 0)[index] * is_there for counts in (before.occurrences, before.series)])
        scale = found.scale * blocks.total / count
        for config, (sigma, kappa) in zip(family.configs, family.thresholds, strict=True):
            local = np.flatnonzero((found.occurrences >= sigma) & (found.series >= kappa))
            joined = np.any([(n[local] >= sigma) & (m[local] >= kappa) for n, m in preceding], axis=0)
            groups, occurrences = scale * (len(local) - np.sum(joined)), scale * found.occurrences[local].sum()
            if needs_groups(config):
                rows["motifs"] += groups
                rows["best"] += min(groups, 2 * BEST)
            # The best groups are the large ones, so they hold more than their share of the occurrences.
            rows["occurrences"] += occurrences * min(1, math.sqrt(config.detail_limit / max(groups, 1)))
    return rows


def _count_words(letters: Array, blocks: Blocks, sample: Array) -> _Counts:
    """`sample` holds block numbers, or -1 for no block."""
    tb, sx, sy = min(blocks.tb, blocks.times, _SAMPLED_LETTERS), min(blocks.sx, blocks.nx), min(blocks.sy, blocks.ny)
    sx = min(sx, max(1, _SAMPLED_LETTERS // tb))
    sy = min(sy, max(1, _SAMPLED_LETTERS // (tb * sx)))
    # The arrays below have the axes (block, x, y, time).
    column = sample[:, None, None, None] // blocks.along_t
    x = column // blocks.along_y * blocks.sx + np.arange(sx)[:, None, None]
    y = column % blocks.along_y * blocks.sy + np.arange(sy)[:, None]
    t = sample[:, None, None, None] % blocks.along_t * blocks.tb + np.arange(tb + blocks.overhang)
    inside = (column >= 0) & (x < blocks.nx) & (y < blocks.ny) & (t < blocks.times)
    cut = np.where(inside, letters.reshape(-1).take((x * blocks.ny + y) * blocks.times + t, mode="clip"), NO_LETTER)
    starts = max(cut.shape[-1] - blocks.word + 1, 0)
    hashes, has_no_gap = np.arange(1, len(sample) + 1)[:, None, None, None], np.ones(1, bool)
    for i in range(blocks.word):
        hashes = hashes * 1_000_003 + cut[..., i : i + starts]
        has_no_gap = has_no_gap & (cut[..., i : i + starts] != NO_LETTER)
    hashes = np.sort(np.where(has_no_gap, hashes, 0))
    keys, occurrences = np.unique(hashes[hashes != 0], return_counts=True)
    _, series = np.unique(hashes[(np.diff(hashes, prepend=0) != 0) & (hashes != 0)], return_counts=True)
    return _Counts(keys, occurrences, series, blocks.cells / (tb * sx * sy))
