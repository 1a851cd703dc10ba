"""Recognition of times that have no single step: working days, and a step that changes part of the way through."""

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.errors import UserError, counted

_MIN_RUN = 8  # This many equal steps in a row show a sampling rate. Fewer may be gaps that happen to be equal.
_STEP_TOLERANCE = 0.15  # Steps count as equal within this relative difference, which allows for 28 and 31 days.
_MAX_HOLIDAY = 4  # A longer run of absent working days is an outage.
_SECONDS_PER_UNIT = {"year": 31_557_600, "month": 2_629_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def working_times(axis: Axis) -> Array | None:
    """Return every local time that a sorted axis of working days should have, or None if it is not such an axis.

    The result leaves out weekends, short holidays and hours that most days lack. It includes the times of outages.
    """
    if axis.array.dtype.kind != "M":
        return None
    times = axis.local_values
    dates = times.astype("M8[D]")
    days = dates[np.append(True, dates[1:] != dates[:-1])]
    week = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7) > 0  # Day 0, 1970-01-01, was a Thursday.
    has_one_weekend = week.sum() >= 5 and np.count_nonzero(week != np.roll(week, 1)) == 2
    if len(days) < 8 or not has_one_weekend or not (times[1:] > times[:-1]).all():
        return None
    calendar = np.arange(days[0], days[-1] + 1)
    is_working_day = np.is_busday(calendar, week)
    # One short gap is more likely an outage than a day of rest, unless it is exactly Saturday and Sunday.
    shows_weekends = np.count_nonzero(~is_working_day) >= 3 or not week[5:].any()
    calendar = calendar[is_working_day]
    if not shows_weekends or len(days) < len(calendar) / 2:
        return None
    absent_after = np.diff(np.searchsorted(calendar, days)) - 1
    if absent_after[absent_after <= _MAX_HOLIDAY].sum() <= max(3, len(days) / 10):
        in_outage = np.append(absent_after > _MAX_HOLIDAY, False)[np.searchsorted(days, calendar, "right") - 1]
        calendar = calendar[in_outage | np.isin(calendar, days)]
    clock_times, counts = np.unique(times - dates, return_counts=True)
    if len(days) == len(times):
        expected = np.setdiff1d(calendar, days) + clock_times[counts.argmax()]
    elif counts[is_usual := counts > len(days) / 2].sum() >= 0.8 * len(times):
        expected = (calendar[:, None] + clock_times[is_usual]).ravel()
    else:
        return None
    return np.union1d(times, expected[(expected > times[0]) & (expected < times[-1])])


def reject_step_change(axis: Axis, steps: Array) -> None:
    """Raise a `UserError` if a sorted axis has one step for a while and then another. Dated steps are in seconds."""
    tolerance = _STEP_TOLERANCE if axis.dated else 0.035  # Numbers vary only by rounding, as in 0.33, 0.67, 1.00.
    boundaries = np.flatnonzero(np.abs(np.diff(steps)) > tolerance * steps[1:]) + 1
    starts, stops = np.append(0, boundaries), np.append(boundaries, len(steps))
    is_long = stops - starts >= _MIN_RUN
    durations, starts, stops = np.add.reduceat(steps, starts)[is_long], starts[is_long], stops[is_long]
    if (stops - starts).sum() < 0.3 * len(steps):
        return  # The times are irregular throughout.
    run_steps = durations / (stops - starts)
    changes = np.flatnonzero(np.abs(np.diff(run_steps)) > _STEP_TOLERANCE * run_steps[1:])
    # A brief spell at a longer step only leaves a few missing values.
    is_coarser = run_steps > (1 + _STEP_TOLERANCE) * run_steps.min()
    if not len(changes) or durations[is_coarser].sum() < 0.02 * durations.sum():
        return
    before, after, last = changes[0], changes[0] + 1, changes[1] if len(changes) > 1 else -1
    labels = axis.labels()
    end = f", to: '{labels[stops[last]]}'" if len(changes) > 1 else ""
    old, new = (describe_step(axis, run_steps[run]) for run in (before, after))
    raise UserError(
        f"the step of '{axis.name}' changes from {old} to {new} at {labels[starts[after]]}, and patterns at two steps "
        f"cannot be compared. Resample it, or take one part with `select: {{time: {{to: '{labels[stops[before]]}'}}}}` "
        f"or `select: {{time: {{from: '{labels[starts[after]]}'{end}}}}}`."
    )


def describe_step(axis: Axis, step: float) -> str:
    """Return a step as a user would write it, such as "10 minutes". On a dated axis, `step` is in seconds."""
    if not axis.dated:
        return f"{step:.4g} {axis.unit}".strip()
    for unit, seconds in _SECONDS_PER_UNIT.items():
        if (count := round(step / seconds)) and abs(step / seconds - count) < 0.02:
            return counted(count, unit)
    return f"{step:.4g} seconds"
