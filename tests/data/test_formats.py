"""Every format gives the same dataset, and the metadata in a file is applied."""

import pickle
import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import rdata
import scipy.io
import segyio
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import stmotif_spark as stm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

LINE = np.random.default_rng(0).integers(1, 3000, (30, 12)).astype(float) * (-1) ** np.arange(12)


def write_segy(path, traces, headers, endian="big"):
    spec = segyio.spec()
    spec.format, spec.samples, spec.tracecount, spec.endian = 5, 4.0 * np.arange(traces.shape[1]), len(traces), endian
    with segyio.create(str(path), spec) as file:
        for i, header in enumerate(headers):
            file.header[i], file.trace[i] = header, np.ascontiguousarray(traces[i], np.float32)


def write_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["deep/down/values"] = values


def write_new_matlab(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["D"] = values.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_npy(path, values):
    with path.open("wb") as file:
        np.save(file, values)


def labelled(values):
    return xr.DataArray(values, dims=("time", "trace"), name="amplitude")


WRITERS = {
    "a.npy": write_npy,
    "big-endian.NPY": lambda path, values: write_npy(path, np.asfortranarray(values.astype(">i2"))),
    "a.npz": lambda path, values: np.savez_compressed(path, values=values, axis=np.arange(3)),
    "a.mat": lambda path, values: scipy.io.savemat(path, {"D": values, "dt": 4}),
    "struct.mat": lambda path, values: scipy.io.savemat(path, {"s": {"data": values, "note": "hi"}}),
    "new.mat": write_new_matlab,
    "a.RData": lambda path, values: rdata.write_rda(path, {"D": values}),
    "a.rds": lambda path, values: rdata.write_rds(path, pd.DataFrame(values).add_prefix("V")),
    "a.h5": write_hdf5,
    "a.nc": lambda path, values: labelled(values).T.to_netcdf(path),
    "classic.nc": lambda path, values: labelled(values).to_netcdf(path, format="NETCDF3_CLASSIC"),
    "a.zarr": lambda path, values: labelled(values).to_zarr(path),
    "old.zarr": lambda path, values: labelled(values).to_zarr(path, zarr_format=2),
    "bare.zarr": lambda path, values: zarr.save_array(path, values),
    "a.sgy": lambda path, values: write_segy(path, values.T, [{}] * values.shape[1]),
    "little.SEGY": lambda path, values: write_segy(path, values.T, [{}] * values.shape[1], "little"),
    "a.parquet": lambda path, values: pd.DataFrame(values).add_prefix("s").to_parquet(path),
    "a.xlsx": lambda path, values: pd.DataFrame(values).add_prefix("s").to_excel(path),
    "numbered.xlsx": lambda path, values: pd.DataFrame(values).to_excel(path, index=False),
    "a.txt": np.savetxt,
    "a.csv": lambda path, values: pd.DataFrame(values).to_csv(path),
    "numbered.csv": lambda path, values: pd.DataFrame(values).to_csv(path, index=False),
    "bare.csv": lambda path, values: np.savetxt(path, values, "%d", ","),
    **{
        f"a.tsv.{end}": lambda path, values: pd.DataFrame(values).to_csv(path, sep="\t")
        for end in ("gz", "bz2", "xz", "zip")
    },
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_values(name, tmp_path):
    WRITERS[name](tmp_path / name, LINE)
    assert_array_equal(stm.read(tmp_path / name).values, LINE)


@pytest.mark.parametrize("name", ["big-endian.NPY", "a.mat", "a.h5", "a.nc", "a.zarr", "a.sgy", "a.parquet", "a.csv"])
def test_f3_gives_the_same_motifs_from_each(name, shared, tmp_path):
    original, keys = (
        stm.read(shared / "data/t401.RData"),
        {"alphabet": 7, "word": 4, "block": "20x20", "sigma": 3, "kappa": 3},
    )
    WRITERS[name](tmp_path / name, original.values)
    pd.testing.assert_frame_equal(
        *(stm.discover(d, **keys).motifs for d in (stm.read(tmp_path / name, mute=False), original))
    )


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("zarr")])
@pytest.mark.parametrize("damage", ["empty", "cut", "noise"])
def test_damaged_files_get_one_message(name, damage, tmp_path, stmotif):
    file = tmp_path / name
    WRITERS[name](file, LINE)
    content = file.read_bytes()
    file.write_bytes(
        {"empty": b"", "cut": content[: -len(content) // 20], "noise": np.random.default_rng(0).bytes(5000)}[damage]
    )
    message = stmotif("inspect", name, status=2).err
    assert message.startswith(f"error: {name}: ")
    assert message.count("\n") == 1


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_pickles_are_never_loaded(tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "a.npy", np.array([[trap]], object))
    np.savez(tmp_path / "a.npz", a=np.array([[trap]], object))
    (tmp_path / "b.npy").write_bytes(pickle.dumps(trap))
    zarr.save_array(tmp_path / "a.zarr", np.ones((2, 2)), zarr_format=2)
    metadata = (tmp_path / "a.zarr/.zarray").read_text().replace('"filters": null', '"filters": [{"id": "pickle"}]')
    (tmp_path / "a.zarr/.zarray").write_text(metadata)
    for name in ("a.npy", "a.npz", "b.npy", "a.zarr"):
        with pytest.raises(stm.UserError, match="pickle"):
            stm.read(tmp_path / name)
    assert not trap.path.exists()


def test_refusals_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (60_000, 60_000)})
        file.truncate(file.tell() + 4 * 60_000**2)  # sparse
    capped = ["sh", "-c", 'ulimit -v 2097152; exec "$@"', "sh", sys.executable, "-m", "stmotif_spark"]
    process = subprocess.run([*capped, "inspect", tmp_path / "huge.npy"], capture_output=True, text=True)
    assert (process.returncode, "more than the limit" in process.stderr) == (2, True)


