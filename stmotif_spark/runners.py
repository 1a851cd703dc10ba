"""Decides whether a sweep runs on Spark or in this process."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from stmotif_spark.engine.runner import Runner, ThreadRunner
from stmotif_spark.errors import UserError, counted
from stmotif_spark.spark.java import INSTALL_ADVICE, java_problem
from stmotif_spark.spark.jvm import has_jvm
from stmotif_spark.spark.runner import SparkRunner
from stmotif_spark.spark.session import check_callers_master
from stmotif_spark.threads import core_count

if TYPE_CHECKING:
    from stmotif_spark.spark.session import Spark

log = logging.getLogger(__name__)


def check_choice(spark: Spark | None, master: str | None) -> None:
    """Raise `UserError` if `master` conflicts with a session, even if there turns out to be nothing to compute."""
    if master is not None and not _is_none(master):
        check_callers_master(spark, master)
    elif master is not None and spark is not None:
        raise UserError("`master='none'` runs without Spark, and a session was given. Leave out one of them.")


def choose_runner(spark: Spark | None, master: str | None) -> Runner:
    """Spark, unless `master` is "none", or no master is named and Spark cannot start for lack of Java."""
    in_process = f"in this process, on {counted(core_count(), 'core')}"
    if master is not None and _is_none(master):
        log.info(f"Running {in_process}.")
        return ThreadRunner()
    if spark is None and not has_jvm() and (problem := java_problem()):
        if master is not None:
            raise UserError(f"{problem}. {INSTALL_ADVICE} Or run without Spark, with `--master none`.")
        log.warning("%s", f"{problem}, so the sweep runs {in_process}.")
        return ThreadRunner()
    return SparkRunner(spark, master)


def _is_none(master: str) -> bool:
    return master.strip().lower() == "none"
