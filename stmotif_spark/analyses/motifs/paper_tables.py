"""Tables 3 to 6 of the CSA paper, for whatever grid was run."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE, is_reported, reported_counts
from stmotif_spark.engine.analysis import Analysis
from stmotif_spark.engine.selection import matching, most_prominent
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.store.reader import Store

_VARIED = ("word", "block", "sigma", "kappa")
PAPERS_CHOICE = {"sigma": 3, "kappa": 3}


def paper_tables(store: Store, analysis: Analysis, keys: Mapping[str, Any], above: int) -> list[Sheet]:
    """A set for each alphabet, rule set and so on. Of `keys`, word, block, σ and κ pick what Tables 5 and 6 show."""
    rows = matching(store.configs, analysis, {name: value for name, value in keys.items() if name not in _VARIED})
    focus = {row["config_id"] for row in matching(store.configs, analysis, keys)}
    if above != REPORTED_ABOVE:
        _recount(store, rows, above)
    fixed = [key for key in analysis.keys if key.name not in _VARIED]
    strata: dict[str, dict[tuple[Any, ...], dict[str, Any]]] = {}
    for row in rows:
        own = [k.name for k in fixed if k.name == "rules" or row[k.name] not in (None, k.default)]
        # Runs that differ only in `surrogates` have the same groups, and count once.
        own += ["seed"] * (row["finder"] == "projection")
        strata.setdefault(", ".join(f"{name} {row[name]}" for name in own), {})[
            tuple(row[name] for name in _VARIED)
        ] = row
    return [
        sheet
        for name, own in strata.items()
        for sheet in _tables(store, analysis, name, list(own.values()), focus, above)
    ]


def _recount(store: Store, rows: list[dict[str, Any]], above: int) -> None:
    kept: dict[str, list[Any]] = {}
    for config, piece in store.pieces("motifs", [row["config_id"] for row in rows], ["motif", "blocks", "occurrences"]):
        kept.setdefault(config, []).append(
            piece.filter(is_reported(piece["blocks"].to_numpy(), piece["occurrences"].to_numpy(), above))
        )
    for row in (row for row in rows if row["config_id"] in kept):
        groups = pa.concat_tables(kept[row["config_id"]])
        words = groups["motif"].combine_chunks().dictionary_encode().indices.to_numpy()
        row |= reported_counts(words, np.ones(len(words), bool), groups["occurrences"].to_numpy())


def _tables(
    store: Store, analysis: Analysis, name: str, rows: list[dict[str, Any]], focus: set[str], above: int
) -> Iterator[Sheet]:
    configs = pd.DataFrame(rows).sort_values(["sb", "tb", "word", "sigma", "kappa"])
    reported = f"a reported group spans more than one block and has more than {above} occurrences"

    def means(by: list[str], headings: dict[str, str]) -> Any:
        grouped = configs.groupby(by, sort=False)
        return (
            grouped[list(headings)]
            .mean()
            .round()
            .astype(int)
            .rename(columns=headings)
            .assign(configurations=grouped.size())
            .reset_index()
        )

    words = {"reported_words": "distinct reported words"}
    yield Sheet.of(
        f"Table 3. Means over configurations, by block ({name}; {reported})",
        means(["block"], words | {"words": "distinct words, reported or not"}),
    )
    yield Sheet.of(
        f"Table 4. Means over configurations, by block and word ({name})",
        means(["block", "word"], words | {"reported_occurrences": "occurrences in reported groups"}),
    )
    if (wanted := configs[configs["config_id"].isin(focus)]).empty:
        return
    block, word = wanted.groupby(["block", "word"], sort=False)["reported_words"].mean().idxmax()
    family = configs[(configs["block"] == block) & (configs["word"] == word)]
    cells = family.pivot(index="kappa", columns="sigma", values="reported_occurrences")
    yield Sheet(
        f"Table 5. Occurrences in reported groups, by σ and κ ({name}, word {word}, block {block})",
        ["κ", *(f"σ {sigma}" for sigma in cells.columns)],
        [
            [str(kappa), *("–" if np.isnan(n) else f"{n:.0f}" for n in row)]
            for kappa, row in cells.astype(float).iterrows()
        ],
    )
    choices = family[family["config_id"].isin(focus)].to_dict("records")
    config = most_prominent([row for row in choices if PAPERS_CHOICE.items() <= row.items()] or choices, analysis)
    groups = store.frame(
        "motifs", [config["config_id"]], ["rank", "motif", "occurrences", "blocks", "entropy", "proximity", "score"]
    )
    best = (
        groups[is_reported(groups["blocks"], groups["occurrences"], above)]
        .sort_values("rank")
        .drop_duplicates("motif")[:5]
    )
    yield Sheet(
        f"Table 6. The five best words, each by its best reported group ({name}, word {word}, block {block}, σ "
        f"{config['sigma']}, κ {config['kappa']})",
        ["motif", "proximity", "entropy", "log₂ occurrences", "score"],
        [
            [g.motif, f"{g.proximity:.2f}", f"{g.entropy:.1f}", f"{np.log2(g.occurrences):.2f}", f"{g.score:.2f}"]
            for g in best.itertuples()
        ],
    )
