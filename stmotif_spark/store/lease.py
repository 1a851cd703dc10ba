"""The right to add to an output folder, which one run holds at a time.

A run writes a lease file of its own, and then lists the others. If two runs start together, at least one sees the
other, and steps back. The holder renews its file every few seconds. A lease that has not been renewed for `LIFETIME`
has expired, and the next run deletes it. Ages are measured by the store's clock, so machines' clocks may differ.

Where `flock` works, it is taken too. The system releases it when a process dies, so a run that follows a crash on the
same machine need not wait for the lease to expire.
"""

import fcntl
import hashlib
import logging
import os
import random
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Lock

from stmotif_spark.errors import RunError, UserError
from stmotif_spark.storage import Location
from stmotif_spark.store.folder import Folder
from stmotif_spark.threads import in_background

LIFETIME = 30.0  # seconds
_RENEWALS = 15  # in a lifetime

log = logging.getLogger(__name__)


class LeaseLost(RunError):
    """Another run has taken over the folder."""


class Lease:
    def __init__(self, folder: Folder, prefix: str) -> None:
        self._folder, self._name = folder, prefix + secrets.token_hex(8)
        self._renewed, self._lost, self._renewing = time.time(), False, Lock()

    @property
    def file(self) -> Location:
        return self._folder.metadata / self._name

    def write(self) -> None:
        self.file.write(b"A run that writes to this folder renews this file.\n")

    def rivals(self) -> dict[str, tuple[float, bool]]:
        """For each other lease, when it was renewed and whether it has expired. Call it just after `write`."""
        entries = self._folder.metadata.entries()
        if self._name not in entries:
            raise OSError(f"a listing of {self._folder.metadata} lacks a file that was just written")
        now = entries.pop(self._name).mtime.timestamp()
        renewed = {name: entry.mtime.timestamp() for name, entry in entries.items() if name.startswith("lease-")}
        return {name: (moment, now - moment > LIFETIME) for name, moment in renewed.items()}

    def check(self) -> None:
        """Renew the lease, or raise `LeaseLost`."""
        with self._renewing:
            began = time.time()  # unlike a monotonic clock, this counts the time that a laptop sleeps
            self._lost = self._lost or not self.file.exists()
            if not self._lost:
                self.write()
                if time.time() - began > LIFETIME / 2:  # a rival may have come and gone, and we wrote the file anew
                    self._lost = True
                elif time.time() - self._renewed > LIFETIME / 2:  # a rival may have seen it expired just now
                    self._lost = not all(expired for _, expired in self.rivals().values())
                self._renewed = began
        if self._lost:
            raise LeaseLost(
                f"this run stalled, and another has taken over {self._folder.location}. What it had committed is "
                "kept: run again to resume."
            )


@contextmanager
def hold_lease(folder: Folder) -> Iterator[Lease]:
    """Hold the folder's lease, or raise `UserError` if a live run has it."""
    with ExitStack() as stack:
        try:
            folder.metadata.make_folder()
            lease = _acquire(folder, _try_flock(folder, stack))
        except OSError as error:
            if not error.errno:
                raise
            raise UserError(
                f"cannot write to {folder.location} ({os.strerror(error.errno)}). Choose another --output."
            ) from None
        released = Event()
        renewer = in_background(lambda: _keep_renewing(lease, released))
        try:
            yield lease
        finally:
            released.set()
            renewer.result()
            with suppress(OSError):
                lease.file.delete()


def _try_flock(folder: Folder, stack: ExitStack) -> bool:
    """Whether this process now holds the system's lock. Object stores, Lustre and some NFS and FUSE mounts lack one."""
    if not folder.location.on_disk:
        return False
    file = stack.enter_context(Path(folder.metadata.path, "lock").open("a"))  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise _refusal(folder) from None
    except OSError:
        return False
    return True


def _acquire(folder: Folder, has_flock: bool) -> Lease:
    """Wait until every other lease has expired. One that is renewed meanwhile belongs to a live run."""
    machine = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]
    prefix = f"lease-flock-{machine}-" if has_flock else "lease-"
    first_seen: dict[str, tuple[float, float]] = {}  # for each rival, its renewal time and when we first saw it
    while True:
        lease = Lease(folder, prefix)  # a new name, so that a rival does not take another attempt for a renewal
        try:
            lease.write()
            rivals = lease.rivals()
            # A run that held this machine's flock would still hold it, if it were alive.
            dead = {name for name, (_, expired) in rivals.items() if expired or (has_flock and name.startswith(prefix))}
            # A lease that is dated in the future expires too, once it has stayed unchanged for a lifetime.
            dead |= {
                name
                for name, (renewed, seen) in first_seen.items()
                if name in rivals and rivals[name][0] == renewed and time.monotonic() - seen > LIFETIME
            }
            if dead == rivals.keys():
                for name in dead:
                    (folder.metadata / name).delete()
                return lease
        except BaseException:
            with suppress(OSError):
                lease.file.delete()
            raise
        lease.file.delete()
        if not first_seen:
            log.warning(
                f"Another run has the lease on {folder.location}. Waiting up to {LIFETIME:g} s, in case it died."
            )
        for name, (renewed, _) in rivals.items():
            if first_seen.setdefault(name, (renewed, time.monotonic()))[0] != renewed:
                raise _refusal(folder)
        time.sleep(random.SystemRandom().uniform(0.2, 0.6) * LIFETIME / _RENEWALS)


def _keep_renewing(lease: Lease, released: Event) -> None:
    while not released.wait(LIFETIME / _RENEWALS):
        with suppress(OSError, LeaseLost):  # the check before the next commit reports a failure that lasts
            lease.check()


def _refusal(folder: Folder) -> UserError:
    return UserError(f"another run is writing to {folder.location}. Wait for it, or choose another --output.")
