"""Decorators that compile kernels with numba. Their cache cannot go stale, and kernels also run without one."""

import contextlib
import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from threading import Event, Lock
from typing import Any, TypeVar, cast

import numpy as np
import platformdirs

from stmotif_spark.version import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a kernel again for each integer type and literal that it gets. `as_int64(n)` avoids that.
as_int64 = cast(Callable[[Any], int], np.int64)
as_float64 = cast(Callable[[Any], float], np.float64)  # in a kernel, `float(x)` leaves a float32 as it is

_CACHE_SETTING = Lock()  # numba's cache folder is a global setting, and several threads may be importing kernels
_SAVE_FAILED = Event()  # set once this process has compiled a kernel that it could not save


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
                if not _SAVE_FAILED.is_set():
                    marker.touch()


class _CheckedCacheFile:
    """Wraps numba's files for one kernel, so that an entry that is damaged or cannot be written is a cache miss.

    numba writes its index before the entry, and takes no lock. After a failed or concurrent write, the index can
    therefore name a file that holds the code for other argument types. So each entry has its key and a checksum.
    """

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: object) -> object:
        with contextlib.suppress(Exception):  # unpickling a damaged file can raise anything
            stored_key, checksum, content = self._files.load(key)
            if stored_key == key and checksum == zlib.crc32(content):
                return pickle.loads(content)
        return None

    def save(self, key: object, compiled: object) -> None:
        from numba.core.serialize import dumps

        content = dumps(compiled)
        entry = key, zlib.crc32(content), content
        try:
            self._files.save(key, entry)
        except OSError:
            _SAVE_FAILED.set()
        except Exception:  # the index is damaged, so it is replaced with an empty one
            self.flush()
            self._files.save(key, entry)

    def flush(self) -> None:
        self._files.flush()


def _enable_cache(compiled: Any) -> None:
    from numba.core.caching import FunctionCache

    kernel_cache = FunctionCache(compiled.py_func)
    # If numba cannot write to our folder it chooses another, whose name does not change with the sources.
    if not Path(kernel_cache.cache_path).is_relative_to(cache_folder()):
        raise OSError(f"cannot write to {cache_folder()}")
    kernel_cache._cache_file = _CheckedCacheFile(kernel_cache._cache_file)
    # numba loads and saves inside this context manager, which by default ignores errors only on Windows.
    kernel_cache._guard_against_spurious_io_errors = partial(contextlib.suppress, Exception)
    compiled._cache = kernel_cache


def _compile(function: Function, **options: Any) -> Function:
    import numba

    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    with _CACHE_SETTING:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            if os.access(cache_folder(), os.W_OK):
                _enable_cache(compiled)
        except (OSError, RuntimeError, AttributeError):
            # With nowhere to write, from a zip, or if numba's cache has changed, each process compiles the kernel.
            _SAVE_FAILED.set()
        finally:
            numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function on first use. It releases the GIL, so threads can run it in parallel."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})
