"""Gives each sweep a Spark context: the caller's, or one that is started quietly and stopped after its last sweep."""

from __future__ import annotations

import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING

from stmotif_spark.errors import UserError
from stmotif_spark.spark import jvm
from stmotif_spark.spark.masters import check_master, is_local, with_retries
from stmotif_spark.threads import in_background

if TYPE_CHECKING:
    from py4j.java_gateway import JavaGateway
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    Spark = SparkSession | SparkContext

# These apply only where neither the submitter nor spark-defaults.conf gives a value.
SETTINGS = {
    "spark.app.name": "stmotif",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.locality.wait": "0",  # no task has data on a particular host
}


class _OwnSession:
    """The context that this package started, if any. A process can have only one, so concurrent sweeps share it."""

    context: Future[SparkContext]
    master: str

    def __init__(self) -> None:
        self.lock = Lock()  # it is held while the context stops, so a sweep that starts just then gets a new one
        self.sweeps = 0
        self._stack = ExitStack()

    def join(self, master: str | None) -> Future[SparkContext]:
        """Count one more sweep, and start the context if this is the first. The caller holds the lock."""
        if self.sweeps:
            check_master(master, self.master, "a sweep on another thread", "Leave out `master`, or wait for it.")
        else:
            self.master = _master_of_new_context(master)
            self.context = self._stack.enter_context(_new_context(self.master))
        self.sweeps += 1
        return self.context

    def leave(self) -> None:
        with self.lock:
            self.sweeps -= 1
            if not self.sweeps:
                self._stack.close()


_OWN_SESSION = _OwnSession()


@contextmanager
def spark_context(given: Spark | None, master: str | None) -> Iterator[Future[SparkContext]]:
    """A future of the caller's given or active context, which is left running, or else of this package's own."""
    with ExitStack() as stack:
        with _OWN_SESSION.lock:
            if callers := _callers_context(given, master):
                context = in_background(lambda: callers)
            else:
                context = _OWN_SESSION.join(master)
                stack.callback(_OWN_SESSION.leave)
        yield context


def check_callers_master(given: Spark | None, master: str) -> None:
    """Raise `UserError` if the given or active session has another master. It starts nothing."""
    if "pyspark" in sys.modules:  # otherwise there is no session, and importing it is slow
        with _OWN_SESSION.lock:
            _callers_context(given, master)


def _callers_context(given: Spark | None, master: str | None) -> SparkContext | None:
    from pyspark import SparkContext

    context = getattr(given, "sparkContext", given) or SparkContext._active_spark_context
    if context is not None and not isinstance(context, SparkContext):
        raise UserError("`spark` must be a classic SparkSession or a SparkContext: Spark Connect has no RDDs.")
    owner = "the active Spark session" if given is None else "the Spark session that was given"
    if given is not None and context is not None and context._jsc is None:
        raise UserError(f"{owner} has been stopped. Start another, or leave out `spark`.")
    if context is None or _OWN_SESSION.sweeps:
        return None
    check_master(master, str(context.master), owner, "Leave out `master`, or stop that session first.")
    jvm.check_version(context.version, owner)
    return context


def _master_of_new_context(master: str | None) -> str:
    from pyspark import SparkConf, SparkContext

    if not jvm.is_submitted():
        return with_retries(master)
    SparkContext._ensure_initialized()
    submitted = SparkConf().get("spark.master", "local[*]")
    check_master(master, submitted, "spark-submit", "Give `--master` only to spark-submit, before the script's name.")
    return submitted


@contextmanager
def _new_context(master: str) -> Iterator[Future[SparkContext]]:
    """Starts a context in the background. On exit it stops the context, and the JVM too if it launched that."""
    launches_jvm = not jvm.has_jvm()
    if launches_jvm:
        jvm.check_spark_home()
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True) as folder,
        _quiet(),
    ):
        gateway = in_background(lambda: jvm.launch(master, output, folder) if launches_jvm else None)
        context = in_background(lambda: _start(gateway.result(), master, output, folder))
        try:
            yield context
        finally:
            if not launches_jvm and not context.exception():
                context.result().stop()
            elif launches_jvm and not gateway.exception():
                jvm.shut_down(gateway.result(), context)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide py4j's tracebacks for calls that the JVM's exit cuts off, and a warning about PySpark's pandas API."""

    def not_py4j(record: logging.LogRecord) -> bool:
        return "py4j" not in record.pathname

    logging.root.addFilter(not_py4j)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            yield
    finally:
        logging.root.removeFilter(not_py4j)


def _start(gateway: JavaGateway | None, master: str, output: IO[bytes], sockets: str) -> SparkContext:
    import pyspark
    from pyspark import SparkConf, SparkContext

    try:
        SparkContext._ensure_initialized(gateway=gateway)
        if gateway is None:
            _pass_on_tmpdir()
        conf = SparkConf().setMaster(master)
        # Our daemon imports the PySpark that pip installed, so the JVM must come from the same installation.
        can_tune = is_local(master) and Path(os.environ.get("SPARK_HOME", pyspark.__path__[0]), "__init__.py").exists()
        for name, value in (SETTINGS | (_local_settings(sockets) if can_tune else {})).items():
            conf.setIfMissing(name, value)
        context = SparkContext(conf=conf)
    except Exception as error:
        raise jvm.start_failure(output, error) from None
    if "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable
    return context


def _pass_on_tmpdir() -> None:
    """Give `TMPDIR` to a JVM that is already running, as under spark-submit, unless it was given a folder itself."""
    from pyspark import SparkContext

    assert SparkContext._jvm is not None
    system = SparkContext._jvm.java.lang.System
    has_default = system.getProperty("java.io.tmpdir") == "/tmp"
    if has_default and (folder := jvm.tmpdir_for_jvm(tempfile.gettempdir())):
        system.setProperty("java.io.tmpdir", folder)


def _local_settings(sockets: str) -> dict[str, str]:
    settings = {
        "spark.shuffle.compress": "false",
        "spark.shuffle.checksum.enabled": "false",
        "spark.python.daemon.module": "stmotif_spark.spark.daemon",
    }
    # Over TCP every task waits 40 ms for an acknowledgement. Unix sockets (Spark 4.1) take no password, so their
    # folder is a private one, and Spark refuses a long path.
    if len(os.fsencode(sockets)) <= 60:
        settings |= {"spark.python.unix.domain.socket.enabled": "true", "spark.python.unix.domain.socket.dir": sockets}
    return settings