def test_past_the_size_limit_only_a_selection_is_read(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("v", (100_000, 100_000), "f4", chunks=(100, 100))[5:7, 8] = 3
    with pytest.raises(stm.UserError, match="more than the limit of 2,000,000,000"):
        stm.read(tmp_path / "huge.h5")
    part = stm.read(tmp_path / "huge.h5", select={"time": {"from": 4, "to": 7}, "series": 8})
    assert part.values.tolist() == [[0], [3], [3], [0]]


@pytest.mark.parametrize("name", ["a.nc", "a.h5", "a.sgy"])
def test_large_files_are_read_in_slabs_to_disk(name, tmp_path, monkeypatch):
    monkeypatch.setattr("stmotif_spark.data.field.IN_MEMORY_BYTES", 100)
    monkeypatch.setattr("stmotif_spark.data.field._SLAB_SIZE", 50)
    WRITERS[name](tmp_path / name, LINE)
    assert_array_equal(
        stm.read(tmp_path / name, select={"time": {"from": 8}}).values, LINE[2 if name == "a.sgy" else 8 :]
    )


def test_segy_geometry_dead_traces_and_mutes(tmp_path):
    cube = np.arange(1.0, 61).reshape(3, 4, 5)
    cube[0, 0] = [0, 0, 7, 0, 8]
    cells = [(i, x) for x in range(4) for i in range(3) if (i, x) != (2, 3)]
    headers = [{189: 10 + 2 * i, 193: 50 + x, 29: 2 if (i, x) == (1, 1) else 1} for i, x in cells]
    write_segy(tmp_path / "a.sgy", np.array([cube[cell] for cell in cells]), headers)
    cube[0, 0, :2] = cube[1, 1] = cube[2, 3] = np.nan
    data = stm.read(tmp_path / "a.sgy")
    assert_array_equal(data.values, cube.transpose(2, 0, 1))
    assert data.series_table().slice(5, 1).to_pylist() == [
        {"series": 5, "label": "12, 51", "inline": 12, "crossline": 51}
    ]
    line = stm.read(tmp_path / "a.sgy", select={"Inline": 12, "time": {"from": 4, "to": 12}})
    assert_array_equal(line.values, cube[1, :, 1:4].T)
    with pytest.raises(stm.UserError, match=r"no 11\. It runs from 10 to 14; near there it has 10, 12"):
        stm.read(tmp_path / "a.sgy", select={"inline": 11})


@pytest.mark.parametrize("name", ["a.nc", "a.zarr", "old.zarr"])
def test_packing_calendars_and_gaps(name, tmp_path):
    months = xr.date_range("2001-01-01", periods=14, freq="MS", calendar="360_day", use_cftime=True)
    values = 280 + np.arange(14 * 6.0).reshape(14, 3, 2) / 4
    values[0, 0, 0] = np.nan
    array = xr.DataArray(values, {"time": months, "lat": [10.0, 0, -10], "lon": [5, 6]}, name="sst")
    array.encoding = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 280, "_FillValue": -5}
    stored = array.isel(time=[i for i in reversed(range(14)) if i != 11]).transpose("lat", "time", "lon")
    stored.to_netcdf(tmp_path / name) if name == "a.nc" else stored.to_zarr(
        tmp_path / name, zarr_format=2 + (name == "a.zarr")
    )
    values[11] = np.nan
    data = stm.read(tmp_path / name)
    assert_array_equal(data.values, values)
    assert (str(data.time.labels()[11]), list(data.calendar.month[10:])) == ("2001-12-01", [10, 11, 0, 1])
    assert_array_equal(
        stm.read(tmp_path / name, select={"time": 2002, "lat": {"from": 0, "to": 10}}).values, values[12:, :2]
    )


