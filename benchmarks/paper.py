"""the paper's 390 configurations under `rules: paper`, every occurrence written"""

import shutil
import sys
from pathlib import Path

import stmotif_spark as stm
from benchmarks.measure import F3, PAPER_GRID, ROOT, SHARED, heading, medians, process, row, sweep


def run_without_old_output(*command, **environment):
    shutil.rmtree("out", ignore_errors=True)
    return process(*command, **environment)


def main():
    memory = sweep(F3, PAPER_GRID).gib
    spark_baseline = (SHARED / "tools/spark_floor.py", "out")
    times = medians(
        lambda: run_without_old_output(sys.executable, *spark_baseline),
        lambda: run_without_old_output("stmotif", "sweep", "sweep.yaml"),
        lambda: run_without_old_output(sys.executable, "-c", "import stmotif_spark as stm; stm.sweep('sweep.yaml')"),
        lambda: run_without_old_output("spark-submit", ROOT / "jobs/sweep.py", "sweep.yaml"),
        repeats=3,
        warm=False,
    )
    times.append(
        run_without_old_output("stmotif", "sweep", "sweep.yaml", NUMBA_CACHE_DIR=str(Path("cache").resolve())).seconds
    )
    heading("Whole process", "Seconds", "× Spark alone")
    for name, seconds in zip(
        ("Spark alone", "stmotif sweep", "stm.sweep", "spark-submit", "First run, compiling"), times, strict=True
    ):
        row(name, seconds, seconds / times[0])
    print(f"\nThe largest process took {memory:.2f} GiB.\n")
    heading("Command", "Seconds")
    for command in (
        "--help",
        "sweep sweep.yaml --dry-run --output new",
        "top out",
        "tables out",
        "top out --stable",
        "report out",
    ):
        row(command, *medians(lambda command=command: process("stmotif", *command.split()), repeats=3, warm=False))
    print(f"\nThe report has {Path('out/report.html').stat().st_size / 1e6:.1f} MB.")
    data, keys = stm.read(F3), {"alphabet": 7, "word": 4, "block": "20x20", "sigma": 3, "kappa": 3}
    print(
        "stm.discover of one configuration: "
        f"{1000 * medians(lambda: stm.discover(data, **keys).motifs, repeats=15)[0]:.0f} ms warm."
    )
    plain_seconds, surrogate_seconds = medians(
        lambda: sweep(F3, keys, watch=False), lambda: sweep(F3, keys, watch=False, surrogates=99), repeats=2, warm=False
    )
    print(
        f"A sweep of it: {plain_seconds:.1f} s, and {surrogate_seconds - plain_seconds:.1f} s more with 99 surrogates."
    )
