"""Looks at a sample of a field, and chooses the preparation that it needs. `stmotif inspect` reports the choices."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from stmotif_spark.arrays import Array, present_mean
from stmotif_spark.data.axis import normalize_name
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.data.cycles import Cycle
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.data.probes import sample_series

_MIN_SHARE = 0.05  # of the variance, beyond chance, that a daily or weekly cycle must explain
_MIN_FLOOR_SHARE = 0.3
_MIN_TREND_SHARE = 0.1
_SEASONS = 12  # the parts of a cycle whose variances are compared
_MIN_DEAD_RUN, _MIN_DEAD_SHARE = 8, 0.005
_MAX_REPEATING_SHARE = 1e-3  # of the usual share of a series' variance that is left in its anomalies


class Choice(NamedTuple):
    key: str
    value: object
    reason: str


def sample(data: Dataset, preparation: Preparation) -> Array:
    """Up to 200 series, and fewer if they are long."""
    return sample_series(data, preparation, int(np.clip(4_000_000 // data.shape[0], 2, 200))).astype(np.float64)


def floor_of(rows: Array) -> tuple[float, float] | None:
    """If many values are at the minimum, as in rain, that minimum and their share. Such data is left unprepared."""
    minimum = float(np.fmin.reduce(rows, None))
    share = int(np.sum(rows == minimum)) / max(int(np.sum(~np.isnan(rows))), 1)
    return (minimum, share) if share > _MIN_FLOOR_SHARE else None


def choose_preparation(data: Dataset) -> list[Choice]:
    choices: list[Choice] = []
    sample_of = cache(partial(sample, data))
    if floor_of(sample_of(Preparation())):
        return choices

    def prepared(**more: object) -> Array:
        return sample_of(Preparation.of({key: value for key, value, _ in choices} | more))

    if cycles := _cycles(data):
        names, what = ("+".join(cycles), " and ".join(cycles.values()))
        choices.append(Choice("anomaly", names, f"without it, the strongest findings are {what}"))
    elif (
        len(data.space) == 1
        and data.series_count >= 20
        and normalize_name(data.space[0].name) in ("distance", "channel")
    ):
        choices.append(Choice("difference", "space", "channels of one instrument share its noise, which this removes"))
    if _has_trend(prepared(), prepared(detrend=True)):
        choices.append(Choice("detrend", True, "without it, the strongest findings are the two ends of a trend"))
    if cycles and any(_variance_varies(prepared(), Cycle.named(n, data.shape[0], data.calendar, "")) for n in cycles):
        choices.append(
            Choice("equalize", True, "values vary more in one part of the cycle, which would pass for findings")
        )
    spread = _usual_spread(rows := prepared())
    if np.count_nonzero(spread > 0) > 1:
        low, usual, high = np.quantile(spread[spread > 0], [0.05, 0.5, 0.95])
        if high > 10 * low or np.nanstd(present_mean(rows)) > 2 * usual:
            choices.append(Choice("normalize", "series", "the series differ greatly in level or gain"))
    return choices


def choose_paa(data: Dataset, preparation: Preparation) -> list[Choice]:
    rows, paa = sample(data, preparation), 1
    centred = rows - present_mean(rows)
    while 200 * paa <= data.shape[0] and _autocorrelation(centred, paa) > 0.93:
        paa *= 2
    return [Choice("paa", paa, "neighbouring samples are nearly equal, so this many make one letter")] * (paa > 1)


def dead_zones(data: Dataset) -> Iterator[str]:
    """Sentences on parts of the data that hardly vary. Their constant words would be listed as findings."""
    varies = np.concatenate([np.fmax.reduce(rows, axis=1) - np.fmin.reduce(rows, axis=1) for rows in data.chunks()])
    if 0 < len(constant := np.flatnonzero(varies == 0)) < np.count_nonzero(~np.isnan(varies)):
        label = data.series_table()["label"][int(constant[0])]
        yield (
            f"Dead zone: {len(constant):,} series never change, such as {label}. Leave them out with `select`, "
            "`series` or `missing`."
        )
    if len(repeating := _repeating_series(data)):
        label = data.series_table()["label"][int(repeating[0])]
        yield (
            f"Dead zone: {len(repeating):,} series repeat one cycle exactly, as where a mean has been filled in, such "
            f"as {label}. Their anomalies are constant. Leave them out with `select` or `series`."
        )
    rows = sample(data, Preparation())
    if not len(rows := rows[_variances(rows) > 0]) or rows.shape[1] < 4 * _MIN_DEAD_RUN:
        return
    activity = present_mean(np.square(np.diff(rows)).T)[:, 0]
    is_quiet = ~(activity > 0.01 * np.nanmedian(activity)) if not np.isnan(activity).all() else np.zeros(1, bool)
    for end, quiet, times in (("first", is_quiet, slice(None)), ("last", is_quiet[::-1], slice(None, None, -1))):
        count = int(quiet.argmin())
        if np.count_nonzero(~np.isnan(activity[times][:count])) >= max(
            _MIN_DEAD_RUN // 2, _MIN_DEAD_SHARE * len(quiet)
        ):
            count += 1  # the times at both ends of the quiet steps
            label = data.time.take(np.arange(data.shape[0])[times][count : count + 1]).labels()[0]
            yield (
                f"Dead zone: the {end} {count:,} times hardly vary, as in a taper or a mute. Leave them out with "
                f"`select: {{time: {{{'from' if end == 'first' else 'to'}: {label}}}}}`."
            )


def _repeating_series(data: Dataset) -> Array:
    """The series that vary with the data's cycles alone, if most do not. Sea temperatures have them on lakes."""
    if not (cycles := _cycles(data)):
        return np.zeros(0, int)
    shares = []  # of each series' variance that is left in its anomalies
    for rows, anomalies in zip(data.chunks(), Preparation(anomaly="+".join(cycles)).chunks(data), strict=True):
        varies = np.fmax.reduce(rows, axis=1) > np.fmin.reduce(rows, axis=1)
        is_judged = varies & (2 * np.count_nonzero(~np.isnan(rows), axis=1) > data.shape[0])
        shares.append(_variances(anomalies) / np.where(is_judged, _variances(rows.astype(np.float64)), np.nan))
    if np.isnan(share := np.concatenate(shares)).all():
        return np.zeros(0, int)
    return np.flatnonzero(share < _MAX_REPEATING_SHARE * np.nanmedian(share))


