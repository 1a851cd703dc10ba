"""Quick looks at a sample of a field's series, for choices and checks that need no exact answer."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.prepare import Preparation
from stmotif_spark.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _SomeSeries:
    """Series that have been read, as `Values`."""

    values: Array
    calendar: Calendar | None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[::-1])

    def rows(self, start: int, stop: int) -> Array:
        return self.values[start:stop]


def sample_series(data: Dataset, preparation: Preparation, count: int) -> Array:
    """Up to `count` prepared series, spread evenly over the data."""
    chosen = np.unique(np.linspace(0, data.series_count - 1, count).astype(int)).tolist()
    # Only a difference needs other series. All further steps are much quicker for the sample as a whole.
    first_step = Preparation(difference=preparation.difference)
    rows = [first_step.rows(data, series, series + 1) for series in chosen]
    calendar = None if preparation.anomaly == "none" else data.calendar
    some = _SomeSeries(rows[0] if len(rows) == 1 else np.concatenate(rows), calendar)
    return replace(preparation, difference="none").rows(some, 0, len(rows))


def check_windows_fit(data: Dataset, paa: int, length: int) -> None:
    """Speak up if most values are in no window of `length` means of `paa` samples, because of the gaps between them.

    Where the reader made the gaps, by laying rows out in time, the user has not seen them, and it stops.
    """
    absent = np.isnan(sample_series(data, Preparation(paa=paa), 16)[:, :100_000])
    if not absent.any() or absent.all() or length > absent.shape[1]:
        return
    ends = np.flatnonzero(np.diff(np.pad(absent, ((0, 0), (1, 1)), constant_values=True).ravel()))
    runs = ends[1::2] - ends[::2]
    if (share := runs[runs >= length].sum() / runs.sum()) >= 0.5:
        return
    message = (
        f"{1 - share:.0%} of the values of {data.name} are in no window of {length * paa:,} samples, as gaps come "
        f"every {math.ceil(np.median(runs)) * paa:,} or so."
    )
    if data.absent_times:
        raise UserError(
            f"{message} The file has no row for {data.absent_times:,} of its {data.shape[0]:,} times. Resample it to "
            "one step, `select` a regular part, or use shorter windows."
        )
    remedy = "The series may not share their times. Resample them to one step, fill the gaps, or use shorter windows."
    if share < 0.1 and not isinstance(data.time.values, range):
        raise UserError(f"{message} {remedy}")
    log.warning("%s", f"{message} {remedy}")
