"""The methods of `analysis: sets`. Each file declares one as `METHOD`, and the file's name is the method's."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stmotif_spark.engine.jobs import Config
from stmotif_spark.keys.key import Key
from stmotif_spark.keys.kinds import real, whole

if TYPE_CHECKING:
    from stmotif_spark.analyses.sets.kernels.motif_sets import MotifSet
    from stmotif_spark.analyses.sets.kernels.series import Series

RATIO = Key("ratio", real(1), "The radius, as a multiple of the closest pair's distance", 2.0, implied=2.0)
LENGTH_STEP = Key("length_step", whole(1), "The step between the lengths of a span", 1, implied=1)


@dataclass(frozen=True)
class Method:
    # From one series, the window lengths and the configuration, it yields motif sets, best first. Only as many are
    # taken as the key `sets` asks for. It imports its kernels when it is called, so that commands need not load numba.
    find: Callable[[Series, range, Config], Iterator[MotifSet]]
    # Its own grid keys, whose names other methods may use too. With `LENGTH_STEP`, its `window` may be a span.
    keys: tuple[Key, ...] = ()


def all_methods() -> dict[str, Method]:
    """A file whose name starts with an underscore is not a method."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    return {name: importlib.import_module(f"{__name__}.{name}").METHOD for name in names}
