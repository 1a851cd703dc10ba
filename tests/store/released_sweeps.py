"""The sweeps whose output folders are archived here, as each release stored them. An archive is never written again."""

import numpy as np
import pandas as pd

TIMES = np.arange(48)[:, None]
DATA = pd.DataFrame(
    (TIMES * TIMES * np.arange(3, 9) % 17 + TIMES % 5 * 4).astype(float),
    pd.date_range("2020-01-01", periods=48, freq="MS"),
    list("abcdef"),
)
STATIONS = pd.DataFrame({"name": list("abcdef"), "lat": [50, 53, 51, 55, 52, 54], "lon": [-1, -2, -3, -2, -1, -3]})

_MOTIFS = {"alphabet": 3, "word": [2, 3], "block": "12x2", "sigma": 2, "kappa": 1}
_OTHER_MOTIFS = [
    _MOTIFS | {"word": 3, "finder": ["projection", "profile"], "edges": "span", "correlation": [0.8, 0.9]},
    _MOTIFS | {"word": 2, "rules": "stmotif", "anomaly": "month", "breakpoints": "gaussian"},
    _MOTIFS | {"word": 2, "paa": 2, "normalize": "series", "difference": "space"},
]
_METHODS = ["stomp", "panmp", "valmod", "setfinder", "motiflets"]

# For each archive and folder, the sweeps that were run into it, in order.
ARCHIVES = {
    "0.1.0": {
        "motifs": [{"occurrences": 2, "grid": _MOTIFS}],
        "sets": [{"analysis": "sets", "grid": {"method": "stomp", "window": 6}}],
        "search": [{"analysis": "search", "queries": [{"values": [1, 9, 20, 4]}], "grid": {"neighbours": 3}}],
        "regions": [{"analysis": "regions", "grid": {"scales": "2-3"}}],
    },
    "0.2.0": {
        "motifs": [
            {"occurrences": 1, "grid": _MOTIFS},
            {"occurrences": 3, "grid": _MOTIFS},
            {"surrogates": 3, "seed": 5, "grid": _OTHER_MOTIFS},
        ],
        "stations": [{"input": {"stations": "stations.csv"}, "grid": _MOTIFS}],
        "sets": [
            {"analysis": "sets", "grid": {"method": _METHODS, "window": 6}},
            {"analysis": "sets", "grid": {"method": _METHODS, "window": "5-7", "sets": 2, "ratio": 3, "max_k": 4}},
        ],
        "search": [
            {"analysis": "search", "queries": [{"values": [1, 9, 20, 4]}], "grid": {"descriptor": ["scan", "dft"]}},
            {
                "analysis": "search",
                "queries": [{"series": "b", "start": "2021-03", "length": 5}],
                "grid": {"znorm": True},
            },
        ],
        "regions": [{"analysis": "regions", "grid": {"scales": [2, "2-3"], "loading": [0.5, 0.65], "components": 2}}],
    },
}
