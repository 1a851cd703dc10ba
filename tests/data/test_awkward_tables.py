"""Tables as agencies, loggers, R and Spark write them give the same result as a clean table."""

import json
import re
import struct

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import stmotif_spark as stm
from stmotif_spark.data.source import Source
from stmotif_spark.data.tables.shapes import to_field
from stmotif_spark.data.tables.table import Table

VALUES = (np.arange(28).reshape(14, 2) * 7 % 23 + 1) * 10.0
DAYS = pd.date_range("2020-01-01", periods=14)
HOURS = pd.date_range("2020-06-15 17:00", periods=14, freq="h")
MONTHS = pd.date_range("2000-01-01", periods=14, freq="MS")
MONTH_NAMES = list(MONTHS[:12].strftime("%b"))
INDEX = np.random.default_rng(0).normal(size=(4, 12)).round(2)


@pytest.fixture
def read(tmp_path):
    def read(text, **keys):
        (tmp_path / "table.txt").write_text(text)
        return stm.read(tmp_path / "table.txt", **keys)

    return read


def rows(template, times=DAYS, values=VALUES):
    return "".join(
        template.format(t=time, a=f"{a:g}", b=f"{b:g}", i=5000 + i) + "\n"
        for i, (time, (a, b)) in enumerate(zip(times, values, strict=True))
    )


def check(data, values=VALUES, times=DAYS, series=None):
    assert_array_equal(data.values, values)
    assert list(pd.to_datetime(data.time.labels().to_pylist())) == list(times)
    assert series is None or data.space[0].labels().to_pylist() == series


def gauge(site, number, cell="{a}"):
    head = f"# a gauge\n#\nagency_cd\tsite_no\tdatetime\t{number}_00060\t{number}_00060_cd\n5s\t15s\t20d\t14n\t10s\n"
    return head + rows(f"USGS\t{site}\t{{t:%F}}\t{cell}\tA")


def test_a_gauges_number_and_flags_are_not_series(read):
    data = read(gauge("09990001", 11))
    check(data, VALUES[:, :1], series=["11_00060"])
    assert data.unit == ""


def test_gauges_with_a_header_each(read):
    check(read(gauge("0901", 11) + gauge("0902", 12, "{b}")), series=["0901", "0902"])
    for change in (("_00060", "_00010"), ("\n", "\tx\n")):
        with pytest.raises(stm.UserError, match="row 21 is a second header"):
            read(gauge("0901", 11) + gauge("0902", 12).replace(*change))


@pytest.mark.parametrize("row", [0, 5, 13])
@pytest.mark.parametrize("template", ["{t:%F},{a},{b}", "{a},{b}"])
def test_missing_words_in_any_case(read, row, template):
    values = VALUES.copy()
    values[row], values[7, 0] = (-1, -2), -3
    text = ("date,a,b\n" if "t" in template else "a,b\n") + rows(template, values=values)
    text = text.replace("-1,-2", "Ice,ICE").replace("-3,", "eqp,")
    assert_array_equal(read(text, missing=["ice", "Eqp"]).values, np.where(values < 0, np.nan, values))
    with pytest.raises(stm.UserError, match=r"is not a number.*`missing`"):
        read(text, missing="Ice")


def test_missing_words_in_a_gauge_and_a_frame(read):
    data = read(gauge("0901", 11).replace("\t10\t", "\tIce\t"), series=["11_00060"], missing="Ice")
    assert_array_equal(data.values[:, 0], [np.nan, *VALUES[1:, 0]])
    assert_array_equal(stm.read(pd.DataFrame({"a": [1, "M", 3]}), missing="m").values[:, 0], [1, np.nan, 3])


