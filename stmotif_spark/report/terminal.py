"""Printing for commands. Results go to standard output, and messages go through `logging` to standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from stmotif_spark.report.sheets import Sheet, printable
from stmotif_spark.storage import redact


class Listing(StrEnum):
    text = "text"
    csv = "csv"
    json = "json"


ListingFormat = Annotated[Listing, typer.Option("--format", case_sensitive=False)]


class StandardErrorHandler(logging.Handler):
    """Prints to whatever `sys.stderr` is at the time, since a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print("\n".join(map(printable, redact(record.getMessage()).splitlines())), file=sys.stderr, flush=True)


def print_sheets(heading: str, sheets: Iterable[Sheet]) -> None:
    print("\n\n".join([printable(heading), *(sheet.text() for sheet in sheets)]))


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None] | None]:
    if not sys.stderr.isatty():
        yield None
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
        task = bar.add_task("Starting; the first run also compiles", total=None)
        yield lambda share: bar.update(task, description="Computing", completed=share, total=1)
