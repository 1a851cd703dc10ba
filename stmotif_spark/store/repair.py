"""Finds lost and stray files in an output folder's tables, and keeps each table at one schema.

Nothing is deleted or declared lost on the evidence of a listing alone, since a listing that fails may come back empty.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.storage import Location
from stmotif_spark.store.folder import EMPTY, Folder
from stmotif_spark.store.parquet import as_stored, config_of, read_schema, reading, write_row_groups
from stmotif_spark.store.records import StepRecord, config_ids
from stmotif_spark.store.tables import conform, merged_schema
from stmotif_spark.store.writer import Writer


def lost_files(folder: Folder, records: Sequence[StepRecord], table: str) -> set[str]:
    """The names of the table's committed files that are missing or cut short."""
    entries = (folder.location / table).entries()
    sizes = {name: size for record in records for name, size in record.files.get(table, {}).items()}
    suspects = [name for name, size in sizes.items() if name not in entries or entries[name].size != size]
    return {name for name in suspects if read_schema(folder.location / table / name) is None}


def incomplete_configs(records: Sequence[StepRecord], table: str, lost: Collection[str]) -> set[str]:
    """The configurations that have rows in this table, but may not have all of them."""
    finished, incomplete = config_ids(records), set[str]()
    reached = {pair for record in records for pair in record.contents.get(table, {}).items()}
    for record in records:
        is_damaged = any(name in lost for name in record.files.get(table, ()))
        continued = record.continued.get(table, {})
        for config in record.contents.get(table, ()):
            lacks_earlier_step = config in continued and (config, continued[config]) not in reached
            if is_damaged or lacks_earlier_step or config not in finished:
                incomplete.add(config)
    return incomplete


def stored_schemas(folder: Folder, declared: Mapping[str, pa.Schema]) -> dict[str, pa.Schema]:
    """Each table's schema with both the columns that are declared now and those that the folder has."""
    found = {table: read_schema(folder.location / table / EMPTY) for table in declared}
    return {table: merged_schema(schema, found[table] or schema) for table, schema in declared.items()}


def restore_schema_files(writer: Writer, declared: Mapping[str, pa.Schema]) -> None:
    """Give each table its `empty.parquet`, with the schema of its other files if it has any."""
    folder = writer.folder
    for table, schema in declared.items():
        location = folder.location / table
        if read_schema(location / EMPTY) is None:
            location.make_folder()
            others = (read_schema(location / name) for name in location.entries() if folder.step_of(name))
            writer.put(location / EMPTY, partial(write_row_groups, schema=next(filter(None, others), schema)))


def delete_staged(writer: Writer) -> None:
    """Delete what earlier runs left in staging."""
    folder = writer.folder
    writer.delete([folder.staging / name for name in folder.staging.entries() if folder.step_of(name)])


def delete_uncommitted(writer: Writer, records: Sequence[StepRecord], tables: Collection[str]) -> None:
    """Delete the files of earlier runs that no record names. Those runs have ended or lost their lease."""
    folder, by_step = writer.folder, {record.step: record for record in records}
    delete_staged(writer)
    for table in tables:
        stray = []
        for name in _trusted_listing(folder.location / table):
            if step := folder.step_of(name):
                if step not in by_step and folder.record_file(step).exists():
                    raise OSError(f"a listing of {folder.location / 'configs'} was incomplete")
                if step not in by_step or name not in by_step[step].files.get(table, ()):
                    stray.append(folder.location / table / name)
        writer.delete(stray)


def upgrade_schemas(writer: Writer, records: Sequence[StepRecord], schemas: Mapping[str, pa.Schema]) -> None:
    """Rewrite the files of each table that has gained a column, so that plain readers see one schema."""
    for table, schema in schemas.items():
        location, target = writer.folder.location / table, as_stored(schema)
        if target.equals(read_schema(location / EMPTY)):
            continue
        for record in records:
            if table == "configs":
                writer.put(writer.folder.record_file(record.step), partial(record.write, schema=schema))
            for file in (location / name for name in record.files.get(table, ())):
                if (found := read_schema(file)) is not None and not found.equals(target):
                    _rewrite(writer, file, schema)
        # This file goes last, so that an upgrade that is interrupted is finished by the next run.
        writer.put(location / EMPTY, partial(write_row_groups, schema=schema))


def discard_rows(
    writer: Writer, records: Sequence[StepRecord], schemas: Mapping[str, pa.Schema], table: str, configs: set[str]
) -> list[StepRecord]:
    """Remove what is left of these configurations' rows from one table, before they are computed again.

    The records that show the damage change last. If this is interrupted, the configurations still count as incomplete.
    Returns all records as they now are.
    """
    location, lost = writer.folder.location / table, lost_files(writer.folder, records, table)
    affected = [record for record in records if not configs.isdisjoint(record.contents.get(table, ()))]
    for record in affected:
        if not record.contents[table].keys() <= configs:
            for name in record.files.get(table, {}).keys() - lost:
                _rewrite(writer, location / name, schemas[table], without=configs)
    updated = {record.step: record for record in records}
    for record in sorted(affected, key=lambda record: not lost.isdisjoint(record.files.get(table, ()))):
        remaining = {config: limit for config, limit in record.contents[table].items() if config not in configs}
        names = record.files.get(table, {})
        files = {**record.files, table: dict.fromkeys(names) if remaining else {}}  # their sizes have changed
        updated[record.step] = changed = replace(record, files=files, contents=record.contents | {table: remaining})
        writer.put(writer.folder.record_file(record.step), partial(changed.write, schema=schemas["configs"]))
        writer.delete([] if remaining else [location / name for name in names])
    return list(updated.values())


def _trusted_listing(location: Location) -> Collection[str]:
    """The files of a table, whose `empty.parquet` is known to exist."""
    if EMPTY not in (names := location.entries() or location.entries()):
        raise OSError(f"a listing of {location} lacks {EMPTY}")
    return names


def _rewrite(writer: Writer, file: Location, schema: pa.Schema, without: Collection[str] = ()) -> None:
    def row_groups() -> Iterator[pa.Table]:
        with reading(file) as stream:
            parquet = pq.ParquetFile(stream)
            for group in range(parquet.num_row_groups):
                if config_of(parquet.metadata, group) not in without:
                    yield conform(parquet.read_row_group(group), schema)

    writer.put(file, lambda stream: write_row_groups(stream, schema, row_groups()))
