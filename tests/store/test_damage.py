"""Lost files, failing listings and limited file systems."""

import errno
import fcntl
import os
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from stmotif_spark.storage import Location
from tests.compare import assert_same_tables, files_of
from tests.engine.processes import unprivileged
from tests.places import BIN
from tests.store.conftest import VALUES

TRUTH = pd.DataFrame({"motif": 0, "series": [0, 1], "time": 5, "length": 3})


def step_files(table):
    return sorted(file for file in Path("out", table).iterdir() if file.name != "empty.parquet")


@pytest.mark.parametrize("widen", [False, True], ids=["nothing to do", "more to do"])
@pytest.mark.parametrize("failures", [1, 2, 3, 5, 1000])
@pytest.mark.parametrize("folder", ["configs", "motifs", "occurrences", "_stmotif", "_staging"])
def test_listings_that_come_back_empty_delete_and_double_nothing(sweep, monkeypatch, folder, failures, widen):
    sweep(grid={"word": 2}), sweep()
    before, entries, left = files_of(Path("out"), "*.parquet"), Location.entries, [failures]

    def failing(location):
        left[0] -= location.path.endswith(f"out/{folder}")
        return {} if location.path.endswith(f"out/{folder}") and left[0] >= 0 else entries(location)

    grid = {"word": [2, 3, 4]} if widen else {}
    with monkeypatch.context() as patch:
        patch.setattr(Location, "entries", failing)
        try:
            sweep(grid=grid)
        except (stm.RunError, stm.UserError) as error:
            assert "list" in str(error)
    assert before.items() <= files_of(Path("out"), "*.parquet").items()
    assert_same_tables(sweep(grid=grid), sweep("fresh", grid=grid))


def test_a_listing_that_lacks_one_record_deletes_nothing(sweep, monkeypatch):
    sweep(grid={"word": 2}), sweep()
    before, hidden, entries = files_of(Path("out"), "*.parquet"), step_files("configs")[0].name, Location.entries
    monkeypatch.setattr(Location, "entries", lambda at: {n: e for n, e in entries(at).items() if n != hidden})
    with pytest.raises(stm.RunError, match="was incomplete"):
        sweep()
    assert files_of(Path("out"), "*.parquet") == before


@pytest.mark.parametrize("table", ["motifs", "best", "occurrences"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: os.truncate(file, 100)], ids=["deleted", "cut short"])
def test_one_damaged_file(sweep, table, damage):
    sweep(task_size=300)
    damage(file := step_files(table)[0])
    intact = files_of(Path("out/series")) | {
        k: v for t in {"motifs", "best"} - {table} for k, v in files_of(Path("out", t)).items()
    }
    with pytest.raises(stm.UserError, match=f"{file} .*sweep again"):
        stm.open("out").table(table)
    assert_same_tables(sweep(), sweep("fresh"))
    assert intact.items() <= files_of(Path("out")).items()


def test_restoring_some_configurations_keeps_the_others_rows(sweep):
    whole = sweep("fresh")
    sweep()
    assert len(step_files("configs")) == 1
    shutil.rmtree("out/occurrences")
    assert len(sweep(grid={"word": 2}).occurrences) == len(whole.table("occurrences", word=2))
    assert len(stm.open("out").motifs) == len(whole.motifs)
    with pytest.raises(stm.UserError, match=r"occurrences/.* is missing"):
        stm.open("out").table("occurrences", word=3)
    assert_same_tables(sweep(), whole)


def test_part_of_a_file_is_restored_without_doubling_the_rest(sweep):
    sweep(task_size=300)
    step_files("occurrences")[0].unlink()
    sweep(grid={"sigma": 2})
    assert_same_tables(sweep(), sweep("fresh"))


def test_deleted_occurrences_come_back_only_as_far_as_they_are_asked_for(sweep):
    sweep()
    shutil.rmtree("out/occurrences")
    assert sweep(occurrences="none").occurrences.empty
    assert_same_tables(sweep(occurrences=2), sweep("fresh", occurrences=2))


@pytest.mark.parametrize("lost", [0, 1])
def test_a_lost_record_of_a_configuration_that_two_steps_wrote(sweep, lost):
    sweep(occurrences=1)
    (first,) = step_files("configs")
    sweep(occurrences=3)
    [first, *set(step_files("configs")) - {first}][lost].unlink()
    assert_same_tables(sweep(occurrences=3), sweep("fresh", occurrences=3))


def test_a_repair_that_is_interrupted_at_any_point_is_finished_by_the_next(sweep, monkeypatch):
    whole, move = sweep("fresh"), Location.move
    sweep("damaged", occurrences=1, task_size=300), sweep("damaged", task_size=300)
    min(Path("damaged/occurrences").glob("*-*")).unlink()
    for moves in range(100):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("damaged", "out")
        allowed = iter(range(moves))

        def move_or_fail(source, target, allowed=allowed):
            if next(allowed, None) is None:
                raise OSError("the disk has gone")
            move(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Location, "move", move_or_fail)
            try:
                sweep(grid={"sigma": 2})
                break
            except stm.RunError:
                pass
        assert_same_tables(sweep(), whole)
    assert 6 < moves < 99


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: os.truncate(file, 200)], ids=["deleted", "cut short"])
def test_a_lost_copy_of_the_data(sweep, stmotif, damage):
    sweep()
    copy = Path("out/_stmotif/values.npy").read_bytes()
    damage(Path("out/_stmotif/values.npy"))
    message = stmotif("report", "out", status=2).err
    assert "values.npy" in message
    assert "run the sweep again" in message.lower()
    assert "--output" not in message
    assert stmotif("top", "out").out
    sweep()
    assert Path("out/_stmotif/values.npy").read_bytes() == copy


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL])
def test_a_file_system_without_flock_or_fsync_of_folders(sweep, monkeypatch, code):
    whole, fsync = sweep("fresh"), os.fsync

    def unsupported(*arguments):
        raise OSError(code, os.strerror(code))

    def fsync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(os, "fsync", fsync_files_only)
    sweep(grid={"word": 2})
    assert_same_tables(sweep(), whole)
    sweep().score(TRUTH)
    assert len(stm.open("out").scores) == 4


def test_a_failing_fsync_is_not_ignored(sweep, monkeypatch):
    def failing(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(stm.RunError, match="Input/output error"):
        sweep()


def test_a_read_only_folder_is_scored_and_rerun(sweep):
    np.save("data.npy", VALUES)
    Path("s.yaml").write_text("input: data.npy\ngrid: {alphabet: 3, word: 2, block: 10x4, sigma: 2, kappa: 2}")
    TRUTH.to_csv("truth.csv", index=False)
    ids = sweep().configs.config_id
    subprocess.run(["chmod", "-R", "a-w", "out"], check=True)
    scored, rerun = (
        subprocess.run([*unprivileged(), BIN / "stmotif", *arguments], capture_output=True, text=True, check=False)
        for arguments in (["score", "out", "--truth", "truth.csv"], ["sweep", "s.yaml", "--output", "out"])
    )
    subprocess.run(["chmod", "-R", "u+w", "out"], check=True)
    assert (scored.returncode, rerun.returncode) == (0, 0), scored.stderr + rerun.stderr
    assert all(config_id in scored.stdout for config_id in ids)
    assert "not stored" in scored.stderr
    assert "all were there already" in rerun.stdout


def test_scores_are_narrowed_by_keys(sweep):
    results = sweep()
    results.score(TRUTH)
    narrowed = stm.open("out").table("scores", word=3)
    assert sorted(narrowed.config_id) == sorted(results.table("configs", word=3).config_id)
    assert len(narrowed) == 2
