"""Commands on finished results."""

from enum import StrEnum
from typing import Annotated, Any

import typer

import stmotif_spark as stm
from stmotif_spark.analyses.motifs.kernels.order import REPORTED_ABOVE
from stmotif_spark.cli.options import Folder, Listing, config_options, given, say, show
from stmotif_spark.errors import UserError
from stmotif_spark.report.sheets import export

Count = Annotated[int, typer.Option("-n", min=1, help="How many to list.")]
Format = Annotated[Listing, typer.Option(case_sensitive=False)]


class Markup(StrEnum):
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


@config_options
def top(
    folder: Folder,
    n: Count = 10,
    by: Annotated[str | None, typer.Option(help="For motifs: excess (the default), score or occurrences.")] = None,
    stable: Annotated[bool, typer.Option("--stable", help="List the motifs that recur across configurations.")] = False,
    occurrences: Annotated[
        bool, typer.Option("--occurrences", help="Export their occurrences, with coordinates.")
    ] = False,
    format: Format = Listing.text,
    **keys: Any,
) -> None:
    """List the best findings of one configuration: of those that match, the one with the most reported words."""
    results, keys = stm.open(folder), given(keys)
    if stable and by:
        raise UserError("--stable has its own order. Leave out --by.")
    if occurrences:
        places = results.stable_places(n, **keys) if stable else results.places(n, by, **keys)
        print(export(places, "json" if format == Listing.json else "csv"))
    elif format != Listing.text:
        print(export(results.stable(n, **keys) if stable else results.top(n, by, **keys), format))
    elif stable:
        from stmotif_spark.analyses.motifs.stable import stable_sheets

        findings = results.stable(n, **keys)
        show(results.view.store.outline["data"], stable_sheets(results.view, findings))
        if findings["p_value"].isna().any():
            say("\nChance clusters recur too. For p-values, add `surrogates: 99` to the sweep file's top level.")
    else:
        show(*results.summary(n, by, **keys))


@config_options
def tables(
    folder: Folder,
    format: Annotated[Markup, typer.Option(case_sensitive=False)] = Markup.markdown,
    above: Annotated[
        int, typer.Option(min=0, help="A reported group has more occurrences than this.")
    ] = REPORTED_ABOVE,
    **keys: Any,
) -> None:
    """Print the paper's Tables 3 to 6 for this sweep; for other analyses, their totals."""
    results = stm.open(folder)
    print("\n\n".join(getattr(sheet, format)() for sheet in results.tables(above, **given(keys))))
    took = f"Configurations share their work, so only the whole has a time: {results.view.seconds():.1f} s."
    if format == Markup.csv:
        say(took)
    else:
        print(f"\n{'% ' * (format == Markup.latex)}{took}")


@config_options
def report(
    folder: Folder,
    output: Annotated[str | None, typer.Option(metavar="FILE", help="Write here in place of DIR/report.html.")] = None,
    **keys: Any,
) -> None:
    """Write one self-contained page of pictures. Options pick the configurations that it shows."""
    print(stm.open(folder).report(output, **given(keys)))


def score(
    folder: Folder,
    truth: Annotated[str, typer.Option(metavar="FILE", help="A table of motif, series, time and length.")],
    top: Annotated[
        int | None, typer.Option(min=1, help="Best findings to score. By default, as many as true sets.")
    ] = None,
    threshold: Annotated[float, typer.Option(help="The least overlap that counts.")] = 0.5,
    format: Format = Listing.text,
) -> None:
    """Score each configuration against known occurrences, and store the table `scores`."""
    results = stm.open(folder)
    scores = results.score(truth, top, threshold)
    print(results.view.score_sheet().text() if format == Listing.text else export(scores, format))
