"""Folders that earlier releases wrote still open whole, and extend without computing again what no fix has changed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import stmotif_spark as stm
from tests.compare import files_of, sorted_rows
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
        if keys.get("analysis") == "regions":  # the earlier releases' default
            keys = keys | {"grid": keys["grid"] | {"eigenvalue": 1}}
        stm.sweep(keys, input=data, output=output, master="none")
    return stm.open(output)


def with_implied_values(results, table):
    """Rows that are older than a key have a null for it, which stands for the key's `implied` value."""
    rows = results.table(table).to_dict("records")
    for key in results.view.analysis.keys if table == "configs" else ():
        for row in rows:
            if key.implied is not None and key.applies(row) and pd.isna(row[key.name]):
                row[key.name] = key.implied
    return pd.DataFrame(rows)


def assert_same_rows(one, other, config_ids=None):
    """Of these configurations, or else of all."""
    analysis = one.view.analysis
    for table in (*analysis.schemas, *analysis.input_type.label_tables):
        found, expected = (with_implied_values(results, table) for results in (one, other))
        if config_ids is not None and "config_id" in expected:
            found, expected = (rows[rows.config_id.isin(config_ids)] for rows in (found, expected))
        assert len(expected), table
        # pandas gives a column another type if any row, even one that is left out, has a null.
        found, expected = (sorted_rows(rows.convert_dtypes()) for rows in (found, expected))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-9, obj=table)


def changed_by_a_fix(folder):
    """The ids of all regions, and of motifs with surrogates."""
    configs = pd.read_parquet(f"{folder}/configs")
    is_changed = configs.surrogates.notna() if "surrogates" in configs else configs.config_id.str.startswith("r")
    return set(configs.config_id[is_changed])


def result_files(folder):
    """Those of `configs` are left out, as they are written again when the table gains a column."""
    return {
        file: content for file, content in files_of(Path(folder), "*.parquet").items() if "configs" not in file.parts
    }


def assert_stored_rows_open(results, stored):
    for table, expected in stored.items():
        found = results.table(table)
        found = found[found.config_id.isin(stored["configs"].config_id)]
        pd.testing.assert_frame_equal(
            *(sorted_rows(rows[list(expected)]) for rows in (found, expected)), check_dtype=False, obj=table
        )


def stored_tables(folder):
    return {table: pd.read_parquet(f"{folder}/{table}") for table in stm.open(folder).view.analysis.schemas}


@pytest.mark.parametrize(("release", "folder"), FOLDERS)
def test_it_opens_whole_with_the_ids_and_rows_of_today(unpack, release, folder, stmotif):
    unpack(release)
    before = files_of(Path(folder))
    old, fresh, changed = stm.open(folder), run(ARCHIVES[release][folder], "fresh"), changed_by_a_fix(folder)
    unchanged = set(old.configs.config_id) - changed
    assert unchanged == set(old.configs.config_id) & set(fresh.configs.config_id)
    assert len(old.configs) == len(fresh.configs)
    if unchanged:
        assert_same_rows(old, fresh, unchanged)
    assert_stored_rows_open(old, stored_tables(folder))
    assert len(old.top())
    assert ("predate a fix" in stmotif("top", folder).err) == bool(changed)
    stmotif("report", folder, "--output", "report.html")
    assert files_of(Path(folder)) == before


@pytest.mark.parametrize(("release", "folder"), FOLDERS)
def test_it_extends_without_recomputing(unpack, release, folder):
    unpack(release)
    sweeps, before, stored = ARCHIVES[release][folder], result_files(folder), stored_tables(folder)
    count, changed, all_files = len(stored["configs"]), changed_by_a_fix(folder), files_of(Path(folder), "*.parquet")
    run(sweeps, folder)
    assert changed or files_of(Path(folder), "*.parquet") == all_files
    assert len(pd.read_parquet(f"{folder}/configs")) == count + len(changed)
    assert_stored_rows_open(stm.open(folder, all=True), stored)
    wider = (
        sweeps[0] | {"grid": sweeps[0]["grid"] | WIDER[folder]} | ({"occurrences": "all"} if folder == "motifs" else {})
    )
    assert_same_rows(extended := run([wider], folder), run([*sweeps, wider], "fresh"))
    assert len(extended.configs) > count
    assert before.items() < result_files(folder).items()
    for table in stored:  # a plain reader sees every row, the superseded too
        plain, opened = pd.read_parquet(f"{folder}/{table}"), stm.open(folder, all=True).table(table)
        pd.testing.assert_frame_equal(sorted_rows(plain), sorted_rows(opened), check_dtype=False, obj=table)
    manifests = [json.loads(Path(name, "_stmotif/manifest.json").read_text()) for name in (folder, "fresh")]
    assert [manifests[0][name] for name in ("format", "fingerprint")] == [2, manifests[1]["fingerprint"]]


def test_old_regions_are_not_listed_as_those_of_todays_default(unpack):
    unpack("0.1.0")
    (old_id,) = stm.open("regions").configs.config_id
    results = stm.sweep(ARCHIVES["0.1.0"]["regions"][0], input=DATA, output="regions", master="none")
    assert results.configs.beats_chance.item()
    assert old_id not in {*results.configs.config_id, *stm.open("regions").top().config_id}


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
    with pytest.raises(stm.UserError, match=r"It differs in: coordinate longitude\."):
        run(sweeps, "stations")
    assert files_of(Path("stations")) == before
    STATIONS.to_csv("stations.csv", index=False)
    assert len(run(sweeps, "stations").top())
    assert Path("stations/_stmotif/values.npy").exists()


def test_lost_occurrences_are_restored(unpack):
    unpack("0.2.0")
    shutil.rmtree("motifs/occurrences")
    sweeps = ARCHIVES["0.2.0"]["motifs"]
    assert_same_rows(run(sweeps[1:], "motifs"), run(sweeps, "fresh"))
