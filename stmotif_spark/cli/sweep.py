"""`stmotif sweep` and `stmotif schema`."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import stmotif_spark as stm
from stmotif_spark.analyses import ANALYSES
from stmotif_spark.cli.options import say, show
from stmotif_spark.data.load import read
from stmotif_spark.engine.json_schema import json_schema
from stmotif_spark.engine.run import Outcome, check_room, disk_needed, missing_from, run_sweep
from stmotif_spark.engine.selection import most_prominent, natural
from stmotif_spark.engine.steps import Observer
from stmotif_spark.engine.sweep_file import Sweep, read_sweep
from stmotif_spark.errors import listed
from stmotif_spark.keys.document import Document
from stmotif_spark.store.folder import Folder


def sweep(
    file: Annotated[Path, typer.Argument(metavar="SWEEP.yaml", help="The sweep file.")],
    input: Annotated[str | None, typer.Option(metavar="FILE", help="Read this in place of the file's input.")] = None,
    output: Annotated[str | None, typer.Option(metavar="DIR", help="Write here in place of the file's output.")] = None,
    master: Annotated[
        str | None, typer.Option(metavar="URL", help="Spark's master. By default, all local cores.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would run, and its size. Starts no JVM.")
    ] = False,
) -> None:
    """Run a sweep file's grid on Spark. Running it again does only what is missing."""
    checked = read_sweep(Document.load(file), ANALYSES, file.parent, input, output)
    if dry_run:
        _preview(checked)
        return
    data = read(checked.source)
    say("\n  ".join([repr(data), *data.notes]))
    if checked.skipped:
        say(_skips(checked.skipped))
    try:
        with _observer() as observer:
            outcome = run_sweep(checked, data, observer, master=master)
    except KeyboardInterrupt:
        say("Stopped. What was committed is kept: run again to resume.")
        raise
    _summarise(checked, outcome)


def schema() -> None:
    """Print the sweep file's JSON Schema, for editors."""
    print(json.dumps(json_schema(ANALYSES), indent=1, ensure_ascii=False))


@contextmanager
def _observer() -> Iterator[Observer]:
    if not sys.stderr.isatty():
        yield Observer(say)
        return
    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting Spark; the first run also compiles", total=None)
        yield Observer(say, lambda done, total: bar.update(task, description="Computing", completed=done, total=total))


def _skips(skipped: Counter[str]) -> str:
    reasons = "; ".join(f"{count:,} with {reason}" for reason, count in skipped.most_common())
    return f"Skipping {skipped.total():,} combinations that cannot apply: {reasons}."


def _preview(sweep: Sweep) -> None:
    print(
        f"{len({sweep.analysis.config_id(point) for point in sweep.points}):,} configurations of {sweep.analysis.name}"
    )
    for key in sweep.analysis.keys:
        if (values := {point[key.name] for point in sweep.points} - {None}) - {key.default}:
            print(f"  {key.name}: {listed(sorted(values, key=natural), 20)}")
    if sweep.skipped:
        print(_skips(sweep.skipped))
    if sweep.source.url and not sweep.source.download.exists():
        print(f"{sweep.source.name} has not been downloaded yet, so the size of the results is not estimated.")
        return
    data, facts = read(sweep.source), dict[str, Any]()
    say("\n  ".join([repr(data), *data.notes]))
    configs = sweep.configs(data, facts)
    todo = missing_from(Folder(sweep.output), sweep, configs, data)
    print(f"{len(todo):,} would run, and {len(configs) - len(todo):,} are already in {sweep.output}.")
    if todo:
        plan = sweep.analysis.plan(todo, data, facts)
        rows = plan.rows()
        needed = disk_needed(sweep, rows, data)
        estimates = ", ".join(f"{float(f'{count:.2g}'):,.0f} rows of {name}" for name, count in rows.items())
        print(*plan.notes, f"About {estimates}: {needed / 1e6:,.1f} MB on disk.", sep="\n")
        check_room(sweep, needed)


def _summarise(sweep: Sweep, outcome: Outcome) -> None:
    results, own = stm.open(sweep.output.address), {config.id for config in outcome.configs}
    configs = [row for row in results.view.matching({}) if row["config_id"] in own]
    ran = f"{outcome.computed:,} computed in {outcome.seconds:.1f} s" if outcome.computed else "all were there already"
    print(f"{len(configs):,} configuration{'s' * (len(configs) != 1)} in {sweep.output}: {ran}.\n")
    show(*results.summary(config_id=most_prominent(configs, sweep.analysis)["config_id"]))
    for advice in results.view.advice(configs):
        say(f"\n{advice}")
    folder = shlex.quote(repr(sweep.output))
    stable = " --stable" * (sweep.analysis.name == "motifs" and len(configs) > 1)
    print(f"\nNext:\n  stmotif top {folder}{stable}\n  stmotif tables {folder}\n  stmotif report {folder}")
