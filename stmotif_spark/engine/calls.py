"""What an analysis's Python call does: run in this process, and keep the results in memory."""

import logging
from typing import Any

from stmotif_spark.data.source import INPUT, Source, names_files
from stmotif_spark.engine.analysis import Analysis, Result
from stmotif_spark.keys.calls import given_keys

log = logging.getLogger(__name__)


def analyse(analysis: Analysis[Any, Result], /, data: object, **keys: object) -> Result:
    """Run an analysis on anything that its input type reads. `keys` are its grid keys and top-level keys."""
    from stmotif_spark.engine.in_memory import compute, sweep_of  # executors import this module, and need none of that

    # None stands for a key's default, except where it can be read as the word "none".
    words = {key.name: keys[key.name] for key in analysis.options if key.name in keys and "none" in key.kind.expected}
    sweep = sweep_of(analysis, given_keys(keys) | words)
    store = compute(sweep, _read(analysis, sweep.source, data))
    if sweep.skipped:
        log.warning("%s", sweep.describe_skipped())
    for note in store.facts("notes"):
        log.warning("%s", note)
    return analysis.results(store)


def read_given(analysis: Analysis[Any, object], data: object, variable: object) -> Any:
    """Read the data ahead of `analyse`, for a call that looks at it first. `variable` is the grid key's value."""
    names = [variable] if isinstance(variable, str) else variable
    return _read(analysis, INPUT.parse({"variable": names}), data)


def _read(analysis: Analysis[Any, object], source: Source, data: object) -> Any:
    return analysis.input_type.read(source.at(data)) if names_files(data) else analysis.input_type.read(source, data)
