"""Awkward environments, and sweeps that start their own JVM. Each test runs in a new process."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.compare import assert_same_results
from tests.engine.processes import alive, descendants, run, running, until
from tests.places import ROOT

DEMO = ROOT / "sweeps/demo.yaml"

# Two sweeps run at once, and one outlasts the other. It prints what each finds in its JVM.
TWO_THREADS = """
import json, sys, threading
from concurrent.futures import ThreadPoolExecutor
import psutil
import stmotif_spark as stm
from stmotif_spark.errors import UserError
from stmotif_spark.spark.runner import SparkRunner

file, folder, *later = sys.argv[1:]
both, first_ended = threading.Barrier(2, timeout=100), threading.Event()

def sweep(name, master=None):
    stm.sweep(file, output=f"{folder}/{name}", master=master)
    first_ended.set()

def share(runner, *arguments, share=SparkRunner.share):
    share(runner, *arguments)
    context = runner._context
    collectors = context._jvm.java.lang.management.ManagementFactory.getGarbageCollectorMXBeans()
    facts = {
        "pid": context._gateway.proc.pid,
        "tmpdir": context._jvm.System.getProperty("java.io.tmpdir"),
        "local": context._temp_dir,
        "collector": collectors[0].getName(),
    }
    sys.stdout.write(f"JVM {json.dumps(facts)}\\n")
    if not first_ended.is_set() and both.wait() == 0:
        assert first_ended.wait(100)
        try:
            sweep("refused", "local[99]")
        except UserError as error:
            print(error)

SparkRunner.share = share
with ThreadPoolExecutor(2) as pool:
    list(pool.map(sweep, ["one", "two"]))
assert not psutil.Process().children()
for name in later:
    sweep(name)
"""


def two_threads(tmp_path, *later, **environment):
    """What each sweep found in its JVM."""
    printed = run([sys.executable, "-c", TWO_THREADS, DEMO, tmp_path, *later], tmp_path / "log", **environment)
    assert "a sweep on another thread has the master local[" in printed
    assert "Traceback" not in printed
    return [json.loads(line[4:]) for line in printed.splitlines() if line.startswith("JVM ")]


def spark_defaults(folder, text):
    (folder / "spark-defaults.conf").write_text(text)
    return {"SPARK_CONF_DIR": str(folder)}


def test_two_threads_share_a_jvm_that_follows_the_users_settings(java, demo, tmp_path):
    (temporary := tmp_path / f"it's a {'long ' * 30}name").mkdir()
    settings = spark_defaults(tmp_path, "spark.driver.extraJavaOptions -XX:+UseG1GC")
    one, two = two_threads(tmp_path, TMPDIR=str(temporary), **settings)
    assert one == two
    assert one["collector"].startswith("G1")
    assert one["tmpdir"].startswith(str(temporary))
    assert one["local"].startswith(str(temporary))
    assert not list(temporary.iterdir())
    assert_same_results(demo, tmp_path / "one")
    assert_same_results(demo, tmp_path / "two")


@pytest.mark.campaign
def test_a_later_sweep_gets_a_new_jvm(java, demo, tmp_path, tmp_path_factory):
    temporary = tmp_path_factory.getbasetemp() / "a b"  # short enough for Unix sockets
    temporary.mkdir()
    one, _, later = two_threads(tmp_path, "later", TMPDIR=str(temporary))
    assert one["pid"] != later["pid"]
    assert later["collector"] == "Copy"  # the serial collector
    assert not list(temporary.iterdir())
    assert_same_results(demo, tmp_path / "later")


@pytest.mark.campaign
@pytest.mark.parametrize("place", ["variables", "file"])
def test_the_users_own_folders_and_collector_win(java, place, tmp_path):
    (tmp_path / "java").mkdir()
    options = f"-XX:+UseParallelGC -Djava.io.tmpdir={tmp_path}/java"
    settings = {"JAVA_TOOL_OPTIONS": options, "SPARK_LOCAL_DIRS": f"{tmp_path}/local"}
    if place == "file":
        text = f"spark.driver.defaultJavaOptions {options}\nspark.local.dir {tmp_path}/local"
        settings = spark_defaults(tmp_path, text)
    found, _ = two_threads(tmp_path, **settings)
    assert found["collector"].startswith("PS")
    assert found["tmpdir"] == f"{tmp_path}/java"
    assert found["local"].startswith(f"{tmp_path}/local")


@pytest.mark.campaign
def test_under_spark_submit(java, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = ["spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false", ROOT / "jobs/sweep.py"]
    command += [DEMO, "--output", tmp_path / "out", "--master"]
    printed = run([*command, "local[1]"], tmp_path / "log", status=2)
    assert "the master local[1] was asked for, but spark-submit has the master local[2]" in printed
    with running([*command, "local[2]"], tmp_path / "log", TMPDIR=str(temporary)) as process:
        until(lambda: list(temporary.glob("blockmgr-*")))
        assert process.wait() == 0
    assert not list(temporary.iterdir())


@pytest.mark.campaign
def test_a_full_cache_on_the_driver_and_executors(java, demo, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        run(["stmotif", "sweep", DEMO, "--output", tmp_path / "out"], tmp_path / "log", NUMBA_CACHE_DIR=str(disk))
        assert shutil.disk_usage(disk).free < 20_000
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert_same_results(demo, tmp_path / "out")


@pytest.mark.campaign
def test_a_killed_driver_leaves_no_data_in_the_output(cluster, tmp_path):
    np.save(tmp_path / "data.npy", values := np.random.default_rng(0).normal(size=(500, 5000)))
    (tmp_path / "s.yaml").write_text(
        "analysis: search\ninput: data.npy\ncopy_input: false\nqueries: {values: [1, 2, 3]}\ngrid: {neighbours: 5}"
    )
    with running(cluster.submit(tmp_path / "s.yaml"), tmp_path / "log") as submitter:
        staging = tmp_path / "results/_staging"
        until(lambda: len([file for file in staging.glob("*") if "draft" not in file.name]) > 1)
        (driver,) = descendants(submitter, "jobs/sweep.py")
        others = descendants(driver)
        driver.suspend()
        (shared,) = [file for file in staging.iterdir() if file.stat().st_size >= values.size]
        driver.kill()
        until(lambda: not shared.exists() and not any(map(alive, others)), 30)
