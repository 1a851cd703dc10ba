"""Picking finished configurations by their keys."""

from collections.abc import Mapping
from typing import Any

from stmotif_spark.engine.analysis import Analysis
from stmotif_spark.errors import UserError, listed, suggest


def matching(configs: Any, analysis: Analysis, wanted: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rows of the Arrow table `configs` with these values, in the order of their keys, defaults first."""
    rows: list[dict[str, Any]] = configs.to_pylist()
    if not rows:
        raise UserError("no configuration has finished yet. Run the sweep again.")
    kinds = {key.name: key.kind for key in (*analysis.keys, *analysis.options) if key.name in configs.column_names}
    for name, given in wanted.items():
        if name not in kinds and name != "config_id":
            raise UserError(f"`analysis: {analysis.name}` has no key `{name}`. {suggest(name, kinds)}")
        try:
            value = kinds[name].read(given) if name in kinds and name != "queries" else given
        except ValueError as error:
            raise UserError(f"`{name}`: {error}.") from None
        if not (kept := [row for row in rows if row[name] == value]):
            present = sorted({row[name] for row in rows} - {None}, key=natural)
            raise UserError(
                f"no configuration here has {name} {value} with the rest. It may be: {listed(present) or 'none'}."
            )
        rows = kept
    return sorted(
        rows, key=lambda row: [(row[key.name] != key.default, natural(row[key.name])) for key in analysis.keys]
    )


def choose_config(configs: Any, analysis: Analysis, wanted: Mapping[str, Any]) -> dict[str, Any]:
    """Of those that match, the first with the largest headline total."""
    return most_prominent(matching(configs, analysis, wanted), analysis)


def most_prominent(rows: list[dict[str, Any]], analysis: Analysis) -> dict[str, Any]:
    return max(rows, key=lambda row: (row[analysis.headline], row[next(iter(analysis.totals))] > 0))


def natural(value: Any) -> tuple[Any, ...]:
    """An order in which None is first and 8x8 comes before 20x20."""
    if isinstance(value, str):
        return tuple(
            (0, int(part), "") if part.isdecimal() else (1, 0, part) for part in value.replace("x", "-").split("-")
        )
    return () if value is None else ((0, value, ""),)
