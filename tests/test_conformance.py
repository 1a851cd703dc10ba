"""What every analysis must do, run over the registry and over a toy analysis that is defined wholly in this file.

The toy also shows the parts of the interface that the package's own analyses do not use: an input that is not a field,
a number of rounds that depends on the data, and columns of Unicode text, lists and dates.
"""

import datetime
import hashlib
import inspect
import io
import json
import shutil
import sys
from dataclasses import dataclass, replace
from typing import ClassVar

import jsonschema
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
import yaml
from pyspark import cloudpickle

import stmotif_spark as stm
from stmotif_spark.analyses import ANALYSES, register
from stmotif_spark.data.inputs import Input, InputType
from stmotif_spark.engine.analysis import Analysis
from stmotif_spark.engine.calls import analyse
from stmotif_spark.engine.jobs import Job, Message, Plan
from stmotif_spark.keys.key import REQUIRED, Key
from stmotif_spark.keys.kinds import real
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.results import Results
from stmotif_spark.report.view import View
from stmotif_spark.store.tables import columns
from stmotif_spark.tiles import Tiles
from tests.compare import assert_same_tables, files_of

# ---------------------------------------------------------------------------------------------------------------------
# The toy: sigma clipping. In each column of a table, drop the cases far from the mean, until no more are dropped.


@dataclass(repr=False)
class Cases(Input):
    frame: pd.DataFrame

    @property
    def fingerprint(self):
        return {"cases": hashlib.sha256(self.frame.to_csv().encode()).hexdigest()}

    def label_table(self, name):
        return pa.table({"case": range(len(self.frame)), "label": list(self.frame.index)})

    def __repr__(self):
        return f"{len(self.frame)} cases"


def read_cases(source, given):
    return Cases(pd.read_parquet(source.path) if given is None else given)


@dataclass
class ClipRound(Job):
    """Its parts find the outliers of some columns. If none are new, one task gathers and writes them."""

    configs: list
    names: list
    labels: list
    dropped: dict  # the case numbers so far, by column
    is_settled: bool = False
    rounds: int = 0

    stages = 2

    @property
    def size(self):
        return len(self.names) * len(self.labels)

    @property
    def max_parts(self):
        return len(self.names)

    def run(self, stage, key, payloads, task):
        (config,) = self.configs
        if stage == 1:
            found = sorted(column for column in payloads if self.dropped[column])
            task.write(
                "outliers",
                config,
                column=[self.names[column] for column in found],
                cases=[[self.labels[case] for case in self.dropped[column]] for column in found],
                since=[datetime.date(2020, 1, 1) + datetime.timedelta(self.dropped[column][0]) for column in found],
            )
            task.add_totals(config, {"dropped": sum(map(len, self.dropped.values())), "rounds": self.rounds})
            return
        for column in range(*task.part_range(len(self.names), key)):
            if self.is_settled:
                yield Message(1, (0,), column)
            else:
                values = task.tiles("columns").read((column, column + 1))[0]
                kept = np.delete(values, self.dropped[column])
                task.report((column, np.flatnonzero(abs(values - kept.mean()) > config["limit"] * kept.std()).tolist()))

    def next_jobs(self, reports):
        if self.is_settled:
            return []
        return [replace(self, dropped=dict(reports), is_settled=dict(reports) == self.dropped, rounds=self.rounds + 1)]


class ClipView(View):
    orders = ("count",)
    columns = ("column", "cases", "since")

    def findings(self, config, n, by):
        found = self.store.frame("outliers", [config["config_id"]])
        return found.sort_values("column")[:n].assign(list="Columns with outliers")


class Clip(Analysis):
    name, id_prefix = "clip", "t"
    input_type = InputType(Cases, read_cases, label_tables=("cases",))
    keys = (Key("limit", real(1), "The standard deviations beyond which a case is dropped", 3.0),)
    totals, headline = columns(dropped=pa.int64(), rounds=pa.int64()), "dropped"
    tables: ClassVar = {"outliers": columns(column=pa.string(), cases=pa.list_(pa.string()), since=pa.date32())}

    def plan(self, configs, data, facts):
        names, labels = list(data.frame.columns), list(data.frame.index)
        jobs = [ClipRound([config], names, labels, {column: [] for column in range(len(names))}) for config in configs]
        return Plan(jobs, {"columns": data.frame.to_numpy().T})

    def results(self, store):
        return Results(ClipView(self, store))


