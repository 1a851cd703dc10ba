"""Comparing results as a plain Parquet reader sees them."""

import duckdb
import numpy as np
import pandas as pd

from tests.reference import csa


def rows_in(folder, table):
    return f"read_parquet('{folder}/{table}/**/*.parquet')"


def differing_rows(one, other, table, where="true"):
    """Rows of either that the other lacks; a doubled row counts."""
    one, other = (f"(select * from {rows_in(folder, table)} where {where})" for folder in (one, other))
    return duckdb.sql(
        f"select count(*) from (({one} except all {other}) union all ({other} except all {one}))"
    ).fetchall()[0][0]


def assert_same_results(one, other, tables=("configs", "motifs", "best", "occurrences", "series", "times")):
    for table in tables:
        assert duckdb.sql(f"select count(*) from {rows_in(one, table)}").fetchall()[0][0] > 0
        assert differing_rows(one, other, table) == 0, table


def assert_like_reference(motifs, occurrences, values, **keys):
    expected, places = csa.discover(values, **keys)
    motifs = motifs.sort_values("rank")
    assert list(motifs.motif) == list(expected.motif)
    numbers = [name for name in csa.COLUMNS if name != "motif"]
    np.testing.assert_allclose(motifs[numbers].to_numpy(float), expected[numbers].to_numpy(float), rtol=0, atol=1e-9)
    assert sorted(occurrences[["rank", "series", "time"]].to_numpy().tolist()) == places.to_numpy().tolist()


def assert_same_tables(one, other):
    """Of two `Results`, as the package reads them. Where they are folders, a plain reader must see the same rows."""
    analysis = one.view.analysis
    for name in (*analysis.schemas, *analysis.input_type.label_tables):
        expected = sorted_rows(other.table(name))
        assert len(expected), name
        pd.testing.assert_frame_equal(sorted_rows(one.table(name)), expected, rtol=1e-9, obj=name)
        if folder := one.view.store.folder:
            plain = sorted_rows(pd.read_parquet(f"{folder.location.path}/{name}"))
            pd.testing.assert_frame_equal(plain, expected, rtol=1e-9, check_dtype=False, obj=name)


def sorted_rows(frame):
    sortable = [name for name in frame if frame[name].dtype.kind != "f" and frame[name].dtype != object]
    return frame.sort_values(sortable, ignore_index=True)


def files_of(folder, pattern="*"):
    return {file: file.read_bytes() for file in folder.rglob(pattern) if file.is_file()}
