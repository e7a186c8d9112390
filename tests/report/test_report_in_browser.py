"""Drives the pages in headless Chromium."""

import shutil

import pytest
from pages import DETECTIONS, SCRIPT, TRUTH
from PIL import Image

import boxscore


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
        started = playwright.chromium.launch(executable_path=program, args=quiet)
        yield started
        started.close()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for name in TRUTH:
        Image.new("RGB", (200, 80)).save(folder / f"{name}.png")
    result, other = (
        boxscore.evaluate(TRUTH, each, "voc12")
        for each in (DETECTIONS, DETECTIONS | {"b": DETECTIONS["b"][1:]})
    )
    slices = {"none": [], "pets": ["a"], "code": ["b"]}
    result.write_report(folder / "report.html", images=folder, slices=slices)
    boxscore.compare(result, other).write_report(folder / "comparison.html", images=folder)
    return folder


@pytest.fixture
def page(browser, folder, request):
    """Every test also checks that the page loads nothing, and that nothing in it fails."""
    address = (folder / getattr(request, "param", "report.html")).as_uri()
    page, loaded, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda each: loaded.append(each.url))
    for event in ("console", "pageerror"):  # what the page's policy blocks is told to the console
        page.on(event, lambda each: complaints.append(str(each)))
    page.goto(address)
    yield page
    page.close()
    assert [each for each in loaded if not each.startswith("data:")] == [address]
    assert not complaints


def names(page, within="#by-class"):
    return page.locator(f"{within} tbody th:visible").all_inner_texts()


def click(page, heading, within="#by-class"):
    page.locator(within).get_by_role("button", name=heading).first.click()


def counts(page, within):
    return page.locator(f"{within} [data-count]").all_inner_texts()


def test_sorting(page):
    assert names(page) == [SCRIPT, "dog", "cat"]
    click(page, "Class")
    assert names(page) == [SCRIPT, "cat", "dog"]
    click(page, "AP")
    click(page, "AP")
    assert names(page) == ["cat", "dog", SCRIPT]
    for order in (["code", "pets", "none"], ["pets", "code", "none"]):
        click(page, "AP", "#slices")
        assert names(page, "#slices") == order


def test_filtering(page):
    for typed, left in (("<scr", [SCRIPT]), (" DO", ["dog"]), (".*", [])):
        page.fill("#filter", typed)
        assert names(page) == left
        assert page.inner_text("#shown") == f"{len(left)} of 3 classes"
    page.fill("#filter", "")
    assert len(names(page)) == 3


def test_the_slider_moves_the_counts(page):
    assert counts(page, "#totals") == ["4", "0", "4", "1.000", "0.500", "0.667"]
    page.fill("#score", "20")
    assert page.inner_text("#threshold") == "0.2"
    assert counts(page, "#totals") == ["4", "2", "4", "0.667", "0.500", "0.571"]
    assert counts(page, "#by-class tbody tr:first-child") == ["1", "1", "3", "0.500", "0.250"]
    page.fill("#score", "57")  # a score on the threshold counts
    assert counts(page, "#totals")[0] == "4"
    page.press("#score", "ArrowRight")
    assert counts(page, "#totals")[0] == "3"
    page.fill("#score", "85")
    click(page, "Missed")  # sorts by the counts as they are now
    assert names(page) == ["cat", "dog", SCRIPT]
    page.fill("#score", "100")
    assert counts(page, "#totals") == ["0", "0", "8", "0.000", "0.000", "0.000"]


@pytest.mark.parametrize("page", ["comparison.html"], indirect=True)
def test_the_slider_moves_both_models(page):
    page.fill("#score", "10")
    assert page.locator("#totals [data-count=tp]").all_inner_texts() == ["4", "3"]
    assert page.locator("#totals [data-count=fp]").all_inner_texts() == ["2", "2"]


@pytest.mark.parametrize("page", ["report.html", "comparison.html"], indirect=True)
def test_pictures_show_and_a_narrow_window_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert widths and all(widths)
