"""Times in order, with room for those that a file leaves out."""

from datetime import timedelta

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.errors import UserError, listed

_DAY = 86_400
_MOSTLY_GAPS = 100  # times the rows present; beyond it a typing error is likelier than an outage


def regular_timeline(axis: Axis) -> tuple[Axis, Array | None, tuple[str, ...]]:
    """The full time axis; each row's place on it, or None if that is where the rows are; and notes."""
    if isinstance(axis.values, range) or len(axis) < 2:
        return axis, None, ()
    values, notes = axis.values, []
    if not axis.dated and values.dtype.kind not in "iuf":
        _refuse_repeats(axis.take(np.argsort(values.astype(str))))
        return axis, None, (f"'{axis.name}' holds neither dates nor numbers, so file order is time order.",)
    if values.dtype.kind in "Mf" and np.isnan(values).any():
        raise UserError(f"'{axis.name}' has no time at position {np.isnan(values).argmax()}.")
    order = None
    if not (values[1:] > values[:-1]).all():
        order = np.argsort(values, kind="stable")
        axis = axis.take(order)
        _refuse_repeats(axis)
        notes.append("Rows were out of time order, and have been sorted.")
    clock, monthly = _clock(axis)
    steps = np.diff(clock)
    usual = np.quantile(steps, 0.25, method="lower")
    if not axis.dated and (turns := _calendar_turns(axis.array)).any():
        notes.append("Times look like calendar codes, so the end of a month or year is no gap.")
        steps[turns] = usual
    # Rounded times (0.33, 0.67, 1.00) jitter, so the step is the mean of those near the usual one.
    ratios = steps / steps[(steps < 1.5 * usual) & (steps > 0.6 * usual)].mean()
    if np.mean((np.abs(ratios - np.rint(ratios)) > 0.25) | (ratios < 0.5)) > 0.1:
        notes.append("Times are not evenly spaced: rows count as consecutive, except across long gaps.")
        ratios = steps / np.median(steps)
        ratios[ratios < 10] = 1
    jumps = np.maximum(np.rint(ratios), 1)
    if jumps.sum() > _MOSTLY_GAPS * len(axis):
        before, after = axis.labels()[int(jumps.argmax()) :][:2]
        raise UserError(
            f"'{axis.name}' jumps from {before} to {after}, far more than it covers. Mend that, or `select` one side."
        )
    places = np.append(0, np.cumsum(jumps.astype(np.int64)))
    if gaps := places[-1] + 1 - len(axis):
        notes.append(f"{gaps:,} times absent from the file are missing values.")
        axis = Axis(axis.name, _filled(axis.array, clock, places, monthly), axis.unit)
    elif order is None:
        return axis, None, tuple(notes)
    return axis, places if order is None else places[np.argsort(order)], tuple(notes)


def _refuse_repeats(ordered: Axis) -> None:
    values = ordered.array
    if (repeats := values[1:] == values[:-1]).any():
        labels = dict.fromkeys(ordered.take(np.flatnonzero(repeats)[:1000]).labels().to_pylist())
        raise UserError(
            f"'{ordered.name}' repeats {listed(labels, 5)}. Remove the repeats or, if a row is one value of one "
            "series, "
            "set `columns: {time: …, series: …, value: …}`."
        )


def _calendar_turns(times: Array) -> Array:
    """The steps such as 200052 to 200101, 2000366 to 2001001, or 2000.12 to 2001.01."""
    codes = np.rint(times * (1 if (times % 1 == 0).all() else 100))
    before, after = codes[:-1], codes[1:]
    by_hundreds = (after % 100 == 1) & np.isin(before % 100, (12, 28, 29, 30, 31, 52, 53))
    by_thousands = (after % 1000 == 1) & np.isin(before % 1000, (365, 366))
    return np.asarray(
        (before > 9999) & (by_hundreds | by_thousands) & ((codes % 100 <= 53).all() | (codes % 1000 <= 366).all())
    )


def _clock(axis: Axis) -> tuple[Array, bool]:
    """Rising times as numbers from 0: in months where they step by months, which differ in length."""
    values = axis.array
    if not axis.dated:
        return (values - values[0] if values.dtype.kind != "f" else values.astype(float) - values[0]).astype(
            float
        ), False
    if values.dtype.kind == "M":
        seconds, months = (values - values[0]) / np.timedelta64(1, "s"), values.astype("M8[M]").astype(np.int64)
    else:
        seconds = np.array([(date - values[0]).total_seconds() for date in values])
        months = np.array([12 * date.year + date.month for date in values])
    monthly = bool(np.diff(months).min() > 0 and (np.abs(np.diff(seconds) / _DAY / np.diff(months) - 30) < 3).all())
    return ((months - months[0]).astype(float) if monthly else seconds), monthly


def _filled(values: Array, clock: Array, places: Array, monthly: bool) -> Array:
    """Times for all places, evenly through each gap."""
    everywhere = np.arange(places[-1] + 1)
    before = np.searchsorted(places, everywhere, "right") - 1
    filled, gap = values[before], places[before] != everywhere
    start, ahead = filled[gap], np.interp(everywhere[gap], places, clock) - clock[before[gap]]
    if values.dtype.kind == "M" and monthly:
        month = start.astype("M8[M]") + np.rint(ahead).astype(np.int64)
        last_day = (month + 1).astype("M8[D]") - 1
        filled[gap] = np.minimum(month + (start - start.astype("M8[M]")), last_day)
    elif values.dtype.kind == "M":
        filled[gap] = start + np.rint(ahead * 1e6).astype("m8[us]")
    elif values.dtype.kind != "O":
        filled[gap] = start + (np.round(ahead, 9) if values.dtype.kind == "f" else np.rint(ahead).astype(values.dtype))
    elif monthly:
        counts = [(date, date.month - 1 + round(n)) for date, n in zip(start, ahead, strict=True)]
        filled[gap] = [d.replace(year=d.year + n // 12, month=n % 12 + 1, day=min(d.day, 28)) for d, n in counts]
    else:
        filled[gap] = [date + timedelta(seconds=n) for date, n in zip(start, ahead, strict=True)]
    return filled
