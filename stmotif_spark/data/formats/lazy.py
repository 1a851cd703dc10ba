"""An array whose values are computed from a file when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class LazyArray:
    """`read` takes one slice for each axis. Every slice has a start and a stop, and no step."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[tuple[slice, ...]], ArrayLike]

    def __getitem__(self, slices: tuple[slice, ...]) -> ArrayLike:
        return self.read(slices)
