"""Turns positions in a field back into the user's own places and times."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, normalize_name
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.store.reader import Store


class Labels:
    def __init__(self, store: Store) -> None:
        axes = store.outline["axes"]  # time comes first
        self._store, self.shape = store, tuple[int, ...](store.outline["shape"])
        self.names: list[str] = [axis["name"] for axis in axes]
        self.titles = [axis["name"] + (f" ({axis['unit']})" if axis["unit"] else "") for axis in axes]
        self.dated: bool = axes[0]["dated"]

    @cached_property
    def series(self) -> pa.Table:
        return self._store.label_table("series")

    @cached_property
    def times(self) -> pa.ChunkedArray:
        return self._store.label_table("times")["label"]

    def calendar(self) -> Calendar | None:
        return Calendar(self.times) if self.dated else None

    def along(self, axis: int, indices: Array) -> Array:
        """The labels, or coordinates, at these indices of an axis. Axis 0 is time."""
        if axis == 0:
            return np.asarray(self.times.take(indices))
        column = "label" if self.names[axis] == "series" and len(self.shape) == 2 else 1 + axis
        return np.asarray(self.series.column(column).take(np.asarray(indices) * math.prod(self.shape[axis + 1 :])))

    @cached_property
    def map_columns(self) -> tuple[str, str] | None:
        """The columns of `series` that place stations on a map: the horizontal one, then the vertical one."""
        names = {normalize_name(name): name for name in self.series.column_names[2:]}
        for horizontal, vertical in ((LONGITUDE_NAMES, LATITUDE_NAMES), (("x",), ("y",))):
            x, y = (next((names[n] for n in spellings if n in names), None) for spellings in (horizontal, vertical))
            if x and y and len(self.shape) == 2 and self._store.outline.get("scattered", True):
                return x, y
        return None

    def label_extents(self, extents: Array) -> pd.DataFrame:
        """The columns `<axis>_from` and `<axis>_to`, from (n, axes, 2) first and last indices that may be -1."""
        columns = {}
        for axis in (*range(1, len(self.shape)), 0):
            for end, suffix in enumerate(("from", "to")):
                known = np.flatnonzero(extents[:, axis, end] >= 0)
                name = "time" if axis == 0 else self.names[axis]
                columns[f"{name}_{suffix}"] = pd.Series(self.along(axis, extents[known, axis, end]), known)
        return pd.DataFrame(columns, range(len(extents)))

    def join_extents(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Replace each pair of those columns by one column of text, such as "3 – 12"."""
        frame = frame.copy()
        for name, title in (*zip(self.names[1:], self.titles[1:], strict=True), ("time", self.titles[0])):
            ends = zip(frame.pop(f"{name}_from"), frame.pop(f"{name}_to"), strict=True)
            frame[title + " " * (title in frame)] = [" – ".join(dict.fromkeys(map(self.short, pair))) for pair in ends]
        return frame

    def short(self, label: str | float) -> str:
        """A label without needless digits. It is "?" if unknown."""
        if isinstance(label, str):
            return label[:10] if self.dated and label[4:5] == "-" and self._dates_differ else label
        return "?" if pd.isna(label) else f"{label:.0f}" if float(label).is_integer() else f"{round(label, 4):.6g}"

    def add_labels(self, members: pd.DataFrame) -> pd.DataFrame:
        """The rows, with their series' label and coordinates, and their time's label."""
        series = self.series.drop_columns("series").take(members["series"].to_numpy()).to_pandas()
        series = series.rename(
            columns=lambda name: "series_label" if name == "label" else name + "_" * (name in members)
        )
        times = {"time_label": self.along(0, members["time"].to_numpy())} if "time" in members else {}
        return pd.concat([members.reset_index(drop=True), series], axis=1).assign(**times)

    @cached_property
    def _dates_differ(self) -> bool:
        """Whether the date alone, without the time of day, tells times apart."""
        first = self.times[:50].to_pylist()
        return len({label[:10] for label in first}) == len(first)
