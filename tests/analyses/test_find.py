"""`stmotif find`, as a user runs it, and its answers on public data."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from tests.analyses.noise import noise
from tests.analyses.planted import generated, plant, wavelet
from tests.compare import files_of


@pytest.fixture
def find(stmotif, shared):
    def run(name, *options):
        stmotif("find", shared / "data" / name, *options, "--output", "out")
        return stm.open("out")

    return run


def test_from_a_file_to_a_report_and_back(stmotif, monkeypatch):
    monkeypatch.setenv("PATH", "")  # there is no Java
    values, truth = generated(0)
    np.save("line.npy", values)
    printed = stmotif("find", "line.npy", "-n", 3).out
    assert printed.count("stands out") == 2
    assert "typical" in printed
    assert "stands out" in Path("results/line-events/report.html").read_text()
    assert stm.open("results/line-events").score(truth).f1[0] > 0.95
    pd.testing.assert_frame_equal(stm.open("results/line-events").top(), stm.events("line.npy").top())
    before = files_of(Path("results/line-events"), "*.parquet")
    assert "all were there already" in stmotif("sweep", "results/line-events/sweep.yaml").out
    assert files_of(Path("results/line-events"), "*.parquet") == before


def test_an_edited_sweep_file_is_kept(stmotif):
    np.save("line.npy", generated(0)[0])
    stmotif("find", "line.npy", "--output", "out", "--surrogates", 0)
    Path("out/sweep.yaml").write_text("# mine")
    assert "out/sweep-2.yaml" in stmotif("find", "line.npy", "--output", "out", "--surrogates", 0).out
    assert Path("out/sweep.yaml").read_text() == "# mine"


def test_every_format_says_first_that_nothing_stands_out(stmotif):
    np.save("noise.npy", noise("smoothed", 0))
    lines = stmotif("find", "noise.npy", "--output", "out").out.splitlines()
    assert lines[2].startswith("None stands out")
    as_csv = pd.read_csv(io.StringIO(stmotif("find", "noise.npy", "--output", "out", "--format", "csv").out))
    as_json = pd.DataFrame(json.loads(stmotif("top", "out", "--format", "json").out))
    assert set(as_csv.significance) == set(as_json.significance) == {"typical"}
    assert "Not tested" in stmotif("find", "noise.npy", "--output", "out", "--surrogates", 0).out


def test_shapes_are_shown_unless_levels_are_asked_for(stmotif):
    np.save("line.npy", noise("smoothed", 0))
    stmotif("find", "line.npy", "--output", "out", "--above", 0, "--below", 0, "--surrogates", 0)
    assert "method shape" in stmotif("top", "out").out
    assert "method level" in stmotif("top", "out", "--method", "level").out


def test_a_sweep_needs_no_grid_and_a_level_needs_no_method(tmp_path):
    values = noise("smoothed", 0)
    for keys, method in (({}, "shape"), ({"grid": {"below": [-0.5, "5%"]}}, "level")):
        results = stm.sweep({"analysis": "events", **keys}, input=values, output=tmp_path, master="none")
        assert set(results.configs.method) == {method}


@pytest.mark.parametrize(
    "options", [["--lag", "x"], ["--above", "200%"], ["--above", "1", "--below", "2"], ["--anomaly", "month"]]
)
def test_mistakes_are_named(stmotif, options):
    np.save("line.npy", noise("smoothed", 0))
    assert options[-2][2:] in stmotif("find", "line.npy", *options, status=2).err


def test_an_event_is_a_query_in_other_data(stmotif):
    shape = 2 * wavelet(20, 3, 1)
    np.save("first.npy", plant(0, (150, 40), [dict.fromkeys(range(30), (50, shape))], 0.2)[0])
    np.save("other.npy", plant(1, (200, 20), [{7: (120, shape)}], 0.2)[0])
    stmotif("find", "first.npy", "--output", "out", "--surrogates", 0)
    best = json.loads(stmotif("search", "other.npy", "--results", "out", "--rank", 1, "--format", "json").out)[0]
    assert best["series"] == 7
    assert 120 <= best["time"] <= 123
    assert "no event of rank 999" in stmotif("search", "other.npy", "--results", "out", "--rank", 999, status=2).err


def test_reflectors(find, shared):
    members, values = find("t401.RData").members.query("rank <= 10"), stm.read(shared / "data/t401.RData").values
    assert not members.duplicated(["rank", "series"]).any()
    assert (members.groupby("rank").size() >= 300).sum() >= 5
    for _, picks in members.groupby("rank"):
        assert (picks.peak_time.diff().abs() <= 2).mean() > 0.9
        assert abs(np.sign(values[picks.peak_time, picks.series]).mean()) > 0.9


def test_jam_waves(find):
    results = find("NGSIM_full.npy", "--time-axis", 1)
    jams = results.events.query("peak < -7")
    at_the_middle = results.members.merge(jams["rank"]).query("series == 100").peak_time
    assert len(jams) >= 5
    assert np.diff(np.sort(at_the_middle)).min() > 15
    np.testing.assert_allclose(jams.slope, -0.1, atol=0.025)
    assert jams.kind.nunique() == 1


def test_el_nino_and_la_nina(find):
    results = find("ostia_monthly.nc", "--above", 0.8, "--below", -0.8)
    cold, warm = results.top(2).itertuples()
    assert cold.peak < -1 < 1 < warm.peak
    assert cold.time_from < "2007-10" < "2008-02" < cold.time_to < warm.time_from < "2009-09" < "2010-01" < warm.time_to
    assert all(140 < event.longitude_from < 190 < 240 < event.longitude_to < 285 for event in (cold, warm))
    runs = results.table("members", method="level").groupby("rank").agg(cells=("length", "sum"), start=("time", "min"))
    six = runs.nlargest(6, "cells")
    assert list(six.cells) == [17_939, 16_899, 7_102, 5_070, 2_514, 2_365]
    starts = results.times.label[six.start].str[:7]
    assert list(starts) == ["2007-02", "2009-04", "2006-07", "2010-05", "2008-10", "2008-02"]


def test_rush_hours(find, shared):
    options = "--network", shared / "data/roads/los_adj.csv", "--time-start", "2012-03-01", "--time-step", "5min"
    top = find("roads/los_speed.csv", *options, "--below", 35).top(15, method="level")
    start, end = pd.to_datetime(top.time_from), pd.to_datetime(top.time_to)
    mornings = top[start.dt.hour.between(4, 7) & (end.dt.hour < 14) & (start.dt.day_of_week < 5)]
    evenings = top[start.dt.hour.between(11, 15) & (end.dt.hour > 20) & (start.dt.day_of_week < 5)]
    for rush_hours in (mornings, evenings):
        assert sorted(start[rush_hours.index].dt.day) == [1, 2, 5, 6, 7]
        assert rush_hours.kind.nunique() == 1
    assert mornings.kind.iloc[0] != evenings.kind.iloc[0]