@pytest.mark.parametrize(
    ("units", "processing", "unit"),
    [('"Deg C","Deg C"', '"Avg","Avg"', "Deg C"), ('"",""', '"Smp","Smp"', ""), ('"mV",""', '"Avg","Tot"', "")],
)
def test_a_loggers_four_header_rows(read, units, processing, unit):
    head = f'"TOA5","Plot","CR1000","1","Std"\n"TIMESTAMP","RECORD","T","U"\n"TS","RN",{units}\n"","",{processing}\n'
    data = read(head + rows('"{t}",{i},{a},{b}', HOURS))
    check(data, times=HOURS, series=["T", "U"])
    assert data.unit == unit


@pytest.mark.parametrize(
    "text",
    [
        "STATIONS_ID;MESS_DATUM;QN_9;a;b;eor\n" + rows("   44;{t:%Y%m%d%H};3;{a};{b};eor", HOURS),
        "stamp,lat,lon,a,b\n" + rows("{t:%Y%m%d%H%M},47.5,8.5,{a},{b}", HOURS),
        "date,a,b\n" + rows("{t:%Y%m%d%H},{a},{b}", HOURS).replace("2020061600", "2020061524"),
        "Date,Time,a,b\n" + rows("{t:%d/%m/%Y,%H:%M},{a},{b}", HOURS).replace("16/06/2020,00", "15/06/2020,24"),
        "time,a,b\n" + rows("{t:%FT%T},{a},{b}", HOURS).replace("16T00", "15T24"),
        "Date,Hour,a,b\n" + rows("{t:%F,%H},{a},{b}", HOURS).replace("16,00", "15,24"),
        "Date,Time,a,b\n" + rows("{t:%Y%m%d,%H%M},{a},{b}", HOURS),
        "Date,Time,a,b\n" + rows("{t:%Y%m%d,%H:%M},{a},{b}", HOURS),
        "Time,Date,a,b\n" + rows("{t:%I:%M %p,%m/%d/%Y},{a},{b}", HOURS),
        "time,a,b\n" + rows("{t},{a},{b}", HOURS).replace("\n2020-06-16 00", "\n# restart\ntime,a,b\n2020-06-16 00"),
        "time,a,b\n" + rows("{t},{a},{b}", HOURS) + "\nSource: a survey, unchecked, partly, estimated\n",
        "time,a,b\n" + rows("{t},{a},{b}", HOURS) + "Provisional data,,\n",
        '"time\n(local)",a,b,remark\n' + rows('{t},{a},{b},"wet,\nwindy"', HOURS),
    ],
    ids=range(13),
)
def test_hourly_tables(read, text):
    check(read(text), times=HOURS, series=["a", "b"])


def test_a_spreadsheet_error_is_not_a_comment(read):
    assert_array_equal(read("a,b\n1,2\n#N/A,3\n4,x\n7,1\n", missing="x").values[:, 0], [1, np.nan, 4, 7])
    with pytest.raises(stm.UserError, match="row 3, column 'a': '#DIV/0!'"):
        read("a,b\n1,2\n#DIV/0!,3\n4,5\n7,1\n")


def test_a_long_table_without_a_header(read):
    check(read(rows("X1,{t:%Y%m%d},PRCP,{a},,,7,0700\nX2,{t:%Y%m%d},PRCP,{b},,,7,0700")), series=["X1", "X2"])
    check(read(rows("X1,{t:%Y%m%d},PRCP,{a},,,7,0700")), VALUES[:, :1], series=["X1"])


def test_numbered_stations_in_a_long_table(read):
    text = "STATIONS_ID;MESS_DATUM;TT\n" + rows("44;{t:%Y%m%d};{a}") + rows("73;{t:%Y%m%d};{b}")
    check(read(text), series=["44", "73"])


@pytest.mark.parametrize("header", ["time,station,rain", "day,gauge,rain"])
@pytest.mark.parametrize("units", [",,mm", "-,-,mm", "UTC,,mm", "(date),(name),(mm)", "yyyy-mm-dd,,[mm]", "\n,,mm"])
def test_a_units_row_under_a_long_header(read, header, units):
    data = read(f"{header}\n{units}\n" + rows("{t:%F},A,{a}\n{t:%F},B,{b}"), columns={"value": "rain"})
    check(data, series=["A", "B"])
    assert data.unit == "mm"


