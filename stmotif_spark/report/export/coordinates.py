"""The coordinates of a field's series, as arrays, from the results' table `series`."""

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.report.labels import Labels


def axis_values(labels: Labels, axis: int) -> Array:
    """All coordinates of a space axis, which count from 1. Series that the file does not name have their positions."""
    positions = np.arange(labels.shape[axis])
    values = labels.along(axis, positions)
    return positions if values.dtype == object and (values == positions.astype(str)).all() else values


def further_coordinates(labels: Labels) -> dict[str, Array]:
    """The coordinates that are no axis, with a value for each series."""
    # The table starts with `series`, `label` and a column for each named axis.
    names = labels.series.column_names[2 + sum(name != "series" for name in labels.names[1:]) :]
    return {name: labels.series[name].to_numpy() for name in names}


def as_numbers(values: Array | pa.ChunkedArray) -> Array | None:
    """The values as numbers, or None if any of them is other text."""
    array = np.asarray(values)
    if array.dtype.kind in "iuf":
        return array
    for number_type in (pa.int64(), pa.float64()):
        try:
            return np.asarray(pa.array(array, pa.string()).cast(number_type))
        except pa.ArrowInvalid:
            continue
    return None
