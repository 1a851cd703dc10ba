"""Picks stored configurations by their keys, and decides which are shown when no key says otherwise.

A store's scope sets that default:

| Scope    | Made by                            | Tables show             | Listings show             |
| `sweep`  | `stm.sweep`                        | what it asked for       | what it asked for         |
| `folder` | `stm.open` and the commands        | all but superseded ones | what the latest asked for |
| `all`    | `--all`, and results in memory     | all                     | all                       |

A configuration is superseded when the folder also has it at a later revision, that is, computed after a fix.
"""

import logging
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from stmotif_spark.engine.sweep_file import AnyAnalysis
from stmotif_spark.errors import UserError, counted, listed, suggest
from stmotif_spark.keys.key import Key

if TYPE_CHECKING:
    from stmotif_spark.store.reader import Store

Row = dict[str, Any]  # a row of `configs`

log = logging.getLogger(__name__)


class StoredConfigs:
    def __init__(self, analysis: AnyAnalysis, store: "Store") -> None:
        self._analysis, self._store = analysis, store
        self._logged: set[str] = set()

    def for_tables(self, keys: Mapping[str, object]) -> list[Row]:
        """The configurations with these values whose rows a table shows, in the order of their keys."""
        rows = self._matching(keys)
        return self._requested(rows) or rows if self._store.scope == "sweep" else rows

    def current(self) -> list[Row]:
        """All that are not superseded, whatever the scope."""
        return self._matching({})

    def for_listings(self, keys: Mapping[str, object]) -> list[Row]:
        """The same for `top`, `tables` and the report. If the latest sweep has none, those of earlier sweeps count."""
        rows = self._matching(keys)
        if self._store.scope != "all" and self._store.requested is not None and "config_id" not in keys:
            if not (requested := self._requested(rows)):
                self._log_once(logging.WARNING, "The latest sweep has no such results, so these are from earlier ones.")
            elif len(requested) < len(rows) and self._store.scope == "folder":
                hidden = counted(len(rows) - len(requested), "configuration")
                self._log_once(logging.INFO, f"Leaving out {hidden} that the latest sweep did not ask for (--all).")
            rows = requested or rows
        for row in rows:
            if (revision := self._analysis.revision(row)) > (row.get("revision") or 0):
                fix = self._analysis.fixes[revision - 1].description
                self._log_once(logging.WARNING, f"These results predate a fix. {fix} Run the sweep again.")
        return rows

    def choose(self, keys: Mapping[str, object]) -> Row:
        """The one configuration that a listing shows."""
        return self.most_prominent(self.for_listings(keys))

    def most_prominent(self, rows: Iterable[Row]) -> Row:
        """The first with the largest headline total. Among equals, one that found anything comes first."""
        headline, first_total = self._analysis.headline, self._analysis.totals.names[0]
        return max(rows, key=lambda row: (self._analysis.precedence(row), row[headline] or 0, bool(row[first_total])))

    @cached_property
    def _rows(self) -> list[Row]:
        """All configurations, in the order of their keys with defaults first."""
        rows: list[Row] = self._store.configs.to_pylist()
        stored_types = {field.name: field.type for field in self._store.configs.schema}
        recast = [key for key in self._analysis.keys if stored_types[key.name] != key.kind.column]
        with_implied = [key for key in self._analysis.keys if key.implied is not None]
        for row in rows:
            # A null may mean that the row is older than the key. A column that keys share may be of a wider type.
            row |= {key.name: key.implied for key in with_implied if row[key.name] is None and key.applies(row)}
            row |= {
                key.name: key.parse(row[key.name]) for key in recast if row[key.name] is not None and key.applies(row)
            }
        return sorted(rows, key=self._order)

    @cached_property
    def _current_rows(self) -> list[Row]:
        """All but the superseded."""
        if self._store.scope == "all" or "revision" not in self._store.configs.column_names:
            return self._rows
        columns = (*self._analysis.key_names, *self._analysis.derived.names)
        names = [name for name in columns if name not in {fix.column for fix in self._analysis.fixes}]
        revisions: dict[tuple[object, ...], int] = {}
        for row in self._rows:
            identity = tuple(row[name] for name in names)
            revisions[identity] = max(revisions.get(identity, 0), row["revision"] or 0)
        return [row for row in self._rows if (row["revision"] or 0) == revisions[tuple(row[name] for name in names)]]

    def _order(self, row: Row) -> list[tuple[bool, tuple[Any, ...]]]:
        return [
            (row[key.name] != key.default, natural(row[key.name])) if key.applies(row) else (True, ())
            for key in self._analysis.keys
        ]

    def _matching(self, keys: Mapping[str, object]) -> list[Row]:
        if not (rows := self._rows if "config_id" in keys else self._current_rows):
            raise UserError("no configuration has finished yet. Run the sweep again.")
        for name, given in keys.items():
            values = self._parse(name, given)
            if not (kept := [row for row in rows if row[name] in values]):
                present = listed(sorted({row[name] for row in rows} - {None}, key=natural))
                choices = f"It may be: {present}." if present else f"`{name}` is set in none of them."
                raise UserError(f"no configuration here has {name} {values[0]} with the rest. {choices}")
            rows = kept
        return [dict(row) for row in rows]

    def _parse(self, name: str, given: object) -> list[object]:
        """The value as each key of that name reads it. A column that is no key is compared as it is."""
        declared = [key for key in selectable_keys(self._analysis) if key.name == name]
        if not declared:
            if name == "config_id" or name in self._analysis.derived.names:
                return [given]
            valid = (key.name for key in selectable_keys(self._analysis))
            raise UserError(f"`analysis: {self._analysis.name}` has no key `{name}`. {suggest(name, valid)}")
        values, errors = [], []
        for key in declared:
            try:
                values.append(key.parse(given))
            except UserError as error:
                errors.append(error)
        if not values:
            raise errors[0]
        return values

    def _requested(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["config_id"] in (self._store.requested or ())]

    def _log_once(self, level: int, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            log.log(level, "%s", message)


def selectable_keys(analysis: AnyAnalysis) -> list[Key]:
    """The grid keys, and the top-level keys whose value is a column of `configs`."""
    return [*analysis.keys, *(k for k in analysis.options if k.kind.column and k.name in analysis.derived.names)]


@lru_cache(4096)
def natural(value: object) -> tuple[Any, ...]:
    """A sort key under which None is first, and 8x8 comes before 20x20."""
    if isinstance(value, str):
        parts = value.replace("x", "-").split("-")
        return tuple((0, int(part), "") if part.isdecimal() else (1, 0, part) for part in parts)
    return () if value is None else ((0, value, ""),)
