"""Compares a sweep with its output folder, and makes the folder ready for what is missing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.data.inputs import Input
from stmotif_spark.engine.jobs import Config
from stmotif_spark.engine.sweep_file import COPY_LIMIT, AnyAnalysis, Sweep
from stmotif_spark.errors import counted
from stmotif_spark.storage import Location
from stmotif_spark.store import repair
from stmotif_spark.store.folder import EMPTY, Folder, write_json
from stmotif_spark.store.manifest import current_manifest, new_manifest
from stmotif_spark.store.parquet import Damaged, read_schema
from stmotif_spark.store.records import StepRecord, config_ids, detail_limits
from stmotif_spark.store.writer import Writer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    """What a sweep has to do, as seen without the lease."""

    missing: list[Config]
    needs_writing: bool  # also true where only a fixed file has to be written or deleted
    copy_bytes: int  # of a copy of the data that has yet to be made
    stored_ids: set[str]


def survey_folder(sweep: Sweep, configs: Sequence[Config], data: Input) -> Survey:
    """It changes nothing. Raises `UserError` if the folder holds another analysis, or results of other data."""
    analysis, folder = sweep.analysis, Folder(sweep.output)
    if not folder.manifest_file.exists():
        return Survey(list(configs), True, _copy_bytes(folder, _manifest(folder, sweep, data), data), set())
    manifest = _manifest(folder, sweep, data)
    copy_bytes = _copy_bytes(folder, manifest, data)
    try:
        records = folder.records(analysis.tables)
    except Damaged:  # this is looked at again under the lease, where the cause can be established
        return Survey(list(configs), True, copy_bytes, set())
    missing = _missing_configs(analysis, configs, records, _incomplete(folder, analysis, records))
    fixed_files = [folder.location / table / EMPTY for table in analysis.schemas]
    fixed_files += map(folder.label_file, analysis.input_type.label_tables)
    needs_writing = (
        bool(missing or copy_bytes)
        or manifest.get("copy_input") != folder.manifest.get("copy_input")
        or (not manifest["has_copy"] and (folder.manifest.get("has_copy", True) or bool(folder.copy_files())))
        or any(read_schema(file) is None for file in fixed_files)
    )
    return Survey(missing, needs_writing, copy_bytes, config_ids(records))


def prepare_folder(
    writer: Writer, sweep: Sweep, configs: Sequence[Config], data: Input
) -> tuple[list[Config], dict[str, pa.Schema]]:
    """Write the fixed files, and remove what is in the way. Returns the missing configurations, and the schemas."""
    analysis, folder = sweep.analysis, writer.folder
    _write_fixed_files(writer, sweep, data)
    records, schemas = folder.records(analysis.tables), repair.stored_schemas(folder, analysis.schemas)
    incomplete = _incomplete(folder, analysis, records)
    if not (missing := _missing_configs(analysis, configs, records, incomplete)):
        return missing, schemas
    repair.delete_uncommitted(writer, records, analysis.tables)
    repair.upgrade_schemas(writer, records, schemas)
    for table, damaged in incomplete.items():
        if restorable := damaged & {config.id for config in missing}:
            location = folder.location / table
            log.warning(f"{location} has lost files. Restoring {counted(len(restorable), 'configuration')} there.")
            records = repair.discard_rows(writer, records, schemas, table, restorable)
    return missing, schemas


def _incomplete(folder: Folder, analysis: AnyAnalysis, records: Sequence[StepRecord]) -> dict[str, set[str]]:
    return {
        table: repair.incomplete_configs(records, table, repair.lost_files(folder, records, table))
        for table in analysis.tables
    }


def _missing_configs(
    analysis: AnyAnalysis, configs: Sequence[Config], records: Sequence[StepRecord], incomplete: dict[str, set[str]]
) -> list[Config]:
    """Those that are absent, have lost rows, or have less detail than is now asked for."""
    finished, missing = config_ids(records), []
    limits = {
        table: {name: limit for name, limit in detail_limits(records, table).items() if name not in incomplete[table]}
        for table in analysis.tables
    }
    for config in configs:
        if config.id not in finished:
            missing.append(config)
            continue
        tables, stored_detail = {table for table in analysis.tables if config.id not in limits[table]}, 0.0
        if analysis.detail_table:
            stored_detail = limits[analysis.detail_table].get(config.id, 0)
            tables |= {analysis.detail_table} if stored_detail < config.detail_limit else set()
        if tables:
            missing.append(replace(config, stored_detail=stored_detail, missing_tables=frozenset(tables)))
    return missing


def _manifest(folder: Folder, sweep: Sweep, data: Input) -> dict[str, Any]:
    """The manifest that the folder should have."""
    exists, name = folder.manifest_file.exists(), sweep.analysis.name
    manifest = dict(current_manifest(folder, name, data) if exists else new_manifest(name, data))
    if sweep.options["copy_input"] is not None:
        manifest["copy_input"] = sweep.options["copy_input"]
    sizes = [variable.copy_size() for variable in data.variables.values()]
    is_small, is_copied = sum(filter(None, sizes)) <= COPY_LIMIT, exists and bool(folder.copy_files())
    manifest["has_copy"] = None not in sizes and manifest.get("copy_input", is_small or is_copied)
    return manifest


def _copies_to_make(folder: Folder, manifest: dict[str, Any], data: Input) -> dict[Location, Input]:
    """The copies of the data that the folder should have, and that are missing or cut short."""
    copies = {folder.copy_file(name): variable for name, variable in data.variables.items() if manifest["has_copy"]}
    return {file: variable for file, variable in copies.items() if not _is_whole(file, variable)}


def _is_whole(copy: Location, data: Input) -> bool:
    if not copy.exists():
        return False
    with copy.open() as file:
        return data.is_complete_copy(file)


def _copy_bytes(folder: Folder, manifest: dict[str, Any], data: Input) -> int:
    return sum(variable.copy_size() or 0 for variable in _copies_to_make(folder, manifest, data).values())


def _write_fixed_files(writer: Writer, sweep: Sweep, data: Input) -> None:
    folder = writer.folder
    manifest, exists = _manifest(folder, sweep, data), folder.manifest_file.exists()
    # The labels may have gained a coordinate. They are written before the manifest says so.
    for table in sweep.analysis.input_type.label_tables if exists else ():
        if manifest["fingerprint"] != folder.manifest["fingerprint"]:
            stored, labels = read_schema(folder.label_file(table)), data.label_table(table)
            if stored is not None and not set(labels.column_names) <= set(stored.names):
                writer.put(folder.label_file(table), partial(pq.write_table, labels))
    if not exists or manifest != folder.manifest:
        writer.put(folder.manifest_file, write_json(manifest))
        folder.manifest = manifest
    repair.restore_schema_files(writer, sweep.analysis.schemas)
    for table in sweep.analysis.input_type.label_tables:
        if read_schema(folder.label_file(table)) is None:
            (folder.location / table).make_folder()
            writer.put(folder.label_file(table), partial(pq.write_table, data.label_table(table)))
    writer.delete([] if manifest["has_copy"] else folder.copy_files())
    for file, variable in _copies_to_make(folder, manifest, data).items():
        writer.put(file, variable.write_copy)
