"""Find patterns that repeat close together in space and time, and sweep their parameters on Spark.

Each function imports what it needs when it is called: executors and `stmotif --help` import this module too.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from stmotif_spark.errors import RunError, UserError
from stmotif_spark.version import __version__

if TYPE_CHECKING:
    from collections.abc import Mapping

    from stmotif_spark.arrays import Array
    from stmotif_spark.data.dataset import Dataset
    from stmotif_spark.report.results import Results

__all__ = [
    "RunError",
    "UserError",
    "__version__",
    "discover",
    "generate",
    "matrix_profile",
    "open",
    "read",
    "regions",
    "score",
    "search",
    "sets",
    "sweep",
]


def read(data: Any, **keys: Any) -> Dataset:
    """A file, URI, array, DataFrame or DataArray as a dataset. `keys` are those of a sweep file's `input`."""
    from stmotif_spark.data import load
    from stmotif_spark.data.dataset import Dataset
    from stmotif_spark.engine.sweep_file import read_source
    from stmotif_spark.keys.document import Document

    if isinstance(data, Dataset):
        if keys:
            raise UserError("this data has been read already. Give the keys where it is read.")
        return data
    named, document = isinstance(data, str | Path), Document("")
    source = read_source(document, {"path": str(data), **keys} if named else keys)
    document.raise_mistakes()
    return load.read(source, None if named else data)


def discover(data: Any, **keys: Any) -> Results:
    """Motifs by the Combined Series Approach, in this process. `keys` are the grid's, and `surrogates` and `seed`."""
    return _here("motifs", data, keys)


def sets(data: Any, **keys: Any) -> Results:
    """Motif sets in each single series, in this process."""
    return _here("sets", data, keys)


def search(data: Any, queries: Any, **keys: Any) -> Results:
    """The windows nearest to each query, in this process."""
    return _here("search", data, {"queries": queries, **keys})


def regions(data: Any, **keys: Any) -> Results:
    """Regions of series whose scalograms are alike, in this process."""
    return _here("regions", data, keys)


def sweep(
    file: str | Path | Mapping[str, Any],
    spark: Any = None,
    *,
    input: Any = None,
    output: str | Path | None = None,
    master: str | None = None,
) -> Results:
    """Run a sweep file, or a mapping of its keys, on Spark. A session that is given or already active is left running.

    `input` replaces the file's: a path, or anything that `read` takes.
    """
    from stmotif_spark.analyses import ANALYSES
    from stmotif_spark.data import load
    from stmotif_spark.data.dataset import Dataset
    from stmotif_spark.engine.run import run_sweep
    from stmotif_spark.engine.steps import Observer
    from stmotif_spark.engine.sweep_file import read_sweep
    from stmotif_spark.keys.document import Document

    document, base = (
        (Document.load(Path(file)), Path(file).parent) if isinstance(file, str | Path) else (Document("", file), Path())
    )
    in_memory = not isinstance(input, str | Path | None)
    checked = read_sweep(document, ANALYSES, base, "data" if in_memory else input, output)
    data = input if isinstance(input, Dataset) else load.read(checked.source, input if in_memory else None)
    run_sweep(checked, data, Observer(), spark, master)
    return open(checked.output.address)


def open(folder: str | Path) -> Results:
    """The results in an output folder or URI. Tables are read only when asked for."""
    from stmotif_spark.report.results import Results
    from stmotif_spark.storage import Location, absolute
    from stmotif_spark.store.folder import Folder
    from stmotif_spark.store.reader import FolderStore

    return Results(FolderStore(Folder(Location(absolute(folder)))))


def generate(**keys: Any) -> tuple[Array, Any]:
    """Synthetic (times, series) values with planted motifs, and their truth as a DataFrame."""
    from stmotif_spark import synthetic
    from stmotif_spark.keys.document import Document

    return synthetic.generate(synthetic.read_spec(Document("", keys)))


def score(found: Any, truth: Any, threshold: float = 0.5) -> tuple[float, float, float]:
    """Precision, recall and F1 of one DataFrame of `motif`, `series`, `time` and `length` against another."""
    from stmotif_spark.report.score import score_sets

    return score_sets(found, truth, threshold)


def matrix_profile(
    series: Any, window: int, apart: int | None = None, threads: int | None = None
) -> tuple[Array, Array]:
    """Each window's z-normalised distance to its nearest neighbour, and where that starts.

    A neighbour starts at least `apart` away (by default, a window). Flat windows and gaps get inf and -1.
    """
    from stmotif_spark.engine.schedule import core_count
    from stmotif_spark.kernels import distance

    data = read(series)
    if data.series_count != 1 or not 2 <= window <= data.shape[0] or (apart is not None and apart < 1):
        raise UserError(
            "a matrix profile needs one series, a `window` from 2 to its length, and `apart` of at least 1."
        )
    return distance.matrix_profile(data.rows(0, 1)[0], int(window), int(apart or window), threads or core_count())


def _here(analysis: str, given: Any, keys: Mapping[str, Any]) -> Results:
    from stmotif_spark.analyses import ANALYSES
    from stmotif_spark.engine.in_process import run_here
    from stmotif_spark.engine.sweep_file import TASK_SIZE, read_sweep
    from stmotif_spark.keys.document import Document
    from stmotif_spark.report.results import Results

    top_level = {key.name for key in (*ANALYSES[analysis].options, TASK_SIZE)}
    content = {name: value for name, value in keys.items() if name in top_level}
    content |= {"analysis": analysis, "grid": {name: value for name, value in keys.items() if name not in top_level}}
    return Results(run_here(read_sweep(Document("", content), ANALYSES, needs_input=False), read(given)))
