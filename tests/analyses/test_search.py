import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stmotif_spark as stm
from stmotif_spark.analyses.search.kernels import nearest
from tests.places import ROOT
from tests.reference import search as reference


def check(values, query, origin=None, task_size=10**6, **keys):
    asked = {"series": origin[0], "start": origin[1], "length": len(query)} if origin else {"values": list(query)}
    matches = stm.search(values, asked, task_size=task_size, **keys).matches
    expected = reference.search(values, query, origin, **keys)
    assert list(zip(matches.series, matches.time, strict=True)) == [match[1:] for match in expected]
    np.testing.assert_allclose(matches.distance, [match[0] for match in expected], rtol=1e-7, atol=1e-7)
    assert list(matches["rank"]) == list(range(1, len(expected) + 1))


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """So that small data crosses many stretches, and some of it takes the compiled kernel."""
    monkeypatch.setattr(nearest, "_DIRECT_SIZE", 300)
    monkeypatch.setattr(nearest, "_STRETCH", 64)


@settings(max_examples=120)
@given(
    st.integers(0, 10**6), st.integers(1, 9), st.sampled_from([1, 3, 500]), st.sampled_from([0, 0.7, 3]), st.booleans()
)
def test_scan_with_ties_and_gaps(seed, length, neighbours, spread, by_radius):
    random = np.random.default_rng(seed)
    values = np.round(spread * random.normal(size=(random.integers(12, 300), random.integers(1, 5)))) + 1e7 * (seed % 2)
    query, origin = values[2 : 2 + length, 0].copy(), (0, 2) if seed % 3 else None
    values[11:][random.random(values[11:].shape) < 0.05] = np.nan
    check(
        values,
        query,
        origin,
        20 if seed % 5 else 10**6,
        **({"radius": 2.0} if by_radius else {"neighbours": neighbours}),
    )


@settings(max_examples=90)
@given(st.integers(0, 10**6), st.integers(5, 20), st.sampled_from(["scan", "dft", "coulomb"]), st.booleans())
def test_descriptors(seed, length, descriptor, znorm):
    random = np.random.default_rng(seed)
    values = random.normal(size=(400, 3)).cumsum(axis=0) + 1000 * (seed % 2)
    values[100, 1], values[200 : 200 + length, 2] = np.nan, 1000
    extra = {"coefficients": 2 + seed % 3} if descriptor == "dft" else {}
    check(values, values[7 : 7 + length, 1], (1, 7), descriptor=descriptor, znorm=znorm, neighbours=4, **extra)


@pytest.mark.parametrize("level", [0.1, 0.7, 1e9 / 3])
@pytest.mark.parametrize("length", [3, 6, 7, 11])
def test_a_flat_window_is_zeros_whatever_its_rounding(level, length):
    matches = stm.search(np.full(40, level), {"values": [0] * length}, znorm=True, neighbours=2).matches
    assert list(matches.distance) == [0, 0]


def test_the_nearest_years_to_the_1997_el_nino(shared, stmotif):
    arguments = ("--series", "nino34", "--start", "1997-06-01", "--length", 12, "--neighbours", 3, "--format", "json")
    found = json.loads(stmotif("search", shared / "data/enso_data.csv", *arguments).out)
    values = pd.read_csv(shared / "data/enso_data.csv", index_col=0).to_numpy()
    assert [(m["series"], m["time"]) for m in found] == [
        m[1:] for m in reference.search(values, values[185:197, 6], (6, 185), neighbours=3)
    ]
    assert found[0]["time_from"] == pd.read_csv(shared / "data/enso_data.csv").datetime[found[0]["time"]]


def test_a_motif_of_an_earlier_sweep_finds_its_reflector(demo):
    earlier, truth = stm.open(demo).top(1).iloc[0], pd.read_csv(ROOT / "sweeps/demo/truth.csv")
    query = {"results": demo, "motif": earlier.motif}
    matches = stm.search(ROOT / "sweeps/demo/data.npy", query, neighbours=10, distinct=False).matches
    inside = matches.merge(truth, on="series").query("time_y - 3 <= time_x < time_y + length")
    assert matches.distance.min() > 0
    assert inside.motif.value_counts().max() >= 7


@pytest.mark.parametrize("task_size", [200, 10**6])
def test_distinct_matches_are_the_nearest_that_are_apart(task_size):
    random = np.random.default_rng(0)
    values = random.normal(size=(150, 1)).cumsum(axis=0) + random.normal(0, 0.01, (150, 200))
    query, expected = {"series": 30, "start": 20, "length": 6}, [(30, 20)]
    plain = stm.search(values, query, neighbours=10**5).matches
    assert set(plain.time[:10]) == {20}
    for series, time in zip(plain.series, plain.time, strict=True):
        if len(expected) <= 12 and all(abs(series - s) > 200 / 4 or abs(time - t) >= 6 for s, t in expected):
            expected.append((series, time))
    matches = stm.search(values, query, neighbours=12, distinct=True, task_size=task_size).matches
    assert list(zip(matches.series, matches.time, strict=True)) == expected[1:]


