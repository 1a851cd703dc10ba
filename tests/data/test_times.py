"""Working days, changes of step, time zones and given times."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_array_equal

import stmotif_spark as stm

WEEKDAYS = pd.bdate_range("2020-01-06", periods=60)
ZONED = pd.date_range("2020-10-24 20:00", periods=40, freq="30min", tz="Europe/Paris", name="time")


def frame(times):
    return pd.DataFrame({"a": np.arange(len(times), dtype=float)}, times)


def labels(data):
    return data.time.labels().to_pylist()


def intraday(days, hours):
    return pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in days for hour in hours])


@pytest.mark.parametrize(
    "times",
    [
        WEEKDAYS,
        WEEKDAYS.delete([10, 24, 25, 43]),
        WEEKDAYS[::-1],
        WEEKDAYS - pd.Timedelta(days=1),
        intraday(WEEKDAYS, range(24)),
        intraday(WEEKDAYS.delete(10), [9.5, 10, 10.5, 11, 13, 13.5]),
        intraday(WEEKDAYS, range(9, 17)).tz_localize("America/New_York"),
        intraday(WEEKDAYS, [16]).tz_localize("America/New_York"),
    ],
)
def test_working_days_are_consecutive(times):
    assert_array_equal(stm.read(frame(times)).values[:, 0], np.argsort(times))


def test_outages_among_working_days_are_missing():
    data = stm.read(frame(WEEKDAYS.delete(range(20, 30))))
    assert labels(data) == list(WEEKDAYS.strftime("%F"))
    assert list(np.flatnonzero(np.isnan(data.values))) == list(range(20, 30))
    hours = intraday(WEEKDAYS, range(9, 17)).tz_localize("America/New_York")
    assert labels(stm.read(frame(hours.delete([7, 100])))) == list(map(str, hours))


def test_one_absent_weekend_among_others_is_a_gap():
    assert stm.read(frame(pd.date_range("2020-01-06", periods=30).delete([5, 6]))).shape[0] == 30


@pytest.mark.parametrize(
    ("parts", "zone", "steps"),
    [
        ([(700, "h"), (300, "10min")], None, "1 hour to 10 minutes at 2020-01-30 04:00:00"),
        ([(950, "10min"), (50, "h")], "Asia/Kolkata", "10 minutes to 1 hour"),
        ([(30, "MS"), (90, "D")], None, "1 month to 1 day"),
        ([(40, "15min"), (40, "10min"), (40, "5min")], None, "15 minutes to 10 minutes"),
    ],
)
def test_a_change_of_step_is_named_with_selections_that_work(parts, zone, steps):
    times = [pd.Timestamp("2020-01-01", tz=zone)]
    for count, step in parts:
        times += list(pd.date_range(times[-1], periods=count + 1, freq=step)[1:])
    with pytest.raises(stm.UserError, match=steps) as error:
        stm.read(frame(times))
    selections = [yaml.safe_load(text) for text in re.findall(r"`(select: .*?)`", str(error.value))]
    assert [stm.read(frame(times), **keys).shape[0] for keys in selections] == [count + 1 for count, _ in parts[:2]]


def test_scattered_gaps_are_no_change_of_step():
    times = pd.date_range("2020-01-01", periods=20_000, freq="h")
    is_kept = np.random.default_rng(0).random(len(times)) < 0.7
    is_kept[[0, -1]] = True
    assert stm.read(frame(times[is_kept])).shape[0] == len(times)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_labels_with_a_zone_round_trip(tmp_path, suffix):
    file = tmp_path / f"a{suffix}"
    getattr(frame(ZONED), f"to_{suffix[1:]}")(file)
    assert labels(stm.read(file)) == list(map(str, ZONED))
    for row in (0, 8, 12, 14, 30):
        spellings = [ZONED[row], ZONED[row].isoformat(), ZONED[row].tz_convert("UTC").strftime("%FT%TZ")]
        for label in spellings + ([] if row in (12, 14) else [str(ZONED[row])[:19]]):
            assert stm.read(file, select={"time": label}).values.item() == row
    assert stm.read(file, select={"time": "2020-10-24"}).shape[0] == 8
    with pytest.raises(stm.UserError, match=r"clocks went back.*02:00:00\+02:00, 2020-10-25 02:00:00\+01:00"):
        stm.read(file, select={"time": "2020-10-25 02:00"})


def test_zones_survive_gaps_and_long_tables():
    assert labels(stm.read(frame(ZONED.delete([3, 20])))) == list(map(str, ZONED))
    long = pd.concat([frame(ZONED).assign(station=name) for name in "AB"])
    assert labels(stm.read(long)) == list(map(str, ZONED))


def test_an_offset_on_data_without_a_zone():
    days = frame(pd.date_range("2020-01-01", periods=5, tz="Asia/Tokyo"))
    assert stm.read(days, select={"time": days.index[2]}).values.item() == 2
    with pytest.raises(stm.UserError, match="has no time zone"):
        stm.read(frame(ZONED.tz_convert(None)), select={"time": ZONED[1]})


@pytest.mark.parametrize(
    ("start", "step", "expected"),
    [
        ("2012-03-01", "5min", ["2012-03-01 00:05:00", "2012-03-01 00:10:00"]),
        ("2012-03-01T06:00+02:00", "1.5 hours", ["2012-03-01 07:30:00+02:00", "2012-03-01 09:00:00+02:00"]),
        ("2020-01-31", "1 month", ["2020-02-29", "2020-03-31"]),
        (1990, "2 years", ["1992-01-01", "1994-01-01"]),
        (20200101, "1d", ["2020-01-02", "2020-01-03"]),
        ("2020-01", "week", ["2020-01-08", "2020-01-15"]),
        (1000, "4ms", ["1004", "1008"]),
        (0.1, 0.1, ["0.2", "0.3"]),
    ],
)
def test_given_times(start, step, expected):
    assert labels(stm.read(np.arange(3.0), time_start=start, time_step=step))[1:] == expected


def test_given_times_replace_row_numbers_and_can_be_selected():
    keys = {"time_start": "2000-12", "time_step": "1 month", "select": {"time": 2001}}
    assert list(stm.read(frame([1, 2, 3]), **keys).values[:, 0]) == [1, 2]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"time_start": None}, "go together"),
        ({"time_start": "01/02/2020"}, "`time_start`: '01/02/2020'"),
        *(({"time_step": step}, "`time_step`") for step in ("5", "0h", "-1h", "1M", "1.5 months", "often")),
    ],
)
def test_given_times_that_cannot_be_used(keys, message):
    with pytest.raises(stm.UserError, match=message):
        stm.read(np.arange(3.0), **{"time_start": "2020-01-01", "time_step": "1h"} | keys)


def test_given_times_never_replace_the_files_own():
    with pytest.raises(stm.UserError, match="has its own times"):
        stm.read(frame(WEEKDAYS), time_start="2020-01-01", time_step="1h")
