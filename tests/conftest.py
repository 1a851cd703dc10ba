import hashlib
import os
import shutil
import signal
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import stmotif_spark as stm
from stmotif_spark.cli import main
from stmotif_spark.spark.java import java_problem
from tests.places import ROOT, SHARED

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ |= {"MPLBACKEND": "agg", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


def pytest_addoption(parser):
    parser.addoption("--campaign", action="store_true", help="run the long campaigns, not a quick sample")


def pytest_runtest_setup(item):
    if item.get_closest_marker("campaign") and not item.config.getoption("--campaign"):
        pytest.skip("part of a long campaign: make faults, or make chance")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data and expected results in ../shared")
    return SHARED


@pytest.fixture
def downloads(shared, tmp_path, monkeypatch):
    """A download cache that already holds the public files."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for file in (file for file in (shared / "data").rglob("*") if file.is_file()):
        target = tmp_path / "cache/stmotif-spark/downloads" / hashlib.sha256(file.read_bytes()).hexdigest()
        target.mkdir(parents=True)
        shutil.copy(file, target)


@pytest.fixture(scope="session")
def java():
    if problem := java_problem():
        pytest.skip(problem)


@pytest.fixture
def spark_if_available(request):
    """Gives `stmotif sweep` a session to use, where it would otherwise start one each time."""
    return None if java_problem() else request.getfixturevalue("spark")


@pytest.fixture(scope="session")
def spark(java):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    with builder.config("spark.ui.showConsoleProgress", "false").getOrCreate() as session:
        yield session


@pytest.fixture
def stmotif(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder. A sweep uses the `spark` fixture's session."""
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    stm.sweep(ROOT / "sweeps/demo.yaml", output=folder, master="none")
    return folder


@pytest.fixture(scope="session")
def paper(shared, spark, tmp_path_factory):
    """The paper's sweep under each rule set."""
    folders = {}
    for rules in ("stmotif", "paper"):
        file = tmp_path_factory.mktemp(rules) / "sweep.yaml"
        file.write_text((ROOT / "sweeps/paper.yaml").read_text().replace("rules: stmotif", f"rules: {rules}"))
        folders[rules] = file.parent / "out"
        stm.sweep(file, spark, input=shared / "data/t401.RData", output=folders[rules])
    return folders
