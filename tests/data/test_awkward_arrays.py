"""NetCDF, HDF5, fibre and GRIB files with unusual metadata give the right field, or a refusal that names the cause."""

import json
import os
import pickle
import re

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import stmotif_spark as stm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

VALUES = np.arange(1.0, 25).reshape(4, 6)
DAYS = {"units": "days since 2001-01-01"}
TIME = ("time", np.arange(4), DAYS)


def labels(axis):
    return axis.labels().to_pylist()


def test_the_shared_awkward_files(shared):
    cases = json.loads((shared / "awkward/right.json").read_text())
    for case in (case for case in cases if case["file"].endswith((".sgy", ".nc", ".h5"))):
        try:
            data = stm.read(shared / "awkward" / case["file"], **case.get("keys", {}))
        except stm.UserError as error:
            assert re.search(case["or_refusal"], str(error).partition(": ")[2]) and "damaged" not in str(error)
            continue
        values = data.values
        found = [*data.shape, np.nansum(values), np.isnan(values).sum(), np.nansum(data.rows(0, 1))]
        assert found == pytest.approx([*case["shape"], case["sum"], case["missing"], case["first_series"]]), case
        assert labels(data.time)[-1].startswith(tuple(np.ravel(case.get("last_time", "")))), case
    assert stm.read(shared / "awkward/inline_at_221.sgy", inline_byte=221, crossline_byte=225).shape == (20, 3, 4)


@pytest.fixture
def netcdf(tmp_path):
    """Writes variables, each given as (dimensions, values, attributes), exactly as they are, and reads the file."""

    def write_and_read(variables, name="a.nc", **keys):
        with netCDF4.Dataset(tmp_path / name, "w") as file:
            for path, (dims, values, attributes) in variables.items():
                values, attributes = np.asarray(values), dict(attributes)
                for dim, length in zip(dims.split(), values.shape, strict=True):
                    if dim not in file.dimensions:
                        file.createDimension(dim, length)
                fill = attributes.pop("_FillValue", None)
                variable = file.createVariable(path, values.dtype, dims.split(), fill_value=fill)
                variable.set_auto_maskandscale(False)
                variable[...] = values
                variable.setncatts(attributes)
        return stm.read(tmp_path / name, **keys)

    return write_and_read


@pytest.mark.parametrize(
    ("times", "attributes", "last", "count"),
    [
        ([20010131.5, 20010131.75, 20010201.0, 20010201.25], {"units": "day as %Y%m%d.%f"}, "2001-02-01 06:00:00", 4),
        (
            [20010228, 20010229, 20010230, 20010301],
            {"units": "day as %Y%m%d.%f", "calendar": "360_day"},
            "2001-03-01",
            4,
        ),
        ([200111.5, 200112.5, 200201.5, 200203.5], {"units": "month as %Y%m.%f"}, "2002-03-01", 5),
        ([20011101, 20011201, 20020101, 20020201], {}, "2002-02-01", 4),
        ([2001013112, 2001013118, 2001020100, 2001020112], {}, "2001-02-01 12:00:00", 5),
        ([200010, 200011, 200012, 200013], {}, "200013", 4),
        ([0.5, 1.5, 2.5, 3.5], {"units": "months since 1990-01-01", "calendar": "360"}, "1990-04-01", 4),
        ([-1, 0, 1, 12], {"units": "months since 1990-1-15 00:00"}, "1991-01-15", 14),
        ([0, 1, 2, 3], {"units": "years since 1990-01-01"}, "1993-01-01", 4),
        ([0, 1, 2, 3], {"units": "days since the start"}, "3", 4),
    ],
)
def test_ways_to_store_times(netcdf, times, attributes, last, count):
    data = netcdf({"time": ("time", times, attributes), "v": ("time cell", VALUES, {"units": "K"})})
    assert (labels(data.time)[-1], len(data.time), data.unit) == (last, count, "K")


