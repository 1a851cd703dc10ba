"""Preparation against plain NumPy and pandas, and what `inspect` chooses and warns of."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d

import stmotif_spark as stm
from stmotif_spark.data.prepare import Preparation

HOURS = pd.date_range("2021-03-01", periods=24 * 7 * 8, freq="h")
GRID = {"word": 3, "block": "20x3", "sigma": 2, "kappa": 1}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def with_gaps(values, share=0.05):
    return np.where(np.random.default_rng(1).random(values.shape) < share, np.nan, values)


def prepared(data, **keys):
    return Preparation(**keys).whole(stm.read(data)).T


@pytest.fixture
def inspect(stmotif, tmp_path):
    """Gives what `stmotif inspect` prints, and the grid that it chooses."""

    def run(data, *options):
        pd.DataFrame(data).rename(columns="s{}".format).to_parquet("data.parquet")
        (tmp_path / "first.yaml").unlink(missing_ok=True)
        printed = stmotif("inspect", "data.parquet", *options, "--sweep", "first.yaml").out
        return printed, yaml.safe_load((tmp_path / "first.yaml").read_text())["grid"]

    return run


def test_detrend():
    times = np.arange(200)
    values = with_gaps(noise(200, 3) + np.outer(times, [0.1, -2, 0]) + 1e4)
    for found, series in zip(prepared(values, detrend=True).T, values.T, strict=True):
        line = np.polyfit(times[~np.isnan(series)], series[~np.isnan(series)], 1)
        assert_allclose(found, series - np.polyval(line, times), atol=1e-8)


def test_a_trend_and_a_cycle_are_fitted_together():
    times = np.arange(40)
    values = noise(40, 1) + (0.3 * times + 5 * (times % 12))[:, None]
    terms = np.column_stack([times, np.eye(12)[times % 12]])
    expected = values - terms @ np.linalg.lstsq(terms, values)[0]
    assert_allclose(prepared(values, detrend=True, anomaly="12"), expected, atol=1e-9)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("cycle", ["day", "week"])
def test_anomalies_follow_the_local_clock(cycle, zone):
    times = pd.date_range(HOURS[0], periods=len(HOURS), freq="h", tz=zone)  # the clocks go forward on 14 March
    frame = pd.DataFrame(with_gaps(noise(len(times), 2)), times)
    phases = [times.hour, times.day_of_week] if cycle == "week" else times.hour
    assert_allclose(prepared(frame, anomaly=cycle), frame - frame.groupby(phases).transform("mean"), atol=1e-12)


def test_equalize_evens_out_a_loud_season_and_keeps_the_units():
    months = pd.date_range("1900-01-01", periods=1200, freq="MS")
    frame = pd.DataFrame(noise(1200, 2) * np.where(months.month < 4, 40, 10)[:, None] + 300, months)
    evened = pd.DataFrame(prepared(frame, anomaly="month", equalize=True))
    assert_allclose(evened.groupby(months.month).std() / frame.std(), 1, atol=0.15)
    with pytest.raises(stm.UserError, match=r"`equalize`.*`anomaly`"):
        stm.discover(frame, alphabet=3, equalize=True, **GRID)


def test_breakpoints_as_values():
    speeds = np.random.default_rng(0).choice([20, 35, 35.1, 55, 70], (60, 6))
    results = stm.discover(speeds, breakpoints="55|35", **GRID)
    assert results.configs[["alphabet", "breakpoints"]].to_numpy().tolist() == [[3, "35|55"]]
    letters = np.where(speeds <= 35, "a", np.where(speeds <= 55, "b", "c"))
    found = results.occurrences.merge(results.motifs, on="rank")
    assert len(found) > 50
    assert list(found.motif) == ["".join(letters[row.time : row.time + 3, row.series]) for row in found.itertuples()]


def test_missing_words_and_given_times(tmp_path):
    (tmp_path / "flow.csv").write_text("north,south\nIce,2\n3,-999\n5,EQP\n-99,8\n1,1\n")
    data = stm.read(
        tmp_path / "flow.csv", missing=["ice", "Eqp", -999, -99], time_start="2020-01-31", time_step="1 month"
    )
    assert_array_equal(data.values, [[np.nan, 2], [3, np.nan], [5, np.nan], [np.nan, 8], [1, 1]])
    assert data.time.labels().to_pylist()[:3] == ["2020-01-31", "2020-02-29", "2020-03-31"]


def test_given_times_have_a_week():
    values = noise(len(HOURS), 2)
    data = stm.read(values, time_start="2021-03-01", time_step="1h")
    assert data.fingerprint["time labels"] == stm.read(pd.DataFrame(values, HOURS)).fingerprint["time labels"]
    assert_allclose(prepared(data, anomaly="week"), prepared(values, anomaly="168"))


@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
@pytest.mark.parametrize("alphabet", [2, 5, "auto"])
@pytest.mark.parametrize("breakpoints", ["quantile", "floor"])
def test_data_of_0_and_1_has_two_letters(share, alphabet, breakpoints):
    values = (np.random.default_rng(0).random((200, 6)) < share).astype(int)
    results = stm.discover(values, alphabet=alphabet, breakpoints=breakpoints, **GRID | {"word": 1, "sigma": 1})
    found = results.occurrences.merge(results.motifs, on="rank")
    assert set(zip(values[found.time, found.series], found.motif, strict=True)) == {(0, "a"), (1, "b")}


def test_long_doubles_and_a_paa_above_the_length():
    values, keys = noise(60, 6).cumsum(axis=0), GRID | {"alphabet": 3}
    results = stm.discover(values.astype(np.longdouble), finder=["sax", "profile"], paa=[1, 100], **keys)
    expected = stm.discover(values, finder="profile", **keys).motifs
    assert len(expected)
    pd.testing.assert_frame_equal(results.table("motifs", finder="profile", paa=1), expected)
    assert not results.table("configs", paa=100).groups.any()


def test_weekdays_are_consecutive():
    values, keys = noise(120, 6), GRID | {"alphabet": 2, "word": 6}
    results = stm.discover(pd.DataFrame(values, pd.bdate_range("2021-01-04", periods=120)), **keys)
    assert len(results.motifs)
    pd.testing.assert_frame_equal(results.motifs, stm.discover(values, **keys).motifs)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (HOURS[:700].append(pd.date_range(HOURS[700], periods=300, freq="10min")), "step"),
        (HOURS[HOURS.hour % 6 < 3], "100% of the values .* are in no window of 4 samples"),
    ],
    ids=["a change of step", "short bursts"],
)
def test_times_that_leave_no_window_are_refused(times, message):
    with pytest.raises(stm.UserError, match=message):
        stm.discover(pd.DataFrame(noise(len(times), 3), times), alphabet=3, **GRID | {"word": 4})


def test_stations_that_do_not_fill_the_last_block(inspect, caplog):
    values = noise(100, 136)
    stm.discover(values, alphabet=3, word=3, block="20x12", sigma=5, kappa=5)
    assert "the last 4 series can be in no motif at `kappa: 5`" in caplog.text
    grid = inspect(values)[1]
    assert all((136 % (side := int(block.split("x")[1])) or side) >= grid["kappa"] >= 3 for block in grid["block"])


def test_gaps_do_not_hide_that_a_field_is_smooth(inspect):
    values = gaussian_filter1d(noise(3000, 12), 12, axis=0)
    assert inspect(with_gaps(values, 0.08))[1]["paa"] == inspect(values)[1]["paa"] > 1


@pytest.mark.parametrize("share", [0, 0.25])
def test_a_daily_cycle_that_is_a_quarter_of_the_variance(share, inspect):
    weather = gaussian_filter1d(noise(len(HOURS), 6), 10, axis=0)
    day = np.sin(2 * np.pi * HOURS.hour.to_numpy() / 24)[:, None] * (2 * share / (1 - share)) ** 0.5
    grid = inspect(pd.DataFrame(weather / weather.std() + day, HOURS))[1]
    assert grid.get("anomaly") == (24 if share else None)


def test_a_weekly_cycle_and_a_trend(inspect):
    values = noise(len(HOURS), 6)
    assert inspect(pd.DataFrame(values + 2 * (HOURS.day_of_week > 4)[:, None], HOURS))[1]["anomaly"] == "week"
    assert inspect(values + np.linspace(0, 4, len(values))[:, None])[1]["detrend"] is True
    assert not {"anomaly", "detrend", "equalize", "paa"} & inspect(pd.DataFrame(values, HOURS))[1].keys()


def test_dead_zones(inspect):
    values = noise(400, 30)
    assert "Dead zone" not in inspect(values)[0]
    tapered = values * np.where(np.arange(400) < 360, 1, 0.01)[:, None]
    assert "the last 40 times hardly vary" in (printed := inspect(tapered)[0])
    assert "{time: {to: 359}}" in printed
    assert "Dead zone" not in inspect(tapered, "--select", "time=..359")[0]
    values[:, 7:9] = 0.1
    assert "2 series never change, such as s7" in inspect(values)[0]


def test_a_series_that_only_repeats_its_seasons(inspect):
    months = pd.date_range("2001-01-01", periods=60, freq="MS")
    frame = pd.DataFrame(noise(60, 10) * np.geomspace(0.3, 3, 10) + months.month.to_numpy()[:, None], months)
    assert "Dead zone" not in inspect(frame)[0]
    frame[4] = months.month
    assert re.search("1 series repeat one cycle exactly.* such as s4", inspect(frame)[0])


def test_lake_victoria_and_a_seismic_mute(shared, stmotif):
    printed = stmotif("inspect", shared / "data/ostia_monthly.nc").out
    assert re.search(r"5 series repeat one cycle exactly.* such as -1\.6+\d*, 32\.5", printed)
    assert "the first 12 times hardly vary" in stmotif("inspect", shared / "data/f3.sgy", "--mute", "false").out
