"""Exports the list of findings as CSV."""

from pathlib import Path

from stmotif_spark.report import sheets
from stmotif_spark.report.export.exported import Exported
from stmotif_spark.report.export.target import starts_with


def write(exported: Exported, path: Path) -> None:
    path.write_bytes(f"{sheets.export(exported.properties, 'csv')}\n".encode())


def is_export(path: Path) -> bool:
    """CSV has no place for a comment, so an export is known by its first two columns."""
    return starts_with(path, "finding,config_id,")
