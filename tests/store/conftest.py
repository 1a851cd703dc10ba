import numpy as np
import pytest

import stmotif_spark as stm

VALUES = np.random.default_rng(0).normal(size=(60, 16)).cumsum(axis=0) % 3
GRID = {"alphabet": 3, "word": [2, 3], "block": "10x4", "sigma": [2, 3], "kappa": 2}


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """Runs a small sweep in this process, into a folder in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(output="out", values=VALUES, grid=None, **keys):
        keys["grid"] = (GRID if "analysis" not in keys else {}) | (grid or {})
        return stm.sweep(keys, input=values, output=output, master="none")

    return run
