"""What the engine asks of an analysis, and what it offers the analysis's tasks."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from stmotif_spark.arrays import Array
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.keys.key import Key
from stmotif_spark.store.tables import Schema, to_table

Point = dict[str, Any]  # a value for each key; None where it does not apply


class Skip(Exception):
    """A combination of keys that cannot apply. The message is the reason, under which skips are counted."""


@dataclass(frozen=True)
class Config:
    id: str
    values: Mapping[str, Any]
    wanted: float = math.inf  # how many of its best findings are to have their detail stored
    stored: float | None = None  # how many have it already; None for a new configuration

    def __getitem__(self, name: str) -> Any:
        return self.values[name]


def sharing(configs: Iterable[Config], *names: str) -> list[list[Config]]:
    """The configurations in lists that agree on these keys."""
    lists: dict[tuple[Any, ...], list[Config]] = {}
    for config in configs:
        lists.setdefault(tuple(config[name] for name in names), []).append(config)
    return list(lists.values())


class Message(NamedTuple):
    """Arrays for a later stage of the same job. Messages with the same stage and key meet in one task."""

    stage: int
    key: tuple[int, ...]
    payload: Any


@dataclass
class Task:
    """What a stage can reach, on an executor or in this process."""

    array: Callable[[str], Array]  # one of the plan's arrays, read-only
    sink: Callable[[str, Any], None]
    schemas: Mapping[str, Schema]
    size: int  # the values that one task should take on
    prelude: Mapping[str, list[Any]]  # what the plan's prelude told, by name
    parts: int = 1  # the job's first stage runs once for each of the keys (0,) to (parts - 1,)
    threads: int = 1
    told: list[tuple[str, Any]] = field(default_factory=list)

    def write(self, table: str, config: Config, **columns: Any) -> None:
        if len(next(iter(columns.values()))):
            self.sink(table, to_table(self.schemas[table], config.id, columns))

    def tell(self, name: str, value: Any) -> None:
        """Send something small to the driver. Totals told under a configuration's id add up, and finish it."""
        self.told.append((name, value))

    def share_of(self, count: int, key: tuple[int, ...]) -> tuple[int, int]:
        """This part's (start, stop) of `count` things."""
        return count * key[0] // self.parts, count * (key[0] + 1) // self.parts


class Job(ABC):
    """Work that some configurations share, as stages with a shuffle between each."""

    stages: ClassVar[int]
    configs: Sequence[Config]

    @property
    @abstractmethod
    def size(self) -> int:
        """Its work, in values of a motif sweep."""

    @property
    @abstractmethod
    def most_parts(self) -> int: ...

    @abstractmethod
    def run(self, stage: int, key: tuple[int, ...], payloads: list[Any], task: Task) -> Iterable[Message]:
        """Payloads come in any order. Import kernels in here: the driver has no use for numba."""


def gathered(told: Iterable[tuple[str, Any]]) -> dict[str, list[Any]]:
    """What tasks told, by name."""
    by_name = defaultdict(list)
    for name, value in told:
        by_name[name].append(value)
    return dict(by_name)


def finished_rows(jobs: Sequence[Job], told: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """The rows of `configs` for these jobs' new configurations."""
    new = [config for job in jobs for config in job.configs if config.stored is None]
    totals = ({name: sum(part[name] for part in told[c.id]) for name in told[c.id][0]} for c in new)
    return [{"config_id": config.id, **config.values, **own} for config, own in zip(new, totals, strict=True)]


@dataclass
class Plan:
    jobs: Sequence[Job]
    arrays: Mapping[str, Array]  # shared with every executor
    rows: Callable[[], Mapping[str, float]]  # an estimate for each table
    prelude: Sequence[Job] = ()  # each runs before the jobs that share its configurations, and writes nothing
    notes: Sequence[str] = ()


class Analysis(ABC):
    name: ClassVar[str]
    letter: ClassVar[str]  # starts its configuration ids
    headline: ClassVar[str]  # the total by which one configuration is picked to be shown
    keys: ClassVar[tuple[Key, ...]]  # of the grid
    options: ClassVar[tuple[Key, ...]] = ()  # of the sweep file's top level, one value each
    derived: ClassVar[Schema] = {}  # further columns of `configs`, which `settle` and `bind` fill
    totals: ClassVar[Schema]  # and those that jobs tell
    tables: ClassVar[Mapping[str, Schema]]

    def settle(self, point: Point, options: Mapping[str, Any]) -> Point:
        """Complete one point of the grid, or raise `Skip`."""
        return point

    def bind(
        self, points: list[Point], options: Mapping[str, Any], data: Dataset, base: Path, facts: dict[str, Any]
    ) -> list[Point]:
        """Decide what depends on the data, or raise `UserError`. `facts` are kept in the run's record."""
        return points

    def wanted(self, options: Mapping[str, Any]) -> float:
        return math.inf

    @abstractmethod
    def plan(self, configs: Sequence[Config], data: Dataset, facts: Mapping[str, Any]) -> Plan: ...

    def sample(self, configs: Sequence[Config]) -> Mapping[str, Any] | None:
        """A grid that reaches the same kernels on 64 × 8 values, to compile them once while Spark starts."""
        return None

    @property
    def schemas(self) -> dict[str, Schema]:
        keys = {key.name: key.kind.column for key in self.keys}
        columns = {name: f"{kind}?" for name, kind in {**keys, **self.derived, **self.totals}.items()}
        return {"configs": {"config_id": "string", **columns}} | {
            name: {"config_id": "string", **schema} for name, schema in self.tables.items()
        }

    def config_id(self, point: Point) -> str:
        """Keys at their default are left out, so ids survive new keys."""
        defaults = {key.name: key.default for key in (*self.keys, *self.options)}
        deciding = {name: value for name, value in point.items() if value is not None and value != defaults.get(name)}
        return self.letter + hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:14]
