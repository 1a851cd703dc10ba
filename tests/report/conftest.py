import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm

HOSTILE = [
    "<script>window.hacked=1</script>",
    "=1+1",
    "a_b & c%",
    "$x$",
    "<b>bold</b>",
    "$\\oops$",
    "\x1b[31mred",
    "@SUM(A1)",
]


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Results for stations with those names, whose input has since gone."""
    folder, random = tmp_path_factory.mktemp("hostile"), np.random.default_rng(0)
    values = random.normal(size=(120, 8)) + 3 * np.sin(np.arange(120))[:, None]
    pd.DataFrame(values, pd.date_range("2020-01-01", periods=120, name="date"), HOSTILE).to_parquet(
        folder / "a_b & $c$%<i>.parquet"
    )
    pd.DataFrame({"name": HOSTILE, "lat": 50 + np.arange(8), "lon": random.random(8)}).to_parquet(
        folder / "places.parquet"
    )
    source = {"path": folder / "a_b & $c$%<i>.parquet", "stations": folder / "places.parquet"}
    grid = {"alphabet": "auto", "word": [3, 4], "block": "30x4", "sigma": 3, "kappa": 2}
    stm.sweep({"input": source, "grid": grid, "surrogates": 3}, output=folder / "out", master="none")
    source["path"].unlink()
    return folder / "out", HOSTILE
