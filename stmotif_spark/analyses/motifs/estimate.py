"""How many rows a sweep will write, from a sample of its blocks. It needs no compiled kernel, so it is quick."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from stmotif_spark.analyses.motifs.family import BEST, Family
from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.analyses.motifs.kernels.letters import NO_LETTER
from stmotif_spark.arrays import Array

_LETTERS = 12_000  # sampled for each family, and as many before them along each axis


def estimate_rows(families: Sequence[Family], arrays: Mapping[str, Array]) -> dict[str, float]:
    """A group is counted at each local motif that has none like it in the block before, along any axis."""
    rows = dict.fromkeys(("motifs", "occurrences", "best"), 0.0)
    for family in (family for family in families if family.blocks.total):
        blocks, letters = family.blocks, arrays[repr(family.encoding)]
        count = min(blocks.total, max(1, _LETTERS // blocks.cells))
        sample = np.random.default_rng(0).choice(blocks.total, count, replace=False)
        keys, seen, series, scale = _tally(letters, blocks, sample)
        before = []
        for step, length in (axis for axis in blocks.axes() if axis[1] > 1):
            their_keys, *theirs, _ = _tally(letters, blocks, np.where(sample // step % length, sample - step, -1))
            at = np.searchsorted(their_keys, keys)
            same = np.append(their_keys, 0)[at] == keys
            before.append([np.append(tally, 0)[at] * same for tally in theirs])
        scale *= blocks.total / count
        for config, (sigma, kappa) in zip(family.configs, family.thresholds, strict=True):
            local = np.flatnonzero((seen >= sigma) & (series >= kappa))
            joined = np.any([(n[local] >= sigma) & (m[local] >= kappa) for n, m in before], axis=0)
            groups, occurrences = scale * (len(local) - np.sum(joined)), scale * seen[local].sum()
            if config.stored is None:
                rows["motifs"] += groups
                rows["best"] += min(groups, 2 * BEST)
            # The best groups are the large ones.
            rows["occurrences"] += occurrences * min(1, math.sqrt(config.wanted / max(groups, 1)))
    return rows


def _tally(letters: Array, b: Blocks, sample: Array) -> tuple[Array, Array, Array, float]:
    """Sorted hashes of (place in the sample, word), their occurrences and series; and what a block was cut down by."""
    tb, sx, sy = min(b.tb, b.times, _LETTERS), min(b.sx, b.nx), min(b.sy, b.ny)
    sx = min(sx, max(1, _LETTERS // tb))
    sy = min(sy, max(1, _LETTERS // (tb * sx)))
    place = sample[:, None, None, None] // b.along_t
    x = place // b.along_y * b.sx + np.arange(sx)[:, None, None]
    y = place % b.along_y * b.sy + np.arange(sy)[:, None]
    t = sample[:, None, None, None] % b.along_t * b.tb + np.arange(tb + b.overhang)
    inside = (place >= 0) & (x < b.nx) & (y < b.ny) & (t < b.times)
    cut = np.where(inside, letters.reshape(-1).take((x * b.ny + y) * b.times + t, mode="clip"), NO_LETTER)
    starts = max(cut.shape[-1] - b.word + 1, 0)
    hashes, whole = np.arange(1, len(sample) + 1)[:, None, None, None], np.ones(1, bool)
    for i in range(b.word):
        hashes, whole = hashes * 1_000_003 + cut[..., i : i + starts], whole & (cut[..., i : i + starts] != NO_LETTER)
    hashes = np.sort(np.where(whole, hashes, 0))
    keys, seen = np.unique(hashes[hashes != 0], return_counts=True)
    _, series = np.unique(hashes[(np.diff(hashes, prepend=0) != 0) & (hashes != 0)], return_counts=True)
    return keys, seen, series, b.cells / (tb * sx * sy)
