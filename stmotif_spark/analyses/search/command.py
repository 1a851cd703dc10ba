"""The command `stmotif search`, which answers one query without a sweep file."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from stmotif_spark.data.options import DataFile, input_keys, input_options
from stmotif_spark.data.source import INPUT
from stmotif_spark.engine.calls import analyse
from stmotif_spark.engine.sweep_file import AnyAnalysis
from stmotif_spark.errors import UserError
from stmotif_spark.keys.calls import given_keys
from stmotif_spark.keys.options import option_helps, with_options
from stmotif_spark.report.sheets import export
from stmotif_spark.report.terminal import Listing, ListingFormat, print_sheets

_ALL = 2**31 - 1


def search_command(analysis: AnyAnalysis) -> Callable[..., None]:
    @input_options
    @with_options(option_helps(key for key in analysis.keys if key.name != "variable"))
    def search(
        file: DataFile,
        series: Annotated[str | None, typer.Option(help="The query's series, by label; on a cube, x,y.")] = None,
        start: Annotated[str | None, typer.Option(help="The label of its first time.")] = None,
        length: Annotated[int | None, typer.Option(help="Its samples.")] = None,
        values: Annotated[str | None, typer.Option(help="Or its values: 1,2,3.")] = None,
        results: Annotated[
            str | None, typer.Option(metavar="DIR", help="Or the best motif of an earlier sweep.")
        ] = None,
        motif: Annotated[str | None, typer.Option(help="With --results: the best group of this word.")] = None,
        rank: Annotated[int | None, typer.Option(help="With --results: the group of this rank.")] = None,
        config_id: Annotated[str | None, typer.Option(help="With --results: in this configuration.")] = None,
        format: ListingFormat = Listing.text,
        **options: Any,
    ) -> None:
        """Find the windows nearest to one query."""
        place = {"series": series, "start": start, "length": length}
        earlier = {"results": results, "motif": motif, "rank": rank, "config_id": config_id}
        if not (query := given_keys(place | earlier | {"values": values and values.replace(",", " ").split()})):
            raise UserError("give the query: --series, --start and --length; or --values; or --results.")
        data = analysis.input_type.read(INPUT.parse({"path": file, **input_keys(options)}))
        found = analyse(
            analysis, data, queries=query, **{name: options[name] for name in analysis.key_names if name != "variable"}
        )
        if format == Listing.text:
            print_sheets(*found.summary(_ALL))
        else:
            print(export(found.top(_ALL), format))

    return search
