"""Several files, joined along time, and several variables, matched on their times and places."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import stmotif_spark as stm
from tests.compare import assert_same_tables, files_of, sorted_rows

RANDOM = np.random.default_rng(0)
AXES = {"time": pd.date_range("2001-01-01", periods=48, freq="MS"), "lat": [0.1, 0.2, 0.3], "lon": [-20.0, -10, 0, 10]}
WIND = xr.Dataset({name: (tuple(AXES), RANDOM.normal(size=(48, 3, 4)), {"units": "m/s"}) for name in "uv"}, AXES)
TABLE = pd.DataFrame(RANDOM.normal(size=(96, 3)).round(3), pd.date_range("2020-10-23", periods=96, freq="h"), [*"abc"])
GRID = {"alphabet": 3, "word": 2, "block": "12x2x2", "sigma": 3, "kappa": 2}
SWEEPS = {
    "motifs": {"grid": GRID | {"finder": "sax"}, "surrogates": 3, "p_values": "sweep"},
    "sets": {"grid": {"method": "stomp", "window": 6}},
    "search": {"grid": {"neighbours": 3}, "queries": {"series": [0.2, 0], "start": "2002-03", "length": 4}},
    "regions": {"grid": {"scales": 2, "eigenvalue": 1, "loading": 0.3}},
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_yearly_files_give_the_results_of_the_whole(shared):
    with xr.open_dataset(whole := shared / "data/ostia_monthly.nc") as sea:
        for year, part in sea.groupby("time.year"):
            part.to_netcdf(f"sst_{year}.nc")
    assert stm.read("sst_*.nc").fingerprint == stm.read(whole).fingerprint
    grid = {"alphabet": 5, "word": 3, "block": "6x6x6", "sigma": 40, "kappa": 3, "anomaly": "month"}
    files = [f"sst_{year}.nc" for year in (2010, 2006, 2008, 2007, 2009)]
    assert_same_tables(stm.discover(files, **grid), stm.discover(whole, **grid))


def test_files_that_are_packed_differently_with_a_year_absent():
    for year, scale in (("2001", 0.001), ("2002", 0.002), ("2004", 0.001)):
        packing = {"dtype": "i2", "scale_factor": scale, "add_offset": int(year) % 3, "_FillValue": -32767}
        WIND.u.where(WIND.u < 2).sel(time=year).to_netcdf(f"{year}.nc", encoding={"u": packing})
    expected = WIND.u.where((WIND.u < 2) & (WIND.time.dt.year != 2003))
    assert_allclose(stm.read("*.nc").values, expected, atol=0.002)
    part = stm.read("*.nc", select={"time": slice("2001-11", "2002-02"), "lon": 0})
    assert_allclose(part.values, expected[10:14, :, 2], atol=0.002)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (WIND.u[20:], "a.nc and b.nc overlap in time, from 2002-09-01"),
        (WIND.u[24:, :, 1:], "a.nc and b.nc cannot be joined: 'lon' has 4 and 3 values, and only one has -20"),
        (WIND.u[24:, ::-1], "a.nc and b.nc cannot be joined: 'lat' .* its order differs"),
        (WIND.u[24:].assign_attrs(units="knot"), "a.nc and b.nc cannot be joined: their values are in m/s and in knot"),
        (WIND.v[24:], "a.nc and b.nc cannot be joined: they hold u and v"),
    ],
    ids=["overlap", "another grid", "another order", "another unit", "another variable"],
)
def test_files_that_do_not_belong_together(second, message):
    WIND.u[:24].to_netcdf("a.nc")
    second.to_netcdf("b.nc")
    with pytest.raises(stm.UserError, match=message):
        stm.read(["a.nc", "b.nc"])


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("is_long", [False, True])
def test_csv_parts(zone, is_long):
    """The clocks go back in the second part. The parts' names and columns are out of order, and one has one row."""
    table = TABLE.set_axis(pd.date_range("2020-10-23", periods=96, freq="h", tz=zone, name="time"))
    parts = {"whole": table, "part3": table[:30], "part1": table[30:95][[*"cab"]], "part2": table[95:]}
    for name, part in parts.items():
        (part.rename_axis(columns="station").stack().rename("value") if is_long else part).to_csv(f"{name}.csv")
    assert_array_equal((joined := stm.read("part*.csv")).values, TABLE)
    assert joined.fingerprint == stm.read("whole.csv").fingerprint


def test_files_with_no_times_are_joined_in_the_order_of_their_numbers():
    for number in (1, 2, 10):
        np.save(f"part{number}.npy", np.full((2, 3), number))
    data = stm.read("part*.npy", time_start="2020-01-01", time_step="1 day")
    assert (data.values[:, 0].tolist(), str(data.time.labels()[5])) == ([1, 1, 2, 2, 10, 10], "2020-01-06")
    with pytest.raises(stm.UserError, match=r"no file matches .*piece\*\.npy"):
        stm.read("piece*.npy")


