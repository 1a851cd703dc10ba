"""`stmotif sweep` and `stmotif schema`."""

import json
import logging
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stmotif_spark.analyses import ANALYSES, open_results
from stmotif_spark.engine.analysis import Facts
from stmotif_spark.engine.cost import check_room, describe_cost, estimate_bytes
from stmotif_spark.engine.reference import json_schema, reference_page
from stmotif_spark.engine.selection import natural
from stmotif_spark.engine.sweep_file import Sweep, read_sweep
from stmotif_spark.errors import counted, listed
from stmotif_spark.keys.document import Document
from stmotif_spark.report.terminal import print_sheets, progress_bar

if TYPE_CHECKING:
    from stmotif_spark.engine.run import Outcome

log = logging.getLogger(__name__)


class SchemaFormat(StrEnum):
    json = "json"
    markdown = "markdown"


def sweep(
    file: Annotated[Path, typer.Argument(metavar="SWEEP.yaml", help="The sweep file.")],
    input: Annotated[str | None, typer.Option(metavar="FILE", help="Read this in place of the file's input.")] = None,
    output: Annotated[str | None, typer.Option(metavar="DIR", help="Write here in place of the file's output.")] = None,
    master: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Spark's master, or none to run in this process. By default, local Spark, or none if Java is missing.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would run, and its size. Starts no JVM.")
    ] = False,
) -> None:
    """Run a sweep file's grid. Running it again does only what is missing."""
    from stmotif_spark.engine.run import run_sweep  # other commands start sooner without these
    from stmotif_spark.runners import choose_runner

    checked = read_sweep(Document.load(file), ANALYSES, file.parent, input, output)
    if dry_run:
        _preview(checked)
        return
    data = checked.analysis.input_type.read(checked.source)
    try:
        with progress_bar() as show_progress:
            outcome = run_sweep(checked, data, lambda: choose_runner(None, master), show_progress)
    except KeyboardInterrupt:
        log.warning("Stopped. What was committed is kept: run again to resume.")
        raise
    _summarise(checked, outcome)


def schema(format: Annotated[SchemaFormat, typer.Option(case_sensitive=False)] = SchemaFormat.json) -> None:
    """Print the sweep file's JSON Schema, for editors, or a reference page of all keys."""
    if format == SchemaFormat.json:
        print(json.dumps(json_schema(ANALYSES), indent=1, ensure_ascii=False))
    else:
        from stmotif_spark import synthetic

        print(reference_page(ANALYSES, synthetic.KEYS))


def _preview(sweep: Sweep) -> None:
    from stmotif_spark.engine.resume import survey_folder

    analysis, combinations = sweep.analysis, sweep.combinations
    has_variables = sweep.source.fields or isinstance(sweep.source.variable, tuple)
    each = ", for each variable" if has_variables and not any(c.get("variable") for c in combinations) else ""
    print(f"{len(set(map(analysis.config_id, combinations))):,} configurations of {analysis.name}{each}")
    for name in analysis.key_names:
        values = {combination[name] for combination in combinations} - {None}
        if values - {key.default for key in analysis.keys if key.name == name}:
            print(f"  {name}: {listed(sorted(values, key=natural), 20)}")
    if sweep.skipped:
        print(sweep.describe_skipped())
    if sweep.source.url and not sweep.source.download.exists():
        print(f"{sweep.source.name} has not been downloaded yet, so the size of the results is not estimated.")
        return
    data, facts = analysis.input_type.read(sweep.source), Facts()
    configs = sweep.configs(data, facts)
    survey = survey_folder(sweep, configs, data)
    print(
        f"{len(survey.missing):,} would run, and {len(configs) - len(survey.missing):,} are already in {sweep.output}."
    )
    if survey.missing:
        plan = sweep.plan(survey.missing, data, facts)
        rows = plan.estimate_rows()
        needed = estimate_bytes(analysis.tables, rows) + survey.copy_bytes
        estimates = ", ".join(f"{float(f'{count:.2g}'):,.0f} rows of {name}" for name, count in rows.items())
        print(
            *plan.notes,
            describe_cost(plan, sweep.options["task_size"]),
            *[f"About {estimates}: {needed / 1e6:,.1f} MB on disk."] * bool(rows),
            sep="\n",
        )
        check_room(sweep.output, needed)


def _summarise(sweep: Sweep, outcome: "Outcome") -> None:
    results = open_results(sweep.output.address, "sweep", outcome.config_ids)
    configs = results.view.configs.for_listings({})
    ran = f"{outcome.computed:,} computed in {outcome.seconds:.1f} s" if outcome.computed else "all were there already"
    print(f"{counted(len(configs), 'configuration')} in {sweep.output}: {ran}.\n")
    print_sheets(*results.summary())
    for advice in results.view.advice(configs):
        log.warning("\n%s", advice)
    folder = shlex.quote(repr(sweep.output))
    stable = " --stable" * results.view.has_stable_findings(configs)
    print(f"\nNext:\n  stmotif top {folder}{stable}\n  stmotif tables {folder}\n  stmotif report {folder}")
