"""The analyses, one in each folder. Each registers itself when the package's `__init__.py` imports its `api`."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stmotif_spark.engine.analysis import Analysis
from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location, absolute

if TYPE_CHECKING:
    from stmotif_spark.report.results import Results
    from stmotif_spark.store.reader import Scope

ANALYSES: dict[str, Analysis[Any, Results]] = {}

Registered = TypeVar("Registered", bound="Analysis[Any, Results]")


def register(analysis: Registered) -> Registered:
    """Make an analysis known to sweep files, to the commands and to `stm.open`."""
    ANALYSES[analysis.name] = analysis
    return analysis


def open_results(
    address: str | Path, scope: Scope = "folder", requested: Collection[str] | None = None, data: object = None
) -> Results:
    """The results in an output folder, presented by the analysis that made them."""
    from stmotif_spark.store.folder import Folder
    from stmotif_spark.store.reader import FolderStore

    folder = Folder(Location(absolute(address)))
    if (name := folder.manifest["analysis"]) not in ANALYSES:
        raise UserError(f"{folder.location} holds results of `analysis: {name}`, which is not installed. Upgrade.")
    return ANALYSES[name].results(FolderStore(folder, ANALYSES[name].schemas, scope, requested, data))
