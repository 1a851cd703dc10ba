"""Completion of a time axis: times for data that has none, sorting, and the times that a file leaves out."""

import re
from datetime import timedelta

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.sampling import reject_step_change, working_times
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError, listed

_SECONDS_PER_DAY = 86_400
# If filling the gaps would lengthen the axis by more than this factor, a typing error is more likely than an outage.
_MAX_GROWTH_FACTOR = 100
_MONTHS_PER_UNIT = {"mo": 1, "mon": 1, "month": 1, "quarter": 3, "y": 12, "yr": 12, "year": 12}


def with_given_times(axis: Axis, source: Source) -> Axis:
    """Label a time axis that has only positions with the times that `time_start` and `time_step` give, if any."""
    if source.time_start is None and source.time_step is None:
        return axis
    if source.time_start is None or source.time_step is None:
        raise UserError("`time_start` and `time_step` go together. Give both, such as 2012-03-01 and 5min.")
    if not isinstance(axis.values, range):
        raise UserError(
            f"it has its own times ('{axis.name}' starts at {axis.labels()[0]}). Remove `time_start` and `time_step`."
        )
    start = source.time_start.strip()
    step = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?)?\s*([a-zA-Zµ]*)", source.time_step.strip())
    # The units m, M and MS are refused, because programs disagree on whether they mean months.
    if not step or not step[0] or step[2] in ("m", "M", "MS") or not (size := float(step[1] or 1)):
        raise _unreadable_step(source.time_step)
    unit, is_number = step[2], re.fullmatch(r"[-+]?\d*\.?\d+", start)
    months = size * _MONTHS_PER_UNIT.get(unit.lower().removesuffix("s"), 0)
    try:
        duration = _parse_duration(size, unit) if unit and not months else None
    except ValueError:
        raise _unreadable_step(source.time_step) from None
    # With a unit, 20120301 is a date. So is 1990, if the step is at least a day.
    is_coarse = months or (duration is not None and duration >= np.timedelta64(1, "D"))
    if is_number and not (unit and re.fullmatch(r"[12]\d{3}" + (r"(\d{4})?" if is_coarse else r"\d{4}"), start)):
        numbers = np.round(float(start) + size * np.arange(len(axis)), 12)
        return Axis(axis.name, numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers, unit)
    first, utc_offset = _parse_start(start)
    if duration is not None:
        times = first + duration * np.arange(len(axis))
    elif months and months % 1 == 0:
        times = _add_months(first, int(months) * np.arange(len(axis)))
    else:
        raise _unreadable_step(source.time_step)
    return Axis.from_local_times(axis.name, times, None if utc_offset is None else np.full(len(axis), utc_offset))


def _unreadable_step(step: str) -> UserError:
    return UserError(
        f"`time_step`: '{step}' is not a duration above zero with a clear unit. Write it as 4ms, 5min, 1h, 1 day, "
        "1 month or 1 year. A plain number needs a `time_start` that is a number too."
    )


def _parse_duration(size: float, unit: str) -> np.timedelta64:
    import pandas as pd

    unit = {"d": "D", "w": "W", "week": "W", "weeks": "W", "mins": "min"}.get(unit.lower(), unit.lower())
    nanoseconds = round(size * pd.Timedelta(1, unit).value)
    # Nanoseconds are used only where they are needed, because they cannot hold dates after the year 2262.
    return np.timedelta64(nanoseconds, "ns") if nanoseconds % 1000 else np.timedelta64(nanoseconds // 1000, "us")


def _parse_start(text: str) -> tuple[Array, np.timedelta64 | None]:
    """Return the local time that `time_start` gives, as an array of one datetime64, and its offset if it has one."""
    import pandas as pd

    if pd.isna(start := pd.to_datetime(text, format="ISO8601", errors="coerce")):
        raise UserError(
            f"`time_start`: '{text}' is not a number or a date. Write it as 2012-03-01 or 2012-03-01 06:00."
        )
    offset = None if start.tzinfo is None else np.timedelta64(start.utcoffset(), "s")
    return np.array([start.tz_localize(None).to_datetime64()], "M8[us]"), offset


def _add_months(dates: Array, counts: Array) -> Array:
    """Move datetime64 dates by whole months. A day that the new month lacks becomes its last day."""
    days, months = dates.astype("M8[D]"), dates.astype("M8[M]")
    last_days = (months + counts + 1).astype("M8[D]") - 1
    return np.asarray(np.minimum(months + counts + (days - months), last_days) + (dates - days))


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
    # Days and months are measured by the local clock, so that a change of the clocks does not move them.
    is_local = axis.utc_offsets is None or np.diff(axis.local_values).min() >= np.timedelta64(23, "h")
    clock = Axis(axis.name, axis.local_values if is_local else axis.array)
    elapsed, monthly = _elapsed_time(clock)
    steps = np.diff(elapsed)
    if not axis.dated and (rollovers := _calendar_rollovers(axis.array)).any():
        notes.append("Times look like calendar codes, so the end of a month or year is no gap.")
        steps[rollovers] = np.quantile(steps, 0.25, method="lower")
    if steps.min() == steps.max():
        times, positions = clock.array, np.arange(len(axis))
    else:
        reject_step_change(axis, steps * (365.25 / 12 * _SECONDS_PER_DAY) if monthly else steps)
        if not monthly and (working := working_times(axis)) is not None:
            notes.append("It has working days only, so weekends, short holidays and closed hours are no gaps.")
            times, positions, is_local = working, np.searchsorted(working, axis.local_values), True
        else:
            positions = _positions(axis, steps, notes)
            times = _fill_gaps(clock.array, elapsed, positions, monthly) if positions[-1] >= len(axis) else clock.array
    if absent_count := len(times) - len(axis):
        notes.append(f"{absent_count:,} times absent from the file are missing values.")
        # A time that is absent from the file takes the offset of the row before it.
        offsets = None if axis.utc_offsets is None else axis.utc_offsets.repeat(np.diff(positions, append=len(times)))
        axis = Axis(axis.name, times - offsets if is_local and offsets is not None else times, axis.unit, offsets)
    elif sort_order is None:
        return axis, None, tuple(notes)
    return axis, positions if sort_order is None else positions[np.argsort(sort_order)], tuple(notes)


def _positions(axis: Axis, steps: Array, notes: list[str]) -> Array:
    """Return the position of each row of a sorted axis once its gaps are filled."""
    typical_step = np.quantile(steps, 0.25, method="lower")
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
    return np.append(0, np.cumsum(step_counts.astype(np.int64)))


def _reject_duplicate_times(sorted_axis: Axis) -> None:
    values = sorted_axis.array
    if (duplicates := values[1:] == values[:-1]).any():
        labels = dict.fromkeys(sorted_axis.take(np.flatnonzero(duplicates)[:1000]).labels().to_pylist())
        raise UserError(
            f"'{sorted_axis.name}' repeats {listed(labels, 5)}. Remove the repeats or, if a row is one value of one "
            "series, set `columns: {time: …, series: …, value: …}`. If the clocks went back, give the times their "
            "zone, as in 2020-10-25 02:00+01:00."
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
        filled[in_gap] = _add_months(starts, np.rint(offsets).astype(np.int64))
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
