"""Reads results back: only committed files, and only the row groups and columns that are asked for."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stmotif_spark.data.inputs import Input, InputType
from stmotif_spark.data.source import Source, names_files
from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location
from stmotif_spark.store.folder import Folder
from stmotif_spark.store.input_memory import input_of_sweep_file, recall_input, source_from
from stmotif_spark.store.manifest import describe_difference, outline_of
from stmotif_spark.store.parquet import Damaged, config_of, read_table, reading
from stmotif_spark.store.records import detail_limits
from stmotif_spark.store.repair import incomplete_configs, stored_schemas
from stmotif_spark.store.tables import conform

if TYPE_CHECKING:
    import pandas as pd

# Which configurations are shown by default. See `engine.selection`.
Scope = Literal["sweep", "folder", "all"]


class InputUnavailable(UserError):
    """The folder has no copy of the data, on purpose, and the input is not where it was."""


class Store(ABC):
    """An analysis's tables, with a description of the data that they are about."""

    name: str
    outline: Mapping[str, Any]  # what `Input.outline` gave, and the analysis's name
    schemas: Mapping[str, pa.Schema]
    configs: pa.Table
    scope: Scope = "all"
    requested: Collection[str] | None = None  # the ids that the sweep asked for: this one, or else the folder's latest
    folder: Folder | None = None

    @abstractmethod
    def label_table(self, name: str) -> pa.Table: ...

    @abstractmethod
    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, pa.Table]]:
        """Pairs of a configuration's id and some of its rows."""

    @abstractmethod
    def detail_limits(self, table: str) -> dict[str, float]:
        """For each configuration that has its rows of this table, its detail limit (see `Config.detail_limit`)."""

    @abstractmethod
    def runs(self) -> list[dict[str, Any]]:
        """The record of each run, oldest first."""

    @abstractmethod
    def read_input(self, input_type: InputType[Any], variable: str | None) -> Input:
        """The data, or one variable of it, from the input and not from a copy."""

    @abstractmethod
    def is_about(self, data: Input, variable: str | None) -> bool:
        """Whether the results are about this very data, as that variable."""

    def input_source(self) -> Source:
        """The keys that the input was read with. Where its place is not known, a path is only a file's name."""
        return Source()

    @cached_property
    def scores(self) -> pa.Table | None:
        return None

    def save_scores(self, scores: pa.Table) -> None:
        self.scores = scores

    def facts(self, name: str) -> list[Any]:
        """What the analysis recorded under this name, over all runs."""
        return [fact for run in self.runs() for fact in run["facts"].get(name, ())]

    def frame(
        self,
        table: str,
        configs: Collection[str],
        columns: Sequence[str] | None = None,
        ranks: Collection[int] | None = None,
    ) -> pd.DataFrame:
        """These configurations' rows. If `ranks` are given, only the rows with one of them in their column `rank`."""
        parts = [self._selected_schema(table, columns).empty_table()]
        for _, piece in self.pieces(table, configs, columns):
            parts.append(piece if ranks is None else piece.filter(pc.is_in(piece["rank"], pa.array(ranks, pa.int32()))))
        return pa.concat_tables(parts).to_pandas()

    def _selected_schema(self, table: str, columns: Sequence[str] | None) -> pa.Schema:
        return pa.schema(map(self.schemas[table].field, columns)) if columns else self.schemas[table]


