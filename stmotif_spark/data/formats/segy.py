"""SEG-Y lines and cubes, through segyio."""

import warnings
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.arrays import Array
from stmotif_spark.data.axis import Axis
from stmotif_spark.data.dataset import Packing
from stmotif_spark.data.field import Field
from stmotif_spark.data.source import File
from stmotif_spark.errors import optional

_FORMAT_CODE = 3224  # a 16-bit number under 256, so its zero byte shows the byte order
_DEAD = (2, 3)  # trace identification codes: dead, dummy
_SPARSEST = 20  # grid places for each trace, beyond which the traces are a crooked line and no cube


class _Traces:
    """A grid of trace numbers (-1 where there is none), read on demand."""

    def __init__(self, file: Any, numbers: Array) -> None:
        self.file, self.numbers = file, numbers
        self.shape, self.dtype = (*numbers.shape, len(file.samples)), file.dtype

    def __getitem__(self, box: tuple[slice, ...]) -> Array:
        numbers = self.numbers[box[:-1]]
        places = np.argsort(numbers, axis=None, kind="stable")[np.count_nonzero(numbers < 0) :]
        wanted = numbers.ravel()[places]
        cuts = [0, *(np.flatnonzero(np.diff(wanted) != 1) + 1), len(wanted)]
        if len(cuts) == 2 and np.array_equal(places, np.arange(numbers.size)) and box[-1] == slice(0, self.shape[-1]):
            traces = self.file.trace.raw[int(wanted[0]) : int(wanted[-1]) + 1]
        else:
            traces = np.zeros((numbers.size, box[-1].stop - box[-1].start), self.dtype)
            for start, stop in pairwise(sorted({*cuts, *range(0, len(wanted), 4096)})):
                run = self.file.trace.raw[int(wanted[start]) : int(wanted[stop - 1]) + 1]
                traces[places[start:stop]] = run[:, box[-1]]
        return np.reshape(traces, (*numbers.shape, -1))


def read(path: Path, source: File, stack: ExitStack) -> Field:
    segyio = optional("segyio", "segy")
    with path.open("rb") as raw:
        raw.seek(_FORMAT_CODE)
        endian = "big" if raw.read(1) == b"\0" else "little"
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # segyio only warns of a sample format that it does not know
        file = stack.enter_context(segyio.open(path, ignore_geometry=True, endian=endian))
    file.mmap()

    def header(name: str) -> Array:
        return np.asarray(file.attributes(getattr(segyio.TraceField, name))[:])

    axes, numbers = _geometry({"inline": header("INLINE_3D"), "crossline": header("CROSSLINE_3D")}, header)
    notes: tuple[str, ...] = (
        () if len(axes) > 1 else ("The headers give no grid of inlines and crosslines, so traces are one line.",)
    )
    dead = (numbers < 0) | np.isin(header("TraceIdentificationCode"), _DEAD)[numbers]
    if dead.any():
        notes = (*notes, f"{dead.sum():,} dead or absent traces are missing.")
    time = Axis("time", np.round(np.asarray(file.samples, float), 6), "ms")
    return Field(_Traces(file, numbers), [*axes, time], len(axes), {}, Packing(mute=True), dead[..., None], notes)


def _geometry(keys: dict[str, Array], header: Any) -> tuple[list[Axis], Array]:
    count = len(keys["inline"])
    for extra in ((), ("offset",)) if keys["inline"].any() or keys["crossline"].any() else ():
        keys |= {name: header(name) for name in extra}
        lines = {name: _line_numbers(values) for name, values in keys.items()}
        shape = tuple(len(line) for line in lines.values())
        if count <= np.prod(shape, dtype=float) <= _SPARSEST * count:
            numbers = np.full(shape, -1)
            numbers[tuple(np.searchsorted(lines[name], keys[name]) for name in keys)] = np.arange(count)
            if np.count_nonzero(numbers >= 0) == count:
                return [Axis(name, line) for name, line in lines.items()], numbers
    cdp = header("CDP")
    distinct = len(np.unique(cdp)) == count
    return [Axis("cdp", cdp) if distinct else Axis("trace", np.arange(1, count + 1))], np.arange(count)


def _line_numbers(values: Array) -> Array:
    """The numbers in use, with those skipped put back, so that lines either side of a gap are not neighbours."""
    used = np.unique(values).astype(np.int64)
    step = max(int(np.gcd.reduce(np.diff(used))), 1)
    return np.arange(used[0], used[-1] + 1, step) if (used[-1] - used[0]) // step < 2 * len(used) else used