def test_odd_units_of_another_variable_do_no_harm(netcdf):
    age = ("time", np.arange(4), {"units": "moons since 2001-01-01"})
    assert labels(netcdf({"time": TIME, "age": age, "v": ("time cell", VALUES, {})}).time)[-1] == "2001-01-04"


@pytest.mark.parametrize("path", ["data/v", "deep/down/v"])
def test_time_in_a_parent_group(netcdf, path):
    data = netcdf({"time": ("time", [0, 1, 2, 5], DAYS), path: ("time cell", VALUES, {})})
    assert_array_equal(data.values[[0, 1, 2, 5]], VALUES)


def test_forecast_steps_take_their_valid_times(netcdf):
    variables = {
        "step": ("step", [0, 24, 48, 72], {"units": "hours", "standard_name": "forecast_period"}),
        "time": ("", 0, DAYS),
        "valid_time": ("step", np.arange(4), DAYS),
        "v": ("cell step", VALUES.T, {"coordinates": "time valid_time"}),
    }
    assert labels(netcdf(variables).time)[-1] == labels(netcdf(variables, time_axis="step").time)[-1] == "2001-01-04"


@pytest.mark.parametrize("attributes", [{"coordinates": "time"}, {}])
def test_a_scalar_time_is_an_axis(netcdf, attributes):
    data = netcdf({"time": ("", 3, DAYS), "v": ("lat lon", VALUES, attributes)})
    assert_array_equal(data.values, VALUES[None])
    assert labels(data.time) == ["2001-01-04"]


@pytest.mark.parametrize("clock", ["XTIME", "Times"])
def test_wrf(netcdf, clock):
    clocks = {
        "XTIME": ("Time", 360.0 * np.arange(4), {"units": "minutes since 2001-01-29 00:00:00"}),
        "Times": ("Time n", np.array([list(f"2001-01-29_{6 * i:02}:00:00") for i in range(4)], "S1"), {}),
    }
    latitudes = ("Time j i", np.broadcast_to([[10.0], [11]], (4, 2, 3)), {})
    field = ("Time j i", VALUES.reshape(4, 2, 3), {"coordinates": "XLAT XTIME"})
    data = netcdf({clock: clocks[clock], "XLAT": latitudes, "T2": field})
    assert (labels(data.time)[-1], list(data.coordinates["XLAT"])) == ("2001-01-29 18:00:00", [10] * 3 + [11] * 3)


@pytest.mark.parametrize(
    ("longitudes", "shift"),
    [
        ([0, 5, 10, 345, 350, 355], 3),
        ([-180, -175, 160, 165, 170, 175], 2),
        ([355, 350, 15, 10, 5, 0], 2),
        ([0, 60, 120, 180, 240, 300], 0),
        ([0, 72, 144, 216, 288, 360], 0),
        ([0, 1, 2, 10, 11, 12], 0),
    ],
)
def test_a_region_across_the_edge_of_the_longitudes(netcdf, longitudes, shift):
    variables = {"time": TIME, "lon": ("lon", longitudes, {}), "v": ("time lon", VALUES, {})}
    assert_array_equal(netcdf(variables).values, np.roll(VALUES, -shift, 1))
    for i in (1, 4):
        assert_array_equal(netcdf(variables, select={"lon": longitudes[i]}).values, VALUES[:, [i]])


@pytest.mark.parametrize(
    ("name", "attributes"),
    [("number", {}), ("run", {"standard_name": "realization"}), ("step", {"standard_name": "forecast_period"})],
)
def test_members_are_not_neighbours(netcdf, name, attributes):
    cube = VALUES.reshape(4, 2, 3)
    variables = {"time": TIME, name: (name, [5, 6], attributes), "v": (f"time {name} lon", cube, {})}
    with pytest.raises(stm.UserError, match=f"select: {{{name}: 5}}"):
        netcdf(variables)
    assert_array_equal(netcdf(variables, select={name: 6}).values, cube[:, 1])


