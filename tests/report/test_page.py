"""The report in a real browser. What is drawn, and what a tip says, is compared with the tables."""

import io
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import stmotif_spark as stm
from tests.report.examples import NAMES, NOISE, example, globe, network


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
    pages, trouble, file = [], [], tmp_path / "report.html"

    def visit(results, **options):
        pages.append(page := browser.new_page(**{"viewport": {"width": 1300, "height": 1400}} | options))
        page.set_default_timeout(10_000)
        page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on(
            "request", lambda r: None if r.url.startswith(("data:", "blob:", file.as_uri())) else trouble.append(r.url)
        )
        results.report(file)
        page.goto(file.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


def plot(page, number=0):
    return page.locator("#views .view:visible .js-plotly-plot").nth(number)


def drawn(page, part, number=0):
    """The traces of one kind, by the name of their finding."""
    traces = plot(page, number).evaluate("e => e.data.map(({meta, x, y, z, marker}) => ({meta, x, y, z, marker}))")
    return {trace["meta"][0]: trace for trace in traces if trace["meta"] and trace["meta"][-1] == part}


def enclosed(outline, xs, ys):
    """The points of a grid that lie inside an outline, by counting the upright edges to their left."""
    edges = zip(outline["x"][::3], outline["x"][1::3], outline["y"][::3], outline["y"][1::3], strict=True)
    crossings = np.zeros((len(xs), len(ys)), int)
    for x, other_x, *ends in edges:
        crossings += (x == other_x) * np.outer(xs > x, (ys > min(ends)) & (ys < max(ends)))
    return set(map(tuple, np.argwhere(crossings % 2).tolist()))


def cells_of(members):
    return {(m.series, time) for m in members.itertuples() for time in range(m.time, m.time + m.length)}


def pixel(page, x, y, number=0):
    plot(page, number).scroll_into_view_if_needed()
    box = plot(page, number).locator(".nsewdrag").bounding_box()
    (left, right), (bottom, top) = plot(page, number).evaluate("e => [e.layout.xaxis.range, e.layout.yaxis.range]")
    return box["x"] + box["width"] * (x - left) / (right - left), box["y"] + box["height"] * (top - y) / (top - bottom)


def tip_at(page, x, y, number=0):
    page.mouse.move(*pixel(page, x, y, number))
    return page.inner_text("#tip").splitlines()


def choose(page, number):
    page.click(f"#list button[value='{number}']")


def test_events_of_a_line(visit):
    results = example("events of a line")
    page, top = visit(results), results.top(20)
    summary = page.inner_text("#summary")
    assert summary.startswith(f"{len(results.events)} events were found")
    assert f"series {top.series_from[0]} to {top.series_to[0]}; time {top.time_from[0]} to {top.time_to[0]}" in summary
    assert "Of these, 2 stand out" in summary
    assert page.locator("#list .verdict").all_inner_texts() == list(top.significance)
    assert "p = 0.05" in page.inner_text("#list button[value='0']")
    assert len(drawn(page, "picks")) == min(len(top), 10)
    choose(page, 1)
    members, ((name, picks),) = results.members.query("rank == 2"), drawn(page, "picks").items()
    assert (name, picks["x"], picks["y"]) == ("event 2", list(members.series), list(members.peak_time))
    assert enclosed(drawn(page, "outline")[name], np.arange(80), np.arange(384)) == cells_of(members)
    bottom, top_edge = plot(page).evaluate("e => e.layout.yaxis.range")
    assert bottom > top_edge  # time runs down
    shape = page.locator("#shape").evaluate("e => e.data.at(-1).y")
    np.testing.assert_allclose(shape, results.shapes.query("rank == 2").value, atol=0.01)
    page.click("#zoom")
    series, time = members.series.iloc[3], members.peak_time.iloc[3]
    *lines, value = tip_at(page, series, time)
    assert lines == ["event 2", f"series: {series}", f"time: {time}"]
    assert float(value.split()[-1]) == pytest.approx(results.view.values().rows(series, series + 1)[0, time], abs=0.01)


def test_a_globe_shows_only_what_is_true_at_that_time_and_on_that_slice(visit):
    results, data = example("events of a globe"), globe()
    page, members = visit(results), results.members
    assert f"a high, reaching {data.max():.3g} K" in page.inner_text("#list button[value='0']")
    assert "lon 155 to -155" in page.inner_text("#list button[value='0']")
    assert f"a low, reaching {data.min():.3g} K" in page.inner_text("#list")
    assert "to the east" in page.inner_text("#list button[value='0']")
    assert len(drawn(page, "coast")["coast"]["x"]) > 3000
    arrivals = np.array(drawn(page, "arrival", 1)["event 1"]["z"], float).ravel()
    first = members.query("rank == 1")
    assert dict(zip(np.flatnonzero(~np.isnan(arrivals)), arrivals[~np.isnan(arrivals)], strict=True)) == dict(
        zip(first.series, first.time, strict=True)
    )
    assert tip_at(page, 175, 5, 1) == ["lat: 5", "lon: 175", "event 1 arrives: 2020-07-01"]
    assert tip_at(page, 175, 5)[
        -1
    ] == f"value (K): {data.sel(lat=5, lon=175, time=page.inner_text('#views small')).item():.2f}".rstrip("0")
    page.click("#details button")  # its recurrence
    assert list(drawn(page, "outline")) == ["event 2"]
    choose(page, -1)
    for time in (2, 5, 11, 17):
        page.locator("#views input").first.fill(str(time))
        assert f"At {results.times.label[time]}" in plot(page).evaluate("e => e.layout.title.text")
        for rank, rows in members.groupby("rank"):
            expected = {divmod(series, 36)[::-1] for series, at in cells_of(rows) if at == time}
            assert enclosed(drawn(page, "outline")[f"event {rank}"], data.lon.values, data.lat.values) == expected
    for latitude in (2, 8):
        page.locator("#views input").last.fill(str(latitude))
        expected = {(series % 36, at) for series, at in cells_of(first) if series // 36 == latitude}
        assert enclosed(drawn(page, "outline", 1)["event 1"], data.lon.values, np.arange(36)) == expected


def test_a_network(visit):
    results = example("events of a network")
    page, places = visit(results), results.places(1)
    stations = drawn(page, "stations")["event 1"]
    np.testing.assert_allclose([stations["x"], stations["y"]], [places.longitude, places.latitude], atol=1e-6)
    assert stations["marker"]["color"] == list(places.time)
    assert f"{len(places)} stations around n" in page.inner_text("#summary")
    assert drawn(page, "coast")
    one = places.iloc[5]
    tip = tip_at(page, one.longitude, one.latitude)
    assert (tip[0], tip[-1]) == (one.series_label, f"event 1 arrives: {one.time_label[:16]}")
    assert set(plot(page, 1).locator(".ytick text").all_text_contents()) <= set(network().space[0].array)


def test_a_sweep_opens_on_its_stable_findings_and_each_can_be_drawn(visit, demo):
    results = stm.open(demo)
    page, stable = visit(results), results.stable().query("support >= 0.5").sort_values("excess", ascending=False)
    assert "not tested against chance" in page.inner_text("#summary")
    assert page.locator("#list .verdict").all_inner_texts() == ["not tested"] * len(stable)
    for number, finding in enumerate(stable.itertuples()):
        choose(page, number)
        rows = results.table("occurrences", config_id=finding.config_id).query(f"rank == {finding.rank}")
        (outline,) = drawn(page, "outline").values()
        assert enclosed(outline, np.arange(200), np.arange(260)) == cells_of(rows.assign(length=len(finding.motif)))
    page.select_option("#config", index=1)
    assert page.locator("#sensitivity h3").count() == 8
    assert all(words in page.inner_text("body") for words in ("Table 3.", "σ is the fewest", "Borges"))


def test_a_search_marks_its_query_and_ranks_its_matches(visit):
    results = example("search")
    page, top = visit(results), results.top()
    assert enclosed(drawn(page, "outline")["the query"], np.arange(120), np.arange(9)) == {(t, 1) for t in range(5, 14)}
    row = page.inner_text("#list button[value='2']")
    assert f"match 3: a match at a distance of {top.distance[2]:.3g}" in row
    assert f"time {top.time[2]} to {top.time[2] + 8}" in row
    assert tip_at(page, top.time[2] + 4, top.series[2])[0] == "match 3"


def test_sets(visit):
    results = example("sets")
    page, first = visit(results), results.top(1).iloc[0]
    choose(page, 0)
    rows = results.table("members", config_id=first.config_id).query(
        f"series == {first.series} and rank == {first['rank']}"
    )
    assert enclosed(*drawn(page, "outline").values(), np.arange(120), np.arange(9)) == {c[::-1] for c in cells_of(rows)}


def test_regions_have_a_legend_that_tells_left_out_from_in_none(visit):
    results = example("regions of stations")
    page, places = visit(results), results.places()
    assert plot(page).locator(".legendtext").all_text_contents() == ["left out", "region 1", "region 2"]
    np.testing.assert_allclose(drawn(page, "stations")["region 2"]["y"], places.query("component == 2").lat)
    assert tip_at(page, 0, 40)[-1] == "left out"
    assert page.locator("#scales .legend").count() == 2
    assert page.locator("#palette").is_hidden()
    choose(page, 0)
    assert plot(page).locator(".legendtext").all_text_contents() == ["not in it", "left out", "region 1"]


def test_a_thinned_image_names_the_cell_that_it_shows(visit):
    values = np.random.default_rng(0).normal(0, 0.1, (2500, 500))
    values[1001:1004, 101:104] += 50
    page = visit(stm.events(values, above=10, surrogates=0))
    assert "The pictures show one place in" in page.inner_text("body")
    page.click("#zoom")
    name, series, time, value = tip_at(page, 102, 1002)
    assert name == "event 1"
    assert float(value.split()[-1]) == pytest.approx(values[int(time.split()[-1]), int(series.split()[-1])], abs=0.06)


def test_an_empty_result(visit):
    page = visit(stm.events(NOISE[:, 0], above=1000))
    assert page.inner_text("#summary") == "Nothing was found."
    assert tip_at(page, 60, 3)[:2] == ["series: 3", "time: 60"]


def test_back_returns_to_the_same_picture(visit, demo):
    page = visit(stm.open(demo))
    page.select_option("#config", index=3)
    choose(page, 1)
    before = page.input_value("#config"), page.inner_text("#summary"), drawn(page, "outline")
    page.goto("data:text/html,elsewhere")
    page.go_back()
    assert (page.input_value("#config"), page.inner_text("#summary"), drawn(page, "outline")) == before


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("sets", "search", "regions of a line")])
def test_resizing_after_a_zoom_and_a_redraw(name, visit):
    page = visit(example(name))
    box = plot(page).locator(".nsewdrag").bounding_box()
    whole = plot(page).evaluate("e => e.layout.xaxis.range")
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 4)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    assert np.ptp(plot(page).evaluate("e => e.layout.xaxis.range")) < 0.6 * np.ptp(whole)
    choose(page, 0)
    page.click("#zoom")
    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function(
        "[...document.querySelectorAll('.view:not([hidden]) .main-svg')].every(e => e.clientWidth < 380)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    boxes = [view.bounding_box() for view in page.locator("#list, #views .view:visible .main-svg:first-child").all()]
    assert all(upper["y"] + upper["height"] <= lower["y"] + 1 for upper, lower in pairwise(boxes))
    assert plot(page).locator(".xtick").count()
    assert plot(page).locator(".xtitle").text_content()


def test_touch(visit):
    page = visit(example("events of a globe"), viewport={"width": 380, "height": 700}, has_touch=True, is_mobile=True)
    page.touchscreen.tap(*pixel(page, 175, 5))
    assert page.inner_text("#tip").splitlines()[:3] == ["event 1", "lat: 5", "lon: 175"]
    tip = page.locator("#tip").bounding_box()
    assert 0 <= tip["x"] < tip["x"] + tip["width"] <= 380
    assert 0 <= tip["y"] < tip["y"] + tip["height"] <= 700
    (x, y), ranges, scrolled = (
        pixel(page, 0, 0),
        plot(page).evaluate("e => e.layout.yaxis.range"),
        page.evaluate("scrollY"),
    )
    touch = page.context.new_cdp_session(page)
    for kind, step in [("touchStart", 0), *(("touchMove", 12 * i) for i in range(1, 9))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - step}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {scrolled}")
    assert plot(page).evaluate("e => e.layout.yaxis.range") == ranges


def test_the_keyboard(visit):
    results = example("events of a line")
    page = visit(results)
    page.focus("#list button[value='-1']")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert list(drawn(page, "picks")) == ["event 1"]
    page.focus("#views .frame")
    page.keyboard.press("ArrowRight")
    name, series, time, _ = page.inner_text("#tip").splitlines()
    series, time = (int(line.split()[-1]) for line in (series, time))
    assert name == "event 1"
    assert (series, time) in cells_of(results.members.query("rank == 1"))
    for key in ("ArrowRight", "Shift+ArrowDown"):
        page.keyboard.press(key)
    assert page.inner_text("#tip").splitlines()[-3:-1] == [f"series: {series + 1}", f"time: {time + 10}"]


def test_the_list_and_a_picture_can_be_saved(visit):
    page = visit(example("events of a globe"))
    with page.expect_download() as saved:
        page.click("#save-list")
    table = pd.read_csv(saved.value.path())
    assert list(table.name) == ["event 1", "event 2", "event 3"]
    assert table.when[0] == "2020-05-01 to 2021-01-01"
    page.evaluate(
        "const toImage = Plotly.toImage; Plotly.toImage = (figure, o) => (window.saved = figure, toImage(figure, o)); 0"
    )
    with page.expect_download() as saved:
        page.get_by_text("Save the picture").first.click()
    assert len(Image.open(io.BytesIO(saved.value.path().read_bytes())).getcolors(10**6)) > 50
    svg = page.evaluate("Plotly.toImage(window.saved, {format: 'svg'}).then(decodeURIComponent)")
    assert [words for words in ("legendtext", "event 1: a high", "At 2020-", "value (K)") if words not in svg] == []


def test_colours_change_the_picture(visit):
    page = visit(example("events of a line"))
    before = plot(page).screenshot()
    page.select_option("#palette", "colour")
    assert plot(page).screenshot() != before


def test_labels_stay_text(visit, hostile):
    page = visit(stm.open(hostile[0]))
    assert "a_b & $c$%<i>.parquet" in page.inner_text("h1")
    assert set(hostile[1][1:6]) <= set(plot(page, 1).locator(".ytick text").all_text_contents())
    page.focus("#views .frame")
    tips = {
        page.keyboard.press(key) or page.inner_text("#tip").splitlines()[0]
        for key in ["ArrowLeft"] * 8 + ["ArrowRight"] * 8
    }
    assert hostile[1][0] in tips
    assert page.evaluate("window.hacked") is None
    assert "chose" in page.inner_text("#alphabets")


def test_the_page_says_how_to_reproduce_the_run(visit, demo, stmotif, tmp_path):
    (tmp_path / "sweep.yaml").write_text(visit(stm.open(demo)).inner_text("pre"))
    np.save("data.npy", stm.open(demo).view.values().rows(0, 200).T)
    assert "0 would run, and 24 are already in" in stmotif("sweep", "sweep.yaml", "--output", demo, "--dry-run").out


def test_what_is_left_out_is_said(paper, tmp_path):
    stm.open(paper["paper"]).report(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 8_000_000
    assert "The findings of 378 further settings" in (tmp_path / "a.html").read_text()
