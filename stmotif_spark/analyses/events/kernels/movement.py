"""Fits each event's arrival times to its members' places, as a plane wave."""

import math

import numpy as np

from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.arrays import Array
from stmotif_spark.compiled import kernel

_KM_PER_DEGREE = 111.195
_MIN_EXPLAINED = 0.5  # of the variance of the arrival times. With less, the event has no one speed
_MIN_SPREAD = 0.3  # the standard deviation, in samples, of times that differ by about one sample in all


def slopes(found: Found, places: Array, periods: tuple[float, float]) -> Array:
    """Shape (events, 2): the samples of delay for one unit of each coordinate. It is NaN for a single place.

    `places` are (series, 2). A coordinate wraps at its period, unless that is 0.
    """
    return _fit(found, places, periods, is_geographic=False, min_width=1e-9)[:, :2]


def velocities(found: Found, places: Array, is_geographic: bool) -> tuple[Array, Array]:
    """The distance for each sample, and the bearing. Both are NaN unless the event clearly moves one way.

    `places` are x and y, or longitude and latitude, for which the distance is in km.
    """
    # Across a strip that is ten times as long as wide, delays are mostly chance, so only those along it count.
    east, north, explained, spread = _fit(found, places, (360.0 * is_geographic, 0.0), is_geographic, 0.01).T
    moves = (explained >= _MIN_EXPLAINED) & (spread >= _MIN_SPREAD)
    slowness = np.where(moves, np.hypot(east, north), np.nan)
    return 1 / slowness, np.where(moves, np.degrees(np.arctan2(east, north)) % 360, np.nan)


def _fit(found: Found, places: Array, periods: tuple[float, float], is_geographic: bool, min_width: float) -> Array:
    fits = np.full((len(found.peak), 4), np.nan)
    series = found.series.astype(np.int32)
    _fit_planes(found.member_offsets, series, found.arrival, places, periods, is_geographic, min_width, fits)
    return fits


@kernel
def _fit_planes(
    offsets: Array,
    series: Array,
    arrival: Array,
    places: Array,
    periods: tuple[float, float],
    is_geographic: bool,
    min_width: float,
    fits: Array,
) -> None:
    """Each row of `fits` gets the two slopes, the share of the variance that they explain, and their times' spread."""
    for event in range(len(fits)):
        first, stop = offsets[event], offsets[event + 1]
        if stop - first < 2:
            continue
        middle_x = _middle(places[:, 0], series[first:stop], periods[0])
        middle_y = _middle(places[:, 1], series[first:stop], periods[1])
        scale_y = _KM_PER_DEGREE if is_geographic else 1.0
        scale_x = scale_y * math.cos(math.radians(middle_y)) if is_geographic else 1.0
        n = sx = sy = st = xx = xy = yy = xt = yt = tt = 0.0
        for member in range(first, stop):
            x = scale_x * _wrapped(places[series[member], 0] - middle_x, periods[0])
            y = scale_y * _wrapped(places[series[member], 1] - middle_y, periods[1])
            t = arrival[member] - arrival[first]
            if not np.isnan(x + y + t):
                n, sx, sy, st = n + 1, sx + x, sy + y, st + t
                xx, xy, yy, xt, yt, tt = xx + x * x, xy + x * y, yy + y * y, xt + x * t, yt + y * t, tt + t * t
        xx, xy, yy = xx - sx * sx / n, xy - sx * sy / n, yy - sy * sy / n
        xt, yt, tt = xt - sx * st / n, yt - sy * st / n, tt - st * st / n
        if not xx + yy > 0:
            continue
        determinant = xx * yy - xy * xy
        if determinant > min_width * (xx + yy) ** 2:
            slope_x, slope_y = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
        else:  # the places lie on one line
            slope_x, slope_y = (xx * xt + xy * yt) / (xx + yy) ** 2, (xy * xt + yy * yt) / (xx + yy) ** 2
        fitted = slope_x * xt + slope_y * yt
        fits[event, 0], fits[event, 1] = slope_x, slope_y
        fits[event, 2], fits[event, 3] = fitted / tt if n > 3 else 0.0, math.sqrt(max(fitted, 0.0) / n)


@kernel
def _middle(coordinate: Array, series: Array, period: float) -> float:
    """The mean of these series' coordinate. If it wraps, their mean direction."""
    total = sines = cosines = 0.0
    for number in series:
        if period:
            sines += math.sin(coordinate[number] * 2 * math.pi / period)
            cosines += math.cos(coordinate[number] * 2 * math.pi / period)
        total += coordinate[number]
    return math.atan2(sines, cosines) * period / (2 * math.pi) if period else total / len(series)


@kernel
def _wrapped(difference: float, period: float) -> float:
    return (difference + period / 2) % period - period / 2 if period else difference
