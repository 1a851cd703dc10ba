"""Horizons and SEG-Y read back to the tables, the input's headers and the times at which reflectors were planted."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import segyio
from numpy.testing import assert_allclose, assert_array_equal

import stmotif_spark as stm

INLINES, CROSSLINES, SAMPLES = range(28, 10, -2), range(60, 50, -1), 80


def planted(inline, crossline):
    """The times in ms of a peak and of a weaker trough."""
    return 180 + 0.7 * inline + 0.9 * (crossline - 50), 330 - 0.6 * inline


def trace_at(inline, crossline, delay):
    first, second = (((delay + 4 * np.arange(SAMPLES) - time) / 14) ** 2 for time in planted(inline, crossline))
    noise = np.random.default_rng([inline, crossline]).normal(0, 0.3, SAMPLES)
    return 100 * (1 - 2 * first) * np.exp(-first) - 60 * (1 - 2 * second) * np.exp(-second) + noise


def write_segy(path, traces, endian="big", format=5, grid=True):
    """`traces` has each one's inline, crossline, delay and identification code."""
    spec = segyio.spec()
    spec.samples, spec.format, spec.tracecount, spec.endian = 4.0 * np.arange(SAMPLES), format, len(traces), endian
    spec.ext_headers = 1
    with segyio.create(str(path), spec) as file:
        for i, (inline, crossline, delay, code) in enumerate(traces):
            numbers = {189: inline, 193: crossline} if grid else {21: crossline}
            places = {71: -10, 181: 6_000_005 + 250 * crossline, 185: 60_000_001 + 250 * inline}
            file.header[i] = numbers | places | {29: code, 109: delay, 115: SAMPLES, 117: 4000}
            file.trace[i] = trace_at(inline, crossline, delay).astype(file.dtype)


CUBE = [(inline, crossline, 100, 1) for crossline in CROSSLINES for inline in INLINES]
# Traces with their own delays, one absent and one dead; then an exact duplicate, and an auxiliary trace.
AWKWARD = [(i, c, 100 - 4 * (c % 3), 2 if (i, c) == (20, 55) else 1) for i, c, _, _ in CUBE[1:]]
AWKWARD += [AWKWARD[30], (22, 54, 100, 6)]


def events(path, **keys):
    sweep = {"analysis": "events", "input": {"path": str(path), **keys}, "surrogates": 0, "grid": {"method": "shape"}}
    return stm.sweep(sweep, output="out", master="none")


def read_horizon(path):
    return pd.read_csv(path, sep=" ", skiprows=2, names=Path(path).read_text().splitlines()[1].split()[1:])


def assert_holds_the_ranks(results, original, copy, endian="big", numbers=((189, "inline"), (193, "crossline"))):
    members = results.members.query("rank <= 10").merge(results.series).sort_values("rank", ascending=False)
    times = results.times["label"].astype(float).to_numpy()
    by_place = dict(list(members.groupby([name for _, name in numbers])))
    with (
        segyio.open(original, ignore_geometry=True, endian=endian) as before,
        segyio.open(copy, ignore_geometry=True, endian=endian) as after,
    ):
        assert (after.text[0], dict(after.bin), after.tracecount) == (
            before.text[0],
            dict(before.bin),
            before.tracecount,
        )
        for i, header in enumerate(before.header):
            assert after.header[i].buf == header.buf
            expected, at = np.zeros(len(before.samples)), header[109] + 4 * np.arange(len(before.samples))
            rows = by_place.get(tuple(header[byte] for byte, _ in numbers), members[:0])
            for row in rows.itertuples() if header[29] == 1 else ():
                expected[np.isin(at, times[row.time : row.time + row.length])] = row.rank
            assert_array_equal(after.trace[i], expected)
        assert {1, 2} < set(np.unique(after.trace.raw[:]))


