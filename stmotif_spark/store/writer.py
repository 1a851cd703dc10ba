"""The one writer of an output folder. Only the driver moves files into tables, and the commit record goes last."""

import contextlib
import fcntl
import json
import math
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.errors import UserError, listed
from stmotif_spark.storage import Location
from stmotif_spark.store.folder import FORMAT, RECORD_KEY, STAGING, Folder
from stmotif_spark.store.tables import Schema, stored_schema
from stmotif_spark.version import __version__


class Writer:
    def __init__(self, folder: Folder, schemas: Mapping[str, Schema]) -> None:
        self.folder, self.schemas = folder, schemas

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its process dies. An object store has none: one writer at a time."""
        location = self.folder.location
        if location.is_file():
            raise UserError(f"{location} is a file. The output must be a folder.")
        if not self.folder.manifest_file.exists():
            names = (*self.schemas, "series", "times", STAGING)
            if taken := [name for name in names if (location / name).is_file() or (location / name).names()]:
                raise UserError(
                    f"{location} holds files that no sweep wrote ({listed(taken)}). Choose another --output."
                )
        with contextlib.ExitStack() as stack:
            if location.on_disk:
                try:
                    self.folder.own.make_folder()
                    fcntl.flock(
                        stack.enter_context(Path(self.folder.own.path, "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB
                    )
                except BlockingIOError:
                    raise UserError(
                        f"another run is writing to {location}. Wait for it, or choose another --output."
                    ) from None
                except OSError as error:
                    raise UserError(
                        f"cannot write to {location} ({os.strerror(error.errno or 0)}). Choose another --output."
                    ) from None
            try:
                yield
            finally:
                with contextlib.suppress(OSError, UserError):  # the next run tidies what this one cannot
                    self.tidy()

    def begin(self, analysis: str, data: Dataset) -> None:
        """Claim the folder, and write whatever of its fixed files is not there yet."""
        folder = self.folder
        if not folder.manifest_file.exists():
            manifest = {
                "format": FORMAT,
                "version": __version__,
                "id": secrets.token_hex(4),
                "analysis": analysis,
                "fingerprint": data.fingerprint,
                **data.outline(),
            }
            (folder.own / "manifest.draft").write(json.dumps(manifest, indent=1).encode())
            _publish(folder.own / "manifest.draft", folder.manifest_file)
        self.tidy()
        for name in (*self.schemas, "series", "times", STAGING):
            (folder.location / name).make_folder()
        for name, schema in self.schemas.items():
            self._put_once(folder.location / name / "empty.parquet", _parquet(stored_schema(schema).empty_table))
        self._put_once(folder.location / "series" / "series.parquet", _parquet(data.series_table))
        self._put_once(folder.location / "times" / "times.parquet", _parquet(data.times_table))
        self._put_once(folder.values_file, lambda stream: _write_values(data, stream))

    def new_step(self) -> str:
        return f"{self.folder.manifest['id']}{secrets.token_hex(4)}"

    def commit(
        self, step: str, staged: list[tuple[str, str]], rows: list[dict[str, Any]], kept: dict[str, float]
    ) -> None:
        files: dict[str, list[str]] = {}
        for number, (table, name) in enumerate(staged):
            files.setdefault(table, []).append(f"{step}-{number}.parquet")
            _publish(self.folder.staging / name, self.folder.location / table / files[table][-1])
        for table in files:
            _flush(self.folder.location / table)
        about = {"files": files, "kept": {config: "all" if math.isinf(n) else n for config, n in kept.items()}}
        record = pa.Table.from_pylist(
            rows, stored_schema(self.schemas["configs"]).with_metadata({RECORD_KEY: json.dumps(about)})
        )
        self.put(self.folder.location / "configs" / f"{step}.parquet", _parquet(lambda: record))

    def put(self, target: Location, write: Callable[[Any], object]) -> None:
        """Write a file so that it is never seen in part."""
        self.folder.staging.make_folder()
        draft = self.folder.staging / self.new_step()
        with draft.create() as stream:
            write(stream)
        _publish(draft, target)

    def put_table(self, name: str, table: Any) -> None:
        """Store, or replace, a table that is derived from the results."""
        (self.folder.location / name).make_folder()
        self.put(self.folder.location / name / self.folder.derived_name(name), _parquet(lambda: table))

    def tidy(self) -> None:
        """Delete our staging files, and our files of steps that have no record."""
        folder = self.folder
        if not folder.manifest_file.exists():
            return
        committed = set(map(folder.step_of, (folder.location / "configs").names()))
        for name in (*self.schemas, STAGING):
            for file in (folder.location / name).names():
                if (step := folder.step_of(file)) and (name == STAGING or step not in committed):
                    (folder.location / name / file).delete()
        if folder.location.on_disk:
            with contextlib.suppress(OSError):
                Path(folder.staging.path).rmdir()

    def _put_once(self, target: Location, write: Callable[[Any], object]) -> None:
        if not target.exists():
            self.put(target, write)


def _parquet(table: Callable[[], Any]) -> Callable[[Any], object]:
    return lambda stream: pq.write_table(table(), stream)


def _write_values(data: Dataset, stream: Any) -> None:
    """A (series, times) .npy file."""
    layout = {"descr": data.rows(0, 1).dtype.str, "fortran_order": False, "shape": (data.series_count, data.shape[0])}
    np.lib.format.write_array_header_1_0(stream, layout)
    for rows in data.chunks():
        stream.write(np.ascontiguousarray(rows).data)


def _publish(draft: Location, target: Location) -> None:
    _flush(draft)
    draft.move(target)


def _flush(location: Location) -> None:
    """A record must not outlive, in a power cut, the rows that it vouches for."""
    if location.on_disk:
        descriptor = os.open(location.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
