"""Decorators that compile kernels with numba. Their cache cannot go stale, and kernels also run without one."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
import platformdirs

from stmotif_spark.version import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a kernel again for each integer type and literal that it gets. `as_int64(n)` avoids that.
as_int64 = cast(Callable[[Any], int], np.int64)

_CACHE_SETTING = Lock()  # numba's cache folder is a global setting, and several threads may be importing kernels


@cache
def cache_folder() -> Path:
    """Its name is a hash of all kernel sources, because numba does not notice a changed callee in another file."""
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stmotif-spark")
    return Path(root, f"kernels-{source_digest(kernels_only=True)}")


def compile_once(name: str, warm_up: Callable[[], object]) -> None:
    """Fill the cache by calling `warm_up`, unless a marker file shows that it is filled. That check needs no numba."""
    this_file = Path(__file__)
    with contextlib.suppress(OSError):
        installed = (name, sys.version, metadata.version("numba"), str(this_file), this_file.stat().st_mtime_ns)
        marker = cache_folder() / hashlib.sha256(repr(installed).encode()).hexdigest()[:16]
        if not marker.exists():
            marker.parent.mkdir(parents=True, exist_ok=True)
            if os.access(marker.parent, os.W_OK):
                warm_up()
                marker.touch()


def _compile(function: Function, **options: Any) -> Function:
    import numba

    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    # With nowhere to write, or from a zip, the kernel is compiled in each process.
    with _CACHE_SETTING, contextlib.suppress(OSError, RuntimeError):
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            if os.access(cache_folder(), os.W_OK):
                compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function on first use. It releases the GIL, so threads can run it in parallel."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})
