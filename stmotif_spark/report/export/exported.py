"""The findings that an export holds, which all formats draw on."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from stmotif_spark.arrays import CHUNK, Array, allocate, offsets_of, run_indices, runs_of
from stmotif_spark.data.source import INPUT, Source, names_files
from stmotif_spark.engine.selection import Row
from stmotif_spark.errors import UserError
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.view import View

GENERATOR = "stmotif-spark"  # marks a file as an export, so that a later one may replace it


@dataclass(frozen=True)
class Exported:
    view: View
    config: Row
    findings: pd.DataFrame  # the rows of `top`, after the column `finding`: each one's place in that list, from 1
    given_input: object = None  # the input's path or keys, if the caller gave them

    @classmethod
    def choose(
        cls, view: View, keys: Mapping[str, object], n: int, rank: int | None, given_input: object = None
    ) -> Self:
        """The findings that `top` lists. With `rank`, only those of that rank, which may be further down than `n`."""
        config = view.configs.choose(keys)
        findings = _numbered(view.top(config, n, None))
        if rank is not None:
            if _of_rank(findings, rank).empty and rank > n:
                findings = _numbered(view.top(config, rank, None))
            if (findings := _of_rank(findings, rank)).empty:
                raise UserError(
                    f"none of the best {max(n, rank):,} findings of configuration {config['config_id']} has rank "
                    f"{rank}. `stmotif top` lists them, and -n takes more."
                )
        return cls(view, config, findings, given_input)

    @property
    def field(self) -> FieldView:
        if not isinstance(self.view, FieldView):
            raise UserError(
                f"the findings of `analysis: {self.view.analysis.name}` do not lie at places in a field. "
                "Export them as csv."
            )
        return self.view

    @property
    def numbers(self) -> Array:
        """What stands for each finding in a mask."""
        return np.asarray(self.findings["finding"])

    @property
    def names(self) -> list[str]:
        """A name for each finding, of only letters, digits and underscores, such as `event_3`."""
        names = self.findings["name"] if "name" in self.findings else "finding " + self.findings["finding"].astype(str)
        words = names.astype(str).str.replace(r"[^A-Za-z0-9]+", "_", regex=True).str.strip("_")
        return list(words if words.is_unique else words + "_" + self.findings["finding"].astype(str))

    @property
    def properties(self) -> pd.DataFrame:
        """The findings without their names, as `Results.top` gives them."""
        return self.findings.drop(columns="name", errors="ignore")

    @property
    def input_name(self) -> str:
        """The file's name, which the description of the data starts with."""
        return str(self.view.store.outline["data"]).rpartition(": ")[0] or "data"

    @cached_property
    def source(self) -> Source:
        """The input's keys. Its paths may be bare names, or absent, if its place is not known."""
        source, given = self.view.store.input_source(), self.given_input
        return source if given is None else source.at(given) if names_files(given) else INPUT.parse(given)

    @cached_property
    def members(self) -> pd.DataFrame:
        """As `FieldView.members` gives them, sorted by `finding` (a row of `findings`), series and time."""
        members = self.field.members(self.config, self.findings)
        if "occurrences" in self.findings and len(members) < self.findings["occurrences"].sum():
            raise UserError(
                "the sweep did not store all these occurrences. Lower -n, or run it again with more `occurrences`."
            )
        return members.sort_values(
            [name for name in ("finding", "series", "time") if name in members], ignore_index=True
        )

    @cached_property
    def first_members(self) -> pd.DataFrame:
        """Each finding's earliest member in each of its series."""
        return self.members.drop_duplicates(["finding", "series"])

    def mask(self) -> Array:
        """(series, times): the number of the first finding that covers each cell, or 0. Whole series have one time."""
        shape, members, is_whole = self.field.labels.shape, self.members, self.field.finds_whole_series
        dtype = np.int16 if self.numbers.max(initial=0) < 2**15 else np.int32
        mask = allocate((math.prod(shape[1:]), 1 if is_whole else shape[0]), dtype)
        starts = members["series"].to_numpy(np.int64) * mask.shape[1] + (0 if is_whole else members["time"].to_numpy())
        lengths = np.ones(len(members), int) if is_whole else members["length"].to_numpy(np.int64)
        bounds = np.searchsorted(members["finding"], np.arange(len(self.findings) + 1))
        for row, number in reversed(list(enumerate(self.numbers))):
            rows = slice(bounds[row], bounds[row + 1])
            for first, stop in runs_of(offsets_of(lengths[rows]), CHUNK):
                mask.reshape(-1)[run_indices(starts[rows][first:stop], lengths[rows][first:stop])] = number
        return mask

    def prepared_rows(self) -> Iterator[tuple[Array, Array, Array]]:
        """For a few series at a time: the row numbers of their members, each one's row of values, and those values.

        The values are prepared as the analysis had them. It may raise `InputUnavailable`.
        """
        shape, series = self.field.labels.shape, self.members["series"].to_numpy(np.int64)
        preparation = self.field.preparation(self.config)
        for chosen in pd.Series(series).groupby(series // max(CHUNK // shape[0], 1)).indices.values():
            first, last = int(series[chosen].min()), int(series[chosen].max())
            values = preparation.rows(self.field.values(self.config.get("variable")), first, last + 1)
            yield chosen, series[chosen] - first, values


def _numbered(findings: pd.DataFrame) -> pd.DataFrame:
    others = [name for name in findings if name not in ("finding", "config_id")]
    return findings.assign(finding=np.arange(1, len(findings) + 1))[["finding", "config_id", *others]]


def _of_rank(findings: pd.DataFrame, rank: int) -> pd.DataFrame:
    return findings[findings["rank" if "rank" in findings else "finding"] == rank].reset_index(drop=True)
