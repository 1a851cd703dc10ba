"""The windows of a tile of blocks, and their words as exact integer keys."""

import numpy as np

from stmotif_spark.analyses.motifs.kernels.blocks import Blocks
from stmotif_spark.analyses.motifs.kernels.letters import NO_LETTER
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

BITS = 5
LIMB = 12  # letters in one int64. A key is a row of limbs, and keys sort as their words do.
_CACHED_BITS = 18
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / the golden ratio


def list_windows(letters: Array, blocks: Blocks, first: int, stop: int) -> tuple[Array, Array]:
    """Positions of the whole windows of blocks `first` to `stop`, and each block's offset among them."""
    positions = np.empty((stop - first) * blocks.cells, np.int32)
    offsets = np.zeros(stop - first + 1, np.int64)
    _list_windows(letters.reshape(-1), blocks, first, positions, offsets)
    return positions[: offsets[-1]], offsets


def word_keys(letters: Array, positions: Array, word: int) -> Array:
    """(windows, limbs) keys of the words at these positions."""
    keys = np.empty((len(positions), -(-word // LIMB)), np.int64)
    _pack(letters.reshape(-1), positions, word, keys)
    return keys


def key_mask(word: int, kept: Array) -> Array:
    """The key that, and-ed with another, blanks all letters but those at the indices `kept`."""
    limb, shift = _layout(word)
    mask = np.zeros(limb[-1] + 1, np.int64)
    np.bitwise_or.at(mask, limb[kept], (2**BITS - 1) << shift[kept])
    return mask


def spell_out(keys: Array, word: int) -> Array:
    """(keys, word) letters."""
    limb, shift = _layout(word)
    letters: Array = (keys[:, limb] >> shift).astype(np.uint8, order="C") & (2**BITS - 1)
    return letters


def number_words(keys: Array) -> tuple[Array, Array]:
    """Each key's number, counting distinct keys as they appear, and the row where each number first does."""
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    enough = (2 * len(keys) + 1).bit_length()
    for bits in (min(_CACHED_BITS, enough), enough):  # most data has few words, whose table fits the cache
        if (distinct := _number(keys, np.zeros(1 << bits, np.int32), 64 - bits, numbers, firsts)) >= 0:
            break
    return numbers, firsts[:distinct]


def sort_words(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in alphabetical order, and each key's place among them."""
    numbers, firsts = number_words(keys)
    distinct = keys[firsts]
    order = np.lexsort(distinct.T[::-1]) if keys.shape[1] > 1 else np.argsort(distinct[:, 0])
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return distinct[order], places[numbers]


def bucket_of(keys: Array, buckets: int) -> Array:
    """An even spread of words over buckets, the same in every process."""
    mixed = np.zeros(len(keys), np.uint64)
    for limb in keys.T:
        mixed = (mixed ^ limb.astype(np.uint64)) * _SCATTER
    # Middle bits: `number_words` uses the top ones, which must still vary within a bucket.
    return ((mixed >> np.uint64(20)).astype(np.uint32) % np.uint32(buckets)).astype(np.int32)


def _layout(word: int) -> tuple[Array, Array]:
    limb = np.arange(word) // LIMB
    return limb, BITS * (np.minimum(word, (limb + 1) * LIMB) - 1 - np.arange(word))


@kernel
def _list_windows(letters: Array, b: Blocks, first: int, positions: Array, offsets: Array) -> None:
    found = 0
    for index in range(len(offsets) - 1):
        place = (first + index) // b.along_t
        t0, x0, y0 = (first + index) % b.along_t * b.tb, place // b.along_y * b.sx, place % b.along_y * b.sy
        t1 = min(t0 + b.tb + b.overhang, b.times)
        for x in range(x0, min(x0 + b.sx, b.nx)):
            for y in range(y0, min(y0 + b.sy, b.ny)):
                origin = (x * b.ny + y) * b.times
                unbroken = 0
                for last in range(origin + t0, origin + t1):
                    unbroken = 0 if letters[last] == NO_LETTER else unbroken + 1
                    if unbroken >= b.word:
                        positions[found] = last - b.word + 1
                        found += 1
        offsets[index + 1] = found


@kernel
def _pack(letters: Array, positions: Array, word: int, keys: Array) -> None:
    for limb in range(keys.shape[1]):
        size = min(LIMB, word - limb * LIMB)
        full = (1 << BITS * size) - 1
        key, previous = 0, -2
        for i in range(len(positions)):
            start = positions[i] + limb * LIMB
            if start != previous + 1:
                for at in range(start, start + size - 1):
                    key = key << BITS | letters[at]
            key = (key << BITS | letters[start + size - 1]) & full
            keys[i, limb] = key
            previous = start


@kernel
def _number(keys: Array, table: Array, shift: int, numbers: Array, firsts: Array) -> int:
    """Open addressing. A slot holds a number plus one, and whole keys are compared, so nothing collides.

    Gives up with -1 when the table is half full.
    """
    distinct = 0
    for i in range(len(keys)):
        mixed = np.uint64(0)
        for limb in range(keys.shape[1]):
            mixed = (mixed ^ np.uint64(keys[i, limb])) * _SCATTER
        slot = np.int64(mixed >> np.uint64(shift))
        while True:
            if table[slot] == 0:
                if 2 * distinct >= len(table):
                    return -1
                firsts[distinct] = i
                distinct += 1
                table[slot] = distinct
                break
            differs = 0
            for limb in range(keys.shape[1]):
                differs |= keys[i, limb] ^ keys[firsts[table[slot] - 1], limb]
            if differs == 0:
                break
            slot = (slot + 1) & (len(table) - 1)
        numbers[i] = table[slot] - 1
    return distinct
