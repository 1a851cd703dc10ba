"""How letters are cut into blocks, and which tile of the data a range of blocks needs.

Letters are stored series by series, so a window's *position* is `series * times + time`. A line is a cube whose
`ny` is 1. Blocks are numbered by x, then y, then time. The blocks that cover the same series are a *column*.
"""

from typing import NamedTuple, Self

import numpy as np

from stmotif_spark.arrays import Array


class BlockTile(NamedTuple):
    """A range of blocks, and a rectangle of the data that holds all their windows."""

    first_block: int
    stop_block: int
    first_series: int
    stop_series: int
    first_time: int
    stop_time: int

    @property
    def bounds(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The arguments of `Tiles.read`."""
        return (self.first_series, self.stop_series), (self.first_time, self.stop_time)

    def to_global(self, positions: Array, times: int) -> Array:
        """Convert positions within the rectangle to positions in the whole data, whose series have `times` letters."""
        width, origin = self.stop_time - self.first_time, self.first_series * times + self.first_time
        if width < times:
            positions = positions + positions // width * (times - width)
        return positions + np.int32(origin) if origin else positions


class Blocks(NamedTuple):
    times: int  # the data's extent along time, x and y, in letters
    nx: int
    ny: int
    tb: int  # a block's extent along time, x and y
    sx: int
    sy: int
    along_t: int  # the number of blocks along time, x and y
    along_x: int
    along_y: int
    word: int
    overhang: int  # the letters by which a window may run past its block

    @classmethod
    def over(cls, shape: tuple[int, ...], block: tuple[int, ...], word: int, *, partial: bool, span: bool) -> Self:
        """`shape` and `block` are (time, series) or (time, x, y). `partial` keeps cut blocks at the far edges."""
        (times, nx, ny), (tb, sx, sy) = (*shape, 1)[:3], (*block, 1)[:3]
        t, x, y = (-(-n // size) if partial else n // size for n, size in ((times, tb), (nx, sx), (ny, sy)))
        return cls(times, nx, ny, tb, sx, sy, t, x, y, word, word - 1 if span else 0)

    @property
    def total(self) -> int:
        return self.along_t * self.along_x * self.along_y

    @property
    def cells(self) -> int:
        """The letters in the largest block."""
        return min(self.tb, self.times) * min(self.sx, self.nx) * min(self.sy, self.ny)

    def axes(self) -> list[tuple[int, int]]:
        """For time, x and y: the step in block number to the next block along it, and how many blocks it has."""
        return [(1, self.along_t), (self.along_t * self.along_y, self.along_x), (self.along_t, self.along_y)]

    def series_in_blocks_below(self, least: int) -> int:
        """How many series are in no block, or in an edge block of fewer than `least` series."""
        widths = (
            np.minimum(side, size - side * np.arange(count))
            for size, side, count in ((self.nx, self.sx, self.along_x), (self.ny, self.sy, self.along_y))
        )
        sizes = np.outer(*widths)
        return int(self.nx * self.ny - sizes[sizes >= least].sum()) if sizes.max() >= least else 0

    def tiles(self, first: int, stop: int) -> list[BlockTile]:
        """The tiles for blocks `first` to `stop`. Within one column of long series, a tile has only some times."""
        if first == stop:
            return [BlockTile(first, stop, 0, 0, 0, self.times)]
        first_column, last_column = first // self.along_t, (stop - 1) // self.along_t
        if last_column == first_column + 1 and stop - first < self.along_t:
            boundary = last_column * self.along_t
            return self.tiles(first, boundary) + self.tiles(boundary, stop)
        first_x, stop_x = first_column // self.along_y * self.sx, (last_column // self.along_y + 1) * self.sx
        first_time, stop_time = 0, self.times
        if first_column == last_column:
            first_time = first % self.along_t * self.tb
            stop_time = min(((stop - 1) % self.along_t + 1) * self.tb + self.overhang, self.times)
        return [BlockTile(first, stop, first_x * self.ny, min(stop_x, self.nx) * self.ny, first_time, stop_time)]
