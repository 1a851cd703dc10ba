"""The layout of an output folder, and reading its small files.

TABLE/empty.parquet          the schema, with no rows
TABLE/<step>-<n>.parquet     rows, which count once the step's record names the file
configs/<step>.parquet       the step's commit record
_stmotif/                    the manifest, a record of each run, leases, and perhaps a copy of the data
_staging/                    files that are being written
"""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import pyarrow as pa

from stmotif_spark.errors import UserError
from stmotif_spark.storage import Location
from stmotif_spark.store.parquet import Damaged
from stmotif_spark.store.records import StepRecord

FORMAT = 2
METADATA, STAGING = "_stmotif", "_staging"
EMPTY = "empty.parquet"

WriteContent = Callable[[pa.NativeFile], object]


class Folder:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.metadata, self.staging = location / METADATA, location / STAGING
        self.manifest_file = self.metadata / "manifest.json"
        self._latest_file = self.metadata / "latest.json"

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The folder's format, random id and analysis, and the fingerprint and outline of its data."""
        if not self.manifest_file.exists():
            raise UserError(f"{self.location} holds no results. Name the `output` folder of a sweep that has run.")
        try:
            manifest: dict[str, Any] = json.loads(self.manifest_file.read())
            is_newer = manifest["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.manifest_file} is damaged. Run the sweep into a new folder.") from None
        if is_newer:
            raise UserError(f"{self.location} was written by stmotif-spark {manifest['version']}. Upgrade to open it.")
        return manifest

    def step_of(self, name: str) -> str | None:
        """The step that wrote a file, or None if no sweep of this folder did. Step names start with the folder's id."""
        found = re.fullmatch(rf"({self.manifest['id']}[0-9a-f]{{8}})(-[0-9a-f]+)?(\.parquet)?", name)
        return found[1] if found else None

    def record_file(self, step: str) -> Location:
        return self.location / "configs" / f"{step}.parquet"

    def label_file(self, table: str) -> Location:
        return self.location / table / f"{table}.parquet"

    def copy_file(self, variable: str | None = None) -> Location:
        """The copy of the data, or of one of its variables, whose name may not suit a file."""
        suffix = "" if variable is None else f"-{hashlib.sha256(variable.encode()).hexdigest()[:8]}"
        return self.metadata / f"values{suffix}.npy"

    def copy_files(self) -> list[Location]:
        return [self.metadata / name for name in self.metadata.entries() if re.fullmatch(r"values(-\w{8})?\.npy", name)]

    def derived_file(self, table: str) -> Location:
        """The one file of a table that is computed from the results, such as `scores`."""
        return self.location / table / f"{table}-{self.manifest['id']}.parquet"

    def records(self, tables: Collection[str]) -> list[StepRecord]:
        """All commit records. `tables` are the analysis's result tables."""
        configs = self.location / "configs"
        # A listing that fails may come back short or empty, and that must not pass for a folder with fewer results.
        names = configs.entries() | configs.entries()
        if not names or (EMPTY not in names and (configs / EMPTY).exists()):
            raise Damaged(f"{configs} is missing, or cannot be listed. If it is missing, run the sweep again.")
        return [StepRecord.read(configs / name, step, tables) for name in names if (step := self.step_of(name))]

    def runs(self) -> list[dict[str, Any]]:
        """The record of each run, oldest first."""
        files = [self.metadata / name for name in self.metadata.entries() if re.fullmatch(r"run-.*\.json", name)]
        return [_read_json(file) for file in files]

    def latest_request(self) -> set[str] | None:
        """The ids of the configurations that the latest sweep asked for. None if that was not recorded."""
        return set(_read_json(self._latest_file)) if self._latest_file.exists() else None

    def set_latest_request(self, config_ids: Collection[str]) -> None:
        self.replace_file(self._latest_file, write_json(sorted(config_ids)))

    def replace_file(self, target: Location, write: WriteContent) -> None:
        """Atomically write a file that no commit depends on. It needs no lease, and deletes nobody's files."""
        draft = self.metadata / f"draft-{secrets.token_hex(8)}"  # not in staging, which a sweep may be clearing
        try:
            with draft.create() as stream:
                write(stream)
            draft.flush()
            draft.move(target)
        except BaseException:
            draft.delete()
            raise


def write_json(content: object) -> WriteContent:
    return lambda stream: stream.write(json.dumps(content, indent=1).encode())


def _read_json(file: Location) -> Any:
    try:
        return json.loads(file.read())
    except ValueError:
        raise Damaged(f"{file} is damaged. Delete it, and run the sweep again.") from None
