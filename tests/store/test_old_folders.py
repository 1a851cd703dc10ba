"""Folders that earlier releases wrote still open whole, and extend without computing anything again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import stmotif_spark as stm
from tests.compare import assert_same_tables, files_of
from tests.store.released_sweeps import ARCHIVES, DATA, STATIONS

FOLDERS = [(release, folder) for release, folders in ARCHIVES.items() for folder in folders]
WIDER = {
    "motifs": {"sigma": [2, 3]},
    "stations": {"word": [2, 3, 4]},
    "sets": {"window": [6, 7]},
    "search": {"neighbours": [3, 4]},
    "regions": {"scales": [2, "2-3", 4]},
}


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STATIONS.to_csv("stations.csv", index=False)
    return lambda release: shutil.unpack_archive(Path(__file__).parent / f"{release}.tar.xz", filter="data")


def run(sweeps, output, data=DATA):
    for keys in sweeps:
        stm.sweep(keys, input=data, output=output, master="none")
    return stm.open(output)


@pytest.mark.parametrize(("release", "folder"), FOLDERS)
def test_it_opens_whole_with_the_ids_and_rows_of_today(unpack, release, folder):
    unpack(release)
    before = files_of(Path(folder))
    assert_same_tables(stm.open(folder), run(ARCHIVES[release][folder], "fresh"))
    assert len(stm.open(folder).top())
    stm.open(folder).report("report.html")
    assert files_of(Path(folder)) == before


@pytest.mark.parametrize(("release", "folder"), FOLDERS)
def test_it_extends_without_recomputing(unpack, release, folder):
    unpack(release)
    sweeps, before, count = (
        ARCHIVES[release][folder],
        files_of(Path(folder), "*.parquet"),
        len(stm.open(folder).configs),
    )
    run(sweeps, folder)
    assert files_of(Path(folder), "*.parquet") == before
    wider = (
        sweeps[0] | {"grid": sweeps[0]["grid"] | WIDER[folder]} | ({"occurrences": "all"} if folder == "motifs" else {})
    )
    assert_same_tables(extended := run([wider], folder), run([*sweeps, wider], "fresh"))
    assert len(extended.configs) > count
    assert before.items() < files_of(Path(folder), "*.parquet").items()
    manifests = [json.loads(Path(name, "_stmotif/manifest.json").read_text()) for name in (folder, "fresh")]
    assert [manifests[0][name] for name in ("format", "fingerprint")] == [2, manifests[1]["fingerprint"]]


def test_stored_scores_open(unpack):
    unpack("0.2.0")
    pd.testing.assert_frame_equal(stm.open("sets").scores, pd.read_parquet("sets/scores"))


@pytest.mark.parametrize("has_copy", [True, False])
def test_the_migrated_fingerprint_notices_other_data(unpack, has_copy):
    unpack("0.2.0")
    if not has_copy:
        Path("stations/_stmotif/values.npy").unlink()
    sweeps, before = ARCHIVES["0.2.0"]["stations"], files_of(Path("stations"))
    with pytest.raises(stm.UserError, match="It differs in: values"):
        run(sweeps, "stations", DATA + 1)
    STATIONS.assign(lon=STATIONS.lon - 10).to_csv("stations.csv", index=False)
    with pytest.raises(stm.UserError, match=r"It differs in: coordinates\."):
        run(sweeps, "stations")
    assert files_of(Path("stations")) == before
    STATIONS.to_csv("stations.csv", index=False)
    assert len(run(sweeps, "stations").top())
    assert Path("stations/_stmotif/values.npy").exists()


def test_lost_occurrences_are_restored(unpack):
    unpack("0.2.0")
    shutil.rmtree("motifs/occurrences")
    sweeps = ARCHIVES["0.2.0"]["motifs"]
    assert_same_tables(run(sweeps[1:], "motifs"), run(sweeps, "fresh"))
