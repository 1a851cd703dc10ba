"""How an analysis describes its work: a plan of jobs, whose stages run as tasks and exchange messages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.store.tables import row_count, to_table
from stmotif_spark.tiles import Tiles

MessageKey = tuple[int, ...]


@dataclass(frozen=True)
class Config:
    """A configuration: one value for each key. `config["word"]` reads one; it is None where the key does not apply."""

    id: str
    values: Mapping[str, Any]
    # An analysis may store its largest table (`Analysis.detail_table`) only for each configuration's best findings.
    detail_limit: float = math.inf  # how many findings are to have their rows there
    stored_detail: float = 0  # how many have them already
    missing_tables: frozenset[str] | None = None  # if it is in `configs` already, the tables that need rows

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def needs(self, table: str) -> bool:
        return self.missing_tables is None or table in self.missing_tables


def group_configs(configs: Iterable[Config], *names: str) -> list[list[Config]]:
    """The configurations, in one list for each combination of these keys' values."""
    groups: dict[tuple[Any, ...], list[Config]] = {}
    for config in configs:
        groups.setdefault(tuple(config[name] for name in names), []).append(config)
    return list(groups.values())


class Message(NamedTuple):
    """Data for a later stage of the same job. Messages with the same stage and key arrive in one call of `Job.run`."""

    stage: int
    key: MessageKey
    payload: Any


@dataclass
class Task:
    """What `Job.run` can use, on an executor or in this process."""

    tiles: Callable[[str], Tiles]  # gives one of the plan's arrays, by name
    size: int  # the number of values that one task should process
    threads: int  # how many threads its kernels may use
    parts: int  # the job's first stage runs once for each of the keys (0,) to (parts - 1,)
    _schemas: Mapping[str, pa.Schema]
    _add_rows: Callable[[str, pa.Table], None]
    totals: list[tuple[str, Mapping[str, float]]] = field(default_factory=list)
    reports: list[Any] = field(default_factory=list)
    has_written: bool = False

    def part_range(self, count: int, key: MessageKey) -> tuple[int, int]:
        """In the first stage, this part's (start, stop) among `count` items."""
        return count * key[0] // self.parts, count * (key[0] + 1) // self.parts

    def write(self, table: str, config: Config, /, **columns: Sized | None) -> None:
        """Add rows to a table, unless the folder has them. Columns are NumPy arrays, Arrow arrays or lists."""
        if config.needs(table) and row_count(columns):
            self._add_rows(table, to_table(self._schemas[table], config.id, columns))
            self.has_written = True

    def add_totals(self, config: Config, totals: Mapping[str, float]) -> None:
        """Add to the configuration's totals in `configs`, which start at 0."""
        self.totals.append((config.id, totals))

    def report(self, value: object) -> None:
        """Send something small to the driver, for this job's `next_jobs`."""
        self.reports.append(value)


class Job(ABC):
    """Work that some configurations share. It runs in stages, with a shuffle between each. It must be picklable."""

    stages: ClassVar[int] = 1
    configs: Sequence[Config]

    @property
    @abstractmethod
    def size(self) -> int:
        """An estimate of its work. One unit is about 100 ns on one core, and `task_size` units are a task's worth."""

    @property
    def total_size(self) -> int:
        """The same with the jobs that will follow it, as far as that is known."""
        return self.size

    def memory(self, task_size: int) -> float:
        """An estimate of the bytes that its largest task needs."""
        return 8.0 * min(self.size, task_size)

    @property
    def max_parts(self) -> int:
        """The most parts that its first stage can be divided into."""
        return 1

    @abstractmethod
    def run(self, stage: int, key: MessageKey, payloads: list[Any], task: Task) -> Iterable[Message]:
        """Process the messages with one key, which come in any order, and give messages for later stages.

        It may run twice, or on several threads at once. Import kernels here, so that the driver need not load numba.
        """

    def next_jobs(self, reports: list[Any]) -> Sequence["Job"]:
        """The jobs that continue this one, given what its tasks reported. With none, its configurations are finished.

        This is how the number of rounds can depend on the data. Only the last round may write rows or add totals.
        """
        return ()


def array_name(config: Config, name: str) -> str:
    """Each variable of the input has a plan of its own, so the names of their arrays are kept apart."""
    return f"{config.values.get('variable') or ''}/{name}"


@dataclass
class Plan:
    jobs: Sequence[Job]  # each configuration is in exactly one
    arrays: Mapping[str, Array] = field(default_factory=dict)  # (series, times) arrays, which tasks read as `Tiles`
    estimate_rows: Callable[[], Mapping[str, float]] = dict  # for each table
    notes: Sequence[str] = ()  # sentences for the user
