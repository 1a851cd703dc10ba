"""Commands on data files. None needs Spark."""

import io
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from stmotif_spark.analyses import ANALYSES
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.diagnosis import dead_zones
from stmotif_spark.data.options import DataFiles, input_options, keys_from_folder, read_files
from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError
from stmotif_spark.keys.document import Document
from stmotif_spark.report.sheets import printable


@input_options
def inspect(
    files: DataFiles,
    sweep: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the starter sweep file here.")] = None,
    **options: Any,
) -> None:
    """Show how a file is understood, and a starter sweep file that suits it."""
    source, data = read_files(files, options)
    print("\n".join(map(printable, _describe(data))))
    text = _starter_sweep(data, source, sweep)
    if sweep:
        _write_new({sweep: text.encode()})
        print(f"\nWrote {sweep}. Next: stmotif sweep {sweep}")
    else:
        print(f"\nA starter sweep file (--sweep FILE writes it):\n\n{text}", end="")


def generate(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.yaml", help="What to generate.")],
    output: Annotated[Path, typer.Option(metavar="DIR", help="Where to write data.npy and truth.csv.")],
) -> None:
    """Make synthetic data with planted motifs, and its truth."""
    from stmotif_spark import synthetic

    values, truth = synthetic.generate(synthetic.read_spec(Document.load(spec)))
    array = io.BytesIO()
    np.save(array, values)
    _write_new({output / "data.npy": array.getvalue(), output / "truth.csv": truth.to_csv(index=False).encode()})
    print(f"{output / 'data.npy'}: {len(values):,} times × {values.shape[1]:,} series")
    print(f"{output / 'truth.csv'}: {len(truth):,} occurrences of {truth['motif'].nunique():,} motifs")


def _describe(data: Dataset) -> list[str]:
    lines = [repr(data)]
    for axis in (data.time, *data.space):
        first, last = axis.take(np.array([0, len(axis) - 1])).labels()
        lines.append(f"  {axis.name}: {len(axis):,}, from {first} to {last} {axis.unit}".rstrip())
    low, high, total, present, empty_series = math.inf, -math.inf, 0.0, 0, 0
    for rows in data.chunks():
        counts = np.count_nonzero(~np.isnan(rows), axis=1)
        low, high = np.fmin.reduce(rows, None, initial=low), np.fmax.reduce(rows, None, initial=high)
        total += np.nansum(rows, dtype=float)
        present += counts.sum()
        empty_series += int(np.sum(counts == 0))
    absent = math.prod(data.shape) - present
    extent = f"from {low:.6g} to {high:.6g}, mean {total / present:.6g} {data.unit}".rstrip()
    lines.append(f"  values: {data.stored.dtype.name}, {extent}")
    empty = f"; {empty_series:,} series are empty" if empty_series else ""
    lines.append(f"  missing: {absent:,} ({absent / math.prod(data.shape):.1%}){empty}")
    return [*lines, *data.notes, *dead_zones(data)]


def _starter_sweep(data: Dataset, source: Source, sweep_file: Path | None) -> str:
    import yaml

    keys = keys_from_folder(source, sweep_file.parent if sweep_file else Path())
    head = {"input": keys, "output": f"results/{(sweep_file or Path(source.each_file()[0].name)).stem}"}
    analysis = next(analysis for analysis in ANALYSES.values() if analysis.is_default)
    return yaml.safe_dump(head, allow_unicode=True, sort_keys=False) + analysis.starter_grid(data)


def _write_new(files: dict[Path, bytes]) -> None:
    """Write the files, unless one exists with other content, which is the user's to delete."""
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise UserError(f"{path} exists and holds something else. Delete it, or choose another name.")
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {error.filename} ({error.strerror}). Choose another place.") from None
