"""Turns values into letters. A letter is one byte, and 0 is `a`."""

import numpy as np

from stmotif_spark.arrays import Array

NO_LETTER = 255  # for a missing value


def to_letters(values: Array, cuts: Array) -> Array:
    """The number of cuts strictly below each value. Each cut is a number, or a column with one for each series."""
    # A cut that is rounded down to the values' type divides them as it would in float64, so they need no conversion.
    narrow = cuts.astype(values.dtype)
    narrow = np.where(narrow > cuts, np.nextafter(narrow, -np.inf), narrow)
    letters: Array = np.isnan(values).view(np.uint8) * np.uint8(NO_LETTER)
    for cut in narrow:
        letters += (values > cut).view(np.uint8)
    return letters
