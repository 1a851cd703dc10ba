"""The `input` keys: where the data is, and what its file does not say about it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self
from urllib.parse import urlparse

import platformdirs

from stmotif_spark.data.axis import find_name
from stmotif_spark.errors import UserError, listed
from stmotif_spark.keys.document import Place
from stmotif_spark.keys.key import Invalid, Key, Kind, read_keys
from stmotif_spark.keys.kinds import SWITCH, TEXT, choice, one_or_more, text, whole
from stmotif_spark.keys.records import key_field, record_kind
from stmotif_spark.storage import Location, absolute, is_uri, redact

_NAME = text("a name")
_NAMES = one_or_more(_NAME)
_BYTE = whole(1, 237)
_RANGE_KEYS = (Key("from", TEXT, "The first label", None), Key("to", TEXT, "The last label", None))


class Range(NamedTuple):
    """The labels of an axis from `low` to `high`, both included. None is an open end."""

    low: str | None
    high: str | None


def _read_ranges(given: object, place: Place) -> dict[str, Range]:
    if not isinstance(given, Mapping):
        raise ValueError(given)
    return {str(axis): _read_range(value, place / str(axis)) for axis, value in given.items()}


def _read_range(given: object, place: Place) -> Range:
    if isinstance(given, slice) and given.step is None:
        given = {"from": given.start, "to": given.stop}
    elif isinstance(given, list | tuple | slice):
        raise Invalid("write one value, or a range such as {from: 10, to: 20}")
    ends = given if isinstance(given, Mapping) else {"from": given, "to": given}
    return Range(*read_keys(ends, _RANGE_KEYS, place, place.name).values())


@dataclass(frozen=True)
class Columns:
    time: list[str] | None = key_field(_NAMES, "The time column, or [year, month, day], or none")
    series: list[str] | None = key_field(_NAMES, "In a long table, the column that names the series; two for a cube")
    value: str | None = key_field(_NAME, "In a long table, the column of values")


@dataclass(frozen=True)
class File:
    """The keys that any file takes: the data, a table of stations, or a truth."""

    path: str | None = key_field(TEXT, "A file, or a URI such as s3://bucket/line.sgy")
    url: str | None = key_field(TEXT, "In place of `path`, a public address", "It is downloaded once, into your cache.")
    sha256: str | None = key_field(
        text("64 hexadecimal digits", r"\s*[0-9a-fA-F]{64}\s*"), "The SHA-256 that the download must have"
    )
    variable: str | None = key_field(_NAME, "Which array, object or sheet to read, where the file has several")
    header: bool | None = key_field(SWITCH, "Whether a table's first row names its columns")
    separator: str | None = key_field(
        text("one character, tab or space", ".|tab|space"), "What separates the cells of a text file"
    )
    decimal: str | None = key_field(text("'.' or ','", "[.,]"), "The decimal mark, where 1,234 could be read two ways")
    encoding: str | None = key_field(
        text("a name such as cp1251"), "The encoding of text that is not UTF-8, UTF-16 or Windows-1252"
    )

    def __post_init__(self) -> None:
        if self.url and self.path:
            raise Invalid("give `path` or `url`, not both")
        if self.url and not self.sha256:
            raise Invalid("`url` needs the file's `sha256`, so that the data cannot change unnoticed")

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        address = self.path or self.url or "data"
        return Path(urlparse(redact(address)).path if is_uri(address) else address).name

    @property
    def download(self) -> Path:
        """Where the file at `url` is cached."""
        return platformdirs.user_cache_path("stmotif-spark") / "downloads" / self._digest / self.name

    @property
    def variable_name(self) -> str | None:
        """The variable that a reader is to read, if one is named."""
        return self.variable

    def anchored(self, base: Path) -> Self:
        """The same keys, with a relative path resolved from `base`."""
        return replace(self, path=absolute(self.path, base)) if self.path else self

    def without_folders(self) -> Self:
        """The same keys with only the file's name, for a record that may be shared."""
        return replace(self, path=self.path and self.name)

    def relative_to(self, folder: Location) -> Self:
        """The same keys with a path that leads from `folder` to the file, or no path if it would need a secret."""
        path = str(self.download) if self.url else self.path
        if path and is_uri(path):
            path = path if redact(path) == path else None
        elif path:
            path = os.path.relpath(absolute(path), folder.path) if folder.on_disk else None
        return replace(self, path=path, url=None, sha256=None)

    def choose(self, names: Iterable[str], what: str, likely: Iterable[str] = ()) -> str:
        """The one of `names` that `variable` asks for. Without `variable`, the only one, or the only `likely` one."""
        names = list(names)
        if self.variable is not None:
            return names[find_name(self.variable, names, f"`variable`: there is no {what}")]
        choices = list(likely) or names
        if len(choices) == 1:
            return choices[0]
        if not choices:
            raise UserError(f"it holds no {what} of numbers.")
        raise UserError(f"it holds several {what}s. Set `variable` to one of: {listed(choices, 30)}.")

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A local path to the file, which is downloaded or copied first if it is elsewhere."""
        if self.url:
            yield self._fetch(self.url)
        elif not self.path:
            raise UserError("there is no file to read. Give a `path`, or a `url` and its `sha256`.")
        elif self.path.startswith(("http://", "https://")):
            raise UserError("a web address goes under `url`, with the file's `sha256`.")
        elif not (location := Location(absolute(self.path))).exists():
            raise UserError(f"there is no file at {location}. A path in a sweep file is relative to that file.")
        elif location.on_disk:
            yield Path(location.path)
        else:
            from pyarrow import fs

            with TemporaryDirectory(prefix="stmotif-") as folder:
                copy = Path(folder, self.name)
                if not location.is_file():
                    copy.mkdir()
                fs.copy_files(location.path, str(copy), source_filesystem=location.system)
                yield copy

    @property
    def _digest(self) -> str:
        return str(self.sha256).strip().lower()

    def _fetch(self, url: str) -> Path:
        import pooch

        pooch.get_logger().setLevel("WARNING")  # at INFO it logs the address, which may hold a signature
        try:
            return Path(pooch.retrieve(url, f"sha256:{self._digest}", self.name, self.download.parent))
        except OSError as error:
            raise UserError(
                f"cannot download {redact(url)} ({type(error).__name__}). Fetch it yourself and pass it with --input."
            ) from None
        except ValueError:
            raise UserError(f"what {redact(url)} sends does not have the `sha256` given. Check both.") from None


@dataclass(frozen=True)
class Source(File):
    """All the keys of `input`."""

    time_axis: str | None = key_field(
        text("a number or a name"),
        "The time axis, where the file does not say",
        "Without it, axis 0 is time. On a table, `1` makes the rows the series.",
    )
    time_start: str | None = key_field(
        text("a date or a number"), "The first time, where the data has no times", "It needs `time_step`."
    )
    time_step: str | None = key_field(
        text("a duration such as 5min, 1h, 1 day, 1 month or 4ms, or a number"), "The step between those times"
    )
    missing: list[str] | None = key_field(
        one_or_more(text("a number or a word")), "What marks missing values, such as -9999 or Ice"
    )
    mute: bool | None = key_field(
        SWITCH, "Whether a series' leading and trailing zeros are missing", "It is on by default for SEG-Y only."
    )
    series: list[str] | None = key_field(_NAMES, "Which columns are series")
    select: Mapping[str, Range] = key_field(
        Kind("a mapping such as {inline: 401, time: {from: 2007, to: 2009-06}}", _read_ranges, {"type": "object"}),
        "One label, or a range of labels, on any named axis",
        "A range includes its ends, and either may be left out. Longitudes run east, and wrap.",
        default_factory=dict,
    )
    stations: File | None = key_field(
        record_kind(File, "a path, or a mapping of `path` or `url` and the keys up to `encoding`", shorthand="path"),
        "A table of coordinates, for series that are not in spatial order",
    )
    columns: Columns = key_field(
        record_kind(Columns, "a mapping such as {time: date, series: station, value: rain}"),
        "The roles of a table's columns",
        "`time` may be `[year, month, day]` or `none`. Two `series` columns make a cube.",
        default_factory=Columns,
    )
    dates: str | None = key_field(choice("day-first", "month-first"), "How to read 01/02/2024")
    empty_rows: str | None = key_field(
        choice("skip", "missing"), "What a row of empty cells is, in a table with no time column"
    )
    inline_byte: int | None = key_field(_BYTE, "In SEG-Y, the trace header byte of the inline number; by default 189")
    crossline_byte: int | None = key_field(_BYTE, "The same for the crossline number; by default 193")
    x_byte: int | None = key_field(_BYTE, "The same for the X coordinate; by default 181")
    y_byte: int | None = key_field(_BYTE, "The same for the Y coordinate; by default 185")

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        return tuple(number for marker in self.missing or () if (number := _as_number(marker)) is not None)

    @property
    def missing_words(self) -> tuple[str, ...]:
        return tuple(marker.strip() for marker in self.missing or () if _as_number(marker) is None)

    def anchored(self, base: Path) -> Self:
        return replace(super().anchored(base), stations=self.stations and self.stations.anchored(base))

    def without_folders(self) -> Self:
        return replace(super().without_folders(), stations=self.stations and self.stations.without_folders())

    def relative_to(self, folder: Location) -> Self:
        return replace(super().relative_to(folder), stations=self.stations and self.stations.relative_to(folder))

    def at(self, path: str | Path) -> Self:
        """The same keys for another file."""
        return replace(self, path=absolute(path), url=None, sha256=None)

    def keys_given(self) -> dict[str, Any]:
        """The keys that are set, as a sweep file would write them."""
        return dict(_as_written(self))


def _as_number(marker: str) -> float | None:
    try:
        return float(marker)
    except ValueError:
        return None


def _as_written(value: Any) -> Any:
    if isinstance(value, Range):
        ends = {"from": value.low, "to": value.high}
        return value.low if value.low == value.high else {name: end for name, end in ends.items() if end is not None}
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    if is_dataclass(value):
        entries = {field.name: _as_written(getattr(value, field.name)) for field in fields(value)}
        return {name: entry for name, entry in entries.items() if entry not in (None, {})}
    return {name: _as_written(entry) for name, entry in value.items()} if isinstance(value, Mapping) else value


INPUT = Key(
    "input", record_kind(Source, "a path or URI, or a mapping of the input keys", shorthand="path"), "The data", None
)
