"""Reads NumPy and MATLAB files, whose arrays have no axis names or labels."""

from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from stmotif_spark.data.dataset import check_size
from stmotif_spark.data.field import Field, SliceableArray
from stmotif_spark.data.formats import hdf5
from stmotif_spark.data.formats.lazy import LazyArray
from stmotif_spark.data.source import File
from stmotif_spark.errors import UserError

_MATLAB_NUMERIC_CLASSES = ("double", "single", "int", "uint", "logical")


def read_numpy(path: Path, source: File, stack: ExitStack) -> Field:
    # The size is checked before the file is memory-mapped, because mapping can fail under a memory limit.
    with path.open("rb") as file:
        if file.peek(6).startswith(np.lib.format.MAGIC_PREFIX) and not getattr(source, "select", None):
            check_size(_read_npy_shape(file))
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return Field.from_array(loaded)
        archive = stack.enter_context(loaded)
        shapes = {name: _read_npy_shape(stack.enter_context(archive.zip.open(f"{name}.npy"))) for name in archive.files}
        name = source.choose(shapes, "array", [name for name, shape in shapes.items() if len(shape) > 1])
        check_size(shapes[name])
        return Field.from_array(archive[name])
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise UserError(
                "it is not a NumPy array of numbers: it holds a pickle, which could run code and is never loaded, "
                "or is another kind of file. Save it with numpy.save(path, array.astype(float))."
            ) from None
        raise


def _read_npy_shape(file: IO[bytes]) -> tuple[int, ...]:
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    return read_header(file)[0]


def read_matlab(path: Path, source: File, stack: ExitStack) -> Field:
    from scipy.io import matlab

    array: SliceableArray
    if matlab.matfile_version(str(path))[0] == 2:  # This is MATLAB's 7.3 format, which is HDF5.
        stored = hdf5.choose_node(hdf5.open_file(path, stack), source)
        # MATLAB writes HDF5 with the axes in reverse order.
        array = LazyArray(stored.shape[::-1], stored.dtype, lambda slices: stored[slices[::-1]].T)
    else:
        variables = {name: (shape, kind) for name, shape, kind in matlab.whosmat(path)}
        shapes = {name: shape for name, (shape, kind) in variables.items() if kind.startswith(_MATLAB_NUMERIC_CLASSES)}
        struct_names = [name for name, (_, kind) in variables.items() if kind == "struct"]
        structs = matlab.loadmat(path, variable_names=struct_names, simplify_cells=True)
        struct_fields = {
            f"{struct_name}.{field_name}": np.atleast_2d(values)
            for struct_name, struct in structs.items()
            if isinstance(struct, dict)
            for field_name, values in struct.items()
        }
        shapes |= {name: values.shape for name, values in struct_fields.items() if values.dtype.kind in "biuf"}
        multidimensional = [name for name, shape in shapes.items() if sum(length > 1 for length in shape) > 1]
        name = source.choose(shapes, "array", multidimensional)
        check_size(shapes[name])
        array = struct_fields[name] if name in struct_fields else matlab.loadmat(path, variable_names=[name])[name]
    # MATLAB has no one-dimensional arrays, so a single row is one series.
    if len(array.shape) == 2 and array.shape[0] == 1:
        return Field(array, [None, None], time_axis=1)
    return Field.from_array(array)
