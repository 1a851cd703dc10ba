"""Adds files to an output folder, under its lease. Only the driver moves files into tables, and a record goes last.

Every file is written as a draft in staging, the lease is checked, and then the draft is moved into place. A run that
takes over a folder deletes the drafts before it reads anything else. So a run that has lost its lease cannot commit,
even if it stalled just after its check.
"""

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from stmotif_spark.errors import UserError, listed
from stmotif_spark.storage import Location
from stmotif_spark.store.folder import STAGING, Folder, WriteContent
from stmotif_spark.store.lease import Lease, hold_lease
from stmotif_spark.store.records import Contents, StepRecord
from stmotif_spark.store.sink import StagedFile

_DRAFT = re.compile(r"stmotif-draft-[0-9a-f]{16}")


class Writer:
    def __init__(self, folder: Folder, lease: Lease) -> None:
        self.folder, self.lease = folder, lease
        self._steps: set[str] = set()  # all that this run has started
        self._unfinished: set[Location] = set()  # drafts and moved files that no record can name yet

    def put(self, target: Location, write: WriteContent) -> None:
        """Create or replace a file, so that it is never seen in part."""
        self._publish(self._write_draft(write), target)

    def new_step(self) -> str:
        """A new step's name. A file of that name in staging shows executors that they see the driver's folder."""
        step = f"{self.folder.manifest['id']}{secrets.token_hex(4)}"
        self._steps.add(step)
        self.folder.staging.make_folder()
        (self.folder.staging / step).write(b"Executors look for this file.\n")
        return step

    def commit(
        self, step: str, staged: Sequence[StagedFile], configs: pa.Table, contents: Contents, continued: Contents
    ) -> None:
        """Move a step's files into their tables, and then write its record, which holds its rows of `configs`."""
        self.lease.check()
        files: dict[str, dict[str, int]] = {}
        moved = []
        for number, file in enumerate(staged):
            name = f"{step}-{number}.parquet"
            files.setdefault(file.table, {})[name] = file.size
            moved.append(self.folder.location / file.table / name)
            self._unfinished.add(moved[-1])
            (self.folder.staging / file.name).flush()
            (self.folder.staging / file.name).move(moved[-1])
        for table in files:  # in a power cut, the record must not outlive the rows that it names
            (self.folder.location / table).flush()
        record = StepRecord(step, configs, files, contents, continued)
        draft = self._write_draft(lambda stream: record.write(stream, configs.schema))
        # From here on the record may exist even if its move reports an error, so these files must stay.
        self._unfinished.difference_update(moved)
        self._publish(draft, self.folder.record_file(step))

    def delete(self, files: Collection[Location]) -> None:
        """Delete files that were listed before this call. While the lease is ours, no later run can have made them."""
        if files:
            self.lease.check()
        for file in files:
            file.delete()

    def delete_earlier_drafts(self) -> None:
        """Stop every earlier run from committing. Their leases have expired, but they may only be stalled."""
        marker = self._write_draft(lambda stream: None)
        staging = self.folder.staging
        drafts = [staging / name for name in staging.entries() if _DRAFT.fullmatch(name)]
        if marker not in drafts:
            raise OSError(f"a listing of {staging} lacks a file that was just written")
        self.delete(drafts)

    def delete_unfinished(self) -> None:
        """Delete what this run wrote and did not commit."""
        staging = self.folder.staging
        staged = [staging / name for name in staging.entries() if name.partition("-")[0] in self._steps]
        for file in (*self._unfinished, *staged):
            file.delete()
        self.lease.check()
        if staging.on_disk:
            Path(staging.path).rmdir()

    def _write_draft(self, write: WriteContent) -> Location:
        self.folder.staging.make_folder()
        draft = self.folder.staging / f"stmotif-draft-{secrets.token_hex(8)}"
        self._unfinished.add(draft)
        with draft.create() as stream:
            write(stream)
        return draft

    def _publish(self, draft: Location, target: Location) -> None:
        draft.flush()
        self.lease.check()
        draft.move(target)
        self._unfinished.discard(draft)


@contextmanager
def writing_to(location: Location, tables: Collection[str]) -> Iterator[Writer]:
    """Take the lease on a folder that is new, or that holds a sweep's results. `tables` are the folders it will use."""
    if location.is_file():
        raise UserError(f"{location} is a file. The output must be a folder.")
    folder = Folder(location)
    if not folder.manifest_file.exists():
        taken = [name for name in (*tables, STAGING) if _holds_other_files(location / name)]
        if taken and not folder.manifest_file.exists():  # a sweep that started meanwhile writes its manifest first
            raise UserError(f"{location} holds files that no sweep wrote ({listed(taken)}). Choose another --output.")
    with hold_lease(folder) as lease:
        writer = Writer(folder, lease)
        try:
            writer.delete_earlier_drafts()
            yield writer
        except Exception:
            with suppress(OSError):
                lease.check()  # if another run has taken over, that is the cause to report
            raise
        finally:
            with suppress(Exception):  # the next run deletes what this one cannot
                writer.delete_unfinished()


def _holds_other_files(location: Location) -> bool:
    return location.is_file() or not all(map(_DRAFT.fullmatch, location.entries()))
