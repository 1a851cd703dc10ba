"""What a later release may change: methods, keys, columns, defaults and results. Stored folders must survive each."""

import importlib
import logging
import re
import sys
from dataclasses import replace
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stmotif_spark as stm
from stmotif_spark.analyses import ANALYSES
from stmotif_spark.analyses.sets import methods
from stmotif_spark.engine.analysis import Fix
from tests.compare import assert_same_tables, files_of
from tests.places import ROOT
from tests.store.conftest import VALUES

STOMP = {"analysis": "sets", "grid": {"method": "stomp", "window": 6}}
METHOD = """
from stmotif_spark.analyses.sets.methods import Method, panmp
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import choice, real, whole

def find(series, lengths, config):
    SEEN.append(config[KEY.name])
    return panmp.find(series, lengths, {{"ratio": 2}})

SEEN, KEY = [], {key}
METHOD = Method(find, (KEY,))
"""


@pytest.fixture
def add_methods(tmp_path, monkeypatch):
    """Puts files in the folder of methods, as a contributor would, and loads `sets` again."""

    def add(**sources):
        (tmp_path / "methods").mkdir()
        for name, source in sources.items():
            (tmp_path / f"methods/{name}.py").write_text(
                METHOD.format(key=source) if source.startswith("Key") else source
            )
        monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path / "methods")])
        monkeypatch.delitem(sys.modules, "stmotif_spark.analyses.sets.analysis")
        monkeypatch.delattr("stmotif_spark.analyses.sets.analysis")
        monkeypatch.setitem(ANALYSES, "sets", importlib.import_module("stmotif_spark.analyses.sets.analysis").Sets())
        return [sys.modules.pop(f"{methods.__name__}.{name}") for name in sources]

    return add


@pytest.fixture
def release(monkeypatch):
    """Replaces class attributes of an analysis."""

    def change(name, **attributes):
        monkeypatch.setitem(ANALYSES, name, type("Later", (type(ANALYSES[name]),), attributes)())

    return change


def assert_one_schema(table):
    assert len({pq.read_schema(file).remove_metadata() for file in Path("out", table).iterdir()}) == 1
    assert len(duckdb.sql(f"select * from 'out/{table}/*.parquet'").df()) == len(pd.read_parquet(f"out/{table}"))


