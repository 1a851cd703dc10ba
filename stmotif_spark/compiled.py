"""numba kernels with a cache that cannot go stale and is never required."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import platformdirs

from stmotif_spark.version import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# A kernel is compiled again for each type of argument, and for each constant. This makes any whole number one type.
wide = cast(Callable[[Any], int], np.int64)


@cache
def cache_folder() -> Path:
    """Named after every kernel's source: numba alone misses a change to a callee in another file."""
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stmotif-spark")
    return Path(root, f"kernels-{source_digest(kernels_only=True)}")


def compile_once(name: str, exercise: Callable[[], object]) -> None:
    """Fill the cache by calling `exercise`, unless that has been done. Finding out does not import numba."""
    here = Path(__file__)
    with contextlib.suppress(OSError):
        installed = (name, sys.version, metadata.version("numba"), str(here), here.stat().st_mtime_ns)
        marker = cache_folder() / hashlib.sha256(repr(installed).encode()).hexdigest()[:16]
        if not marker.exists():
            marker.parent.mkdir(parents=True, exist_ok=True)
            if os.access(marker.parent, os.W_OK):
                exercise()
                marker.touch()


def _compile(function: Function, **options: Any) -> Function:
    import numba

    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        # With nowhere to write, or from a zip, the kernel is compiled in each process.
        with contextlib.suppress(OSError, RuntimeError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            if os.access(cache_folder(), os.W_OK):
                compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})
