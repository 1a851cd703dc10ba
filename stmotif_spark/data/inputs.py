"""What the engine needs from any input, whether it is a field, a table of cases or something else."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, Generic, TypeVar

import pyarrow as pa

from stmotif_spark.data.source import Source
from stmotif_spark.errors import UserError

log = logging.getLogger(__name__)


class Input(ABC):
    """Data that has been read. Its `repr` is one line that gives its name and size."""

    notes: tuple[str, ...] = ()  # sentences on how the file was understood

    @property
    @abstractmethod
    def fingerprint(self) -> Mapping[str, str]:
        """A hash of each part that results depend on. When data differs, the message names the parts that do.

        A part that only one side has, such as a further coordinate or variable, is no difference.
        """

    @abstractmethod
    def label_table(self, name: str) -> pa.Table:
        """One of its input type's `label_tables`, which lead from the positions in results to the user's labels."""

    @property
    def variables(self) -> Mapping[str | None, "Input"]:
        """What the grid key `variable` picks among. Data of one variable has only itself, under None."""
        return {None: self}

    def variable_named(self, name: str | None) -> str | None:
        """The key of `variables` that the user means by this name."""
        if name is not None:
            raise UserError(f"`variable` is {name}, and the data is one field. Name the variables where it is read.")
        return None

    def outline(self) -> dict[str, Any]:
        """The description that is stored with results, as JSON."""
        return {"data": repr(self), "notes": list(self.notes)}

    def check_usable(self) -> None:  # noqa: B027
        """Raise `UserError` if the data was readable, but an analysis of it would mislead."""

    def copy_size(self) -> int | None:
        """About how many bytes `write_copy` would write. With None, the two methods below are never called."""
        return None

    def write_copy(self, stream: BinaryIO) -> None:
        """Write the copy that an output folder keeps, so that pictures can be drawn after the input has moved."""
        raise NotImplementedError

    def is_complete_copy(self, file: pa.NativeFile) -> bool:
        """Whether a file that `write_copy` wrote is still whole."""
        raise NotImplementedError


Data = TypeVar("Data", bound=Input)


@dataclass(frozen=True)
class InputType(Generic[Data]):
    """A kind of input. Each analysis declares the one that it takes."""

    data_class: type[Data] | tuple[type[Data], ...]
    reader: Callable[[Source, object], Data]  # reads the source's file or, if it is not None, the given object
    label_tables: tuple[str, ...]

    def read(self, source: Source, given: object = None) -> Data:
        """Read the data and log the reader's notes. Data that has been read already is returned as it is."""
        if isinstance(given, self.data_class):
            return given
        data = self.reader(source, given)
        log_notes(data)
        return data


def log_notes(data: Input) -> None:
    log.log(logging.WARNING if data.notes else logging.INFO, "%s", "\n  ".join([repr(data), *data.notes]))
