"""Starts Spark without log noise, and stops it without leaving processes or files behind."""

from __future__ import annotations

import logging
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from stmotif_spark.errors import RunError, UserError
from stmotif_spark.storage import redact
from stmotif_spark.threads import core_count, in_background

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
# The JVM only passes bytes on and is short-lived, so the optimising compiler and concurrent collector never pay.
_LOCAL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"


def has_jvm() -> bool:
    """Whether this process is already connected to a JVM, as it is under spark-submit or with an active session."""
    pyspark = sys.modules.get("pyspark")
    return "PYSPARK_GATEWAY_PORT" in os.environ or (pyspark is not None and pyspark.SparkContext._gateway is not None)


@contextmanager
def spark_context(given: Spark | None, master: str | None) -> Iterator[Future[SparkContext]]:
    """A future of the given or active context, which is left running, or of a new one, which is stopped on exit."""
    from pyspark import SparkContext

    if running := getattr(given, "sparkContext", given) or SparkContext._active_spark_context:
        if not isinstance(running, SparkContext):
            raise UserError("`spark` must be a classic SparkSession or a SparkContext: Spark Connect has no RDDs.")
        yield in_background(lambda: running)
        return
    launches_jvm = not has_jvm()
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory(prefix="") as sockets, _quiet():
        gateway = in_background(lambda: _launch(master, log) if launches_jvm else None)
        context = in_background(lambda: _start(gateway.result(), master, log, sockets))
        try:
            yield context
        finally:
            if not launches_jvm and not context.exception():
                context.result().stop()
            elif launches_jvm and not gateway.exception():
                _shut_down(gateway.result(), context)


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


def is_local(master: str | None) -> bool:
    return master is None or re.fullmatch(r"local(\[.*\])?", master) is not None


def _launch(master: str | None, log: IO[bytes]) -> JavaGateway:
    from pyspark import SparkConf
    from pyspark.java_gateway import launch_gateway

    conf = SparkConf(loadDefaults=False).set("spark.master", _with_retries(master))
    if is_local(master):
        conf.setAll(
            [
                ("spark.driver.defaultJavaOptions", _LOCAL_JVM),
                ("spark.driver.host", "127.0.0.1"),
                ("spark.driver.bindAddress", "127.0.0.1"),
                ("spark.ui.enabled", "false"),
            ]
        )
    try:
        return launch_gateway(conf, {"stdout": log, "stderr": log})
    except Exception as error:
        raise _start_failure(log, error) from None


def _with_retries(master: str | None) -> str:
    """Plain local mode gives a task one try, so one killed Python worker would end the sweep."""
    return re.sub(r"^local\[(\d+|\*)\]$", r"local[\1,3]", master or f"local[{core_count()}]")


def _start(gateway: JavaGateway | None, master: str | None, log: IO[bytes], sockets: str) -> SparkContext:
    import pyspark
    from pyspark import SparkConf, SparkContext

    try:
        SparkContext._ensure_initialized(gateway=gateway)
        conf = SparkConf()
        if "PYSPARK_GATEWAY_PORT" not in os.environ:  # under spark-submit, the master is the submitter's
            conf.setMaster(_with_retries(master))
        # Our daemon imports the PySpark that pip installed, so the JVM must come from the same installation.
        can_tune = (
            is_local(conf.get("spark.master"))
            and Path(os.environ.get("SPARK_HOME", pyspark.__path__[0]), "__init__.py").exists()
        )
        for name, value in (SETTINGS | (_local_settings(sockets) if can_tune else {})).items():
            conf.setIfMissing(name, value)
        context = SparkContext(conf=conf)
    except Exception as error:
        raise _start_failure(log, error) from None
    if "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable
    return context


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


def _start_failure(log: IO[bytes], error: Exception) -> RunError:
    log.seek(0)
    printed = f"{log.read().decode(errors='replace')}\n{error}".splitlines()
    causes = [
        line.strip() for line in printed if re.search(r"Error|ERROR|Exception|Could not", line) and "\tat " not in line
    ]
    return RunError(redact(f"Spark did not start: {' '.join(list(dict.fromkeys(causes))[:3]) or error}"))


def _shut_down(gateway: JavaGateway, context: Future[SparkContext]) -> None:
    """Close the JVM's standard input, which makes it stop its context and Python workers, delete its files and exit."""
    from pyspark import SparkContext

    started = context.result() if context.done() and not context.exception() else None
    if started:  # otherwise this server may print a traceback when the JVM closes its connection
        started._accumulatorServer.handle_error = lambda *_: None  # type: ignore[method-assign]
    stopping = in_background(started.stop if started else lambda: None)
    # `stop` ends with half a second's wait for a Python thread, during which the JVM can already be exiting.
    deadline = time.monotonic() + 10
    while started and started._jsc and not stopping.done() and time.monotonic() < deadline:
        time.sleep(0.01)
    gateway.proc.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        gateway.proc.wait(5)
    gateway.proc.kill()
    gateway.proc.wait()
    wait([context])
    wait([stopping])
    gateway.close()
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
