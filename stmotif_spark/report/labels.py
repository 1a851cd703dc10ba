"""Turns positions in a field back into the user's own places and times."""

import math
import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, Axis, normalize_name
from stmotif_spark.data.calendar import Calendar
from stmotif_spark.data.durations import in_readable_unit, time_step
from stmotif_spark.data.neighbours import circles_the_globe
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

    @property
    def is_scattered(self) -> bool:
        """Whether the series are stations or a network, whose order is only our own."""
        return bool(self.map_columns or self._store.outline.get("scattered"))

    @cached_property
    def time_step(self) -> tuple[float, str]:
        """The usual step between times, and its unit."""
        first = self.times[:200].to_pylist()
        try:
            times = (
                np.array([re.sub(r"[-+]\d\d:\d\d$", "", label) for label in first], "M8[us]")
                if self.dated
                else np.array(first, float)
            )
        except ValueError:  # the labels are names, or dates of a model's calendar
            return 1, "samples"
        step, unit = time_step(Axis(self.names[0], times, self._store.outline["axes"][0]["unit"]))
        return in_readable_unit(step, unit, step, 10)

    def ends(self, axis: int, indices: Array, stray_share: float = 0) -> Array:
        """The first and last of these indices, without this share at each end. On a globe they may be reversed."""
        ascending, strays = np.sort(indices), int(stray_share * len(indices))
        if axis in self.wrapping_axes:
            gaps = np.diff(ascending, append=ascending[0] + self.shape[axis])
            ascending = np.roll(ascending, -1 - gaps.argmax()) if gaps[-1] < gaps.max() else ascending
        return np.asarray(ascending[[strays, -1 - strays]])

    @cached_property
    def wrapping_axes(self) -> set[int]:
        longitudes = (axis for axis in range(1, len(self.shape)) if normalize_name(self.names[axis]) in LONGITUDE_NAMES)
        return {
            a for a in longitudes if circles_the_globe(Axis(self.names[a], self.along(a, np.arange(self.shape[a]))))
        }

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
            if not (self.dated and label[4:5] == "-"):
                return label
            return label[:10] if self._dates_differ else re.sub(r"( \d\d:\d\d):00(?![.\d])", r"\1", label)
        return (
            "?" if pd.isna(label) else f"{label:.0f}" if float(label).is_integer() else f"{round(label, 4) + 0.0:.6g}"
        )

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
