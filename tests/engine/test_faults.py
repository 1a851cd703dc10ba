"""Each fault is shown to have happened, and the results are then compared with an undisturbed run's."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import numpy as np
import psutil
import pytest

import stmotif_spark as stm
from tests.compare import assert_same_results, differing_rows, rows_in
from tests.engine.processes import alive, descendants, run, running, until

SWEEP = """
input: data.npy
task_size: 25000
grid: {alphabet: 4, word: [3, 4, 5, 6], block: [20x10, 10x20], sigma: [2, 3, 4], kappa: [1, 2]}
"""


def pytest_generate_tests(metafunc):
    if "moment" in metafunc.fixturenames:
        metafunc.parametrize("moment", range(20 if metafunc.config.getoption("--campaign") else 1))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """A sweep of three steps, each with shuffles."""
    folder = tmp_path_factory.mktemp("faults")
    np.save(folder / "data.npy", np.random.default_rng(0).normal(size=(200, 500)).cumsum(axis=0) % 7)
    (folder / "sweep.yaml").write_text(SWEEP)
    return folder / "sweep.yaml"


@pytest.fixture(scope="module")
def undisturbed(file):
    stm.sweep(file, output=file.parent / "undisturbed", master="none")
    return file.parent / "undisturbed"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def resume(file, spark, undisturbed):
    """Checks that what is listed is whole, then finishes the sweep and compares. Returns how many were listed."""

    def run(out):
        listed = []
        if (out / "configs/empty.parquet").exists():
            listed = [name for (name,) in duckdb.sql(f"select config_id from {rows_in(out, 'configs')}").fetchall()]
        for table in ("configs", "motifs", "best", "occurrences") if listed else ():
            assert differing_rows(out, undisturbed, table, f"config_id in {listed}") == 0
        stm.sweep(file, spark, output=out)
        assert_same_results(out, undisturbed)
        assert not (out / "_staging").exists()
        return len(listed)

    return run


def commits(out):
    return len([file for file in (out / "configs").glob("*.parquet") if file.name != "empty.parquet"])


def writing(process):
    """A Python worker below this process that has a staging file open."""
    for worker in descendants(process, ".daemon"):
        with contextlib.suppress(psutil.Error):
            if any("_staging" in file.path for file in worker.open_files()):
                return worker
    return None


def frozen_mid_file(*parents):
    while True:
        worker = until(lambda: next(filter(None, map(writing, parents)), None))
        worker.suspend()
        if any("_staging" in file.path for file in worker.open_files()):
            return worker
        worker.resume()


def event_log(folder):
    folder.mkdir()
    return ["spark.eventLog.enabled=true", f"spark.eventLog.dir={folder}", "spark.eventLog.compress=false"]


def task_ends(folder):
    events = (json.loads(line) for file in folder.rglob("events*") for line in file.read_text().splitlines())
    return [event for event in events if event["Event"] == "SparkListenerTaskEnd"]


@pytest.mark.campaign
def test_an_executor_killed_mid_stage(cluster, file, out, tmp_path, resume):
    with running(
        cluster.submit(file, "--output", out, settings=event_log(tmp_path / "events")), tmp_path / "log"
    ) as driver:
        worker = frozen_mid_file(*cluster.workers)
        next(parent for parent in worker.parents() if parent.name() == "java").kill()
        worker.kill()
        assert driver.wait() == 0
    assert "ExecutorLostFailure" in {end["Task End Reason"]["Reason"] for end in task_ends(tmp_path / "events")}
    assert resume(out) == 48


@pytest.mark.campaign
def test_speculative_duplicates(cluster, file, out, tmp_path, resume):
    eager = ["=true", ".quantile=0.5", ".multiplier=1.5", ".efficiency.enabled=false"]
    settings = [*event_log(tmp_path / "events"), *(f"spark.speculation{setting}" for setting in eager)]
    with running(cluster.submit(file, "--output", out, settings=settings), tmp_path / "log") as driver:
        worker, before = frozen_mid_file(*cluster.workers), commits(out)
        until(lambda: commits(out) > before)  # only a second attempt can have finished that step
        with contextlib.suppress(psutil.Error):
            worker.resume()
        assert driver.wait() == 0
    assert any(
        end["Task Info"]["Speculative"] and end["Task End Reason"]["Reason"] == "Success"
        for end in task_ends(tmp_path / "events")
    )
    assert resume(out) == 48


def test_a_python_worker_killed(file, out, tmp_path, resume):
    options = " ".join(f"--conf {setting}" for setting in event_log(tmp_path / "events"))
    with running(
        ["stmotif", "sweep", file, "--output", out], tmp_path / "log", PYSPARK_SUBMIT_ARGS=f"{options} pyspark-shell"
    ) as driver:
        frozen_mid_file(driver).kill()
        assert driver.wait() == 0
    assert any("crashed" in end["Task End Reason"].get("Description", "") for end in task_ends(tmp_path / "events"))
    assert resume(out) == 48


@pytest.mark.parametrize("master", ["local[2]", "none"])
def test_the_driver_killed(moment, master, file, out, tmp_path, resume):
    with running(["stmotif", "sweep", file, "--output", out, "--master", master], tmp_path / "log") as driver:
        step = (moment + 1) % 3
        until(lambda: commits(out) >= step and (out / "_stmotif").exists())
        delay = time.monotonic() + np.random.default_rng(moment).uniform(
            0, 0.2 if master == "none" else 1 if step else 7
        )
        until(lambda: time.monotonic() > delay or commits(out) >= 3)
        orphans = descendants(driver)
        driver.kill()
        assert driver.wait() == -signal.SIGKILL
    assert resume(out) >= 18 * step
    until(lambda: not any(map(alive, orphans)), 30)


def test_the_driver_killed_between_a_steps_files_and_its_record(file, out, tmp_path, resume):
    dying = f"""
