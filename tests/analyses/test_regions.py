import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from threadpoolctl import threadpool_limits

import stmotif_spark as stm
from stmotif_spark.analyses.regions.kernels import components as regions
from stmotif_spark.analyses.regions.kernels.wavelets import scalograms
from tests.reference import regions as reference


def bursts(random, period, times):
    """A wave whose strength comes and goes."""
    strength = gaussian_filter1d(random.normal(size=times), 2 * period, mode="wrap")
    return np.sin(2 * np.pi * np.arange(times) / period) * np.exp(0.6 * strength / strength.std())


def field(seed, times=300, each=5, groups=3):
    random = np.random.default_rng(seed)
    signals = np.repeat([bursts(random, 5, times) for _ in range(groups)], each, axis=0).T
    return signals + random.normal(0, 0.4, signals.shape)


def loadings(results, **keys):
    return results.table("loadings", **keys).pivot(index="series", columns="component", values="loading").to_numpy()


def members(results, **keys):
    return sorted(
        sorted(rows) for _, rows in results.table("loadings", **keys).query("member").groupby("component").series
    )


@pytest.mark.parametrize("times", [64, 125, 400])
def test_the_transform_is_the_direct_convolution(times):
    series, scales = np.random.default_rng(0).normal(size=times) + 50, [1, 3, 15]
    series[9] = np.nan
    for scale, power in zip(scales, scalograms(series[None], scales), strict=True):
        np.testing.assert_allclose(power[0], reference.scalogram(series, scale), rtol=0, atol=1e-10)


def test_a_period_of_12_peaks_at_scale_10():
    sine = np.sin(2 * np.pi * np.arange(600) / 12)
    assert np.argmax([power.mean() for power in scalograms(sine[None], range(1, 31))]) + 1 == 10


@pytest.mark.parametrize(("times", "each", "groups"), [(300, 5, 3), (300, 5, 2), (60, 60, 3)])
def test_loadings_agree_with_statsmodels(times, each, groups):
    values = field(1, times, each, groups)
    found, expected = (
        stm.regions(values, scales="3-5", eigenvalue=1, components=groups),
        reference.loadings(values, [3, 4, 5], components=groups),
    )
    np.testing.assert_allclose(loadings(found), expected, rtol=0, atol=1e-5)
    np.testing.assert_allclose(found.components.variance, np.mean(expected**2, axis=0), atol=1e-5)
    assert list(found.components.members) == list((expected >= 0.65).sum(axis=0))


def test_leading_components_without_either_whole_matrix(monkeypatch):
    values = field(2, 400, 60, 4)
    exact = loadings(stm.regions(values, scales="3-5", eigenvalue=1, components=4))
    monkeypatch.setattr(regions, "MAX_EXACT_SIZE", 10)
    np.testing.assert_allclose(
        loadings(stm.regions(values, scales="3-5", eigenvalue=1, components=4)), exact, rtol=0, atol=1e-6
    )


def test_two_regions_that_differ_at_one_range_of_scales(spark, tmp_path):
    random = np.random.default_rng(3)
    fast, slow = [bursts(random, 5, 4000) for _ in range(2)], [bursts(random, 30, 4000) for _ in range(3)]
    values = np.repeat([fast[0] + slow[0], fast[0] + slow[1], fast[1] + slow[2]], 4, axis=0).T
    values = values + random.normal(0, 0.3, values.shape)
    found = stm.sweep(
        {"analysis": "regions", "grid": {"scales": ["3-5", "23-27"]}}, spark, input=values, output=tmp_path
    )
    assert members(found, scales="3-5") == [list(range(8)), [8, 9, 10, 11]]
    assert members(found, scales="23-27") == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]


@pytest.mark.parametrize("tails", ["normal", "heavy"])
def test_white_noise_has_no_regions(tails, monkeypatch):
    # On a busy machine, threads that wait for each other make these small decompositions ten times slower.
    monkeypatch.setattr("stmotif_spark.engine.runner.core_count", lambda: 1)
    found = []
    for random in map(np.random.default_rng, range(20)):
        values = random.normal(size=(1461, 112)) if tails == "normal" else random.standard_t(3, (1461, 112))
        with threadpool_limits(1):
            found.append(stm.regions(values, scales=[3, 15, 30]).configs.regions.any())
    assert sum(found) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_planted_regions_are_recovered_among_noise(seed):
    values = np.hstack([field(seed, 1461, 6), np.random.default_rng(seed + 10).normal(size=(1461, 94))])
    assert members(stm.regions(values, scales=4)) == np.arange(18).reshape(3, 6).tolist()


def test_one_series_is_no_region():
    values = np.hstack([field(0, 1461, 4, 1), field(1, 1461, 1, 1)])
    found = stm.regions(values, scales=4, eigenvalue=0, components=2)
    assert loadings(found)[4].max() > 0.9
    assert (members(found), found.configs.regions.item()) == ([[0, 1, 2, 3]], 1)


def test_gaps_are_bridged_or_counted(stmotif, tmp_path):
    values = field(4)
    values[:10, 0], values[:100, 1], values[:, 2] = np.nan, np.nan, 7
    np.save("data.npy", values)
    (tmp_path / "s.yaml").write_text(
        "analysis: regions\ninput: data.npy\ngrid: {scales: 4, eigenvalue: 1, components: 3}"
    )
    said = stmotif("sweep", "s.yaml", "--master", "none").err
    assert "1 series are left out: more of their values are missing" in said
    assert "1 series are left out: they do not vary" in said
    expected = reference.loadings(np.delete(values, [1, 2], axis=1), [4], components=3)
    np.testing.assert_allclose(loadings(stm.open("results")), expected, rtol=0, atol=1e-5)
    assert pd.read_parquet("results/loadings").member.dtype == bool


def test_nothing_usable_and_too_large_a_scale():
    assert stm.regions(np.ones((50, 3)), scales=3).loadings.empty
    with pytest.raises(stm.UserError, match="the largest scale is 11"):
        stm.regions(field(0, 50), scales="3-12")


def test_varimax_of_many_components_reaches_a_maximum():
    plain = np.linalg.qr(gaussian_filter1d(np.random.default_rng(0).normal(size=(400, 60)), 1, axis=0))[0]
    rotated = regions.varimax(plain)
    np.testing.assert_allclose(rotated @ rotated.T, plain @ plain.T, atol=1e-12)
    slope = rotated.T @ (rotated * (rotated**2 - np.mean(rotated**2, axis=0)))
    np.testing.assert_allclose(slope, slope.T, atol=1e-7)  # no turn of two components gains
