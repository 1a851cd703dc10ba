"""Identifies this code: executors must run the driver's, and compiled kernels must match their source."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

__version__ = "0.3.0"


@cache
def source_digest(kernels_only: bool = False) -> str:
    """A short hash of the package's Python files, or only of those that compiled code depends on."""
    digest = hashlib.sha256()
    for path, file in _python_files(resources.files("stmotif_spark"), ()):
        if not kernels_only or "kernels" in path or path == ("compiled.py",):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def _python_files(folder: Traversable, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Traversable]]:
    for entry in sorted(folder.iterdir(), key=lambda child: child.name):
        if entry.name.endswith(".py"):
            yield (*path, entry.name), entry
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _python_files(entry, (*path, entry.name))
