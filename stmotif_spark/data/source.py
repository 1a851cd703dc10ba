"""The `input` keys: where the data is, and what its file does not say about it."""

import fnmatch
import glob
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self, TypeGuard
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


def _one_or_several(item: Kind) -> Kind:
    """A list is read as a tuple without repeats, and a single value as itself."""
    several = one_or_more(item)

    def convert(given: object, place: Place) -> str | tuple[str, ...]:
        values = several.convert(given, place)
        return tuple(dict.fromkeys(values)) if isinstance(given, list | tuple) else str(values[0])

    return replace(several, convert=convert)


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

    path: str | tuple[str, ...] | None = key_field(
        _one_or_several(TEXT),
        "A file, or a URI such as s3://bucket/line.sgy",
        "Several files, as a list or a pattern such as `sst_*.nc`, are joined along time.",
    )
    url: str | None = key_field(TEXT, "In place of `path`, a public address", "It is downloaded once, into your cache.")
    sha256: str | None = key_field(
        text("64 hexadecimal digits", r"\s*[0-9a-fA-F]{64}\s*"), "The SHA-256 that the download must have"
    )
    variable: str | tuple[str, ...] | None = key_field(
        _one_or_several(_NAME),
        "Which array, object or sheet to read, where the file has several",
        "With a list, the grid's `variable` picks among them.",
    )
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
        names = [_file_name(address) for address in self.paths or [self.url or "data"]]
        return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,) if isinstance(self.path, str) else self.path or ()

    @property
    def download(self) -> Path:
        """Where the file at `url` is cached."""
        return platformdirs.user_cache_path("stmotif-spark") / "downloads" / self._digest / self.name

    @property
    def variable_name(self) -> str | None:
        """The variable that a reader is to read, if one is named."""
        if isinstance(self.variable, tuple):
            raise UserError("`variable` must be one name here.")
        return self.variable

    def anchored(self, base: Path) -> Self:
        """The same keys, with a relative path resolved from `base`."""
        return self._with_paths([absolute(path, base) for path in self.paths])

    def without_folders(self) -> Self:
        """The same keys with only the file's name, for a record that may be shared."""
        return self._with_paths(list(map(_file_name, self.paths)))

    @property
    def is_at_hand(self) -> bool:
        """Whether it can be read without a download."""
        try:
            return self.download.exists() if self.url else all(Location(str(f.path)).exists() for f in self.each_file())
        except UserError:
            return False

    def choose(self, names: Iterable[str], what: str, likely: Iterable[str] = ()) -> str:
        """The one of `names` that `variable` asks for. Without `variable`, the only one, or the only `likely` one."""
        names = list(names)
        if self.variable_name is not None:
            return names[find_name(self.variable_name, names, f"`variable`: there is no {what}")]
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
        elif not isinstance(self.path, str):
            raise UserError("only the data itself can be in several files.")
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

    def each_file(self) -> list[Self]:
        """The same keys for each file that `path` lists or matches. Matches are sorted with 2 before 10."""
        return [replace(self, path=found) for path in self.paths for found in _matching_files(path)] or [self]

    def _with_paths(self, paths: list[str]) -> Self:
        return replace(self, path=tuple(paths) if isinstance(self.path, tuple) and paths else next(iter(paths), None))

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


