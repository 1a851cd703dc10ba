"""Passes a plan's large arrays to Spark's workers in one file, which they map into memory.

Spark's own ways do not suit them. Each worker holds a private copy of a broadcast, and a file from `addFile` stays on
every executor until Spark stops.
"""

import fcntl
import mmap
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stmotif_spark.arrays import CHUNK, Array, spans
from stmotif_spark.spark.cleanup import delete_copy_later
from stmotif_spark.storage import Location

_ALIGNMENT = 64  # bytes
_COPY_BYTES = 16 << 20  # on an object store each read is a request


class _Layout(NamedTuple):
    offset: int  # in bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class ArrayFile:
    """What a task needs in order to find the arrays."""

    file: Location
    layouts: Mapping[str, _Layout]

    def load(self, name: str) -> Array:
        """A read-only array. All workers of an executor share its memory."""
        layout = self.layouts[name]
        return np.ndarray(layout.shape, layout.dtype, self._map(), layout.offset)

    def _map(self) -> mmap.mmap:
        if self.file.on_disk:
            with suppress(OSError):  # some network file systems cannot map files
                return _map_file(Path(self.file.path))
        return _map_file(_executors_copy(self.file))


@contextmanager
def array_file(file: Location, arrays: Mapping[str, Array]) -> Iterator[ArrayFile]:
    """Write the arrays to a file that executors can read, and delete it on exit."""
    try:
        layouts = {}
        with file.create() as stream:
            for name, array in arrays.items():
                layouts[name] = _Layout(stream.tell(), array.shape, array.dtype)
                for start, stop in spans(len(array), CHUNK * len(array) // max(array.size, 1)):
                    stream.write(array[start:stop].tobytes())
                # The padding has at least one byte, because an empty file cannot be mapped.
                stream.write(bytes(_ALIGNMENT - stream.tell() % _ALIGNMENT))
        yield ArrayFile(file, layouts)
    finally:
        with suppress(OSError):  # the next run deletes what this one cannot
            file.delete()


def _map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _executors_copy(file: Location) -> Path:
    """The first worker that needs the file copies it to the executor's disk, while the others wait."""
    from pyspark import SparkFiles

    folder = Path(SparkFiles.getRootDirectory(), f"stmotif-{Path(file.path).name}").absolute()
    folder.mkdir(exist_ok=True)
    copy, draft = folder / "arrays", folder / "draft"
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not copy.exists():
            delete_copy_later(folder, file)
            with file.open() as source, draft.open("wb") as target:
                shutil.copyfileobj(source, target, _COPY_BYTES)
            draft.rename(copy)
    return copy
