"""Where each time of a dated axis lies in the day, the week and the year. It is all read from the time labels."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import month_and_day

_FIRST_DAYS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
_DAY = 86_400
_CLOCK = r" (?P<hours>\d\d):(?P<minutes>\d\d):(?P<seconds>\d\d)"


class Calendar:
    """Labels give the local date and clock time, so cycles follow the local clock."""

    def __init__(self, labels: pa.Array | pa.ChunkedArray) -> None:
        self._labels = labels

    @cached_property
    def month(self) -> Array:
        """From 0 to 11."""
        return np.asarray(self._month_and_day[0])

    @cached_property
    def day_of_year(self) -> Array:
        """From 0, in a year of 365 days."""
        return np.asarray(_FIRST_DAYS[self.month] + self._month_and_day[1])

    @cached_property
    def second_of_day(self) -> Array:
        import pyarrow.compute as pc

        clock = pc.extract_regex(pc.binary_join_element_wise(self._labels, "00:00:00", " "), _CLOCK).flatten()
        hours, minutes, seconds = (part.cast(pa.int32()).to_numpy() for part in clock)
        return np.asarray(3600 * hours + 60 * minutes + seconds)

    @cached_property
    def second_of_week(self) -> Array | None:
        """None if the calendar has dates that the real one lacks, as some climate models' do."""
        import pyarrow.compute as pc

        try:
            days = pc.utf8_slice_codeunits(self._labels, 0, 10).cast(pa.date32()).cast(pa.int32()).to_numpy()
        except pa.ArrowInvalid:
            return None
        return np.asarray(days % 7 * _DAY + self.second_of_day)

    @cached_property
    def _month_and_day(self) -> Array:
        return month_and_day(self._labels)
