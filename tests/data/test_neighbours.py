"""Neighbour graphs: a user's network in the forms in which people save it, stations, and grids."""

import time
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stmotif_spark as stm

NAMES = ["ash", "birch", "cedar", "elm", "fir", "oak"]
ROAD = [3, 0, 5, 1, 4, 2]  # the series, in their order along one road
VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 6)), columns=NAMES)
NUMBERS = pd.DataFrame(pairwise(ROAD), columns=["from", "to"])
LINKS = NUMBERS.map(NAMES.__getitem__)
ADJACENT = np.zeros((6, 6), int)
ADJACENT[NUMBERS["from"], NUMBERS["to"]] = ADJACENT[NUMBERS["to"], NUMBERS["from"]] = 1
MATRIX = pd.DataFrame(ADJACENT, NAMES, NAMES)
FROM_ONE = range(1, 7)

FORMS = {
    "names": LINKS.to_csv(index=False),
    "names with no header": LINKS.to_csv(index=False, header=False),
    "names between spaces": LINKS.to_csv(index=False, header=False, sep=" "),
    "names under a title": "Roads,\n\n" + LINKS.to_csv(index=False),
    "names with row numbers": LINKS.to_csv(),
    "a series alone": LINKS.to_csv(index=False) + "oak,\n",
    "other headings": LINKS.set_axis(["a", "b"], axis=1).rename_axis("id").to_csv(),
    "numbered links": LINKS.rename_axis("edge_id").to_csv(),
    "further columns": LINKS.add_suffix("_id").assign(lanes=[0, 1, 2, 3, 4], speed=50).to_csv(index=False),
    "weights": LINKS.assign(weight=0.5).to_csv(index=False, header=False),
    "a weight of 0": LINKS.assign(w=0.5).to_csv(index=False, sep=";", decimal=",") + "ash;fir;0\n",
    "a distance of 0": LINKS.assign(distance_km=[0, 1, 2, 3, 4]).to_csv(index=False),
    "positions from 0": NUMBERS.to_csv(index=False),
    "positions from 1": (NUMBERS + 1).to_csv(index=False, header=False),
    "a plain matrix": MATRIX.to_csv(index=False, header=False),
    "a named matrix": MATRIX.iloc[::-1, [1, 0, 2, 3, 5, 4]].to_csv(),
    "a matrix with a header": MATRIX.iloc[::-1, ::-1].to_csv(index=False),
    "a header and row numbers": MATRIX.iloc[::-1, ::-1].reset_index(drop=True).to_csv(),
    "a matrix from pandas": pd.DataFrame(ADJACENT).to_csv(),
    "a matrix from R": pd.DataFrame(ADJACENT, FROM_ONE, [f"V{n}" for n in FROM_ONE]).to_csv(),
    "a matrix with empty cells": MATRIX.where(MATRIX > 0).to_csv(),
}


@pytest.fixture
def read(tmp_path):
    def read(network, values=VALUES, **keys):
        (tmp_path / "network.csv").write_text(network)
        return stm.read(values, network=tmp_path / "network.csv", **keys)

    return read


def order_of(data):
    """The column of `VALUES` that each series holds."""
    return [VALUES.iloc[0].tolist().index(value) for value in data.values[0]]


def assert_along(data, road):
    assert order_of(data) in (road, road[::-1])
    assert data.neighbours.edges.tolist() == [[n, n + 1] for n in range(len(road) - 1)]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_road(form, read):
    assert_along(data := read(FORMS[form]), ROAD)
    assert data.space[0].labels().to_pylist() == [NAMES[column] for column in order_of(data)]


@pytest.mark.parametrize("form", ["positions from 0", "positions from 1", "a plain matrix", "a matrix from R"])
def test_series_with_no_names(form, read):
    assert_along(read(FORMS[form], VALUES.to_numpy()), ROAD)
    assert_along(read(FORMS[form], VALUES, select={"time": slice(0, 9)}), ROAD)


def test_a_matrix_whose_names_are_numbers_in_another_order(read):
    network = pd.DataFrame(ADJACENT).iloc[::-1, ::-1].to_csv()
    assert_along(read(network, VALUES.to_numpy()), ROAD)


def test_a_matrix_in_a_numpy_file(tmp_path):
    np.save(tmp_path / "network.npy", ADJACENT > 0)
    assert_along(stm.read(VALUES, network=tmp_path / "network.npy"), ROAD)