@pytest.mark.parametrize(("names", "unit"), [("a (m/s),b [m/s]", "m/s"), ("a (m),b (K)", ""), ("a (CH),b (CH)", "")])
def test_units_in_column_names(read, names, unit):
    assert read(f"date,{names}\n" + rows("{t:%F},{a},{b}")).unit == unit


@pytest.mark.parametrize(("columns", "names"), [(["Lat", "lon"], ["latitude", "longitude"]), (["x", "y"], ["x", "y"])])
def test_the_coordinates_of_a_long_table(columns, names):
    frame = pd.DataFrame({"time": DAYS.repeat(2), "station": [9, 4] * 14, "rain": VALUES.ravel()})
    frame[columns] = [[50, 8], [51, 7]] * 14
    coordinates = to_field(Table.from_frame(frame), Source()).coordinates
    assert {name: list(values) for name, values in coordinates.items()} == {names[0]: [51, 50], names[1]: [7, 8]}
    frame.loc[3, columns[0]] = 52
    assert not stm.read(frame, columns={"value": "rain"}).coordinates


@pytest.mark.parametrize("name", ["station", "who"])
@pytest.mark.parametrize("minutes", [26, -7])
def test_stations_that_report_at_different_minutes(read, name, minutes):
    late = HOURS + pd.Timedelta(minutes=minutes)
    data = read(f"time,{name},value\n" + rows("{t},A,{a}", HOURS) + rows("{t},B,{b}", late))
    check(data, times=HOURS, series=["A", "B"])
    assert any("do not share their times" in note for note in data.notes)


def test_stations_that_report_on_different_days(read):
    weeks = pd.date_range("2020-01-01", periods=14, freq="7D")
    with pytest.raises(stm.UserError, match="stations each report every 7 days"):
        read("time,station,value\n" + rows("{t},A,{a}", weeks) + rows("{t},B,{b}", weeks + pd.Timedelta(days=3)))


@pytest.mark.parametrize("separator", ["\t", " "])
def test_zone_abbreviations_across_a_clock_change(read, separator):
    times = pd.date_range("2019-11-03 03:00", periods=14, freq="30min", tz="UTC").tz_convert("America/New_York")
    header = "datetime\ttz_cd\ta\tb\n" if separator == "\t" else "datetime\ta\tb\n"
    text = header + rows(f"{{t:%F %H:%M{separator}%Z}}\t{{a}}\t{{b}}", times)
    assert_array_equal(read(text).values, VALUES)
    assert read(text).time.labels().to_pylist() == list(map(str, times))
    with pytest.raises(stm.UserError, match="offset of 'XYZ' is not known"):
        read(text.replace("EDT", "XYZ"))


def test_numeric_ids_are_a_header(read):
    assert read("773869,767541\n" + rows("{a},{b}")).space[0].labels().to_pylist() == ["773869", "767541"]
    with pytest.raises(stm.UserError, match="Set `header`"):
        read("3804,3809\n" + rows("{a},{b}"))


def index_rows(separator, annual=False):
    table = np.column_stack([INDEX, INDEX.mean(axis=1).round(2)]) if annual else INDEX
    return "".join(separator.join(map(str, [2000 + i, *row])) + "\n" for i, row in enumerate(table))


@pytest.mark.parametrize(
    "text",
    [
        " 2000 2003\n" + index_rows("  "),
        "2000 2003\n" + index_rows(" ") + " -99.9\n An index, version 2\n 1981-2010, base\n see a; b\n more\n",
        index_rows(" ", annual=True),
        f"An index\n\n{' '.join(MONTH_NAMES)}\n" + index_rows(" "),
        f"Year,{','.join(MONTH_NAMES).upper()},Annual\n" + index_rows(",", annual=True),
        "Jahr;Jan;Feb;Mär;Apr;Mai;Jun;Jul;Aug;Sep;Okt;Nov;Dez\n" + index_rows(";").replace(".", ","),
        "year,1,2,3,4,5,6,7,8,9,10,11,12\n" + index_rows(","),
    ],
    ids=range(7),
)
def test_a_climate_index(read, text):
    check(read(text), INDEX.reshape(-1, 1), pd.date_range("2000-01", periods=48, freq="MS"))


