import numpy as np
import pandas as pd
import pytest
import yaml

import stmotif_spark as stm
from stmotif_spark.kernels.surrogates import null_model, surrogate_fields
from stmotif_spark.tiles import Tiles
from tests.analyses.noise import KINDS, noise, seasonal_noise
from tests.reference import csa

KEYS = {"alphabet": 5, "word": 4, "block": "20x10", "sigma": 3, "kappa": 3, "occurrences": "none"}
QUICK = ("smoothed", "smooth with gaps", "random walks")


def surrogates(values, seed, count):
    arrays = {"data": values.T, **null_model(values.T, values.shape[1:]).arrays("data")}
    return [
        field.T
        for field in surrogate_fields(lambda name: Tiles(arrays[name]), "data", [(seed, n) for n in range(count)])
    ]


@pytest.mark.parametrize("kind", [k if k in QUICK else pytest.param(k, marks=pytest.mark.campaign) for k in KINDS])
def test_noise_is_seldom_significant(kind):
    least = [
        stm.discover(noise(kind, seed), surrogates=39, seed=seed, **KEYS).best.p_value.min() for seed in range(200)
    ]
    print(kind, alarms := sum(p <= 0.05 for p in least))
    assert alarms <= 18


@pytest.mark.parametrize(
    ("kind", "fields", "most"),
    [("monthly", 30, 5), *(pytest.param(kind, 200, 18, marks=pytest.mark.campaign) for kind in ("monthly", "daily"))],
)
def test_seasonal_variance_is_seldom_significant_through_the_starter(kind, fields, most, stmotif, tmp_path):
    alarms = 0
    for seed in range(fields):
        (data := seasonal_noise(kind, seed)).to_parquet(tmp_path / "data.parquet")
        starter = yaml.safe_load(stmotif("inspect", "data.parquet").out.partition("writes it):")[2])
        options = {name: starter[name] for name in ("surrogates", "p_values")}
        alarms += stm.discover(data, occurrences="none", **options, **starter["grid"]).best.p_value.min() <= 0.05
    print(kind, alarms)
    assert alarms <= most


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
    best = np.array([csa.discover(field, **keys)[0].excess.max() for field in surrogates(values, 7, 9)])
    motifs = stm.discover(values, surrogates=9, seed=7, **keys).motifs
    assert motifs.p_value.nunique() > 1
    assert list(motifs.p_value) == [(1 + np.sum(best >= excess - 1e-9)) / 10 for excess in motifs.excess]


def test_surrogates_keep_values_gaps_and_correlations():
    values = noise("smoothed", 2)
    values[30:40, 5] = np.nan
    (field,) = surrogates(values, 0, 1)
    np.testing.assert_array_equal(np.sort(field, None), np.sort(values, None))
    np.testing.assert_array_equal(np.isnan(field), np.isnan(values))
    real, made = pd.DataFrame(values), pd.DataFrame(field)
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