@pytest.fixture(autouse=True)
def toy():
    """Executors cannot import this file, so its classes are sent to them whole."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield register(Clip())
    del ANALYSES["clip"]
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


# ---------------------------------------------------------------------------------------------------------------------
# An example for each analysis.

RANDOM = np.random.default_rng(0)
FIELD = pd.DataFrame(RANDOM.normal(size=(120, 24)).cumsum(axis=0) % 5 + np.sin(np.arange(120) / 2)[:, None]).add_prefix(
    "é"
)
# Two groups of series, each of which follows one noise.
REGIONS = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 2)).repeat(12, axis=1) + FIELD / 20)
NOTHING = pd.DataFrame(np.where(np.arange(120)[:, None] % 2, np.nan, np.ones((120, 24)))).add_prefix("é")
CASES = pd.DataFrame(RANDOM.uniform(size=(60, 3)), [f"ケース{n}" for n in range(60)], ["größe", "σ", "plain"])
CASES.iloc[[3, 20, 41], 0], CASES.iloc[7, 1] = [1e4, 1e2, 9], -50


@dataclass
class Example:
    data: pd.DataFrame
    empty_data: pd.DataFrame  # in which it finds nothing
    grid: dict
    wider: dict  # values that widen the grid
    options: dict


EXAMPLES = {
    "motifs": Example(
        FIELD,
        NOTHING,
        {"alphabet": 3, "word": 3, "block": "10x3", "sigma": 2, "kappa": 2, "finder": ["sax", "projection", "profile"]},
        {"sigma": [2, 3]},
        {"surrogates": 2},
    ),
    "sets": Example(FIELD, NOTHING, {"method": "stomp", "window": 8}, {"method": ["stomp", "setfinder"]}, {}),
    "search": Example(FIELD, NOTHING, {"neighbours": 4}, {"znorm": [False, True]}, {"queries": {"values": [1, 2, 4]}}),
    "regions": Example(REGIONS, NOTHING, {"scales": "2-3"}, {"scales": ["2-3", 5]}, {}),
    "events": Example(FIELD, NOTHING, {"method": "shape"}, {"method": ["shape", "level"]}, {"surrogates": 3}),
    "clip": Example(CASES, CASES[["plain"]], {"limit": 3}, {"limit": [3, 4]}, {}),
}


@pytest.fixture(params=[*ANALYSES, "clip"])
def name(request):
    assert request.param in EXAMPLES, "add an example of the new analysis to EXAMPLES"
    return request.param


@pytest.fixture
def sweep(name, tmp_path):
    """Runs the example from a sweep file, in tasks so small that every job that can be divided is."""

    def run(output, *, wider=False, empty=False, spark=None):
        example = EXAMPLES[name]
        (example.empty_data if empty else example.data).to_parquet(tmp_path / "data.parquet")
        keys = {"analysis": name, "input": "data.parquet", "task_size": 100, **example.options}
        (tmp_path / "sweep.yaml").write_text(
            yaml.safe_dump(keys | {"grid": example.grid | (example.wider if wider else {})})
        )
        return stm.sweep(tmp_path / "sweep.yaml", spark, output=tmp_path / output, master=None if spark else "none")

    return run


# ---------------------------------------------------------------------------------------------------------------------
# The conformance tests.


def test_this_process_equals_spark(sweep, spark):
    assert_same_tables(sweep("spark", wider=True, spark=spark), sweep("threads", wider=True))


def test_memory_equals_a_folder_whatever_the_task_size(name, sweep):
    example = EXAMPLES[name]
    assert_same_tables(sweep("out"), analyse(ANALYSES[name], example.data, **example.grid, **example.options))


def test_resuming_computes_only_what_is_missing(sweep, tmp_path):
    first = sweep("out").configs
    before = files_of(tmp_path / "out", "*.parquet")
    assert_same_tables(extended := sweep("out", wider=True), sweep("whole", wider=True))
    assert len(extended.configs) == 2 * len(first)
    assert before.items() < files_of(tmp_path / "out", "*.parquet").items()
    after = files_of(tmp_path / "out")
    sweep("out", wider=True)
    assert files_of(tmp_path / "out") == after


def test_each_lost_table_is_named_and_restored(name, sweep, tmp_path):
    whole, _ = sweep("whole"), sweep("out")
    for table in (*ANALYSES[name].schemas, *ANALYSES[name].input_type.label_tables):
        shutil.rmtree(tmp_path / "out" / table)
        with pytest.raises(stm.UserError, match=rf"out/{table}\b.* missing.*sweep again"):
            stm.open(tmp_path / "out").table(table)
        assert_same_tables(sweep("out"), whole)


def test_other_data_is_refused(sweep):
    sweep("out")
    with pytest.raises(stm.UserError, match="results of different data"):
        sweep("out", empty=True)


def test_an_empty_result(name, sweep, stmotif, tmp_path):
    results = sweep("out", empty=True)
    assert results.top().empty
    assert not results.configs[ANALYSES[name].headline].any()
    for table, schema in ANALYSES[name].tables.items():
        assert list(pd.read_parquet(tmp_path / "out" / table).columns) == ["config_id", *schema.names]
    assert "It found nothing" in stmotif("top", "out").out
    assert stmotif("tables", "out").out
    assert stmotif("report", "out").out == "out/report.html\n"
    stmotif("export", "out", "--output", "found.csv")
    assert pd.read_csv("found.csv").empty
    if isinstance(results.view, FieldView):
        with xr.open_dataset(results.export("found.nc")) as found:
            assert (found.sizes["finding"], found["mask"].any()) == (0, False)


def test_top_tables_and_the_report(name, sweep, stmotif, tmp_path):
    results = sweep("out", wider=True)
    top = results.top(2)
    assert len(top)
    assert top.config_id[0] in stmotif("top", "out", "-n", 2).out
    assert list(pd.read_csv(io.StringIO(stmotif("top", "out", "-n", 2, "--format", "csv").out))) == list(top)
    assert len(json.loads(stmotif("top", "out", "-n", 2, "--format", "json").out)) == len(top)
    ((key, (_, value)),) = EXAMPLES[name].wider.items()
    chosen = results.table("configs", **{key: value}).config_id
    assert stmotif("top", "out", f"--{key.replace('_', '-')}", value).out.split()[1].rstrip(":") in set(chosen)
    assert len(chosen) == len(results.configs) / 2
    assert "|" in stmotif("tables", "out").out
    stmotif("report", "out")
    page = (tmp_path / "out/report.html").read_text()
    assert results.view.store.outline["data"] in page
    assert ("The first is a" if isinstance(results.view, FieldView) else top["list"][0]) in page


def test_occurrences_are_exported_with_their_labels(name, sweep, stmotif):
    results = sweep("out")
    if not isinstance(results.view, FieldView):
        assert "error:" in stmotif("top", "out", "--occurrences", status=2).err
        return
    places = pd.read_csv(io.StringIO(stmotif("top", "out", "-n", 2, "--occurrences").out))
    assert len(places) == len(json.loads(stmotif("top", "out", "-n", 2, "--occurrences", "--format", "json").out)) > 0
    assert list(places.series_label) == list(EXAMPLES[name].data.columns[places.series])
    assert set(places.config_id) == set(results.top(2).config_id)
    assert results.view.finds_whole_series or places.time.between(0, len(EXAMPLES[name].data) - 1).all()


def test_export(name, sweep, stmotif):
    results = sweep("out")
    top = pd.read_csv(io.StringIO(stmotif("top", "out", "-n", 2, "--format", "csv").out))
    assert stmotif("export", "out", "-n", 2, "--output", "found.csv").out == "found.csv\n"
    pd.testing.assert_frame_equal(pd.read_csv("found.csv", index_col="finding").reset_index(drop=True)[list(top)], top)
    for format in ("segy", "geojson"):
        assert "Export " in stmotif("export", "out", "--format", format, "--output", "found", status=2).err
    if not isinstance(results.view, FieldView):
        assert "Export them as csv" in stmotif("export", "out", "--output", "found.nc", status=2).err
        return
    found, places = xr.load_dataset(results.export("found.nc", n=2)), results.places(2)
    xr.testing.assert_identical(found, results.to_xarray(2))
    covered = np.zeros(EXAMPLES[name].data.shape, bool)
    for place in places.to_dict("records"):
        covered[place.get("time", 0) :, place["series"]][: place.get("length")] = True
    assert ((found["mask"].to_numpy() > 0) == covered).all()
    assert list(found["series"]) == list(EXAMPLES[name].data.columns)
    assert set(np.flatnonzero(found["footprint"].any("finding"))) == set(places.series)


def test_the_dry_run_and_the_json_schema(name, sweep, stmotif, tmp_path):
    count = len(sweep("out").configs)
    assert f"{count} would run" in stmotif("sweep", "sweep.yaml", "--dry-run", "--output", "new").out
    assert f"0 would run, and {count} are" in stmotif("sweep", "sweep.yaml", "--dry-run", "--output", "out").out
    jsonschema.validate(yaml.safe_load((tmp_path / "sweep.yaml").read_text()), json.loads(stmotif("schema").out))


@pytest.mark.parametrize("name", ANALYSES)
def test_the_python_call_names_each_key_with_its_default(name):
    analysis = ANALYSES[name]
    (call,) = (f for f in vars(stm).values() if getattr(f, "__module__", "").endswith(f".analyses.{name}.api"))
    parameters = inspect.signature(call).parameters
    takes_more = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key in (*analysis.keys, *analysis.options):
        if key.name in parameters or not (takes_more and key.only):
            default = parameters[key.name].default
            assert default is inspect.Parameter.empty if key.default is REQUIRED else default in (key.default, None)


# ---------------------------------------------------------------------------------------------------------------------
# What the toy and the tiles show.


def test_the_toys_rounds_depend_on_the_data_and_its_columns_keep_their_types(toy, tmp_path, stmotif):
    results = stm.sweep({"analysis": "clip", "grid": {"limit": 3}}, input=CASES, output="out", master="none")
    assert results.configs[["dropped", "rounds"]].to_numpy().tolist() == [[4, 4]]  # each round unmasks one outlier
    assert analyse(toy, CASES[["plain"]]).configs.rounds.item() == 1
    for table in (results.outliers, pd.read_parquet("out/outliers")):
        assert {row.column: (list(row.cases), row.since) for row in table.itertuples()} == {
            "größe": (["ケース3", "ケース20", "ケース41"], datetime.date(2020, 1, 4)),
            "σ": (["ケース7"], datetime.date(2020, 1, 8)),
        }
    assert "ケース3, ケース20, ケース41" in stmotif("top", "out").out
    assert json.loads(stmotif("top", "out", "--format", "json").out)[1]["cases"] == ["ケース7"]


def test_a_round_that_is_not_the_last_may_not_write(toy, monkeypatch):
    monkeypatch.setattr(ClipRound, "next_jobs", lambda job, reports: [replace(job, is_settled=True)])
    with pytest.raises(TypeError, match="in a round that was not its last"):
        analyse(toy, CASES)


@pytest.mark.parametrize("shape", [(600, 1000), (300_000, 2)], ids=["many series", "long series"])
@pytest.mark.parametrize(
    "call",
    [
        lambda data: stm.discover(data, alphabet=4, word=5, block="50x1", sigma=2, kappa=1, task_size=40_000),
        lambda data: stm.search(data, {"values": [0, 1, 2]}, task_size=4_000),
    ],
    ids=["motifs", "search"],
)
def test_tasks_read_only_their_tiles(call, shape, monkeypatch):
    sizes = []
    for method in ("read", "read_positions", "read_windows"):

        def recording(*arguments, read=getattr(Tiles, method)):  # noqa: B008
            sizes.append((tile := read(*arguments)).size)
            return tile

        monkeypatch.setattr(Tiles, method, recording)
    assert len(call(np.random.default_rng(0).normal(size=shape)).top())
    assert max(sizes) < 70_000
    assert 600_000 <= sum(sizes) < 630_000