@pytest.mark.parametrize("last", ["2004 0.5\n", "2004 0.5" + "-999.9" * 11 + "\n -999.9\n"])
def test_an_index_whose_last_year_is_incomplete(read, last):
    assert_array_equal(read(index_rows(" ") + last).values[48:, 0], [0.5] + [np.nan] * 11)


def test_what_is_and_is_not_an_index(read):
    frame = pd.DataFrame(INDEX, pd.Index(range(2000, 2004), name="year"), MONTH_NAMES)
    assert_array_equal(stm.read(frame).values[:, 0], INDEX.ravel())
    assert read(frame.to_csv(), columns={"time": "year"}).shape == (4, 12)
    assert read(frame.set_axis(list("abcdefghijkl"), axis=1).to_csv()).shape == (4, 12)
    with pytest.raises(stm.UserError, match="row 2, column 'Jan': 'oops'"):
        read(frame.to_csv().replace(f"2000,{INDEX[0, 0]}", "2000,oops"))
    with pytest.raises(stm.UserError, match="a row spans two years"):
        read(frame[MONTH_NAMES[9:] + MONTH_NAMES[:9]].to_csv())


@pytest.mark.parametrize("key", ["station", "date", "batch"])
def test_a_folder_of_parquet_parts(tmp_path, key):
    frame = pd.DataFrame({"date": DAYS.strftime("%F").repeat(2), "station": ["007", "012"] * 14, "v": VALUES.ravel()})
    if key == "batch":
        frame = pd.DataFrame(VALUES, columns=["007", "012"]).assign(date=DAYS, batch=np.arange(14) // 5)
    for value, part in frame.groupby(key):
        (folder := tmp_path / f"{key}={value}").mkdir()
        part.drop(columns=key).to_parquet(folder / "part-00000.snappy.parquet", index=False)
        (folder / ".part-00000.snappy.parquet.crc").write_bytes(b"crc")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "_temporary").mkdir()
    (tmp_path / "_temporary/part-1.parquet").touch()
    check(stm.read(tmp_path), series=["007", "012"])


def test_parts_are_in_numeric_order_and_may_add_columns(tmp_path):
    pd.DataFrame({"a": [1, 2]}).to_parquet(tmp_path / "part.2.parquet")
    pd.DataFrame({"a": [3.5], "b": [4]}).to_parquet(tmp_path / "part.10.parquet")
    assert_array_equal(stm.read(tmp_path).values, [[1, np.nan], [2, np.nan], [3.5, 4]])


def r_object(value, **attributes):
    """Serialize numbers, a list of strings or a tuple of serialized objects in R's XDR format."""

    def string(text):
        return struct.pack(">ii", 0x40009, len(text)) + text.encode()

    if isinstance(value, tuple):
        kind, items = 19, value
    elif isinstance(value[0], str):
        kind, items = 16, list(map(string, value))
    else:
        kind = 13 if isinstance(value[0], int) else 14
        items = [struct.pack(">i" if kind == 13 else ">d", number) for number in value]
    pairs = [
        struct.pack(">ii", 0x402, 1) + string(name.strip("_")) + (item if isinstance(item, bytes) else r_object(item))
        for name, item in attributes.items()
    ]
    flags = kind | 0x100 * ("class_" in attributes) | 0x200 * bool(attributes)
    return b"".join([struct.pack(">ii", flags, len(items)), *items, *pairs, struct.pack(">i", 254) * bool(pairs)])


