"""The report in a real browser, and the figures."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import stmotif_spark as stm

NOISE = np.random.default_rng(0).normal(size=(120, 8, 9)).cumsum(axis=0)
# Two halves of a grid, each of which follows one noise.
HALVES = np.random.default_rng(1).normal(size=(120, 2, 1)).repeat(4, axis=1) + NOISE / 50
KEYS = {"alphabet": 3, "word": [3, 4], "sigma": 3, "kappa": 1}
KINDS = {
    "cube": lambda: stm.discover(NOISE, block="10x3x3", anomaly=[12, "none"], **KEYS),
    "one series": lambda: stm.discover(NOISE[:, 0, 0], block="30x1", **KEYS),
    "no occurrences": lambda: stm.discover(NOISE[:, 0], block="30x3", occurrences="none", **KEYS),
    "sets": lambda: stm.sets(NOISE[:, 0], method="stomp", window=[10, 20]),
    "search": lambda: stm.search(NOISE[:, 0], {"series": 1, "start": 5, "length": 9}, descriptor=["scan", "dft"]),
    "regions of a grid": lambda: stm.regions(HALVES, scales=[2, "2-5"], loading=0.4),
    "regions of a line": lambda: stm.regions(HALVES[:, :, 0], scales=[2, 3]),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Afterwards there must have been no error, and no request but for the page."""
    page, trouble, file = browser.new_page(viewport={"width": 1200, "height": 900}), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: trouble.append(error.stack))
    page.on("request", lambda r: None if r.url.startswith(("data:", "blob:", file.as_uri())) else trouble.append(r.url))

    def visit(results):
        results.report(file)
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def traces(page):
    return page.evaluate("document.querySelector('#views > div').data.map(t => ({name: t.meta, x: t.x, y: t.y}))")


def test_picking_toggling_zooming_and_hovering(visit, demo):
    results = stm.open(demo)
    page, config = visit(results), results.table("configs", word=6, alphabet=7, sigma=5, block="30x15").config_id.item()
    page.select_option("#config", config)
    best, places = results.top(1, config_id=config).iloc[0], results.places(1, config_id=config)
    places, drawn = places[places["rank"] == best["rank"]], traces(page)
    assert drawn[-1]["name"] == f"{best.motif} #{best['rank']}"
    assert list(zip(drawn[-1]["x"][::3], np.round(drawn[-1]["y"][::3]), strict=True)) == list(
        zip(places.series, places.time, strict=True)
    )
    page.locator("#legend input").first.uncheck()
    assert traces(page) == drawn[:-1]
    box = page.locator("#views .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 10.5 / 200, box["y"] + box["height"] * 20.5 / 260)
    page.wait_for_selector("#tip:visible")
    series, time, value = page.inner_text("#tip").splitlines()[-3:]
    assert (series, time) == ("series: 10", "time: 20")
    assert float(value.split()[-1]) == pytest.approx(results.view.values().rows(10, 11)[0, 20], abs=0.02)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    assert page.evaluate("document.querySelector('#views > div').layout.xaxis.range") == pytest.approx(
        [10, 99.5], abs=1
    )
    assert page.locator("#sensitivity h3").count() == 8
    assert all(f"Table {n}." in page.inner_text("body") for n in (3, 4, 5, 6))


def test_the_page_says_how_to_reproduce_the_run(visit, demo, stmotif, tmp_path):
    (tmp_path / "sweep.yaml").write_text(visit(stm.open(demo)).inner_text("pre"))
    np.save("data.npy", stm.open(demo).view.values().rows(0, 200).T)
    assert "0 would run, and 24 are already in" in stmotif("sweep", "sweep.yaml", "--output", demo, "--dry-run").out


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_result(kind, visit):
    results = KINDS[kind]()
    page = visit(results)
    page.select_option("#config", index=1)
    page.select_option("#palette", "colour")
    assert len(traces(page)) > 1
    assert page.locator("#views .js-plotly-plot").count() == len(results.view.labels.shape) - 1
    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 380")
    for figure in (results.plot(), results.plot_shapes(), results.plot_sensitivity()):
        figure.savefig(io.BytesIO())
    if kind.startswith("regions"):
        assert page.locator("#scales .js-plotly-plot").count() == 2
        assert results.plot_scalogram(1).axes[1].get_xlabel() == "wavelet variance"


def test_labels_stay_text(visit, hostile):
    results = stm.open(hostile[0])
    page = visit(results)
    assert page.evaluate("window.hacked") is None
    assert "a_b & $c$%<i>.parquet" in page.inner_text("h1")
    assert set(hostile[1][:6]) <= set(page.locator("#views .ytick text").all_text_contents())
    assert page.locator("#views .js-plotly-plot").count() == 2
    assert "p_value" in page.inner_text("#legend")
    assert "chose" in page.inner_text("#alphabets")
    figure = results.plot()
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


def test_what_is_left_out_is_said(paper, tmp_path):
    stm.open(paper["paper"]).report(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 10_000_000
    assert "Pictures of 350 of the 390 configurations" in (tmp_path / "a.html").read_text()
