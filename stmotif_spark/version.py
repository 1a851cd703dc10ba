"""Which code this is: executors must run the driver's, and compiled kernels must match their source."""

import hashlib
from functools import cache
from importlib import resources

__version__ = "0.2.0"

KERNEL_FOLDERS = ("encode", "find", "group", "rank")


@cache
def source_digest(*folders: str) -> str:
    """A short hash of the Python files in these parts of the package, or in all of it."""
    digest = hashlib.sha256()
    root = resources.files("stmotif_spark")
    pending = [root / folder for folder in folders] or [root]
    while pending:
        entry = pending.pop()
        if entry.name.endswith(".py"):
            digest.update(entry.read_bytes())
        elif entry.is_dir() and entry.name != "__pycache__":
            pending += sorted(entry.iterdir(), key=lambda child: child.name)
    return digest.hexdigest()[:12]
