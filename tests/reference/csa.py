"""The Combined Series Approach in pandas and networkx."""

import math
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
from scipy.stats import norm

COLUMNS = ["rank", "motif", "occurrences", "blocks", "entropy", "proximity", "score", "excess"]
COLUMNS += ["series_min", "series_max", "time_min", "time_max"]


def prepare(values, difference="none", anomaly="none", paa=1, normalize="global", months=None):
    """Apply the preprocessing options to values of shape (time, ...), and return a DataFrame of times by series."""
    values = np.asarray(values, float)
    if difference == "space":
        values = np.diff(values, axis=-1, append=np.nan)
    frame = pd.DataFrame(values.reshape(len(values), -1))
    if anomaly != "none":
        frame -= frame.groupby(months if anomaly == "month" else frame.index % anomaly).transform("mean")
    frame = frame[: len(frame) // paa * paa]
    frame = frame.groupby(frame.index // paa).mean()
    if normalize == "series":
        frame = (frame - frame.mean()) / frame.std().where(frame.min() < frame.max())
    return frame


def encode(frame, alphabet, breakpoints="quantile"):
    """Return a string of letters for each series, with ? where a value is missing."""
    present = frame.to_numpy()[frame.notna().to_numpy()]

    def quantiles(values, parts):
        return sorted(set(np.quantile(values, np.arange(parts + 1) / parts)))[1:-1] if len(values) else []

    if len(set(present)) < 2:
        cuts = []
    elif breakpoints == "gaussian":
        cuts = present.mean() + present.std(ddof=1) * norm.ppf(np.arange(1, alphabet) / alphabet)
    elif breakpoints == "floor":
        cuts = [present.min(), *quantiles(present[present > present.min()], alphabet - 1)]
    else:
        cuts = quantiles(present, alphabet)
    return ["".join("?" if np.isnan(v) else chr(97 + sum(v > c for c in cuts)) for v in frame[s]) for s in frame]


def list_windows(texts, space, word, block, rules, edges):
    """Return a row for each window: its word, series, time, point (x, y, time) and block (time, x, y)."""
    extent, rows = (len(texts[0]), *space), []
    for series, text in enumerate(texts):
        coordinates = tuple(map(int, np.unravel_index(series, space)))
        for time in range(len(text) - word + 1):
            block_index = tuple(at // size for at, size in zip((time, *coordinates), block, strict=True))
            partial = any((i + 1) * size > n for i, size, n in zip(block_index, block, extent, strict=True))
            crosses = (time + word - 1) // block[0] != block_index[0]
            if "?" in text[time : time + word] or (crosses and edges == "cut") or (partial and rules == "stmotif"):
                continue
            rows.append((text[time : time + word], series, time, (*coordinates, time), block_index))
    return pd.DataFrame(rows, columns=["word", "series", "time", "point", "block"])


def connected_blocks(blocks):
    graph = nx.Graph(pair for pair in combinations(blocks, 2) if math.dist(*pair) == 1)
    graph.add_nodes_from(blocks)
    return nx.connected_components(graph)


def scanned_blocks(blocks, last_column):
    graph = nx.Graph()
    graph.add_nodes_from(blocks)
    for i, j in sorted(blocks):
        if j == last_column or (i, j) not in graph:
            continue
        present = [other for other in ((i + 1, j), (i, j + 1)) if other in graph]
        graph.add_edges_from(((i, j), other) for other in present)
        if len(present) == 2 and (i + 1, j + 1) in graph:
            graph.add_edge((i, j), (i + 1, j + 1))
        elif len(present) == 2:
            graph.remove_nodes_from(nx.node_connected_component(graph, (i, j)))
    return nx.connected_components(graph)


def proximity(group, rules):
    points = sorted(zip(group.block, group.point, strict=True), key=lambda p: (p[0][1:], p[0][0], p[1]))
    points = [point for _, point in points]
    if len(points) == 1:
        return 0.0
    if rules == "paper":
        graph = nx.Graph()
        graph.add_weighted_edges_from((p, q, math.dist(p, q)) for p, q in combinations(points, 2))
        edges = nx.minimum_spanning_tree(graph).edges
    else:
        edges = {
            frozenset((p, min((q for q in points if q != p), key=lambda q: squared_distance(p, q)))) for p in points
        }
    return 1 / np.mean([math.dist(*edge) for edge in edges])


def squared_distance(p, q):
    return sum((a - b) ** 2 for a, b in zip(p, q, strict=True))


def entropy(word):
    return sum(-n / len(word) * math.log2(n / len(word)) for n in sorted(Counter(word).values()))


def most_central(group):
    group = group.sort_values(["series", "time"])
    return max(
        group.word, key=lambda word: sum(a == b for other in group.word for a, b in zip(word, other, strict=True))
    )


def discover(
    values,
    alphabet,
    word,
    block,
    sigma,
    kappa,
    rules="paper",
    breakpoints="quantile",
    edges="cut",
    kept=None,
    **options,
):
    """Return the tables `motifs` and `occurrences`. If `kept` is given, words need only agree at those positions."""
    block, space, paa = tuple(map(int, block.split("x"))), np.shape(values)[1:], options.get("paa", 1)
    windows = list_windows(encode(prepare(values, **options), alphabet, breakpoints), space, word, block, rules, edges)
    windows["kind"] = windows.word if kept is None else ["".join(w[i] for i in kept) for w in windows.word]
    windows_per_block, rows = Counter(windows.block), []
    for _, same_kind in windows.groupby("kind"):
        min_occurrences = max(sigma, 2) if rules == "stmotif" else sigma
        motif_blocks = [
            b
            for b, block_windows in same_kind.groupby("block")
            if len(block_windows) >= min_occurrences and block_windows.series.nunique() >= kappa
        ]
        last_column = space[0] // block[1] - 1
        for blocks in connected_blocks(motif_blocks) if rules == "paper" else scanned_blocks(motif_blocks, last_column):
            group = same_kind[same_kind.block.isin(blocks)]
            n, expected = len(group), sum(windows_per_block[b] for b in blocks) * len(same_kind) / len(windows)
            name = group.word.iloc[0] if kept is None else most_central(group)
            rows.append(
                {
                    "motif": name,
                    "occurrences": n,
                    "blocks": len(blocks),
                    "entropy": entropy(name),
                    "proximity": proximity(group, rules),
                    "excess": n * math.log(n / expected) - (n - expected) if n > expected else 0.0,
                    "series_min": group.series.min(),
                    "series_max": group.series.max(),
                    "time_min": group.time.min() * paa,
                    "time_max": group.time.max() * paa,
                    "places": sorted(zip(group.series, group.time * paa, strict=True)),
                }
            )
    if not rows:
        return pd.DataFrame(columns=COLUMNS), pd.DataFrame(columns=["rank", "series", "time"])
    motifs = pd.DataFrame(rows)
    measures = (motifs.entropy, np.log2(motifs.occurrences), motifs.proximity)
    scaled = [(m - m.min()) / (m.max() - m.min()) if m.max() - m.min() >= 1e-12 else 0.0 for m in measures]
    motifs["score"] = sum(scaled) * math.sqrt(1 / 3 if rules == "paper" else 1 / 2)
    order = sorted(motifs.index, key=lambda i: (-round(motifs.score[i], 9), motifs.motif[i], motifs.places[i][0]))
    motifs = motifs.loc[order].reset_index(drop=True).assign(rank=range(1, len(order) + 1))
    occurrences = [(row.rank, *place) for row in motifs.itertuples() for place in row.places]
    return motifs[COLUMNS], pd.DataFrame(occurrences, columns=["rank", "series", "time"])
