"""Commands on finished results."""

import logging
from enum import StrEnum
from typing import Annotated

import typer

from stmotif_spark import api
from stmotif_spark.errors import UserError
from stmotif_spark.keys.calls import given_keys
from stmotif_spark.report import sheets
from stmotif_spark.report.terminal import Listing, ListingFormat, print_sheets

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The output folder, or URI, of a sweep.")]
All = Annotated[
    bool, typer.Option("--all", help="Draw on every configuration in the folder, and not only the latest sweep's.")
]

log = logging.getLogger(__name__)


class Markup(StrEnum):
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


class ExportFormat(StrEnum):
    horizon = "horizon"
    segy = "segy"
    netcdf = "netcdf"
    geojson = "geojson"
    csv = "csv"


def top(
    folder: Folder,
    n: Annotated[int, typer.Option("-n", min=1, help="How many to list.")] = 10,
    by: Annotated[str | None, typer.Option(help="The order, such as excess, score or occurrences.")] = None,
    stable: Annotated[bool, typer.Option("--stable", help="List what recurs across configurations.")] = False,
    occurrences: Annotated[
        bool, typer.Option("--occurrences", help="Export their occurrences, with coordinates.")
    ] = False,
    format: ListingFormat = Listing.text,
    all: All = False,
    **options: str | None,
) -> None:
    """List the best findings of one configuration: of those that match, the one that found the most."""
    results, keys = api.open(folder, all=all), given_keys(options)
    if stable and by:
        raise UserError("--stable has its own order. Leave out --by.")
    if occurrences:
        places = results.stable_places(n, **keys) if stable else results.places(n, by, **keys)
        print(sheets.export(places, "json" if format == Listing.json else "csv"))
    elif format != Listing.text:
        print(sheets.export(results.stable(n, **keys) if stable else results.top(n, by, **keys), format))
    elif stable:
        findings = results.stable(n, **keys)
        print_sheets(results.view.store.outline["data"], results.view.stable_sheets(findings))
        for advice in results.view.stable_advice(findings):
            log.info("\n%s", advice)
    else:
        print_sheets(*results.summary(n, by, **keys))


def tables(
    folder: Folder,
    format: Annotated[Markup, typer.Option(case_sensitive=False)] = Markup.markdown,
    above: Annotated[
        int | None, typer.Option(min=0, help="In the paper's tables, count groups with more occurrences than this (7).")
    ] = None,
    all: All = False,
    **options: str | None,
) -> None:
    """Print the analysis's summary tables: the paper's Tables 3 to 6, or each configuration's totals."""
    results = api.open(folder, all=all)
    print("\n\n".join(getattr(sheet, format)() for sheet in results.tables(above, **given_keys(options))))
    timing = f"Configurations share their work, so only the whole has a time: {results.view.seconds():.1f} s."
    if format == Markup.csv:
        log.info("%s", timing)
    else:
        print(f"\n{'% ' * (format == Markup.latex)}{timing}")


def report(
    folder: Folder,
    output: Annotated[str | None, typer.Option(metavar="FILE", help="Write here in place of DIR/report.html.")] = None,
    input: Annotated[
        str | None, typer.Option(metavar="FILE", help="The data, if DIR has no copy of it and it has moved.")
    ] = None,
    all: All = False,
    **options: str | None,
) -> None:
    """Write one self-contained page of pictures. Options pick the configurations that it shows."""
    print(api.open(folder, input=input, all=all).report(output, **given_keys(options)))


def export(
    folder: Folder,
    output: Annotated[str, typer.Option(metavar="FILE", help="The file to write.")],
    format: Annotated[
        ExportFormat | None, typer.Option(case_sensitive=False, help="By default, the one that FILE's extension names.")
    ] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many findings.")] = 10,
    rank: Annotated[int | None, typer.Option(min=1, help="Only the finding of this rank.")] = None,
    input: Annotated[
        str | None, typer.Option(metavar="FILE", help="The data, for SEG-Y's headers or if DIR has no copy of it.")
    ] = None,
    all: All = False,
    **options: str | None,
) -> None:
    """Write the findings that `top` lists for other software: horizons, SEG-Y, NetCDF, GeoJSON or CSV."""
    results = api.open(folder, input=input, all=all)
    print(results.export(output, format, n, rank=rank, input=None, **given_keys(options)))


def score(
    folder: Folder,
    truth: Annotated[str, typer.Option(metavar="FILE", help="A table of motif, series, time and length.")],
    top: Annotated[
        int | None, typer.Option(min=1, help="Best findings to score. By default, as many as true sets.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="The least overlap that counts.")] = 0.5,
    format: ListingFormat = Listing.text,
) -> None:
    """Score each configuration against known occurrences, and store the table `scores`."""
    results = api.open(folder)
    scores, view = results.score(truth, top, threshold), results.view
    print(
        view.score_sheets(view.configs.for_tables({}))[0].text()
        if format == Listing.text
        else sheets.export(scores, format)
    )
