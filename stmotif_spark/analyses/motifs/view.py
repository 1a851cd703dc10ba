"""How motifs are listed and drawn. A finding is a group."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import repeat
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from stmotif_spark.analyses.motifs.kernels.alphabet import fit_spline
from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE, top_by_excess
from stmotif_spark.analyses.motifs.paper_tables import PAPERS_CHOICE, paper_tables
from stmotif_spark.analyses.motifs.tables import BEST
from stmotif_spark.arrays import Array, present_mean
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import whole
from stmotif_spark.report.field_view import Box, Example, FieldView
from stmotif_spark.report.sheets import Sheet, short_number
from stmotif_spark.report.significance import NOT_TESTED, NULL_IN_WORDS, STANDS_OUT, significance
from stmotif_spark.report.view import PagePart

_EXPLANATION = (
    "The values are cut into bands, which are named by letters from “a” (the lowest) upwards. A motif is a word of "
    "such letters that occurs unusually often in one neighbourhood of space and time. A spell is a word of one "
    "letter: values that stay in one band. Any other word is a shape. The occurrences of a word in adjoining "
    "neighbourhoods form a group, whose number is its rank in the table of results. Excess measures how far its "
    f"count exceeds what the word's overall frequency would give. A group stands out if {NULL_IN_WORDS} seldom have "
    "one with as much."
)
_TABLES_EXPLANATION = (
    "These tables have the layout and the numbers of those in the paper that introduced the method (Borges et al., "
    "2020), so that they can be compared. In them, σ is the fewest occurrences that a neighbourhood (a block) must "
    "hold, and κ the fewest series. A group is reported if it spans several blocks and has more than seven "
    "occurrences."
)
_ALPHABET_CAPTION = (
    "The error of replacing each value by its letter's mean. The choice is where its smoothing spline bends most."
)
_STABLE_COLUMNS = ("support", "motif", "occurrences", "excess", "p_value", "significance", "best configuration")
_MAX_COMPARED = 1000  # occurrences, when the most central one is sought


class MotifsView(FieldView):
    orders = ("excess", "score", "occurrences")
    id_columns = ("rank", "motif")
    columns = ("motif", "occurrences", "blocks", "excess", "p_value", "significance", "score", "rank")
    columns_by_order: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "score": ("rank", "motif", "occurrences", "blocks", "entropy", "proximity", "score", "p_value", "significance")
    }
    charted_totals = ("reported_words", "reported_occurrences")
    noun, stray_share = "group", 0.01

    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        if by == "excess":
            groups = _best_by_excess(self.store.frame("best" if n <= BEST else "motifs", [config["config_id"]]), n)
            titles = np.where(groups["entropy"] > 0, "Shapes, by excess", "Spells (constant words), by excess")
            return _named(groups, repeat(config)).assign(list=titles)
        if by == "score":
            groups = self.store.frame("motifs", [config["config_id"]], ranks=range(1, n + 1)).sort_values("rank")
        else:
            groups = self.store.frame("motifs", [config["config_id"]]).sort_values(
                [by, "rank"], ascending=[False, True]
            )
        return _named(groups[:n], repeat(config)).assign(list=f"Groups, by {by}")

    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        found = self.store.frame("occurrences", [config["config_id"]], ["rank", "series", "time"], findings["rank"])
        finding = pd.Index(findings["rank"]).get_indexer(found.pop("rank"))
        found = found.assign(finding=finding, length=_length(config))
        return found.sort_values(["finding", "series", "time"], ignore_index=True)

    def extents(self, config: Row, findings: pd.DataFrame, members: pd.DataFrame) -> Array:
        """A group's row gives its extent even where its occurrences are not stored, except on a cube's last axis."""
        extents = super().extents(config, findings, members)
        extents[:, 0] = findings[["time_min", "time_max"]].to_numpy(int) + np.array([0, _length(config) - 1])
        extents[:, 1] = findings[["series_min", "series_max"]].to_numpy(int) // math.prod(self.labels.shape[2:])
        return extents

    def places(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        if len(places := super().places(config, findings)) < findings["occurrences"].sum():
            raise UserError(
                "the sweep did not store all these occurrences. List fewer, or run it again with more `occurrences`."
            )
        return places

    def tables(self, keys: Mapping[str, object], above: int | None) -> list[Sheet]:
        return paper_tables(self, keys, REPORTED_ABOVE if above is None else above)

    def has_stable_findings(self, configs: Sequence[Row]) -> bool:
        limits = self.store.detail_limits("occurrences")
        return len(configs) > 1 and any(limits.get(config["config_id"], 1) for config in configs)

    def stable_findings(self, configs: Sequence[Row], n: int) -> pd.DataFrame:
        variables = dict.fromkeys(config["variable"] for config in configs)
        found = [self._stable_findings([c for c in configs if c["variable"] == name], n) for name in variables]
        return pd.concat(found, ignore_index=True)

    def _stable_findings(self, configs: Sequence[Row], n: int) -> pd.DataFrame:
        """Of configurations of one variable."""
        from stmotif_spark.analyses.motifs.stable import stable_groups

        best, among = stable_groups(self, configs, n)
        by_id = {config["config_id"]: config for config in configs}
        rows = [
            (by_id[config_id], best[i : i + 1].reset_index(drop=True)) for i, config_id in enumerate(best["config_id"])
        ]
        extents = [self._robust_extent(self.members(config, row)) for config, row in rows]
        best = _named(best, (config for config, _ in rows))
        best["best configuration"] = [self.describe(config) for config, _ in rows]
        of_variable = f" of {configs[0]['variable']}" if configs[0]["variable"] else ""
        titles = [
            f"Stable {what}{of_variable}, by the share of {among} that find them" for what in ("shapes", "spells")
        ]
        best["list"] = np.where(best["entropy"] > 0, *titles)
        labelled = self.labels.label_extents(np.array(extents, int).reshape(-1, len(self.labels.shape), 2))
        return pd.concat([best, labelled], axis=1)

    def _robust_extent(self, members: pd.DataFrame) -> Array:
        """Shape (axes, 2). The outermost occurrences on each axis are left out, as a stray one would stretch it."""
        places = [members["time"].to_numpy(), *np.unravel_index(members["series"].to_numpy(), self.labels.shape[1:])]
        extent = np.array([self.labels.ends(axis, indices, self.stray_share) for axis, indices in enumerate(places)])
        extent[0, 1] += members["length"].iloc[0] - 1
        return extent

    def stable_sheets(self, findings: pd.DataFrame) -> list[Sheet]:
        return self.sheets(findings.assign(support=findings["support"].map("{:.0%}".format)), _STABLE_COLUMNS)

    def stable_advice(self, findings: pd.DataFrame) -> Iterator[str]:
        if (findings["significance"] == NOT_TESTED).any():
            yield "Chance clusters recur too. To test these, put `surrogates: 39` at the sweep file's top level."
        elif len(findings) and not (findings["significance"] == STANDS_OUT).any():
            yield f"None of these stands out from {NULL_IN_WORDS}."

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        if not any(config["groups"] for config in configs):
            yield (
                "Nothing repeats often enough. Try a shorter word, a smaller alphabet, larger blocks, or lower σ and κ."
            )
        # Where the data has only a few blocks, it is normal for one group to cover most of them.
        cells = math.prod(self.labels.shape)
        if swamped := [c for c in configs if c["largest_share"] > 0.5 and cells >= 8 * c["tb"] * c["sb"] * c["paa"]]:
            yield (
                f"In {len(swamped):,} of {len(configs):,} configurations one group covers most of the blocks, so it "
                "marks no place. Try a longer word, a larger alphabet or higher σ and κ; `anomaly` for seasons, "
                "`breakpoints: floor` for mostly zeros, `paa` for finely sampled data, or `difference: space` "
                "for shared noise."
            )

    def scored_findings(self, config: Row, count: int) -> pd.DataFrame:
        if self.store.detail_limits("occurrences").get(config["config_id"], math.inf) < count:
            raise UserError(
                f"scoring needs the occurrences of the best {count} groups. Run the sweep again with "
                f"`occurrences: {count}`."
            )
        return self.findings(config, count, "excess").sort_values(["excess", "rank"], ascending=[False, True])[:count]

    def example(self, selection: Mapping[str, object]) -> Example:
        """The most central occurrence of the group of that `rank`, or of the best by excess (with that `motif`)."""
        from stmotif_spark.analyses.motifs.kernels.central import most_correlated

        keys = {name: value for name, value in selection.items() if name not in self.id_columns}
        config = (
            self._config_with(str(selection["motif"]), keys)
            if selection.keys() & self.id_columns == {"motif"}
            else self.configs.choose(keys)
        )
        groups = self.store.frame("motifs", [config["config_id"]], ["rank", "motif", "entropy", "excess"])
        if "rank" in selection:
            groups = groups[groups["rank"] == Key("rank", whole(1), "").parse(selection["rank"])]
        if "motif" in selection:
            groups = groups[groups["motif"] == selection["motif"]]
        if groups.empty:
            raise UserError(
                f"configuration {config['config_id']} of {self.store.name} has no such motif. `stmotif top` lists them."
            )
        found = self.members(config, _best_by_excess(groups, 1)[:1])  # a shape, if there is one
        if found.empty:
            raise UserError(
                f"{self.store.name} did not store that motif's occurrences. Run it again with more `occurrences`."
            )
        places = found[["series", "time"]].to_numpy()[:: -(-len(found) // _MAX_COMPARED)].tolist()
        values, preparation = self.values(config["variable"]), self.preparation(config)
        windows = np.array([preparation.rows(values, s, s + 1)[0, t : t + _length(config)] for s, t in places])
        if not len(complete := np.flatnonzero(~np.isnan(windows).any(axis=1))):
            raise UserError("every occurrence of that motif holds a missing value.")
        (central,) = most_correlated(windows[complete], complete, np.array([0, len(complete)]))
        series, time = places[central]
        return Example(config, series, time, _length(config))

    def _config_with(self, word: str, keys: Mapping[str, object]) -> Row:
        """Of those that match, the configuration in which this word has its greatest excess."""
        configs = {row["config_id"]: row for row in self.configs.for_listings(keys) if row["word"] == len(word)}
        for table in ("best", "motifs"):
            groups = self.store.frame(table, configs, ["config_id", "motif", "excess"])
            if len(groups := groups[groups["motif"] == word]):
                return configs[groups.sort_values(["excess", "config_id"])["config_id"].iloc[-1]]
        return self.configs.choose(keys)

    def drawn_findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        if by == "score":
            return self.findings(config, n, by)
        if by == "excess":  # a third of them are spells, where there are enough of both
            groups = self.findings(config, n, by)
            shapes, spells = groups[groups["entropy"] > 0], groups[groups["entropy"] == 0]
            count = min(len(spells), max(n // 3, n - len(shapes)))
            return pd.concat([shapes[: n - count], spells[:count]])
        # This is the paper's Figure 10: among groups that score above 1, all of the words with the most occurrences.
        groups = self.store.frame("motifs", [config["config_id"]]).query("score > 1")
        words = groups.groupby("motif")["occurrences"].sum().sort_values(ascending=False, kind="stable").index[:n]
        chosen = groups.set_index("motif", drop=False).loc[words].reset_index(drop=True)
        return _named(chosen, repeat(config)).assign(
            name=chosen["motif"], list="Words, by occurrences above a score of 1"
        )

    def drawn_stable_findings(self, configs: Sequence[Row]) -> pd.DataFrame:
        findings = self.stable_findings(configs, self.max_drawn).query("support >= 0.5")
        findings = findings.sort_values("excess", ascending=False, kind="stable")[: self.max_drawn + 5]
        return findings.assign(name=[f"{number}. {word}" for number, word in enumerate(findings["motif"], 1)])

    def list_heading(self, config: Row, findings: pd.DataFrame) -> str:
        return "Shapes, then spells, each by excess"

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        levels = (np.frombuffer(finding["motif"].encode(), np.uint8) - ord("a") + 0.5) / config["alphabet"]
        side = "low" if levels.max() < 0.4 else "high" if levels.min() > 0.6 else "middling"
        what = f"a {side} spell" if not finding["entropy"] else "a shape" if side == "middling" else f"a {side} shape"
        means = present_mean(windows.T)[:, 0] if len(windows) else np.zeros(0)
        if len(means := means[~np.isnan(means)]) and finding["entropy"]:
            what += f" from {short_number(means.min())} to {self.value_in_words(config, means.max())}"
        elif len(means):
            what += f" at about {self.value_in_words(config, means.mean())}"
        phrases = [what, f"occurs {finding['occurrences']:,} times", f"excess {short_number(finding['excess'])}"]
        phrases += [f"found by {finding['support']:.0%} of the settings"] if "support" in finding else []
        return phrases + ([] if pd.isna(finding["p_value"]) else [f"p = {finding['p_value']:.2g}"])

    def bounding_box(self, config: Row, finding: Mapping[str, Any]) -> Box:
        ny = math.prod(self.labels.shape[2:])  # in a cube the extent along y is unknown, so the box has all of y
        series = finding["series_min"] // ny * ny, (finding["series_max"] // ny + 1) * ny - 1
        return Box(series, (finding["time_min"], finding["time_max"]), _length(config))

    def drawing_order(self, configs: Sequence[Row], first: Row) -> list[Row]:
        """One of each family, at the paper's σ and κ if it has them; then the family of `first`; then the rest."""
        ranked = super().drawing_order(configs, first)
        shared = [name for name in self.analysis.key_names if name not in PAPERS_CHOICE]
        families: dict[tuple[object, ...], Row] = {}
        for row in sorted(ranked, key=lambda row: not PAPERS_CHOICE.items() <= row.items()):
            families.setdefault(tuple(row[name] for name in shared), row)
        return [*families.values(), *(row for row in ranked if all(row[n] == first[n] for n in shared)), *ranked]

    def alphabet_curves(self) -> list[dict[str, Any]]:
        """For each `alphabet: auto`: the error of each size from 1, its smoothing spline, and the size chosen."""
        curves = {tuple(fact["errors"]): fact for fact in self.store.facts("alphabets")}
        return [fact | {"spline": fit_spline(np.array(errors))[0].tolist()} for errors, fact in curves.items()]

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        section = ("alphabets", "The choice of alphabet", _ALPHABET_CAPTION)
        script = (resources.files(__package__) / "page.js").read_text("utf-8")
        return PagePart(_EXPLANATION, [section], {"alphabets": self.alphabet_curves()}, script, _TABLES_EXPLANATION)


def _length(config: Row) -> int:
    """The samples in an occurrence."""
    return int(config["word"] * config["paa"])


def _best_by_excess(groups: pd.DataFrame, n: int) -> pd.DataFrame:
    excess, entropy, ranks = (groups[name].to_numpy() for name in ("excess", "entropy", "rank"))
    return groups.iloc[top_by_excess(excess, entropy, ranks, n)]


def _named(groups: pd.DataFrame, configs: Iterable[Row]) -> pd.DataFrame:
    """`configs` has each group's configuration."""
    return groups.assign(
        significance=significance(groups["p_value"], (config["surrogates"] for config in configs)),
        name=[f"{word} (group {rank})" for word, rank in zip(groups["motif"], groups["rank"], strict=True)],
    )
