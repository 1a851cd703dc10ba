"""Surrogate fields: noise with a field's own values and gaps, and its correlations in time and between series.

1. Gaps are filled by interpolation in time. If the series differ in gain, each is standardised.
2. Each value is replaced by the normal score of its rank in the whole field. Ties are ranked by their surroundings.
3. Each frequency gets one random phase, which all series share. In a field that drifts, this is done to the steps
   between the values themselves, so that each series keeps its first and last value.
4. The field's values are put back in the new rank order, and the gaps where they were.

Ranks within each series, or gaps left at the mean, would make the noise rougher than the data, which would then seem
to have patterns.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, special

from stmotif_spark.arrays import Array, frozen, present_mean, spans
from stmotif_spark.tiles import Tiles

_CHUNK = 1 << 18  # the values that are transformed at once
_BATCH_BYTES = 1 << 26  # of the surrogates that are made together, and so share one forward transform
_MAX_TIED_SHARE = 0.05  # if one value has more than this share, as zero has in rain, gains are left alone
_GAIN_SPREAD = 0.1  # of the gains' logarithms: less than this, beyond chance, counts as no difference
_DRIFT_RATIO = 1.5  # of the mean squared difference, over four times the lag. A random walk has 4, and steady noise 1


class NullModel(NamedTuple):
    """Steps 1 and 2, which all surrogates of a field share."""

    scores: Array  # (series, times), float32
    sorted_values: Array  # the standardised values that are not missing
    levels: Array  # (series, 1) or, for all series alike, (1, 1). A value is `level + gain * standardised`
    gains: Array

    def arrays(self, name: str, with_values: bool = True) -> dict[str, Array]:
        """For a plan to share with its tasks, beside the field of this name. Only step 4 needs the values."""
        values = {f"{name} sorted": self.sorted_values[None], f"{name} gains": np.hstack([self.levels, self.gains])}
        return {f"{name} scores": self.scores} | (values if with_values else {})


def null_model(values: Array, space: tuple[int, ...]) -> NullModel:
    """`values` are (series, times), and `space` is the shape that the series are laid out in."""
    absent = np.isnan(values)
    levels, gains = _levels_and_gains(values, absent)
    standardised = values if len(gains) == 1 else (values - levels) / gains
    filled = _fill_gaps(standardised, absent)
    scores = _normal_scores(filled, space)
    if filled.size and _drifts(_sample(Tiles(scores))):
        # Normal scores would make a walk's steps larger at some levels than at others.
        plain = ((filled - filled.mean(dtype=np.float64)) / filled.std(dtype=np.float64)).astype(np.float32)
        scores = plain if _drifts(_sample(Tiles(plain))) else scores
    return NullModel(scores, np.sort(standardised[~absent]), levels, gains)


def noise_fields(scores: Tiles, values: Tiles, seeds: Sequence[tuple[int, int]]) -> Iterator[Array]:
    """Step 3: for each seed, a (series, times) field of noise that is NaN where `values` are."""
    count, times = scores.series, scores.times
    sample = _sample(scores)
    drifts, blend = _drifts(sample), _end_blend(sample)
    for first, stop in spans(len(seeds), _BATCH_BYTES // max(4 * count * times, 1)):
        rotations = [_random_phases(seed, times - drifts) for seed in seeds[first:stop]]
        fields = [np.empty((count, times), np.float32) for _ in rotations]
        for series in spans(count, _CHUNK // times) if times else ():
            rows, absent = scores.read(series), np.isnan(values.read(series))
            spectrum = fft.rfft(np.diff(rows) if drifts else _with_ends_joined(rows, blend))
            for rotation, noise in zip(rotations, fields, strict=True):
                rotated = fft.irfft(spectrum * rotation, times - drifts)
                noise[slice(*series)] = np.hstack([rows[:, :1], rotated]).cumsum(axis=1) if drifts else rotated
                noise[slice(*series)][absent] = np.nan
        while fields:
            yield fields.pop(0)


def values_in_order_of(noise: Array, tiles: Callable[[str], Tiles], name: str) -> Array:
    """Step 4: the values of the field of this name, in the rank order of the noise."""
    (ascending,), (levels, gains) = tiles(f"{name} sorted").whole(), np.hsplit(tiles(f"{name} gains").whole(), 2)
    values = np.full(noise.shape, np.nan, tiles(name).dtype)
    values.reshape(-1)[_ascending_order(noise)[: len(ascending)]] = ascending
    return frozen(values if len(gains) == 1 else (values * gains + levels).astype(values.dtype))


def surrogate_fields(tiles: Callable[[str], Tiles], name: str, seeds: Sequence[tuple[int, int]]) -> Iterator[Array]:
    """Steps 3 and 4, for each seed. `tiles` gives the field of this name, and its `NullModel.arrays`."""
    for noise in noise_fields(tiles(f"{name} scores"), tiles(name), seeds):
        yield values_in_order_of(noise, tiles, name)


def ranks_of_thresholds(model: NullModel, thresholds: Array) -> Array:
    """For each series (or one row for all) and threshold, how many of the field's values would be at or below it."""
    return np.asarray(np.searchsorted(model.sorted_values, (thresholds - model.levels) / model.gains, "right"))


