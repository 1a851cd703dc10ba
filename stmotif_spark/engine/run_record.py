"""What the output folder keeps of a run: its sweep, without secrets or folder names, and its timings."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import PurePath

from stmotif_spark.engine.analysis import Facts
from stmotif_spark.engine.steps import Step
from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.storage import Location, redact
from stmotif_spark.store.folder import Folder, write_json
from stmotif_spark.store.writer import Writer
from stmotif_spark.version import __version__


class RunRecord:
    """It is first saved before any commit, because results are read together with its facts."""

    def __init__(self, writer: Writer, sweep: Sweep, facts: Facts, started: float) -> None:
        self._writer, self._started = writer, started
        self._file, self._record = _new_record(writer.folder, sweep, facts)
        self._steps: list[dict[str, float]] = []
        self._save()

    def add(self, step: Step, cores: int) -> None:
        self._steps.append(
            {
                "configurations": len(step.finished),
                "cores": cores,
                "tasks": step.batch.partitions * step.batch.stages,
                "seconds": round(step.seconds, 3),
                "busy_seconds": round(step.result.busy_seconds, 3),
            }
        )
        self._save()

    def _save(self) -> None:
        timings = {"seconds": round(time.perf_counter() - self._started, 3), "steps": self._steps}
        self._writer.put(self._file, write_json(self._record | timings))


def restore_facts(folder: Folder, sweep: Sweep, facts: Facts) -> None:
    """Record a run that computed nothing, if the folder has lost facts that its results are read with."""
    if any(facts.values()):
        stored = [run["facts"] for run in folder.runs()]
        if any(not any(fact in run.get(name, ()) for run in stored) for name in facts for fact in facts[name]):
            file, record = _new_record(folder, sweep, facts)
            folder.replace_file(file, write_json(record))


def _new_record(folder: Folder, sweep: Sweep, facts: Facts) -> tuple[Location, dict[str, object]]:
    now = datetime.now(UTC)
    keys = {name: value for name, value in sweep.content.items() if name not in ("input", "fields", "output")}
    content = _shareable(sweep.source.without_folders().as_sweep_keys() | keys)
    record = {"version": __version__, "started": now.isoformat(), "sweep": content, "facts": facts}
    return folder.metadata / f"run-{now:%Y%m%dT%H%M%S%f}.json", record


def _shareable(value: object) -> object:
    """The value as JSON can hold it, and without secrets or absolute paths."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(name): _shareable(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_shareable, value))
    if isinstance(value, int | float | None):
        return value
    return PurePath(str(value)).name if PurePath(str(value)).is_absolute() else redact(str(value))