class FolderStore(Store):
    folder: Folder

    def __init__(
        self,
        folder: Folder,
        declared: Mapping[str, pa.Schema],
        scope: Scope = "folder",
        requested: Collection[str] | None = None,
        given_input: object = None,
    ) -> None:
        """`given_input` is the data, or its path, for a folder that has no copy of it."""
        self.folder, self.name, self.outline = folder, repr(folder.location), folder.manifest
        self._records = folder.records(declared.keys() - {"configs"})
        self.schemas = stored_schemas(folder, declared)
        schema = self.schemas["configs"]
        self.configs = pa.concat_tables([schema.empty_table(), *(conform(r.configs, schema) for r in self._records)])
        rows = {config_id: row for row, config_id in enumerate(self.configs["config_id"].to_pylist())}
        if len(rows) < len(self.configs):  # a listing that lacked a record let an empty result be committed twice
            self.configs = self.configs.take(list(rows.values()))
        self.scope, self.requested = scope, folder.latest_request() if requested is None else requested
        self._given_input = given_input
        self._limits: dict[str, dict[str, float]] = {}
        self._footers: dict[tuple[Location, int], tuple[pq.FileMetaData, dict[str, list[int]]]] = {}

    def label_table(self, name: str) -> pa.Table:
        return read_table(self.folder.label_file(name))

    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, pa.Table]]:
        ids, schema = set(configs), self._selected_schema(table, columns)
        if absent := ids - self.detail_limits(table).keys():
            raise Damaged(
                f"{self.folder.location / table} lacks the rows of configuration {min(absent)}. Run its sweep again "
                "to restore them."
            )
        for record in (record for record in self._records if not ids.isdisjoint(record.contents.get(table, ()))):
            for name in record.files.get(table, ()):
                with reading(location := self.folder.location / table / name) as file:
                    footer, row_groups = self._footer(location, file)
                    parquet = pq.ParquetFile(file, metadata=footer)
                    for config in sorted(ids & row_groups.keys()):
                        for group in row_groups[config]:
                            yield config, _read_row_group(parquet, group, schema)

    def detail_limits(self, table: str) -> dict[str, float]:
        if table not in self._limits:
            limits, incomplete = detail_limits(self._records, table), incomplete_configs(self._records, table, ())
            self._limits[table] = {config: limit for config, limit in limits.items() if config not in incomplete}
        return self._limits[table]

    def runs(self) -> list[dict[str, Any]]:
        return self.folder.runs()

    def read_input(self, input_type: InputType[Any], variable: str | None) -> Input:
        given = self._given_input
        if given is None and self.outline.get("has_copy", True):
            raise Damaged(f"{self.folder.copy_file(variable)} is missing. Run the sweep again to restore it.")
        remembered = recall_input(self.folder)
        source = remembered or self._recorded_source()
        if names_files(given):
            source, given = self.input_source(), None
        elif given is None and not (remembered and remembered.is_at_hand):
            raise InputUnavailable(
                f"{self.name} has no copy of the data, and the input was not found. Name it with --input (in Python, "
                "`stm.open(folder, input=…)`)."
            )
        data: Input = given if isinstance(given, input_type.data_class) else input_type.reader(source, given)
        if difference := describe_difference(self.folder, data):
            raise UserError(f"{source.name} is not the data of {self.name}. {difference} Name that data with --input.")
        return data.variables[data.variable_named(variable)]

    def input_source(self) -> Source:
        given, remembered = self._given_input, recall_input(self.folder)
        source = remembered or self._recorded_source()
        if names_files(given):
            # The run's record has only the names of any further files, such as the stations'. They may lie beside it.
            return source.anchored(Path(given if isinstance(given, str | Path) else given[0]).parent).at(given)
        known = (remembered, input_of_sweep_file(self.folder))
        return next((one for one in known if one and one.has_files and one.is_at_hand), source)

    def is_about(self, data: Input, variable: str | None) -> bool:
        if variable is None:
            return describe_difference(self.folder, data) is None
        return bool(self.outline["fingerprint"].get(f"variable {variable}") == data.fingerprint["values"])

    @cached_property
    def scores(self) -> pa.Table | None:
        file = self.folder.derived_file("scores")
        return read_table(file) if file.exists() else None

    def save_scores(self, scores: pa.Table) -> None:
        super().save_scores(scores)
        (self.folder.location / "scores").make_folder()
        self.folder.replace_file(self.folder.derived_file("scores"), lambda stream: pq.write_table(scores, stream))

    def _recorded_source(self) -> Source:
        runs = self.runs()
        return source_from(runs[-1]["sweep"] if runs else {})

    def _footer(self, location: Location, file: pa.NativeFile) -> tuple[pq.FileMetaData, dict[str, list[int]]]:
        """The file's footer, and each configuration's row groups. A file that has been rewritten has a new size."""
        if (key := (location, file.size())) not in self._footers:
            footer, row_groups = pq.read_metadata(file), dict[str, list[int]]()
            for group in range(footer.num_row_groups):
                row_groups.setdefault(config_of(footer, group), []).append(group)
            self._footers[key] = footer, row_groups
        return self._footers[key]


class MemoryStore(Store):
    """The results of a call such as `stm.discover`, which writes no folder."""

    def __init__(
        self,
        analysis: str,
        schemas: Mapping[str, pa.Schema],
        data: Input,
        configs: pa.Table,
        pieces: Sequence[tuple[str, pa.Table]],
        facts: dict[str, Any],
        detail_limit: float = math.inf,
    ) -> None:
        self.outline = {"analysis": analysis, **outline_of(data)}
        self.name, self.schemas, self.configs = self.outline["data"], schemas, configs
        self._data, self._facts, self._detail_limit = data, facts, detail_limit
        self._pieces: dict[str, dict[str, list[pa.Table]]] = {table: {} for table in schemas}
        for table, rows in pieces:
            self._pieces[table].setdefault(rows["config_id"][0].as_py(), []).append(rows)

    def label_table(self, name: str) -> pa.Table:
        return self._data.label_table(name)

    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, pa.Table]]:
        schema = self._selected_schema(table, columns)
        for config in configs:
            yield from ((config, conform(rows, schema)) for rows in self._pieces[table].get(config, ()))

    def detail_limits(self, table: str) -> dict[str, float]:
        return dict.fromkeys(self.configs["config_id"].to_pylist(), self._detail_limit)

    def runs(self) -> list[dict[str, Any]]:
        return [{"facts": self._facts}]

    def read_input(self, input_type: InputType[Any], variable: str | None) -> Input:
        return self._data.variables[variable]

    def is_about(self, data: Input, variable: str | None) -> bool:
        return data.fingerprint == self._data.variables[variable].fingerprint


def _read_row_group(parquet: pq.ParquetFile, group: int, schema: pa.Schema) -> pa.Table:
    # pyarrow skips the names that the file lacks. With none left, it still gives the number of rows.
    return conform(parquet.read_row_group(group, schema.names, use_threads=False), schema)
