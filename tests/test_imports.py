"""The rules on what may import what, and on which code may know an analysis by name."""

import ast
import graphlib
import re
import sys

import pytest

from stmotif_spark.analyses import ANALYSES
from tests.places import ROOT

PACKAGE = ROOT / "stmotif_spark"
# Imports may point only to the same layer or an earlier one.
LAYERS = [
    ["arrays", "compiled", "errors", "storage", "threads", "tiles", "version"],
    ["kernels"],
    ["keys"],
    ["data"],
    ["store"],
    ["engine"],
    ["spark"],
    ["report"],
    ["analyses"],
    ["synthetic", "runners"],
    ["api"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def module_name(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(file): ast.parse(file.read_text()) for file in PACKAGE.rglob("*.py")}


def imported_by(tree):
    """Wherever in the file the import is, those for type checkers included."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {name: set(imported_by(tree)) for name, tree in MODULES.items()}
EDGES = [(name, imported) for name in sorted(IMPORTS) for imported in sorted(IMPORTS[name])]


def part_of(module):
    return [*module.split("."), "__init__"][1]


def analysis_of(module):
    return [*module.split("."), None][2] if part_of(module) == "analyses" and module in MODULES else None


def test_every_part_has_a_layer_and_every_analysis_a_folder():
    assert {part_of(module) for module in MODULES} == set(LEVEL)
    assert {analysis_of(module) for module in MODULES} - {None} == set(ANALYSES)


def test_imports_follow_the_flow_of_data():
    assert [(a, b) for a, b in EDGES if b in MODULES and LEVEL[part_of(b)] > LEVEL[part_of(a)]] == []


def test_there_is_no_cycle():
    graph = {name: imported & MODULES.keys() - {name} for name, imported in IMPORTS.items()}
    graphlib.TopologicalSorter(graph).prepare()


def test_only_the_spark_folder_imports_pyspark():
    assert {part_of(a) for a, b in EDGES if b.split(".")[0] in ("pyspark", "py4j")} == {"spark"}


def test_kernels_know_only_arrays_and_all_compiled_code_is_in_kernels():
    """The cache of compiled code is keyed on the folders called `kernels`, so nothing else may affect that code."""
    basics = {f"stmotif_spark.{name}" for name in ("arrays", "compiled", "tiles")}
    libraries = {"numpy", "scipy", *sys.stdlib_module_names}
    allowed = {b for _, b in EDGES if b in basics or b.split(".")[0] in libraries or "kernels" in b.split(".")}
    assert [(a, b) for a, b in EDGES if "kernels" in a.split(".") and b not in allowed] == []
    assert {a for a, b in EDGES if b == "stmotif_spark.compiled" and "kernels" not in a.split(".")} == {
        "stmotif_spark.engine.run"  # it only asks whether the cache is filled
    }


def test_only_the_registry_imports_an_analysis_from_outside_its_folder():
    from_outside = [(a, b) for a, b in EDGES if analysis_of(b) not in (None, analysis_of(a))]
    assert from_outside == [("stmotif_spark", f"stmotif_spark.analyses.{name}.api") for name in sorted(ANALYSES)]


@pytest.mark.parametrize("name", ANALYSES)
def test_shared_code_does_not_name_an_analysis(name):
    """The generator's key `motifs` counts planted patterns, and only happens to be spelt like the analysis."""
    naming = re.compile(rf"^{name}$|analysis:? +{name}\b|analyses[./]{name}\b")
    found = [
        (module, node.lineno)
        for module, tree in MODULES.items()
        if analysis_of(module) is None and (module, name) != ("stmotif_spark.synthetic", "motifs")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and naming.search(node.value)
    ]
    pages = [file for file in (PACKAGE / "report").iterdir() if file.suffix in (".html", ".js")]
    assert len(pages) >= 2
    assert found + [file.name for file in pages if re.search(rf"""["']{name}["']""", file.read_text())] == []
