"""The fingerprint that ties a folder to its data, and the folder's copy of that data."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stmotif_spark as stm
from stmotif_spark.data.fingerprint import hash_tile
from tests.compare import files_of
from tests.store.conftest import VALUES

NAMES = [f"s{n}" for n in range(16)]
PLACES = pd.DataFrame({"name": NAMES, "lat": 40 + np.arange(16.0), "lon": 3 + np.arange(16.0) % 2 / 10})


def holds_values(folder):
    return any(VALUES[:, 0].tobytes() in content for content in files_of(Path(folder)).values())


@given(st.integers(1, 30), st.integers(2, 3000), st.data())
def test_the_hashes_of_any_tiles_add_up_to_the_whole(series, times, data):
    values = np.random.default_rng(series).normal(size=(series, times)).astype(np.float32)
    values[0, 0] = np.nan
    s, t = data.draw(st.integers(0, series)), data.draw(st.integers(0, times))
    parts = [(values[:s], 0, 0), (values[s:, :t], s, 0), (values[s:, t:].astype(float), s, t)]
    total = sum(hash_tile(tile, *origin, times) for tile, *origin in parts if tile.size)
    assert f"{total % 2**64:016x}" == stm.read(values.T).fingerprint["values"]


def test_every_change_of_place_sign_or_last_bit_changes_the_hash():
    base = np.array([[0.0, 1, 2], [1, 2, 0], [2, 0, 1]])
    variants = [base, -base, base.T[::-1], base[:, ::-1], np.roll(base, 1), base + 1]
    for cell in np.ndindex(3, 3):
        for value in (np.nextafter(base[cell], 9), np.nan, -base[cell] - 1):
            variants.append(base.copy())
            variants[-1][cell] = value
    assert len({hash_tile(values, 0, 0, 3) for values in variants}) == len({values.tobytes() for values in variants})


def test_labels_that_differ_only_in_their_boundaries(sweep):
    sweep(values=pd.DataFrame(VALUES, columns=["A1", "1B", *NAMES[2:]]))
    with pytest.raises(stm.UserError, match=r"It differs in: series labels\."):
        sweep(values=pd.DataFrame(VALUES, columns=["A", "11B", *NAMES[2:]]))


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        (PLACES.assign(lon=-PLACES.lon), r"It differs in: coordinate longitude\."),
        (PLACES.assign(lat=np.roll(PLACES.lat, 5)), "It differs in: order of the series"),
    ],
)
def test_corrected_stations_refuse_to_extend_and_still_open(sweep, changed, reason):
    PLACES.to_csv("places.csv", index=False)
    frame = pd.DataFrame(VALUES, columns=NAMES)
    series = sweep(values=frame, input={"stations": "places.csv"}).series
    changed.to_csv("places.csv", index=False)
    with pytest.raises(stm.UserError, match=reason):
        sweep(values=frame, input={"stations": "places.csv"})
    pd.testing.assert_frame_equal(stm.open("out").series, series)


def test_small_data_is_copied_unless_the_user_says_no_and_that_is_remembered(sweep):
    sweep()
    assert holds_values("out")
    sweep(copy_input=False)
    assert not holds_values("out")
    sweep(grid={"word": 4})
    assert not holds_values("out")
    sweep(copy_input=True)
    assert holds_values("out")


def test_large_data_is_copied_only_if_asked(sweep, monkeypatch):
    monkeypatch.setattr("stmotif_spark.engine.resume.COPY_LIMIT", VALUES.nbytes - 1)
    sweep(), sweep("asked", copy_input=True)
    assert (holds_values("out"), holds_values("asked")) == (False, True)


def test_without_a_copy_pictures_use_the_input_wherever_it_is(sweep, stmotif, tmp_path):
    np.save("data.npy", VALUES.T)
    keys = {"values": "data.npy", "input": {"time_axis": 1}}
    sweep("copied", **keys), sweep(copy_input=False, **keys)
    assert not any(str(tmp_path).encode() in content for content in files_of(Path("out")).values())

    def pictures(folder, *options):
        stmotif("report", folder, *options)
        return Path(folder, "report.html").read_text().split('<script id="data"')[1]

    assert pictures("out") == (expected := pictures("copied"))
    shutil.move("data.npy", "moved.npy")
    assert pictures("out", "--input", "moved.npy") == expected
    assert "drawn without it" in stmotif("report", "out").err
    assert "this folder has no copy" in Path("out/report.html").read_text()
    with pytest.raises(stm.UserError, match="Name it with --input"):
        stm.open("out").plot_shapes()
    np.save("data.npy", VALUES.T + 1)
    assert "is not the data of out" in stmotif("report", "out", status=2).err


def test_without_a_copy_a_motif_is_still_a_query(sweep):
    sweep("copied"), sweep(copy_input=False)
    with_copy, without = (stm.search(VALUES, {"results": folder}).matches for folder in ("copied", "out"))
    pd.testing.assert_frame_equal(without, with_copy)
