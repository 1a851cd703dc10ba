"""Checks Spark's output and the reference implementation against the published numbers."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from tests.compare import rows_in
from tests.places import ROOT
from tests.reference import csa

KEYS = ["word", "tb", "sb", "sigma", "kappa"]


@pytest.mark.parametrize("rules", ["stmotif", "paper"])
def test_all_390_configurations(paper, shared, rules):
    configs, motifs, occurrences = (rows_in(paper[rules], table) for table in ("configs", "motifs", "occurrences"))
    found = duckdb.sql(
        f"""
        select word, tb, sb, sigma, kappa, m.*, o.*,
            c.groups as summary_groups, c.occurrences as summary_occurrences, words, reported_words
        from {configs} c
        left join (select config_id, count(*) as "groups", count(distinct motif) motifs, sum(blocks) blocks,
                count(distinct motif) filter (blocks > 1 and occurrences > 7) reported_motifs,
                sum(occurrences) filter (blocks > 1 and occurrences > 7) reported_occurrences,
                sum(proximity) proximity_sum, sum(score) score_sum from {motifs} group by 1) m using (config_id)
        left join (select config_id, count(*) occurrences, sum(series) series_sum, sum(time) time_sum
            from {occurrences} group by 1) o using (config_id)
    """
    ).df()
    expected = pd.read_csv(shared / f"expected/expected-{rules}.csv").set_index(KEYS).sort_index()
    found = found.set_index(KEYS).sort_index().select_dtypes("number").astype(float).fillna(0)
    assert len(found) == len(expected) == 390
    assert (found[expected.columns] - expected).abs().max().max() < 1e-4
    summary = found[["summary_groups", "summary_occurrences", "words", "reported_words"]].to_numpy()
    assert (summary == expected[["groups", "occurrences", "motifs", "reported_motifs"]].to_numpy()).all()


def test_occurrences_match_the_authors_results(paper, shared):
    def groups(motifs, occurrences):
        places = occurrences.sort_values(["series", "time"]).groupby("rank")[["series", "time"]].agg(tuple)
        return (
            motifs.join(places, "rank")
            .set_index(["motif", "series", "time"])
            .sort_index()[["proximity", "entropy", "score"]]
        )

    results, keys = stm.open(paper["stmotif"]), {"word": 4, "block": "20x20", "sigma": 3, "kappa": 3}
    published_tables = (
        pd.read_csv(shared / f"expected/authors-w4-20x20-s3-k3.{name}.csv") for name in ("motifs", "occurrences")
    )
    computed = groups(results.table("motifs", **keys), results.table("occurrences", **keys))
    pd.testing.assert_frame_equal(computed, groups(*published_tables), atol=1e-8, check_index_type=False)


@pytest.mark.parametrize("rules", ["stmotif", "paper"])
def test_the_reference_gives_a_published_row(shared, rules):
    motifs, occurrences = csa.discover(stm.read(shared / "data/t401.RData").values, 7, 4, "20x20", 5, 3, rules)
    expected = pd.read_csv(shared / f"expected/expected-{rules}.csv").set_index(KEYS).loc[4, 20, 20, 5, 3]
    found = [len(motifs), len(occurrences), occurrences.series.sum(), motifs.proximity.sum(), motifs.score.sum()]
    np.testing.assert_allclose(
        found, expected[["groups", "occurrences", "series_sum", "proximity_sum", "score_sum"]], rtol=0, atol=1e-4
    )


def test_tables_3_to_6(paper):
    three, four, five, six = ([" ".join(row) for row in sheet.rows] for sheet in stm.open(paper["stmotif"]).tables())
    assert three == ["440x1 43 449 30", "40x10 85 673 120", "20x20 114 772 120", "10x40 105 705 120"]
    assert [", ".join(" ".join(row.split()[2:4]) for row in four[i : i + 5]) for i in range(0, 20, 5)] == [
        "139 95862, 65 6809, 7 369, 2 72, 1 17",
        "168 62278, 163 13980, 60 2988, 23 761, 11 229",
        "184 62324, 221 16887, 103 4182, 42 1157, 19 352",
        "187 52199, 219 12901, 89 2918, 25 628, 7 149",
    ]
    assert five == [
        "1 42725 30052 21349 13559 9621 6959",
        "2 42253 29938 21297 13527 9589 6927",
        "3 – 29640 21391 13461 9530 6895",
        "4 – – 20073 13184 9368 6758",
        "5 – – – 11900 8800 6490",
    ]
    assert six == [
        "aagg 0.74 1.0 8.28 1.57",
        "dfge 0.83 2.0 3.17 1.46",
        "aaag 0.85 0.8 7.06 1.46",
        "ggfa 1.00 1.5 3.17 1.40",
        "egfa 0.75 2.0 3.17 1.39",
    ]


def test_excess(paper):
    top = stm.open(paper["paper"]).top(3, word=4, block="20x20", sigma=3, kappa=3)
    assert top[["motif", "occurrences", "excess"]].round(3).to_numpy().tolist() == [
        ["aagg", 661, 348.247],
        ["fggg", 177, 288.011],
        ["aagg", 310, 281.771],
        ["gggg", 821, 1173.502],
        ["aaaa", 465, 766.404],
        ["gggg", 346, 423.554],
    ]


def test_table_1(shared, spark, tmp_path):
    results = stm.sweep(ROOT / "sweeps/toy.yaml", spark, input=shared / "data/toydataset.RData", output=tmp_path)
    assert results.top(by="score")[["motif", "occurrences", "proximity", "score"]].round(3).to_numpy().tolist() == [
        ["bded", 7, 0.526, 1.522],
        ["ceeb", 3, 0.707, 1.174],
        ["baba", 4, 0.828, 0.947],
        ["ceeb", 3, 0.471, 0.707],
    ]
    assert results.table("motifs", ["motif", "occurrences"], block="20x1").to_numpy().tolist() == [["baba", 2]]


def test_figure_8(shared):
    found = stm.discover(shared / "data/t401.RData", alphabet=["auto", 7], word=4, block="20x20", sigma=3, kappa=3)
    assert found.configs[["alphabet", "occurrences"]].to_numpy().tolist() == [[7, 94975]]
    assert "chose 7" in found.plot_alphabet().axes[0].get_title()
