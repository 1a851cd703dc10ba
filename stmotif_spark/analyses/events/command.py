"""The command `stmotif find`: from a file to listed events and a report."""

import shlex
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from stmotif_spark.analyses import open_results
from stmotif_spark.data.inputs import log_notes
from stmotif_spark.data.options import DataFiles, input_options, keys_from_folder, read_files
from stmotif_spark.engine.sweep_file import AnyAnalysis, read_sweep
from stmotif_spark.errors import UserError
from stmotif_spark.keys.calls import given_keys
from stmotif_spark.keys.document import Document
from stmotif_spark.keys.options import option_helps, with_options
from stmotif_spark.report.sheets import export
from stmotif_spark.report.terminal import Listing, ListingFormat, print_sheets, progress_bar
from stmotif_spark.storage import is_uri


def find_command(analysis: AnyAnalysis) -> Callable[..., None]:
    grid_keys = [key for key in analysis.keys if key.name != "variable"]  # that option is the input's

    @input_options
    @with_options(option_helps([*grid_keys, *analysis.options]))
    def find(
        files: DataFiles,
        output: Annotated[
            str | None, typer.Option(metavar="DIR", help="Where to write. By default, results/ and the file's name.")
        ] = None,
        n: Annotated[int, typer.Option("-n", min=1, help="How many to list.")] = 10,
        format: ListingFormat = Listing.text,
        **options: Any,
    ) -> None:
        """Find what happened, where, when and how fast. It needs no parameters and no Java."""
        import pandas as pd

        from stmotif_spark.analyses.events.automatic import choose_grid
        from stmotif_spark.engine.run import run_sweep
        from stmotif_spark.engine.runner import ThreadRunner
        from stmotif_spark.report.page import write_report

        if output and is_uri(output):
            raise UserError("`find` writes to a folder on this machine. For a URI, use `stmotif sweep --output`.")
        given, top_level = (
            given_keys({key.name: options[key.name] and key.parse(options[key.name]) for key in keys})
            for keys in (grid_keys, analysis.options)
        )
        source, data = read_files(files, options)
        log_notes(data)
        folder = Path(output or f"results/{Path(source.each_file()[0].name).stem}-events")
        grids = choose_grid(data, given, both_methods=True)
        content = {"analysis": analysis.name, "input": source.keys_given(), **top_level, "grid": grids}
        sweep = read_sweep(Document(content), {analysis.name: analysis}, output=folder)
        with progress_bar() as show_progress:
            outcome = run_sweep(sweep, data, ThreadRunner, show_progress)
        sweep_file = _write_sweep_file(folder, content | {"input": keys_from_folder(source, folder), "output": "."})
        results = open_results(folder, "sweep", outcome.config_ids, data)
        if format == Listing.text:
            for grid in grids:
                print_sheets(*results.summary(n, method=grid["method"]))
                print()
        else:
            print(export(pd.concat([results.top(n, method=grid["method"]) for grid in grids]), format))
        report = write_report(results.view, {}, None, results.view.configs.choose({"method": grids[0]["method"]}))
        written = f"The report: {report}\nTo repeat or change it: stmotif sweep {shlex.quote(str(sweep_file))}"
        typer.echo(written, err=format != Listing.text)

    return find


def _write_sweep_file(folder: Path, content: dict[str, Any]) -> Path:
    """An earlier file that differs is left alone, as the user may have edited it."""
    import yaml

    text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False).encode()
    names = (folder / ("sweep.yaml" if number == 1 else f"sweep-{number}.yaml") for number in count(1))
    file = next(file for file in names if not file.exists() or file.read_bytes() == text)
    if not file.exists():
        file.write_bytes(text)
    return file
