"""The manual's examples run, and it names every column."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from stmotif_spark.analyses import ANALYSES
from tests.places import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|yaml|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page, spark_if_available, stmotif, request):
    """A YAML block is the file that its first line names. Lines under a command must be in its output."""
    shutil.copytree(ROOT / "sweeps", "sweeps")
    if re.search(r"\$ stmotif sweep sweeps/(search|regions)", page.read_text()):
        request.getfixturevalue("downloads")
    for language, text in EXAMPLE.findall(page.read_text()):
        if language == "python":
            exec(text, {})
        elif language == "yaml":
            Path(text.split()[1]).write_text(text)
        for command, *shown in (part.splitlines() for part in text.split("$ stmotif ")[1:] if language == "console"):
            printed = stmotif(*shlex.split(command)).out.splitlines()
            assert [line for line in shown if line not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not heading or heading in [
            h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", target.read_text(), re.M)
        ]


def test_the_reference_page_is_what_the_declarations_give(stmotif):
    printed = stmotif("schema", "--format", "markdown").out
    assert printed == (ROOT / "docs/keys.md").read_text(), "run: make reference"


def test_every_column_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    names = {name for analysis in ANALYSES.values() for schema in analysis.schemas.values() for name in schema.names}
    assert sorted(name for name in names if f"`{name}`" not in manual) == []
