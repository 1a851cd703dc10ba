"""Reads a file, or an object in memory, as a dataset."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.field import Field, to_dataset
from stmotif_spark.data.formats import reader_for
from stmotif_spark.data.inputs import InputType
from stmotif_spark.data.source import File, Source
from stmotif_spark.errors import UserError
from stmotif_spark.storage import redact

if TYPE_CHECKING:
    from stmotif_spark.data.tables.table import Table


def read_field(source: Source, given: object = None) -> Dataset:
    """Read the source's file. If an array, DataFrame or DataArray is `given`, apply the source's keys to that."""
    with opened(source, given) as found:
        if not isinstance(found, Field):
            from stmotif_spark.data.tables.shapes import to_field

            found = to_field(found, source)
        data = to_dataset(found, source)
        if np.isnan(data.sample()).all() and all(np.isnan(rows).all() for rows in data.chunks()):
            raise UserError("every value in it is missing. Check `variable`, `select`, `missing` and `mute`.")
    if source.stations:
        from stmotif_spark.data.stations import order_by_location

        with opened_table(source.stations) as table:
            return order_by_location(data, table)
    if len(data.space) == 1 and data.series_count > 1 and data.space[0].array.dtype.kind in "OSU":
        return replace(data, notes=(*data.notes, "File order is taken as spatial order (`stations`)."))
    return data


FIELD = InputType(Dataset, read_field, label_tables=("series", "times"))


@contextmanager
def opened(file: File, given: object = None) -> Iterator[Field | Table]:
    """Open the file, or wrap the object. Any failure while it is in use becomes a `UserError` that names the file."""
    kind = "an array"
    try:
        with ExitStack() as stack:
            if given is None:
                path = stack.enter_context(file.on_disk())
                kind, reader = reader_for(path)
                if path.is_file() and not path.stat().st_size:
                    raise UserError("it is empty.")
                given = reader(path, file, stack)
            yield _adapt(given, file)
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from None
    except UnicodeError as error:
        raise UserError(f"{file.name}: its text cannot be decoded ({error}). Check `encoding`.") from None
    except MemoryError:
        raise UserError(f"{file.name}: it does not fit in memory. Take a part, or save it as .npy or NetCDF.") from None
    except Exception as error:  # each format's library has its own ways to say that a file is damaged
        cause = redact(" ".join(str(error).split())[:200]) or type(error).__name__
        raise UserError(
            f"{file.name}: it cannot be read as {kind} ({cause}). It may be cut short, damaged, or in another format."
        ) from error


@contextmanager
def opened_table(file: File, given: object = None) -> Iterator[Table]:
    with opened(file, given) as found:
        if isinstance(found, Field):
            raise UserError("it must be a table with named columns.")
        yield found


def _adapt(given: object, file: File) -> Field | Table:
    # An object cannot be from xarray or pandas unless that is already imported, and importing them is slow.
    if (xarray := sys.modules.get("xarray")) and isinstance(given, xarray.DataArray | xarray.Dataset):
        from stmotif_spark.data.formats.labelled import from_data_array, from_dataset

        return from_dataset(given, file) if isinstance(given, xarray.Dataset) else from_data_array(given)
    if pandas := sys.modules.get("pandas"):
        from stmotif_spark.data.tables.table import Table

        if isinstance(given, pandas.DataFrame | pandas.Series):
            return Table.from_frame(pandas.DataFrame(given))
        if isinstance(given, Table):
            return given
    return given if isinstance(given, Field) else Field.from_array(np.asanyarray(given))
