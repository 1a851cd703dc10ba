"""Where an export may be written, and what it needs of the results' folder."""

import errno
from pathlib import Path

import numpy as np
import pytest
import segyio
import xarray as xr

import stmotif_spark as stm
from tests.compare import files_of

VALUES = np.random.default_rng(0).random((4, 5, 30), np.float32)


def sweep(input, output="out", **keys):
    keys = {"analysis": "events", "grid": {"above": 0.8}, "surrogates": 0} | keys
    return stm.sweep(keys, input=input, output=output, master="none")


@pytest.fixture
def grid(stmotif):
    coordinates = {"lat": [0, 1, 2, 3], "lon": [0, 1, 2, 3, 4], "time": range(30)}
    xr.DataArray(VALUES, coordinates, list(coordinates), "v").to_netcdf("grid.nc")
    return "grid.nc"


@pytest.mark.parametrize("name", ["a.xyz", "a.sgy", "a.nc", "a.geojson", "a.csv"])
def test_only_an_earlier_export_is_replaced(name, grid, stmotif):
    segyio.tools.from_array("cube.sgy", VALUES)
    sweep("cube.sgy" if name == "a.sgy" else grid)
    stmotif("export", "out", "--output", f"new/{name}")
    first = Path("new", name).read_bytes()
    assert stmotif("export", "out", "-n", 1, "--output", f"new/{name}").out == f"new/{name}\n"
    assert Path("new", name).read_bytes() != first
    for mine in (b"mine", Path(grid).read_bytes(), Path("cube.sgy").read_bytes()):
        Path("new", name).write_bytes(mine)
        assert "exists and is not an earlier" in stmotif("export", "out", "--output", f"new/{name}", status=2).err
        assert [(file.name, file.read_bytes()) for file in Path("new").iterdir()] == [(name, mine)]


def test_the_tables_and_the_input_are_left_alone(grid, stmotif, tmp_path):
    """The input here is itself an export."""
    sweep(grid, "first").export("first.nc")
    stmotif("find", "first.nc", "--variable", "mask", "--above", 0.5, "--surrogates", 0, "--output", "out")
    Path("link").symlink_to("out/members")
    before = files_of(tmp_path)
    for path, message in {
        "first.nc": "the input",
        "out/events/a.csv": "among the tables",
        "out/_stmotif/manifest.json": "among the tables",
        "link/a.csv": "among the tables",
        "grid.nc/a.csv": "cannot write",
        "a.shp": "Give --format",
    }.items():
        assert message in stmotif("export", "out", "--output", path, status=2).err
    with pytest.raises(stm.UserError, match="Did you mean 'netcdf'"):
        stm.open("out").export("a", "netcfd")
    assert files_of(tmp_path) == before
    stmotif("export", "out", "--output", "out/found.csv")


def test_a_failure_leaves_the_earlier_export(grid, tmp_path, monkeypatch):
    (results := sweep(grid)).export("found.nc")
    before = files_of(tmp_path)

    def fill_the_disk(dataset, path, **options):
        Path(path).write_bytes(b"half")
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", fill_the_disk)
    with pytest.raises(stm.UserError, match="No space left"):
        results.export("found.nc")
    assert files_of(tmp_path) == before


def test_without_a_copy_only_picks_need_the_input(grid, stmotif, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    sweep(grid, copy_input=False).export("before.xyz")
    Path(grid).rename("moved.nc")
    stmotif("export", "out", "--output", "found.nc")
    assert "--input" in stmotif("export", "out", "--output", "after.xyz", status=2).err
    stmotif("export", "out", "--output", "after.xyz", "--input", "moved.nc")
    assert Path("after.xyz").read_text() == Path("before.xyz").read_text()


def test_occurrences_that_were_not_stored_are_not_left_out_silently(grid, stmotif):
    keys = {"alphabet": 2, "word": 3, "block": "10x2x2", "sigma": 2, "kappa": 2}
    sweep(grid, analysis="motifs", grid=keys, occurrences=1)
    assert "did not store" in stmotif("export", "out", "--output", "found.nc", status=2).err
