"""A quicker start for Spark's Python daemon in local sessions.

Spark puts its own zipped copy of PySpark first on the path. Python compiles that anew in every process, and reads
its index again before every task. Here the workers run the driver's interpreter, whose PySpark is installed.
"""

import gc
import sys
from importlib.machinery import PathFinder

if __name__ == "__main__":
    unzipped = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    if PathFinder.find_spec("pyspark", unzipped) and PathFinder.find_spec("py4j", unzipped):
        sys.path[:] = unzipped
        sys.path_importer_cache.clear()
    gc.disable()  # this makes importing numba a fifth quicker, and the daemon collects after each task anyway

    import pyspark.daemon
    import pyspark.worker  # imported before the fork, so that workers need not each do it

    pyspark.daemon.manager()
