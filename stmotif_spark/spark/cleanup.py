"""Small processes that delete shared arrays where the sweep itself cannot: after a crash, and on executors."""

import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from stmotif_spark.storage import Location
from stmotif_spark.threads import in_background

_POLL_SECONDS = 3


@contextmanager
def deleted_after_crash(file: Location) -> Iterator[None]:
    """If this process is killed inside the block, another one deletes the file."""
    with _start(partial(_delete_when_input_ends, file)) as process:
        try:
            yield
        finally:
            process.kill()


def delete_copy_later(folder: Path, original: Location) -> None:
    """Delete a folder on this executor once the original is gone, or the executor has stopped.

    A last Spark job could not do this, because Spark has no way to run a task on every executor.
    """
    process = _start(partial(_delete_when_unused, folder, original, os.getppid()))
    in_background(process.communicate)


def _start(work: Callable[[], None]) -> subprocess.Popen[bytes]:
    """Run `work` in a process that signals to our process group do not reach.

    It is sent through a pipe, because an address may hold secrets and other users can see a command line.
    """
    process = subprocess.Popen(
        [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
    )
    assert process.stdin
    process.stdin.write(pickle.dumps(work))
    process.stdin.flush()
    return process


def _delete_when_input_ends(file: Location) -> None:
    sys.stdin.buffer.read()  # the system closes the pipe when the process that started this one dies
    file.delete()


def _delete_when_unused(folder: Path, original: Location, workers_parent: int) -> None:
    with suppress(Exception):  # a copy that is deleted too early is made again by the next task
        while original.exists():
            os.kill(workers_parent, 0)  # this sends no signal, and raises if the process has ended
            time.sleep(_POLL_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