@pytest.mark.parametrize("name", ["a.nc", "a.h5"])
@pytest.mark.parametrize(
    ("kind", "attributes", "expected"),
    [
        ("u1", {"valid_range": np.array([0, 255], "i2")}, [1, 200, 254, 255]),
        ("u1", {"_Unsigned": "true"}, [1, 200, 254, 255]),
        ("u1", {"valid_max": np.int16(250)}, [1, 200, np.nan, np.nan]),
        (
            "u2",
            {"_Unsigned": "true", "_FillValue": -1, "valid_range": np.array([0, -6], "i2")},
            [1, 40_000] + [np.nan] * 2,
        ),
    ],
)
def test_unsigned_numbers_also_with_a_gap_in_time(netcdf, name, kind, attributes, expected):
    row = np.array([1, 200, 254, 255] if kind == "u1" else [1, 40_000, 65_534, 65_535], kind).view(f"i{kind[1]}")
    data = netcdf({"time": ("time", [0, 1, 2, 4], DAYS), "v": ("time cell", [row] * 4, attributes)}, name)
    assert_array_equal(data.values[[0, 3, 4]], [expected, [np.nan] * 4, expected])


@pytest.mark.parametrize(
    "index",
    [("station", [3, 2], {"sample_dimension": "obs"}), ("obs", [0, 0, 0, 1, 1], {"instance_dimension": "station"})],
)
def test_ragged_stations(netcdf, index):
    variables = {
        "index": index,
        "time": ("obs", [0, 1, 2, 0, 2], DAYS),
        "north": ("station", [50.0, 51], {"units": "degrees_north"}),
        "lon": ("station", [3.0, 4], {}),
        "v": ("obs", [1, 2, 3, 4, 5], {"scale_factor": 2.0}),
    }
    data = netcdf(variables)
    assert_array_equal(data.values, [[2, 8], [4, np.nan], [6, 10]])
    assert {name: list(values) for name, values in data.coordinates.items()} == {"latitude": [50, 51], "lon": [3, 4]}
    with pytest.raises(stm.UserError, match="ragged"):
        netcdf(variables | {"time": ("obs", [0, 0, 2, 0, 2], DAYS)})


def test_times_that_are_not_understood_are_refused(netcdf):
    field = ("time cell", VALUES, {})
    with pytest.raises(stm.UserError, match="week as"):
        netcdf({"time": ("time", np.arange(4), {"units": "week as %Y%W"}), "v": field})
    with pytest.raises(stm.UserError, match="its own times"):
        netcdf({"time": ("obs cell", VALUES, DAYS), "v": ("obs cell", VALUES, {"coordinates": "time"})})


def test_a_dataset_in_memory_is_not_changed():
    dataset = xr.Dataset({"v": (("time", "cell"), VALUES, {"_FillValue": 1.0})}, {"time": TIME})
    before = dataset.copy(deep=True)
    assert np.isnan(stm.read(dataset).values[0, 0])
    assert dataset.identical(before)


@pytest.fixture
def hdf5(tmp_path):
    """Writes arrays by their paths, and attributes by the paths of their nodes, and reads the file."""

    def write_and_read(arrays, attributes=(), **keys):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.update(arrays)
            for path, entries in dict(attributes).items():
                file[path].attrs.update(entries)
        return stm.read(tmp_path / "a.h5", **keys)

    return write_and_read