@pytest.mark.parametrize(
    ("traces", "endian", "format", "select"),
    [
        (CUBE, "big", 1, {}),
        (CUBE, "little", 3, {"inline": {"from": 14, "to": 24}, "time": {"from": 140, "to": 380}}),
        (CUBE, "little", 1, {"inline": 20}),
        (AWKWARD, "little", 5, {}),
        (AWKWARD, "big", 5, {"crossline": {"from": 52}, "time": {"from": 120}}),
    ],
    ids=["descending", "a selection", "one inline", "awkward", "a selection of awkward"],
)
def test_a_cube(traces, endian, format, select, stmotif):
    write_segy("cube.sgy", traces, endian, format)
    results = events("cube.sgy", select=select)
    stmotif("export", "out", "--output", "ranks.sgy")
    assert_holds_the_ranks(results, "cube.sgy", "ranks.sgy", endian)
    assert stm.read("ranks.sgy", mute=False).shape == stm.read("cube.sgy").shape

    stmotif("export", "out", "-n", 2, "--output", "picks.xyz")
    picks = read_horizon("picks.xyz")
    assert list(picks)[:6] == ["inline", "crossline", "x", "y", "time", "name"]
    assert_allclose(picks[["x", "y"]], [600_000.5, 6_000_000.1] + 25 * picks[["crossline", "inline"]].to_numpy(), 1e-12)
    members = results.members.merge(results.series)
    for rank in (1, 2):
        found, expected = picks[picks["name"] == f"event_{rank}"], members[members["rank"] == rank]
        assert sorted(zip(found.inline, found.crossline, strict=True)) == sorted(
            zip(expected.inline, expected.crossline, strict=True)
        )
        assert_allclose(found.time, planted(found.inline, found.crossline)[rank - 1], atol=0.35)


def test_a_line_and_one_event_of_it(stmotif):
    write_segy("line 7.sgy", [(20, cdp, 100, 1) for cdp in range(80, 50, -1)], grid=False)
    results = events("line 7.sgy")
    assert_holds_the_ranks(results, "line 7.sgy", results.export("ranks.segy"), numbers=[(21, "cdp")])
    stmotif("export", "out", "--format", "horizon", "--rank", 2, "-n", 1, "--output", "picks")
    picks = read_horizon("picks")
    assert list(picks) == ["cdp", "x", "y", "time", "name", "line"]
    assert (list(picks.cdp), set(picks.name), set(picks.line)) == (list(range(80, 50, -1)), {"event_2"}, {"line_7"})
    assert_allclose(picks.time, planted(20, 0)[1], atol=0.35)
    with segyio.open(results.export("ranks.segy", rank=2), ignore_geometry=True) as file:
        assert set(np.unique(file.trace.raw[:])) == {0, 2}
    assert "has rank 900" in stmotif("export", "out", "--rank", 900, "--output", "picks.xyz", status=2).err


def test_a_level_has_one_pick_in_a_trace_that_it_crosses_twice(tmp_path):
    values = np.full((12, 3), 50.0)
    values[2:9, 0], values[1:4, 1], values[6:9, 1] = [30, 29, 20, 29, 30, 30, 30], [33, 30, 33], [30, 10, 20]
    found = stm.events(pd.DataFrame(values, columns=["a b", "=c", "d"]), below=35, surrogates=0)
    picks = read_horizon(found.export(tmp_path / "picks.txt"))
    assert picks[["series", "time"]].to_numpy().tolist() == [[0, 4], [1, 7.167]]
    assert read_horizon(stm.events(values, below=0, surrogates=0).export(tmp_path / "picks.txt")).empty


def test_the_input_is_found_or_named(stmotif):
    Path("data").mkdir()
    write_segy("data/cube.sgy", CUBE)
    stmotif("find", "data/cube.sgy", "--surrogates", 0, "--output", "out")
    stmotif("export", "out", "--output", "first.sgy")
    in_memory = stm.events("data/cube.sgy", surrogates=0)
    shutil.move("data/cube.sgy", "data/moved.sgy")
    export = "export", "out", "--output", "second.sgy"
    assert "cube.sgy, which was not found. Name it with --input" in stmotif(*export, status=2).err
    for reason, traces in {
        "it has no crossline 51": CUBE[:-9],
        "its times differ": [(*t[:2], 0, 1) for t in CUBE],
    }.items():
        write_segy("other.sgy", traces)
        assert reason in stmotif(*export, "--input", "other.sgy", status=2).err
    assert "its values differ" in stmotif(*export, "--input", "first.sgy", status=2).err
    stmotif(*export, "--input", "data/moved.sgy")
    with pytest.raises(stm.UserError, match="input="):
        in_memory.export("third.sgy")
    in_memory.export("third.sgy", input="data/moved.sgy")
    assert Path("first.sgy").read_bytes() == Path("second.sgy").read_bytes() == Path("third.sgy").read_bytes()


