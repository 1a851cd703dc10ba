"""Numbers such as -9999 that a file uses for missing values without saying so."""

import numpy as np

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.errors import UserError

_NINES = (99.9, 99.99, 999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 1e20, 1e30, 9.96921e36)
_USUAL = np.array([-99, -32768, -32767, 32767, *_NINES, *(-n for n in _NINES)])


def likely_marker(data: Dataset) -> float | None:
    """A customary marker that is the least or greatest of some values, and further from the rest than they spread."""
    if data.packing.missing is not None:
        return None
    rows = data.sample()
    for end in (np.fmin.reduce(rows, None), np.fmax.reduce(rows, None)):
        rest = rows[(rows != end) & ~np.isnan(rows)] if np.isclose(end, _USUAL, rtol=1e-6).any() else rows[:0]
        if len(rest) and 0 < np.ptp(rest) < np.abs(rest - end).min():
            return float(str(end))
    return None


def refuse_unmarked(data: Dataset) -> None:
    if (marker := likely_marker(data)) is not None:
        raise UserError(
            f"{data.name}: {marker:.9g} lies far from all other values, and looks like a marker for missing ones. "
            f"Set `missing: {marker:.9g}` under `input` (in Python, in `stm.read`), or `missing: nan` if it is a "
            "real value."
        )
