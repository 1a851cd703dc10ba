"""Reads files, or objects in memory, as a dataset."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.field import Field, to_dataset
from stmotif_spark.data.fields import Fields
from stmotif_spark.data.formats import reader_for
from stmotif_spark.data.inputs import InputType
from stmotif_spark.data.source import File, Source
from stmotif_spark.errors import UserError
from stmotif_spark.storage import redact

if TYPE_CHECKING:
    from stmotif_spark.data.tables.table import Table


def read_input(source: Source, given: object = None) -> Dataset | Fields:
    """One field, or several if the source has `fields` or a list of variables, or `given` is a dict of data."""
    if isinstance(given, dict):
        if isinstance(source.variable, tuple):  # it names keys of the dict, and not variables inside their data
            source = replace(source, variable=None)
        return Fields({str(name): _read_given(source, value) for name, value in given.items()})
    if source.fields:
        return Fields({name: read_field(field) for name, field in source.fields.items()})
    if isinstance(source.variable, tuple):
        return Fields({name: read_field(replace(source, variable=name), given) for name in source.variable})
    return read_field(source, given)


FIELD: InputType[Dataset | Fields] = InputType((Dataset, Fields), read_input, label_tables=("series", "times"))


def read_field(source: Source, given: object = None) -> Dataset:
    """Read the source's files. If an array, DataFrame or DataArray is `given`, apply the source's keys to that."""
    with ExitStack() as stack:
        files = [source] if given is not None else source.each_file()
        kinds, fields = zip(*(_open_field(file, given, stack) for file in files), strict=True)
        with _errors_of(source.name, kinds[0]):
            field = fields[0]
            if len(fields) > 1:
                from stmotif_spark.data.joining import join_along_time

                field = join_along_time([(file.name, one) for file, one in zip(files, fields, strict=True)], source)
            data = to_dataset(field, source)
            if np.isnan(data.sample()).all() and all(np.isnan(rows).all() for rows in data.chunks()):
                raise UserError("every value in it is missing. Check `variable`, `select`, `missing` and `mute`.")
    return data if field.is_line and not (source.stations or source.network) else _in_spatial_order(data, source)


@contextmanager
def opened(file: File, given: object = None) -> Iterator[Field | Table]:
    """Open the file, or wrap the object. Any failure while it is in use becomes a `UserError` that names the file."""
    with ExitStack() as stack:
        kind, found = _open(file, given, stack)
        with _errors_of(file.name, kind):
            yield found


@contextmanager
def opened_table(file: File, given: object = None) -> Iterator[Table]:
    with opened(file, given) as found:
        if isinstance(found, Field):
            raise UserError("it must be a table with named columns.")
        yield found


def _read_given(source: Source, given: object) -> Dataset:
    if isinstance(given, Dataset):
        return given
    return read_field(source.at(given)) if isinstance(given, str | Path) else read_field(source, given)


def _in_spatial_order(data: Dataset, source: Source) -> Dataset:
    """Scattered series are ordered along their network, or else by their coordinates."""
    if len(data.space) > 1 and not (source.stations or source.network):
        return data
    if source.stations or data.coordinates:
        from stmotif_spark.data.stations import order_by_location, with_coordinates

        if source.stations:
            with opened_table(source.stations) as table:
                data = with_coordinates(data, table)
        if not source.network:
            data = order_by_location(data, keep_good_order=not source.stations)
    if source.network:
        from stmotif_spark.data.network import order_along_network

        selected_axes = {name.casefold() for name in source.select} - {"time", data.time.name.casefold()}
        with opened(source.network) as found:
            return order_along_network(data, found, is_selection=bool(source.series or selected_axes))
    if data.links is None and data.series_count > 1 and data.space[0].array.dtype.kind in "OSU":
        return replace(data, notes=(*data.notes, "File order is taken as spatial order (`stations`)."))
    return data


def _open_field(source: Source, given: object, stack: ExitStack) -> tuple[str, Field]:
    kind, found = _open(source, given, stack)
    if isinstance(found, Field):
        return kind, found
    from stmotif_spark.data.tables.shapes import to_field

    with _errors_of(source.name, kind):
        return kind, to_field(found, source)


def _open(file: File, given: object, stack: ExitStack) -> tuple[str, Field | Table]:
    """The name of the format, and the contents. What must stay open while they are read goes on the stack."""
    kind = "an array"
    if given is None:
        with _errors_of(file.name, "a file"):
            path = stack.enter_context(file.on_disk())
            kind, reader = reader_for(path)
            if path.is_file() and not path.stat().st_size:
                raise UserError("it is empty.")
    with _errors_of(file.name, kind):
        return kind, _adapt(reader(path, file, stack) if given is None else given, file)


@contextmanager
def _errors_of(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except UnicodeError as error:
        raise UserError(f"{name}: its text cannot be decoded ({error}). Check `encoding`.") from None
    except MemoryError:
        raise UserError(f"{name}: it does not fit in memory. Take a part, or save it as .npy or NetCDF.") from None
    except Exception as error:  # each format's library has its own ways to say that a file is damaged
        cause = redact(" ".join(str(error).split())[:200]) or type(error).__name__
        raise UserError(
            f"{name}: it cannot be read as {kind} ({cause}). It may be cut short, damaged, or in another format."
        ) from error


def _adapt(given: object, file: File) -> Field | Table:
    # An object cannot be from xarray or pandas unless that is already imported, and importing them is slow.
    if (xarray := sys.modules.get("xarray")) and isinstance(given, xarray.DataArray | xarray.Dataset):
        from stmotif_spark.data.formats.cf import from_data_array
        from stmotif_spark.data.formats.labelled import from_dataset

        return from_dataset(given, file) if isinstance(given, xarray.Dataset) else from_data_array(given, file)
    if pandas := sys.modules.get("pandas"):
        from stmotif_spark.data.tables.table import Table

        if isinstance(given, pandas.DataFrame | pandas.Series):
            return Table.from_frame(pandas.DataFrame(given))
        if isinstance(given, Table):
            return given
    return given if isinstance(given, Field) else Field.from_array(np.asanyarray(given))
