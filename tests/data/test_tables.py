"""Tables are read correctly in the many layouts and notations in which people save them."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import stmotif_spark as stm

DATES = pd.date_range("2020-01-05", periods=20, name="date")
CLEAN = pd.DataFrame(np.random.default_rng(0).integers(-400, 400, (20, 3)) / 4, DATES, ["Zürich", "São Paulo", "3804"])
CLEAN.iloc[4, 1] = np.nan


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("tables") / "table.CSV"

    def read(text, encoding="utf-8", **keys):
        file.write_bytes(text.encode(encoding))
        return stm.read(file, **keys)

    return read


@settings(max_examples=250)
@given(
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([0, 1, 2]),
    missing=st.sampled_from(["", "NA", "NaN", "n/a", "#N/A", "-"]),
    dates=st.sampled_from(
        [
            "%Y-%m-%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y%m%d",
            "%Y/%m/%d 00:00",
            "%m/%d/%y",
            "%Y-%m-%dT00:00:00Z",
        ]
    ),
    title=st.sampled_from(
        [
            "",
            "Rain, by station\n\n",
            "Rain{0}{0}{0}\n{0}{0}{0}\n",
            "# made in 2020\n# by hand\n",
            "sep={0}\n",
            "Units{0}mm\n",
        ]
    ),
    name=st.sampled_from(["date", "DATE", "Datum", " Time "]),
    gap=st.sampled_from(["", "\n", "{0}{0}{0}\n", "  \n"]),
    pad=st.booleans(),
    backwards=st.booleans(),
)
def test_any_spelling_gives_the_clean_dataset(
    read, marks, encoding, newline, quoting, missing, dates, title, name, gap, pad, backwards
):
    table = CLEAN[::-1] if backwards else CLEAN
    options = {"sep": marks[0], "decimal": marks[1], "quoting": quoting, "na_rep": missing, "date_format": dates}
    lines = table.to_csv(index_label=name, **options).splitlines(keepends=True)
    if pad and '"' not in "".join(lines):
        lines = [line.replace(marks[0], f" {marks[0]} ") for line in lines]
    text = "".join([title, *lines[:9], gap, *lines[9:], gap]).format(marks[0])
    assert read(text.replace("\n", newline), encoding).fingerprint == stm.read(CLEAN).fingerprint


@pytest.mark.parametrize(
    ("text", "keys", "values"),
    [
        ("a b\n 1.5  2\n\n3 NA\n", {}, [[1.5, 2], [3, np.nan]]),
        ('"a" "b"\n"1" 5 6\n"2" 7 9\n', {}, [[5, 6], [7, 9]]),
        ("# a b\n1.5 2\n3 4\n", {"series": "B"}, [[2], [4]]),
        ("a,b,\n1,2,\n3,5,\n", {}, [[1, 2], [3, 5]]),
        ("time,a,b\n(s),(mm),(mm)\n0,1,2\n1,3,4\n3,5,6\n", {}, [[1, 2], [3, 4], [np.nan] * 2, [5, 6]]),
        ("a;b\n1.234,5;2\n−3,25;4\n", {}, [[1234.5, 2], [-3.25, 4]]),
        ('a,b\n"1,234.5",2\n"2,000",4\n', {}, [[1234.5, 2], [2000, 4]]),
        ("a;b\n1,234;2\n", {"decimal": ","}, [[1.234, 2]]),
        ("x\n1,5\n2,25\n", {"separator": ";"}, [[1.5], [2.25]]),
        ("a,b\n1,2\nNA,NA\n3,4\n", {}, [[1, 2], [np.nan] * 2, [3, 4]]),
        ("a,b\n1,2\n,\n3,4\n", {"empty_rows": "skip"}, [[1, 2], [3, 4]]),
        ("a,b\n1,2\n,\n3,4\n", {"empty_rows": "missing"}, [[1, 2], [np.nan] * 2, [3, 4]]),
        ("date,a\n01/02/2020,1\n01/04/2020,2\n01/01/2020,3\n", {"dates": "day-first"}, [[3], [1], [np.nan], [2]]),
        ("month,a\nJan-82,1\nFeb-82,2\nApr-82,3\n", {}, [[1], [2], [np.nan], [3]]),
        ("date,a\n2020-01-31,1\n2020-02-29,2\n2020-04-30,3\n", {}, [[1], [2], [np.nan], [3]]),
        ("date,time,a\n2020-01-01,23:00,1\n2020-01-02,00:00,2\n2020-01-02,02:00,3\n", {}, [[1], [2], [np.nan], [3]]),
        ("t,a\n2020-03-29T01:00+01:00,1\n2020-03-29T03:00+02:00,2\n2020-03-29T04:00+02:00,3\n", {}, [[1], [2], [3]]),
        ("Year,Month,a\n1999,12,1\n2000,1,2\n", {"columns": {"time": ["year", "month"]}}, [[1], [2]]),
        ("date,season,a\n2020-01-01,wet,1\n2020-01-02,dry,2\n", {}, [[1], [2]]),
        ("name,2001,2002,2004\nx,1,2,3\ny,4,5,6\n", {"time_axis": 1}, [[1, 4], [2, 5], [np.nan] * 2, [3, 6]]),
        ("101,205,309\n1.5,2.5,3.5\n", {"header": True}, [[1.5, 2.5, 3.5]]),
        ("time,id,v\n1,b,2\n2,a,3\n2,b,4\n3,a,5\n3,b,6\n", {}, [[np.nan, 2], [3, 4], [5, 6]]),
        (
            "d,id,v,w\n1,10,1,0\n1,9,2,0\n2,9,3,0\n",
            {"columns": {"time": "D", "series": "id", "value": "v"}},
            [[2, 1], [3, np.nan]],
        ),
        ("time,id,v,note\n1,Bern,1,ok\n1,Chur,2,ok\n2,BERN.,3,ok\n2, Chur,4,ok\n", {}, [[1, 2], [3, 4]]),
        ("time,id,v\n1,a,1\n1,A,2\n2,a,3\n2,A,4\n", {}, [[1, 2], [3, 4]]),
        ("date,KS,MO\n2020-01-01,1,2\n2020-01-02,3,4\n", {}, [[1, 2], [3, 4]]),
        ("KS,MO\n1,9\n3,4\n", {}, [[1, 9], [3, 4]]),
        ("time,a\n11:00 AM,1\n12:00 PM,2\n2:00 PM,3\n", {}, [[1], [2], [np.nan], [3]]),
        ("month,a\nJan-20,1\nJan-30,2\nJan-40,3\n", {}, [[1], [2], [3]]),
        ("time,a\n2000365,0\n2000366,1\n2001001,2\n2001002,3\n", {}, [[0], [1], [2], [3]]),
        ("time,a\n2000.11,0\n2000.12,1\n2001.01,2\n2001.02,3\n", {}, [[0], [1], [2], [3]]),
        ("date,h,a\n2020-01-01,23,1\n2020-01-02,0,2\n", {"columns": {"time": ["date", "h"]}}, [[1], [2]]),
        ("y,d,a\n2019,365,1\n2020,1,2\n2020,3,3\n", {"columns": {"time": ["y", "d"]}}, [[1], [2], [np.nan], [3]]),
        ("t;a\n1;998\n2;1.002\n", {"decimal": ","}, [[998], [1002]]),
        ("time,x,y,v\n1,0,0,1\n1,0,1,2\n1,1,0,3\n", {"columns": {"series": ["x", "y"]}}, [[[1, 2], [3, np.nan]]]),
    ],
)
def test_forms(read, text, keys, values):
    assert_array_equal(read(text, **keys).values, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n\ndate,a,b\n2020-01-01,1,2\n\n2020-01-02,3,oops\n2020-01-03,5,6\n",
            "row 6, column 'b': 'oops' is not a number",
        ),
        ("date,id,v\n2020-01-01,a,oops\n2020-01-01,b,1\n2020-01-02,a,2\n2020-01-02,b,3\n", "row 2, column 'v'"),
        ("date,a\n21-01-20,1\n21-01-21,2\n21-02-01,3\n21-02-02,3\n", "no four-digit year"),
        ("time,a\n23:00,1\n23:30,2\n00:00,3\n", "may pass midnight"),
        ("t;a\n1;998\n2;1.002\n", "Set `decimal`"),
        ("id,2020-01-01,2020-02-01,2020-03-01\nx,1,2,3\ny,4,5,6\n", "Set `time_axis` to 1"),
        ("a,b\noops,2\n3,4\n5,6\n7,8\n", "row 2, column 'a': 'oops' is not a number"),
        ("1 2\n3 oops\n5 6\n7 8\n9 1\n", "row 2, column 2: 'oops' is not a number"),
        ("date,a,b\n2020-01-01,1,2 mm\n2020-01-02,3,4 mm\n", "row 2, column 'b': '2 mm' is not a number"),
        ("date,a\n2020-01-01,1\n2020-01-02,2\n2020-01-03,2\nTotal,3\n", "row 5, column 'date': 'Total' is not a time"),
        ("date,a\n2020-02-28,1\n2020-02-30,2\n", "row 3, column 'date': '2020-02-30' is not a time"),
        ("date,a\n01/02/2020,1\n01/03/2020,2\n", "Set `dates` to day-first or month-first"),
        ("date,a\n2020-01-01,1\n2020-01-02,2\n2020-01-02,3\n", "repeats 2020-01-02"),
        ("date,a\n2020-01-01,1\n2020-01-02,2\n2200-01-03,3\n", "jumps from 2020-01-02 to 2200-01-03"),
        ("year,month,day,a\n2020,1,1,5\n2020,1,2,6\n", "`columns: {time: [year, month, day]}`"),
        ("depth,a\n" + "".join(f"{i},{i * i % 7}\n" for i in range(9)), "`columns: {time: depth}`"),
        ("time,id,v,w\n1,a,1,2\n1,b,3,4\n", "`columns: {value: …}` to one of: v, w"),
        ("time,id,v\n1,a,1\n1,a,2\n1,b,3\n", "repeats 1 for a (row 3)"),
        ("a;b\n1,234;2\n", "Set `decimal`"),
        ("x\n1,5\n2,25\n3,5\n", "may be one number or two"),
        ("a,b\n1,2\n,\n3,4\n", "Set `empty_rows`"),
        ("101,205,309\n1.5,2.5,3.5\n", "Set `header`"),
        ("a,a\n1,2\n", "more than one column is called 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 has 3 cells where the others have 2"),
        ("1 2 3\n4 5\n6 7 9\n8 9 1\n", "row 2 has 2 cells where the others have 3"),
        ("a,b\n", "no column of numbers"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, message):
    with pytest.raises(stm.UserError, match=re.escape(message)):
        read(text)


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Tokyo"])
def test_months_are_those_of_the_local_calendar(zone, read):
    frame = pd.DataFrame({"a": np.arange(24.0)}, pd.date_range("2001-01-01", periods=24, freq="MS", tz=zone))
    for data in (stm.read(frame), read(frame.to_csv())):
        assert list(data.calendar.month) == list(range(12)) * 2


def test_a_spreadsheet_with_a_title_and_a_margin(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="rain", startrow=3, startcol=1)
        book.sheets["rain"]["B1"] = "Rain by station"
        CLEAN.to_excel(book, sheet_name="other")
    with pytest.raises(stm.UserError, match="Set `variable` to one of: rain, other"):
        stm.read(tmp_path / "a.xlsx")
    assert stm.read(tmp_path / "a.xlsx", variable="Rain").fingerprint == stm.read(CLEAN).fingerprint


def test_frames_and_parquet_of_any_layout(tmp_path):
    long = CLEAN.rename_axis(columns="station").stack().rename("rain")
    CLEAN.to_parquet(tmp_path / "wide.parquet")
    for form in (
        CLEAN.reset_index(),
        CLEAN.to_period(),
        CLEAN.tz_localize("UTC"),
        CLEAN.astype("Float64"),
        long,
        long.reset_index(),
        tmp_path / "wide.parquet",
    ):
        assert stm.read(form).fingerprint == stm.read(CLEAN).fingerprint
    part = stm.read(tmp_path / "wide.parquet", series=[3804, "zürich"], select={"time": {"from": "2020-01-20"}})
    assert_array_equal(part.values, CLEAN.iloc[15:, [2, 0]])


def test_stations_are_ordered_along_the_ground_across_the_date_line(tmp_path):
    names, longitudes = ["007", "b", "c", "d", "e", "f"], [170, -179, 178, -170, 174, 0]
    pd.DataFrame({"Name": names, "LAT": 10, "Lon": longitudes})[::-1].to_csv(
        tmp_path / "places.csv", sep=";", index=False
    )
    frame = pd.DataFrame(np.arange(6.0)[None].repeat(3, axis=0), columns=names).assign(f=np.nan)
    data = stm.read(frame, stations=tmp_path / "places.csv")
    assert list(data.values[0]) in ([0, 4, 2, 1, 3], [3, 1, 2, 4, 0])
    assert list(data.series_table()["longitude"].to_numpy()) == [longitudes[int(i)] for i in data.values[0]]
    with pytest.raises(stm.UserError, match="exactly one row for each of: g"):
        stm.read(frame.assign(g=1), stations=tmp_path / "places.csv")


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_nearly_the_shortest(seed, tmp_path):
    points = np.random.default_rng(seed).random((8, 2))
    pd.DataFrame(points, columns=["x", "y"]).to_csv(tmp_path / "places.csv", index=False)
    order = stm.read(np.arange(8.0)[None], stations=tmp_path / "places.csv").values[0].astype(int)
    lengths = np.linalg.norm(np.diff(points[[order, *permutations(range(8))]], axis=1), axis=2).sum(axis=1)
    assert lengths[0] <= 1.12 * lengths.min()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_that_first_appear_far_down_the_file(read, encoding):
    rows = [f"{time},Bern,1" for time in range(100_000)] + ["0,Zürich ±µ€,2", "1,Zärich ±µ€,3"]
    data = read("\n".join(["time,station,rain", *rows]), encoding, columns={"series": "station"})
    assert data.space[0].labels().to_pylist() == ["Bern", "Zürich ±µ€", "Zärich ±µ€"]


def test_a_given_encoding_is_used_and_never_patched_over(tmp_path):
    (tmp_path / "a.csv").write_text("time,Плёс,Шуя\n1,2,3\n2,3,5", "cp1251")
    assert stm.read(tmp_path / "a.csv", encoding="cp1251").space[0].labels().to_pylist() == ["Плёс", "Шуя"]
    with pytest.raises(stm.UserError, match="Check `encoding`"):
        stm.read(tmp_path / "a.csv", encoding="utf-8")


def test_an_endless_row_is_refused_before_it_is_read(read, monkeypatch):
    monkeypatch.setattr("stmotif_spark.data.formats.text._MAX_LINE_LENGTH", 1000)
    monkeypatch.delattr("stmotif_spark.data.formats.text.UnicodeDammit")
    with pytest.raises(stm.UserError, match="row 2 is longer than the limit"):
        read("a,b\n" + "1," * 1000)
