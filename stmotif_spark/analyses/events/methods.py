"""The two methods behind one interface: what each needs of the data, and how it finds events in a field."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stmotif_spark.analyses.events.kernels import baseline, levels, shapes
from stmotif_spark.analyses.events.kernels.found import Found
from stmotif_spark.analyses.events.kernels.rules import Rules
from stmotif_spark.arrays import Array, present_mean
from stmotif_spark.errors import UserError


@dataclass(frozen=True)
class Space:
    """How the series are laid out."""

    shape: tuple[int, ...]
    edges: Array  # the pairs of neighbours
    adjacency: tuple[Array, Array]  # the same, as each series' offset in the list of all their neighbours


class Method(ABC):
    """One configuration's search. It runs alike on the data and on each surrogate."""

    @staticmethod
    @abstractmethod
    def field(prepared: Array, edges: Array) -> Array:
        """The (series, times) values that it searches."""

    @abstractmethod
    def __init__(self, config: Mapping[str, Any], field: Array, edges: Array) -> None: ...

    @abstractmethod
    def greatest_strength(self, field: Array, space: Space) -> float: ...

    @abstractmethod
    def find(self, field: Array, space: Space, threads: int) -> tuple[Found, Array | None]:
        """The events. Those beyond a level come with their sides: 1 above, and -1 below."""

    # Surrogates only approximate the null, and their best events are a little too weak. They count this much stronger.
    margin: float
    centre = 0.0  # the value that energy is measured from


class ShapeMethod(Method):
    margin = 1.05

    @staticmethod
    def field(prepared: Array, edges: Array) -> Array:
        return baseline.departures(baseline.without_dead_zones(prepared), edges)

    def __init__(self, config: Mapping[str, Any], field: Array, edges: Array) -> None:
        self._rules = Rules.of(field, edges, config["longest"], config["lag"])

    def greatest_strength(self, field: Array, space: Space) -> float:
        return shapes.strongest_energy(field, space.shape, space.adjacency, self._rules)

    def find(self, field: Array, space: Space, threads: int) -> tuple[Found, None]:
        return shapes.find_shapes(field, space.shape, space.adjacency, self._rules, threads), None


class LevelMethod(Method):
    margin = 1.1

    @staticmethod
    def field(prepared: Array, edges: Array) -> Array:
        """A series that never changes is dead, whichever side of a level it is on."""
        low, high = np.fmin.reduce(prepared, axis=1), np.fmax.reduce(prepared, axis=1)
        is_dead = (low == high) & (prepared.shape[1] > 1)
        return np.where(is_dead[:, None], np.nan, prepared) if is_dead.any() else prepared

    def __init__(self, config: Mapping[str, Any], field: Array, edges: Array) -> None:
        below, above = _level(config["below"], field, -np.inf), _level(config["above"], field, np.inf)
        if below > above:
            raise UserError(
                f"`below: {config['below']}` is higher than `above: {config['above']}`. Each marks its own events, "
                "so no value may be beyond both."
            )
        self._levels, self._split = (below, above), config["split"]
        sample = field[:, :: 1 + field.size // 100_000]
        self.centre = present_mean(sample.reshape(-1).astype(np.float64)).item()

    def greatest_strength(self, field: Array, space: Space) -> float:
        return levels.greatest_exceedance(field, space.edges, self._levels, self._split)

    def find(self, field: Array, space: Space, threads: int) -> tuple[Found, Array]:
        found = levels.find_levels(field, space.edges, self._levels, self._split, self.centre)
        return found, np.where(found.peak > self._levels[1], 1, -1)


METHODS: dict[str, type[Method]] = {"shape": ShapeMethod, "level": LevelMethod}


def _level(written: str | None, field: Array, otherwise: float) -> float:
    if written is None or not written.endswith("%"):
        return otherwise if written is None else float(written)
    present = field[~np.isnan(field)]
    return float(np.percentile(present, float(written[:-1]), overwrite_input=True)) if len(present) else otherwise
