"""Detection of numbers such as -9999 that a file uses for missing values without declaring them."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError

_MAGNITUDES = (99.9, 99.99, 999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 1e20, 1e30, 9.96921e36)
_COMMON_MARKERS = np.array([-99, -32768, -32767, 32767, *_MAGNITUDES, *(-magnitude for magnitude in _MAGNITUDES)])


def detect_missing_marker(sample: Array) -> float | None:
    """Return the number that probably marks missing values, or None.

    It must be a commonly used marker, and the minimum or maximum of a sample of the data. Its distance from the other
    values in the sample must exceed their range.
    """
    for extreme in (np.fmin.reduce(sample, None), np.fmax.reduce(sample, None)):
        if not np.isclose(extreme, _COMMON_MARKERS, rtol=1e-6).any():
            continue
        other_values = sample[(sample != extreme) & ~np.isnan(sample)]
        if len(other_values) and 0 < np.ptp(other_values) < np.abs(other_values - extreme).min():
            return float(str(extreme))
    return None


def reject_undeclared_marker(name: str, sample: Array) -> None:
    """Raise a `UserError` if the data seems to contain an undeclared marker for missing values."""
    if (marker := detect_missing_marker(sample)) is not None:
        raise UserError(
            f"{name}: {marker:.9g} lies far from all other values, and looks like a marker for missing ones. "
            f"Set `missing: {marker:.9g}` under `input` (in Python, in `stm.read`), or `missing: nan` if it is a "
            "real value."
        )