def noise_thresholds(noise: Array, all_ranks: Sequence[Array]) -> list[Array]:
    """The noise is above these exactly where its surrogate values are above the thresholds with these ranks.

    It is much quicker than making the values.
    """
    ascending = np.sort(noise, axis=None)
    return [np.where(ranks > 0, ascending[ranks - 1], -np.inf) if noise.size else ranks * 0.0 for ranks in all_ranks]


def _ascending_order(noise: Array) -> Array:
    """`argsort` of float32 values, with NaN last. Sorting each value's bits together with its index is much quicker."""
    bits = np.where(np.isnan(noise), np.float32("inf"), noise).reshape(-1).view(np.int32)
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32
    keys |= np.arange(len(keys))
    keys.sort()
    return np.asarray(keys & 0xFFFFFFFF)


def _sample(scores: Tiles) -> Array:
    chosen = np.unique(np.linspace(0, scores.series - 1, 64).astype(int))
    return np.concatenate([scores.read((series, series + 1)) for series in chosen])


def _end_blend(rows: Array) -> Array:
    """Weights that fall from a half to 0 over the time in which a series changes by about its own spread."""
    if rows.shape[1] < 32:
        return np.zeros(0, np.float32)
    samples = int(min(2 * rows.std(axis=1).mean() / max(np.diff(rows).std(), 1e-9), rows.shape[1] // 8))
    return (np.linspace(1, 0, samples, endpoint=False, dtype=np.float32) ** 2 / 2)[: samples * (samples > 2)]


def _with_ends_joined(rows: Array, blend: Array) -> Array:
    """The transform joins a series' end to its start. In smooth data that jump would roughen the whole surrogate."""
    joined, shift = rows.copy(), (rows[:, -1:] - rows[:, :1]) * blend
    joined[:, : len(blend)] += shift
    joined[:, rows.shape[1] - len(blend) :] -= shift[:, ::-1]
    return joined


def _drifts(rows: Array) -> bool:
    """Whether values far apart in time keep growing more different, as in a random walk."""
    if rows.shape[1] < 32:
        return False
    rows = rows[:, :: 1 + rows.shape[1] // 4096]
    near, far = (
        sum(np.mean(np.square(rows[:, lag:] - rows[:, :-lag])) for lag in np.linspace(low, 2 * low, 7).astype(int))
        for low in (rows.shape[1] // 16, rows.shape[1] // 4)
    )
    return bool(far > _DRIFT_RATIO * near)


def _levels_and_gains(values: Array, absent: Array) -> tuple[Array, Array]:
    alike = np.zeros((1, 1)), np.ones((1, 1))
    present = values[~absent]
    if len(values) < 2 or values.shape[1] < 8 or not len(present):
        return alike
    if np.unique(present[:: 1 + len(present) // 100_000], return_counts=True)[1].max() > _MAX_TIED_SHARE * min(
        len(present), 100_000
    ):
        return alike
    # Gain is measured on the steps between samples, since a slow drift makes a series' own spread a matter of chance.
    squared_steps = np.square(np.diff(values, axis=1), dtype=np.float64)
    gains = np.sqrt(present_mean(squared_steps))
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = (np.log(present_mean(half))[:, 0] / 2 for half in np.array_split(squared_steps, 2, axis=1))
    usable = np.isfinite(first + second)
    # What the two halves of the record agree on is a real difference between series, and not chance.
    if usable.sum() < 2 or np.cov(first[usable], second[usable])[0, 1] < _GAIN_SPREAD**2:
        return alike
    return np.nan_to_num(present_mean(values.astype(np.float64))), np.where(gains > 0, gains, 1)


def _fill_gaps(values: Array, absent: Array) -> Array:
    if not absent.any():
        return values
    filled, times = values.copy(), np.arange(values.shape[1])
    typical = 0 if absent.all() else np.median(values[~absent])
    for series in np.flatnonzero(absent.any(axis=1)):
        present = ~absent[series]
        filled[series] = np.interp(times, times[present], values[series, present]) if present.any() else typical
    return filled


def _normal_scores(values: Array, space: tuple[int, ...]) -> Array:
    order = np.argsort(values, axis=None)
    is_new = np.diff(values.reshape(-1)[order], prepend=-np.inf) > 0
    if np.count_nonzero(is_new) < 0.99 * values.size:
        starts = np.flatnonzero(is_new)
        sizes = np.diff(starts, append=values.size)
        mean_ranks = np.empty(values.size)
        mean_ranks[order] = np.repeat(starts + sizes / 2, sizes)
        surroundings = ndimage.gaussian_filter(mean_ranks.reshape(*space, -1), 1).reshape(-1)
        # Mean ranks differ by at least 1, and both further terms stay below that. Chance breaks the last ties.
        chance = np.random.default_rng(0).random(values.size)
        order = np.argsort(mean_ranks + (surroundings + chance) / (values.size + 2))
    scores = np.empty(values.size, np.float32)
    scores[order] = special.ndtri((np.arange(values.size) + 0.5) / values.size)
    return scores.reshape(values.shape)


def _random_phases(seed: tuple[int, int], times: int) -> Array:
    """A complex rotation for each frequency. The mean and the Nyquist term stay real."""
    rotation: Array = np.exp(2j * np.pi * np.random.default_rng(seed).random(times // 2 + 1)).astype(np.complex64)
    rotation[0] = 1
    if times % 2 == 0:
        rotation[-1] = 1 if rotation[-1].real > 0 else -1
    return rotation
