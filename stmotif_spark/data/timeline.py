"""Sorting of a time axis, and insertion of the times that a file leaves out."""

from datetime import timedelta

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.errors import UserError, listed

_SECONDS_PER_DAY = 86_400
# If filling the gaps would lengthen the axis by more than this factor, a typing error is more likely than an outage.
_MAX_GROWTH_FACTOR = 100


def regular_timeline(axis: Axis) -> tuple[Axis, Array | None, tuple[str, ...]]:
    """Sort a time axis and fill its gaps.

    Returns the complete axis, the position of each input row on it (None if no row moves), and notes for the user.
    """
    if isinstance(axis.values, range) or len(axis) < 2:
        return axis, None, ()
    values, notes = axis.values, []
    if not axis.dated and values.dtype.kind not in "iuf":
        _reject_duplicate_times(axis.take(np.argsort(values.astype(str))))
        return axis, None, (f"'{axis.name}' holds neither dates nor numbers, so file order is time order.",)
    if values.dtype.kind in "Mf" and np.isnan(values).any():
        raise UserError(f"'{axis.name}' has no time at position {np.isnan(values).argmax()}.")
    sort_order = None
    if not (values[1:] > values[:-1]).all():
        sort_order = np.argsort(values, kind="stable")
        axis = axis.take(sort_order)
        _reject_duplicate_times(axis)
        notes.append("Rows were out of time order, and have been sorted.")
    elapsed, monthly = _elapsed_time(axis)
    steps = np.diff(elapsed)
    typical_step = np.quantile(steps, 0.25, method="lower")
    if not axis.dated and (rollovers := _calendar_rollovers(axis.array)).any():
        notes.append("Times look like calendar codes, so the end of a month or year is no gap.")
        steps[rollovers] = typical_step
    # Rounded times (0.33, 0.67, 1.00) have slightly unequal steps, so the steps near the typical one are averaged.
    mean_step = steps[(steps < 1.5 * typical_step) & (steps > 0.6 * typical_step)].mean()
    ratios = steps / mean_step
    irregular_share = np.mean((np.abs(ratios - np.rint(ratios)) > 0.25) | (ratios < 0.5))
    if irregular_share > 0.1:
        notes.append("Times are not evenly spaced: rows count as consecutive, except across long gaps.")
        ratios = steps / np.median(steps)
        ratios[ratios < 10] = 1
    step_counts = np.maximum(np.rint(ratios), 1)
    if step_counts.sum() > _MAX_GROWTH_FACTOR * len(axis):
        before, after = axis.labels()[int(step_counts.argmax()) :][:2]
        raise UserError(
            f"'{axis.name}' jumps from {before} to {after}, far more than it covers. Mend that, or `select` one side."
        )
    positions = np.append(0, np.cumsum(step_counts.astype(np.int64)))
    if absent_count := positions[-1] + 1 - len(axis):
        notes.append(f"{absent_count:,} times absent from the file are missing values.")
        axis = Axis(axis.name, _fill_gaps(axis.array, elapsed, positions, monthly), axis.unit)
    elif sort_order is None:
        return axis, None, tuple(notes)
    return axis, positions if sort_order is None else positions[np.argsort(sort_order)], tuple(notes)


def _reject_duplicate_times(sorted_axis: Axis) -> None:
    values = sorted_axis.array
    if (duplicates := values[1:] == values[:-1]).any():
        labels = dict.fromkeys(sorted_axis.take(np.flatnonzero(duplicates)[:1000]).labels().to_pylist())
        raise UserError(
            f"'{sorted_axis.name}' repeats {listed(labels, 5)}. Remove the repeats or, if a row is one value of one "
            "series, set `columns: {time: …, series: …, value: …}`."
        )


def _calendar_rollovers(times: Array) -> Array:
    """Return a mask of the steps at which a numeric date code starts a new month or year.

    Examples are 200052 to 200101, 2000366 to 2001001, and 2000.12 to 2001.01.
    """
    codes = np.rint(times * (1 if (times % 1 == 0).all() else 100))
    before, after = codes[:-1], codes[1:]
    two_digit_rollover = (after % 100 == 1) & np.isin(before % 100, (12, 28, 29, 30, 31, 52, 53))
    day_of_year_rollover = (after % 1000 == 1) & np.isin(before % 1000, (365, 366))
    all_codes_valid = (codes % 100 <= 53).all() | (codes % 1000 <= 366).all()
    return np.asarray((before > 9999) & (two_digit_rollover | day_of_year_rollover) & all_codes_valid)


def _elapsed_time(axis: Axis) -> tuple[Array, bool]:
    """Return the time since the start of a sorted axis for each value, and whether that is measured in months.

    Dates that step by months are measured in months, because months differ in length. Other dates are in seconds.
    """
    values = axis.array
    if not axis.dated:
        elapsed = values.astype(float) - values[0] if values.dtype.kind == "f" else values - values[0]
        return elapsed.astype(float), False
    if values.dtype.kind == "M":
        seconds = (values - values[0]) / np.timedelta64(1, "s")
        months = values.astype("M8[M]").astype(np.int64)
    else:
        seconds = np.array([(date - values[0]).total_seconds() for date in values])
        months = np.array([12 * date.year + date.month for date in values])
    month_steps = np.diff(months)
    if month_steps.min() > 0:
        days_per_month = np.diff(seconds) / _SECONDS_PER_DAY / month_steps
        if (np.abs(days_per_month - 30) < 3).all():
            return (months - months[0]).astype(float), True
    return seconds, False


def _fill_gaps(values: Array, elapsed: Array, positions: Array, monthly: bool) -> Array:
    """Return a time for every position up to the last of `positions`. The new times are evenly spaced in each gap."""
    all_positions = np.arange(positions[-1] + 1)
    previous_row = np.searchsorted(positions, all_positions, "right") - 1
    filled = values[previous_row]
    in_gap = positions[previous_row] != all_positions
    # Each new time is the last time before its gap plus an offset, which has the unit of `elapsed`.
    starts = filled[in_gap]
    offsets = np.interp(all_positions[in_gap], positions, elapsed) - elapsed[previous_row[in_gap]]
    if values.dtype.kind == "M" and monthly:
        month = starts.astype("M8[M]") + np.rint(offsets).astype(np.int64)
        last_day = (month + 1).astype("M8[D]") - 1
        filled[in_gap] = np.minimum(month + (starts - starts.astype("M8[M]")), last_day)
    elif values.dtype.kind == "M":
        filled[in_gap] = starts + np.rint(offsets * 1e6).astype("m8[us]")
    elif values.dtype.kind == "f":
        filled[in_gap] = starts + np.round(offsets, 9)
    elif values.dtype.kind != "O":
        filled[in_gap] = starts + np.rint(offsets).astype(values.dtype)
    elif monthly:
        months_from_january = [date.month - 1 + round(offset) for date, offset in zip(starts, offsets, strict=True)]
        filled[in_gap] = [
            date.replace(year=date.year + months // 12, month=months % 12 + 1, day=min(date.day, 28))
            for date, months in zip(starts, months_from_january, strict=True)
        ]
    else:
        filled[in_gap] = [date + timedelta(seconds=offset) for date, offset in zip(starts, offsets, strict=True)]
    return filled
