"""The figures for papers."""

import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import stmotif_spark as stm
from tests.report.examples import NAMES, example


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("name", NAMES)
def test_every_kind_of_result(name):
    results = example(name)
    each = results.plot_each(2)
    assert len([panel for panel in each.axes if panel.get_title("left")]) == 2
    for figure in (results.plot(), each, results.plot_shapes(2), results.plot_sensitivity()):
        figure.savefig(io.BytesIO(), dpi=30)
    if name.startswith("regions"):
        assert results.plot_scalogram(1).axes[1].get_xlabel() == "wavelet variance"


def test_picks_are_drawn_with_time_downwards():
    results = example("events of a line")
    panel, members = results.plot(2).axes[0], results.members.query("rank == 1")
    assert panel.yaxis_inverted()
    np.testing.assert_array_equal(panel.lines[-1].get_xydata(), members[["series", "peak_time"]])


def test_a_panel_for_each_finding_has_its_arrival_times_and_the_coast():
    results = example("events of a globe")
    panel, members = results.plot_each(1).axes[0], results.members.query("rank == 1")
    arrivals = panel.images[0].get_array().ravel()
    assert list(arrivals[members.series]) == list(members.time)
    assert arrivals.count() == len(members)
    assert len(panel.lines[0].get_xdata()) > 3000


def test_dates_do_not_overprint():
    figure = example("events of a network").plot()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels() if label.get_text()]
    assert len(boxes) >= 2
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_labels_stay_text(hostile):
    figure = stm.open(hostile[0]).plot()
    figure.axes[0].set_yticks(range(8))
    with pytest.warns(UserWarning, match="Glyph 27"):  # as mathematics, $\oops$ would raise
        figure.savefig(io.BytesIO())
    assert r"\$x\$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_figures_9_and_10(demo):
    results = stm.open(demo)
    motifs = pd.read_parquet(demo / "motifs", filters=[("config_id", "=", results.top().config_id[0])]).sort_values(
        "rank"
    )
    words = motifs[motifs.score > 1].groupby("motif").occurrences.sum().sort_values(ascending=False, kind="stable")[:4]
    for by, names, counts in (("score", motifs.motif[:4], motifs.occurrences[:4]), ("occurrences", words.index, words)):
        figure = results.plot(4, by)
        assert [text.get_text().split()[0] for text in figure.legends[0].get_texts()] == list(names)
        assert [len(lines.get_segments()) for lines in figure.axes[0].collections][::-1] == list(counts)
    low, high = figure.axes[0].images[0].get_clim()
    assert low == -high