def test_the_manuals_example_of_a_method(sweep, add_methods):
    (source,) = re.findall(r"```text\n(from __future__.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    add_methods(closest=source)
    pairs = sweep(analysis="sets", grid={"method": "closest", "window": 6, "sets": 1, "least": 0}).members
    assert pairs.groupby("series").distance.max()[0] == pytest.approx(stm.matrix_profile(VALUES[:, 0], 6)[0].min())


def test_a_new_method_with_a_new_key(sweep, add_methods, stmotif):
    before = sweep(**STOMP).top()
    add_methods(novel='Key("depth", whole(1), "How deep", 4)')
    assert stm.open("out").configs.depth.isna().all()
    pd.testing.assert_frame_equal(stm.open("out").top(), before)
    stmotif("report", "out")
    members, both = (
        files_of(Path("out/members")),
        {"analysis": "sets", "grid": {"method": ["stomp", "novel"], "window": 6}},
    )
    assert_same_tables(sweep(**both), sweep("fresh", **both))
    assert members.items() < files_of(Path("out/members")).items()
    assert_one_schema("configs")
    assert "method novel" in stmotif("top", "out", "--depth", 4).out


@pytest.mark.parametrize(
    ("key", "default", "other"),
    [
        ('Key("radius", real(0, 9), "Another radius", 7.5)', 7.5, 0.25),
        ('Key("radius", whole(1), "In samples", 7)', 7, 2),
        ('Key("radius", whole(1, words=("auto",), column="string"), "Or by itself", "auto")', "auto", "2"),
    ],
)
def test_two_methods_with_a_key_of_one_name(sweep, add_methods, key, default, other):
    grid = {"method": ["setfinder", "wider"], "window": 6}
    sweep(analysis="sets", grid=grid | {"method": "setfinder"})
    (wider,) = add_methods(wider=key)
    assert len(sweep(analysis="sets", grid=grid).configs) == len(stm.open("out").configs) == 2
    assert set(wider.SEEN) == {default}
    assert list(stm.open("out").table("configs", radius=0.5).method) == ["setfinder"]
    assert list(stm.open("out").table("configs", radius=default).method) == ["wider"]
    results = sweep(analysis="sets", grid=grid | {"radius": other})
    assert set(wider.SEEN) == {default, other}
    assert sorted(results.table("configs", radius=other).method) == ["setfinder", "wider"]
    assert_one_schema("configs")
    with pytest.raises(stm.UserError, match="expected a number from 0 to 2"):
        sweep(analysis="sets", grid=grid | {"radius": 3})


def test_a_new_column_is_null_in_older_rows(sweep, release, monkeypatch):
    old = sweep(**STOMP).members
    release(
        "sets", tables={"members": ANALYSES["sets"].tables["members"].append(pa.field("tags", pa.list_(pa.string())))}
    )
    assert stm.open("out").table("members", ["tags"]).tags.isna().sum() == len(old)
    sweep(analysis="sets", grid=STOMP["grid"] | {"window": [6, 7]})
    assert_one_schema("members")
    pd.testing.assert_frame_equal(stm.open("out").table("members", window=6).drop(columns="tags"), old)


def test_a_column_that_this_release_lacks_is_kept(sweep, add_methods, monkeypatch):
    earlier = ANALYSES["sets"]
    add_methods(novel='Key("depth", whole(1), "How deep", 4)')
    sweep(analysis="sets", grid={"method": "novel", "window": 6})
    monkeypatch.setitem(ANALYSES, "sets", earlier)
    sweep(**STOMP)
    assert_one_schema("configs")
    assert list(pd.read_parquet("out/configs").sort_values("method").depth.fillna(0)) == [4, 0]


def test_a_new_key_whose_implied_value_is_the_old_behaviour(sweep, release):
    keys, ids = ANALYSES["sets"].keys, list(sweep(**STOMP).configs.config_id)
    release("sets", keys=(*keys, replace(keys[2], name="passes", default=2, implied=1)))
    assert list(stm.open("out").table("configs", passes=1).config_id) == ids
    assert list(sweep(analysis="sets", grid=STOMP["grid"] | {"passes": 1}).configs.config_id) == ids
    assert list(sweep(**STOMP).configs.config_id) != ids


def test_a_changed_default_reuses_no_row(sweep, release):
    old, expected = sweep(**STOMP), sweep("fresh", analysis="sets", grid=STOMP["grid"] | {"ratio": 3})
    release("sets", keys=tuple(replace(k, default=3.0) if k.name == "ratio" else k for k in ANALYSES["sets"].keys))
    pd.testing.assert_frame_equal(sweep(**STOMP).configs, expected.configs)
    assert old.configs.members.item() != expected.configs.members.item()
    before = files_of(Path("out"), "*.parquet")
    pd.testing.assert_frame_equal(sweep(analysis="sets", grid=STOMP["grid"] | {"ratio": 2}).configs, old.configs)
    assert files_of(Path("out"), "*.parquet") == before


def test_a_fix_supersedes_only_the_results_that_it_changes(sweep, release, stmotif, caplog):
    keys = {"analysis": "sets", "grid": {"method": ["stomp", "setfinder"], "window": 6}}
    old = sweep(**keys).configs.set_index("method").config_id
    release("sets", fixes=(Fix("Ties were broken wrongly.", lambda values: values["method"] == "stomp"),))
    assert "predate a fix. Ties were broken wrongly." in stmotif("top", "out", "--method", "stomp").err
    assert "predate" not in stmotif("top", "out", "--method", "setfinder").err
    with caplog.at_level(logging.INFO, "stmotif_spark"):
        sweep(**keys)
    assert "Running 1 of 2 configurations." in caplog.messages
    new = stm.open("out").configs.set_index("method").config_id
    assert (new.setfinder == old.setfinder, new.stomp == old.stomp, len(new)) == (True, False, 2)
    assert set(stm.open("out").members.config_id) == set(new)
    assert (
        set(stm.open("out", all=True).members.config_id)
        == {*new, *old}
        == set(pd.read_parquet("out/members").config_id)
    )
    assert len(stm.open("out").top(config_id=old.stomp))
    assert_one_schema("configs")


def test_edited_queries_show_what_the_latest_sweep_asked_for(sweep, stmotif):
    def search(*starts):
        return sweep(
            analysis="search", queries=[{"series": 2, "start": s, "length": 6} for s in starts], grid={"neighbours": 3}
        )

    old, new = search(5, 20), search(40)
    expected = stm.search(VALUES, {"series": 2, "start": 40, "length": 6}, neighbours=3)
    for results in (new, stm.open("out")):
        pd.testing.assert_frame_equal(results.top(), expected.top())
    pd.testing.assert_frame_equal(new.matches, expected.matches)
    listing = stmotif("top", "out")
    assert "query 1" not in listing.out
    assert "Leaving out 1 configuration" in listing.err
    assert "query 1" in stmotif("top", "out", "--all").out
    assert len(stm.open("out").matches) == 9
    search(5, 20)  # this computes nothing
    pd.testing.assert_frame_equal(stm.open("out").top(), old.top())


def test_keys_reach_the_configurations_of_earlier_sweeps(sweep, stmotif):
    sweep(grid={"word": 2}), sweep(grid={"word": 3})
    assert "word 3" in stmotif("top", "out").out
    listing = stmotif("top", "out", "--word", 2)
    assert "word 2" in listing.out
    assert "from earlier ones" in listing.err
    assert "of 4 configurations" in stmotif("top", "out", "--stable", "--all").out
