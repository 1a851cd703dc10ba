"""Reads the key `network`, an edge list or an adjacency matrix, and orders the series along it."""

import re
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

_DISTANCE_NAME = re.compile(r"(^|[\W_])(distance|dist|cost|length|km|miles|metres|meters)($|[\W_])")
_WEIGHT_NAME = re.compile(r"(^|[\W_])(weight|strength)($|[\W_])")
_COUNTER_NAME = re.compile(r"((edge|link)[\W_]?)?(id|no|index)|edge|link|row")
_END_NAMES = [
    re.compile(rf"({words})([\W_]?(id|node|station|sensor|site|series)([\W_]?id)?)?")
    for words in ("from|source|src|start|origin|u", "to|target|dst|end|destination|v")
]
_MAX_LINKED_SHARE = 0.9  # of all pairs of series. More than that is a table of distances, which says nothing of links

Links = tuple[Array, Array, Array]  # for each link, its two series' numbers and its closeness


def order_along_network(data: Dataset, found: Field | Table, is_selection: bool) -> Dataset:
    """`is_selection` says that the data has only some of its file's series, so the network may have others."""
    if len(data.space) > 1:
        raise UserError("`network` links the series of a table, and this data is already a grid.")
    series, notes = data.space[0], list[str]()
    if isinstance(found, Field):
        matrix = np.asarray(found.array[(slice(None),) * len(found.axes)])
        one, other, closeness = _matrix_links(matrix, None, series, is_selection, notes)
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
    # A header may be made of the series' names, and those say nothing of a column's role.
    known = _numbers_by_key(series)
    roles = ["" if not name or match_key(name) in known else normalize_name(name) for name in table.names]
    named = [next((i for i, role in enumerate(roles) if pattern.fullmatch(role)), None) for pattern in _END_NAMES]
    if named[0] is not None and named[1] is not None:
        return _list_links(table, roles, [named[0], named[1]], series, is_selection, notes)
    if columns in (rows, rows + 1) and (columns > 3 or rows == len(series) == columns):
        return _matrix_links(*_as_matrix(table), series, is_selection, notes)
    others = [i for i in range(table.has_row_names, columns) if not _COUNTER_NAME.fullmatch(roles[i])]
    if not 2 <= len(others) <= 3:
        raise UserError(
            f"it has {rows:,} rows and {columns:,} columns. A network is a square matrix, or a list of links with the "
            "columns from, to and perhaps weight or distance."
        )
    return _list_links(table, roles, others[:2], series, is_selection, notes)


def _list_links(
    table: Table, roles: list[str], ends: list[int], series: Axis, is_selection: bool, notes: list[str]
) -> Links:
    """`ends` are the two columns that name a link's series. A row with only one of them is a series with no link."""
    labels = np.array([as_text(table.frame.iloc[:, column]).tolist() for column in ends], object)
    closeness, is_distance = np.ones(labels.shape[1]), False
    others = [i for i in range(table.has_row_names, len(roles)) if i not in ends]
    measures = [i for i in others if _DISTANCE_NAME.search(roles[i]) or _WEIGHT_NAME.search(roles[i])]
    if not measures and len(others) == 1 and not _COUNTER_NAME.fullmatch(roles[others[0]]):
        measures = [i for i in others if table.numbers(i, required=False) is not None]
    if measures:
        is_distance = bool(_DISTANCE_NAME.search(roles[measures[0]]))
        closeness = np.asarray(table.numbers(measures[0])) * (-1 if is_distance else 1)
        notes.append(_closeness_note(is_distance))
    elif not others and all(table.names[i] and not roles[i] for i in ends):  # the "header" is the first link
        labels, closeness = np.column_stack([[table.names[i] for i in ends], labels]), np.append(1, closeness)
    numbers = np.full(labels.shape, -1)
    numbers[labels != ""] = _series_numbers(labels[labels != ""].tolist(), series, is_selection, notes)
    is_link = (numbers >= 0).all(axis=0) & ((closeness != 0) | is_distance)
    return numbers[0, is_link], numbers[1, is_link], closeness[is_link]


