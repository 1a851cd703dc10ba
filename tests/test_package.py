"""The package as it is installed, and what its commands load."""

import subprocess
import sys
import zipfile

import pytest

from tests.compare import assert_same_results
from tests.engine.processes import run, unprivileged
from tests.places import ROOT


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["sweep", str(ROOT / "sweeps/demo.yaml"), "--dry-run", "--output", "new"], ["top"], ["tables"]],
)
def test_quick_commands_load_neither_spark_nor_numba(arguments, demo, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "stmotif_spark",
        *arguments,
        *[demo] * (arguments[0] in ("top", "tables")),
    ]
    loaded = {line.split("|")[-1].strip() for line in run(command, tmp_path / "log", cwd=tmp_path).splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"pyspark", "numba", "matplotlib", "scipy"}


def test_the_wheel_runs_read_only_with_nowhere_to_cache(demo, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert (site / "stmotif_spark/py.typed").exists()
    before = set(site.rglob("*"))
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    script = (
        f"import stmotif_spark as s; print(s.__file__, flush=True); s.sweep({str(ROOT / 'sweeps/demo.yaml')!r}, "
        "output='out').report()"
    )
    printed = run(
        [*unprivileged(), sys.executable, "-c", script],
        tmp_path / "log",
        cwd=tmp_path,
        PYTHONPATH=str(site),
        XDG_CACHE_HOME=str(site),
        HOME=str(site),
    )
    subprocess.run(["chmod", "-R", "u+w", site], check=True)
    assert printed.splitlines()[0] == str(site / "stmotif_spark/__init__.py")
    assert set(site.rglob("*")) == before
    assert_same_results(demo, tmp_path / "out")