def _usual_spread(rows: Array) -> Array:
    """Each series' standard deviation as its quartiles give it, so that one strong event is not taken for gain."""
    ascending, counts = np.sort(rows, axis=1), np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True)
    low, high = np.take_along_axis(ascending, np.hstack([counts // 4, 3 * counts // 4]), axis=1).T
    return np.asarray((high - low) / 1.35)


def _variances(rows: Array) -> Array:
    return np.asarray(present_mean(np.square(rows - present_mean(rows)))[:, 0])


def _autocorrelation(centred: Array, lag: int) -> float:
    """Over the pairs in which both values are present."""
    products = centred[:, lag:] * centred[:, :-lag]
    squares = np.where(np.isnan(products), np.nan, np.square(centred[:, lag:]) + np.square(centred[:, :-lag]))
    return float(2 * np.nansum(products) / max(np.nansum(squares), 1e-300))


def _cycles(data: Dataset) -> dict[str, str]:
    """The values of `anomaly` that the data needs, each with what it removes."""
    if (calendar := data.calendar) is None:
        return {}
    cycles: dict[str, str] = {}
    if np.count_nonzero(turns := np.diff(calendar.month)) >= 23:
        # Monthly means would leave a saw-tooth in finer data, which is a motif at every turn of the month.
        cycles["month" if turns.all() else "year"] = "the seasons"
        if turns.all():
            return cycles
    daily = _daily_cycle(calendar)
    if daily and _share_explained(data, [*cycles], daily) > _MIN_SHARE:
        cycles[daily] = "the daily cycle"
    if calendar.second_of_week is not None and _share_explained(data, [*cycles], "week") > _MIN_SHARE:
        cycles = {name: what for name, what in cycles.items() if name != daily} | {"week": "the weekly cycle"}
    return cycles


def _daily_cycle(calendar: Calendar) -> str | None:
    """The samples in a day, or "day" if days differ in that. None if a day has only one."""
    seconds = calendar.second_of_day
    if (count := len(np.unique(seconds))) == 1:
        return None
    return str(count) if np.array_equal(seconds[count:], seconds[:-count]) else "day"


def _share_explained(data: Dataset, earlier: list[str], name: str) -> float:
    """The share of the variance that a further cycle explains beyond chance. It is 0 unless it repeats three times."""
    phases = len(Cycle.named(name, data.shape[0], data.calendar, "").distinct)
    if not 1 < phases <= data.shape[0] / 3:
        return 0.0
    before, after = (
        sample(data, Preparation(anomaly="+".join(names) or "none")) for names in (earlier, [*earlier, name])
    )
    # A mean for each phase takes up its share of the degrees of freedom, whatever the data.
    return float(
        1 - np.nansum(_variances(after)) / (1 - phases / data.shape[0]) / max(np.nansum(_variances(before)), 1e-300)
    )


def _has_trend(rows: Array, detrended: Array) -> bool:
    """A line must explain much of the variance, and far more than it would in noise as smooth as what it leaves."""
    total, left = np.nansum(_variances(rows)), np.nansum(_variances(detrended))
    if rows.shape[1] < 20 or not total - left > _MIN_TREND_SHARE * total:
        return False
    persistence = float(np.clip(_autocorrelation(detrended, 1), 0, 0.999))
    return bool((total - left) * rows.shape[1] * (1 - persistence) / (1 + persistence) > 16 * left)


def _variance_varies(anomalies: Array, cycle: Cycle) -> bool:
    """Whether one part of the cycle is regularly louder than another, in all the series or in a quarter of them."""
    season = np.empty(len(cycle.order), int)
    season[cycle.order] = cycle.index * min(_SEASONS, len(cycle.distinct)) // len(cycle.distinct)
    starts = np.flatnonzero(np.diff(season, prepend=-1))  # each visit to a season is one observation
    scaled = np.abs(anomalies[(variances := _variances(anomalies)) > 0]) / np.sqrt(variances[variances > 0, None])
    for rows in (scaled, *np.array_split(scaled, 4)):
        sums, counts = (np.add.reduceat(terms.sum(axis=0), starts) for terms in (np.nan_to_num(rows), ~np.isnan(rows)))
        loudness, groups = (
            sums[counts > 0] / counts[counts > 0],
            np.unique(season[starts][counts > 0], return_inverse=True)[1],
        )
        if len(loudness) < 2 * (seasons := groups.max(initial=0) + 1) or seasons < 2:
            continue
        means = np.bincount(groups, loudness) / np.bincount(groups)
        between = np.square(means[groups] - loudness.mean()).sum() / (seasons - 1)
        within = np.square(loudness - means[groups]).sum() / (len(loudness) - seasons)
        if between > 4 * within and means.max() > 1.15 * means.min():
            return True
    return False
