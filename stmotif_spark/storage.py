"""Files and folders on a disk or an object store, through `pyarrow.fs`."""

from __future__ import annotations

import errno
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow as pa

from stmotif_spark.errors import UserError

if TYPE_CHECKING:
    from pyarrow import fs

_FSYNC_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EBADF)


def is_uri(text: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", text) is not None


def redact(text: str) -> str:
    """The text without the user, password and query of any URI in it."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://[^\s?]*@", "://", text))


def absolute(text: str | Path, base: Path = Path()) -> str:
    """A URI as it is, or a path made absolute from `base`."""
    return str(text) if is_uri(str(text)) else str((base / Path(text).expanduser()).resolve())


@cache
def _connect(address: str) -> tuple[fs.FileSystem, str]:
    from pyarrow import fs

    if not is_uri(address):
        return fs.LocalFileSystem(), address
    try:
        system, path = fs.FileSystem.from_uri(address)
    except (pa.ArrowException, OSError) as error:
        cause = redact(str(error).replace(address, redact(address)))
        raise UserError(f"{redact(address)}: cannot open this address ({cause}).") from None
    return system, path.rstrip("/")


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path or URI, and a relative path below it. It prints without secrets."""

    address: str
    below: str = ""

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.address, f"{self.below}/{name}")

    def __repr__(self) -> str:
        if is_uri(self.address):
            return redact(self.address).rstrip("/") + self.below
        path = Path(self.address + self.below)
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    @property
    def system(self) -> fs.FileSystem:
        return _connect(self.address)[0]

    @property
    def path(self) -> str:
        return _connect(self.address)[1] + self.below

    @property
    def on_disk(self) -> bool:
        return bool(self.system.type_name == "local")

    def exists(self) -> bool:
        return bool(self.system.get_file_info(self.path).type.name != "NotFound")

    def is_file(self) -> bool:
        return bool(self.system.get_file_info(self.path).is_file)

    def entries(self) -> dict[str, fs.FileInfo]:
        """This folder's contents, by sorted name. A folder that is absent is empty; on HDFS, so is one that fails."""
        from pyarrow import fs

        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return {entry.base_name: entry for entry in sorted(found, key=lambda entry: entry.base_name)}

    def make_folder(self) -> None:
        # An object store has no folders, and the markers that stand in for them confuse other readers.
        if self.system.type_name not in ("s3", "gcs"):
            self.system.create_dir(self.path)

    def open(self) -> pa.NativeFile:
        return self.system.open_input_file(self.path)

    def create(self) -> pa.NativeFile:
        return self.system.open_output_stream(self.path, compression=None)

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    def move(self, target: Location) -> None:
        self.system.move(self.path, target.path)

    def delete(self) -> None:
        """Delete this file, if it exists."""
        try:
            self.system.delete_file(self.path)
        except OSError:
            if self.exists():
                raise

    def flush(self) -> None:
        """Make this file, or this folder's list of files, survive a power cut, if its file system can."""
        if not self.on_disk:
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in _FSYNC_UNSUPPORTED:
                raise
        finally:
            os.close(descriptor)
