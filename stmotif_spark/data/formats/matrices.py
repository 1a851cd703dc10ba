"""Bare arrays: NumPy and MATLAB files."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.field import Field
from stmotif_spark.data.formats import hdf5
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError


def read_numpy(path: Path, source: File, stack: ExitStack) -> Field:
    with path.open("rb") as file:  # before it is mapped, which a cap on memory may forbid
        if file.peek(6).startswith(np.lib.format.MAGIC_PREFIX) and not getattr(source, "select", None):
            check_size(_shape(file))
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return Field.bare(loaded)
        archive = stack.enter_context(loaded)
        shapes = {name: _shape(stack.enter_context(archive.zip.open(f"{name}.npy"))) for name in archive.files}
        name = source.choose(shapes, "array", [name for name, shape in shapes.items() if len(shape) > 1])
        check_size(shapes[name])
        return Field.bare(archive[name])
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise UserError(
                "it is not a NumPy array of numbers: it holds a pickle, which could run code and is never loaded, "
                "or is another kind of file. Save it with numpy.save(path, array.astype(float))."
            ) from None
        raise


def _shape(file: Any) -> tuple[int, ...]:
    old = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)[0]


class _Reversed:
    """MATLAB writes HDF5 with the axes in reverse."""

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape[::-1], array.dtype

    def __getitem__(self, box: tuple[slice, ...]) -> Any:
        return self.array[box[::-1]].T


def read_matlab(path: Path, source: File, stack: ExitStack) -> Field:
    from scipy.io import matlab

    array: Any
    if matlab.matfile_version(str(path))[0] == 2:
        array = _Reversed(hdf5.open_array(path, source, stack))
    else:
        found = {name: (shape, kind) for name, shape, kind in matlab.whosmat(path)}
        shapes = {
            n: shape
            for n, (shape, kind) in found.items()
            if kind.startswith(("double", "single", "int", "uint", "logical"))
        }
        structs = matlab.loadmat(
            path, variable_names=[n for n in found if found[n][1] == "struct"], simplify_cells=True
        )
        inner = {
            f"{n}.{f}": np.atleast_2d(a) for n, own in structs.items() if isinstance(own, dict) for f, a in own.items()
        }
        shapes |= {name: own.shape for name, own in inner.items() if own.dtype.kind in "biuf"}
        name = source.choose(shapes, "array", [name for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1])
        check_size(shapes[name])
        array = inner[name] if name in inner else matlab.loadmat(path, variable_names=[name])[name]
    if len(array.shape) == 2 and array.shape[0] == 1:  # MATLAB has no vectors, only rows and columns
        return Field(array, [None, None], 1)
    return Field.bare(array)
