"""The questions that a sweep can ask. Each gives the engine its keys, tables and jobs."""

from stmotif_spark.analyses.motifs.analysis import Motifs
from stmotif_spark.analyses.regions.analysis import Regions
from stmotif_spark.analyses.search.analysis import Search
from stmotif_spark.analyses.sets.analysis import Sets
from stmotif_spark.engine.analysis import Analysis

# The first is the default.
ANALYSES: dict[str, Analysis] = {analysis.name: analysis for analysis in (Motifs(), Sets(), Search(), Regions())}
