"""`finder: profile` between blocks: local motifs of neighbouring blocks join when their centres are close."""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.arrays import Array, run_indices, spans
from stmotif_spark.kernels.unit import unit_windows

_PAIRS = 1 << 16


def close_centres(values: Array, centres: Array, block: Array, blocks: Blocks, least: float) -> tuple[Array, Array]:
    """The two ends of each link, for local motifs in block order.

    Each block picks its own stretch of a pattern, so either centre may slide by up to a quarter of the word.
    """
    word, reach = blocks.word, blocks.word // 4
    links = [np.zeros((2, 0), np.int64)]
    for step, length in blocks.axes():
        firsts = np.searchsorted(block, block + step)
        counts = (np.searchsorted(block, block + step, "right") - firsts) * (
            block // step % max(length, 1) < length - 1
        )
        for start, stop in spans(len(block), _PAIRS // max(counts.max(initial=0), 1)):
            own = counts[start:stop]
            one = np.repeat(np.arange(start, stop), own)
            other = run_indices(firsts[start:stop], own)
            used, (near, far) = _renumbered(one, other)
            still, close = unit_windows(values, centres[used], word), np.zeros(len(one), bool)
            for shift in range(-reach, reach + 1):
                time = centres[used] % blocks.times
                slid = unit_windows(values, centres[used] - time + np.clip(time + shift, 0, blocks.times - word), word)
                close |= np.einsum("ij,ij->i", still[near], slid[far]) >= least
                close |= np.einsum("ij,ij->i", slid[near], still[far]) >= least
            links.append(np.stack([one[close], other[close]]))
    one, other = np.concatenate(links, axis=1)
    return one, other


def _renumbered(one: Array, other: Array) -> tuple[Array, Array]:
    used, numbers = np.unique(np.stack([one, other]), return_inverse=True)
    return used, numbers.reshape(2, -1)
