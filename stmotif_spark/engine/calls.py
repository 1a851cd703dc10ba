"""What an analysis's Python call does: run in this process, and keep the results in memory."""

import logging
from pathlib import Path
from typing import Any

from stmotif_spark.engine.analysis import Analysis, Result
from stmotif_spark.keys.calls import given_keys

log = logging.getLogger(__name__)


def analyse(analysis: Analysis[Any, Result], /, data: object, **keys: object) -> Result:
    """Run an analysis on anything that its input type reads. `keys` are its grid keys and top-level keys."""
    from stmotif_spark.engine.in_memory import compute, sweep_of  # executors import this module, and need none of that

    sweep = sweep_of(analysis, given_keys(keys))
    source, given = (sweep.source.at(data), None) if isinstance(data, str | Path) else (sweep.source, data)
    store = compute(sweep, analysis.input_type.read(source, given))
    if sweep.skipped:
        log.warning("%s", sweep.describe_skipped())
    for note in store.facts("notes"):
        log.warning("%s", note)
    return analysis.results(store)