def test_a_motif_is_searched_for_in_the_data_as_its_sweep_prepared_it(stmotif, tmp_path):
    """Two warm spells fall in opposite seasons, so their raw values are far apart."""
    months = np.arange(240)
    values = 10 * np.sin(2 * np.pi * months / 12)[:, None] + np.random.default_rng(0).normal(0, 0.3, (240, 12))
    values[37:41, :6] += 3
    values[139:143, 6:] += 3
    np.save("data.npy", values)
    grid = {"alphabet": 7, "word": [3, 4], "block": "24x6", "sigma": 5, "kappa": 5, "anomaly": 12}
    words = stm.sweep({"input": "data.npy", "grid": grid}, output="out", master="none").stable(10).motif
    assert any(set(word) == {"g"} for word in words)
    for word in words:
        arguments = ("search", "data.npy", "--results", "out", "--motif", word, "--neighbours", 3, "--format", "json")
        found = pd.DataFrame(json.loads(stmotif(*arguments).out))
        if set(word) == {"g"}:
            assert {time // 100 for time in found.time if time in (37, 38, 139, 140)} == {0, 1}
    found = stm.search("data.npy", {"results": "out", "motif": "gggg"})
    assert found.configs[["anomaly", "distinct"]].to_numpy().tolist() == [["12", True]]
    assert stm.search("data.npy", {"results": "out"}, anomaly="none").configs.anomaly.item() == "none"


def test_on_spark_with_precision_against_scan(spark, tmp_path):
    values = np.random.default_rng(0).normal(size=(300, 6, 2)).cumsum(axis=0)
    queries = [{"series": {"x": 2, "y": 1}, "start": 40, "length": 8}, {"values": [0, 1, 2, 3, 4]}]
    grid = {"descriptor": ["scan", "dft", "coulomb"], "coefficients": 8}
    swept = stm.sweep({"analysis": "search", "queries": queries, "grid": grid}, spark, input=values, output=tmp_path)
    here = stm.search(values, queries, **grid)
    pd.testing.assert_frame_equal(
        *(r.matches.sort_values(["config_id", "query", "rank"], ignore_index=True) for r in (swept, here))
    )
    scan, coulomb = (swept.table("matches", descriptor=name) for name in ("scan", "coulomb"))
    flat = values.reshape(300, 12)
    assert list(scan.query("query == 0").time) == [
        m[2] for m in reference.search(flat, flat[40:48, 5], (5, 40), neighbours=10)
    ]
    pairs = scan.merge(coulomb, on=["query", "series"])
    right = ((pairs.time_x - pairs.time_y).abs() < np.array([4, 2.5])[pairs["query"]]).sum() / 20
    # With all its terms, the Fourier transform keeps distances.
    assert [row[1:] for row in swept.tables()[0].rows] == [[f"{right:.3f}"] * 2, ["1.000", "1.000"]]
    other = stm.sweep(
        {"analysis": "search", "queries": queries[:1], "grid": grid}, spark, input=values, output=tmp_path
    )
    assert (len(other.configs), len(stm.open(tmp_path).configs)) == (3, 6)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"series": "b", "start": 18, "length": 5}, "run past the end"),
        ({"series": "bb", "start": 1, "length": 5}, "Did you mean 'b'"),
        ({"series": "a", "start": 99, "length": 5}, "has no 99"),
        ({"series": "a", "start": 1}, "must be written as"),
        ({"values": [1, "x"]}, "list of numbers"),
        ({"values": list(range(21))}, "more than a series has"),
    ],
)
def test_bad_queries(query, message):
    with pytest.raises(stm.UserError, match=message):
        stm.search(pd.DataFrame({"a": range(20), "b": range(20)}), query)


@pytest.mark.parametrize("series", [1, 2, 5])
@pytest.mark.parametrize("task_size", [1, 25, 10**6])
def test_queries_of_several_lengths_in_parts(series, task_size):
    random = np.random.default_rng(0)
    values, queries = random.normal(size=(200, series)), [random.normal(size=n) for n in (4, 9, 4, 6)]
    matches = stm.search(values, [{"values": list(query)} for query in queries], task_size=task_size).matches
    assert list(zip(matches.series, matches.time, strict=True)) == [
        match[1:] for query in queries for match in reference.search(values, query, None, neighbours=10)
    ]
