"""Small results of every analysis, on a line, a cube, a globe and a network."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import stmotif_spark as stm
from tests.analyses.planted import generated, waves_on_a_network

NOISE = np.random.default_rng(0).normal(size=(120, 8, 9)).cumsum(axis=0)
MOTIF_KEYS = {"alphabet": 3, "word": [3, 4], "sigma": 3, "kappa": 1}


def halves():
    """Each half of a grid follows one noise. One corner has no data."""
    random = np.random.default_rng(1)
    values = random.normal(size=(400, 2, 1)).repeat(4, axis=1) + random.normal(0, 0.2, (400, 8, 9))
    values[:, 0, 0] = np.nan
    return values


@cache
def globe():
    """A warm patch crosses the date line, a cold one follows, and the warm one returns. Latitudes descend."""
    values = np.random.default_rng(0).normal(0, 0.1, (36, 18, 36))
    for step, longitude in enumerate([33, 34, 35, 0, 1, 2]):
        values[4 + step : 8 + step, 7:11, longitude] += 5.13
        values[26 + step : 29 + step, 7:11, longitude] += 3
    values[16:20, 7:11, 34:] -= 4
    axes = {
        "time": pd.date_range("2020", periods=36, freq="MS"),
        "lat": 85.0 - 10 * np.arange(18),
        "lon": 10.0 * np.arange(36) - 175,
    }
    return xr.DataArray(values, axes, list(axes), attrs={"units": "K"})


@cache
def network():
    frame, _, links = waves_on_a_network(0)
    random = np.random.default_rng(0)
    places = pd.DataFrame(
        {"name": frame.columns, "lat": random.uniform(50, 55, 150), "lon": random.uniform(-8, 2, 150)}
    )
    with tempfile.TemporaryDirectory() as folder:
        links.to_csv(Path(folder, "links.csv"), index=False)
        places.to_csv(Path(folder, "places.csv"), index=False)
        keys = {"network": Path(folder, "links.csv"), "stations": Path(folder, "places.csv")}
        return stm.read(frame, time_start="2020-01-01", time_step="1h", **keys)


def _regions_of_stations():
    places = {
        "lat": ("station", np.repeat([40.0, 50], 36) + np.arange(72) % 6),
        "lon": ("station", np.arange(72) // 6 % 6 * 1.5),
    }
    values = halves().reshape(400, 72)
    values[:100, 0] = np.arange(100)  # too little to be used
    return stm.regions(xr.DataArray(values, places, ["time", "station"]), scales=[2, "2-5"])


_MAKERS = {
    "events of a line": lambda: stm.events(generated(0)[0]),
    "events of a globe": lambda: stm.events(globe(), above=2, below=-2, anomaly="none"),
    "events of a network": lambda: stm.events(network()),
    "motifs of a cube": lambda: stm.discover(NOISE, block="10x3x3", anomaly=[12, "none"], **MOTIF_KEYS),
    "motifs of one series": lambda: stm.discover(NOISE[:, 0, 0], block="30x1", **MOTIF_KEYS),
    "motifs without occurrences": lambda: stm.discover(NOISE[:, 0], block="30x3", occurrences="none", **MOTIF_KEYS),
    "sets": lambda: stm.sets(NOISE[:, 0], method="stomp", window=[10, 20]),
    "search": lambda: stm.search(NOISE[:, 0], {"series": 1, "start": 5, "length": 9}, descriptor=["scan", "dft"]),
    "regions of a grid": lambda: stm.regions(halves(), scales=[2, "2-5"]),
    "regions of a line": lambda: stm.regions(halves()[:, :, 1], scales=[2, 3]),
    "regions of stations": _regions_of_stations,
}
NAMES = list(_MAKERS)


@cache
def example(name):
    return _MAKERS[name]()
