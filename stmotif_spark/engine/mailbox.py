"""Running a job's stages within one process: an executor's task, or the caller of the Python API."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from stmotif_spark.engine.analysis import Config, Job, Message, Task
from stmotif_spark.errors import listed


class JobError(Exception):
    """A job's failure, with its configurations."""


class Mailbox:
    """A job's messages, until their stage runs."""

    def __init__(self, first_parts: Iterable[int] = ()) -> None:
        self._stages: dict[int, dict[tuple[int, ...], list[Any]]] = defaultdict(lambda: defaultdict(list))
        for part in first_parts:
            self.post(Message(0, (part,), None))

    def post(self, message: Message) -> None:
        self._stages[message.stage][message.key].append(message.payload)

    def deliver(self, job: Job, task: Task, last_stage: int) -> Iterator[Message]:
        """Run the job up to that stage, and yield its messages for later ones."""
        try:
            for stage in range(last_stage + 1):
                due = self._stages.pop(stage, {})
                for key in sorted(due):
                    for message in job.run(stage, key, due.pop(key), task):
                        if message.stage <= last_stage:
                            self.post(message)
                        else:
                            yield message
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise JobError(f"{_describe(job.configs)}: {cause}") from error


def _describe(configs: Sequence[Config]) -> str:
    shared = [f"{n} {v}" for n, v in configs[0].values.items() if v is not None and all(c[n] == v for c in configs)]
    return f"configuration {listed((config.id for config in configs), 3)} ({', '.join(shared)})"
