"""Several runs on one folder that has no lock: on an S3-compatible server, and on a disk without `flock`."""

import contextlib
import errno
import fcntl
import itertools
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from stmotif_spark.storage import Location
from stmotif_spark.store.lease import Lease
from tests.compare import assert_same_results, assert_same_tables, differing_rows, files_of, rows_in
from tests.engine.processes import OFFLINE, ObjectStore, run, running, until

TRUTH = pd.DataFrame({"motif": 0, "series": [0, 1], "time": 5, "length": 3})
SWEEP = """
input: data.npy
task_size: 2000
grid: {{alphabet: 4, word: {words}, block: [20x10, 10x20], sigma: [2, 3], kappa: 2}}
"""
WORDS = {"finished": [3], "one": [3, 4, 5, 6], "other": [3, 5, 6, 7], "union": [3, 4, 5, 6, 7]}
# The command, with leases that expire after three seconds.
STMOTIF = [
    sys.executable,
    "-c",
    "from stmotif_spark import cli; from stmotif_spark.store import lease; lease.LIFETIME = 3; cli.main()",
]


def pytest_generate_tests(metafunc):
    if "moment" in metafunc.fixturenames:
        metafunc.parametrize("moment", range(12 if metafunc.config.getoption("--campaign") else 2))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ObjectStore(tmp_path_factory.mktemp("server")) as server:
        yield server.start()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Sweep files that overlap, each of several steps, and the results of their union in one undisturbed run."""
    folder = tmp_path_factory.mktemp("inputs")
    np.save(folder / "data.npy", np.random.default_rng(0).normal(size=(100, 60)).cumsum(axis=0) % 7)
    TRUTH.to_csv(folder / "truth.csv", index=False)
    for name, words in WORDS.items():
        (folder / f"{name}.yaml").write_text(SWEEP.format(words=words))
    stm.sweep(folder / "union.yaml", output=folder / "undisturbed", master="none")
    return folder


@pytest.fixture
def on_server(server, inputs, tmp_path):
    """Commands on a new folder of the server, and a check that every configuration there is whole, once."""

    class Folder:
        uri = server.uri(tmp_path.name)

        def sweep(self, name, master="none"):
            return [*STMOTIF, "sweep", inputs / f"{name}.yaml", "--output", self.uri, "--master", master]

        def commits(self):
            return len([key for key in server.keys(f"{tmp_path.name}/configs/") if "empty" not in key])

        def assert_whole(self):
            shutil.rmtree(copy := tmp_path / "copy", ignore_errors=True)
            server.download(tmp_path.name, copy)
            ids = [name for (name,) in duckdb.sql(f"select config_id from {rows_in(copy, 'configs')}").fetchall()]
            for table in ("configs", "motifs", "best", "occurrences"):
                assert differing_rows(copy, inputs / "undisturbed", table, f"config_id in {ids}") == 0, table
            return len(ids)

        def finish(self):
            run(self.sweep("union"), tmp_path / "finish.log", **OFFLINE)
            assert self.assert_whole() == 20
            assert_same_results(tmp_path / "copy", inputs / "undisturbed")

    return Folder()


def test_two_runs_a_rerun_and_a_score_at_once(moment, on_server, inputs, tmp_path, request):
    run(on_server.sweep("finished"), tmp_path / "first.log", **OFFLINE)
    master = "none"
    if moment % 4 == 3:
        request.getfixturevalue("java")
        master = "local[2]"
    commands = {
        "one": on_server.sweep("one", master),
        "other": on_server.sweep("other"),
        "rerun": on_server.sweep("finished"),
        "score": [*STMOTIF, "score", on_server.uri, "--truth", inputs / "truth.csv"],
    }
    # At moment 0 all four start together. At the others, each starts up to two seconds after the one before.
    delays = np.random.default_rng(moment).uniform(0, 2, 4) ** 2 / 2 * (moment > 0)
    with contextlib.ExitStack() as stack:
        processes = {}
        for (name, command), delay in zip(commands.items(), delays, strict=True):
            processes[name] = stack.enter_context(running(command, tmp_path / f"{name}.log", **OFFLINE))
            if name == "one" and master != "none":
                until(lambda: on_server.commits() > 1)
            time.sleep(delay)
        statuses = {name: process.wait() for name, process in processes.items()}
    logs = {name: (tmp_path / f"{name}.log").read_text() for name in commands}
    assert (statuses["rerun"], statuses["score"]) == (0, 0), logs
    assert sorted((statuses["one"], statuses["other"])) in ([0, 0], [0, 2]), logs
    assert all("another run is writing" in logs[name] for name, status in statuses.items() if status)
    assert on_server.assert_whole() == (16 if any(statuses.values()) else 20)
    on_server.finish()


def test_two_runs_that_both_create_the_folder(on_server, tmp_path):
    with (
        running(on_server.sweep("one"), tmp_path / "one.log", **OFFLINE) as one,
        running(on_server.sweep("other"), tmp_path / "other.log", **OFFLINE) as other,
    ):
        assert sorted((one.wait(), other.wait())) in ([0, 0], [0, 2])
    assert on_server.assert_whole() >= 16
    on_server.finish()


def test_a_stalled_run_is_taken_over_and_commits_nothing_more(moment, on_server, tmp_path):
    with running(on_server.sweep("union"), tmp_path / "stalled.log", **OFFLINE) as stalled:
        until(on_server.commits)
        time.sleep(np.random.default_rng(moment).uniform(0, 0.5))
        stalled.send_signal(signal.SIGSTOP)
        with running(on_server.sweep("union"), tmp_path / "second.log", **OFFLINE) as second:
            before = on_server.commits()
            until(lambda: on_server.commits() > before + 1 or (moment % 2 and second.poll() is not None))
            stalled.send_signal(signal.SIGCONT)
            assert (stalled.wait(), second.wait()) == (1, 0), (tmp_path / "stalled.log").read_text()
    assert "another has taken over" in (tmp_path / "stalled.log").read_text()
    assert on_server.assert_whole() == 20
    on_server.finish()


@pytest.fixture
def no_flock(monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr("stmotif_spark.store.lease.LIFETIME", 1.5)


@contextlib.contextmanager
def paused_before_its_record(run_sweep, monkeypatch):
    """Runs a sweep on a thread, up to the moment between its last check of the lease and the move of its record."""
    move, paused, resume, errors = Location.move, threading.Event(), threading.Event(), []

    def pausing(source, target):
        if "/configs/" in target.path and not paused.is_set():
            paused.set()
            resume.wait()
        move(source, target)

    def work():
        try:
            run_sweep()
        except stm.RunError as error:
            errors.append(str(error))

    monkeypatch.setattr(Location, "move", pausing)
    (thread := threading.Thread(target=work)).start()
    try:
        assert paused.wait(60)
        yield errors
    finally:
        resume.set()
        thread.join()


def test_a_rerun_a_score_and_a_second_writer_leave_a_commit_in_flight_alone(sweep, no_flock, monkeypatch):
    sweep(grid={"word": 2})
    with paused_before_its_record(sweep, monkeypatch) as errors:
        in_flight = files_of(Path("out"), "*.parquet") | files_of(Path("out/_staging"))
        sweep(grid={"word": 2}).score(TRUTH)
        with pytest.raises(stm.UserError, match="another run is writing"):
            sweep(grid={"word": 4})
        assert in_flight.items() < files_of(Path("out")).items()
    assert errors == []
    assert_same_tables(sweep(), sweep("fresh"))


def test_a_run_that_stalls_just_after_checking_its_lease_cannot_commit(sweep, no_flock, monkeypatch):
    sweep(grid={"word": 2})
    with monkeypatch.context() as patch:
        patch.setattr("stmotif_spark.store.lease._keep_renewing", lambda lease, released: None)
        with paused_before_its_record(sweep, monkeypatch) as errors:
            sweep()
    assert "another has taken over" in errors[0]
    assert_same_tables(stm.open("out"), sweep("fresh"))


def test_a_run_that_stalls_with_no_rival_carries_on(sweep, no_flock, monkeypatch):
    sweep(grid={"word": 2})
    monkeypatch.setattr("stmotif_spark.store.lease._keep_renewing", lambda lease, released: None)
    with paused_before_its_record(sweep, monkeypatch) as errors:
        time.sleep(1.6)
    assert errors == []
    assert_same_tables(stm.open("out"), sweep("fresh"))


def test_a_run_that_stalls_while_renewing_its_lease_stops(sweep, no_flock, monkeypatch):
    """A rival could come and go during the stall, and the late renewal would hide that."""
    sweep(grid={"word": 2})
    write, calls = Lease.write, itertools.count()

    def stalling(lease):
        time.sleep(0.8 if next(calls) == 1 else 0)
        write(lease)

    with monkeypatch.context() as patch:
        patch.setattr(Lease, "write", stalling)
        with pytest.raises(stm.RunError, match="this run stalled"):
            sweep()
    assert len(stm.open("out").configs) == 2
    assert_same_tables(sweep(), sweep("fresh"))


def test_a_lease_that_is_dated_in_the_future_expires_too(sweep, no_flock):
    sweep(grid={"word": 2})
    (lease := Path("out/_stmotif/lease-0123456789abcdef")).touch()
    os.utime(lease, (time.time() + 86_400,) * 2)
    started = time.monotonic()
    assert len(sweep().configs) == 4
    assert 1.5 < time.monotonic() - started < 30
    assert not lease.exists()


def test_a_dead_runs_lease_is_waited_for(sweep, no_flock):
    sweep(grid={"word": 2})
    (lease := Path("out/_stmotif/lease-0123456789abcdef")).touch()
    written = os.path.getmtime(lease)  # noqa: PTH204
    assert len(sweep().configs) == 4
    assert time.time() - written > 1.5
    assert not list(Path("out/_stmotif").glob("lease-*"))
