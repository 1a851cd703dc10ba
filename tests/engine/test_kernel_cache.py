"""Kernels compile and give the right answer, whatever state their cache is in."""

import resource
import threading
from contextlib import contextmanager

import pytest

from stmotif_spark import compiled


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiled, "_SAVE_FAILED", threading.Event())
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # under `largest_file`, Python could write a partial file
    return tmp_path


def comes_from_the_cache(number=21):
    """Calls the kernel as a new process would, and checks its answer."""
    kernel = compiled.kernel(double)
    assert kernel(number) == 2 * number
    return bool(kernel.stats.cache_hits)


@contextmanager
def largest_file(size):
    """Writing beyond this many bytes fails, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 3000], ids=["no room", "room for the index"])
def test_a_full_cache_is_filled_once_there_is_room(cache, room):
    with largest_file(room):
        assert not comes_from_the_cache()
        compiled.compile_once("double", comes_from_the_cache)
    compiled._SAVE_FAILED.clear()
    compiled.compile_once("double", comes_from_the_cache)
    assert comes_from_the_cache()
    compiled.compile_once("double", pytest.fail)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "code"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:300] + bytes(300) + data[600:]],
    ids=["empty", "cut short", "zeroed"],
)
def test_a_damaged_file_is_replaced(cache, suffix, damage):
    assert not comes_from_the_cache()
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not comes_from_the_cache()
    assert comes_from_the_cache()


def test_code_for_other_types_is_not_used(cache):
    """The index is written first, so after a failed write it can name a file that an earlier entry left."""
    assert not comes_from_the_cache(21)
    next(cache.rglob("*.nbi")).unlink()
    with largest_file(3000):
        assert not comes_from_the_cache(0.25)
    assert not comes_from_the_cache(0.25)
