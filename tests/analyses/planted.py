"""Seeded fields with known events in them. Each function gives the values, with time first, and the truth."""

import numpy as np
import pandas as pd
import yaml

import stmotif_spark as stm
from tests.places import ROOT

FIELD = yaml.safe_load((ROOT / "sweeps/benchmarks/field.yaml").read_text())
DEMO = yaml.safe_load((ROOT / "sweeps/demo/spec.yaml").read_text())
VARIATIONS = {
    "length 10": {"length": 10},
    "length 80": {"length": 80, "decoys": 10},
    "lengths that vary": {"length_fluctuation": 0.15},
    "smoothed noise": {"smoothing": 1.5},
    "a random walk": {"walk": 0.1},
    "steep dips": {"dip": [1.5, -1.5]},
    "5% gaps": {"gaps": 0.05},
    "five motifs": {"motifs": 5},
    "eight series": {"series": 8, "occurrences": 8, "decoys": 3},
}


def generated(seed, spec=FIELD, gaps=0, **changes):
    values, truth = stm.generate(**spec | changes | {"seed": seed})
    values[np.random.default_rng(seed).random(values.shape) < gaps] = np.nan
    return values, truth


def wavelet(length, cycles=2.0, phase=0.0):
    steps = np.linspace(0, 1, length)
    shape = np.sin(np.pi * steps) ** 0.5 * np.cos(2 * np.pi * cycles * (steps - 0.5) + phase)
    return shape / np.sqrt(np.mean(shape**2))


def plant(seed, shape, events, noise=0.5):
    """Each event maps its series' numbers to their start and their values."""
    values, rows = np.random.default_rng(seed).normal(0, noise, (shape[0], np.prod(shape[1:]))), []
    for motif, members in enumerate(events):
        for series, (time, window) in members.items():
            values[time : time + len(window), series] += window
            rows.append((motif, series, time, len(window)))
    return values.reshape(shape), pd.DataFrame(rows, columns=["motif", "series", "time", "length"])


def curved_surfaces(seed):
    """A dome and a saddle, each over a disc in a cube."""
    random, (x, y), events = np.random.default_rng(seed), np.indices((30, 30)).reshape(2, -1), []
    for depth, sign in ((30, 1), (110, -1)):
        dx, dy = x - random.integers(10, 20), y - random.integers(10, 20)
        times, shape = depth + np.rint((dx**2 + sign * dy**2) / 14).astype(int), wavelet(16, *random.uniform(1.5, 3, 2))
        events.append({series: (times[series], shape) for series in np.flatnonzero(np.hypot(dx, dy) <= 10)})
    return plant(seed, (170, 30, 30), events)


def waves_on_a_network(seed):
    """Two waves spread through a branching network, whose series are in random order. The links come third."""
    random, count = np.random.default_rng(seed), 150
    parents = [max(0, child - int(random.choice([1, 1, 1, random.integers(2, 12)]))) for child in range(1, count)]
    names = random.permutation(count)
    links = pd.DataFrame({"from": names[parents], "to": names[1:]})
    adjacency = np.zeros((count, count), bool)
    adjacency[links["from"], links["to"]] = adjacency[links["to"], links["from"]] = True
    events = []
    for start in (40, 200):
        hops, shape = {int(random.integers(count)): 0}, wavelet(24, *random.uniform(1.5, 3, 2))
        while len(hops) < 45:
            reached = np.flatnonzero(adjacency[list(hops)].any(axis=0))
            hops = dict.fromkeys(reached.tolist(), max(hops.values()) + 1) | hops
        events.append({series: (start + delay, shape) for series, delay in hops.items()})
    values, truth = plant(seed, (320, count), events)
    frame, label = pd.DataFrame(values).add_prefix("n"), "n{}".format
    return frame, truth.assign(series=truth.series.map(label)), links.map(label)


def f1(data, truth, **keys):
    return stm.events(data, surrogates=0, **keys).score(truth).f1[0]
