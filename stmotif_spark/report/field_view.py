"""The view of an analysis of one field, whose findings lie at series and times. It adds extents and pictures."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.copy import FieldCopy
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.report.labels import Labels
from stmotif_spark.report.sheets import format_value, short_number
from stmotif_spark.report.view import View
from stmotif_spark.store.parquet import Damaged


class Example(NamedTuple):
    """One occurrence that stands for a finding."""

    config: Row
    series: int
    time: int
    length: int


class Box(NamedTuple):
    """The first and last series, and the first and last start time, of occurrences of this length."""

    series: tuple[int, int]
    time: tuple[int, int]
    length: int


class FieldView(View):
    id_columns: ClassVar[tuple[str, ...]] = ()  # the columns that identify a finding, besides `config_id`
    finds_whole_series: ClassVar[bool] = False  # whether members are whole series, with no `time`
    max_drawn: ClassVar[int] = 10  # findings in one list of the report
    noun: ClassVar[str] = "finding"  # what the report calls one
    stray_share: ClassVar[float] = 0  # of a finding's members, that the report leaves out at each end of its extent

    @abstractmethod
    def members(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        """Where the findings are: `finding` (a row number), `series` and, if they have times, `time` and `length`."""

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.store)

    def values(self, variable: str | None = None) -> Values:
        """The data, from the folder's copy or else from the input. It may raise `InputUnavailable`."""
        if variable not in self._values:
            self._values[variable] = self._open_values(variable)
        return self._values[variable]

    def offer_values(self, data: Dataset) -> None:
        """If this is the data of the results, or one of its variables, `values` gives it from now on."""
        for variable in {config.get("variable") for config in self.configs.current()}:
            if self.store.is_about(data, variable):
                self._values[variable] = data

    def unit(self, variable: str | None) -> str:
        return str(self.store.outline.get("units", {}).get(variable, self.store.outline.get("unit", "")))

    @cached_property
    def _values(self) -> dict[str | None, Values]:
        return {}

    def _open_values(self, variable: str | None) -> Values:
        copy = self.store.folder.copy_file(variable) if self.store.folder else None
        if copy is None or not copy.exists():
            return cast(Dataset, self.store.read_input(self.analysis.input_type, variable))
        try:
            return FieldCopy(copy.open(), self.labels.shape, self.labels.calendar)
        except ValueError:
            raise Damaged(f"{copy} is damaged. Delete it, and run the sweep again to restore it.") from None

    def top(self, config: Row, n: int, by: str | None) -> pd.DataFrame:
        """The findings, with their extent in the user's labels."""
        findings = super().top(config, n, by)
        extents = self.extents(config, findings, self.members(config, findings))
        return pd.concat([findings, self.labels.label_extents(extents)], axis=1)

    def printed_columns(self, findings: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        ends = [name for name in findings if name.endswith(("_from", "_to"))]
        return self.labels.join_extents(findings[[*columns, *ends]]).replace("?", None)

    def extents(self, config: Row, findings: pd.DataFrame, members: pd.DataFrame) -> Array:
        """Shape (findings, axes, 2): the first and last index on time and on each space axis, or -1 if unknown."""
        extents = np.full((len(findings), len(self.labels.shape), 2), -1)
        firsts = lasts = list(np.unravel_index(members["series"].to_numpy(int), self.labels.shape[1:]))
        if not self.finds_whole_series:
            firsts, lasts = [members["time"], *firsts], [members["time"] + members["length"] - 1, *lasts]
        for end, (indices, aggregate) in enumerate(((firsts, "min"), (lasts, "max"))):
            found = pd.DataFrame(np.transpose(indices)).groupby(members["finding"].to_numpy(int)).agg(aggregate)
            extents[found.index, -len(indices) :, end] = found
        for axis in self.labels.wrapping_axes:
            for finding, indices in pd.Series(firsts[axis - len(self.labels.shape)]).groupby(
                members["finding"].to_numpy()
            ):
                extents[finding, axis] = self.labels.ends(axis, indices.to_numpy())
        return extents

    def places(self, config: Row, findings: pd.DataFrame) -> pd.DataFrame:
        """A row for each member of the findings, with its series' label and coordinates and its time's label."""
        members = self.members(config, findings)
        identities = (
            findings[["config_id", *(name for name in self.id_columns if name not in members)]]
            .iloc[members.pop("finding")]
            .reset_index(drop=True)
        )
        return self.labels.add_labels(pd.concat([identities, members.reset_index(drop=True)], axis=1))

    def scored_findings(self, config: Row, count: int) -> pd.DataFrame:
        """The findings that are compared with a truth of `count` sets."""
        raise UserError(f"the results of `analysis: {self.analysis.name}` cannot be scored against a truth.")

    def example(self, selection: Mapping[str, object]) -> Example:
        """A typical occurrence of the finding that these keys and `id_columns` pick, to search for."""
        raise UserError(f"{self.store.name} holds results of `analysis: {self.analysis.name}`, which give no query.")

    # The remaining methods decide what pictures show.

    def drawn_findings(self, config: Row, n: int, by: str) -> pd.DataFrame:
        """The findings in a picture. Those with the same `name` share a colour, and there are at most `n` names."""
        return self.findings(config, n, by)

    def drawn_stable_findings(self, configs: Sequence[Row]) -> pd.DataFrame:
        """The stable findings that the report opens on, strongest first."""
        return self.stable_findings(configs, self.max_drawn)

    def count_findings(self, config: Row) -> int:
        return int(config[self.analysis.totals.names[0]])

    def list_heading(self, config: Row, findings: pd.DataFrame) -> str:
        return "; ".join(dict.fromkeys(findings["list"]))

    def phrases(self, config: Row, finding: Mapping[str, Any], windows: Array) -> list[str]:
        """What a finding is, with its article, and then its measures. `windows` are some of its occurrences' values."""
        measures = (f"{name} {format_value(finding[name])}" for name in self.columns if name not in self.id_columns)
        return [f"a {self.noun}", *measures]

    def belief(self, config: Row) -> str:
        """A sentence on whether the findings are more than chance, if they have no column `significance`."""
        return "They were not tested against chance, and noise has such findings too."

    def value_in_words(self, config: Row, value: float) -> str:
        """A prepared value with its unit."""
        unit = self.unit(config.get("variable")) if self.preparation(config).keeps_units else "standard deviations"
        return f"{short_number(value)} {unit}".strip()

    def left_out(self, config: Row) -> Array:
        """The series that the analysis could not use."""
        return np.zeros(0, int)

    def has_picks(self, config: Row) -> bool:
        """Whether a finding is best drawn by its members' `peak_time`."""
        return False

    def has_windows(self, config: Row) -> bool:
        """Whether the values of a finding's members can be laid over each other."""
        return not self.finds_whole_series

    def baseline(self, config: Row, series_values: Array) -> float:
        """What to subtract from a series, so that its windows are comparable with `reference_shape`."""
        return 0

    def reference_place(self, config: Row, finding: Mapping[str, Any]) -> tuple[int, int, int] | None:
        """The series, time and length of what the finding was compared with, if that is in the data."""
        return None

    def reference_shape(self, config: Row, finding: Mapping[str, Any]) -> Array | None:
        """Values to draw in black over the finding's occurrences."""
        return None

    def bounding_box(self, config: Row, finding: Mapping[str, Any]) -> Box | None:
        """What to draw for a finding whose members are not stored."""
        return None

    def drawing_order(self, configs: Sequence[Row], first: Row) -> list[Row]:
        """The order in which a report of limited size takes configurations."""
        return sorted(configs, key=lambda row: -row[self.analysis.headline])

    def preparation(self, config: Row) -> Preparation:
        """How the values under the findings are prepared. It keeps the data's shape."""
        return replace(Preparation.of(config), paa=1)
