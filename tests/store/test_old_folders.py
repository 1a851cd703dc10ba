"""Folders that earlier releases wrote still open, and can be extended.

`format-1.tar.xz` holds the four sweeps below as version 0.1.0 stored them. It is never written again.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm

TIMES = np.arange(48)[:, None]
DATA = pd.DataFrame(
    (TIMES * TIMES * np.arange(3, 9) % 17 + TIMES % 5 * 4).astype(float),
    pd.date_range("2020-01-01", periods=48, freq="MS"),
    list("abcdef"),
)
SWEEPS = {
    "motifs": {"occurrences": 2, "grid": {"alphabet": 3, "word": [2, 3], "block": "12x2", "sigma": 2, "kappa": 1}},
    "sets": {"grid": {"method": "stomp", "window": 6}},
    "search": {"queries": [{"values": [1, 9, 20, 4]}], "grid": {"neighbours": 3}},
    "regions": {"grid": {"scales": "2-3"}},
}
CALLS = {"motifs": stm.discover, "sets": stm.sets, "search": stm.search, "regions": stm.regions}


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format-1.tar.xz", tmp_path, filter="data")
    return tmp_path


def assert_as_computed_now(results, analysis, grid, **options):
    fresh = CALLS[analysis](DATA, **grid, **options)
    for name in (*fresh.view.analysis.schemas, "series", "times"):
        tables = [own.table(name) for own in (results, fresh)]
        assert len(tables[0])
        pd.testing.assert_frame_equal(*(own.sort_values(list(own.columns), ignore_index=True) for own in tables))


@pytest.mark.parametrize("analysis", SWEEPS)
def test_format_1_opens_whole(old, analysis):
    results = stm.open(old / analysis)
    assert_as_computed_now(results, analysis, **SWEEPS[analysis])
    assert Path(results.report()).exists()


def test_format_1_is_extended(old, spark):
    wider = {"occurrences": "all", "grid": SWEEPS["motifs"]["grid"] | {"sigma": [2, 3]}}
    assert_as_computed_now(stm.sweep(wider, spark, input=DATA, output=old / "motifs"), "motifs", **wider)
