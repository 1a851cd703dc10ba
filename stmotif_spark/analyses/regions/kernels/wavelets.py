"""Morlet scalograms."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from stmotif_spark.arrays import IN_MEMORY_BYTES, Array, allocate, present_mean, spans
from stmotif_spark.tiles import Tiles

OMEGA = 5.3
CONE = 2  # within this many scales of either end, the transform is affected by the zeros beyond the series
_SUPPORT = 8  # this many scales from its centre, the wavelet has fallen to 1e-14


def scalograms(rows: Array, scales: Sequence[int]) -> Iterator[Array]:
    """For each scale a, |S|² of the (series, times) rows, without its first and last CONE × a times.

    Each series is taken less its mean, and a missing value is at the mean.
    """
    times = rows.shape[1]
    size = fft.next_fast_len(max(times, _SUPPORT * max(scales)) + _SUPPORT * max(scales))
    rows = rows.astype(np.float64)
    spectra = fft.fft(np.nan_to_num(rows - present_mean(rows), copy=False), size)
    lags = fft.fftfreq(size, 1 / size)
    for scale in scales:
        # Correlating with conj ψ(t) is convolving with ψ(t), as conj ψ(−t) = ψ(t).
        t = lags / scale
        wavelet = np.exp(1j * OMEGA * t - t * t / 2)
        transform = fft.ifft(spectra * (fft.fft(wavelet) * np.pi**-0.25 / np.sqrt(scale)), overwrite_x=True)
        inside = transform[:, CONE * scale : times - CONE * scale]
        yield np.square(inside.real) + np.square(inside.imag)


def scalogram_size(times: int, scales: Sequence[int]) -> int:
    return sum(times - 2 * CONE * scale for scale in scales)


def unit_scalograms(values: Tiles, scales: Sequence[int], gaps: float) -> tuple[Array, Array, int]:
    """The usable series; their scalograms as rows of mean 0 and norm 1; and how many series have too many gaps."""
    series, times = values.series, values.times
    size = scalogram_size(times, scales)
    unit = allocate((series, size), np.float64 if 8 * series * size <= IN_MEMORY_BYTES else np.float32)
    used, filled, with_gaps = [np.zeros(0, np.int64)], 0, 0
    for start, stop in spans(series, (1 << 16) // times):
        rows = values.read((start, stop))
        missing = np.isnan(rows).mean(axis=1)
        has_enough = (missing <= gaps) & (missing < 1)
        with_gaps += int(np.count_nonzero(~has_enough))
        chosen = np.flatnonzero(has_enough & (np.fmin.reduce(rows, axis=1) < np.fmax.reduce(rows, axis=1)))
        if not len(chosen):
            continue
        power = np.hstack(list(scalograms(rows[chosen], scales)))
        power -= power.mean(axis=1, keepdims=True)
        norms = np.sqrt(np.einsum("ij,ij->i", power, power))
        varies = norms > 0
        used.append(start + chosen[varies])
        target = unit[filled : filled + len(used[-1])]
        np.divide(power if varies.all() else power[varies], norms[varies, None], out=target)
        filled += len(target)
    return np.concatenate(used), unit[:filled], with_gaps