@pytest.fixture
def read_rds(tmp_path):
    def read_rds(content, **keys):
        (tmp_path / "a.rds").write_bytes(b"X\n" + struct.pack(">iii", 2, 0x40000, 0x20300) + content)
        return stm.read(tmp_path / "a.rds", **keys)

    return read_rds


def r_matrix(**attributes):
    return r_object(VALUES.T.ravel(), dim=[14, 2], **attributes)


def seconds(times):
    return [time.timestamp() for time in times]


@pytest.mark.parametrize(("zone", "is_saved"), [("Europe/Paris", True), ("Asia/Tokyo", False), ("America/Lima", False)])
def test_local_months_in_r(read_rds, zone, is_saved):
    dates = r_object(seconds(MONTHS.tz_localize(zone)), class_=["POSIXct", "POSIXt"], tzone=[zone * is_saved])
    attributes = {"names": ["date", "a", "b"], "class_": ["data.frame"], "row.names": list(range(1, 15))}
    frame = r_object((dates, *map(r_object, VALUES.T)), **attributes)
    check(read_rds(frame, select={"time": 2000}), VALUES[:12], MONTHS[:12])


def test_r_time_series(read_rds):
    names = r_object((struct.pack(">i", 254), r_object(["A", "B"])))
    monthly = {"tsp": [2000.0, 2000 + 13 / 12, 12.0], "class_": ["mts", "ts", "matrix"]}
    check(read_rds(r_matrix(**monthly)), times=MONTHS)
    check(read_rds(r_matrix(dimnames=names, **monthly)), times=MONTHS, series=["A", "B"])
    months = r_object(2000 + np.arange(14) / 12, class_=["yearmon"])
    check(read_rds(r_matrix(index=months, class_=["zoo"])), times=MONTHS)
    days = r_object([10957.0 + day + 13 * (day > 6) for day in range(14)], class_=["Date"])
    data = read_rds(r_matrix(index=days, class_=["zoo"]))
    assert_array_equal(data.values, np.insert(VALUES, [7] * 13, np.nan, axis=0))
    assert str(data.time.labels()[-1]) == "2000-01-27"
    index = r_object(seconds(DAYS.tz_localize("Asia/Tokyo")), tzone=["Asia/Tokyo"], tclass=["POSIXct", "POSIXt"])
    check(read_rds(r_matrix(index=index, dimnames=names, class_=["xts", "zoo"])), series=["A", "B"])


def test_a_weak_reference_is_named(read_rds):
    with pytest.raises(stm.UserError, match=r"weak reference.*write\.csv\(x, 'data.csv'\)\.$"):
        read_rds(r_matrix(cache=struct.pack(">i", 23)))


def test_the_awkward_files(shared):
    cases = json.loads((shared / "awkward/right.json").read_text())
    for case in (case for case in cases if case["file"].endswith((".csv", ".txt", ".dat", ".rds"))):
        try:
            data = stm.read(shared / "awkward" / case["file"], **case.get("keys", {}))
        except stm.UserError as error:
            refusal = str(error).removeprefix(case["file"])
            assert re.search(case["or_refusal"], refusal)
            assert "damaged" not in refusal
            continue
        found = [list(data.shape), np.nansum(data.values), np.isnan(data.values).sum(), np.nansum(data.values[:, 0])]
        assert found == [case[key] for key in ("shape", "sum", "missing", "first_series")], case["file"]
        assert str(data.time.labels()[-1]).startswith(case.get("last_time", ""))


def test_a_real_index_and_real_sensors(shared):
    index = stm.read(shared / "data/pacific/meiv2.data", missing=-999, select={"time": {"from": 1991, "to": 2021}})
    assert (index.shape, index.values.sum()) == ((372, 1), pytest.approx(-38.18))
    roads = stm.read(shared / "data/roads/los_speed.csv", time_start="2012-03-01", time_step="5min")
    assert (roads.shape, str(roads.time.labels()[-1])) == ((2016, 207), "2012-03-07 23:55:00")
