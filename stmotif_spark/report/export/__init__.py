"""Writes one configuration's findings for other software, with one module for each format.

A format's module has `write(exported, path)`, and `is_export(path)`, which recognises a file that it wrote.
"""

import importlib
from pathlib import Path

from stmotif_spark.errors import UserError, listed, suggest
from stmotif_spark.report.export.exported import Exported
from stmotif_spark.report.export.target import checked_target, writing
from stmotif_spark.storage import Location

# Each format's name, which is also its module's, maps to the file extensions that imply it.
FORMATS = {
    "horizon": (".xyz", ".hor", ".dat", ".txt"),
    "segy": (".sgy", ".segy"),
    "netcdf": (".nc", ".nc4"),
    "geojson": (".geojson", ".json"),
    "csv": (".csv",),
}


def write_export(exported: Exported, path: str | Path, format: str | None) -> str:
    """Write the file, and return its path as the user would type it."""
    target = checked_target(path, exported)
    format = _format_of(target) if format is None else format.lower()
    if format not in FORMATS:
        raise UserError(f"there is no export format '{format}'. {suggest(format, FORMATS)}")
    module = importlib.import_module(f"{__name__}.{format}")
    with writing(target, format, module.is_export) as draft:
        module.write(exported, draft)
    return repr(Location(str(target)))


def _format_of(target: Path) -> str:
    for format, suffixes in FORMATS.items():
        if target.suffix.lower() in suffixes:
            return format
    raise UserError(f"the extension of {target.name} names no format. Give --format, as one of: {listed(FORMATS)}.")
