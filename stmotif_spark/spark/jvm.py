"""Launches Spark's JVM, and shuts it down without leaving processes behind."""

from __future__ import annotations

import logging
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stmotif_spark.errors import RunError, UserError
from stmotif_spark.spark.masters import is_local, with_retries
from stmotif_spark.storage import redact
from stmotif_spark.threads import in_background

if TYPE_CHECKING:
    from py4j.java_gateway import JavaGateway
    from pyspark import SparkContext

log = logging.getLogger(__name__)

# The JVM only passes bytes on and is short-lived, so the optimising compiler and concurrent collector never pay.
_LOCAL_OPTIONS = (
    "-XX:TieredStopAtLevel=1",
    # This makes the serial collector the default. Naming it would conflict with a collector that the user names.
    "-XX:+NeverActAsServerClassMachine",
    "-XX:+IgnoreUnrecognizedVMOptions",  # not every JVM has that option
    "-XX:-UsePerfData",  # its file would go to /tmp, whatever the temporary folder is
)


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def has_jvm() -> bool:
    """Whether this process is already connected to a JVM, as it is under spark-submit or with an active session."""
    if is_submitted() or "pyspark" not in sys.modules:
        return is_submitted()
    from pyspark import SparkContext  # this waits if another thread is still importing it

    return SparkContext._gateway is not None


def check_spark_home() -> None:
    """PySpark takes its JVM, and its workers' code, from `SPARK_HOME` if that is set."""
    if (home := os.environ.get("SPARK_HOME")) is None:
        return
    if not Path(home, "bin", "spark-submit").exists():
        raise UserError(f"SPARK_HOME ({home}) has no bin/spark-submit. Unset it, to use the Spark that pyspark holds.")
    for jar in Path(home, "jars").glob("spark-core_*-*.jar"):
        check_version(jar.stem.partition("_")[2].partition("-")[2], f"SPARK_HOME ({home})")


def check_version(version: str, owner: str) -> None:
    """Spark's Python and JVM halves work together only if their versions agree in the first two numbers."""
    import pyspark

    if version.split(".")[:2] != pyspark.__version__.split(".")[:2]:
        raise UserError(
            f"{owner} has Spark {version}, but Python imports pyspark {pyspark.__version__} (from "
            f"{pyspark.__path__[0]}). Unset SPARK_HOME, or make the two versions the same."
        )


def tmpdir_for_jvm(folder: str) -> str | None:
    """The folder, unless Spark would take it for a list of folders."""
    if "," in folder:
        log.warning("Spark cannot use a TMPDIR with a comma in its path, so it uses the system's temporary folder.")
        return None
    return folder


class _PopenArguments(dict[str, Any]):
    """Adds variables to the environment that `launch_gateway` stores here, without changing this process's own."""

    def __init__(self, variables: dict[str, str], **arguments: Any) -> None:
        super().__init__(arguments)
        self._variables = variables

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value | self._variables if name == "env" else value)


def launch(master: str | None, output: IO[bytes], temporary_folder: str) -> JavaGateway:
    """Start a JVM that prints to `output`. Spark's local folders default to the JVM's temporary folder."""
    from pyspark import SparkConf
    from pyspark.java_gateway import launch_gateway

    conf = SparkConf(loadDefaults=False).set("spark.master", with_retries(master))
    options = [f"-Djava.io.tmpdir={temporary_folder}"] if tmpdir_for_jvm(temporary_folder) else []
    if is_local(master):
        options += _LOCAL_OPTIONS
        conf.setAll(
            [
                ("spark.driver.host", "127.0.0.1"),
                ("spark.driver.bindAddress", "127.0.0.1"),
                ("spark.ui.enabled", "false"),
            ]
        )
    # The JVM reads this variable before any other options, so the user's own win wherever they are set.
    variables = {"JAVA_TOOL_OPTIONS": f"{shlex.join(options)} {os.environ.get('JAVA_TOOL_OPTIONS', '')}"}
    try:
        return launch_gateway(conf, _PopenArguments(variables, stdout=output, stderr=output))
    except Exception as error:
        raise start_failure(output, error) from None


def start_failure(output: IO[bytes], error: Exception) -> RunError:
    output.seek(0)
    printed = f"{output.read().decode(errors='replace')}\n{error}".splitlines()
    causes = [
        line.strip()
        for line in printed
        if re.search(r"Error|ERROR|Exception|Could not", line) and not re.search(r"\tat |Picked up ", line)
    ]
    return RunError(redact(f"Spark did not start: {' '.join(list(dict.fromkeys(causes))[:3]) or error}"))


def shut_down(gateway: JavaGateway, context: Future[SparkContext]) -> None:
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
