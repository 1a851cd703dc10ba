"""Decides whether an export may be written at a path, and writes it there atomically."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stmotif_spark.data.source import File, Source
from stmotif_spark.errors import UserError, cause_of
from stmotif_spark.report.export.exported import Exported
from stmotif_spark.storage import Location, absolute, is_uri
from stmotif_spark.store.folder import METADATA, STAGING

_REMEDY = "Name another file with --output."


def checked_target(path: str | Path, exported: Exported) -> Path:
    """The absolute path, unless it belongs to the results or to their input."""
    if is_uri(str(path)):
        raise UserError("an export is written to a file on this machine, and not to a URI. Copy it there afterwards.")
    target, view = Path(absolute(path)), exported.view
    name = Location(str(target))
    if (folder := view.store.folder) and folder.location.on_disk:
        parts = (*view.analysis.schemas, *view.analysis.input_type.label_tables, "scores", METADATA, STAGING)
        if any(target.is_relative_to(absolute((folder.location / part).path)) for part in parts):
            raise UserError(f"{name} would be among the tables of {view.store.name}. {_REMEDY}")
    paths = [path for file in _input_files(exported.source) for path in file.paths] or [exported.input_name]
    if any(_may_be(target, path) for path in paths):
        raise UserError(f"{name} is, or has the name of, the input of these results. {_REMEDY}")
    return target


@contextmanager
def writing(target: Path, format: str, is_export: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield a path beside the target. The file that is written there replaces the target, if nothing fails."""
    name, draft = Location(str(target)), target.with_name(f".stmotif-draft-{secrets.token_hex(8)}")
    try:
        if target.exists() and not (target.is_file() and is_export(target)):
            raise UserError(f"{name} exists and is not an earlier {format} export. Move it, or {_REMEDY.lower()}")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        yield draft
        Location(str(draft)).flush()
        draft.replace(target)
    except OSError as error:
        raise UserError(f"cannot write {name} ({cause_of(error)}). {_REMEDY}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def starts_with(path: Path, signature: str) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature.encode())) == signature.encode()


def _input_files(source: Source) -> list[File]:
    fields = (file for field in (source.fields or {}).values() for file in _input_files(field))
    return [file for file in (source, source.stations, source.network, *fields) if file]


def _may_be(target: Path, path: str) -> bool:
    """Whether the target is this file, or lies in it. Where only its name is known, any file of that name may be."""
    return target.is_relative_to(path) or (target.exists() and (target.name == path or target.match(path)))
