"""Find patterns that repeat close together in space and time, and sweep their parameters on Spark.

Messages, such as how a file was read, go to the logger `stmotif_spark`.
"""

# The registry of analyses, with one line for each. The import registers the analysis and exports its Python call.
from stmotif_spark.analyses.events.api import events as events
from stmotif_spark.analyses.motifs.api import discover as discover
from stmotif_spark.analyses.regions.api import regions as regions
from stmotif_spark.analyses.search.api import search as search
from stmotif_spark.analyses.sets.api import sets as sets

# isort: split
from stmotif_spark.api import generate as generate
from stmotif_spark.api import matrix_profile as matrix_profile
from stmotif_spark.api import open as open
from stmotif_spark.api import read as read
from stmotif_spark.api import score as score
from stmotif_spark.api import sweep as sweep
from stmotif_spark.errors import RunError as RunError
from stmotif_spark.errors import UserError as UserError
from stmotif_spark.version import __version__ as __version__

# Without this, `import *` would also bring in subpackages, and replace a user's `data` or `spark`.
__all__ = ["__version__", *(name for name, value in globals().items() if callable(value))]