class Trap:
    """Makes a folder when it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.fixture
def trap(tmp_path):
    yield np.bytes_(pickle.dumps(Trap(tmp_path / "sprung"), 0))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(("kind", "per_second"), [("datetime64", 10**9), ("datetime64[us]", 10**6)])
def test_pandas_frames(hdf5, trap, kind, per_second):
    arrays = {
        "df/axis0": np.array([b"a", b"b", b"c"]),
        "df/axis1": (1330560000 + 300 * np.arange(4)) * per_second,
        "df/block0_items": np.array([b"a", b"c"]),
        "df/block0_values": VALUES[:, [0, 2]],
        "df/block1_items": np.array([b"b"]),
        "df/block1_values": VALUES[:, [1]].astype(int),
    }
    attributes = {"df": {"pandas_type": b"frame"}, "df/axis1": {"kind": kind, "freq": trap, "tz": trap}}
    attributes |= {f"df/block{i}_values": {"transposed": 1} for i in range(2)}
    data = hdf5(arrays, attributes)
    assert_array_equal(data.values, VALUES[:, :3])
    assert (labels(data.time)[-1], labels(data.space[0])) == ("2012-03-01 00:15:00", ["a", "b", "c"])
    assert_array_equal(hdf5(arrays, attributes, series="c").values, VALUES[:, [2]])
    with pytest.raises(stm.UserError, match="pandas's table format"):
        hdf5({"df/_i_table/index/bounds": VALUES}, {"df": {"pandas_type": b"frame_table", "info": trap}})


def test_files_that_pandas_itself_wrote(tmp_path):
    frame = xr.DataArray(VALUES, {"time": xr.date_range("2001", periods=4), "cell": list("abcdef")}).to_pandas()
    frame.astype({"b": int}).to_hdf(tmp_path / "frame.h5", key="df")
    frame["a"].to_hdf(tmp_path / "series.h5", key="s")
    for name, width in (("frame.h5", 6), ("series.h5", 1)):
        data = stm.read(tmp_path / name)
        assert_array_equal(data.values, VALUES[:, :width])
        assert labels(data.time)[-1] == "2001-01-04"
    for other in (frame.assign(b="word"), frame.to_period(), frame.set_index("a", append=True), frame.reset_index()):
        other.to_hdf(tmp_path / "other.h5", key="df", mode="w")
        with pytest.raises(stm.UserError, match="read_hdf"):
            stm.read(tmp_path / "other.h5")


def test_several_clocks(hdf5):
    minutes = np.array([0, 1, 2, 5])
    text = {"stamps": [f"01/02/2020 00:0{minute}:00".encode() for minute in minutes]}
    unix = {"stamps_unix": 1580515200.0 + 60 * minutes}
    for clocks, keys in ((text | unix, {}), (text | {"time": minutes}, {}), (text, {"dates": "day-first"}), (unix, {})):
        data = hdf5({"data": VALUES.T, "depth": np.arange(6), **clocks}, **keys)
        assert_array_equal(data.values[minutes], VALUES)
    assert labels(data.time)[-1] == "2020-02-01 00:05:00"
    assert len(hdf5({"group/data": VALUES, **unix}).time) == 6
    with pytest.raises(stm.UserError, match="Set `dates`"):
        hdf5({"data": VALUES, **text})
    with pytest.raises(stm.UserError, match="stamps_unix, time give different times"):
        hdf5({"data": VALUES, "time": np.arange(4), **unix})


RAW = "Acquisition/Raw[0]"


@pytest.mark.parametrize("is_complete", [False, True])
@pytest.mark.parametrize("steps", [[0, 1, 2, 3], [0, 1, 2, 6]])
@pytest.mark.parametrize("dims", [[b"locus", b"time"], "time, locus"])
def test_prodml(hdf5, trap, is_complete, steps, dims):
    arrays = {
        f"{RAW}/RawData": VALUES if isinstance(dims, str) else VALUES.T,
        f"{RAW}/RawDataTime": 1_600_000_000_000_000 + 1000 * np.array(steps),
    }
    attributes = {f"{RAW}/RawData": {"Dimensions": dims}, RAW: {"RawDataUnit": "m/s"}, "/": {"note": trap}}
    if is_complete:
        start, end = (f"2020-09-13T12:26:40.00{step}+00:00" for step in (0, steps[-1]))
        attributes[f"{RAW}/RawDataTime"] = {"PartStartTime": start, "PartEndTime": end}
        attributes["Acquisition"] = {"schemaVersion": "2.0", "uuid": "u", "PulseRate": 1, "PulseWidth": 1}
        attributes["Acquisition"] |= {"NumberOfLoci": 6, "StartLocusIndex": 1, "SpatialSamplingInterval": 2.0}
    data = hdf5(arrays, attributes)
    assert_array_equal(data.values[steps], VALUES)
    assert (labels(data.time)[-1], data.unit.replace(" ", "")) == (f"2020-09-13 12:26:40.00{steps[-1]}", "m/s")
    if is_complete:
        part = hdf5(arrays, attributes, select={"distance": slice(4, 8), "time": "2020-09-13 12:26:40.002"})
        assert_array_equal(part.values, VALUES[2:3, 1:4])


def test_terra15(hdf5, trap):
    root = dict.fromkeys(("acoustic_bandwidth_end", "amplifier_incoming_current", "file_start_computer_time"), trap)
    root |= {"file_version": 5, "sensing_range_start": 10.0, "dx": 0.5, "nx": 6, "data_product_units": "m/s"}
    times = 1.6e9 + np.arange(4)
    data = hdf5({"data_product/data": VALUES, "data_product/gps_time": times}, {"/": root})
    assert_array_equal(data.values, VALUES)
    assert (labels(data.time)[-1], data.space[0].array[-1], data.space[0].unit) == ("2020-09-13 12:26:43", 12.5, "m")


def write_grib(path, messages, edition=2):
    import eccodes

    with path.open("wb") as file:
        for i, keys in enumerate(messages):
            message = eccodes.codes_grib_new_from_samples(f"regular_ll_sfc_grib{edition}")
            grid = {"Ni": 3, "Nj": 2, "iDirectionIncrementInDegrees": 1, "jDirectionIncrementInDegrees": 1}
            for end, latitude, longitude in (("First", 11, 20), ("Last", 10, 22)):
                grid |= {
                    f"latitudeOf{end}GridPointInDegrees": latitude,
                    f"longitudeOf{end}GridPointInDegrees": longitude,
                }
            for key, value in (grid | {"shortName": "2t", "dataDate": 20010101, "dataTime": 0} | keys).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, VALUES[i])
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    return path


@pytest.mark.parametrize(("name", "edition"), [("a.grb", 1), ("a.grib2", 2)])
@pytest.mark.parametrize(
    "messages",
    [
        [{"dataTime": 600 * i} for i in range(4)],
        [{"step": 6 * i} for i in range(4)],
        [{"dataTime": 1200 * (i // 2), "step": 6 * (i % 2)} for i in range(4)],
        [{"step": 18}],
    ],
)
def test_grib(tmp_path, name, edition, messages):
    data = stm.read(write_grib(tmp_path / name, messages, edition))
    assert_array_equal(data.values, VALUES[: len(messages)].reshape(-1, 2, 3))
    assert (labels(data.time)[-1], data.unit, [*tmp_path.iterdir()]) == ("2001-01-01 18:00:00", "K", [tmp_path / name])


def test_grib_messages_are_never_dropped(tmp_path):
    path = write_grib(tmp_path / "a.grib", [{}, {"shortName": "msl"}])
    with pytest.raises(stm.UserError, match="one of: t2m, msl"):
        stm.read(path)
    assert_array_equal(stm.read(path, variable="msl").values.ravel(), VALUES[1])
    write_grib(path, [{"dataTime": 600 * (i // 2), "step": 6 * (i % 2)} for i in range(4)])
    with pytest.raises(stm.UserError, match=r"select: \{step"):
        stm.read(path)
    assert_array_equal(stm.read(path, select={"step": 6}).values.reshape(2, 6), VALUES[1::2])
    with pytest.raises(stm.UserError, match="same time and level"):
        stm.read(write_grib(path, [{}, {}]))


def test_grib_levels(tmp_path):
    messages = [{"typeOfLevel": "isobaricInhPa", "level": level, "shortName": "t"} for level in (850, 500)]
    data = stm.read(write_grib(tmp_path / "a.grib", messages), select={"isobaricInhPa": 500})
    assert_array_equal(data.values, VALUES[1].reshape(1, 2, 3))
