"""Estimates the disk space that results will take, and refuses a run that plainly cannot fit."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location

# Bytes for each cell in Parquet, measured on the paper's sweep. Other types are mostly repeated text.
_CELL_BYTES, _OTHER_CELL_BYTES = {pa.int32(): 1.0, pa.float64(): 2.6}, 0.3
_OVERESTIMATE = 1.5  # the estimate can be too high by this factor


def estimate_bytes(tables: Mapping[str, pa.Schema], rows: Mapping[str, float]) -> float:
    return sum(n * _CELL_BYTES.get(kind, _OTHER_CELL_BYTES) for name, n in rows.items() for kind in tables[name].types)


def check_room(output: Location, needed: float) -> None:
    if output.on_disk:
        path = Path(output.path)
        free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
        if needed > _OVERESTIMATE * free:
            raise UserError(
                f"the results would take about {needed / 1e6:,.0f} MB, and the disk of {output} has "
                f"{free / 1e6:,.0f} MB free. Store fewer rows, for example with a smaller grid, or choose "
                "another --output."
            )
