"""Reading results back: only committed files, and of those only the row groups and columns asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import calendar_of
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.storage import Location
from stmotif_spark.store.folder import Folder, kept_by
from stmotif_spark.store.writer import Writer


class Store(ABC):
    """An analysis's tables with the data that they are about. It serves as `encode.prepare.Values`."""

    name: str
    outline: Mapping[str, Any]  # `Dataset.outline`, and the analysis

    @abstractmethod
    def whole(self, table: str) -> Any:
        """A small table: `configs`, `series`, `times`, or `scores` (None until there are some)."""

    @abstractmethod
    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Any]]:
        """(config_id, Arrow table of some of its rows)."""

    @abstractmethod
    def empty(self, table: str) -> Any: ...

    @abstractmethod
    def rows(self, start: int, stop: int) -> Array:
        """(series, times) values."""

    @abstractmethod
    def runs(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def kept(self) -> dict[str, float]:
        """For each configuration, how many of its best findings have their detail stored."""

    @abstractmethod
    def put(self, name: str, table: Any) -> None:
        """Keep a table derived from the results."""

    @cached_property
    def configs(self) -> Any:
        return self.whole("configs")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.outline["shape"])

    @cached_property
    def calendar(self) -> Array | None:
        return calendar_of(self.whole("times")["label"]) if self.outline["axes"][0]["dated"] else None

    def facts(self, name: str) -> list[Any]:
        """What `Analysis.bind` recorded under this name, over all runs."""
        return [fact for run in self.runs() for fact in run["facts"].get(name, ())]

    def frame(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None, ranks: Any = None
    ) -> Any:
        """A DataFrame of these configurations' rows; if `ranks` are given, of those alone."""
        empty = self.empty(table)
        parts = [empty.select(columns) if columns else empty]
        for _, piece in self.pieces(table, configs, columns):
            parts.append(piece if ranks is None else piece.filter(pc.is_in(piece["rank"], pa.array(ranks, pa.int32()))))
        return pa.concat_tables(parts).to_pandas()


class FolderStore(Store):
    def __init__(self, folder: Folder) -> None:
        self.folder, self.name, self.outline = folder, repr(folder.location), folder.manifest
        self._steps = list(folder.steps().values())
        self._row_groups: dict[Location, tuple[Any, dict[str, list[int]]]] = {}

    def whole(self, table: str) -> Any:
        if table == "configs":
            return pa.concat_tables([self.empty(table), *(step.configs for step in self._steps)])
        file = (
            self.folder.location
            / table
            / (f"{table}.parquet" if table != "scores" else self.folder.derived_name(table))
        )
        return _read(file) if file.exists() else None

    def empty(self, table: str) -> Any:
        return _read(self.folder.location / table / "empty.parquet")

    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Any]]:
        wanted = set(configs)
        for step in (step for step in self._steps if not wanted.isdisjoint(step.kept)):
            for name in step.files.get(table, ()):
                location = self.folder.location / table / name
                with location.open() as file:
                    if location not in self._row_groups:
                        self._row_groups[location] = _index(pq.read_metadata(file))
                    footer, index = self._row_groups[location]
                    parquet = pq.ParquetFile(file, metadata=footer)
                    for config in sorted(wanted & index.keys()):
                        for group in index[config]:
                            yield config, parquet.read_row_group(group, columns, use_threads=False)

    def rows(self, start: int, stop: int) -> Array:
        file, offset, dtype = self._values
        size, stop = self.shape[0] * dtype.itemsize, min(stop, math.prod(self.shape[1:]))
        return np.frombuffer(file.read_at((stop - start) * size, offset + start * size), dtype).reshape(
            -1, self.shape[0]
        )

    def runs(self) -> list[dict[str, Any]]:
        return self.folder.runs()

    def kept(self) -> dict[str, float]:
        return kept_by(self._steps)

    def put(self, name: str, table: Any) -> None:
        writer = Writer(self.folder, {})
        with writer.locked():
            writer.put_table(name, table)

    @cached_property
    def _values(self) -> tuple[Any, int, np.dtype[Any]]:
        file = self.folder.values_file.open()
        np.lib.format.read_magic(file)
        dtype = np.lib.format.read_array_header_1_0(file)[2]
        return file, file.tell(), dtype


class MemoryStore(Store):
    def __init__(
        self, analysis: str, tables: dict[str, Any], data: Dataset, facts: dict[str, Any], kept: float
    ) -> None:
        self.name, self.outline = data.name, {"analysis": analysis, **data.outline()}
        self._tables, self._data, self._facts, self._kept = tables, data, facts, kept

    def whole(self, table: str) -> Any:
        made = {"series": self._data.series_table, "times": self._data.times_table}
        return made[table]() if table in made else self._tables.get(table)

    def empty(self, table: str) -> Any:
        return self._tables[table].schema.empty_table()

    def pieces(
        self, table: str, configs: Collection[str], columns: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Any]]:
        for batch in self._tables[table].to_batches():
            if len(batch) and (config := batch["config_id"][0].as_py()) in configs:
                yield config, pa.table(batch.select(columns) if columns else batch)

    def rows(self, start: int, stop: int) -> Array:
        return self._data.rows(start, min(stop, self._data.series_count))

    def runs(self) -> list[dict[str, Any]]:
        return [{"facts": self._facts}]

    def kept(self) -> dict[str, float]:
        return dict.fromkeys(self.configs["config_id"].to_pylist(), self._kept)

    def put(self, name: str, table: Any) -> None:
        self._tables[name] = table


def _read(location: Location) -> Any:
    with location.open() as file:
        return pq.ParquetFile(file).read(use_threads=False)


def _index(footer: Any) -> tuple[Any, dict[str, list[int]]]:
    """Each row group holds one configuration, which its statistics name."""
    index: dict[str, list[int]] = {}
    for group in range(footer.num_row_groups):
        index.setdefault(footer.row_group(group).column(0).statistics.min, []).append(group)
    return footer, index
