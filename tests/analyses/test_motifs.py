"""The kernels against the plain reference."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stmotif_spark as stm
from stmotif_spark.analyses.motifs.kernels.profile_links import link_centres
from stmotif_spark.analyses.motifs.stages import LOCAL_BUNDLES
from stmotif_spark.kernels.csa.blocks import Blocks
from stmotif_spark.tiles import Tiles
from tests.compare import assert_like_reference
from tests.reference import sets


def check(values, task_size=4_000_000, **keys):
    found = stm.discover(values, task_size=task_size, **keys)
    assert_like_reference(found.motifs, found.occurrences, values, **keys)
    return found


@st.composite
def cases(draw, cube=False, ties=True):
    space = [draw(st.integers(2, 5)), draw(st.integers(2, 5))] if cube else [draw(st.integers(1, 14))]
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    values = random.normal(size=(draw(st.integers(4, 36)), *space))
    values = np.cumsum(values, axis=0) if draw(st.booleans()) else values
    values = np.round(values * draw(st.sampled_from([0, 0.5, 2, 1e6]))) if ties else values
    values[random.random(values.shape) < draw(st.sampled_from([0, 0.1]))] = np.nan
    values.flat[0] = 0
    word, sigma = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    block = [draw(st.sampled_from([4, 5, 9, 50])), *(draw(st.sampled_from([1, 2, 3, 20])) for _ in space)]
    keys = {"alphabet": draw(st.integers(2, 5)), "word": word, "block": "x".join(map(str, block)), "sigma": sigma}
    keys |= {"kappa": draw(st.integers(1, min(sigma, int(np.prod(block[1:])))))}
    keys |= {"rules": "paper" if cube else draw(st.sampled_from(["paper", "stmotif"]))}
    keys |= {"edges": draw(st.sampled_from(["cut", "span"])), "task_size": draw(st.sampled_from([20, 10**6]))}
    return values, keys


@settings(max_examples=150)
@given(cases(), st.sampled_from(["quantile", "gaussian", "floor"]))
def test_lines(case, breakpoints):
    check(case[0], breakpoints=breakpoints, **case[1])


@settings(max_examples=40)
@given(cases(cube=True))
def test_cubes(case):
    check(case[0], **case[1])


@settings(max_examples=80)
@given(
    st.one_of(cases(ties=False), cases(cube=True, ties=False)),
    st.sampled_from(["none", "space"]),
    st.sampled_from(["none", 2]),
    st.sampled_from([1, 2, 3]),
    st.sampled_from(["global", "series"]),
)
def test_preparations(case, difference, anomaly, paa, normalize):
    values = np.concatenate([case[0], np.random.default_rng(0).normal(size=(9, *case[0].shape[1:]))])
    check(values, difference=difference, anomaly=anomaly, paa=paa, normalize=normalize, **case[1])


def test_monthly_anomalies_follow_the_calendar():
    dates = pd.date_range("2001-03-01", periods=300, freq="W")
    values = np.random.default_rng(0).normal(size=(300, 4)) + 5 * np.sin(dates.month.to_numpy())[:, None]
    keys = {"alphabet": 3, "word": 3, "block": "40x2", "sigma": 3, "kappa": 2, "anomaly": "month"}
    found = stm.discover(pd.DataFrame(values, dates), **keys)
    assert_like_reference(found.motifs, found.occurrences, values, months=dates.month, **keys)


def test_the_yearly_cycle_is_a_least_squares_fit_of_three_harmonics():
    dates = pd.date_range("2001-03-01", periods=900, freq="D")
    angles = 2 * np.pi * (dates.day_of_year.to_numpy()[:, None] - 1) / 365
    values = np.random.default_rng(0).normal(size=(900, 4)) + 280 + 9 * np.sin(angles) + 2 * np.cos(3 * angles)
    values[100:300, 1], values[:, 3] = np.nan, np.nan
    basis, left = np.hstack([f(k * angles) for k in range(4) for f in (np.sin, np.cos)]), values.copy()
    for series in left.T[:3]:
        series -= basis @ np.linalg.lstsq(basis[~np.isnan(series)], series[~np.isnan(series)])[0]
    keys = {"alphabet": 3, "word": 3, "block": "40x2", "sigma": 4, "kappa": 2}
    found = stm.discover(pd.DataFrame(values, dates), anomaly="year", **keys)
    assert_like_reference(found.motifs, found.occurrences, left, **keys)
    level = stm.discover(pd.DataFrame(np.full((900, 2), 0.1), dates), anomaly="year", **keys)
    assert list(level.motifs.motif) == ["aaa"]


@pytest.mark.parametrize("rules", ["paper", "stmotif"])
@pytest.mark.parametrize("seed", range(3))
def test_a_family_gives_each_threshold_its_own_result(rules, seed):
    values = np.random.default_rng(seed).normal(size=(40, 24))
    keys = {"alphabet": 3, "word": 2, "block": "6x3", "rules": rules}
    found = stm.discover(values, sigma=range(1, 5), kappa=range(1, 4), task_size=200, **keys)
    assert len(found.configs) == 9
    for row in found.configs.itertuples():
        tables = (found.table(name, config_id=row.config_id) for name in ("motifs", "occurrences"))
        assert_like_reference(*tables, values, sigma=row.sigma, kappa=row.kappa, **keys)


def test_the_totals_of_a_configuration():
    values = np.random.default_rng(4).normal(size=(60, 30)).cumsum(axis=0)
    found = stm.discover(values, alphabet=6, word=2, block="10x6", sigma=4, kappa=2)
    groups, reported = found.motifs, found.motifs.query("blocks > 1 and occurrences > 7")
    assert len(groups.query("blocks == 1 and occurrences > 7"))
    totals = ["groups", "occurrences", "words", "reported_words", "reported_occurrences", "largest_share"]
    assert list(found.configs.loc[0, totals]) == [
        *(len(groups), groups.occurrences.sum(), groups.motif.nunique()),
        *(reported.motif.nunique(), reported.occurrences.sum(), groups.blocks.max() / 30),
    ]


@pytest.mark.parametrize("breakpoints", ["quantile", "gaussian", "floor"])
@pytest.mark.parametrize(("shape", "block"), [((20, 11), "7x3"), ((20, 4, 5), "7x2x2")])
def test_chunks_of_series_leave_no_seam(monkeypatch, shape, block, breakpoints):
    monkeypatch.setattr("stmotif_spark.data.prepare.CHUNK", 60)
    values = np.random.default_rng(0).normal(size=shape)
    check(values, alphabet=3, word=2, block=block, sigma=2, kappa=1, difference="space", breakpoints=breakpoints)


@pytest.mark.parametrize("level", [0.1, 0.7, 1e9 / 3])
def test_constant_data_is_all_one_letter(level):
    keys = {"alphabet": 4, "word": 2, "block": "9x9", "sigma": 1, "kappa": 1}
    found = stm.discover(np.full((7, 9), level), breakpoints=["quantile", "gaussian", "floor"], **keys)
    assert list(found.motifs.motif) == ["aa"] * 3


@pytest.mark.parametrize("word", [12, 13, 24, 25, 32])
def test_long_words_that_differ_in_one_letter_stay_apart(word):
    base = np.random.default_rng(word).permutation(word).astype(float)
    variants = [base.copy() for _ in range(word + 1)]
    for i, variant in enumerate(variants[1:]):
        variant[i] = (variant[i] + word // 2) % word
    found = check(np.repeat(variants, 2, axis=0).T, 64, alphabet=26, word=word, block="32x99", sigma=2, kappa=2)
    assert len(found.motifs) == word + 1


def test_more_words_than_the_small_table_holds():
    values = np.tile(np.random.default_rng(0).normal(size=(200_000, 1)), 2)
    found = stm.discover(values, alphabet=26, word=12, block="200000x2", sigma=2, kappa=2, occurrences="none")
    assert found.configs[["words", "occurrences"]].to_numpy().tolist() == [[199_989, 2 * 199_989]]


def test_a_word_that_fills_the_data_is_measured_in_many_tasks():
    values = np.where(np.random.default_rng(0).random((8 * LOCAL_BUNDLES, 40)) < 0.9, 0.0, 1.0)
    values[::4], values[:, 2::3] = np.nan, np.nan
    values[np.arange(len(values)) // 4 % 2 == 1] = np.nan
    check(values, 24, alphabet=2, word=2, block="4x1", sigma=1, kappa=1, breakpoints="floor")


@settings(max_examples=40)
@given(cases(), st.integers(0, 5))
def test_projection_groups_words_that_agree_at_the_seeded_positions(case, seed):
    values, keys = case
    size, positions = keys.pop("task_size"), max(keys["word"] - 1, 1)
    found = stm.discover(values, finder="projection", positions=positions, seed=seed, task_size=size, **keys)
    kept = np.random.default_rng(seed).permutation(keys["word"])[:positions]
    assert_like_reference(found.motifs, found.occurrences, values, kept=kept, **keys)


@pytest.mark.parametrize("seed", range(5))
def test_profile_takes_a_blocks_sets_from_its_closest_pairs(seed):
    values = np.random.default_rng(seed).normal(size=(40, 6)).cumsum(axis=0)
    values[5:14, 1], values[20, 3] = 3, np.nan
    found = stm.discover(values, finder="profile", correlation=0.85, alphabet=4, word=6, block="40x6", sigma=3, kappa=2)
    groups = [sorted(zip(rows.series, rows.time, strict=True)) for _, rows in found.occurrences.groupby("rank")]
    expected = [rows for rows in sets.block_sets(values, 6, 0.85) if len(rows) >= 3 and len({s for s, _ in rows}) >= 2]
    assert expected
    assert sorted(groups) == sorted(expected)


def test_profile_joins_neighbouring_blocks_only_where_centres_are_close():
    random = np.random.default_rng(0)
    values, (one, other) = np.full((20, 16), np.nan), random.normal(size=(2, 12, 1))
    values[4:16, :8], values[4:16, 8:12], values[4:16, 12:] = one, other, one
    values += random.normal(0, 0.05, values.shape)
    keys = {"finder": "profile", "alphabet": 4, "word": 12, "block": "20x4", "sigma": 3, "kappa": 3}
    motifs = stm.discover(values, **keys).motifs.sort_values("series_min")
    assert motifs[["series_min", "series_max", "blocks"]].to_numpy().tolist() == [[0, 7, 2], [8, 11, 1], [12, 15, 1]]
    pd.testing.assert_frame_equal(stm.discover(values, task_size=80, **keys).motifs.sort_values("series_min"), motifs)
    words = stm.discover(values, **keys | {"finder": "sax", "sigma": 1, "kappa": 1}).motifs
    assert motifs.motif.iloc[1] in set(words.motif[words.series_min.between(8, 11)])


@pytest.mark.parametrize("shape", [(40, 6), (40, 3, 4)])
def test_centres_are_linked_between_neighbours_within_a_quarter_word(shape):
    random, word = np.random.default_rng(0), 8
    values = random.normal(size=(np.prod(shape[1:]), shape[0])).cumsum(axis=1)
    blocks = Blocks.over(shape, (10, 2, 2)[: len(shape)], word, partial=True, span=False)
    block = np.sort(random.integers(blocks.total, size=60))
    series, time = random.integers(len(values), size=60), random.integers(shape[0] - word + 1, size=60)
    places = np.transpose(np.unravel_index(block, (blocks.along_x, blocks.along_y, blocks.along_t)))

    def window(i, shift=0):
        return values[series[i], np.clip(time[i] + shift, 0, shape[0] - word) :][:word]

    expected = {
        (i, j)
        for i, j in combinations(range(60), 2)
        if np.abs(places[i] - places[j]).sum() == 1
        and any(np.corrcoef(window(a), window(b, k))[0, 1] >= 0.8 for a, b in ((i, j), (j, i)) for k in range(-2, 3))
    }
    assert len(expected) > 20
    assert set(zip(*link_centres(Tiles(values), series * shape[0] + time, block, blocks, 0.8), strict=True)) == expected


def test_a_key_that_does_not_apply_does_not_multiply_the_grid():
    grid = {"finder": ["sax", "projection", "profile"], "positions": [2, 3], "correlation": [0.7, 0.8, 0.9]}
    configs = stm.discover(
        np.random.default_rng(0).normal(size=(30, 4)), alphabet=3, word=4, block="10x2", sigma=2, kappa=1, **grid
    ).configs
    assert configs.groupby("finder")[["config_id", "positions", "correlation"]].count().to_numpy().tolist() == [
        [3, 0, 3],
        [2, 2, 0],
        [1, 0, 0],
    ]


def test_fewer_letters_are_owned_up_to():
    found = stm.discover(np.arange(200).reshape(50, 4) % 3, alphabet=9, word=2, block="9x2", sigma=2, kappa=1)
    assert "Equal values leave alphabet 9 with 3 letters." in repr(found)


def test_ids_leave_out_defaults_and_never_change():
    keys = {"alphabet": 7, "word": 4, "block": "20x20", "sigma": 3, "kappa": 3}
    values = np.random.default_rng(0).normal(size=(30, 30))
    for extra in ({}, {"rules": "paper", "paa": 1, "seed": 5, "occurrences": 3, "block": "20 X 20"}):
        assert stm.discover(values, **keys | extra).configs.config_id.item() == "c3d0f643d72c83a"
    # Data of 0 and 1 once had one letter. Those results must not be reused, so today's have another id.
    assert stm.discover(np.eye(30), **keys).configs.config_id.item() == "c028156e9b0eb99"


@pytest.mark.parametrize("most", [0, 1, 4])
def test_occurrences_of_the_best_shapes_and_spells_alone(most):
    values = np.random.default_rng(3).normal(size=(60, 30)).cumsum(axis=0)
    keys = {"alphabet": 3, "word": 3, "block": "8x3", "sigma": 2, "kappa": 1}
    everything, some = stm.discover(values, **keys), stm.discover(values, occurrences=most, task_size=300, **keys)
    motifs = everything.motifs.sort_values(["excess", "rank"], ascending=[False, True])
    expected = everything.occurrences[
        everything.occurrences["rank"].isin(motifs.groupby(motifs.entropy > 0).head(most)["rank"])
    ]
    assert sorted(some.occurrences.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


@pytest.mark.parametrize(
    ("shape", "keys", "message"),
    [
        ((9, 4, 4), {"block": "4x2"}, r"three parts, such as 4x8x8, or take one line with `select: \{x: 2\}`"),
        ((9, 4), {"block": "4x2x2"}, "Write 4x2"),
        ((9, 4), {"block": "4x2", "anomaly": "month"}, "needs dates"),
        ((9, 4), {"block": "4x2", "anomaly": "year"}, "needs dates"),
        ((9, 4), {"block": "4x2", "anomaly": 9}, "would make every value 0"),
        ((9, 4, 4), {"block": "4x2x2", "rules": "stmotif"}, "has no cubes"),
    ],
)
def test_keys_that_do_not_suit_the_data(shape, keys, message):
    with pytest.raises(stm.UserError, match=message):
        stm.discover(np.ones(shape), alphabet=3, word=2, sigma=2, kappa=1, **keys)
