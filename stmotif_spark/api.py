"""The Python calls that belong to no single analysis. Each imports what it needs, so that importing this is quick."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import ANALYSES, open_results
from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.fields import Fields
from stmotif_spark.data.load import FIELD
from stmotif_spark.data.source import INPUT, names_files
from stmotif_spark.errors import UserError
from stmotif_spark.keys.calls import given_keys, takes_keys
from stmotif_spark.keys.document import Document
from stmotif_spark.threads import core_count

if TYPE_CHECKING:
    import pandas as pd

    from stmotif_spark.data.typing import FieldLike
    from stmotif_spark.report.results import Results
    from stmotif_spark.spark.session import Spark


@takes_keys
def read(
    data: FieldLike | None = None,
    *,
    variable: str | Sequence[str] | None = None,
    time_axis: int | str | None = None,
    time_start: str | float | None = None,
    time_step: str | float | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    mute: bool | None = None,
    series: str | Sequence[str] | None = None,
    select: Mapping[str, object] | None = None,
    stations: str | Path | Mapping[str, object] | None = None,
    network: str | Path | Mapping[str, object] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    empty_rows: Literal["skip", "missing"] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    inline_byte: int | None = None,
    crossline_byte: int | None = None,
    x_byte: int | None = None,
    y_byte: int | None = None,
    path: str | Path | None = None,
    url: str | None = None,
    sha256: str | None = None,
) -> Dataset | Fields:
    """Read a file, or an object in memory, as one field: time series laid out along one or two space axes.

    The keywords are the keys of a sweep file's `input`. Notes on how the data was understood are logged.

    Parameters
    ----------
    data : a path or URI, an array with time first, a DataFrame or a DataArray. A list of paths, or a pattern such as
        "sst_*.nc", is joined along time. A dict of any of these is several fields.
    variable : which array, object or sheet to read, where the file has several. A list gives several fields.
    time_axis : the number or name of the time axis, where the file does not say.
    time_start, time_step : the first time and the step, such as "2012-03-01" and "5min", where the data has no times.
    missing : the numbers or words that mark missing values.
    mute : whether a series' leading and trailing zeros are missing.
    series : which columns are series.
    select : for any named axis, one label, or a `slice` of labels that includes both ends.
    stations : a table of coordinates, for series that are not in spatial order.
    network : a list of links or an adjacency matrix, which says which series are neighbours.
    columns : the roles of a table's columns: "time", "series" and "value".
    dates : how to read 01/02/2024.
    empty_rows : what a row of empty cells is, in a table with no time column.
    header, separator, decimal, encoding : the form of a text file, where it cannot be detected.
    inline_byte, crossline_byte, x_byte, y_byte : where a SEG-Y trace header has these, if not at the standard bytes.
    path, url, sha256 : in place of `data`, a path, or a public address and the checksum of its file.

    Returns
    -------
    A dataset, with `values` (time first, NaN where missing), `shape`, `time`, `space`, `unit`, `neighbours` and
    `notes`. For several fields, a mapping of their names to datasets on the same axes.

    Examples
    --------
    >>> data = stm.read("sweeps/demo/data.npy", select={"time": slice(20, 239)})
    >>> data.shape
    (220, 200)
    """
    keys = given_keys(locals(), "data")
    if isinstance(data, Dataset | Fields) and keys:
        raise UserError("this data has been read already. Give the keys where it is read.")
    if names_files(data):
        keys, data = {"path": data, **keys}, None
    return FIELD.read(INPUT.parse(keys), data)


def sweep(
    file: str | Path | Mapping[str, object],
    spark: Spark | None = None,
    *,
    input: FieldLike | None = None,
    output: str | Path | None = None,
    master: str | None = None,
) -> Results:
    """Run a sweep into its output folder. Configurations that are there already are not computed again.

    Parameters
    ----------
    file : the path of a sweep file, or a mapping of its keys.
    spark : a session to run on. By default, the active one, or else a new one that is stopped afterwards.
    input : in place of the file's input, a path or data in memory.
    output : in place of the file's output, a folder or URI.
    master : Spark's master for a new session, or "none" to run in this process without Spark. By default it is
        local Spark on all cores, or "none" if Java is missing.

    Returns
    -------
    The results of this sweep's configurations. `stm.open` also gives those of earlier sweeps into the folder.

    Examples
    --------
    >>> results = stm.sweep("sweeps/demo.yaml", master="none")
    >>> len(results.configs)
    24
    """
    from stmotif_spark.engine.run import run_sweep
    from stmotif_spark.engine.sweep_file import read_sweep
    from stmotif_spark.runners import check_choice, choose_runner

    check_choice(spark, master)
    document = Document.load(Path(file)) if isinstance(file, str | Path) else Document(file)
    base = Path(file).parent if isinstance(file, str | Path) else Path()
    path, in_memory = (input, None) if names_files(input) else (None, input)
    checked = read_sweep(document, ANALYSES, base, path, output, in_memory=in_memory is not None)
    data = checked.analysis.input_type.read(checked.source, in_memory)
    outcome = run_sweep(checked, data, lambda: choose_runner(spark, master))
    return open_results(checked.output.address, "sweep", outcome.config_ids, data)


def open(folder: str | Path, *, input: FieldLike | None = None, all: bool = False) -> Results:
    """Open the results in an output folder. Tables are read only when they are asked for.

    Parameters
    ----------
    folder : a path or URI.
    input : the data or its path. Pictures need it only if the folder has no copy, and the input has moved.
    all : whether listings such as `top` draw on every configuration in the folder. By default they draw on those
        that the latest sweep asked for. Tables have all of them, apart from those that a fix has superseded.

    Returns
    -------
    The results.

    Examples
    --------
    >>> stm.open("results/demo").table("configs", word=5, alphabet=7)["sigma"].tolist()
    [3, 5, 3, 5]
    """
    return open_results(folder, "all" if all else "folder", data=input)


@takes_keys
def generate(
    *,
    seed: int = 0,
    series: int = 1,
    times: int | None = None,
    motifs: int = 2,
    occurrences: int | Sequence[int] = 10,
    length: int | Sequence[int] = 50,
    amplitude: float | Sequence[float] = 1.0,
    dip: float | Sequence[float] = 0.0,
    fundamental: float = 4.0,
    length_fluctuation: float = 0.0,
    amplitude_fluctuation: float = 0.0,
    sparsity: float = 1.0,
    sparsity_fluctuation: float = 0.5,
    decoys: int = 0,
    noise: float = 0.1,
    smoothing: float = 0.0,
    walk: float = 0.0,
) -> tuple[Array, pd.DataFrame]:
    """Make synthetic data with planted motifs.

    Parameters
    ----------
    seed : the same seed gives the same data.
    series, times : the size of the data. With more than one series, a motif crosses neighbouring series.
    motifs : the number of distinct motifs.
    occurrences, length, amplitude : of each motif. A list gives the motifs their values in turn.
    dip : the samples by which an occurrence follows the one in the previous series. It may be a list too.
    fundamental : the cycles of a motif's highest harmonic.
    length_fluctuation, amplitude_fluctuation : the largest share by which an occurrence differs from its motif.
    sparsity, sparsity_fluctuation : in one series, the mean gap between occurrences in motif lengths, and its spread.
    decoys : scattered copies of one more shape, which are not in the truth.
    noise, smoothing, walk : the deviation of Gaussian noise, its smoothing in samples, and a random walk's step.

    Returns
    -------
    The (times, series) values, and the truth: a row of `motif`, `series`, `time` and `length` for each occurrence.

    Examples
    --------
    >>> values, truth = stm.generate(series=60, times=300, length=16, dip=[0, 0.5])
    >>> values.shape
    (300, 60)
    """
    keys = given_keys(locals())
    from stmotif_spark import synthetic

    return synthetic.generate(synthetic.read_spec(Document(keys)))


def score(found: pd.DataFrame, truth: pd.DataFrame, threshold: float = 0.5) -> tuple[float, float, float]:
    """Compare found occurrences with true ones, by the rules of the TSMD benchmark.

    Parameters
    ----------
    found, truth : a row of `motif`, `series`, `time` and `length` for each occurrence.
    threshold : the least overlap that counts, as a share of an occurrence's length.

    Returns
    -------
    Precision, recall and F1, each a mean over the true motifs.

    Examples
    --------
    >>> values, truth = stm.generate()
    >>> stm.score(truth, truth)
    (1.0, 1.0, 1.0)
    """
    from stmotif_spark.report.score import score_sets

    return score_sets(found, truth, threshold)


def matrix_profile(
    series: FieldLike, window: int, apart: int | None = None, threads: int | None = None
) -> tuple[Array, Array]:
    """Find each window's nearest neighbour in one series, by z-normalised distance.

    Parameters
    ----------
    series : anything that `read` takes, with one series.
    window : the samples in a window.
    apart : the fewest samples between the starts of a window and its neighbour. By default, `window`.
    threads : by default, one for each core.

    Returns
    -------
    Each window's distance to its neighbour, and where that starts. A flat window, or one with a gap, has inf and -1.

    Examples
    --------
    >>> distances, neighbours = stm.matrix_profile([0, 1, 5, 2, 9, 9, 3, 0, 2, 10, 4], 4)
    >>> int(neighbours[7])
    0
    """
    from stmotif_spark.kernels import distance

    data = read(series)
    if (
        not isinstance(data, Dataset)
        or data.series_count != 1
        or not 2 <= window <= data.shape[0]
        or (apart is not None and apart < 1)
    ):
        raise UserError(
            "a matrix profile needs one series, a `window` from 2 to its length, and `apart` of at least 1."
        )
    return distance.matrix_profile(data.rows(0, 1)[0], int(window), int(apart or window), threads or core_count())
