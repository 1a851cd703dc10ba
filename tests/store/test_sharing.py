"""What others find in an output folder: the scores of all its configurations, and no path of its author's."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import stmotif_spark as stm
from tests.compare import files_of
from tests.store.conftest import GRID, VALUES

TRUTH = pd.DataFrame({"motif": 0, "series": [0, 1], "time": 5, "length": 3})


def test_scores_cover_the_whole_folder(sweep):
    first, second = sweep(grid={"word": 2}), sweep(grid={"word": 3})
    second.score(TRUTH)
    assert set(pd.read_parquet("out/scores").config_id) == {*first.configs.config_id, *second.configs.config_id}


@pytest.mark.parametrize("key", ["input", "fields"])
def test_a_folder_holds_no_path_and_the_users_cache_finds_the_input(key, stmotif, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (home := tmp_path / "private-home").mkdir()
    np.save(home / "part1.npy", VALUES[:30])
    np.save(home / "part2.npy", VALUES[30:])
    pd.DataFrame({"x": range(16), "y": 0}).to_csv(home / "places.csv", index=False)
    pd.DataFrame({"from": range(15), "to": range(1, 16)}).to_csv(home / "links.csv", index=False)
    source = {"path": home / "part*.npy", "stations": home / "places.csv", "network": home / "links.csv"}
    keys = {key: source if key == "input" else {"level": source}, "copy_input": False}
    stm.sweep(keys | {"grid": GRID, "output": home / "motifs"}, master="none")
    search = {"analysis": "search", "queries": {"results": home / "motifs"}, "grid": {"neighbours": 2}}
    stm.sweep(keys | search, output=home / "search", master="none")
    for name in ("motifs", "search"):
        shutil.move(home / name, name)
        stmotif("report", name)
        assert not [file for file, content in files_of(Path(name)).items() if b"private-home" in content]
        figure = stm.open(name).plot()
        assert figure.axes[0].images
        pyplot.close(figure)
    shutil.rmtree("cache")
    with pytest.raises(stm.UserError, match="Name it with --input"):
        stm.open("motifs").view.values(None if key == "input" else "level")
