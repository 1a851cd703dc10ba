"""Reads the key `network`, an edge list or an adjacency matrix, and orders the series along it."""

from dataclasses import replace

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis, normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.field import Field
from stmotif_spark.data.neighbours import Neighbours
from stmotif_spark.data.paths import path_through_network
from stmotif_spark.data.stations import match_key
from stmotif_spark.data.tables.cells import as_text
from stmotif_spark.data.tables.table import Table
from stmotif_spark.errors import UserError, listed

_DISTANCE_NAMES = frozenset({"distance", "dist", "cost", "length", "km", "miles", "metres", "meters"})
_END_NAMES = ({"from", "source", "src", "start", "u"}, {"to", "target", "dst", "end", "v"})
_MAX_LINKED_SHARE = 0.9  # of all pairs of series. More than that is a table of distances, which says nothing of links

Links = tuple[Array, Array, Array]  # for each link, its two series' numbers and its closeness


def order_along_network(data: Dataset, found: Field | Table, is_selection: bool) -> Dataset:
    """`is_selection` says that the data is a part of its file, so the network may have further series."""
    if len(data.space) > 1:
        raise UserError("`network` links the series of a table, and this data is already a grid.")
    series, notes = data.space[0], list[str]()
    if isinstance(found, Field):
        one, other, closeness = _matrix_links(np.asarray(found.array[(slice(None),) * len(found.axes)]), None, series)
    else:
        one, other, closeness = _table_links(found.without(found.empty_rows()), series, is_selection, notes)
    is_link = one != other
    graph = Neighbours.linking(len(series), one, other)
    if not len(graph.edges):
        raise UserError("it links no two of the data's series.")
    if len(series) > 10 and len(graph.edges) > _MAX_LINKED_SHARE * len(series) * (len(series) - 1) / 2:
        raise UserError(
            "it links nearly every series to every other. Leave out, or set to 0, those that are not adjacent."
        )
    order = path_through_network(len(series), np.stack([one, other], axis=1)[is_link], closeness[is_link])
    notes.append(f"{len(series):,} series are ordered along the network, which has {len(graph.edges):,} links.")
    if unlinked := len(series) - len(np.unique(graph.edges)):
        notes.append(f"{unlinked:,} series have no link in the network.")
    return replace(replace(data, links=graph).take_series(order), notes=(*data.notes, *notes))


def _table_links(table: Table, series: Axis, is_selection: bool, notes: list[str]) -> Links:
    rows, columns = table.frame.shape
    names = [normalize_name(name) for name in table.names]
    ends = [next((i for i, name in enumerate(names) if name in spellings), None) for spellings in _END_NAMES]
    if None in ends and columns in (rows, rows + 1) and (columns > 3 or rows == len(series) == columns):
        first = columns - rows  # a first column of names is not part of the matrix
        labels = as_text(table.frame.iloc[:, 0]).tolist() if first else table.names if any(table.names) else None
        matrix = np.stack([np.asarray(table.numbers(column)) for column in range(first, columns)], axis=1)
        if (
            first
            and any(table.names)
            and sorted(map(match_key, table.names[1:])) == sorted(map(match_key, labels or ()))
        ):
            column_of = {match_key(name): i for i, name in enumerate(table.names[1:])}
            matrix = matrix[:, [column_of[match_key(label)] for label in labels or ()]]
        return _matrix_links(matrix, labels, series)
    if None in ends and not 2 <= columns - table.has_row_names <= 3:
        raise UserError(
            f"it has {rows:,} rows and {columns:,} columns. A network is a square matrix, or a list of links with the "
            "columns from, to and perhaps weight or distance."
        )
    end_columns = [table.has_row_names + i if None in ends else int(ends[i] or 0) for i in range(2)]
    labels = [label for column in end_columns for label in as_text(table.frame.iloc[:, column])]
    one, other = _series_numbers(labels, series, notes, is_selection).reshape(2, -1)
    closeness = np.ones(rows)
    measures = [i for i in range(table.has_row_names, columns) if i not in end_columns and table.is_numeric[i]]
    if measures:
        is_distance = names[measures[0]] in _DISTANCE_NAMES
        closeness = np.asarray(table.numbers(measures[0])) * (-1 if is_distance else 1)
        one[(closeness == 0) & ~is_distance] = -1
        notes.append(f"In the network, a {'smaller distance' if is_distance else 'larger weight'} is a closer link.")
    known = (one >= 0) & (other >= 0)
    return one[known], other[known], closeness[known]


def _matrix_links(matrix: Array, labels: list[str] | None, series: Axis) -> Links:
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise UserError(f"an adjacency matrix is square, and this has the shape {matrix.shape}.")
    numbers = np.arange(len(matrix))
    if labels and set(map(match_key, labels)) != set(map(match_key, map(str, numbers))):
        numbers = _series_numbers(labels, series, [], allow_others=True)
    elif isinstance(series.values, range) and series.values.stop <= len(matrix) != len(series):
        numbers = _series_numbers(list(map(str, numbers)), series, [], allow_others=True)
    elif len(matrix) != len(series):
        raise UserError(
            f"its {len(matrix):,} rows have no names, so it needs one for each of the data's {len(series):,} series, "
            "in their order."
        )
    one, other = np.nonzero(np.isfinite(matrix) & (matrix != 0) & (numbers >= 0) & (numbers >= 0)[:, None])
    values = matrix[one, other].astype(np.float64)
    # A series is at distance 0 from itself, and weights of closeness are by custom at most 1.
    is_distance = not np.nan_to_num(matrix.diagonal()).any() and values.max(initial=0) > 1
    return numbers[one], numbers[other], -values if is_distance else values


def _series_numbers(labels: list[str], series: Axis, notes: list[str], allow_others: bool) -> Array:
    """The number of the series with each label, or -1. Labels that are no series' may be positions, from 0."""
    by_key = {match_key(label): number for number, label in enumerate(series.labels().to_pylist())}
    numbers = np.array([by_key.get(match_key(label), -1) for label in labels], np.int64)
    if not (unknown := list(dict.fromkeys(label for label, n in zip(labels, numbers, strict=True) if n < 0))):
        return numbers
    if (numbers < 0).all() and all(label.isdecimal() and int(label) < len(series) for label in labels):
        if allow_others or 0 not in (positions := np.array(labels, np.int64)):
            raise UserError(
                "its numbers are not the names of series, and may not be their positions from 0. Use names."
            )
        notes.append("The network's numbers are taken as the series' positions, from 0.")
        return positions
    if len(np.unique(numbers[numbers >= 0])) < len(series) / 2 or (
        isinstance(series.values, range) and not allow_others
    ):
        raise UserError(
            f"it names series that the data lacks: {listed(unknown)}. The data has: {listed(series.labels())}."
        )
    notes.append(
        f"The network's links to {len(unknown):,} series that the data lacks are left out: {listed(unknown, 4)}."
    )
    return numbers
