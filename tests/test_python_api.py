"""The Python calls as an editor and a script see them: signatures, docstrings, messages and where they run."""

import doctest
import inspect
import logging
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import stmotif_spark as stm
from stmotif_spark import synthetic
from stmotif_spark.data.source import INPUT
from stmotif_spark.report.results import Results
from tests.engine.processes import run
from tests.places import ROOT

CALLS = [name for name in stm.__all__ if inspect.isfunction(getattr(stm, name))]


@pytest.mark.parametrize("name", CALLS)
def test_each_call_is_typed_and_documented_and_its_example_runs(name, demo, tmp_path, monkeypatch):
    call = getattr(stm, name)
    signature, text = inspect.signature(call), inspect.getdoc(call)
    described = {word for names in re.findall(r"^([\w*, ]+) : ", text, re.M) for word in re.findall(r"\w+", names)}
    assert described == set(signature.parameters)
    for annotation in (signature.return_annotation, *(p.annotation for p in signature.parameters.values())):
        assert annotation is not signature.empty
        assert "Any" not in annotation
    assert all(f"\n{heading}\n---" in text for heading in ("Parameters", "Returns", "Examples"))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "sweeps", "sweeps")
    shutil.copytree(demo, "results/demo")
    example = doctest.DocTestParser().get_doctest(text, {"stm": stm}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_read_and_generate_name_each_key_with_its_default():
    for call, keys in ((stm.read, INPUT.kind.keys), (stm.generate, synthetic.KEYS)):
        defaults = {name: p.default for name, p in inspect.signature(call).parameters.items() if name != "data"}
        assert defaults == {key.name: key.default for key in keys}


def test_each_method_of_results_has_a_docstring():
    assert [name for name, value in vars(Results).items() if not name.startswith("_") and not value.__doc__] == []


def test_a_star_import_leaves_the_users_names_alone():
    names = {"data": 1, "spark": 2}
    exec("from stmotif_spark import *", names)
    assert (names["data"], names["spark"], names["discover"]) == (1, 2, stm.discover)


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"wrod": 3, "word": 3}, "has no key `wrod`. Did you mean 'word'"), ({}, "'word'"), ({"word": 99}, "found '99'")],
)
def test_a_mistaken_keyword_is_a_user_error(keys, message):
    with pytest.raises(stm.UserError, match=message):
        stm.discover(np.eye(9), alphabet=2, block="3x3", sigma=2, kappa=1, **keys)


def test_messages_go_through_logging_once(caplog, capsys, tmp_path):
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=40), "a": np.arange(40) % 3, "remark": "fine"})
    grid = {"alphabet": 9, "word": 2, "block": "10x1", "sigma": 2, "kappa": [1, 2]}
    for call in (
        lambda: stm.discover(stm.read(frame), **grid),
        lambda: stm.sweep({"grid": grid}, input=frame, output=tmp_path, master="none"),
    ):
        caplog.clear()
        call()
        assert all(r.name.startswith("stmotif_spark.") and r.levelno == logging.WARNING for r in caplog.records)
        for message in ("hold no numbers: 'remark'", "Skipping 1 combinations", "Equal values leave alphabet 9"):
            assert caplog.text.count(message) == 1
    assert capsys.readouterr() == ("", "")


def test_a_plain_script_shows_the_readers_notes_and_can_silence_them(tmp_path):
    script = "import logging, stmotif_spark as stm; {} stm.read([[1, 2], [3, 4]])"
    assert "axis 0 (2 long) is time" in run([sys.executable, "-c", script.format("")], tmp_path / "log")
    quiet = script.format("logging.getLogger('stmotif_spark').setLevel('ERROR');")
    assert run([sys.executable, "-c", quiet], tmp_path / "log") == ""
