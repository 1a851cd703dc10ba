"""`top`, `tables` and stable motifs."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stmotif_spark as stm
from stmotif_spark.report.sheets import Sheet
from tests.analyses.noise import noise
from tests.places import ROOT


def test_top_names_the_configuration_with_the_most_reported_words(demo, stmotif):
    motifs, configs = pd.read_parquet(demo / "motifs"), pd.read_parquet(demo / "configs").query("word == 5")
    words = motifs.query("blocks > 1 and occurrences > 7").groupby("config_id").motif.nunique()[configs.config_id]
    named = stmotif("top", demo, "--word", 5).out.split()[1].rstrip(":")
    assert words[named] == words.max()


@pytest.mark.parametrize("n", [3, 40])
@pytest.mark.parametrize("by", ["excess", "score", "occurrences"])
def test_orders(demo, stmotif, by, n):
    top = pd.read_csv(io.StringIO(stmotif("top", demo, "--by", by, "-n", n, "--block", "20X20", "--format", "csv").out))
    motifs = pd.read_parquet(demo / "motifs", filters=[("config_id", "=", top.config_id[0])])
    motifs = motifs.sort_values("rank") if by == "score" else motifs.sort_values([by, "rank"], ascending=[False, True])
    lists = [motifs[motifs.entropy > 0], motifs[motifs.entropy == 0]] if by == "excess" else [motifs]
    assert list(top["rank"]) == [rank for rows in lists for rank in rows["rank"][:n]]


@pytest.mark.parametrize("occurrences", ["all", "none"])
def test_places_and_times_are_the_users_own(occurrences):
    values = np.full((12, 4, 5), np.nan)
    values[4:10, 1:3, 2:5] = np.repeat([1, 3, 2], 2)[:, None, None]
    cube = xr.DataArray(
        values, {"time": pd.date_range("2001-01", periods=12, freq="MS"), "lat": [9, 8, 7, 6], "lon": np.arange(5) / 2}
    )
    found = stm.discover(
        cube,
        alphabet=3,
        breakpoints="gaussian",
        word=3,
        paa=2,
        block="6x4x5",
        sigma=2,
        kappa=2,
        occurrences=occurrences,
    )
    (top,) = found.top().to_dict("records")
    assert [top[name] for name in ("motif", "lat_from", "lat_to", "time_from", "time_to")] == [
        "acb",
        8,
        7,
        "2001-05-01",
        "2001-10-01",
    ]
    assert [panel.get_ylabel() for panel in found.plot().axes[:2]] == ["lat", "time"]
    if occurrences == "none":
        with pytest.raises(stm.UserError, match="did not store"):
            found.places()
    else:
        assert (top["lon_from"], top["lon_to"]) == (1, 2)
        assert found.places()[["lat", "lon", "time_label"]].to_numpy().tolist() == [
            [y, x, "2001-05-01"] for y in (8, 7) for x in (1, 1.5, 2)
        ]


def test_tables_keep_alphabets_apart_and_recount_for_another_threshold(demo):
    groups = pd.read_parquet(demo / "motifs").query("blocks > 1 and occurrences > 20").groupby("config_id")
    configs = (
        pd.read_parquet(demo / "configs")
        .set_index("config_id")
        .assign(n=groups.motif.nunique(), total=groups.occurrences.sum())
    )
    means = configs.fillna({"n": 0, "total": 0}).groupby(["alphabet", "block", "word"])[["n", "total"]].mean().round()
    sheets = stm.open(demo).tables(above=20)
    assert len(sheets) == 8
    for alphabet, sheet in ((5, sheets[1]), (7, sheets[5])):
        assert f"alphabet {alphabet}, rules paper" in sheet.title
        assert len(sheet.rows) == 6
        for block, word, *cells, _ in sheet.rows:
            assert list(map(float, cells)) == list(means.loc[alphabet, block, int(word)])


def test_formats_of_tables(demo, stmotif):
    markdown, commas, latex = (
        stmotif("tables", demo, "--alphabet", 5, "--format", f).out for f in ("markdown", "csv", "latex")
    )
    row = list(csv.reader(io.StringIO(commas)))[2]
    assert row == [cell.strip() for cell in markdown.splitlines()[4].strip("|").split("|")]
    assert row == [cell.strip() for cell in latex.splitlines()[7].rstrip("\\").split("&")]
    assert latex.isascii()
    assert markdown.count("has a time") == 1


def test_labels_stay_text(hostile, stmotif):
    folder, names = hostile
    exported = pd.read_csv(io.StringIO(stmotif("top", folder, "--occurrences").out))
    assert set(exported.series_label) == {f"'{name}" if name[0] in "=@" else name for name in names}
    assert {
        row["series_label"] for row in json.loads(stmotif("top", folder, "--occurrences", "--format", "json").out)
    } == set(names)
    assert "p_value" in (text := stmotif("top", folder, "-n", 99).out)
    assert "\x1b" not in text
    assert "<script>" not in stm.open(folder)._repr_html_()
    sheet = Sheet("$x$", ["a_b & c%"], [["=1+1"], ["-1.5"], ["<script>|"]])
    assert sheet.csv().splitlines()[2:4] == ["'=1+1", "-1.5"]
    assert all(
        text in sheet.latex() for text in (r"\caption{\$x\$}", r"a\_b \& c\%", r"\textless{}script\textgreater{}")
    )
    assert r"\<script\>\|" in sheet.markdown()


def test_the_planted_motifs_are_the_first_stable_ones_once_each(demo, stmotif):
    results, truth = stm.open(demo), pd.read_csv(ROOT / "sweeps/demo/truth.csv")
    stable, planted = results.stable(8).query("entropy > 0"), []
    for row in stable.itertuples():
        rows = results.table("occurrences", config_id=row.config_id).query(f"rank == {row.rank}")
        inside = rows.merge(truth, on="series").query(f"time_y - {len(row.motif)} < time_x < time_y + length")
        planted += [inside.motif.mode()[0] if len(inside) > len(rows) / 2 else None]
    assert sorted(planted[:3]) == [0, 1, 2]
    assert set(planted[3:]) == {None}
    assert stable.support[2] > 0.9 > 0.5 > stable.support[3]
    assert "100%" in stmotif("top", demo, "--stable").out


def test_results_with_no_motif(tmp_path):
    found = stm.discover(np.arange(40.0).reshape(10, 4), alphabet=9, word=[4, 5], block="5x2", sigma=9, kappa=1)
    assert found.top().empty
    assert found.stable().empty
    assert found.places().empty
    assert "It found nothing" in repr(found)
    assert found.tables()[3].rows == []
    assert not found.plot().legends
    assert found.report(tmp_path / "a.html").endswith("a.html")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--word", "9"], "It may be: 4, 5, 6"),
        (["--block", "big"], "such as 20x20"),
        (["--by", "size"], "Choose from: excess, score, occurrences"),
        (["--window", "3"], "has no key `window`"),
    ],
)
def test_mistaken_options(demo, stmotif, arguments, message):
    assert message in stmotif("top", demo, *arguments, status=2).err
    assert "holds no results" in stmotif("top", "nowhere", status=2).err


def test_asking_for_what_results_lack():
    found = stm.discover(np.eye(9), alphabet=2, word=2, block="4x4", sigma=1, kappa=1)
    assert not hasattr(found, "scores")
    for table in ("series", "configs", "motifs"):
        with pytest.raises(stm.UserError, match="has no column 'zz'"):
            found.table(table, ["zz"])


def test_surrogates_added_later_do_not_count_a_configuration_twice(tmp_path):
    sweep = {"input": str(ROOT / "sweeps/demo/data.npy")}
    sweep["grid"] = {"alphabet": 5, "word": [4, 5], "block": "20x20", "sigma": 5, "kappa": 3}
    before = stm.sweep(sweep, output=tmp_path, master="none").stable(3)
    after = stm.sweep(sweep | {"surrogates": 9}, output=tmp_path, master="none").stable(3)
    assert list(after.motif) == list(before.motif)
    assert set(after["list"]) == set(before["list"])
    assert after.p_value.notna().all()


def test_the_occurrences_of_stable_motifs(demo, stmotif):
    stable = stm.open(demo).stable(3)
    places = pd.read_csv(io.StringIO(stmotif("top", demo, "--stable", "-n", 3, "--occurrences").out))
    expected = pd.read_parquet(demo / "occurrences").merge(stable[["config_id", "rank"]])
    assert len(places) == stable.occurrences.sum()
    assert sorted(places[expected.columns].to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def test_every_format_says_whether_stable_motifs_were_tested(stmotif):
    values = noise("independent", 0)
    values[105:111, 10:30] = np.array([-2, 2, 0, -2, 2, 0.5])[:, None]
    grid = {"alphabet": 5, "word": [3, 4], "block": "20x10", "sigma": 3, "kappa": 3}
    for surrogates, expected in {0: {"not tested"}, 5: {"not tested"}, 19: {"stands out", "typical"}}.items():
        results = stm.sweep({"grid": grid, "surrogates": surrogates}, input=values, output="out", master="none")
        as_csv, as_json = (stmotif("top", "out", "--stable", "--format", name).out for name in ("csv", "json"))
        for frame in (results.stable(), pd.read_csv(io.StringIO(as_csv)), pd.read_json(io.StringIO(as_json))):
            assert set(frame.significance) == expected
        assert all(words in stmotif("top", "out", "--stable").out for words in expected)


def test_no_strong_stable_motif_vanishes_and_no_stray_moves_an_onset(shared):
    grid = {"alphabet": 7, "word": [3, 4, 5], "block": ["11x6x6", "8x6x8"], "sigma": [8, 16], "kappa": 3}
    stable = stm.discover(shared / "data/ostia_monthly.nc", edges="span", anomaly="month", **grid).stable(1000)
    assert list(stable["list"].str.split().str[1].drop_duplicates()) == ["shapes,", "spells,"]
    cold = stable[stable.motif.str.fullmatch("a+") & (stable.longitude_from < 220) & (stable.longitude_to > 240)]
    assert list(cold.time_from.str[:4]) == ["2007", "2010"]  # the two La Niñas
