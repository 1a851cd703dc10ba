"""Reads and compares the names of Spark masters."""

import re

from stmotif_spark.errors import UserError
from stmotif_spark.storage import redact
from stmotif_spark.threads import core_count


def is_local(master: str | None) -> bool:
    return master is None or re.fullmatch(r"local(\[.*\])?", master) is not None


def with_retries(master: str | None) -> str:
    """Plain local mode gives a task one try, so one killed Python worker would end the sweep."""
    return re.sub(r"^local\[(\d+|\*)\]$", r"local[\1,3]", master or f"local[{core_count()}]")


def check_master(asked: str | None, actual: str, owner: str, remedy: str) -> None:
    """Refuse a master other than the `actual` one of `owner`, since a process can have only one Spark context."""
    if asked is not None and _canonical(asked) != _canonical(actual):
        raise UserError(redact(f"the master {asked} was asked for, but {owner} has the master {actual}. {remedy}"))


def _canonical(master: str) -> str:
    """A local master is known by its number of threads, however it is written and whatever its number of retries."""
    if local := re.fullmatch(r"local(?:\[(\d+|\*)(?:\s*,\s*\d+)?\])?", master):
        return f"local[{core_count() if local[1] == '*' else local[1] or 1}]"
    return master
