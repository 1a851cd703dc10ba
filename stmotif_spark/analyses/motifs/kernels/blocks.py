"""How letters are cut into blocks.

Letters are stored series by series, so a window's *position* is `series * times + time`. A line is a cube whose
`ny` is 1. Blocks are numbered by x, then y, then time.
"""

from typing import NamedTuple, Self


class Blocks(NamedTuple):
    times: int  # the data's extent, in letters
    nx: int
    ny: int
    tb: int  # a block's extent
    sx: int
    sy: int
    along_t: int  # blocks along each axis
    along_x: int
    along_y: int
    word: int
    overhang: int  # letters by which a window may run past its block

    @classmethod
    def over(cls, shape: tuple[int, ...], block: tuple[int, ...], word: int, *, partial: bool, span: bool) -> Self:
        """`shape` and `block` are (time, series) or (time, x, y). `partial` keeps the blocks at the far edges."""
        (times, nx, ny), (tb, sx, sy) = (*shape, 1)[:3], (*block, 1)[:3]
        t, x, y = (-(-n // size) if partial else n // size for n, size in ((times, tb), (nx, sx), (ny, sy)))
        return cls(times, nx, ny, tb, sx, sy, t, x, y, word, word - 1 if span else 0)

    @property
    def total(self) -> int:
        return self.along_t * self.along_x * self.along_y

    @property
    def cells(self) -> int:
        """Letters in the largest block."""
        return min(self.tb, self.times) * min(self.sx, self.nx) * min(self.sy, self.ny)

    def axes(self) -> list[tuple[int, int]]:
        """For time, x and y: the step in block number to the next block along it, and how many blocks it has."""
        return [(1, self.along_t), (self.along_t * self.along_y, self.along_x), (self.along_t, self.along_y)]