@pytest.mark.parametrize("format", [1, 8], ids=["IBM floats", "bytes"])
def test_many_ranks_in_the_inputs_own_sample_format(format, stmotif):
    write_segy("cube.sgy", CUBE, format=format)
    with segyio.open("cube.sgy", "r+", ignore_geometry=True) as file:
        file.trace.raw[:] = np.random.default_rng(0).integers(1, 100, (len(CUBE), SAMPLES)).astype(file.dtype)
    results = stm.events("cube.sgy", above=90, surrogates=0)
    if format == 8:
        with pytest.raises(stm.UserError, match="cannot hold the number 300"):
            results.export("ranks.sgy", n=300, input="cube.sgy")
        return
    with segyio.open(results.export("ranks.sgy", n=300, input="cube.sgy"), ignore_geometry=True) as file:
        assert_array_equal(np.unique(file.trace.raw[:]), range(301))


def test_trace_header_extensions_and_a_trailer_are_kept(stmotif):
    header, trailer = bytearray(3600), b"((SEG: EndText))".ljust(3200)
    for byte, kind, value in (
        (3217, "H", 4000),
        (3221, "H", SAMPLES),
        (3225, "H", 5),
        (3501, "H", 512),
        (3507, "i", 1),
        (3529, "i", 1),
    ):
        struct.pack_into(f">{kind}", header, byte - 1, value)
    traces = [bytes(240) + bytes([i]) * 240 + trace_at(20, 50 + i, 100).astype(">f4").tobytes() for i in range(12)]
    Path("line.sgy").write_bytes(header + b"".join(traces) + trailer)
    results = events("line.sgy")
    content = Path(results.export("ranks.sgy")).read_bytes()
    assert content.startswith(header[:3587])
    assert content.endswith(trailer)
    written = np.frombuffer(content[3600:-3200], np.uint8).reshape(12, -1)
    assert [row[:480].tobytes() for row in written] == [trace[:480] for trace in traces]
    assert_array_equal(written[:, 480:].view(">f4").T, results.to_xarray()["mask"])


@pytest.mark.parametrize(("name", "endian"), [("f3.sgy", "big"), ("f3-lsb.sgy", "little")])
def test_f3(name, endian, shared, stmotif):
    results = events(path := shared / "data" / name)
    assert_holds_the_ranks(results, path, results.export("ranks.sgy", input=path), endian)
    picks = read_horizon(results.export("picks.xyz", rank=1))
    members = results.members.query("rank == 1").merge(results.series).sort_values("series")
    assert_allclose(picks[["inline", "crossline", "x", "y"]], members[["inline", "crossline", "x", "y"]], 1e-12)
    assert_allclose(picks.time, 4 + 4 * members.peak_time, atol=2)


def test_one_component_at_one_offset(stmotif):
    """The file has two components, each with two offsets at each place."""
    write_segy("gathers.sgy", [(*trace[:3], code) for trace in CUBE for code in (12, 12, 13, 13)])
    with segyio.open("gathers.sgy", "r+", ignore_geometry=True) as file:
        for i in range(file.tracecount):
            file.header[i] = {37: 100 + 100 * (i % 2)}
            file.trace[i] = file.trace[i] * (1 + i % 2)
    results = events("gathers.sgy", variable=["12", "13"], select={"offset": 200})
    with segyio.open(results.export("ranks.sgy", variable="13"), ignore_geometry=True) as file:
        traces = file.trace.raw[:].reshape(len(CROSSLINES), len(INLINES), 4, SAMPLES)
    assert not traces[:, :, :3].any()
    mask = results.to_xarray(variable="13")["mask"].sel(inline=list(INLINES), crossline=list(CROSSLINES))
    assert mask.any()
    assert_array_equal(traces[:, :, 3], mask.transpose("crossline", "inline", "time"))