@pytest.mark.parametrize("valid", [np.array([10, 900], "i2"), np.array([0.1, 9], "f4")])
def test_unwritten_and_invalid_packed_values(valid, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("time", 3)
        file.createDimension("station", 2)
        file.createVariable("time", "i4", "time").units = "months since 1960-01-01"
        file["time"][:] = [0, 1, 2]
        file.createVariable("name", str, "station")[:] = np.array(["A", "B"], object)
        values = file.createVariable("v", "i2", ("time", "station"))
        values[:2] = [[100, 950], [200, 300]]
        values.setncatts({"scale_factor": 0.01, "valid_range": valid, "coordinates": "name"})
    assert_array_equal(stm.read(tmp_path / "a.nc", series=["B", "A"]).values, [[np.nan, 1], [3, 2], [np.nan] * 2])
    assert stm.read(tmp_path / "a.nc").stored.dtype == np.int16


@pytest.mark.parametrize("first", [0, -180])
@pytest.mark.parametrize(("west", "east"), [(-20, 10), (340, 10), (170, 200), (170, -160)])
def test_longitudes_wrap(first, west, east):
    longitudes = first + np.arange(0, 360, 10)
    grid = xr.DataArray([longitudes % 360], {"time": [0], "lon": longitudes})
    assert list(stm.read(grid, select={"lon": slice(west, east)}).values[0]) == list(
        (west + np.arange(0, 40, 10)) % 360
    )


def test_float_fill_values_in_zarr(tmp_path):
    array = labelled(np.array([[1.0, np.nan], [2, 3]]))
    array.encoding = {"_FillValue": -1e30}
    array.to_zarr(tmp_path / "a.zarr")
    assert_array_equal(stm.read(tmp_path / "a.zarr").values, array)


def test_hdf5_scales_and_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["v"], file["when"] = np.array([[1, 2, -1], [4, 5, 6]], "i2"), [0, 1, 2]
        file["v"].attrs.update({"_FillValue": -1, "scale_factor": 0.5})
        file["when"].attrs["units"] = "days since 2000-01-01"
        file["v"].dims[1].attach_scale(file["when"])
    data = stm.read(tmp_path / "a.h5")
    assert_array_equal(data.values, [[0.5, 2], [1, 2.5], [np.nan, 3]])
    assert str(data.time.labels()[2]) == "2000-01-03"


def test_what_the_file_does_not_say_is_asked(tmp_path):
    np.savez(tmp_path / "two.npz", u=LINE, v=-LINE)
    with pytest.raises(stm.UserError, match="Set `variable` to one of: u, v"):
        stm.read(tmp_path / "two.npz")
    assert_array_equal(stm.read(tmp_path / "two.npz", variable="V", time_axis=1).values, -LINE.T)
    with pytest.raises(stm.UserError, match="Set `time_axis` to one of: depth, well"):
        stm.read(xr.DataArray(LINE, dims=("depth", "well")))
    with pytest.raises(stm.UserError, match="Use `select` to take one value of one of: x, y, z"):
        stm.read(np.ones((2, 2, 2, 2)))
    with pytest.raises(stm.UserError, match="Set `missing: -9999`"):
        stm.discover(np.where(LINE > 2900, -9999, LINE / 100), alphabet=3, word=2, block="5x5", sigma=2, kappa=1)


def test_kinds_of_missing_value():
    values = np.ma.masked_equal(np.array([[1, np.inf, -99.99], [-np.inf, 7, 3]], np.float32), 7)
    assert_array_equal(stm.read(values, missing=-99.989998).values, [[1, np.nan, np.nan], [np.nan, np.nan, 3]])
    for unusable, message in (
        (np.full((3, 3), np.nan), "every value"),
        (np.ones((0, 3)), "no series"),
        ([["a"]], "not real numbers"),
    ):
        with pytest.raises(stm.UserError, match=message):
            stm.read(unusable)


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    WRITERS["a.h5"](tmp_path / "a.h5", LINE)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(stm.UserError, match=r'pip install "\.\[hdf5\]"'):
        stm.read(tmp_path / "a.h5")
