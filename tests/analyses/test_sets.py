import re
import tracemalloc
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from stmotif_spark.analyses.sets.analysis import METHODS
from stmotif_spark.analyses.sets.methods import LENGTH_STEP
from tests.reference import sets as reference


def awkward(seed):
    """Two planted motifs, a flat stretch and a gap, far from zero."""
    series = stm.generate(seed=seed, length=14, occurrences=4, noise=0.25, walk=0.05, sparsity=1.5)[0][:, 0]
    series = np.concatenate([series[:150], np.full(25, series[150]), series[150:]])
    series[60 + seed] = np.nan
    return series + 1e6


def found_sets(series, **keys):
    members = stm.sets(series, **keys).members
    return [(rows.length.iloc[0], list(rows.time)) for _, rows in members.groupby("rank")]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("method", "window", "lengths"),
    [("stomp", 14, [14]), ("panmp", "10-16", range(10, 17)), ("valmod", "10-16", range(10, 17))],
)
def test_methods_from_pairs(seed, method, window, lengths):
    series = awkward(seed)
    expected = list(islice(reference.from_pairs(series, lengths, 1.8, both=method == "valmod"), 5))
    assert found_sets(series, method=method, window=window, sets=5, ratio=1.8) == expected


@pytest.mark.parametrize("seed", range(6))
def test_setfinder(seed):
    series = awkward(seed)
    expected = list(islice(reference.setfinder(series, 14, 0.6), 4))
    assert expected
    assert found_sets(series, method="setfinder", window=14, sets=4, radius=0.6) == expected


@pytest.mark.parametrize("seed", range(4))
def test_motiflets_have_the_least_extent_for_their_size(seed):
    series, taken = awkward(seed), []
    found = found_sets(series, method="motiflets", window="13-15", sets=2, max_k=6)
    assert len(found) == 2
    for length, starts in found:
        assert sorted(starts) == reference.motiflet(series, length, len(starts), taken)[1]
        taken += [(start, length) for start in starts]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_defaults_find_a_plain_planted_motif(method, noise):
    values, truth = stm.generate(seed=1, motifs=1, occurrences=8, length=40, noise=noise, sparsity=2)
    window = "36-44" if LENGTH_STEP in METHODS[method].keys else 40
    assert stm.sets(values, method=method, window=window).score(truth).f1.item() == 1


def test_distances_are_to_the_centre():
    series = awkward(0)
    members = stm.sets(series, method="stomp", window=14, sets=1).members
    np.testing.assert_allclose(
        members.distance, reference.distances(series, 14)[members.time[0], members.time], atol=1e-7
    )


@pytest.mark.parametrize("values", [np.ones(50), np.arange(9.0), np.where(np.arange(50) % 5, 1.0, np.nan)])
def test_nothing_to_find(values):
    assert not stm.sets(values, method=list(METHODS), window=8).configs.found.any()


@pytest.mark.parametrize("threads", [1, 2])
def test_matrix_profile_agrees_with_stumpy(threads):
    import stumpy

    series = np.random.default_rng(0).normal(size=9000).cumsum()
    series[4000] = np.nan
    expected = stumpy.stump(series, 40)
    distances, nearest = stm.matrix_profile(series, 40, apart=11, threads=threads)
    np.testing.assert_allclose(distances, expected.P_, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(nearest, expected.I_)


def test_the_first_window_can_be_a_neighbour():
    distances, nearest = stm.matrix_profile([0, 1, 5, 2, 9, 9, 3, 0, 2, 10, 4], 4)
    assert (nearest[7], distances[7]) == (0, pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("unit", [1, 2.0**-50])
def test_matrix_profile_survives_spikes_and_level_shifts(unit):
    series = np.random.default_rng(1).normal(size=1500) + 1e9
    series[300] += 1e10
    series[900:] += 1e8
    expected = reference.without_overlaps(reference.distances(series, 20), 20).min(axis=1)
    np.testing.assert_allclose(stm.matrix_profile(series * unit, 20)[0], expected, rtol=0, atol=1e-5)


def test_the_dry_run_of_many_lengths_gives_time_and_memory(stmotif, tmp_path):
    np.save("data.npy", np.random.default_rng(0).normal(size=100_000))
    (tmp_path / "s.yaml").write_text("analysis: sets\ninput: data.npy\ngrid: {method: panmp, window: 10-5000}")
    cost = re.search(r"Roughly \d+ (\w+) .* ([\d.]+) GB of memory", stmotif("sweep", "s.yaml", "--dry-run").out)
    assert cost[1] in ("hours", "days")
    assert float(cost[2]) < 1


@pytest.mark.parametrize("method", ["panmp", "valmod"])
def test_memory_does_not_grow_with_the_number_of_lengths(method, monkeypatch):
    series = np.random.default_rng(0).normal(size=2000).cumsum()
    expected = found_sets(series, method=method, window="10-209", sets=3)
    # With these limits, this series is as far beyond the caches as a long one is.
    monkeypatch.setattr("stmotif_spark.analyses.sets.kernels.series._CACHED_WINDOWS", 4000)
    monkeypatch.setattr("stmotif_spark.analyses.sets.kernels.motif_sets._KEPT_BOUNDS", 4000)
    tracemalloc.start()
    try:
        assert found_sets(series, method=method, window="10-209", sets=3) == expected
        assert tracemalloc.get_traced_memory()[1] < 8 * 2000 * 200 / 2  # half a float for each window of each length
    finally:
        tracemalloc.stop()


def test_on_spark_with_resume(spark, tmp_path, stmotif):
    values = np.stack([awkward(seed)[:300] for seed in range(5)], axis=1)
    grid = {"method": ["stomp", "setfinder", "valmod"], "window": [14, "12-14"]}
    stm.sweep({"analysis": "sets", "grid": grid | {"method": "stomp"}}, spark, input=values, output="out")
    swept, here = (
        stm.sweep({"analysis": "sets", "grid": grid}, spark, input=values, output="out"),
        stm.sets(values, **grid),
    )
    pd.testing.assert_frame_equal(swept.configs, here.configs)
    pd.testing.assert_frame_equal(
        *(r.members.sort_values(["config_id", "series", "time"], ignore_index=True) for r in (swept, here))
    )
    assert len(swept.configs) == 4
    assert "Motif sets, by rank" in stmotif("top", "out", "--method", "setfinder").out
