"""Sweeps on local Spark: agreement, resuming, extending and refusing."""

import fcntl
import functools
import hashlib
import http.server
import shutil
import threading

import duckdb
import numpy as np
import pandas as pd
import psutil
import pytest

import stmotif_spark as stm
from stmotif_spark.analyses.motifs.stages import LOCAL_BUNDLES
from tests.compare import assert_like_reference, assert_same_results, files_of, rows_in

VALUES = np.round(np.random.default_rng(0).normal(size=(47, 23)).cumsum(axis=0))
VALUES[np.random.default_rng(1).random(VALUES.shape) < 0.03] = np.nan
GRID = {"alphabet": 3, "word": [2, 3], "block": "9x4", "sigma": [2, 3, 99], "kappa": 2}


@pytest.fixture
def sweep(spark, tmp_path):
    def run(name="out", values=VALUES, grid=GRID, **options):
        return stm.sweep({"grid": grid, **options}, spark, input=values, output=tmp_path / name)

    return run


@pytest.mark.parametrize(
    "values",
    [VALUES, VALUES[:, :1], np.ones((12, 9)), VALUES[:3, :2]],
    ids=["ragged", "one series", "constant", "tiny"],
)
@pytest.mark.parametrize("task_size", [400, 10**6])
def test_spark_agrees_with_the_reference(sweep, values, task_size):
    results = sweep(
        values=values, grid=GRID | {"word": 3, "kappa": 1, "rules": ["paper", "stmotif"]}, task_size=task_size
    )
    assert len(results.configs) == 6
    for row in results.configs.to_dict("records"):
        tables = [results.table(name, config_id=row["config_id"]) for name in ("motifs", "occurrences")]
        assert_like_reference(*tables, values, **{key: row[key] for key in (*GRID, "rules")})
        assert [row["groups"], row["occurrences"]] == list(map(len, tables))


def test_one_configuration_is_spread_over_the_cores(sweep, tmp_path):
    sweep(grid=GRID | {"word": 3, "sigma": 2})
    assert len(list((tmp_path / "out/occurrences").glob("*-*.parquet"))) == 2  # a task writes a file


