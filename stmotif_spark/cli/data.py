"""Commands on data files. None needs Spark."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import stmotif_spark as stm
from stmotif_spark.cli.options import (
    DataFile,
    Listing,
    given,
    input_keys,
    input_options,
    key_helps,
    say,
    show,
    with_options,
)
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.markers import likely_marker
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError
from stmotif_spark.keys.document import Document
from stmotif_spark.report.sheets import export, printable
from stmotif_spark.storage import is_uri, redact


@input_options
def inspect(
    file: DataFile,
    sweep: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the starter sweep file here.")] = None,
    **options: Any,
) -> None:
    """Show how a file is understood, and a starter sweep file that suits it."""
    from stmotif_spark.analyses.motifs.starter import starter_sweep

    keys = input_keys(options)
    data = stm.read(file, **keys)
    if (marker := likely_marker(data)) is not None:
        say(f"{marker:.9g} lies far from all other values, so it is taken to mark missing ones (--missing).")
        keys["missing"] = marker
        data = stm.read(file, **keys)
    print("\n".join(map(printable, _facts(data))))
    folder = sweep.parent if sweep else Path()
    keys["path"] = _from_folder(file, folder)
    keys = Source.model_validate(keys).keys_given()
    if "stations" in keys:
        keys["stations"] = _from_folder(keys["stations"]["path"], folder)
    text = starter_sweep(data, keys, f"results/{(sweep or Path(data.name)).stem}")
    if sweep:
        _write_new({sweep: text.encode()})
        print(f"\nWrote {sweep}. Next: stmotif sweep {sweep}")
    else:
        print(f"\nA starter sweep file (--sweep FILE writes it):\n\n{text}", end="")


def _from_folder(path: str, folder: Path) -> str:
    return (
        redact(path)
        if is_uri(path)
        else path
        if Path(path).is_absolute()
        else os.path.relpath(Path(path).resolve(), folder.resolve())
    )


def _facts(data: Dataset) -> list[str]:
    lines = [repr(data)]
    for axis in (data.time, *data.space):
        first, last = axis.take(np.array([0, len(axis) - 1])).labels()
        lines.append(f"  {axis.name}: {len(axis):,}, from {first} to {last} {axis.unit}".rstrip())
    low, high, total, present, empty = math.inf, -math.inf, 0.0, 0, 0
    for rows in data.chunks():
        counts = np.count_nonzero(~np.isnan(rows), axis=1)
        low, high = np.fmin.reduce(rows, None, initial=low), np.fmax.reduce(rows, None, initial=high)
        total, present, empty = (
            total + np.nansum(rows, dtype=float),
            present + counts.sum(),
            empty + np.sum(counts == 0),
        )
    absent = math.prod(data.shape) - present
    lines.append(f"  values: {data.stored.dtype.name}, from {low:.6g} to {high:.6g}, mean {total / present:.6g}")
    lines.append(
        f"  missing: {absent:,} ({absent / math.prod(data.shape):.1%})" + f"; {empty:,} series are empty" * bool(empty)
    )
    return [*lines, *data.notes]


@input_options
@with_options(key_helps("search"))
def search(
    file: DataFile,
    series: Annotated[str | None, typer.Option(help="The query's series, by label; on a cube, x,y.")] = None,
    start: Annotated[str | None, typer.Option(help="The label of its first time.")] = None,
    length: Annotated[int | None, typer.Option(help="Its samples.")] = None,
    values: Annotated[str | None, typer.Option(help="Or its values: 1,2,3.")] = None,
    results: Annotated[str | None, typer.Option(metavar="DIR", help="Or the best motif of an earlier sweep.")] = None,
    motif: Annotated[str | None, typer.Option(help="With --results: the best group of this word.")] = None,
    rank: Annotated[int | None, typer.Option(help="With --results: the group of this rank.")] = None,
    config_id: Annotated[str | None, typer.Option(help="With --results: in this configuration.")] = None,
    format: Annotated[Listing, typer.Option(case_sensitive=False)] = Listing.text,
    **options: Any,
) -> None:
    """Find the windows nearest to one query."""
    query = {"series": series, "start": start, "length": length, "values": values and values.replace(",", " ").split()}
    if not (query := given(query | {"results": results, "motif": motif, "rank": rank, "config_id": config_id})):
        raise UserError("give the query: --series, --start and --length; or --values; or --results.")
    keys = {name: value for name, value in given(options).items() if name in key_helps("search")}
    found = stm.search(stm.read(file, **input_keys(options)), query, **keys)
    if format == Listing.text:
        show(*found.summary(2**31))
    else:
        print(export(found.top(2**31), format))


def generate(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.yaml", help="What to generate.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where to write data.npy and truth.csv.")],
) -> None:
    """Make synthetic data with planted motifs, and its truth."""
    import io

    from stmotif_spark import synthetic

    values, truth = synthetic.generate(synthetic.read_spec(Document.load(spec)))
    array = io.BytesIO()
    np.save(array, values)
    _write_new({output / "data.npy": array.getvalue(), output / "truth.csv": truth.to_csv(index=False).encode()})
    print(f"{output / 'data.npy'}: {len(values):,} times × {values.shape[1]:,} series")
    print(f"{output / 'truth.csv'}: {len(truth):,} occurrences of {truth['motif'].nunique():,} motifs")


def _write_new(files: dict[Path, bytes]) -> None:
    """A file that holds anything else is the user's, and stays."""
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise UserError(f"{path} exists and holds something else. Delete it, or choose another name.")
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {error.filename} ({error.strerror}). Choose another place.") from None
