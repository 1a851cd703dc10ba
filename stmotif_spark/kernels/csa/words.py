"""Lists the windows of a tile of blocks, and packs their words exactly into integers.

A word's *key* is a row of int64 *limbs*, each with up to 12 letters of 5 bits. Keys sort in the order of their words.
"""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel
from stmotif_spark.kernels.csa.blocks import Blocks, BlockTile
from stmotif_spark.kernels.csa.letters import NO_LETTER

LETTER_BITS = 5
_LIMB_LETTERS = 12
_CACHED_TABLE_BITS = 18  # a hash table of this size fits the processor's cache
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


def list_windows(letters: Array, blocks: Blocks, tile: BlockTile) -> tuple[Array, Array]:
    """The positions in `letters`, which is that tile, of its windows without gaps; and each block's offset in them."""
    count = tile.stop_block - tile.first_block
    positions, offsets = np.empty(count * blocks.cells, np.int32), np.zeros(count + 1, np.int64)
    _list_windows(letters.reshape(-1), blocks, tile, positions, offsets)
    return positions[: offsets[-1]], offsets


def word_keys(letters: Array, positions: Array, word: int) -> Array:
    """The keys of the words at these positions, with shape (windows, limbs)."""
    keys = np.empty((len(positions), -(-word // _LIMB_LETTERS)), np.int64)
    _pack(letters.reshape(-1), positions, word, keys)
    return keys


def key_mask(word: int, kept: Array) -> Array:
    """A mask that, combined with a key by `&`, clears all letters except those at the indices `kept`."""
    limb, shift = _letter_places(word)
    mask = np.zeros(limb[-1] + 1, np.int64)
    np.bitwise_or.at(mask, limb[kept], (2**LETTER_BITS - 1) << shift[kept])
    return mask


def spell_out(keys: Array, word: int) -> Array:
    """The letters of each key, with shape (keys, word)."""
    limb, shift = _letter_places(word)
    letters: Array = (keys[:, limb] >> shift).astype(np.uint8, order="C") & (2**LETTER_BITS - 1)
    return letters


def number_words(keys: Array) -> tuple[Array, Array]:
    """Number the distinct keys in order of appearance. Returns each key's number, and each number's first row."""
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    enough_bits = (2 * len(keys) + 1).bit_length()
    for bits in (min(_CACHED_TABLE_BITS, enough_bits), enough_bits):  # most data has few words, so try a small table
        if (distinct := _number(keys, np.zeros(1 << bits, np.int32), 64 - bits, numbers, firsts)) >= 0:
            break
    return numbers, firsts[:distinct]


def sort_words(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in alphabetical order, and each key's index among them."""
    numbers, firsts = number_words(keys)
    distinct = keys[firsts]
    order = np.lexsort(distinct.T[::-1]) if keys.shape[1] > 1 else np.argsort(distinct[:, 0])
    indices = np.empty(len(order), np.int32)
    indices[order] = np.arange(len(order))
    return distinct[order], indices[numbers]


def bucket_of(keys: Array, buckets: int) -> Array:
    """Each key's bucket. Keys are spread evenly, and in the same way in every process."""
    hashes = np.zeros(len(keys), np.uint64)
    for limb in keys.T:
        hashes = (hashes ^ limb.astype(np.uint64)) * _HASH_MULTIPLIER
    # This uses the middle bits, because `number_words` uses the top ones, which must still vary within a bucket.
    return ((hashes >> np.uint64(20)).astype(np.uint32) % np.uint32(buckets)).astype(np.int32)


def _letter_places(word: int) -> tuple[Array, Array]:
    """For each letter of a word, its limb and its shift in bits."""
    limb = np.arange(word) // _LIMB_LETTERS
    return limb, LETTER_BITS * (np.minimum(word, (limb + 1) * _LIMB_LETTERS) - 1 - np.arange(word))


@kernel
def _list_windows(letters: Array, blocks: Blocks, tile: BlockTile, positions: Array, offsets: Array) -> None:
    found, width = 0, tile.stop_time - tile.first_time
    for index in range(len(offsets) - 1):
        block = tile.first_block + index
        column, t0 = block // blocks.along_t, block % blocks.along_t * blocks.tb
        x0, y0 = column // blocks.along_y * blocks.sx, column % blocks.along_y * blocks.sy
        t1 = min(t0 + blocks.tb + blocks.overhang, blocks.times)
        for x in range(x0, min(x0 + blocks.sx, blocks.nx)):
            for y in range(y0, min(y0 + blocks.sy, blocks.ny)):
                origin = (x * blocks.ny + y - tile.first_series) * width - tile.first_time
                since_gap = 0
                for last in range(origin + t0, origin + t1):
                    since_gap = 0 if letters[last] == NO_LETTER else since_gap + 1
                    if since_gap >= blocks.word:
                        positions[found] = last - blocks.word + 1
                        found += 1
        offsets[index + 1] = found


@kernel
def _pack(letters: Array, positions: Array, word: int, keys: Array) -> None:
    """A window that directly follows the previous one shifts in just one letter."""
    for limb in range(keys.shape[1]):
        size = min(_LIMB_LETTERS, word - limb * _LIMB_LETTERS)
        mask = (1 << LETTER_BITS * size) - 1
        key, previous = 0, -2
        for i in range(len(positions)):
            start = positions[i] + limb * _LIMB_LETTERS
            if start != previous + 1:
                for at in range(start, start + size - 1):
                    key = key << LETTER_BITS | letters[at]
            key = (key << LETTER_BITS | letters[start + size - 1]) & mask
            keys[i, limb] = key
            previous = start


@kernel
def _number(keys: Array, table: Array, shift: int, numbers: Array, firsts: Array) -> int:
    """A hash table with open addressing. A slot holds a number plus one, and whole keys are compared.

    Returns the number of distinct keys, or -1 as soon as the table is half full.
    """
    distinct = 0
    for i in range(len(keys)):
        hashed = np.uint64(0)
        for limb in range(keys.shape[1]):
            hashed = (hashed ^ np.uint64(keys[i, limb])) * _HASH_MULTIPLIER
        slot = np.int64(hashed >> np.uint64(shift))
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
