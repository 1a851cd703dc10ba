import ast
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stmotif_spark as stm
from tests.places import ROOT


def table(*sets, series=0):
    rows = [(motif, series, start, stop - start) for motif, intervals in enumerate(sets) for start, stop in intervals]
    return pd.DataFrame(rows, columns=["motif", "series", "time", "length"])


def test_the_worked_example():
    truth = table([(0, 10), (20, 30), (40, 50)], [(100, 120), (140, 160)])
    found = table([(2, 12), (25, 35), (60, 70), (80, 90)], [(100, 108), (140, 160)], [(180, 190)])
    assert stm.score(found, truth) == pytest.approx((0.625, 0.4167, 0.4762), abs=5e-5)
    assert stm.score(found.assign(series=1), truth) == stm.score(found[:0], truth) == (0, 0, 0)
    assert stm.score(found[found.motif == 1], truth) == pytest.approx((0.5, 0.25, 1 / 3))


intervals = st.lists(
    st.tuples(st.integers(0, 30), st.integers(2, 9)).map(lambda p: (p[0], p[0] + p[1])), min_size=1, max_size=4
)


@given(intervals, intervals)
def test_occurrences_pair_by_the_greatest_overlap(found, truth):
    outcomes = {}
    for order in permutations(found + [(99, 101)] * len(truth), len(truth)):
        pairs = [
            (max(min(f[1], t[1]) - max(f[0], t[0]), 0), f[1] - f[0], t[1] - t[0])
            for f, t in zip(order, truth, strict=True)
        ]
        hits = [sum((pair[0] - 1) / (pair[i] - 1) >= 0.5 for pair in pairs) for i in (1, 2)]
        outcomes.setdefault(sum(pair[0] for pair in pairs), set()).add((hits[0] / len(found), hits[1] / len(truth)))
    assert stm.score(table(found), table(truth))[:2] in outcomes[max(outcomes)]


def test_generate_sweep_score_report(stmotif, tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "series: 60\ntimes: 200\noccurrences: 25\nlength: 16\ndecoys: 20\nnoise: 0.2\nseed: 1"
    )
    stmotif("generate", "spec.yaml", "--output", "made")
    sweep = (
        "input: made/data.npy\ngrid: {alphabet: 6, word: 16, block: 50x10, sigma: 3, kappa: 3, edges: span, "
        "finder: [sax, profile], correlation: 0.9}"
    )
    (tmp_path / "s.yaml").write_text(sweep)
    stmotif("sweep", "s.yaml", "--master", "none")
    lines = stmotif("score", "results", "--truth", "made/truth.csv").out.splitlines()
    scores = pd.read_parquet("results/scores").merge(pd.read_parquet("results/configs"))
    assert list(scores.finder) == ["profile", "sax"]
    assert scores.f1[0] > 0.8 > scores.f1[1]
    assert scores.config_id[0] in lines[2]
    stmotif("report", "results")
    assert "Against the truth" in (tmp_path / "results/report.html").read_text()


def test_a_truth_in_the_users_labels_and_spelling(tmp_path):
    values, truth = stm.generate(motifs=1, length=20, occurrences=5)
    dates = pd.date_range("2000-01-01", periods=len(values))
    found = stm.sets(pd.DataFrame({"other": 0, "well": values[:, 0]}, dates), method="stomp", window=20)
    named = truth.assign(series="well", time=dates[truth.time], motif="dip").rename(columns=str.title)
    named.to_csv(tmp_path / "truth.csv", sep=";", index=False)
    assert found.score(tmp_path / "truth.csv").f1.item() == found.score(truth.assign(series=1)).f1.item() == 1
    for wrong, message in (
        (truth.assign(series=2), "row 1, column 'series'"),
        (truth.drop(columns="length"), "lacks length"),
    ):
        with pytest.raises(stm.UserError, match=message):
            found.score(wrong)


def test_scoring_needs_the_occurrences():
    found = stm.discover(
        ROOT / "sweeps/demo/data.npy", alphabet=5, word=4, block="20x20", sigma=3, kappa=3, occurrences=2
    )
    with pytest.raises(stm.UserError, match="`occurrences: 3`"):
        found.score(ROOT / "sweeps/demo/truth.csv")


def test_muscle_activation(shared):
    labels = pd.read_csv(shared / "data/muscle_activation_gt.csv").iloc[0]
    truth = table(*(ast.literal_eval(labels[name]) for name in ("recovery", "activation")))
    found = stm.sets(shared / "data/muscle_activation.csv", method="motiflets", window=300, sets=2)
    assert found.score(truth).f1.item() > 0.5
    assert np.all(np.diff(np.sort(found.members.time)) >= 300)


def planted(index, columns=("other", "well"), **keys):
    """Return the results for a planted motif in series 1, and its truth in positions."""
    values, truth = stm.generate(motifs=1, length=20, occurrences=5)
    frame = pd.DataFrame({columns[0]: 0, columns[1]: values[:, 0]}, index(len(values)))
    return stm.sets(stm.read(frame, **keys), method="stomp", window=20), truth.assign(series=1), frame.index


def test_a_truth_with_numeric_labels():
    found, truth, years = planted(lambda count: pd.RangeIndex(5000, 5000 + count), ("773869", "007"))
    assert found.score(truth.assign(series=7, time=years[truth.time])).f1.item() == found.score(truth).f1.item() == 1


def test_a_truth_that_may_be_positions_or_labels():
    found, truth, _ = planted(lambda count: pd.RangeIndex(count), ("1", "2"))
    with pytest.raises(stm.UserError, match=r"`series_position` .* `series_label`"):
        found.score(truth)
    assert found.score(truth.rename(columns={"series": "series_position"})).f1.item() == 1
    assert found.score(truth.assign(series_label=2)).f1.item() == 1


def test_a_truth_with_dates_in_any_form():
    found, truth, dates = planted(lambda count: pd.date_range("2000-01-01", periods=count))
    for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d", "%Y-%m-%dT00:00"):
        assert found.score(truth.assign(time=dates[truth.time].strftime(form))).f1.item() == 1
    with pytest.raises(stm.UserError, match="Write the dates as"):
        found.score(truth.assign(time="01/02/2000"))


def test_a_truth_follows_the_datas_date_order(tmp_path):
    values, _ = stm.generate(motifs=1, length=20, occurrences=5)
    pd.DataFrame(values, pd.date_range("2000-01-01", periods=len(values))).to_parquet(tmp_path / "a.parquet")
    source = {"path": tmp_path / "a.parquet", "dates": "day-first"}
    sweep = {"input": source, "analysis": "sets", "grid": {"method": "stomp", "window": 20}}
    found = stm.sweep(sweep, output=tmp_path / "out", master="none")
    truth = table([(31, 51)])
    assert found.score(truth.assign(time="01/02/2000")).equals(found.score(truth))


def test_a_truth_with_or_without_the_datas_offset():
    found, truth, times = planted(lambda count: pd.date_range("2020-06-01", periods=count, freq="h", tz="Asia/Tokyo"))
    for given_times in (times, times.tz_localize(None), times.tz_convert("UTC")):
        assert found.score(truth.assign(time=given_times[truth.time])).f1.item() == 1
