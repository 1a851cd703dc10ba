"""One file for each method, named as the sweep file names it. Each declares `METHOD`, and is found by that."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from stmotif_spark.engine.analysis import Config
from stmotif_spark.keys.key import Key, real, whole

RATIO = Key("ratio", real(1), "The radius, as a multiple of the closest pair's distance", 2.0)
LENGTH_STEP = Key("length_step", whole(1), "The step between the lengths of a span", 1)


@dataclass(frozen=True)
class Method:
    # (a `find.sets.Series`, the window lengths, the configuration) to `MotifSet`s, best first.
    # It imports its kernels when called, so that reading a sweep file does not load numba.
    find: Callable[[Any, range, Config], Iterator[Any]]
    keys: tuple[Key, ...]  # with LENGTH_STEP among them, it takes a span of lengths


def all_methods() -> dict[str, Method]:
    return {m.name: importlib.import_module(f"{__name__}.{m.name}").METHOD for m in pkgutil.iter_modules(__path__)}
