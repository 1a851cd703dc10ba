"""What the output folder keeps of a run: its sweep without secrets or folders, and its timings."""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from stmotif_spark.engine.sweep_file import Sweep
from stmotif_spark.storage import redact
from stmotif_spark.store.writer import Writer
from stmotif_spark.version import __version__


class Record:
    def __init__(self, writer: Writer, sweep: Sweep, facts: dict[str, Any], started: float) -> None:
        self.writer, self.started = writer, started
        now = datetime.now(UTC)
        self.file = writer.folder.own / f"run-{now:%Y%m%dT%H%M%S%f}.json"
        keys = sweep.source.without_folders().keys_given()
        content = {"input": keys} | {k: v for k, v in sweep.content.items() if k not in ("input", "output")}
        self.about = {"version": __version__, "started": now.isoformat(), "sweep": _plain(content), "facts": facts}
        self.steps: list[dict[str, Any]] = []
        self._save()  # before any commit: results are read with its facts

    def add_step(self, **step: Any) -> None:
        self.steps.append(step)
        self._save()

    def _save(self) -> None:
        about = self.about | {"seconds": round(time.perf_counter() - self.started, 3), "steps": self.steps}
        self.writer.put(self.file, lambda stream: stream.write(json.dumps(about, indent=1).encode()))


def _plain(value: Any) -> Any:
    """As JSON can hold it, and without secrets."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(name): _plain(own) for name, own in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return value if isinstance(value, int | float | None) else redact(str(value))
