"""What an analysis declares: its input, keys and tables, and how to plan its jobs and list its results."""

from __future__ import annotations

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import pyarrow as pa

from stmotif_spark.data.inputs import Data, InputType
from stmotif_spark.engine.jobs import Config, Plan
from stmotif_spark.keys.key import Key
from stmotif_spark.store.tables import CONFIG_ID

if TYPE_CHECKING:
    from stmotif_spark.store.reader import Store

KeyValues = dict[str, Any]  # a configuration's value for each key, or None where the key does not apply
Facts = dict[str, list[Any]]  # JSON values that an analysis keeps in the run's record, by name
Result = TypeVar("Result", covariant=True)


class Skip(Exception):
    """A combination of keys cannot apply. The message is the reason, and skips are counted by reason."""


@dataclass(frozen=True)
class Fix:
    """A change of code that changes results. The configurations that it applies to get new ids, so they run again."""

    description: str  # what was wrong, for users who have the old results
    applies: Callable[[Mapping[str, Any]], bool] = lambda values: True
    column: str | None = None  # a column of `derived` that only the fixed rows have, so old rows are matched without it


class Analysis(ABC, Generic[Data, Result]):
    name: ClassVar[str]  # the value of `analysis` in a sweep file
    id_prefix: ClassVar[str]  # a letter that starts its configuration ids
    is_default: ClassVar[bool] = False  # whether a sweep file that names no analysis gets this one
    input_type: InputType[Any]  # with the grid key `variable`, the hooks below get one variable of it at a time
    keys: ClassVar[tuple[Key, ...]]  # those of the grid. Keys may share a name if their `only` differs
    options: ClassVar[tuple[Key, ...]] = ()  # those of the sweep file's top level, which have one value
    derived: ClassVar[pa.Schema] = pa.schema([])  # further columns of `configs`, which the two hooks below fill
    totals: ClassVar[pa.Schema]  # the columns of `configs` that tasks add up
    headline: ClassVar[str]  # the total by which `top` picks one configuration
    tables: ClassVar[Mapping[str, pa.Schema]]  # its result tables, without the column `config_id`
    detail_table: ClassVar[str | None] = None  # the table that `detail_limit` limits
    fixes: ClassVar[tuple[Fix, ...]] = ()  # oldest first. Only ever append to it

    def validate_config(self, values: KeyValues, options: Mapping[str, Any]) -> KeyValues:
        """Complete one combination of the grid, or raise `Skip`. Everything that decides a result must end up in it."""
        return values

    def resolve_against_data(
        self, configs: list[KeyValues], options: Mapping[str, Any], data: Data, base: Path, facts: Facts
    ) -> list[KeyValues]:
        """Fill in what depends on the data, or raise `UserError`. Paths in options are relative to `base`."""
        return configs

    def precedence(self, values: Mapping[str, Any]) -> int:
        """Where one configuration is shown, a higher number comes before the `headline`."""
        return 0

    def detail_limit(self, options: Mapping[str, Any]) -> float:
        """For how many of each configuration's best findings `detail_table` is to have rows."""
        return math.inf

    @abstractmethod
    def plan(self, configs: Sequence[Config], data: Data, facts: Facts) -> Plan:
        """The jobs that compute these configurations. It runs on the driver."""

    def warm_up(self, configs: Sequence[Config]) -> tuple[Mapping[str, Any], object] | None:
        """A grid and tiny data that use the same kernels. The driver runs them to compile while Spark starts."""
        return None

    @abstractmethod
    def results(self, store: Store) -> Result:
        """The stored tables as a `report.results.Results`. Import that here, so that executors need not load pandas."""

    def commands(self) -> Sequence[Callable[..., None]]:
        """Commands of its own, for `stmotif`."""
        return ()

    def starter_grid(self, data: Data) -> str:
        """The default analysis gives `stmotif inspect` the lines of a sweep file that suits this data."""
        raise NotImplementedError

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        """The schemas of `configs` and of the result tables."""
        revision = [pa.field("revision", pa.int32())] if self.fixes else []
        keys = [pa.field(name, kind) for name, kind in self._key_types.items()]
        fields = [field.with_nullable(True) for field in (*keys, *self.derived, *revision, *self.totals)]
        names = [field.name for field in fields]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise TypeError(f"`{repeated[0]}` names more than one column of {self.name}'s `configs`")
        return {name: pa.schema([CONFIG_ID, *schema]) for name, schema in {"configs": fields, **self.tables}.items()}

    @cached_property
    def key_names(self) -> list[str]:
        return list(self._key_types)

    def applicable_keys(self, values: Mapping[str, Any]) -> list[Key]:
        return [key for key in self.keys if key.applies(values)]

    def revision(self, values: Mapping[str, Any]) -> int:
        """The number, from 1, of the last fix that applies to this configuration. 0 if none does."""
        return max((number for number, fix in enumerate(self.fixes, 1) if fix.applies(values)), default=0)

    def with_revision(self, values: KeyValues) -> KeyValues:
        return values | {"revision": self.revision(values) or None} if self.fixes else values

    def config_id(self, values: Mapping[str, Any]) -> str:
        """A hash of the values that are not None and not their key's `implied` one. Defaults play no part."""
        implied = {key.name: key.implied for key in (*self.options, *self.applicable_keys(values))}
        deciding = {name: value for name, value in values.items() if value is not None and value != implied.get(name)}
        return self.id_prefix + hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:14]

    @cached_property
    def _key_types(self) -> dict[str, pa.DataType]:
        """Keys that share a name share a column, whose type must hold the values of each."""
        declared: dict[str, set[str | None]] = {}
        for key in self.keys:
            declared.setdefault(key.name, set()).add(key.kind.column)
        return {name: pa.type_for_alias(_common_type(types)) for name, types in declared.items()}


def _common_type(types: set[str | None]) -> str | None:
    if len(types) == 1:
        return next(iter(types))
    return "float64" if types <= {"int32", "float64"} else "string"
