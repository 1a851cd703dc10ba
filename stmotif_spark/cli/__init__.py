"""The command `stmotif`. Results go to standard output, and everything else to standard error."""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from stmotif_spark.analyses import ANALYSES
from stmotif_spark.cli import data, results, sweep
from stmotif_spark.engine.selection import selectable_keys
from stmotif_spark.errors import RunError, UserError
from stmotif_spark.keys.options import option_helps, with_options
from stmotif_spark.report.terminal import StandardErrorHandler
from stmotif_spark.version import __version__

INTERRUPTED = 130  # the exit status after Ctrl-C

log = logging.getLogger("stmotif_spark")


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 2 on a user's mistake, 1 on any other failure, and 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has σ
    with _messages_on_standard_error():
        try:
            _build_app()(arguments, prog_name="stmotif")
        except Exception as error:
            if os.environ.get("STMOTIF_TRACEBACK"):
                raise
            if isinstance(error, UserError | RunError | OSError):
                log.error("error: %s", error)
            else:
                log.error("error: %r. Set STMOTIF_TRACEBACK=1 to see where.", error)
            sys.exit(2 if isinstance(error, UserError) else 1)


def _build_app() -> typer.Typer:
    """The commands, with an option for every key of the analyses that are registered now."""
    app = typer.Typer(
        help="Find patterns that repeat close together in space and time, and sweep their parameters on Spark.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    keys = (key for analysis in ANALYSES.values() for key in selectable_keys(analysis))
    with_keys = with_options({"config_id": "The id of one configuration"} | option_helps(keys))

    commands: list[Callable[..., None]] = [data.inspect, sweep.sweep]
    commands += [with_keys(results.top), with_keys(results.tables), with_keys(results.report)]
    commands.append(with_keys(results.export))
    commands += (command for analysis in ANALYSES.values() for command in analysis.commands())
    commands += [data.generate, results.score, sweep.schema]
    for command in commands:
        app.command()(command)
    return app


@contextmanager
def _messages_on_standard_error() -> Iterator[None]:
    handler, level, propagate = StandardErrorHandler(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # a library may have given the root logger a handler, which would print each message again
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stmotif-spark {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass
