"""warm, in one process, against the best peer at each job"""

import numba
import numpy as np
import pywt
import stumpy
from statsmodels.multivariate.factor_rotation import rotate_factors
from statsmodels.multivariate.pca import PCA

import stmotif_spark as stm
from benchmarks.measure import F3, SHARED, heading, medians, row


def compare(job, our_call, *peer_calls, **options):
    our_seconds, *peer_seconds = medians(our_call, *peer_calls, **options)
    row(job, our_seconds, min(peer_seconds), min(peer_seconds) / our_seconds)


def regions_by_peers(values, scales):
    # PyWavelets' cmorB-C is exp(−t²/B) · exp(2πiCt), which is our wavelet up to a constant factor.
    power = (
        np.abs(pywt.cwt(values - values.mean(axis=0), scales, f"cmor2.0-{5.3 / 2 / np.pi}", axis=0, method="fft")[0])
        ** 2
    )
    columns = np.vstack([scalogram[2 * scale : -2 * scale] for scale, scalogram in zip(scales, power, strict=True)])
    pca = PCA(columns, method="eig", normalize=False)
    eigenvalues = pca.eigenvals / len(columns)
    return rotate_factors((pca.eigenvecs * np.sqrt(eigenvalues))[:, eigenvalues >= 1], "varimax")


def main():
    random, threads = np.random.default_rng(0), numba.get_num_threads()
    heading("Job", "Ours, s", "Peer, s", "× faster")
    for size in (20_000, 200_000):
        series = random.normal(size=size).cumsum()
        calls = (lambda s=series: stm.matrix_profile(s, 100, 26, threads), lambda s=series: stumpy.stump(s, 100))
        compare(
            f"Matrix profile, {size:,} points, {threads} threads",
            *calls,
            repeats=3 if size < 10**5 else 1,
            warm=size < 10**5,
        )
    for name, values, lengths in (
        ("F3", stm.read(F3).values, (12, 200)),
        ("10 million points", random.normal(size=(10**7, 1)).cumsum(axis=0), (12, 100, 2000)),
    ):
        rows = np.ascontiguousarray(values.T)
        for length in lengths:
            query = rows[0, 100 : 100 + length] + 0.1
            peers = [
                lambda f=f, q=query, r=rows: [f(q, series) for series in r]
                for f in (stumpy.mass, stumpy.core.mass_absolute)
            ]
            compare(
                f"Search, {name}, query of {length}",
                lambda v=values, q=query: stm.search(v, {"values": q}).matches,
                *peers,
                repeats=3,
            )
    rain = stm.read(SHARED / "data/noaa/Precip_1990.dat", missing=-99.989998).values
    rain = rain[:, ~np.isnan(rain).any(axis=0)]
    compare(
        "Regions, 112 rain stations, four ranges of scales",
        lambda: stm.regions(rain, scales=[3, 15, 30, "3-30"]).loadings,
        lambda: [regions_by_peers(rain, scales) for scales in ([3], [15], [30], range(3, 31))],
        repeats=3,
    )