import os
from stmotif_spark import cli, storage
move = storage.Location.move
def move_or_die(self, target):
    if "/configs/" in target.path and len(os.listdir({str(out / "configs")!r})) == 2:
        os._exit(9)
    move(self, target)
storage.Location.move = move_or_die
cli.main()
"""
    run([sys.executable, "-c", dying, "sweep", file, "--output", out], tmp_path / "log", status=9)
    assert duckdb.sql(f"select count(distinct config_id) from {rows_in(out, 'motifs')}").fetchall() == [(36,)]
    assert resume(out) == 18


def test_the_driver_killed_after_its_last_commit(file, out, tmp_path, resume):
    dying = "import os; from stmotif_spark import cli; from stmotif_spark.store.writer import Writer; "
    dying += "Writer.delete_unfinished = lambda self: os._exit(9); cli.main()"
    run([sys.executable, "-c", dying, "sweep", file, "--output", out, "--master", "none"], tmp_path / "log", status=9)
    assert any((out / "_staging").iterdir())
    assert resume(out) == 48


def test_two_runs_at_once_and_ctrl_c(file, out, tmp_path, resume):
    command = ["stmotif", "sweep", file, "--output", out]
    with running(command, tmp_path / "log") as driver:
        until(lambda: commits(out))
        worker = frozen_mid_file(driver)
        assert "another run is writing" in run(command, tmp_path / "second", status=2)
        worker.resume()
        spark_processes = descendants(driver)
        driver.send_signal(signal.SIGINT)
        assert driver.wait(15) == 130
    assert not alive(spark_processes[0])  # the JVM
    until(lambda: not any(map(alive, spark_processes)), 10)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert 18 <= resume(out) < 48


def test_a_full_disk(file, out, tmp_path, resume):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        with running(["stmotif", "sweep", file, "--output", disk / "out"], tmp_path / "log") as driver:
            until(lambda: commits(disk / "out"))
            with (disk / "filler").open("wb") as filler:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - 100_000)
            assert driver.wait() == 1
        shutil.copytree(disk / "out", out)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    printed = (tmp_path / "log").read_text()
    assert "error: configuration c" in printed
    assert "No space left on device" in printed
    assert "Traceback" not in printed
    assert resume(out) == 18


@pytest.mark.parametrize(
    ("script", "found"), [(None, "there is none"), ("echo 'java version \"1.8.0_1\"' >&2", "is Java 8")]
)
def test_missing_or_old_java(script, found, file, out, undisturbed, tmp_path):
    if script:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/java").chmod(0o755)
    command, no_java = ["stmotif", "sweep", file, "--output", out], {"JAVA_HOME": str(tmp_path)}
    printed = run([*command, "--master", "local[2]"], tmp_path / "log", status=2, **no_java)
    assert all(text in printed for text in ("Spark needs Java 17 or newer", found, "--master none"))
    (line,) = [line for line in run(command, tmp_path / "log", **no_java).splitlines() if "in this process" in line]
    assert found in line
    assert_same_results(out, undisturbed)
    assert "all were there already" in run([*command, "--master", "local[2]"], tmp_path / "log", **no_java)


def test_ctrl_c_ends_a_long_kernel_in_this_process(tmp_path):
    np.save(tmp_path / "long.npy", np.random.default_rng(0).normal(size=2_000_000))
    (tmp_path / "s.yaml").write_text("analysis: sets\ninput: long.npy\ngrid: {method: stomp, window: 100}")
    stm.matrix_profile(np.arange(9000) % 7, 100)  # so that the kernels are compiled
    with running(["stmotif", "sweep", tmp_path / "s.yaml", "--master", "none"], tmp_path / "log") as driver:
        until(lambda: driver.cpu_times().user > 5)
        driver.send_signal(signal.SIGINT)
        assert driver.wait(10) == 130
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert not list(tmp_path.glob("results/_stmotif/lease-*"))
