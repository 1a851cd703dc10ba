"""`finder: profile` between blocks: local motifs of neighbouring blocks are linked when their centres correlate."""

import numpy as np

from stmotif_spark.arrays import Array, run_indices, spans
from stmotif_spark.kernels.csa.blocks import Blocks
from stmotif_spark.kernels.unit import unit_rows
from stmotif_spark.tiles import Tiles

_PAIRS = 1 << 16  # that are compared at once


def link_centres(values: Tiles, centres: Array, block: Array, blocks: Blocks, threshold: float) -> tuple[Array, Array]:
    """The two ends of each link, as indices of local motifs. Those are in block order.

    Each block picks its own stretch of a pattern, so either centre may be shifted by up to a quarter of the word.
    """
    word, max_shift = blocks.word, blocks.word // 4
    links = [np.zeros((2, 0), np.int64)]
    for step, length in blocks.axes():
        # For each local motif, the range of those in the next block along this axis.
        firsts, has_next = np.searchsorted(block, block + step), block // step % max(length, 1) < length - 1
        counts = (np.searchsorted(block, block + step, "right") - firsts) * has_next
        for start, stop in spans(len(block), _PAIRS // max(counts.max(initial=0), 1)):
            one = np.repeat(np.arange(start, stop), counts[start:stop])
            other = run_indices(firsts[start:stop], counts[start:stop])
            used, indices = np.unique(np.stack([one, other]), return_inverse=True)
            (i, j), time = indices.reshape(2, -1), centres[used] % blocks.times
            fixed, linked = unit_rows(values.read_windows(centres[used], word)), np.zeros(len(one), bool)
            for shift in range(-max_shift, max_shift + 1):
                starts = centres[used] - time + np.clip(time + shift, 0, blocks.times - word)
                shifted = unit_rows(values.read_windows(starts, word))
                linked |= np.einsum("ij,ij->i", fixed[i], shifted[j]) >= threshold
                linked |= np.einsum("ij,ij->i", shifted[i], fixed[j]) >= threshold
            links.append(np.stack([one[linked], other[linked]]))
    one, other = np.concatenate(links, axis=1)
    return one, other
