"""How an analysis presents its results. Listings, scores, figures and the report page use only this interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from stmotif_spark.engine.selection import Row, StoredConfigs
from stmotif_spark.engine.sweep_file import AnyAnalysis
from stmotif_spark.errors import UserError, listed
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.store.reader import Store


@dataclass(frozen=True)
class PagePart:
    """What an analysis adds to the report page."""

    explanation: str = ""  # a paragraph that defines the list's terms
    # The (id, heading, caption) of each further section. `script` draws their charts, from `data` as `data.extra`.
    sections: Sequence[tuple[str, str, str]] = ()
    data: Mapping[str, object] = field(default_factory=dict)
    script: str = ""
    tables_explanation: str = ""  # a paragraph above what `tables` gives


class View(ABC):
    """A *finding* is one line of `top`. A subclass says what that is for its analysis."""

    orders: ClassVar[tuple[str, ...]]  # the values of `--by`; the first is the default
    columns: ClassVar[tuple[str, ...]]  # the columns of a finding that are printed
    columns_by_order: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # other columns, for some orders
    charted_totals: ClassVar[tuple[str, ...]] = ()  # the totals that sensitivity charts show

    def __init__(self, analysis: AnyAnalysis, store: Store) -> None:
        self.analysis, self.store, self.configs = analysis, store, StoredConfigs(analysis, store)

    @abstractmethod
    def findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        """The best `n`, in order. The column `list` titles each one's table, and `name`, if any, is for legends."""

    def top(self, config: Row, n: int, by: str | None) -> pd.DataFrame:
        """The findings as `top` shows them."""
        return self.findings(config, n, self.checked_order(by, n)).reset_index(drop=True)

    def sheets(self, findings: pd.DataFrame, columns: Sequence[str] | None = None) -> list[Sheet]:
        """The findings as tables to print, one for each value of `list`."""
        frame = self.printed_columns(findings, columns or self.columns).dropna(axis=1, how="all")
        return [Sheet.of(title, rows) for title, rows in frame.groupby(findings["list"], sort=False)]

    def printed_columns(self, findings: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        return findings[list(columns)]

    def tables(self, keys: Mapping[str, object], above: int | None) -> list[Sheet]:
        """What `stmotif tables` prints. `above` is its option of that name, for an analysis that has a use for it."""
        rows = self.configs.for_listings(keys)
        names = [name for name in self.analysis.key_names if any(row[name] is not None for row in rows)]
        frame = pd.DataFrame(rows, dtype=object)[[*names, *self.analysis.totals.names]]
        return [Sheet.of("Totals of each configuration", frame)]

    def has_stable_findings(self, configs: Sequence[Row]) -> bool:
        """Whether `stable_findings` has something to say about these configurations."""
        return False

    def stable_findings(self, configs: Sequence[Row], n: int) -> pd.DataFrame:
        """The findings that recur across these configurations."""
        raise UserError(f"`analysis: {self.analysis.name}` has no stable findings.")

    def stable_sheets(self, findings: pd.DataFrame) -> list[Sheet]:
        return self.sheets(findings)

    def stable_advice(self, findings: pd.DataFrame) -> Iterator[str]:
        return iter(())

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        """Sentences on what these configurations' totals suggest, such as which key to change."""
        return iter(())

    def page_part(self, configs: Sequence[Row]) -> PagePart:
        """Its own part of the report. `configs` are those that the page draws, and the first is shown first."""
        return PagePart()

    def score_sheets(self, configs: Sequence[Row]) -> list[Sheet]:
        """The stored scores of these configurations, if there are any."""
        if self.store.scores is None:
            return []
        scores, by_id = self.store.scores.to_pandas(), {row["config_id"]: row for row in configs}
        title = f"Against the truth: the best {scores['top'][0]} findings, at an overlap of {scores['threshold'][0]:g}"
        scores = scores.loc[scores["config_id"].isin(by_id), ["f1", "precision", "recall", "config_id"]]
        described = [self.describe(by_id[config_id]) for config_id in scores["config_id"]]
        return [Sheet.of(title, scores.assign(configuration=described))] if described else []

    def notes(self) -> list[str]:
        """The notes of the plans that made these results."""
        return list(dict.fromkeys(self.store.facts("notes")))

    def seconds(self) -> float:
        """The time taken by all the runs that added to these results."""
        return float(sum(run["seconds"] for run in self.store.runs() if run.get("steps")))

    def describe(self, config: Row) -> str:
        """Its keys that are not at their default, or else its first key."""
        keys = self.analysis.applicable_keys(config)
        shown = [
            key for key in keys if config[key.name] not in (None, key.implied if key.default is None else key.default)
        ] or keys[:1]
        return ", ".join(f"{key.name} {str(config[key.name]).lower().removesuffix('.0')}" for key in shown)

    def checked_order(self, by: str | None, n: int) -> str:
        """The order to list `n` findings in, or a `UserError`."""
        if by is not None and by not in self.orders:
            raise UserError(f"these results cannot be ordered by '{by}'. Choose from: {listed(self.orders)}.")
        if n < 1:
            raise UserError("the number of findings to list must be at least 1.")
        return by or self.orders[0]
