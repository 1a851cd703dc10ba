"""reading a 400 MB array, against the format's own library"""

import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import segyio
import xarray as xr

from benchmarks.measure import heading, process, row

# In a process of its own, with imports done beforehand. Memory is the peak of reading and then encoding.
SCRIPT = """
import json, resource, time, h5py, netCDF4, numpy as np, pandas as pd, pyarrow.parquet, segyio, xarray as xr
import stmotif_spark as stm
from stmotif_spark.analyses.motifs.encoding import Encoding, encode
def peak(): return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) * 1024
stm.read(np.eye(3)); file = {file!r}; before = peak(); began = time.perf_counter()
data = {call}
seconds = time.perf_counter() - began
if {ours}: list(encode(data, [Encoding(7)]))
print(json.dumps([seconds, peak() - before]))
"""
LIBRARIES = {
    "a.npy": "np.load(file)",
    "a.nc": "xr.open_dataset(file).v.values",
    "a.h5": "h5py.File(file)['v'][:]",
    "a.sgy": "segyio.tools.cube(file)",
    "a.parquet": "pd.read_parquet(file)",
    "tall.csv": "pd.read_csv(file)",
    "wide.csv": "pd.read_csv(file)",
}


def write(name, cube):
    if name.endswith((".parquet", ".csv")):
        matrix = (
            cube.reshape(-1)[: cube.size // 2].reshape(20_000 if name == "wide.csv" else 200, -1).astype(float).round(3)
        )
        table = pa.table(list(matrix), [f"s{i}" for i in range(len(matrix))])
        return (
            pyarrow.csv.write_csv(table, name)
            if name.endswith(".csv")
            else pd.DataFrame(table.to_pandas()).to_parquet(name)
        )
    if name == "a.h5":
        with h5py.File(name, "w") as file:
            return file.create_dataset("v", data=cube)
    if name == "a.nc":
        return xr.DataArray(cube, dims=("time", "x", "y"), name="v").to_netcdf(name)
    return np.save(name, cube) if name == "a.npy" else segyio.tools.from_array(name, cube, format=5)


def timed(name, call, ours):
    process(sys.executable, "-c", SCRIPT.format(file=name, call=call, ours=ours))
    return json.loads(Path("log").read_text().splitlines()[-1])


def main():
    cube = np.random.default_rng(0).standard_normal((500, 400, 500), np.float32)
    heading("File", "Library, s", "stm.read, s", "Ratio", "Peak memory, × the array")
    for name, call in LIBRARIES.items():
        write(name, cube)
        runs = [
            (timed(name, call, False), timed(name, "stm.read(file)", turn == 0))
            for turn in range(1 if "csv" in name else 3)
        ]
        library, ours = (min(run[side][0] for run in runs) for side in (0, 1))
        row(name, library, ours, ours / library, runs[0][1][1] / cube.nbytes)
        Path(name).unlink()