_FILE = record_kind(File, "a path, or a mapping of `path` or `url` and the keys up to `encoding`", shorthand="path")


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
        _FILE,
        "A table of coordinates, for series that are not in spatial order",
    )
    network: File | None = key_field(
        _FILE,
        "Which series are neighbours, as a list of links or an adjacency matrix",
        "See [neighbours](formats.md#neighbours).",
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
    fields: Mapping[str, "Source"] | None = None  # the sweep file's `fields`, which stand in place of `input`

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        return tuple(number for marker in self.missing or () if (number := _as_number(marker)) is not None)

    @property
    def missing_words(self) -> tuple[str, ...]:
        return tuple(marker.strip() for marker in self.missing or () if _as_number(marker) is None)

    @property
    def has_files(self) -> bool:
        return bool(self.path or self.url or (self.fields and all(field.has_files for field in self.fields.values())))

    def anchored(self, base: Path) -> Self:
        return super().anchored(base)._with_other_files(lambda file: file.anchored(base))

    def without_folders(self) -> Self:
        return super().without_folders()._with_other_files(lambda file: file.without_folders())

    @property
    def is_at_hand(self) -> bool:
        return all(field.is_at_hand for field in self.fields.values()) if self.fields else super().is_at_hand

    def at(self, path: str | Path | Sequence[str | Path]) -> Self:
        """The same keys for other files."""
        if self.fields:
            raise UserError("this sweep has `fields`, so one input cannot replace them. Edit their paths.")
        paths = absolute(path) if isinstance(path, str | Path) else tuple(map(absolute, path))
        return replace(self, path=paths, url=None, sha256=None)

    def as_sweep_keys(self) -> dict[str, Any]:
        """The top-level key of a sweep file that gives this source: `input` or `fields`."""
        return {"fields": _as_written(self.fields)} if self.fields else {"input": self.keys_given()}

    def _with_other_files(self, change: Callable[[Any], Any]) -> Self:
        fields = self.fields and {name: change(field) for name, field in self.fields.items()}
        stations, network = (file and change(file) for file in (self.stations, self.network))
        return replace(self, stations=stations, network=network, fields=fields)

    def keys_given(self) -> dict[str, Any]:
        """The keys that are set, as a sweep file would write them."""
        return dict(_as_written(self))


def _file_name(address: str) -> str:
    return Path(urlparse(redact(address)).path if is_uri(address) else address).name


def _matching_files(path: str) -> list[str]:
    """The files that a pattern matches. A path that exists, or has no wildcard, is itself. In a URI only `*` is one."""
    address, mark, query = path.partition("?") if is_uri(path) else (absolute(path), "", "")
    if not re.search(r"\*" if is_uri(path) else r"[*?[]", address) or (not is_uri(path) and Path(address).exists()):
        return [path]
    if is_uri(path):
        folder, _, pattern = address.rpartition("/")
        names = fnmatch.filter(Location(folder + mark + query).entries(), pattern)
        found = [f"{folder}/{name}{mark}{query}" for name in names]
    else:
        found = glob.glob(address, recursive=True)  # noqa: PTH207
    if not found:
        raise UserError(f"no file matches {Location(absolute(path))}. A path in a sweep file is relative to that file.")
    return sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _as_number(marker: str) -> float | None:
    try:
        return float(marker)
    except ValueError:
        return None


def _as_written(value: Any) -> Any:
    if isinstance(value, Range):
        ends = {"from": value.low, "to": value.high}
        return value.low if value.low == value.high else {name: end for name, end in ends.items() if end is not None}
    if isinstance(value, list | tuple):
        return value[0] if isinstance(value, list) and len(value) == 1 else list(value)
    if is_dataclass(value):
        entries = {field.name: _as_written(getattr(value, field.name)) for field in fields(value)}
        return {name: entry for name, entry in entries.items() if entry not in (None, {})}
    return {name: _as_written(entry) for name, entry in value.items()} if isinstance(value, Mapping) else value


INPUT = Key(
    "input", record_kind(Source, "a path or URI, or a mapping of the input keys", shorthand="path"), "The data", None
)


def _read_fields(given: object, place: Place) -> dict[str, Source] | None:
    if not isinstance(given, Mapping) or not given:
        raise ValueError(given)
    sources = {str(name): INPUT.kind.read(value, place / str(name)) for name, value in given.items()}
    return sources if all(sources.values()) else None


FIELDS = Key(
    "fields",
    Kind("a mapping of names to inputs", _read_fields, {"type": "object", "additionalProperties": INPUT.kind.json}),
    "In place of `input`, several fields",
    None,
    details="They are [matched](formats.md#several-files-and-variables) on the times and places that all share.",
)


def source_of(keys: Mapping[str, Any]) -> Source:
    """From the converted values of `input` and `fields`."""
    return Source(fields=keys["fields"]) if keys.get("fields") else keys.get("input") or Source()


def names_files(given: object) -> TypeGuard[str | Path | Sequence[str | Path]]:
    """Whether what a Python call got as its data is a path or a list of paths."""
    paths = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(path, str | Path) for path in paths)