@pytest.mark.parametrize("form", ["names", "a named matrix"])
def test_some_of_the_series(form, read):
    assert_along(read(FORMS[form], series=["oak", "ash", "elm"]), ROAD[:3])


@pytest.mark.parametrize(("name", "near", "far"), [("weight", 0.9, 0.1), ("Length (m)", 10, 900)])
def test_the_closest_links_give_the_order(name, near, far, read):
    shortcuts = pd.DataFrame({"from": ["elm", "ash"], "to": ["birch", "cedar"], name: far})
    data = read(pd.concat([shortcuts, LINKS.assign(**{name: near})]).to_csv(index=False))
    assert order_of(data) in (ROAD, ROAD[::-1])
    assert len(data.neighbours.edges) == 7


@pytest.mark.parametrize(
    ("network", "keys", "message"),
    [
        ("from,to\nash,pine\nyew,lime\n", {}, "series that the data lacks: yew, pine, lime"),
        ("from,to\n1,2\n2,3\n", {}, "from 0 or from 1"),
        (FORMS["positions from 0"], {"series": NAMES[::-1]}, "Use names"),
        (FORMS["a plain matrix"], {"series": NAMES[:4]}, "6 rows have no names"),
        (MATRIX.iloc[:4].to_csv(), {}, "4 rows and 7 columns"),
        (MATRIX.iloc[:5].to_csv(index=False, header=False), {}, "5 rows of numbers and 6 columns"),
        ((MATRIX * 0).to_csv(), {}, "links no two"),
    ],
    ids=range(7),
)
def test_refusals(network, keys, message, read):
    with pytest.raises(stm.UserError, match=f"network.csv: .*{message}"):
        read(network, **keys)


@pytest.mark.parametrize("with_stations", [False, True])
def test_consecutive_road_sensors_are_alike(with_stations, shared):
    folder = shared / "data/roads"
    stations = folder / "graph_sensor_locations.csv" if with_stations else None
    data = stm.read(folder / "los_speed.csv", network=folder / "los_adj.csv", stations=stations)
    assert np.median(np.diag(np.corrcoef(data.values.T), 1)) >= 0.5
    assert len(data.neighbours.edges) == 1313
    series, speeds = data.series_table().to_pandas(), pd.read_csv(folder / "los_speed.csv")
    np.testing.assert_array_equal(data.values, speeds[series.label])
    if with_stations:
        expected = pd.read_csv(stations, dtype={"sensor_id": str}).set_index("sensor_id").latitude[series.label]
        np.testing.assert_array_equal(series.latitude, expected)


def test_stations_inside_a_cf_file(tmp_path):
    longitudes = np.argsort(ROAD) * 1.0
    coordinates = {
        "time": pd.date_range("2020-01-01", periods=30),
        "station_name": ("station", NAMES, {"cf_role": "timeseries_id"}),
        "lat": ("station", np.full(6, 50.0), {"units": "degrees_north"}),
        "lon": ("station", longitudes, {"units": "degrees_east"}),
    }
    dataset = xr.Dataset({"rain": (("station", "time"), VALUES.T)}, coordinates, {"featureType": "timeSeries"})
    dataset.to_netcdf(tmp_path / "stations.nc")
    assert_along(data := stm.read(tmp_path / "stations.nc"), ROAD)
    assert data.space[0].labels().to_pylist() == [NAMES[column] for column in order_of(data)]


@pytest.mark.parametrize(("first", "count", "wraps"), [(0, 12, True), (-165, 12, True), (0, 11, False)])
def test_a_grid_wraps_only_on_a_whole_globe(first, count, wraps):
    coordinates = {"time": range(4), "lat": [0, 30, 60], "lon": first + 30.0 * np.arange(count)}
    data = stm.read(xr.DataArray(np.ones((4, 3, count)), coordinates))
    assert data.neighbours.of(0).tolist() == [1, *[count - 1] * wraps, count]


def test_fifty_thousand_stations(tmp_path):
    random = np.random.default_rng(0)
    places = pd.DataFrame(random.uniform(0, 1000, (50_000, 2)), columns=["x", "y"])
    places.to_csv(tmp_path / "stations.csv", index=False)
    started = time.process_time()
    data = stm.read(np.tile(np.arange(50_000.0), (3, 1)), stations=tmp_path / "stations.csv")
    assert time.process_time() - started < 15
    path = places.to_numpy()[data.values[0].astype(int)]
    assert len(np.unique(data.values)) == 50_000
    assert np.median(np.linalg.norm(np.diff(path, axis=0), axis=1)) < 1000 / 50_000**0.5