def _as_matrix(table: Table) -> tuple[Array, list[str] | None]:
    """The values of a square table, with its columns in the order of its rows, and the rows' names."""
    rows, columns = table.frame.shape
    first = columns - rows  # a first column of names is not part of the matrix
    matrix = np.stack([np.asarray(table.numbers(column)) for column in range(first, columns)], axis=1)
    if not first:
        return matrix, table.names if any(table.names) else None
    labels = as_text(table.frame.iloc[:, 0]).tolist()
    if len(set(labels)) < len(labels):
        raise UserError(
            f"it has {rows:,} rows of numbers and {columns:,} columns, so it is not square, and its first column does "
            "not give each row a name of its own. Look for a missing row, or for a word in the first row."
        )
    column_of = {match_key(name): i for i, name in enumerate(table.names[1:])}
    if sorted(column_of) == sorted(map(match_key, labels)):
        return matrix[:, [column_of[match_key(label)] for label in labels]], labels
    # Under a header of names, a first column of row numbers adds nothing.
    return matrix, table.names[1:] if _count_rows(labels) and not _are_default_names(table.names[1:]) else labels


def _count_rows(labels: list[str]) -> bool:
    """Whether they are 0, 1, 2, … or 1, 2, 3, …, as pandas and R number rows."""
    return any(labels == [str(first + n) for n in range(len(labels))] for first in (0, 1))


def _are_default_names(names: list[str]) -> bool:
    return not any(names) or _count_rows([name.lstrip("VX") for name in names])


def _matrix_links(matrix: Array, labels: list[str] | None, series: Axis, is_selection: bool, notes: list[str]) -> Links:
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise UserError(f"an adjacency matrix is square, and this has the shape {matrix.shape}.")
    numbers = np.arange(len(matrix))
    if labels and _are_default_names(labels):
        # These are positions, unless the series have just such names.
        are_names = _numbers_by_key(series).keys() <= set(map(match_key, labels))
        labels = labels if are_names and not isinstance(series.values, range) else None
    if labels:
        numbers = _series_numbers(labels, series, is_selection, notes)
    elif is_selection and isinstance(series.values, range) and series.values.stop <= len(matrix) != len(series):
        numbers = _series_numbers(list(map(str, numbers)), series, is_selection, [])
    elif len(matrix) == len(series):
        notes.append("The network's rows have no names, so they are matched to the series in their order.")
    else:
        raise UserError(
            f"its {len(matrix):,} rows have no names, so it needs one for each of the data's {len(series):,} series, "
            "in their order. Or give it a header of the series' names."
        )
    one, other = np.nonzero(np.isfinite(matrix) & (matrix != 0) & (numbers >= 0) & (numbers >= 0)[:, None])
    values = matrix[one, other].astype(np.float64)
    # A series is at distance 0 from itself, and weights of closeness are by custom at most 1.
    is_distance = not np.nan_to_num(matrix.diagonal()).any() and values.max(initial=0) > 1
    if len(np.unique(values[one != other])) > 1:
        notes.append(_closeness_note(is_distance))
    return numbers[one], numbers[other], -values if is_distance else values


def _closeness_note(is_distance: bool) -> str:
    return f"In the network, a {'smaller distance' if is_distance else 'larger weight'} is a closer link."


def _numbers_by_key(series: Axis) -> dict[str, int]:
    return {match_key(label): number for number, label in enumerate(series.labels().to_pylist())}


def _series_numbers(labels: list[str], series: Axis, is_selection: bool, notes: list[str]) -> Array:
    """The number of the series with each label, or -1. Labels that are no series' may be positions, from 0 or 1."""
    by_key = _numbers_by_key(series)
    numbers = np.array([by_key.get(match_key(label), -1) for label in labels], np.int64)
    if not (unknown := list(dict.fromkeys(label for label, n in zip(labels, numbers, strict=True) if n < 0))):
        return numbers
    is_unnamed = not is_selection and series.labels().to_pylist() == list(map(str, range(len(series))))
    if (is_unnamed or (numbers < 0).all()) and all(label.isdecimal() and int(label) <= len(series) for label in labels):
        positions = np.array(labels, np.int64)
        first = int(len(series) in positions)
        if is_selection or first == (0 in positions):
            raise UserError(
                "its numbers are not the names of series, and it is not clear that they are their positions, from 0 "
                "or from 1. Use names."
            )
        notes.append(f"The network's numbers are taken as the series' positions, from {first}.")
        return positions - first
    if is_unnamed or len(np.unique(numbers[numbers >= 0])) < len(series) / 2:
        raise UserError(
            f"it names series that the data lacks: {listed(unknown)}. The data has: {listed(series.labels())}."
        )
    notes.append(
        f"The network's links to {len(unknown):,} series that the data lacks are left out: {listed(unknown, 4)}."
    )
    return numbers
