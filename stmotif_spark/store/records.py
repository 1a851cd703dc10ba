"""A step's commit record: a file of the table `configs`, whose footer says which files hold the step's rows."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.storage import Location
from stmotif_spark.store.parquet import reading
from stmotif_spark.store.tables import conform

_FOOTER_KEY = b"stmotif"

# For each table, the configurations whose rows are stored, each with its detail limit (see `Config.detail_limit`).
Contents = dict[str, dict[str, float]]


@dataclass(frozen=True)
class StepRecord:
    step: str
    configs: pa.Table  # the rows that it adds to `configs`
    files: Mapping[str, Mapping[str, int | None]]  # for each table, its files' names and sizes
    contents: Contents
    # Where its rows only add to those of an earlier step: the detail limit that that step had reached.
    continued: Contents = field(default_factory=dict)

    @classmethod
    def read(cls, location: Location, step: str, format_1_tables: Collection[str]) -> Self:
        with reading(location) as file:
            parquet = pq.ParquetFile(file)
            if _FOOTER_KEY not in (parquet.metadata.metadata or {}):
                raise pa.ArrowInvalid("another program has rewritten it")
            footer = json.loads(parquet.metadata.metadata[_FOOTER_KEY])
            configs = parquet.read(use_threads=False).replace_schema_metadata()
        if "kept" in footer:  # format 1 has no sizes, and one list of configurations for all tables
            footer["files"] = {table: dict.fromkeys(names) for table, names in footer["files"].items()}
            footer["contents"] = dict.fromkeys(format_1_tables, footer["kept"])
        contents = {
            table: {config: math.inf if limit == "all" else limit for config, limit in limits.items()}
            for table, limits in footer["contents"].items()
        }
        return cls(step, configs, footer["files"], contents, footer.get("continued", {}))

    def write(self, stream: pa.NativeFile, schema: pa.Schema) -> None:
        contents = {
            table: {config: "all" if math.isinf(limit) else limit for config, limit in limits.items()}
            for table, limits in self.contents.items()
        }
        footer = {_FOOTER_KEY: json.dumps({"files": self.files, "contents": contents, "continued": self.continued})}
        pq.write_table(conform(self.configs, schema).replace_schema_metadata(footer), stream)


def config_ids(records: Iterable[StepRecord]) -> set[str]:
    """The configurations that have a row in `configs`."""
    return {config for record in records for config in record.configs["config_id"].to_pylist()}


def detail_limits(records: Iterable[StepRecord], table: str) -> dict[str, float]:
    """The configurations that have their rows of this table stored, each with its detail limit."""
    limits: dict[str, float] = {}
    for record in records:
        limits |= {config: max(n, limits.get(config, 0)) for config, n in record.contents.get(table, {}).items()}
    return limits
