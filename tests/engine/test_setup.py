"""Masters, versions and threads, where no new JVM is needed. The others are in test_setup_faults.py."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspark
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import stmotif_spark as stm
from stmotif_spark.engine import runner as thread_runner
from stmotif_spark.errors import UserError
from stmotif_spark.spark import jvm
from stmotif_spark.spark.array_file import array_file
from stmotif_spark.spark.masters import check_master
from stmotif_spark.spark.runner import SparkRunner
from stmotif_spark.storage import Location
from stmotif_spark.threads import core_count
from tests.compare import assert_same_results

VALUES = np.random.default_rng(0).normal(size=(47, 23)).cumsum(axis=0)
SWEEP = {"task_size": 400, "grid": {"alphabet": 3, "word": 3, "block": "9x4", "sigma": 2, "kappa": 2}}


@pytest.mark.parametrize("is_given", [True, False], ids=["given", "active"])
def test_another_master_than_the_sessions_is_refused(spark, is_given, tmp_path):
    session = spark if is_given else None
    with pytest.raises(UserError, match=r"master local\[7\] was asked for, but .* has the master local\[2\]"):
        stm.sweep(SWEEP, session, input=VALUES, output=tmp_path, master="local[7]")
    assert len(stm.sweep(SWEEP, session, input=VALUES, output=tmp_path, master="local[2]").configs) == 1
    with pytest.raises(UserError, match=r"master local\[7\] was asked for"):  # now there is nothing to compute
        stm.sweep(SWEEP, session, input=VALUES, output=tmp_path, master="local[7]")


def test_master_none_ignores_an_active_session(spark, tmp_path, monkeypatch):
    monkeypatch.delattr("stmotif_spark.runners.SparkRunner")
    assert len(stm.sweep(SWEEP, input=VALUES, output=tmp_path, master="none").configs) == 1


@pytest.mark.parametrize(
    ("asked", "actual"), [("local", "local[1]"), ("local[2]", "local[2,3]"), ("local[*]", f"local[{core_count()}]")]
)
def test_a_local_master_has_several_spellings(asked, actual):
    check_master(asked, actual, "the session", "")


@pytest.mark.parametrize("master", [None, "none"], ids=["a given session", "no Spark"])
def test_two_threads(master, request, tmp_path, monkeypatch):
    spark = None if master else request.getfixturevalue("spark")
    runner, both = thread_runner.ThreadRunner if master else SparkRunner, threading.Barrier(2, timeout=60)
    if spark:
        monkeypatch.setattr(spark.sparkContext, "pythonExec", "the caller's own")

    def sweep(sign, name):
        stm.sweep(SWEEP, spark, input=sign * VALUES, output=tmp_path / f"{name}{sign}", master=master)

    def run_together(*arguments, run=runner.run):
        both.wait()
        return run(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(runner, "run", run_together)
        list(pool.map(sweep, (1, -1), ["together"] * 2))
    for sign in (1, -1):
        sweep(sign, "alone")
        assert_same_results(tmp_path / f"together{sign}", tmp_path / f"alone{sign}")
    assert not spark or spark.sparkContext.pythonExec == "the caller's own"


def test_overlapping_runs_restore_the_threads_of_linear_algebra():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), thread_runner._BLAS_LIMIT.at(1), thread_runner._BLAS_LIMIT.at(1)
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() <= {1}
        assert blas_threads() == before


@pytest.mark.parametrize(
    ("version", "message"),
    [(None, "has no bin/spark-submit"), ("3.5.1-vendor-0", f"3.5.1-vendor-0, but .* pyspark {pyspark.__version__}")],
)
def test_an_unusable_spark_home_is_named(java, version, message, tmp_path, monkeypatch):
    for name in ("bin/spark-submit", f"jars/spark-core_2.12-{version}.jar") if version else ():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    for name in ("_active_spark_context", "_gateway"):  # another test's session may be running
        monkeypatch.setattr(pyspark.SparkContext, name, None)
    with pytest.raises(UserError, match=f"SPARK_HOME .*{message}"):
        stm.sweep(SWEEP, input=VALUES, output=tmp_path / "out")


def test_another_patch_release_of_spark_is_accepted():
    jvm.check_version(".".join([*pyspark.__version__.split(".")[:2], "99"]), "SPARK_HOME")


def test_shared_arrays_keep_their_type_and_shape(tmp_path):
    arrays = {
        "empty": np.zeros((0, 3)),
        "letters": np.arange(15, dtype=np.int8).reshape(3, 5),
        "transposed": VALUES.T,
        "no times": np.zeros((3, 0), np.float32),
    }
    with array_file(Location(str(tmp_path / "file")), arrays) as shared:
        for name, array in arrays.items():
            np.testing.assert_array_equal(loaded := shared.load(name), array, strict=True)
            assert (loaded.flags.c_contiguous, loaded.flags.aligned, loaded.flags.writeable) == (True, True, False)
    assert not list(tmp_path.iterdir())
