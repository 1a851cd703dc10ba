"""What every analysis's results offer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from stmotif_spark.analyses import ANALYSES
from stmotif_spark.arrays import Array
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.engine.selection import matching
from stmotif_spark.errors import UserError, listed
from stmotif_spark.report.labels import Labels
from stmotif_spark.report.sheets import Sheet
from stmotif_spark.store.reader import Store

Row = dict[str, Any]  # of `configs`


class View(ABC):
    orders: ClassVar[tuple[str, ...]]  # the first is the default
    columns: ClassVar[tuple[str, ...]]  # of a finding, those shown to a reader
    columns_by: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # others, for some orders
    measures: ClassVar[tuple[str, ...]]  # of `configs`, those whose sensitivity is drawn
    most_drawn: ClassVar[int] = 10  # in a report

    def __init__(self, store: Store) -> None:
        self.store, self.analysis, self.labels = store, ANALYSES[store.outline["analysis"]], Labels(store)

    @abstractmethod
    def findings(self, config: Row, n: int, by: str) -> Any:
        """A DataFrame of the best, with a `name` and a `list` that each belongs to."""

    @abstractmethod
    def members(self, config: Row, findings: Any) -> Any:
        """A DataFrame of `finding` (its row), `series` and, where they have times, `time` and `length`."""

    def strongest(self, config: Row, count: int) -> Any:
        """The findings that are scored against a truth of `count` sets."""
        return self.findings(config, count, self.orders[0])

    def drawn(self, config: Row, n: int, by: str) -> Any:
        """The findings that a picture shows, under at most n names."""
        return self.findings(config, n, by)

    def pattern(self, config: Row, finding: Mapping[str, Any]) -> Array | None:
        """The values that a finding was sought by."""
        return None

    def showcase(self, configs: Sequence[Row], first: Row) -> list[Row]:
        """The configurations in the order in which a report of limited size takes them."""
        return sorted(configs, key=lambda row: -row[self.analysis.headline])

    def preparation(self, config: Row) -> Preparation:
        """Of the values that are drawn."""
        return Preparation()

    def advice(self, configs: Sequence[Row]) -> Iterator[str]:
        return iter(())

    def tables(self, keys: Mapping[str, Any], above: int) -> list[Sheet]:
        rows = self.matching(keys)
        names = [key.name for key in self.analysis.keys if any(row[key.name] is not None for row in rows)]
        frame = pd.DataFrame(rows, dtype=object)[[*names, *self.analysis.totals]]
        return [Sheet.of("Totals of each configuration", frame)]

    def boxes(self, config: Row, findings: Any, members: Any) -> Array:
        """(findings, axes, 2): the first and last place on time and each space axis; -1 where unknown."""
        boxes = np.full((len(findings), len(self.store.shape), 2), -1)
        firsts = lasts = list(np.unravel_index(members["series"].to_numpy(int), self.store.shape[1:]))
        if "time" in members:
            firsts, lasts = [members["time"], *firsts], [members["time"] + members["length"] - 1, *lasts]
        for end, (places, pick) in enumerate(((firsts, "min"), (lasts, "max"))):
            found = pd.DataFrame(np.transpose(places)).groupby(members["finding"].to_numpy(int)).agg(pick)
            boxes[found.index, -len(places) :, end] = found
        return boxes

    def matching(self, keys: Mapping[str, Any]) -> list[Row]:
        return matching(self.store.configs, self.analysis, keys)

    def notes(self) -> list[str]:
        """What the plans had to say, such as that ties left fewer letters."""
        return list(dict.fromkeys(self.store.facts("notes")))

    def seconds(self) -> float:
        """Of all the runs that added to these results."""
        return float(sum(run["seconds"] for run in self.store.runs() if run.get("steps")))

    def score_sheet(self) -> Sheet:
        scores, configs = self.store.whole("scores").to_pandas(), {row["config_id"]: row for row in self.matching({})}
        described = [self.describe(configs[name]) for name in scores["config_id"]]
        title = f"Against the truth: the best {scores['top'][0]} findings, at an overlap of {scores['threshold'][0]:g}"
        return Sheet.of(title, scores[["f1", "precision", "recall", "config_id"]].assign(configuration=described))

    def describe(self, config: Row) -> str:
        """Its keys that are not at their default."""
        own = [key for key in self.analysis.keys if config[key.name] not in (None, key.default)]
        return (
            ", ".join(f"{key.name} {str(config[key.name]).lower().removesuffix('.0')}" for key in own)
            or f"{self.analysis.keys[0].name} {config[self.analysis.keys[0].name]}"
        )

    def order(self, by: str | None, n: int) -> str:
        if by is not None and by not in self.orders:
            raise UserError(f"these results cannot be ordered by '{by}'. Choose from: {listed(self.orders)}.")
        if n < 1:
            raise UserError("the number of findings to list must be at least 1.")
        return by or self.orders[0]

    def best(self, config: Row, n: int, by: str | None) -> tuple[Any, Any]:
        """Findings with their extent in the user's labels, and their members."""
        findings = self.findings(config, n, self.order(by, n)).reset_index(drop=True)
        members = self.members(config, findings)
        return pd.concat([findings, self.labels.extents(self.boxes(config, findings, members))], axis=1), members

    def sheets(self, findings: Any, columns: Sequence[str] | None = None) -> list[Sheet]:
        """One for each list."""
        ends = [name for name in findings if name.endswith(("_from", "_to"))]
        frame = findings[[*(columns or self.columns), *ends]]
        frame = self.labels.shortened(frame).replace("?", None).dropna(axis=1, how="all")
        return [Sheet.of(title, own) for title, own in frame.groupby(findings["list"], sort=False)]
