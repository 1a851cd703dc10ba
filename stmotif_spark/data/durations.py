"""The step of a time axis, and durations in units that a reader can picture."""

import numpy as np

from stmotif_spark.data.axis import Axis, normalize_name

SECONDS, SAMPLES = "s", "samples"
MONTH = 2_629_800  # seconds

_SECONDS_IN = {
    "years": 12 * MONTH,
    "months": MONTH,
    "days": 86_400,
    "h": 3600,
    "min": 60,
    "s": 1,
    "ms": 1e-3,
    "µs": 1e-6,
}


def time_step(time: Axis) -> tuple[float, str]:
    """The usual step and its unit, which for dates is `SECONDS`."""
    if len(time) < 2 or isinstance(time.values, range) or not (time.dated or time.array.dtype.kind in "iuf"):
        return 1.0, SAMPLES
    steps = np.diff(time.array[:10_000])
    if time.dated:
        steps = steps.astype("m8[ns]" if steps.dtype.kind == "m" and steps.max() < np.timedelta64(1, "s") else "m8[us]")
        steps = steps / np.timedelta64(1, "s")
    # The mean of the steps near the median allows for months of different lengths, and leaves out weekends.
    usual = steps[np.abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.15].mean(dtype=np.float64)
    step = float(f"{usual:.6g}")
    is_seconds = time.dated or normalize_name(time.name) == "seconds"
    return step, SECONDS if is_seconds else time.unit or (SAMPLES if step == 1 else f"units of {time.name}")


def in_readable_unit(step: float, unit: str, size: float, samples: float) -> tuple[float, str]:
    """Convert `size` to the unit that suits a duration of so many samples. Only seconds have other units."""
    if unit != SECONDS:
        return size, unit
    if abs(step / MONTH - 1) < 0.02:
        return size / step, "months"
    fitting = (name for name, length in _SECONDS_IN.items() if abs(samples * step) >= (2 if length > 1 else 1) * length)
    name = next(fitting, SECONDS)
    return size / _SECONDS_IN[name], name
