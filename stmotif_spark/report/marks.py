"""A finding as the page and the figures show it: its words, its members and its shape."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from stmotif_spark.arrays import Array, run_indices
from stmotif_spark.data.prepare import Preparation, Values
from stmotif_spark.engine.selection import Row
from stmotif_spark.report.field_view import FieldView
from stmotif_spark.report.scene import Layout
from stmotif_spark.report.whereabouts import when, where

_MAX_WINDOWS, _MAX_SAMPLES = 12, 120  # the occurrences whose values are drawn, and the samples of each
_CACHED_VALUES = 20_000_000


@dataclass(frozen=True)
class Mark:
    """One finding, or several with one name."""

    name: str
    config: Row
    what: list[str]  # phrases: first what it is, then its measures
    where: str
    when: str
    significance: str | None
    kind: int | None  # recurrences share it
    series: Array  # this and the next three have a row for each member
    time: Array
    lengths: Array
    picks: Array | None  # the time of its peak
    boxed: bool  # its members are not stored, so they stand for the box around them
    windows: Array  # (some occurrences, samples): their values
    pattern: Array | None  # the view's reference shape
    window_step: int  # the samples from one value of `windows` and `pattern` to the next
    origin: tuple[int, int, int] | None  # the series, time and length of what it was compared with, such as a query

    def arrivals(self) -> tuple[Array, Array]:
        """Its distinct series, and its first time in each."""
        order = np.lexsort((self.time, self.series))
        firsts = order[np.diff(self.series[order], prepend=-1) != 0]
        return self.series[firsts], self.time[firsts]

    def runs(self, layout: Layout) -> Array:
        """Shape (runs, 4): a column of the image, a start and stop time, and a pick. Overlapping members are one run.

        Where the image leaves out series, a column has the members of those that it stands for.
        """
        indices = np.unravel_index(self.series, layout.shape[1:])
        cells = [index // stride for index, stride in zip(indices, layout.strides[1:], strict=True)]
        columns, times = np.ravel_multi_index(cells, layout.image_shape[1:]), layout.shape[0] + 1
        order = np.lexsort((self.series, self.time, columns))
        starts = (columns * times + self.time)[order]
        stops = np.maximum.accumulate(starts + self.lengths[order])
        firsts = np.flatnonzero(starts > np.append(-1, stops[:-1]))
        lasts = np.append(firsts[1:], len(order))[: len(firsts)] - 1
        picks = (self.time if self.picks is None else self.picks)[order[firsts]]
        return np.stack([columns[order[firsts]], starts[firsts] % times, stops[lasts] % times, picks], axis=1)

    def cells(self, layout: Layout) -> Array:
        """A mask of the image's cells that it covers."""
        mask, (columns, starts, stops, _) = np.zeros(layout.image_shape, bool), self.runs(layout).T
        first, last = starts // layout.strides[0], (stops - 1) // layout.strides[0]
        mask.reshape(len(mask), -1)[run_indices(first, last + 1 - first), np.repeat(columns, last + 1 - first)] = True
        return mask

    def middle(self, layout: Layout) -> list[int]:
        """The indices, in the image, of a cell that it covers near its middle."""
        if not len(self.series):
            return [0] * len(layout.shape)
        times = self.time + self.lengths // 2 if self.picks is None else self.picks
        places = np.stack([times, *np.unravel_index(self.series, layout.shape[1:])])
        distances = np.abs(places - np.median(places, axis=1, keepdims=True)) / (places.std(axis=1, keepdims=True) + 1)
        return list((places[:, distances.sum(axis=0).argmin()] // layout.strides).tolist())


class MarkMaker:
    """Makes marks from findings. It caches the series that it reads for their windows."""

    def __init__(self, view: FieldView, data: Values | None) -> None:
        self._view, self._data = view, data
        self._series = lru_cache(max(1, _CACHED_VALUES // view.labels.shape[0]))(self._read_series)

    def marks(self, config: Row, findings: pd.DataFrame) -> list[Mark]:
        view, findings = self._view, findings.reset_index(drop=True)
        if "name" not in findings:
            findings["name"] = [f"finding {number + 1}" for number in range(len(findings))]
        members = view.members(config, findings)
        owners, columns = members["finding"].to_numpy(int), {name: members[name].to_numpy() for name in members}
        if view.finds_whole_series:
            columns |= {"time": np.zeros(len(members), int), "length": np.full(len(members), view.labels.shape[0])}
        by_name: dict[str, list[int]] = {}
        for number, name in enumerate(findings["name"]):
            by_name.setdefault(name, []).append(number)
        records, marks = findings.to_dict("records"), []
        for numbers in by_name.values():
            rows = np.flatnonzero(np.isin(owners, numbers))
            own = {
                name: columns[name][rows].astype(np.int64)
                for name in ("series", "time", "length", "peak_time")
                if name in columns
            }
            marks.append(self._mark(config, records[numbers[0]], own))
        return marks

    def _mark(self, config: Row, finding: dict[str, Any], members: dict[str, Array]) -> Mark:
        view, series, time, lengths = self._view, members["series"], members["time"], members["length"]
        if box := None if len(series) else view.bounding_box(config, finding):
            series = np.arange(box.series[0], box.series[1] + 1)
            time, lengths = (
                np.full(len(series), box.time[0]),
                np.full(len(series), box.time[1] - box.time[0] + box.length),
            )
        pattern = view.reference_shape(config, finding)
        length = max(int(lengths.max(initial=1)), 0 if pattern is None else len(pattern))
        step = -(-length // _MAX_SAMPLES)
        count = min(len(series), _MAX_WINDOWS) if self._data and not box and view.has_windows(config) else 0
        chosen = np.unique(np.linspace(0, len(series) - 1, count).astype(int))
        windows = np.full((len(chosen), -(-length // step)), np.nan)
        for window, i in zip(windows, chosen, strict=True):
            values = self._series(view.preparation(config), int(series[i]))
            own = values[time[i] : time[i] + lengths[i] : step] - view.baseline(config, values)
            window[: len(own)] = own
        return Mark(
            name=finding["name"],
            config=config,
            what=view.phrases(config, finding, windows),
            where=where(view.labels, series, view.stray_share),
            when="" if view.finds_whole_series else when(view.labels, time, lengths, view.stray_share),
            significance=finding.get("significance"),
            kind=finding.get("kind"),
            series=series,
            time=time,
            lengths=lengths,
            picks=members.get("peak_time") if view.has_picks(config) else None,
            boxed=box is not None,
            windows=windows,
            pattern=None if pattern is None else pattern[::step],
            window_step=step,
            origin=view.reference_place(config, finding),
        )

    def _read_series(self, preparation: Preparation, series: int) -> Array:
        assert self._data is not None
        values: Array = preparation.rows(self._data, series, series + 1)[0]
        return values
