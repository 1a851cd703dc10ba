"""`method: shape` on planted events and on noise."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import stmotif_spark as stm
from tests.analyses import planted
from tests.analyses.noise import KINDS, noise
from tests.analyses.planted import f1, generated, plant, wavelet

SEEDS = range(16)


def spans(results, count):
    """The first and last series of the first events, sorted."""
    members = results.members.query(f"rank <= {count}")
    return sorted(members.groupby("rank").series.agg(["min", "max"]).to_numpy().tolist())


@pytest.mark.parametrize(("level", "least"), [(0.1, 0.97), (0.5, 0.97), (1.0, 0.97), (1.4, 0.9), (2.0, 0.7)])
def test_planted_events_in_noise(level, least):
    assert np.mean([f1(*generated(seed, noise=level)) for seed in SEEDS]) >= least


@pytest.mark.parametrize("variation", planted.VARIATIONS)
def test_variations(variation):
    assert np.mean([f1(*generated(seed, **planted.VARIATIONS[variation])) for seed in SEEDS]) >= 0.9


def test_curved_surfaces_in_a_cube():
    assert np.mean([f1(*planted.curved_surfaces(seed)) for seed in range(8)]) >= 0.9


def test_waves_on_a_network(tmp_path):
    scores = []
    for frame, truth, links in map(planted.waves_on_a_network, range(8)):
        links.to_csv(tmp_path / "links.csv", index=False)
        scores.append(f1(stm.read(frame, network=tmp_path / "links.csv"), truth))
    assert np.mean(scores) >= 0.9


def test_the_demos_reflectors_come_first_whatever_the_seed():
    assert sum(f1(*generated(seed, planted.DEMO)) > 0.9 for seed in range(24)) >= 23


@pytest.mark.parametrize("seed", range(4))
def test_a_shape_that_changes_slowly_is_one_event(seed):
    changing = {s: (60 + s // 8, wavelet(20, 2 + s / 200, np.pi * s / 200)) for s in range(200)}
    values, truth = plant(seed, (200, 200), [changing], noise=0.3)
    assert f1(values, truth) > 0.95


@pytest.mark.parametrize("throw", [5, 7, 10, 14])
@pytest.mark.parametrize("seed", range(3))
def test_an_event_stops_at_a_fault(seed, throw):
    sides = [{s: (60 + shift, wavelet(20)) for s in range(first, first + 50)} for first, shift in ((0, 0), (50, throw))]
    found = stm.events(plant(seed, (200, 100), sides, noise=0.3)[0], surrogates=0)
    np.testing.assert_allclose(spans(found, 2), [[0, 49], [50, 99]], atol=1)


@pytest.mark.parametrize(("gap", "first", "dip"), [(4, 10, 0), (8, 10, 0), (3, 25, 0), (2, 10, 0.2)])
@pytest.mark.parametrize("seed", range(3))
def test_two_events_close_in_time_stay_two(seed, gap, first, dip):
    one = {s: (60, wavelet(16, 2)) for s in range(10, 60)}
    other = {s: (76 + gap + round(dip * (s - first)), wavelet(16, 2.5, 1)) for s in range(first, first + 50)}
    assert f1(*plant(seed, (200, 80), [one, other], noise=0.3)) > 0.9


@pytest.mark.parametrize("level", [0, 4])
def test_a_dead_zone_is_no_event(level):
    values, truth = generated(3)
    values = np.vstack([np.full((40, 80), float(level)), values])  # a taper
    values = np.hstack([values, np.full((len(values), 10), float(level))])  # a lake
    found = stm.events(values, surrogates=0)
    assert found.score(truth.assign(time=truth.time + 40)).f1[0] > 0.95
    assert found.members.series.max() < 80
    assert (found.members.time + found.members.length).min() > 40
    assert found.members.peak_time.min() >= 40


def test_an_event_crosses_a_dead_trace():
    values, _ = plant(0, (120, 60), [{s: (50, wavelet(16)) for s in range(60)}])
    values[:, 30] = np.nan
    assert set(stm.events(values, surrogates=0).members.query("rank == 1").series) == set(range(60)) - {30}


def test_the_tables_describe_the_event():
    shape, gains = -3 * wavelet(17), np.linspace(0.8, 1.2, 40)
    values, truth = plant(0, (150, 60), [{10 + i: (40 + i // 2, gain * shape) for i, gain in enumerate(gains)}], 0.1)
    found = stm.events(values + 100)
    event, members = found.events.query("rank == 1").iloc[0], found.members.query("rank == 1")
    assert list(members.series) == list(truth.series)
    assert list(members.peak_time) == list(truth.time + 8)
    np.testing.assert_allclose(members.gain, gains, atol=0.04)
    assert members.similarity.min() > 0.99
    assert (event.members, event.p_value) == (40, 0.05)
    assert (event.time_min, event.time_max) == (members.time.min(), members.time.max() + event.length - 1)
    assert (event.slope, event.peak) == pytest.approx((0.5, shape.min()), abs=0.05)
    assert event.share == pytest.approx(np.sum(gains**2) * np.sum(shape**2) / np.sum(values**2), abs=0.02)
    start = members.time.iloc[0] - 40
    np.testing.assert_allclose(found.shapes.query("rank == 1").value, shape[start : start + event.length], atol=0.1)


@pytest.mark.parametrize("method", ["shape", "level"])
@pytest.mark.parametrize("longitude", [10, 179.2])
def test_a_front_over_stations_has_its_speed_and_bearing(method, longitude):
    random = np.random.default_rng(0)
    east, north = random.uniform(0, 200, (2, 120))  # km
    hours = (east * np.sin(np.radians(120)) + north * np.cos(np.radians(120))) / 30 + 20
    values = 5 * np.exp(-(((np.arange(200)[:, None] / 2 - hours) / 2.5) ** 2)) + random.normal(0, 0.2, (200, 120))
    places = {"lat": 60 + north / 111.2, "lon": (longitude + east / 111.2 / np.cos(np.radians(60.9)) + 180) % 360 - 180}
    coordinates = {"time": pd.date_range("2020", periods=200, freq="30min")} | {
        n: ("station", v) for n, v in places.items()
    }
    found = stm.events(xr.DataArray(values, coordinates, ["time", "station"]), method=method, above=2.5, surrogates=0)
    event = found.top(1).iloc[0]
    assert (event.speed, event.bearing) == pytest.approx((30, 120), rel=0.05)
    assert event.movement.endswith(" km/h to the south-east")


def test_a_dip_is_given_in_the_files_units():
    surface = {8 * x + y: (30 + x - y // 2, wavelet(16)) for x in range(12) for y in range(8)}
    axes = {
        "time": ("time", np.arange(100) * 4.0, {"units": "ms"}),
        "inline": range(100, 124, 2),
        "crossline": range(8),
    }
    event = (
        stm.events(xr.DataArray(plant(0, (100, 12, 8), [surface], 0.1)[0], axes, list(axes)), surrogates=0)
        .top(1)
        .iloc[0]
    )
    assert (event.slope_x, event.slope_y) == pytest.approx((1, -0.5), abs=0.03)
    assert event.duration == f"{4 * event.length} ms"
    assert [round(float(part.split()[0])) for part in event.movement.split(", ")] == [2, -2]
    assert event.movement.endswith(" ms per crossline")


def test_recurrences_are_one_kind():
    def at(time, first, shape):
        return dict.fromkeys(range(first, first + 25), (time, shape))

    usual, other = wavelet(16), wavelet(16, 4)
    events = [
        at(20, 0, 3 * usual),
        at(90, 2, 2.6 * usual),
        at(160, 0, 2.2 * other),
        at(230, 50, 1.8 * usual),
        at(300, 1, 1.4 * usual),
    ]
    top = stm.events(plant(0, (360, 80), events, 0.3)[0], surrogates=0).top(5)
    assert (list(top.kind), list(top.of_kind)) == ([1, 1, 2, 3, 1], [3, 3, 1, 1, 3])


def test_longest_and_lag_are_obeyed():
    values, _ = plant(0, (300, 40), [{s: (40 + 3 * s, wavelet(40, 4)) for s in range(40)}], 0.2)
    assert stm.events(values, surrogates=0, lag=3).top(1).members[0] == 40
    short = stm.events(values, surrogates=0, longest=12, lag=1)
    assert short.events.length.max() <= 12
    whole = short.members.query("time > 0").groupby("rank")
    assert (whole.time.diff().abs() / whole.series.diff()).max() <= 1


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(4, 90), st.sampled_from([(40,), (9, 8)]), st.floats(0, 5), st.integers(0, 6))
def test_members_lie_in_the_data_once_each(seed, times, space, smoothing, lag):
    random = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(random.normal(size=(times, *space)), smoothing)
    values[random.random(values.shape) < 0.05] = np.nan
    found = stm.events(values, lag=lag, surrogates=0)
    members, events = found.members, found.events
    assert members.eval(f"0 <= time <= peak_time < time + length <= {times}").all()
    assert not members.duplicated(["rank", "series"]).any()
    assert list(members.groupby("rank").size()) == list(events.members)
    assert (events.members >= 3).all()
    assert events.strength.is_monotonic_decreasing
    assert events.share.between(0, 1).all()


@pytest.mark.parametrize("shape", [(1, 5), (5, 1), (3, 3), (7, 2, 2), (300, 2)])
@pytest.mark.parametrize("method", ["shape", "level"])
def test_tiny_data(shape, method, tmp_path):
    found = stm.events(np.random.default_rng(0).normal(size=shape), method=method)
    assert len(found.top()) == min(found.configs.events[0], 10)
    assert found.report(tmp_path / "report.html")


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_unit_of_the_values_does_not_matter(scale):
    values, _ = generated(0)
    plain, scaled = (stm.events(values * factor).top(2) for factor in (1, scale))
    assert list(scaled.members) == list(plain.members)
    np.testing.assert_allclose(scaled.peak / scale, plain.peak, rtol=1e-3)
    np.testing.assert_allclose(scaled[["share", "p_value"]], plain[["share", "p_value"]], rtol=1e-3)


@pytest.mark.parametrize("method", ["level", pytest.param("shape", marks=pytest.mark.campaign)])
@pytest.mark.parametrize(
    "kind", [KINDS[1], *(pytest.param(k, marks=pytest.mark.campaign) for k in KINDS if k != KINDS[1])]
)
def test_noise_is_seldom_significant(kind, method):
    least = [stm.events(noise(kind, seed), method=method, seed=seed).events.p_value.min() for seed in range(200)]
    print(method, kind, alarms := sum(p <= 0.05 for p in least))
    assert alarms <= 18


def test_a_sample_of_noise_is_seldom_significant():
    fields = [noise(kind, seed) for kind in KINDS for seed in range(6)]
    assert sum(stm.events(values, seed=seed).events.p_value.min() <= 0.05 for seed, values in enumerate(fields)) <= 6


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 110), marks=pytest.mark.campaign)], ids=len)
def test_planted_events_stand_out(seeds):
    verdicts = pd.concat(stm.events(generated(seed, noise=1.0)[0]).top(2).significance for seed in seeds)
    print(share := np.mean(verdicts == "stands out"))
    assert share >= 0.95
