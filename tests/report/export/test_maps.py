"""NetCDF and GeoJSON read back, by xarray and shapely, to what was planted and to the input's own coordinates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import stmotif_spark as stm

DAYS = pd.date_range("2001-02-20", periods=12)


def field(longitudes, latitudes=(30, 20, 10, 0, -10), times=DAYS):
    """Values of which two in five are above 1, so that footprints have holes, and cells that touch at a corner."""
    shape = len(times), len(latitudes), len(longitudes)
    values = np.random.default_rng(2).random(shape) + 0.4 * (np.arange(len(times)) % 3 == 1)[:, None, None]
    coordinates = {"time": times, "lat": np.array(latitudes), "lon": np.array(longitudes)}
    return xr.DataArray(values, coordinates, list(coordinates), "sst", {"units": "K"})


def events(data, above=1.0):
    return stm.events(data, above=above, surrogates=0, anomaly="none", detrend=False, split=False)


def read_features(path):
    content = json.loads(Path(path).read_text("utf-8"), parse_constant=pytest.fail)
    assert content["type"] == "FeatureCollection"
    return [(shapely.geometry.shape(feature["geometry"]), feature["properties"]) for feature in content["features"]]


GRIDS = {
    "a globe from 0": (field(np.arange(0, 360, 10)), {}),
    "a globe with an edge on the date line": (field(np.arange(-175, 180, 10)), {}),
    "rounded coordinates": (field(np.float32(np.arange(54) * 20 / 3)), {}),
    "descending, across the date line": (field(np.arange(220, 130, -10)), {}),
    "a selection across the date line": (
        field(np.arange(-180, 180, 10)),
        {"lon": slice(150, -140), "lat": slice(0, 20)},
    ),
    "a selection across Greenwich": (field(np.arange(0, 360, 10)), {"lon": slice(-30, 40)}),
    "longitude first": (field(np.arange(100, 200, 10)).transpose("lon", "time", "lat"), {}),
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_grid(name, tmp_path):
    data, select = GRIDS[name]
    results = events(stm.read(data, select=select))
    found = xr.load_dataset(results.export(tmp_path / "found.nc", n=500))
    xr.testing.assert_identical(found, results.to_xarray(500))
    assert (found.lon.units, found["shape"].units, found.peak.units) == ("degrees_east", "K", "K")
    assert found.indexes["lon"].is_monotonic_increasing or found.indexes["lon"].is_monotonic_decreasing
    part = data.sel(lat=found.lat, lon=found.lon).transpose(*found["mask"].dims)
    assert_array_equal(found.time, DAYS)
    assert_array_equal(found["mask"] > 0, part > 1)
    table = results.events.sort_values("rank")
    assert_array_equal(found.finding, table["rank"])
    assert_array_equal(found.strength, table.strength)
    inside = found["mask"] == found.finding
    assert_allclose((part - 1).where(inside).sum(part.dims), table.strength)
    assert_array_equal(found.footprint, inside.any("time").transpose(*found.footprint.dims))
    first = found.time[inside.argmax("time")].where(inside.any("time"))
    assert_array_equal(found.arrival, first.transpose(*found.arrival.dims))
    shapes = results.shapes.pivot(index="rank", columns="step", values="value")
    assert_array_equal(found["shape"], shapes)

    half = abs(float(data.lon[1] - data.lon[0])) / 2
    features = read_features(results.export(tmp_path / "found.geojson", n=500))
    assert [properties["strength"] for _, properties in features] == list(table.strength)
    for geometry, properties in features:
        cells = found.footprint.sel(finding=properties["finding"]).to_dataframe().query("footprint == 1").reset_index()
        lon = cells.lon.to_numpy(float) + np.array([[-360], [0], [360]])
        boxes = shapely.box(lon - half, cells.lat.to_numpy() - 5, lon + half, cells.lat.to_numpy() + 5)
        expected = shapely.union_all(shapely.buffer(boxes, 1e-4, join_style="mitre")) & shapely.box(-180, -90, 180, 90)
        assert geometry.is_valid
        assert expected.covers(geometry)
        assert geometry.area == pytest.approx(expected.area, rel=1e-3)
        for polygon in geometry.geoms:
            assert polygon.exterior.is_ccw
            assert not any(ring.is_ccw for ring in polygon.interiors)
            assert polygon.area > 1


def test_holes_corners_and_a_polar_cap(tmp_path):
    picture = ["########", "#.#..#..", "##.#.#..", "#.####..", "###....."]
    data = field(np.arange(-157.5, 180, 45), [90, 80, 70, 60, 50], DAYS[:3]) * 0
    data[1] = 2 * (np.array([list(row) for row in picture]) == "#")
    ((geometry, _),) = read_features(events(data).export(tmp_path / "cap.json"))
    (polygon,) = geometry.geoms
    assert (geometry.is_valid, geometry.bounds, len(polygon.interiors)) == (True, (-180, 45, 180, 90), 4)
    assert geometry.area == 45 * 10 * ("".join(picture).count("#") - 4)


@pytest.mark.parametrize(("calendar", "step"), [("360_day", "D"), ("360_day", "MS"), ("noleap", "D"), ("julian", "6h")])
def test_a_models_calendar(calendar, step, stmotif):
    times = xr.date_range("2004-02-22", periods=12, freq=step, calendar=calendar, use_cftime=True)
    (data := field(range(0, 50, 10), times=times)).to_netcdf("model.nc")
    stm.sweep(
        {"analysis": "events", "input": "model.nc", "grid": {"above": 1}, "surrogates": 0}, output="out", master="none"
    )
    stmotif("export", "out", "--output", "found.nc")
    found = xr.load_dataset("found.nc")
    xr.testing.assert_identical(found, stm.open("out").to_xarray())
    assert found.indexes["time"].equals(times)
    assert events(data).to_xarray().indexes["time"].equals(times)
    inside = (found["mask"] == 1).to_numpy()
    days = np.array([(time - times[0]).total_seconds() / 86_400 for time in times])
    assert_array_equal(found.arrival[0], np.where(inside.any(axis=0), days[inside.argmax(axis=0)], np.nan))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-10-24 22:00", periods=12, freq="h", tz="Europe/Berlin"),
        pd.date_range("2020-01-01", periods=12, freq="250us"),
        pd.date_range("1500-01-01", periods=12, freq="YS", unit="s"),
    ],
    ids=["a change of the clocks", "microseconds", "long ago"],
)
def test_times_and_names_of_a_table(times, tmp_path):
    values = field(range(3), [0]).to_numpy()[:, 0]
    results = events(pd.DataFrame(values, times.rename("mask/when"), ["007", "1e3", "8"]))
    decoder = xr.coders.CFDatetimeCoder(time_unit="us")
    found = xr.load_dataset(results.export(tmp_path / "found.nc"), decode_times=decoder)
    (time,) = set(found["mask"].dims) - {"series"}
    utc = times.tz_convert("UTC").tz_localize(None) if times.tz else times
    assert_array_equal(found[time], utc)
    assert list(found.series) == ["007", "1e3", "8"]
    if times.tz:
        assert_array_equal(found[time] + found.utc_offset.astype("m8[s]") * 60, times.tz_localize(None))
    first = results.members.query("rank == 1").sort_values("time").iloc[0]
    assert found.arrival[0, first["series"]] == utc[first["time"]].to_datetime64()


def test_where_findings_overlap_the_first_has_the_cell(demo):
    results = stm.open(demo)
    found, top, places = results.to_xarray(8), results.top(8), results.places(8)
    values = results.view.values().rows(0, 200)
    expected, overlaps = np.zeros((200, found.sizes["time"]), int), 0
    for number, rank in enumerate(top["rank"], 1):
        windows = [np.s_[p.series, p.time : p.time + p.length] for p in places.query(f"rank == {rank}").itertuples()]
        for window in windows:
            overlaps += ((expected[window] > 0) & (expected[window] < number)).any()
            expected[window][expected[window] == 0] = number
        assert_allclose(found["shape"].sel(finding=number), np.mean([values[w] for w in windows], 0), atol=1e-5)
    assert overlaps
    assert_array_equal(found["mask"].T, expected)
    assert len(found["mask"].flag_meanings.split()) == len(found["mask"].flag_values) == len(top) + 1


def test_labels_stay_text(hostile, stmotif):
    folder, names = hostile
    results = stm.open(folder)
    places, top, stations = results.places(), results.top(), results.series.set_index("label")
    features = read_features(results.export("found.geojson"))
    assert len(features) == len(places.drop_duplicates(["rank", "series"]))
    first = places.groupby(["rank", "series_label"])["time_label"].min()
    for point, properties in features:
        station = stations.loc[properties["series_label"]]
        assert (point.x, point.y) == pytest.approx((station.longitude, station.latitude), abs=1e-6)
        assert properties["arrival"] == first[properties["rank"], properties["series_label"]]
        assert properties["excess"] == top.excess[properties["finding"] - 1]
    found = xr.load_dataset(results.export("found.nc"))
    assert sorted(found.series.to_numpy()) == sorted(names)
    assert_array_equal(found.latitude, stations.latitude)
    assert list(found.series_from) == list(top.series_from)
    cells = pd.read_csv(results.export("found.csv"))[["series_from", "series_to"]].to_numpy().ravel()
    assert set(cells) <= {f"'{name}" if name[0] in "=@" else name for name in names}
    assert any(cell.startswith("'") for cell in cells)
    assert "have none" in stmotif("export", folder, "--output", "picks.xyz", status=2).err


def test_an_empty_result_and_dated_horizons(tmp_path):
    results = events(field(range(0, 50, 10)), above=1.9)
    assert read_features(results.export(tmp_path / "found.geojson")) == []
    assert xr.load_dataset(results.export(tmp_path / "found.nc")).arrival.shape == (0, 5, 5)
    with pytest.raises(stm.UserError, match="dates"):
        results.export(tmp_path / "picks.xyz")
