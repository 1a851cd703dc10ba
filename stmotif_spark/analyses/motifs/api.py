"""Registers `analysis: motifs`, and gives its Python call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from stmotif_spark.analyses import register
from stmotif_spark.analyses.motifs.analysis import Motifs
from stmotif_spark.engine.calls import analyse
from stmotif_spark.keys.calls import Values, takes_keys

if TYPE_CHECKING:
    from stmotif_spark.analyses.motifs.results import MotifResults
    from stmotif_spark.data.typing import FieldLike

MOTIFS = register(Motifs())


@takes_keys
def discover(
    data: FieldLike,
    *,
    alphabet: Values[int | Literal["auto"]] | None = None,
    word: Values[int],
    block: Values[str],
    sigma: Values[int],
    kappa: Values[int],
    rules: Values[Literal["paper", "stmotif"]] = "paper",
    breakpoints: Values[str | float] = "quantile",
    variable: Values[str] | None = None,
    difference: Values[Literal["none", "space"]] = "none",
    detrend: Values[bool] = False,
    anomaly: Values[int | str] = "none",
    equalize: Values[bool] = False,
    normalize: Values[Literal["global", "series"]] = "global",
    paa: Values[int] = 1,
    edges: Values[Literal["cut", "span"]] = "cut",
    finder: Values[Literal["sax", "projection", "profile"]] = "sax",
    positions: Values[int] | None = None,
    correlation: Values[float] = 0.8,
    occurrences: int | Literal["all", "none"] = "all",
    surrogates: int = 0,
    p_values: Literal["configuration", "sweep"] = "configuration",
    seed: int = 0,
    task_size: int | None = None,
) -> MotifResults:
    """Find words that repeat close together in space and time, by the Combined Series Approach, in this process.

    Each key up to `correlation` may be a list or a `range`, and every combination is run.

    Parameters
    ----------
    data : a path, an array with time first, a DataFrame, a DataArray, or what `stm.read` returned.
    alphabet : the number of letters that values are cut into, unless `breakpoints` are values.
    word : the letters in a motif.
    block : the neighbourhood in which occurrences are counted, as times × series: "20x20", or "20x8x8" in a cube.
    sigma : the fewest occurrences of a word in a block.
    kappa : the fewest series of a block that hold one.
    rules : whether to follow the paper's text, or the program behind its tables.
    breakpoints : where one letter ends and the next begins: "quantile", "gaussian", "floor", or values such as "35|55".
    variable : which variable to analyse, where the data has several. By default, each in turn.
    difference, detrend, anomaly, equalize, normalize : preparation, in this order: subtract each series from the next;
        remove its trend; remove its cycle ("day", "week", "month", "year" or a length); even out its variance over
        that cycle; z-score it alone.
    paa : the samples that are averaged into one letter.
    edges : whether a window may run past the end of its block.
    finder : what makes two windows the same motif.
    positions : for "projection", the letters that must agree.
    correlation : for "profile", the least correlation with a motif's centre.
    occurrences : keep the occurrences of only this many best shapes, and as many spells.
    surrogates : the number of noise fields that `p_value` is measured against.
    p_values : whether a p-value allows for all groups of its configuration, or of all configurations.
    seed : the seed of the surrogates and of the projections.
    task_size : the values that one thread processes at a time.

    Returns
    -------
    Results with the tables `motifs`, `best` and `occurrences`.

    Examples
    --------
    >>> found = stm.discover("sweeps/demo/data.npy", alphabet=5, word=[4, 5], block="20x20", sigma=3, kappa=3)
    >>> found.top(1, word=4)["motif"][0]
    'aeea'
    """
    return analyse(MOTIFS, **locals())
