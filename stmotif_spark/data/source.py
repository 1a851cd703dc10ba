"""The `input` keys: where the data is, and what its file does not say."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlparse

import platformdirs
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from stmotif_spark.data.axis import find_name
from stmotif_spark.errors import UserError, listed
from stmotif_spark.storage import Location, absolute, is_uri, redact


def _as_text(value: Any) -> Any:
    return value if value is None or isinstance(value, dict | list | tuple) else str(value)


def _as_range(value: Any) -> Any:
    if isinstance(value, slice) and value.step is None:
        return {"from": value.start, "to": value.stop}
    if isinstance(value, list | tuple | slice):
        raise ValueError("write one value, or a range such as {from: 10, to: 20}")
    return value if isinstance(value, dict | Range) else {"from": value, "to": value}


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[
    list[Text],
    BeforeValidator(lambda v: list(v) if isinstance(v, Iterable) and not isinstance(v, str) else [v]),
    Field(min_length=1),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Range(Strict):
    low: Text | None = Field(default=None, alias="from")
    high: Text | None = Field(default=None, alias="to")


class Columns(Strict):
    time: Names | None = Field(default=None, description="The time column, or [year, month, day], or none")
    series: Names | None = Field(
        default=None, description="In a long table, the column that names the series; two for a cube"
    )
    value: Text | None = Field(default=None, description="In a long table, the column of values")


class File(Strict):
    path: Text | None = Field(default=None, description="A file, or a URI such as s3://bucket/line.sgy")
    url: Text | None = Field(default=None, description="A public address, downloaded once")
    sha256: Annotated[str, BeforeValidator(lowered), Field(pattern="^[0-9a-f]{64}$")] | None = Field(
        default=None, description="The SHA-256 that the download must have"
    )
    variable: Text | None = Field(default=None, description="Which array, object or sheet, where the file has several")
    header: bool | None = Field(default=None, description="Whether a table's first row names its columns")
    separator: Annotated[str, Field(pattern="^(.|tab|space)$")] | None = Field(
        default=None, description="Between a text file's cells: one character, tab or space"
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark: . or ,")
    encoding: str | None = Field(default=None, description="Of text that is not UTF-8, UTF-16 or Windows-1252")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        return {"path": str(given)} if isinstance(given, str | Path) else given

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.url and self.path:
            raise ValueError("give `path` or `url`, not both")
        if self.url and not self.sha256:
            raise ValueError("`url` needs the file's `sha256`, so that the data cannot change unnoticed")
        return self

    def anchored(self, base: Path) -> Self:
        return self.model_copy(update={"path": absolute(self.path, base)}) if self.path else self

    @property
    def name(self) -> str:
        address = self.path or self.url or "data"
        return Path(urlparse(redact(address)).path if is_uri(address) else address).name

    @property
    def download(self) -> Path:
        return platformdirs.user_cache_path("stmotif-spark") / "downloads" / str(self.sha256) / self.name

    def choose(self, names: Iterable[str], what: str, likely: Iterable[str] = ()) -> str:
        """The one of `names` that `variable` asks for; without it, the only one, or the only `likely` one."""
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

    def _fetch(self, url: str) -> Path:
        import pooch

        pooch.get_logger().setLevel("WARNING")  # it would log the address, which may be signed
        try:
            return Path(pooch.retrieve(url, f"sha256:{self.sha256}", self.name, self.download.parent))
        except OSError as error:
            raise UserError(
                f"cannot download {redact(url)} ({type(error).__name__}). Fetch it yourself and pass it with --input."
            ) from None
        except ValueError:
            raise UserError(f"what {redact(url)} sends does not have the `sha256` given. Check both.") from None


class Source(File):
    time_axis: Text | None = Field(default=None, description="The number or name of the time axis")
    missing: float | None = Field(default=None, description="A number that marks missing values")
    mute: bool | None = Field(
        default=None, description="A series' leading and trailing zeros are missing (default for SEG-Y)"
    )
    series: Names | None = Field(default=None, description="Which columns are series")
    select: dict[Text, Annotated[Range, BeforeValidator(_as_range)]] = Field(
        default={}, description="A part of named axes"
    )
    stations: File | None = Field(default=None, description="A table of coordinates, for series not in spatial order")
    columns: Columns = Field(default_factory=Columns, description="The roles of a table's columns")
    dates: Annotated[Literal["day-first", "month-first"], BeforeValidator(lowered)] | None = Field(
        default=None, description="How to read 01/02/2024: day-first or month-first"
    )
    empty_rows: Annotated[Literal["skip", "missing"], BeforeValidator(lowered)] | None = Field(
        default=None, description="In a table with no time column, an empty row is: skip or missing"
    )

    def anchored(self, base: Path) -> Self:
        return super().anchored(base).model_copy(update={"stations": self.stations and self.stations.anchored(base)})

    def without_folders(self) -> Self:
        """For a record that may be shared: files by their names alone."""
        stations = self.stations and self.stations.model_copy(
            update={"path": self.stations.path and self.stations.name}
        )
        return self.model_copy(update={"path": self.path and self.name, "stations": stations})

    def at(self, path: str | Path) -> Self:
        """The same keys for another file."""
        return self.model_copy(update={"path": absolute(path), "url": None, "sha256": None})

    def keys_given(self) -> dict[str, Any]:
        """As a sweep file would write them."""
        given = self.model_dump(exclude_defaults=True, by_alias=True)
        for name, part in self.select.items():
            if part.low == part.high:
                given["select"][name] = part.low
        return given
