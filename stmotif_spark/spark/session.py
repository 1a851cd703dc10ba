"""Starting Spark quietly, and leaving nothing of it behind."""

import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from stmotif_spark.engine.schedule import core_count
from stmotif_spark.errors import RunError, UserError
from stmotif_spark.storage import redact

OLDEST_JAVA = 17

# Each gives way to the submitter's own value, and to spark-defaults.conf.
SETTINGS = {
    "spark.app.name": "stmotif",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.locality.wait": "0",  # no task has data on a particular host
}
# The JVM only passes bytes on and is short-lived, so the optimising compiler and concurrent collector never pay.
_LOCAL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"


def check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home, "bin", "java") if home else "java")
    found = f"there is none in JAVA_HOME ({home})" if home else "none was found"
    if java:
        said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
        if version := re.search(r'version "(?:1\.)?(\d+)', said):
            if int(version[1]) >= OLDEST_JAVA:
                return
            found = f"{java} is Java {version[1]}"
        else:
            found = f"{java} does not run"
    raise UserError(
        f"Spark needs Java {OLDEST_JAVA} or newer, and {found}. Install it (Debian and Ubuntu: `apt install "
        "openjdk-17-jre-headless`; macOS: `brew install openjdk@17`) and put it on PATH, or set JAVA_HOME."
    )


def in_background(work: Any) -> "Future[Any]":
    """On a daemon thread: the main one stays free for Ctrl-C, and Spark installs no signal handler of its own."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@contextmanager
def spark_context(given: Any, master: str | None) -> Iterator["Future[Any]"]:
    """The caller's context, which is left running, or one of our own that is still starting."""
    from pyspark import SparkContext

    if running := getattr(given, "sparkContext", given) or SparkContext._active_spark_context:
        if not isinstance(running, SparkContext):
            raise UserError("`spark` must be a classic SparkSession or a SparkContext: Spark Connect has no RDDs.")
        yield in_background(lambda: running)
        return
    ours = SparkContext._gateway is None and "PYSPARK_GATEWAY_PORT" not in os.environ
    if ours:
        check_java()
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory(prefix="") as sockets, _quiet():
        gateway = in_background(lambda: _launch(master, log) if ours else None)
        context = in_background(lambda: _start(gateway.result(), master, log, sockets))
        try:
            yield context
        finally:
            if not ours and not context.exception():
                context.result().stop()
            elif ours and not gateway.exception():
                _shut_down(gateway.result(), context)


@contextmanager
def _quiet() -> Iterator[None]:
    """py4j logs a traceback for each call that a JVM's exit cuts off; and we use none of PySpark's pandas bridges."""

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


def _launch(master: str | None, log: Any) -> Any:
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


def _start(gateway: Any, master: str | None, log: Any, sockets: str) -> Any:
    import pyspark
    from pyspark import SparkConf, SparkContext

    try:
        SparkContext._ensure_initialized(gateway=gateway)
        conf = SparkConf()
        if "PYSPARK_GATEWAY_PORT" not in os.environ:  # under spark-submit, the master is the submitter's
            conf.setMaster(_with_retries(master))
        # Our daemon imports pip's PySpark, so the JVM must be that one's.
        ours = (
            is_local(conf.get("spark.master"))
            and Path(os.environ.get("SPARK_HOME", pyspark.__path__[0]), "__init__.py").exists()
        )
        for name, value in (SETTINGS | (_local_settings(sockets) if ours else {})).items():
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


def _start_failure(log: Any, error: Exception) -> RunError:
    log.seek(0)
    said = f"{log.read().decode(errors='replace')}\n{error}".splitlines()
    causes = [
        line.strip() for line in said if re.search(r"Error|ERROR|Exception|Could not", line) and "\tat " not in line
    ]
    return RunError(redact(f"Spark did not start: {' '.join(list(dict.fromkeys(causes))[:3]) or error}"))


def _shut_down(gateway: Any, context: "Future[Any]") -> None:
    """Closing its input makes the JVM stop its context and Python workers, delete its files and exit."""
    from pyspark import SparkContext

    started = context.result() if context.done() and not context.exception() else None
    if started:  # or it may print a traceback as the JVM's end of its connection closes
        started._accumulatorServer.handle_error = lambda *_: None
    stopping = in_background(lambda: started and started.stop())
    # `stop` ends with half a second's wait for a Python thread, during which the JVM can already be exiting.
    deadline = time.monotonic() + 10
    while started and started._jsc and not stopping.done() and time.monotonic() < deadline:
        time.sleep(0.01)
    gateway.proc.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        gateway.proc.wait(5)
    gateway.proc.kill()
    gateway.proc.wait()
    wait([context, stopping])
    gateway.close()
    SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
