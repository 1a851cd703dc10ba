"""The command `stmotif`. Results go to standard output, and everything else to standard error."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from stmotif_spark.cli import data, results, sweep
from stmotif_spark.cli.options import say
from stmotif_spark.errors import RunError, UserError
from stmotif_spark.storage import redact
from stmotif_spark.version import __version__

app = typer.Typer(
    help="Find patterns that repeat close together in space and time, and sweep their parameters on Spark.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    data.inspect,
    sweep.sweep,
    results.top,
    results.tables,
    results.report,
    data.search,
    data.generate,
    results.score,
    sweep.schema,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stmotif-spark {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 on a user's mistake, 1 on any other failure, and 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has σ
    try:
        app(arguments, prog_name="stmotif")
    except Exception as error:
        if os.environ.get("STMOTIF_TRACEBACK"):
            raise
        expected = isinstance(error, UserError | RunError | OSError)
        say(redact(f"error: {error}" if expected else f"error: {error!r}. Set STMOTIF_TRACEBACK=1 to see where."))
        sys.exit(2 if isinstance(error, UserError) else 1)
