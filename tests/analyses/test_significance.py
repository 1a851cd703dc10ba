import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal
from stmotif_spark.analyses.motifs.kernels.surrogates import surrogates

import stmotif_spark as stm
from stmotif_spark.tiles import Tiles
from tests.reference import csa

KEYS = {"alphabet": 5, "word": 4, "block": "20x10", "sigma": 3, "kappa": 3, "occurrences": "none"}


def noise(kind, seed):
    random = np.random.default_rng(seed)
    values = signal.lfilter([0.8], [1, -0.6], random.normal(size=(250, 40)), axis=0)[50:]
    if kind == "smoothed":
        return ndimage.gaussian_filter1d(values, 2, axis=1)
    if kind == "mostly zero":
        return np.maximum(values - 0.4, 0) ** 2
    if kind == "gaps":
        values[random.random(values.shape) < 0.05] = np.nan
        for series, start in zip(random.integers(40, size=10), random.integers(170, size=10), strict=True):
            values[start : start + 30, series] = np.nan
    return values


@pytest.mark.parametrize("kind", ["independent", "smoothed", "mostly zero", "gaps"])
def test_noise_is_seldom_significant(kind):
    least = [
        stm.discover(noise(kind, seed), surrogates=39, seed=seed, **KEYS).best.p_value.min() for seed in range(200)
    ]
    assert sum(p <= 0.05 for p in least) <= 18


def test_a_planted_motif_is_significant():
    found = 0
    for seed in range(40):
        values = noise("independent", seed)
        values[105:111, 10:30] = np.array([-2, 2, 0, -2, 2, 0.5])[:, None]
        best = stm.discover(values, surrogates=39, seed=seed, **KEYS).best
        found += ((best.p_value <= 0.05) & (best.time_min <= 108) & (best.time_max >= 104)).any()
    assert found >= 36


def test_p_values_count_surrogates_whose_best_group_is_as_large():
    values, keys = noise("smoothed", 1)[:60, :12], {"alphabet": 3, "word": 3, "block": "10x4", "sigma": 3, "kappa": 2}
    fields = surrogates(Tiles(values.T), [Tiles(values.T)], [(7, n) for n in range(9)])
    best = np.array([csa.discover(field.T, **keys)[0].excess.max() for (field,) in fields])
    motifs = stm.discover(values, surrogates=9, seed=7, **keys).motifs
    assert motifs.p_value.nunique() > 1
    assert list(motifs.p_value) == [(1 + np.sum(best >= excess - 1e-9)) / 10 for excess in motifs.excess]


def test_surrogates_keep_values_gaps_and_correlations():
    values = noise("smoothed", 2)
    values[30:40, 5] = np.nan
    ((field,),) = surrogates(Tiles(values.T), [Tiles(values.T)], [(0, 0)])
    np.testing.assert_array_equal(np.sort(field), np.sort(values.T))
    np.testing.assert_array_equal(np.isnan(field), np.isnan(values.T))
    real, made = pd.DataFrame(values), pd.DataFrame(field.T)
    assert abs(real.corrwith(made).mean()) < 0.3
    for shifted in (lambda frame: frame.shift(1), lambda frame: frame.shift(1, axis=1)):
        assert made.corrwith(shifted(made)).mean() == pytest.approx(real.corrwith(shifted(real)).mean(), abs=0.05)


def test_spark_gives_the_same_p_values_for_every_finder(spark, tmp_path):
    values, grid = (
        noise("gaps", 3),
        {
            "alphabet": 4,
            "word": 5,
            "block": "20x10",
            "sigma": 3,
            "kappa": 2,
            "finder": ["sax", "projection", "profile"],
        },
    )
    swept = stm.sweep({"grid": grid, "surrogates": 5, "task_size": 20_000}, spark, input=values, output=tmp_path)
    tables = (
        r.motifs.sort_values(["config_id", "rank"], ignore_index=True)
        for r in (swept, stm.discover(values, surrogates=5, **grid))
    )
    pd.testing.assert_frame_equal(*tables)
    assert swept.motifs.p_value.notna().all()
