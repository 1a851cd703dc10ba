"""Remembers, in the user's cache, where a folder's input is: for a report without a copy of it, or an export.

The folder itself holds no path, since it may be shared. Losing this memory costs only an `--input` option.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

import platformdirs

from stmotif_spark.data.source import FIELDS, INPUT, Source, source_of
from stmotif_spark.errors import UserError
from stmotif_spark.keys.document import Document
from stmotif_spark.storage import redact
from stmotif_spark.store.folder import Folder


def remember_input(folder: Folder, source: Source) -> None:
    """An address that holds a secret is not remembered."""
    text = json.dumps(source.as_sweep_keys(), indent=1)
    if source.has_files and all(redact(line) == line for line in text.splitlines()):
        with suppress(OSError):
            (file := _file_of(folder)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


def recall_input(folder: Folder) -> Source | None:
    try:
        return source_from(json.loads(_file_of(folder).read_text()))
    except (OSError, ValueError):
        return None


def input_of_sweep_file(folder: Folder) -> Source | None:
    """The input that a `sweep.yaml` inside the folder names, if there is such a file."""
    if not folder.location.on_disk:
        return None
    base = Path(folder.location.path)
    try:
        return source_from(dict(Document.load(base / "sweep.yaml").content)).anchored(base)
    except (UserError, TypeError, ValueError):
        return None


def source_from(sweep: dict[str, object]) -> Source:
    """The source that the top-level keys of a sweep give."""
    return source_of({key.name: key.parse(sweep[key.name]) for key in (INPUT, FIELDS) if key.name in sweep})


def _file_of(folder: Folder) -> Path:
    name = re.sub(r"\W", "", str(folder.manifest["id"]))
    return platformdirs.user_cache_path("stmotif-spark") / "inputs" / f"{name}.json"
