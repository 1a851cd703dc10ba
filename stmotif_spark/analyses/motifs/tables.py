"""The tables of `analysis: motifs`."""

import pyarrow as pa

from stmotif_spark.store.tables import columns

BEST = 25  # the table `best` has this many shapes, and as many spells, of each configuration

_GROUPS = columns(
    ("p_value",),
    rank=pa.int32(),
    motif=pa.string(),
    occurrences=pa.int32(),
    blocks=pa.int32(),
    entropy=pa.float64(),
    proximity=pa.float64(),
    score=pa.float64(),
    excess=pa.float64(),
    series_min=pa.int32(),
    series_max=pa.int32(),
    time_min=pa.int32(),
    time_max=pa.int32(),
    p_value=pa.float64(),
)
TABLES = {
    "motifs": _GROUPS,
    "best": _GROUPS,
    "occurrences": columns(rank=pa.int32(), series=pa.int32(), time=pa.int32()),
}

DERIVED = columns(
    tb=pa.int32(), sb=pa.int32(), surrogates=pa.int32(), seed=pa.int32(), tested_with=pa.string(), forced_cut=pa.bool_()
)
TOTALS = columns(
    groups=pa.int64(),
    occurrences=pa.int64(),
    words=pa.int64(),
    reported_words=pa.int64(),
    reported_occurrences=pa.int64(),
    largest_share=pa.float64(),
)
