"""Tables 3 to 6 of the CSA paper, for whatever grid was run."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE, is_reported, reported_counts
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.report.view import View
from stmotif_spark.store.reader import Store

_VARIED = ("word", "block", "sigma", "kappa")  # the keys that the paper's tables compare
PAPERS_CHOICE = {"sigma": 3, "kappa": 3}


def paper_tables(view: View, keys: Mapping[str, object], above: int) -> list[Sheet]:
    """One set of tables for each alphabet, rule set and so on. Word, block, σ and κ in `keys` pick Tables 5 and 6."""
    chosen = view.configs.for_listings(keys)
    fixed_keys = {name: value for name, value in keys.items() if name not in _VARIED}
    rows = [*view.configs.for_listings(fixed_keys), *chosen]
    rows = list({row["config_id"]: row for row in rows}.values())
    if above != REPORTED_ABOVE:
        _recount(view.store, rows, above)
    fixed = [key for key in view.analysis.keys if key.name not in _VARIED]
    table_sets: dict[str, dict[tuple[object, ...], Row]] = {}
    for row in rows:
        names = [key.name for key in fixed if key.name == "rules" or row[key.name] not in (None, key.default)]
        names += ["seed"] if row["finder"] == "projection" else []
        # Configurations that differ only in `surrogates` have the same groups. They share an entry, so they count once.
        table_set = table_sets.setdefault(", ".join(f"{name} {row[name]}" for name in names), {})
        table_set[tuple(row[name] for name in _VARIED)] = row
    chosen_ids = {row["config_id"] for row in chosen}
    return [
        sheet
        for name, table_set in table_sets.items()
        for sheet in _tables(view, name, list(table_set.values()), chosen_ids, above)
    ]


def _recount(store: Store, rows: list[Row], above: int) -> None:
    """Replace the totals of reported groups in these rows by those for another threshold."""
    reported: dict[str, list[pa.Table]] = {}
    for config, piece in store.pieces("motifs", [row["config_id"] for row in rows], ["motif", "blocks", "occurrences"]):
        reported.setdefault(config, []).append(
            piece.filter(is_reported(piece["blocks"].to_numpy(), piece["occurrences"].to_numpy(), above))
        )
    for row in (row for row in rows if row["config_id"] in reported):
        groups = pa.concat_tables(reported[row["config_id"]])
        words = groups["motif"].combine_chunks().dictionary_encode().indices.to_numpy()
        row |= reported_counts(words, np.ones(len(words), bool), groups["occurrences"].to_numpy())


def _tables(view: View, name: str, rows: list[Row], chosen_ids: set[str], above: int) -> Iterator[Sheet]:
    configs = pd.DataFrame(rows).sort_values(["sb", "tb", "word", "sigma", "kappa"])
    reported = f"a reported group spans more than one block and has more than {above} occurrences"

    def means(by: list[str], headings: dict[str, str]) -> pd.DataFrame:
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
    if (chosen := configs[configs["config_id"].isin(chosen_ids)]).empty:
        return
    block, word = chosen.groupby(["block", "word"], sort=False)["reported_words"].mean().idxmax()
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
    choices = family[family["config_id"].isin(chosen_ids)].to_dict("records")
    config = view.configs.most_prominent([r for r in choices if PAPERS_CHOICE.items() <= r.items()] or choices)
    groups = view.store.frame(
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
