"""Several fields on shared axes: a file's variables, or the sweep file's `fields`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LONGITUDE_NAMES, Axis, find_name, normalize_name
from stmotif_spark.data.dataset import Dataset
from stmotif_spark.data.inputs import Input
from stmotif_spark.errors import UserError, listed

_LATITUDE_AND_LONGITUDE = {"lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude"}


class Fields(Input, Mapping[str, Dataset]):
    """A mapping from each variable's name to its dataset. All have the same times and series."""

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        """Keeps the times and the series that all the datasets share, and notes what is left out."""
        self._datasets, notes = _matched(datasets)
        self._first = next(iter(self._datasets.values()))
        self.notes = (*dict.fromkeys(note for data in datasets.values() for note in data.notes), *notes)
        self.shape, self.time, self.space = self._first.shape, self._first.time, self._first.space

    def __getitem__(self, name: str) -> Dataset:
        return self._datasets[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._datasets)

    def __len__(self) -> int:
        return len(self._datasets)

    def __repr__(self) -> str:
        return f"{listed(self)}: {self._first.size_in_words}"

    @property
    def variables(self) -> Mapping[str | None, Input]:
        return dict(self._datasets.items())

    def variable_named(self, name: str | None) -> str:
        return list(self)[find_name(str(name), list(self), "`variable`: the input has no")]

    @cached_property
    def fingerprint(self) -> Mapping[str, str]:
        shared = {part: value for part, value in self._first.fingerprint.items() if part != "values"}
        return shared | {
            "values": "several",
            **{f"variable {n}": data.fingerprint["values"] for n, data in self.items()},
        }

    def label_table(self, name: str) -> pa.Table:
        return self._first.label_table(name)

    def outline(self) -> dict[str, Any]:
        units = {name: data.unit for name, data in self.items()}
        return self._first.outline() | super().outline() | {"unit": "", "units": units}

    def check_usable(self) -> None:
        for data in self.values():
            data.check_usable()


def _matched(datasets: Mapping[str, Dataset]) -> tuple[dict[str, Dataset], list[str]]:
    (first_name, first), *others = datasets.items()
    datasets = {first_name: first} | {name: _with_axes_of(first, data, first_name, name) for name, data in others}
    by_month = all(_is_monthly(data) for data in datasets.values())
    indices: dict[str, list[Array]] = {name: [] for name in datasets}
    notes = []
    for dim, axis in enumerate((first.time, *first.space)):
        axes = {name: (data.time, *data.space)[dim] for name, data in datasets.items()}
        keys = _keys_of(axes, by_month and not dim)
        if len(set(map(len, axes.values()))) > 1 and any(isinstance(one.values, range) for one in axes.values()):
            sizes = listed(f"{len(found):,} in {name}" for name, found in keys.items())
            raise UserError(
                f"the fields cannot be matched, as '{axis.name}' has no labels and differs in size: {sizes}."
            )
        shared = reduce(lambda kept, found: kept[np.isin(kept, found)], keys.values())
        if not len(shared):
            raise UserError(
                f"the fields {listed(datasets)} share no value of '{axis.name}'. They are matched as they are, and "
                f"never interpolated: {'; '.join(_extent(name, data, dim) for name, data in datasets.items())}."
            )
        for name, found in keys.items():
            order = np.argsort(found, kind="stable")
            indices[name].append(order[np.searchsorted(found, shared, sorter=order)])
            if len(shared) < len(found):
                notes.append(
                    f"{len(found) - len(shared):,} of {name}'s {len(found):,} values of '{axis.name}' "
                    "are not shared, and are left out."
                )
    cut = {name: data.take(*indices[name]) for name, data in datasets.items()}
    labels = {name: getattr(cut[first_name], name) for name in ("time", "space", "coordinates", "links")}
    return {name: replace(data, **labels) for name, data in cut.items()}, notes


def _with_axes_of(first: Dataset, data: Dataset, first_name: str, name: str) -> Dataset:
    """The dataset with its two space axes in the order of the first one's."""
    expected, found = (
        [_LATITUDE_AND_LONGITUDE.get(n := normalize_name(axis.name), n) for axis in one.space] for one in (first, data)
    )
    if len(found) != len(expected) or first.time.dated != data.time.dated:
        raise UserError(f"{first_name} ({first!r}) and {name} ({data!r}) do not have the same kinds of axes.")
    if len(found) == 2 and found == expected[::-1] != expected:
        swapped = np.arange(data.series_count).reshape(data.shape[1:]).T.ravel()
        dead = None if data.dead is None else data.dead[swapped]
        return replace(data, stored=data.stored.swapaxes(1, 2), space=data.space[::-1], coordinates={}, dead=dead)
    return data


def _is_monthly(data: Dataset) -> bool:
    return data.time.dated and len(set(_match_keys(data.time, by_month=True))) == len(data.time) > 1


def _keys_of(axes: Mapping[str, Axis], by_month: bool) -> dict[str, Array]:
    """For each field's axis, values that are equal where two fields have the same time or place."""
    first = next(iter(axes.values()))
    if all(axis.labels().equals(first.labels()) for axis in axes.values()):
        return dict.fromkeys(axes, np.arange(len(first)))
    # A coordinate that one file holds in single precision has only six digits in common with the other's.
    is_single = any(axis.array.dtype == np.float32 for axis in axes.values())
    keys = {name: _match_keys(axis, by_month, 6 if is_single else 12) for name, axis in axes.items()}
    for name, found in keys.items():
        if len(np.unique(found)) < len(found):
            raise UserError(
                f"the fields cannot be matched, as two of {name}'s values of '{first.name}' are the same, or too close "
                "to tell apart. Leave one out with `select`."
            )
    return keys


def _match_keys(axis: Axis, by_month: bool, digits: int = 12) -> Array:
    if by_month:
        return np.array([label[:7] for label in axis.labels().to_pylist()])
    if axis.array.dtype.kind == "M":
        return axis.array.astype("M8[us]").astype(str)
    if axis.array.dtype.kind not in "iuf":
        return np.array(axis.labels().to_pylist())
    values = axis.array.astype(np.float64)
    if normalize_name(axis.name) in LONGITUDE_NAMES:
        return np.char.mod("%.4f", np.round(values, 4) % 360)
    # Whole numbers may be long ids.
    return np.where(values % 1 == 0, np.char.mod("%.0f", values + 0.0), np.char.mod(f"%.{digits}g", values))


def _extent(name: str, data: Dataset, dim: int) -> str:
    labels = (data.time, *data.space)[dim].labels()
    return f"{name} has {listed(labels[:2])} … {labels[-1]}"
