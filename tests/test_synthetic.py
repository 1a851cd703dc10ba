import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stmotif_spark as stm
from tests.places import ROOT


@given(st.integers(0, 1000), st.sampled_from([1, 40]), st.sampled_from([0, 0.3]), st.sampled_from([0, 0.3]))
def test_the_truth_is_exactly_where_the_motifs_are(seed, series, stretch, gain):
    values, truth = stm.generate(
        seed=seed,
        series=series,
        occurrences=[4, 6],
        length=[20, 30],
        noise=0,
        length_fluctuation=stretch,
        amplitude_fluctuation=gain,
    )
    covered = np.zeros(values.shape, int)
    for row in truth.itertuples():
        covered[row.time : row.time + row.length, row.series] += 1
        assert abs(row.length - (20, 30)[row.motif]) <= stretch * (20, 30)[row.motif] + 0.5
        assert values[row.time : row.time + row.length, row.series].std() == pytest.approx(
            1, abs=gain + stretch / 2 + 1e-9
        )
    np.testing.assert_array_equal(covered, values != 0)
    assert list(truth.motif.value_counts().sort_index()) == [4, 6]


def test_dip_decoys_noise_walk_and_sparsity():
    values, truth = stm.generate(series=50, motifs=2, length=10, occurrences=8, dip=[0, -2], decoys=7, noise=0)
    assert [np.diff(rows[["series", "time"]], axis=0).tolist() for _, rows in truth.groupby("motif")] == [
        [[1, 0]] * 7,
        [[1, -2]] * 7,
    ]
    assert np.count_nonzero(values) == (16 + 7) * 10
    clean = stm.generate(noise=0, sparsity=9)[0]
    assert len(clean) == 20 * 50 + 21 * 9 * 50
    assert np.std(stm.generate(noise=0.3, sparsity=9)[0] - clean) == pytest.approx(0.3, rel=0.03)
    assert np.diff(stm.generate(noise=0, walk=0.2, sparsity=9)[0] - clean, axis=0).std() == pytest.approx(0.2, rel=0.03)


def test_the_demos_data_comes_from_its_spec(stmotif, tmp_path):
    stmotif("generate", ROOT / "sweeps/demo/spec.yaml", "--output", "made")
    np.testing.assert_allclose(np.load("made/data.npy"), np.load(ROOT / "sweeps/demo/data.npy"), atol=1e-12)
    pd.testing.assert_frame_equal(pd.read_csv("made/truth.csv"), pd.read_csv(ROOT / "sweeps/demo/truth.csv"))
    (tmp_path / "made/truth.csv").write_text("mine")
    assert (
        "holds something else" in stmotif("generate", ROOT / "sweeps/demo/spec.yaml", "--output", "made", status=2).err
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nosie": 1}, "Did you mean 'noise'"),
        ({"series": 5}, "do not fit"),
        ({"times": 100}, "more than `times`"),
        ({"times": 1e9}, "limit"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(stm.UserError, match=message):
        stm.generate(**keys)
