"""For each analysis, what a finding is. Listings, exports, scores and pictures are built on that alone."""

from stmotif_spark.analyses.motifs.listing import MotifsView
from stmotif_spark.analyses.regions.listing import RegionsView
from stmotif_spark.analyses.search.listing import SearchView
from stmotif_spark.analyses.sets.listing import SetsView
from stmotif_spark.report.view import View
from stmotif_spark.store.reader import Store

VIEWS: dict[str, type[View]] = {"motifs": MotifsView, "sets": SetsView, "search": SearchView, "regions": RegionsView}


def view_of(store: Store) -> View:
    return VIEWS[store.outline["analysis"]](store)
