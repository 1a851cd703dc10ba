"""The errors that commands report, and helpers for wording their messages."""

import difflib
import importlib
import os
from collections.abc import Iterable
from types import ModuleType


class UserError(ValueError):
    """A mistake in a file, key or option. The message names the place and the remedy; commands exit with 2."""


class RunError(RuntimeError):
    """A sweep could not finish. What it had committed is kept; commands exit with 1."""


def listed(items: Iterable[object], most: int = 12) -> str:
    """The first `most` items separated by commas, and a count of the rest."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    """For example "1 configuration" or "1,200 configurations"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def suggest(found: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else all of them."""
    names = {name.casefold(): name for name in valid}
    nearest = difflib.get_close_matches(found.casefold(), names, n=1)
    return f"Did you mean '{names[nearest[0]]}'?" if nearest else f"Choose from: {listed(names.values(), 24)}."


def cause_of(error: OSError) -> str:
    """The system's words for it where there are some, since a library's message also holds the absolute path."""
    return os.strerror(error.errno) if error.errno else str(error)


def optional(module: str, extra: str) -> ModuleType:
    """Import a library that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f'This needs {module}, which is not installed. In a clone of stmotif-spark, run: pip install ".[{extra}]"'
        ) from error
