"""the Coulomb paper's experiments: time against size and length, and precision against recall"""

import numpy as np

import stmotif_spark as stm
from benchmarks.measure import SHARED, heading, medians, row
from stmotif_spark.analyses.search.view import agreement

DESCRIPTORS = ("scan", "dft", "coulomb")
RETURNED = (1, 3, 5, 10, 20)
RELEVANT = 5


def main():
    random, nino = np.random.default_rng(0), stm.read(SHARED / "data/enso_data.csv", series="Nino34").values[:, 0]
    heading("Data", "Points", "Query", *(f"{name}, ms" for name in DESCRIPTORS))
    walks = [
        ("Random walk", random.normal(size=size).cumsum(), length)
        for size, length in ((10**4, 50), (10**5, 50), (10**6, 50), (10**6, 12), (10**6, 400), (10**6, 2000))
    ]
    for name, series, length in [("Niño 3.4", nino, 12), ("Niño 3.4", nino, 48), *walks]:
        query = {"start": 100, "length": length}
        calls = [lambda s=series, q=query, d=d: stm.search(s, q, descriptor=d) for d in DESCRIPTORS]
        row(name, len(series), length, *(1000 * seconds for seconds in medians(*calls, repeats=3)))
    print(f"\nPrecision / recall of the nearest k, against scan's nearest {RELEVANT}, over 30 queries:\n")
    heading("Data", "Descriptor", *(f"k = {k}" for k in RETURNED))
    for name, series, length in (
        ("Niño 3.4", nino, 12),
        ("Generated", stm.generate(motifs=10, noise=0.3, walk=0.05)[0][:, 0], 50),
    ):
        queries = [{"start": start, "length": length} for start in random.integers(len(series) - length, size=30)]
        found = stm.search(series, queries, descriptor=DESCRIPTORS, neighbours=max(RETURNED))
        matches = {name: found.top(max(RETURNED), descriptor=name) for name in DESCRIPTORS}
        relevant = matches["scan"][matches["scan"]["rank"] <= RELEVANT]
        for descriptor, returned in matches.items():
            row(
                name,
                descriptor,
                *("{:.2f} / {:.2f}".format(*agreement(returned[returned["rank"] <= k], relevant)) for k in RETURNED),
            )
