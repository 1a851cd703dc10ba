"""Real public files give their known shapes and values, and their starter sweeps find real events."""

import json

import numpy as np
import pytest

import stmotif_spark as stm
from tests.places import ROOT

FILES = [
    ("t401.RData", [], (440, 920)),
    ("toydataset.RData", [], (20, 12)),
    ("f3.sgy", [], (75, 23, 18)),
    ("f3-lsb.sgy", ["--select", "inline=120", "--select", "time=100.."], (51, 18)),
    ("ostia_monthly.nc", [], (54, 18, 432)),
    ("deformation_rate_event_1.hdf5", [], (900, 225)),
    ("NGSIM_full.npy", ["--time-axis", "1"], (500, 200)),
    ("noaa/Precip_1990.dat", ["--stations", "{data}/noaa/Stationinfo.dat"], (1461, 136)),
    ("wind.rda", ["--variable", "wind", "--columns", "time=year,month,day"], (6574, 12)),
    ("enso_data.csv", [], (472, 8)),
    ("muscle_activation.csv", [], (14950, 1)),
]


@pytest.fixture
def starter(shared, stmotif):
    def run(name, *options):
        options = (option.format(data=shared / "data") for option in options)
        stmotif("inspect", shared / "data" / name, *options, "--sweep", "sweeps/first.yaml")
        stmotif("sweep", "sweeps/first.yaml", "--output", "out", "--master", "none")
        return stm.open("out")

    return run


@pytest.mark.parametrize(("name", "options", "shape"), FILES)
def test_the_starter_sweep_runs_as_written(starter, name, options, shape):
    results = starter(name, *options)
    assert (len(results.times), len(results.series)) == (shape[0], np.prod(shape[1:]))
    assert len(results.top())


def test_la_nina_and_el_nino(starter, stmotif):
    starter("ostia_monthly.nc")
    top = json.loads(stmotif("top", "out", "--format", "json").out)
    cold, warm = [group for group in top if group["entropy"] == 0][:2]
    assert set(cold["motif"]) == {"a"}
    assert cold["time_from"] < "2007-10" < "2008-02" < cold["time_to"] < "2009-07"
    assert warm["motif"] > "d"
    assert "2008" < warm["time_from"] < "2009-09" < "2010-01" < warm["time_to"]
    assert all(140 < event["longitude_from"] < 190 < 240 < event["longitude_to"] < 285 for event in (cold, warm))


def test_jam_waves(starter, shared):
    places = starter("NGSIM_full.npy", "--time-axis", "1").places(4).query("motif.str.count('a') == motif.str.len()")
    speeds = np.load(shared / "data/NGSIM_full.npy")
    assert places["rank"].nunique() == 2  # The other two spells are free-flowing traffic.
    assert np.nanmean(speeds[places.series, places.time]) < 0.5 * np.nanmean(speeds)
    # A jam travels upstream, so it reaches earlier places later.
    assert min(group.series.corr(group.time) for _, group in places.groupby("rank")) < -0.5


def test_facts(shared):
    def values(name, **keys):
        return stm.read(shared / "data" / name, **keys).values

    assert np.nansum(values("f3.sgy")) == values("f3-lsb.sgy", mute=False).sum() == 780_251
    sea = values("ostia_monthly.nc")
    assert (np.isnan(sea).sum(), round(np.nanmean(sea, dtype=float), 3)) == (110_970, 300.808)
    assert np.isnan(values("NGSIM_full.npy", time_axis=1)).sum() == 1015
    rain = np.isnan(values("noaa/Precip_1990.dat", missing=-99.989998))
    assert (rain.sum(), rain.all(axis=0).sum(), (~rain).all(axis=0).sum()) == (286_017, 192, 112)
    fibre = stm.read(shared / "data/deformation_rate_event_1.hdf5")
    assert (fibre.space[0].name, str(fibre.time.labels()[0])) == ("distance", "2022-06-04 15:27:44.800325476")


def test_stations_in_degrees_and_minutes(shared):
    file = str(shared / "data/wind.rda")
    keys = {"columns": {"time": ["year", "month", "day"]}, "stations": {"path": file, "variable": "wind.loc"}}
    data = stm.read(file, variable="wind", **keys)
    valentia = data.series_table().to_pandas().set_index("label").loc["VAL"]
    assert (valentia.latitude, valentia.longitude) == pytest.approx((51 + 56 / 60, -10.25))
    assert str(data.time.labels()[0]) == "1961-01-01"


@pytest.mark.parametrize("name", ["cube", "climate", "stations", "regions", "search"])
def test_ready_sweeps(name, downloads, stmotif):
    assert "Next:" in stmotif("sweep", ROOT / f"sweeps/{name}.yaml", "--output", "out", "--master", "none").out
    assert len(stm.open("out").top())