@pytest.mark.parametrize("files", [["2001.nc", "2002.nc"], ["200?.nc"]])
def test_the_starter_sweep_of_several_files(files, stmotif):
    for year in ("2001", "2002"):
        WIND.sel(time=year).to_netcdf(f"{year}.nc")
    assert "24 times" in stmotif("inspect", *files, "--variable", "v", "--sweep", "sweeps/first.yaml").out
    stmotif("sweep", "sweeps/first.yaml", "--master", "none", "--output", "out")
    assert_array_equal(stm.open("out").view.values().rows(0, 12).T, WIND.v[:24].values.reshape(24, 12))


@pytest.mark.parametrize("analysis", SWEEPS)
@pytest.mark.parametrize("copy_input", [True, False])
def test_each_variable_gives_the_results_that_it_gives_alone(analysis, copy_input, stmotif, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    WIND.to_netcdf("wind.nc")
    keys = SWEEPS[analysis] | {"analysis": analysis, "copy_input": copy_input}
    first = stm.sweep(keys | {"input": "wind.nc", "grid": keys["grid"] | {"variable": "v"}}, master="none")
    before = files_of(Path("results"), "*.parquet")
    Path("both.yaml").write_text(yaml.safe_dump(keys | {"input": {"path": "wind.nc", "variable": ["u", "v"]}}))
    assert "2 configurations in results: 1 computed" in stmotif("sweep", "both.yaml", "--master", "none").out
    assert before.items() < files_of(Path("results"), "*.parquet").items()
    assert list(first.configs.variable) == ["v"]
    for name in "uv":
        alone = stm.sweep(keys | {"input": {"path": "wind.nc", "variable": name}}, output=name, master="none")
        for table in alone.view.analysis.tables:
            found, expected = stm.open("results").table(table, variable=name), alone.table(table)
            assert len(expected)
            pd.testing.assert_frame_equal(*(sorted_rows(rows.drop(columns="config_id")) for rows in (found, expected)))
        assert f"variable {name}" in stmotif("top", "results", "--variable", name).out
        assert_array_equal(stm.open("results").view.values(name).rows(0, 12).T, WIND[name].values.reshape(48, 12))
    stmotif("report", "results")
    WIND.assign(u=-WIND.u).to_netcdf("wind.nc")
    assert "It differs in: variable u." in stmotif("sweep", "both.yaml", status=2).err


def test_variables_on_spark(spark):
    keys = {"input": {"variable": ["u", "v"]}, **SWEEPS["motifs"]}
    on_spark = stm.sweep(keys, spark, input=WIND, output="spark")
    assert_same_tables(on_spark, stm.sweep(keys, input=WIND, output="threads", master="none"))


def test_a_dict_of_data_and_a_variable_that_it_lacks():
    WIND.v.to_netcdf("north.nc")
    data = {"east": WIND.u, "north": "north.nc"}
    assert list(stm.discover(data, **GRID).configs.variable) == ["east", "north"]
    for name, values in (("east", WIND.u), ("north", WIND.v)):
        assert list(stm.discover(data, variable=name, **GRID).motifs.score) == list(
            stm.discover(values, **GRID).motifs.score
        )
    with pytest.raises(stm.UserError, match="Did you mean 'north'"):
        stm.discover(data, variable="nort", **GRID)


def test_fields_are_matched_by_their_labels():
    """The second is dated at month's end, has longitudes from 0 and single precision, and its axes are turned."""
    other = WIND.v[6:, ::-1, 1:].transpose("time", "lon", "lat")
    other = other.assign_coords(
        time=other.time + np.timedelta64(27, "D"), lon=other.lon % 360, lat=other.lat.astype("f4")
    )
    fields = stm.read({"u": WIND.u, "v": other})
    for name in "uv":
        assert_array_equal(fields[name].values, WIND[name][6:, :, 1:])
    with pytest.raises(stm.UserError, match="share no value of 'lat'"):
        stm.read({"u": WIND.u, "v": WIND.v.assign_coords(lat=WIND.lat + 0.05)})


@pytest.mark.parametrize("first", [0, 1])
def test_coordinates_with_many_digits_stay_apart(first):
    wind = WIND.rename(lat="y", lon="x").assign_coords(y=4_500_000.25 + np.arange(3))
    fields = stm.read({"u": wind.u, "v": wind.v[:, first:]})
    for name in "uv":
        assert_array_equal(fields[name].values, WIND[name][:, first:])


def test_sea_temperature_and_wind(shared):
    sea, wind = shared / "data/pacific/HadISST_sst_5x5.nc", shared / "data/pacific/NCEP_wind10m_5x5.nc"
    keys = {"fields": {"sst": sea, "u": {"path": wind, "variable": "u"}}, "grid": GRID | {"anomaly": "month"}}
    results = stm.sweep(keys, master="none")
    assert list(results.configs.variable) == ["sst", "u"]
    with xr.open_dataset(sea) as sst, xr.open_dataset(wind) as u:
        for name, expected in (("sst", sst.sst.sel(lat=u.lat, lon=u.lon)), ("u", u.u)):
            expected = expected.sel(lat=results.series.lat.unique()).transpose("time", "lat", "lon")
            assert_array_equal(results.view.values(name).rows(0, 286).T, expected.values.reshape(372, 286))
