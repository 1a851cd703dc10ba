"""Synthetic data with known motifs: the generator of the TSMD benchmark, and its extension over space."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from stmotif_spark.arrays import Array
from stmotif_spark.errors import UserError
from stmotif_spark.keys.document import Document
from stmotif_spark.keys.key import Key, read_keys
from stmotif_spark.keys.kinds import one_or_more, real, whole

MAX_VALUES = 200_000_000

PER_MOTIF = ("occurrences", "length", "amplitude", "dip")  # each may be a list, whose values the motifs take in turn
KEYS = (
    Key(
        "seed", whole(0, 2**31 - 1), "The same seed gives the same data", 0, details="Another `noise` keeps the motifs."
    ),
    Key("series", whole(1), "1 for one long series, or more for a field", 1),
    Key("times", whole(2), "The samples in a series", None, details="By default, as many as the motifs need."),
    Key("motifs", whole(1, 1000), "The number of distinct motifs", 2),
    Key(
        "occurrences",
        one_or_more(whole(1, 100_000)),
        "The occurrences of each motif",
        10,
        details="In a field they are in neighbouring series. A list gives the motifs their values in turn.",
    ),
    Key("length", one_or_more(whole(3, 100_000)), "The mean length of each motif's occurrences", 50),
    Key("amplitude", one_or_more(real(0)), "Each motif's standard deviation", 1.0),
    Key("dip", one_or_more(real(-1000, 1000)), "In a field, the samples of delay from one series to the next", 0.0),
    Key("fundamental", real(0.1), "The cycles, over the motif, of its highest harmonic", 4.0),
    Key("length_fluctuation", real(0, 0.9), "Occurrences are up to this share longer or shorter", 0.0),
    Key("amplitude_fluctuation", real(0, 1), "Occurrences are up to this share stronger or weaker", 0.0),
    Key("sparsity", real(0), "In one series, the mean gap between occurrences, in motif lengths", 1.0),
    Key("sparsity_fluctuation", real(0, 1), "Gaps are up to this share longer or shorter", 0.5),
    Key("decoys", whole(0, 1_000_000), "In a field, scattered copies of one more shape, which are not in the truth", 0),
    Key("noise", real(0), "The standard deviation of Gaussian noise", 0.1),
    Key("smoothing", real(0, 1000), "The samples over which that noise is smoothed, as a seismic wavelet does", 0.0),
    Key("walk", real(0), "The standard deviation of a random walk's steps", 0.0),
)

Shape = Callable[[int], Array]


def read_spec(document: Document) -> dict[str, Any]:
    """Each key's value. Those in `PER_MOTIF` become arrays with a value for each motif."""
    if not isinstance(document.content, Mapping):
        document.root.complain(f"a generator file gives keys such as {', '.join(key.name for key in KEYS[:6])}.")
        document.raise_mistakes()
    spec = read_keys(document.content, KEYS, document.root, "the generator")
    document.raise_mistakes()
    return spec | {name: np.resize(spec[name], spec["motifs"]) for name in PER_MOTIF}


def generate(spec: Mapping[str, Any]) -> tuple[Array, pd.DataFrame]:
    """Return values of shape (times, series), and the ground truth: a DataFrame of motif, series, time and length."""
    # Separate random streams keep the motifs the same when only the noise level changes.
    layout_random, noise_random = np.random.default_rng(spec["seed"]).spawn(2)
    # There is one shape for each motif, and a last one for the decoys.
    shapes = [
        _random_shape(layout_random, length, spec["fundamental"]) for length in (*spec["length"], spec["length"][0])
    ]
    if spec["occurrences"] @ spec["length"] > MAX_VALUES:
        raise UserError(f"the occurrences alone would pass the limit of {MAX_VALUES:,} values.")
    lengths = [
        _fluctuating(layout_random, mean, spec["length_fluctuation"], n)
        for mean, n in zip(spec["length"], spec["occurrences"], strict=True)
    ]
    lengths = [np.maximum(np.rint(motif_lengths), 3).astype(int) for motif_lengths in lengths]
    place_occurrences = _place_in_one_series if spec["series"] == 1 else _place_in_field
    times, planted = place_occurrences(spec, lengths, layout_random)
    values = noise_random.normal(size=(times, spec["series"]))
    if spec["smoothing"]:
        values = ndimage.gaussian_filter1d(values, spec["smoothing"], axis=0, mode="wrap")
        values /= values.std()
    values *= spec["noise"]
    if spec["walk"]:
        values += np.cumsum(noise_random.normal(0, spec["walk"], values.shape), axis=0)
    gains = _fluctuating(layout_random, 1, spec["amplitude_fluctuation"], len(planted))
    for (motif, series, time, length), gain in zip(planted, gains, strict=True):
        values[time : time + length, series] += gain * spec["amplitude"][motif % spec["motifs"]] * shapes[motif](length)
    truth = pd.DataFrame(planted, columns=["motif", "series", "time", "length"])
    truth = truth.sort_values(["motif", "series", "time"])
    return values, truth[truth["motif"] < spec["motifs"]].reset_index(drop=True)