def test_ranking_waits_for_a_word_that_other_tasks_measure(sweep):
    values = np.ones((6 * (LOCAL_BUNDLES + 4), 12))  # six times give one group, which is one bundle
    values[np.arange(len(values)) // 3 % 2 == 1] = np.nan
    values[0, ::2] = 2
    grid = {"alphabet": 2, "word": 2, "block": "3x12", "kappa": 1, "breakpoints": "floor"}
    results = sweep(values=values, grid=grid | {"sigma": [2, 20]}, task_size=24)
    for sigma in (2, 20):
        tables = (results.table(name, sigma=sigma) for name in ("motifs", "occurrences"))
        assert_like_reference(*tables, values, sigma=sigma, **grid)


def test_workers_are_reused(sweep, spark):
    """A new one takes a second to load the kernels."""
    sweep("first", task_size=200)
    jvm = psutil.Process(spark.sparkContext._gateway.proc.pid)
    before = {worker.pid for worker in jvm.children(recursive=True)}
    sweep(task_size=200)
    assert len(before) >= 3
    assert before <= {worker.pid for worker in jvm.children(recursive=True)}


def test_large_arrays_go_as_files(sweep, spark, tmp_path, monkeypatch):
    """The file is written in several pieces, and is neither kept nor mapped afterwards."""
    from pathlib import Path

    from pyspark import SparkFiles

    sweep("broadcast")
    monkeypatch.setattr("stmotif_spark.spark.runner.DERIVED_BYTES", 10)
    monkeypatch.setattr("stmotif_spark.spark.array_file.CHUNK", 100)
    sweep("mapped")
    assert_same_results(tmp_path / "broadcast", tmp_path / "mapped")
    folder = SparkFiles.getRootDirectory()
    assert not list(Path(folder).glob("stmotif-*"))
    workers = psutil.Process(spark.sparkContext._gateway.proc.pid).children(recursive=True)
    assert not [mapped.path for worker in workers for mapped in worker.memory_maps() if folder in mapped.path]


def test_plain_readers_agree_on_an_extended_folder(sweep, spark, tmp_path):
    sweep()
    sweep(grid=GRID | {"finder": "projection", "paa": 2}, surrogates=3)
    kinds = {"VARCHAR": ("string", "O"), "INTEGER": ("int", "if"), "BIGINT": ("bigint", "i"), "DOUBLE": ("double", "f")}
    kinds["BOOLEAN"] = ("boolean", "bO")  # pandas holds booleans with nulls as objects
    for table in ("configs", "motifs", "best", "occurrences", "series", "times"):
        ducks, path = duckdb.sql(f"select * from {rows_in(tmp_path / 'out', table)}"), tmp_path / "out" / table
        sparks, pandas = spark.read.parquet(str(path)), pd.read_parquet(path)
        assert sparks.dtypes == [
            (name, kinds[str(kind)][0]) for name, kind in zip(ducks.columns, ducks.types, strict=True)
        ]
        assert all(
            dtype.kind in kinds[str(kind)][1] and dtype != "category"
            for dtype, kind in zip(pandas.dtypes, ducks.types, strict=True)
        )
        rows = sorted(ducks.fetchall())
        assert rows == sorted(map(tuple, sparks.collect()))
        assert rows == sorted(pandas.astype(object).where(pandas.notna(), None).itertuples(index=False, name=None))


def test_widening_adds_and_reordering_reruns_nothing(sweep, tmp_path, monkeypatch):
    sweep("whole")
    sweep(grid=GRID | {"word": 3, "sigma": 3})
    first = files_of(tmp_path / "out")
    sweep()
    del first[tmp_path / "out/_stmotif/latest.json"]
    assert first.items() <= (second := files_of(tmp_path / "out")).items()
    assert_same_results(tmp_path / "whole", tmp_path / "out")
    monkeypatch.delattr("stmotif_spark.runners.SparkRunner")
    sweep(values=VALUES.astype(np.float32), grid=[GRID | {"word": [3, 2], "rules": "paper"}, GRID], occurrences=2)
    assert files_of(tmp_path / "out") == second


def test_asking_for_more_occurrences_adds_just_those(sweep, tmp_path):
    assert sweep(occurrences="none").occurrences.empty
    for most in (1, 3, "all"):
        sweep(f"fresh-{most}", occurrences=most)
        sweep(occurrences=most, task_size=600)
        assert_same_results(tmp_path / f"fresh-{most}", tmp_path / "out")


def test_other_data_or_another_analysis_is_refused(sweep, tmp_path):
    sweep()
    before = files_of(tmp_path / "out")
    for changed in (VALUES + np.eye(47, 23), pd.DataFrame(VALUES).add_prefix("s")):
        with pytest.raises(stm.UserError, match=r"different data.*Choose another folder"):
            sweep(values=changed)
    with pytest.raises(stm.UserError, match="holds results of `analysis: motifs`"):
        sweep(analysis="regions", grid={"scales": 2})
    assert files_of(tmp_path / "out") == before


def test_files_of_others_are_never_touched(sweep, tmp_path):
    (tmp_path / "taken/motifs").mkdir(parents=True)
    (tmp_path / "taken/motifs/empty.parquet").write_text("mine")
    with pytest.raises(stm.UserError, match="files that no sweep wrote"):
        sweep("taken")
    sweep("other")
    sweep(grid=GRID | {"word": 2})
    (tmp_path / "out/_staging").mkdir()
    others = [tmp_path / "out" / name for name in ("motifs/notes.txt", "_staging/keep", "report.html")]
    for file in others:
        file.write_text("mine")
    copied = shutil.copy(min((tmp_path / "other/motifs").glob("*-*.parquet")), tmp_path / "out/motifs")
    with pytest.raises(stm.UserError, match="is not a report"):
        sweep().report()
    assert [file.read_text() for file in (*others, tmp_path / "taken/motifs/empty.parquet")] == ["mine"] * 4
    assert (tmp_path / copied).exists()


def test_a_locked_folder_is_refused(sweep, tmp_path):
    sweep()
    with (tmp_path / "out/_stmotif/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(stm.UserError, match="another run is writing"):
            sweep(grid=GRID | {"word": 4})
        assert len(sweep().configs) == 6  # with nothing to add, a run needs no lock


def test_a_run_that_cannot_fit_says_so_first(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(0, 0, 1000))
    with pytest.raises(stm.UserError, match="Store fewer rows"):
        sweep()
    assert not list((tmp_path / "out").rglob("*.parquet"))


def test_a_newer_format_asks_for_an_upgrade(demo, tmp_path):
    manifest = shutil.copytree(demo, tmp_path / "copy") / "_stmotif/manifest.json"
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(stm.UserError, match="Upgrade"):
        stm.open(tmp_path / "copy")


def test_a_url_is_downloaded_once_and_checked(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    np.save(tmp_path / "a.npy", VALUES)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = {"url": f'http://127.0.0.1:{server.server_port}/a.npy?token="hush"', "sha256": "0" * 64}
        with pytest.raises(stm.UserError, match="does not have the `sha256`"):
            stm.sweep({"input": source, "grid": GRID}, spark, output=tmp_path / "out")
        source["sha256"] = hashlib.sha256((tmp_path / "a.npy").read_bytes()).hexdigest()
        stm.sweep({"input": source, "grid": GRID}, spark, output=tmp_path / "out")
        server.shutdown()
    assert len(stm.sweep({"input": source, "grid": GRID}, spark, output=tmp_path / "out").configs) == 6
    assert not any(b"hush" in content for content in files_of(tmp_path / "out").values())
