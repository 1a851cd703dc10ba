"""The starter sweep removes the data's cycle, and leaves no motif of its own making."""

import numpy as np
import pandas as pd
import pytest
import yaml

import stmotif_spark as stm


@pytest.mark.parametrize(
    ("step", "times", "period", "anomaly"),
    [("MS", 240, 12, "month"), ("W", 900, 365.25 / 7, "year"), ("D", 2900, 365.25, "year"), ("h", 2000, 24, 24)],
)
def test_a_cycle_in_noise_leaves_only_noise(stmotif, tmp_path, step, times, period, anomaly):
    cycle = 10 * np.sin(2 * np.pi * np.arange(times) / period)
    noise = np.random.default_rng(0).normal(size=(times, 30))
    pd.DataFrame(cycle[:, None] + noise, pd.date_range("2000-01-01", periods=times, freq=step, name="date")).to_csv(
        "a.csv"
    )
    stmotif("inspect", "a.csv", "--sweep", "a.yaml")
    grid = yaml.safe_load((tmp_path / "a.yaml").read_text())["grid"]
    assert grid["anomaly"] == anomaly
    chance = stm.discover(noise, **grid | {"anomaly": "none"}).best.excess.max()
    assert stm.discover("a.csv", **grid).best.excess.max() < 1.5 * chance
    assert step != "D" or stm.discover("a.csv", **grid | {"anomaly": "month"}).best.excess.max() > 1.5 * chance
