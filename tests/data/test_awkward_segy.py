"""SEG-Y files with unusual layouts, headers and geometry give the right traces, or a refusal that names the cause."""

import struct

import numpy as np
import pytest
import segyio
from numpy.testing import assert_array_equal

import stmotif_spark as stm

TRACES = np.random.default_rng(0).integers(1, 200, (12, 20)).astype(float)
CUBE = TRACES.T.reshape(20, 3, 4)
GRID = [{189: 10 + i // 4, 193: 50 + i % 4} for i in range(12)]
SHORT_FIELDS = (29, 71, 109, 115, 117, 203, 215, 3217, 3221, 3225, 3501, 3505)


@pytest.fixture(params=[">", "<"])
def read(request, tmp_path):
    """Writes a file in each byte order, with header fields given by their bytes, and reads it."""
    order = request.param

    def pack(size, fields):
        header = bytearray(size)
        for byte, value in fields.items():
            kind = "d" if byte == 3273 else "i" if byte not in SHORT_FIELDS else "h" if value < 0 else "H"
            struct.pack_into(order + kind, header, byte - 1, value)
        return bytes(header)

    def write_and_read(headers=({},) * 12, binary=(), traces=TRACES, text=b"", extra=b"", end=b"", kind="f4", **keys):
        content = pack(3600, {3217: 2000, 3221: 20, 3225: 5} | dict(binary)) + text
        for i, (header, trace) in enumerate(zip(headers, traces, strict=False)):
            content += pack(240, {21: 101 + i, 29: 1, 115: len(trace), 117: 2000} | header)
            content += extra + trace.astype(order + kind).tobytes()
        (tmp_path / "a.sgy").write_bytes(content + end)
        return stm.read(tmp_path / "a.sgy", **keys)

    return write_and_read


END_TEXT = "((SEG: EndText))".ljust(3200)
LAYOUTS = {
    "extended text of unknown length": {"binary": {3505: -1}, "text": END_TEXT.encode()},
    "the same in EBCDIC": {"binary": {3505: -1}, "text": (" " * 3200 + END_TEXT).encode("cp037")},
    "counted extended text": {"binary": {3505: 2}, "text": b" " * 6400},
    "unassigned bytes": {"binary": {3269: 777, 3501: 4096, 3507: 3}},
    "a false count of extended text": {"binary": {3505: 1}},
    "trace header extensions": {"binary": {3501: 512, 3507: 2}, "extra": bytes(480)},
    "a trailer": {"binary": {3501: 512, 3529: 1}, "end": END_TEXT.encode()},
    "an extended count and interval": {"binary": {3501: 512, 3221: 0, 3269: 20, 3217: 0, 3273: 2000.0}},
    "samples only in traces": {"binary": {3221: 0}},
    "a wrong count that fits the size": {"binary": {3221: 60}},
    "the interval only in traces": {"binary": {3217: 0}},
    "doubles": {"binary": {3225: 6}, "kind": "f8"},
    "unsigned bytes": {"binary": {3225: 16}, "kind": "u1"},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(read, name):
    data = read(**LAYOUTS[name])
    assert_array_equal(data.values, TRACES.T)
    assert (data.time.array[-1], data.time.unit, data.space[0].array[-1]) == (38, "ms", 112)


def test_unnormalised_ibm_floats(read):
    words = (0x44000000 + 256 * TRACES.astype(int)) | 0x80000000
    assert_array_equal(read(binary={3225: 1}, traces=words, kind="u4").values, -TRACES.T)


def test_ibm_floats_agree_with_segyio(tmp_path):
    values = np.random.default_rng(0).standard_normal((3, 4, 50)) * 10.0 ** np.arange(-25, 25)
    segyio.tools.from_array(str(tmp_path / "a.sgy"), values.astype("f4"), format=1)
    assert_array_equal(stm.read(tmp_path / "a.sgy").values, segyio.tools.cube(tmp_path / "a.sgy").transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("binary", "trace", "last", "unit", "is_noted"),
    [(40_000, 40_000, 760, "ms", False), (0, 0, 19, "", True), (2000, 1000, 38, "ms", True)],
)
def test_intervals(read, binary, trace, last, unit, is_noted):
    data = read([{117: trace}] * 12, {3217: binary})
    assert (data.time.array[-1], data.time.unit, "interval" in str(data.notes)) == (last, unit, is_noted)


@pytest.mark.parametrize("late", [{109: 10}, {109: 100, 215: -10}])
def test_delays(read, late):
    expected = np.full((25, 6), np.nan)
    expected[:20, :3], expected[5:, 3:] = TRACES[:3].T, TRACES[3:6].T
    headers = [{}] * 3 + [late] * 3
    assert_array_equal(read(headers, {3225: 3}, kind="i2", mute=False).values, expected)
    for first, last in ((0, 2), (3, 21), (22, 24)):
        part = read(headers, select={"time": slice(2 * first, 2 * last)})
        assert_array_equal(part.values, expected[first : last + 1])


@pytest.mark.parametrize("code", [4, 6, 20])
def test_auxiliary_traces_are_left_out(read, code):
    assert_array_equal(read([{29: code, 117: 500}] + [{}] * 11).values, TRACES[1:].T)


def test_components_are_chosen(read):
    assert_array_equal(read([{21: i // 3, 29: 12 + i % 3} for i in range(12)], variable="13").values, TRACES[1::3].T)


@pytest.mark.parametrize("extra", [[GRID[11]], [{21: 0, 29: 2}] * 2, [GRID[3] | {29: 2}]])
def test_duplicates_and_padding_do_not_undo_a_cube(read, extra):
    assert_array_equal(read(GRID + extra, traces=TRACES[[*range(12), 11, 11]]).values, CUBE)


@pytest.mark.parametrize(("slow", "fast", "names"), [(21, 37, "cdp offset"), (9, 13, "record channel")])
def test_gathers(read, slow, fast, names):
    data = read([{21: 0, slow: 1 + i // 4, fast: 100 * (i % 4)} for i in range(12)])
    assert_array_equal(data.values, CUBE)
    assert [axis.name for axis in data.space] == names.split()


@pytest.mark.parametrize("path", [lambda i: (i, i), lambda i: (i // 2, (i + 1) // 2), lambda i: (abs(i - 6), -i)])
def test_a_path_through_a_cube_is_a_line(read, path):
    data = read([{189: 10 + path(i)[0], 193: 50 + path(i)[1]} for i in range(12)])
    assert_array_equal(data.values, TRACES.T)
    assert {name: values[3] for name, values in data.coordinates.items()} == {
        "inline": 10 + path(3)[0],
        "crossline": 50 + path(3)[1],
    }


@pytest.mark.parametrize(
    ("cdps", "positions"),
    [
        ([14, 15, 16, 1, 2, 3], [13, 14, 15, 0, 1, 2]),
        ([2, 4, 6, 200, 202, 204], [0, 1, 2, 99, 100, 101]),
        ([9, 8, 7, 3, 2, 1], [0, 1, 2, 6, 7, 8]),
        ([100, 112, 125, 137, 150, 162], [0, 1, 2, 3, 4, 5]),
        ([1, 2, 3, 10**8, 10**8 + 1, 10**8 + 2], [0, 1, 2, 4, 5, 6]),
    ],
)
def test_gaps_in_a_line(read, cdps, positions):
    expected = np.full((20, max(positions) + 1), np.nan)
    expected[:, positions] = TRACES[:6].T
    assert_array_equal(read([{21: cdp} for cdp in cdps]).values, expected)


def test_numbers_and_coordinates_at_other_bytes(read):
    headers = [{221: 10 + i // 4, 225: 50 + i % 4, 73: 1005 + i, 185: 7, 71: -10, 203: 6} for i in range(12)]
    assert "`inline_byte: 221` and `crossline_byte: 225`" in str(read(headers).notes)
    data = read(headers, {3501: 256}, inline_byte=221, crossline_byte=225, x_byte=73)
    assert_array_equal(data.values, CUBE)
    assert ({name: values[1] for name, values in data.coordinates.items()}, data.unit) == (
        {"x": 100.6, "y": 0.7},
        "m/s",
    )


REFUSALS = {
    "repeat an inline and crossline": {"headers": GRID[:11] + GRID[:1]},
    "gathers": {"headers": [{21: 1 + i // 4, 37: i * i} for i in range(12)]},
    "sample intervals": {"headers": [{117: 1000}, {}]},
    "delay": {"headers": [{109: 3}, {}]},
    "fixed trace length": {"traces": [TRACES[0], TRACES[1, :15], np.ones(25)]},
    "24-bit": {"binary": {3225: 7}},
    "EndText": {"binary": {3505: -1}, "text": b" " * 3200},
    "component": {"headers": [{29: 12}, {29: 13}]},
    "inline_byte": {"inline_byte": 221},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals(read, cause):
    with pytest.raises(stm.UserError, match=cause) as refusal:
        read(**REFUSALS[cause])
    assert "damaged" not in str(refusal.value)
