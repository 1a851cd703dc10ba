import json

import jsonschema
import numpy as np
import pytest
import yaml

import stmotif_spark as stm
from stmotif_spark.analyses import ANALYSES
from tests.places import ROOT

NAMES = sorted(ANALYSES, key=lambda name: (name != "motifs", name))  # the default comes first
GRID = "grid: {alphabet: 3, word: 3, block: 10x2, sigma: 2, kappa: 1}\n"


@pytest.fixture
def dry_run(stmotif, tmp_path):
    np.save("data.npy", np.random.default_rng(0).normal(size=(40, 6)))

    def run(text, status=0, encoding="utf-8"):
        (tmp_path / "s.yaml").write_text(text, encoding)
        printed = stmotif("sweep", "s.yaml", "--dry-run", status=status)
        return printed.err if status else printed.out

    return run


def test_lists_ranges_unions_and_skips(dry_run, tmp_path):
    printed = dry_run("""
input: data.npy
grid:
  - &first {alphabet: 3, word: [2, {from: 4, to: 12, step: 4}], block: 10x2, sigma: {from: 1, to: 3}, kappa: [1, 3]}
  - {<<: *first, word: [2, 3]}
""")
    assert "12 configurations of motifs" in printed
    assert "word: 2, 3, 4, 8\n" in printed
    assert (
        "Skipping 18 combinations that cannot apply: 10 with κ > σ; 5 with κ > series in a block; 3 with word > times"
        in printed
    )
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_spellings_of_one_configuration(dry_run, encoding):
    grid = (
        "Grid:\r\n  alphabet: [3, 3.0, '3']\r\n  word: 03\r\n  block: [20x2, 20X2, 20×2, 20 x 2]\r\n  sigma: "
        "[1e1, 10]\r\n  KAPPA: 1\r\n  rules: Paper"
    )
    assert dry_run(f"input: data.npy\r\n{grid}", encoding=encoding).startswith("1 configurations")


def test_all_mistakes_are_reported_with_their_lines(dry_run):
    printed = dry_run(
        "input:\n  path: data.npy\n  mising: 3\noutptu: x\nsigma: 3\noccurrences: some\n"
        "grid:\n  alphabet: 27\n  wrod: 3\n  block: [10x2,\n    10by2]\n  sigma: {from: 3, to: 2}\n  kappa: 1\n  "
        "kappa: 2.5\n",
        status=2,
    )
    expected = [
        (3, "Did you mean 'missing'?"),
        (4, "Did you mean 'output'?"),
        (5, "Indent it under `grid`"),
        (6, "expected all, none or a whole number"),
        (7, "the grid needs `word`"),
        (8, "found '27', expected auto or a whole number from 2 to 26"),
        (9, "Did you mean 'word'?"),
        (11, "found '10by2'"),
        (12, "a range must rise"),
        (14, "`kappa` is repeated"),
        (14, "found '2.5'"),
    ]
    for line, (number, text) in zip(printed.splitlines(), expected, strict=True):
        assert f"s.yaml, line {number}: " in line
        assert text in line


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
BILLION = "input: data.npy\ngrid: {alphabet: 3, word: 3, block: 9x9, paa: &r {from: 1, to: 1000}, sigma: *r, kappa: *r}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "with its aliases expanded"),
        ("a: &a [*a]", "nested more than 20"),
        ("a: " + "[" * 5000, "nested more than 20"),
        (BILLION, "1,000,000,000 combinations, and the limit is 200,000"),
        (BILLION.replace("1000", "1e12"), "this range alone passes the limit"),
        ("", "holds the keys"),
        ("input: data.npy\ngrid:\n\tword: 3", "line 3: this is not valid YAML"),
        (GRID, "`input` must name"),
        (f"input: absent.npy\n{GRID}", "there is no file at absent.npy"),
        (f"input: {{url: 'https://example.org/a.npy'}}\n{GRID}", "needs the file's `sha256`"),
        (f"input: data.npy\nanalysis: motif\n{GRID}", f"expected {', '.join(NAMES[:-1])} or {NAMES[-1]}"),
        (f"input: data.npy\n{GRID.replace('kappa: 1', 'kappa: 3')}", "no combination can apply: κ > σ"),
        (f"input: !!python/object/apply:os.getcwd []\n{GRID}", "`input.path`: found nothing"),
    ],
    ids=range(13),
)
def test_refusals(dry_run, text, message):
    assert message in dry_run(text, status=2)


def test_the_estimate_is_near_what_is_written(paper, shared, stmotif):
    printed = stmotif(
        "sweep",
        paper["paper"].parent / "sweep.yaml",
        "--input",
        shared / "data/t401.RData",
        "--output",
        "new",
        "--dry-run",
    )
    words = printed.out.splitlines()[-1].replace(",", "").split()
    size = sum(file.stat().st_size for file in paper["paper"].rglob("*") if file.suffix in (".parquet", ".npy"))
    assert [float(words[1]), float(words[5]), 1e6 * float(words[-4])] == pytest.approx(
        [1_964_000, 17_116_081, size], rel=0.2
    )


def test_the_schema_accepts_the_ready_sweeps_and_no_mistake(stmotif):
    schema = json.loads(stmotif("schema").out)
    assert schema == json.loads((ROOT / "docs/sweep.schema.json").read_text()), "run: make reference"
    for file in ROOT.glob("sweeps/*.yaml"):
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    for wrong in (
        GRID.replace("word", "wrod"),
        GRID.replace("alphabet: 3", "alphabet: 30"),
        f"{GRID}input: {{pth: a}}",
        f"{GRID}analysis: sets",
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(wrong), schema)


def test_a_top_level_key_under_the_grid_is_sent_home():
    grid = {"alphabet": 3, "word": 2, "block": "4x2", "sigma": 2, "kappa": 1, "surrogates": 9}
    with pytest.raises(stm.UserError, match=r"no key `surrogates`. Move it to the top level"):
        stm.sweep({"input": "a.npy", "grid": grid})
