"""From positions in the data back to the user's own places and times."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import LATITUDE_NAMES, LONGITUDE_NAMES, plain_name
from stmotif_spark.store.reader import Store


class Labels:
    def __init__(self, store: Store) -> None:
        self._store, self.shape = store, store.shape
        self.names: list[str] = [axis["name"] for axis in store.outline["axes"]]  # time first
        self.titles = [a["name"] + (f" ({a['unit']})" if a["unit"] else "") for a in store.outline["axes"]]
        self.dated: bool = store.outline["axes"][0]["dated"]

    @cached_property
    def series(self) -> Any:
        return self._store.whole("series")

    @cached_property
    def times(self) -> Any:
        return self._store.whole("times")["label"]

    def along(self, axis: int, places: Array) -> Array:
        """The labels, or numbers, at these places on an axis. Axis 0 is time."""
        if axis == 0:
            return np.asarray(self.times.take(places))
        column = "label" if self.names[axis] == "series" and len(self.shape) == 2 else 1 + axis
        return np.asarray(self.series.column(column).take(np.asarray(places) * math.prod(self.shape[axis + 1 :])))

    @cached_property
    def ground(self) -> tuple[str, str] | None:
        """The columns of `series` that place stations on a map, across and up."""
        names = {plain_name(name): name for name in self.series.column_names[2:]}
        for across, up in ((LONGITUDE_NAMES, LATITUDE_NAMES), (("x",), ("y",))):
            found = [names[name] for spellings in (across, up) for name in [n for n in spellings if n in names][:1]]
            if len(found) == 2 and len(self.shape) == 2:
                return found[0], found[1]
        return None

    def extents(self, boxes: Array) -> Any:
        """From (n, axes, 2) first and last places, -1 where unknown, to the columns `<axis>_from` and `<axis>_to`."""
        columns = {}
        for axis in (*range(1, len(self.shape)), 0):
            for end, suffix in enumerate(("from", "to")):
                known = boxes[:, axis, end] >= 0
                name = "time" if axis == 0 else self.names[axis]
                columns[f"{name}_{suffix}"] = pd.Series(
                    self.along(axis, boxes[known, axis, end]), np.flatnonzero(known)
                )
        return pd.DataFrame(columns, range(len(boxes)))

    def shortened(self, frame: Any) -> Any:
        """Each pair of those columns as one, for reading."""
        frame = frame.copy()
        for name, title in (*zip(self.names[1:], self.titles[1:], strict=True), ("time", self.titles[0])):
            ends = zip(frame.pop(f"{name}_from"), frame.pop(f"{name}_to"), strict=True)
            frame[title + " " * (title in frame)] = [" – ".join(dict.fromkeys(map(self.short, pair))) for pair in ends]
        return frame

    def short(self, label: Any) -> str:
        if isinstance(label, str):
            return label[:10] if self.dated and label[4:5] == "-" and self._daily else label
        return "?" if pd.isna(label) else f"{label:.0f}" if float(label).is_integer() else f"{round(label, 4):.6g}"

    @cached_property
    def _daily(self) -> bool:
        """Whether the date alone tells times apart."""
        first = self.times[:50].to_pylist()
        return len({label[:10] for label in first}) == len(first)

    def located(self, members: Any) -> Any:
        """The rows, with their series' label and coordinates, and their time's label."""
        series = self.series.drop_columns("series").take(members["series"].to_numpy()).to_pandas()
        series = series.rename(
            columns=lambda name: "series_label" if name == "label" else name + "_" * (name in members)
        )
        times = {"time_label": self.along(0, members["time"].to_numpy())} if "time" in members else {}
        return pd.concat([members.reset_index(drop=True), series], axis=1).assign(**times)