def _random_shape(random: np.random.Generator, length: int, fundamental: float) -> Shape:
    """Return a function that samples one random shape at any length.

    The shape is a sum of `length` sines (at most 500), scaled to mean 0 and standard deviation 1 at its nominal length.
    """
    count = min(length, 500)
    cycles = fundamental * np.arange(1, count + 1) / count
    phases, weights = random.uniform(-np.pi, np.pi, count), random.uniform(-1, 1, count)

    def sampled(samples: int) -> Array:
        return np.asarray(np.sin(2 * np.pi * np.outer(np.linspace(0, 1, samples), cycles) + phases) @ weights)

    nominal = sampled(length)
    return lambda samples: ((nominal if samples == length else sampled(samples)) - nominal.mean()) / nominal.std()


def _fluctuating(random: np.random.Generator, mean: float, fraction: float, count: int) -> Array:
    """Draw `count` values uniformly from within `fraction` of `mean`."""
    return mean * (1 + fraction * random.uniform(-1, 1, count))


def _check_size(times: int, series: int) -> None:
    if times * series > MAX_VALUES:
        raise UserError(f"{times:,} times × {series:,} series are more than the limit of {MAX_VALUES:,} values.")


def _place_in_one_series(
    spec: Mapping[str, Any], lengths: list[Array], random: np.random.Generator
) -> tuple[int, list[tuple[int, ...]]]:
    """Place the occurrences in one series, in random order and with random gaps.

    Returns the number of times, and the (motif, series, time, length) of each occurrence.
    """
    occurrences = [(motif, length) for motif, motif_lengths in enumerate(lengths) for length in motif_lengths]
    shuffled = random.permutation(occurrences)
    gaps, occupied = _fluctuating(random, 1, spec["sparsity_fluctuation"], len(shuffled) + 1), int(shuffled[:, 1].sum())
    times = spec["times"] or occupied + round(spec["sparsity"] * spec["length"].mean() * len(gaps))
    _check_size(times, 1)
    if times < occupied:
        raise UserError(f"the occurrences take {occupied:,} samples, more than `times`. Raise it, or leave it out.")
    gaps_before = (np.cumsum(gaps) / gaps.sum() * (times - occupied)).astype(int)[:-1]
    starts = gaps_before + np.cumsum(shuffled[:, 1]) - shuffled[:, 1]
    return times, [(motif, 0, start, length) for (motif, length), start in zip(shuffled, starts, strict=True)]


def _place_in_field(
    spec: Mapping[str, Any], lengths: list[Array], random: np.random.Generator
) -> tuple[int, list[tuple[int, ...]]]:
    """Place each motif's occurrences in neighbouring series at a random free position, and then the decoys.

    Returns the number of times, and the (motif, series, time, length) of each occurrence.
    """
    times = spec["times"] or 10 * int(spec["length"].max())
    _check_size(times, spec["series"])
    occupied = np.zeros((spec["series"], times), bool)
    planted: list[tuple[int, ...]] = []
    decoy = (spec["motifs"], spec["length"][:1], 0.0)
    motifs = zip(range(len(lengths)), lengths, spec["dip"], strict=True)
    for motif, motif_lengths, dip in [*motifs, *[decoy] * spec["decoys"]]:
        delays = np.rint(dip * np.arange(len(motif_lengths))).astype(int)
        delays -= delays.min()
        start_limits = spec["series"] - len(motif_lengths) + 1, times - (delays + motif_lengths).max() + 1
        for _ in range(200 if min(start_limits) > 0 else 0):
            series, time = random.integers(start_limits)
            places = [
                (series + i, time + delay, length)
                for i, (delay, length) in enumerate(zip(delays, motif_lengths, strict=True))
            ]
            if not any(occupied[s, max(t - n // 2, 0) : t + n + n // 2].any() for s, t, n in places):
                break
        else:
            raise UserError(
                "the motifs and decoys do not fit. Raise `series` or `times`, or lower `occurrences`, `dip` or "
                "`decoys`."
            )
        for s, t, n in places:
            occupied[s, t : t + n] = True
            planted.append((motif, s, t, n))
    return times, planted
