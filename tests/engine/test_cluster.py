"""A real master and two workers, and a real S3-compatible server."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from tests.compare import assert_same_results, files_of
from tests.engine.processes import COMPOSE, OFFLINE, ObjectStore, run
from tests.places import ROOT

DEMO = ROOT / "sweeps/demo.yaml"


def test_the_compose_files_own_commands(cluster, demo, tmp_path):
    printed = run(cluster.command("demo"), tmp_path / "log")
    assert "24 computed" in printed
    assert "Registered app" in (cluster.folder / "master.log").read_text()
    assert "REST" not in (cluster.folder / "master.log").read_text()
    assert_same_results(demo, cluster.folder / "demo")


def test_the_compose_file_is_valid_and_local():
    assert all(port.startswith("127.0.0.1:") for service in COMPOSE.values() for port in service.get("ports", ()))
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    config = json.loads(subprocess.check_output(["docker-compose", "config", "--format", "json"], cwd=ROOT))
    assert config["services"]["worker"]["deploy"]["replicas"] == 2


def test_the_papers_sweep_equals_local_mode(cluster, paper, shared, tmp_path):
    arguments = (ROOT / "sweeps/paper.yaml", "--input", shared / "data/t401.RData", "--output", tmp_path / "out")
    run(cluster.submit(*arguments), tmp_path / "log")
    assert_same_results(paper["stmotif"], tmp_path / "out")


CALLERS_SESSION = """
import pathlib, sys
import numpy as np
from pyspark.sql import SparkSession
import stmotif_spark as stm
from stmotif_spark.spark.runner import SparkRunner
from tests.engine.processes import until

cluster, *outputs = sys.argv[1:]
values = np.random.default_rng(0).normal(size=(500, 5000))
sweep = {"analysis": "search", "queries": {"values": [1, 2, 3]}, "grid": {"neighbours": 5}, "copy_input": False}

def copies():
    files = pathlib.Path(cluster).glob("work-*/app-*/**/*")
    return [file for file in files if file.suffix == ".npy" or file.name == "arrays"]

def run_and_count(*arguments, run=SparkRunner.run):
    result = run(*arguments)
    print("copies on executors:", len(copies()), "in", len({file.parent.parent for file in copies()}))
    return result

SparkRunner.run = run_and_count
with SparkSession.builder.getOrCreate() as spark:
    for output in outputs:
        found = stm.sweep(sweep, spark, input=values, output=output).matches
        assert found.equals(stm.search(values, sweep["queries"], neighbours=5).matches)
        until(lambda: not copies(), 30)
"""


def test_a_callers_session_keeps_no_shared_arrays(cluster, tmp_path):
    """Executors map a file on a shared disk where it is, and each makes one copy of a file on an object store."""
    (tmp_path / "script.py").write_text(CALLERS_SESSION)
    with ObjectStore(tmp_path) as server:
        arguments = (cluster.folder, tmp_path / "out", server.start().uri("out"))
        command = cluster.submit(*arguments, settings=["spark.app.name=theirs"], script=tmp_path / "script.py")
        printed = run(command, tmp_path / "log", PYTHONPATH=str(ROOT), **OFFLINE)
        assert not server.keys("out/_staging")
    counts = re.findall(r"copies on executors: (\d+) in (\d+)", printed)
    assert counts[0] == ("0", "0")
    assert counts[-1] in [("1", "1"), ("2", "2")]
    assert sum(map(len, files_of(tmp_path / "out").values())) < 1_000_000
    assert "Registered app theirs" in (cluster.folder / "master.log").read_text()


def test_an_executor_with_other_code_fails_the_run(cluster, tmp_path):
    other = shutil.copytree(ROOT / "stmotif_spark", tmp_path / "other/stmotif_spark")
    (other / "arrays.py").write_text((other / "arrays.py").read_text() + "# changed\n")
    command = cluster.submit(
        DEMO, "--output", tmp_path / "out", settings=[f"spark.executorEnv.PYTHONPATH={other.parent}"]
    )
    printed = run(command, tmp_path / "log", status=1, cwd=tmp_path)
    assert "error: an executor's Python" in printed
    assert "Install the same package on every machine" in printed


def test_an_executor_that_cannot_see_the_output_fails_the_run(cluster, tmp_path):
    # Each process has its own /proc/self/cwd, as each machine has its own disk.
    printed = run(
        cluster.submit(DEMO, "--output", "file:///proc/self/cwd/out"), tmp_path / "log", status=1, cwd=tmp_path
    )
    assert "error: an executor cannot see the output folder" in printed
    assert not list(cluster.folder.glob("work-*/**/out"))


def test_an_object_store(java, demo, tmp_path):
    def stmotif(*arguments, status=0):
        return run(["stmotif", *arguments], tmp_path / "log", status, **OFFLINE)

    with ObjectStore(tmp_path) as server:
        uri, secret = server.start().uri, server.secret
        server.client.upload_file(ROOT / "sweeps/demo/data.npy", "bucket", "data.npy")
        sweep = DEMO.read_text().replace("demo/data.npy", uri("data.npy")).replace("../results/demo", uri("out"))
        (tmp_path / "s.yaml").write_text(sweep)
        (tmp_path / "uncopied.yaml").write_text(f"{sweep}\ncopy_input: false")
        printed = [stmotif("sweep", tmp_path / "s.yaml") for _ in range(2)]
        printed += [stmotif(command, uri("out")) for command in ("top", "report")]
        printed += [stmotif("sweep", tmp_path / "uncopied.yaml"), stmotif("report", uri("out"))]
        printed += [stmotif("top", uri("absent"), status=2), stmotif("inspect", uri("absent.npy"), status=2)]
        server.download("out", tmp_path / "out")
        # With credentials in the environment, the starter sweep and the "Next" lines work as they are printed.
        stmotif("inspect", uri("data.npy"), "--sweep", tmp_path / "starter.yaml")
        assert uri("data.npy").replace(f"someone:{secret}@", "") in (tmp_path / "starter.yaml").read_text()
        credentials = {"AWS_ACCESS_KEY_ID": "someone", "AWS_SECRET_ACCESS_KEY": secret}
        run(["stmotif", "sweep", tmp_path / "starter.yaml", "--dry-run"], tmp_path / "log", **OFFLINE, **credentials)
        (next_line,) = [line for line in printed[0].splitlines() if line.startswith("  stmotif top")]
        assert f"endpoint_override=127.0.0.1:{server.port}" in next_line
        run(shlex.split(next_line), tmp_path / "log", **OFFLINE, **credentials)
    assert "all were there already" in printed[1]
    assert "no copy of the data" in printed[5]
    assert not any(secret in text for text in printed)
    assert not any(secret.encode() in content for content in files_of(tmp_path / "out").values())
    assert not (tmp_path / "out/_staging").exists()
    assert_same_results(demo, tmp_path / "out")
