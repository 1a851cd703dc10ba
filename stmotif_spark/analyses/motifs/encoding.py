"""Encodes a field as letters, one byte for each value. The driver does this once for each distinct encoding."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from stmotif_spark.analyses.motifs.kernels.cuts import find_cuts
from stmotif_spark.analyses.motifs.kernels.letters import to_letters
from stmotif_spark.arrays import CHUNK, DERIVED_BYTES, Array, allocate, frozen, spans
from stmotif_spark.data.prepare import Preparation, Values


@dataclass(frozen=True)
class Encoding:
    """Its `repr` names the array of letters in the plan, and its preparation's `repr` the array of values."""

    alphabet: int
    breakpoints: str = "quantile"
    preparation: Preparation = field(default_factory=Preparation)


def encode(data: Values, encodings: Iterable[Encoding]) -> Iterator[tuple[Encoding, Array, Array]]:
    """Each distinct encoding with its cuts and its (series, times) letters. Alphabets share the search for cuts."""
    alphabets: dict[tuple[Preparation, str], list[int]] = {}
    for encoding in dict.fromkeys(encodings):
        alphabets.setdefault((encoding.preparation, encoding.breakpoints), []).append(encoding.alphabet)
    for (preparation, breakpoints), sizes in alphabets.items():
        chunks = partial(preparation.chunks, data)
        times, *space = preparation.shape(data)
        for size, cuts in zip(sizes, find_cuts(chunks, sizes, breakpoints), strict=True):
            letters, done = allocate((math.prod(space), times), np.uint8, DERIVED_BYTES), 0
            for rows in chunks():
                for start, stop in spans(times, CHUNK):
                    letters[done : done + len(rows), start:stop] = to_letters(rows[:, start:stop], cuts)
                done += len(rows)
            yield Encoding(size, breakpoints, preparation), cuts, frozen(letters)
