"""Encodes a field as letters, one byte for each value. The driver does this once for each distinct encoding."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from stmotif_spark.analyses.motifs.kernels.cuts import Chunks, find_cuts, non_missing_values
from stmotif_spark.analyses.motifs.keys import BREAKPOINT_RULES
from stmotif_spark.arrays import CHUNK, DERIVED_BYTES, Array, allocate, frozen, spans
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.kernels.csa.letters import to_letters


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
        for size, cuts in zip(sizes, _cuts(chunks, sizes, breakpoints), strict=True):
            letters, done = allocate((math.prod(space), times), np.uint8, DERIVED_BYTES), 0
            for rows in chunks():
                for start, stop in spans(times, CHUNK):
                    letters[done : done + len(rows), start:stop] = to_letters(rows[:, start:stop], cuts)
                done += len(rows)
            yield Encoding(size, breakpoints, preparation), cuts, frozen(letters)


def forced_cut(chunks: Chunks) -> Array:
    """One cut for data whose quantiles are all at its extremes, as with only 0 and 1. It is empty for constant data.

    It sets apart the commoner of the two extremes.
    """
    extremes = [(values.min(), values.max()) for values in non_missing_values(chunks)]
    if not extremes or (low := np.min(extremes)) == (high := np.max(extremes)):
        return np.zeros(0)
    balance = sum(np.count_nonzero(v == low) - np.count_nonzero(v == high) for v in non_missing_values(chunks))
    return np.array([low if balance >= 0 else np.nextafter(high, -np.inf)], np.float64)


def _cuts(chunks: Chunks, alphabets: list[int], breakpoints: str) -> list[Array]:
    if breakpoints not in BREAKPOINT_RULES:
        # They are rounded as the data was, so that a stored 0.1 is not above the breakpoint 0.1.
        with np.errstate(over="ignore"):
            return [np.array(breakpoints.split("|"), np.float64).astype(next(chunks()).dtype).astype(np.float64)]
    return [cuts if len(cuts) else forced_cut(chunks) for cuts in find_cuts(chunks, alphabets, breakpoints)]
