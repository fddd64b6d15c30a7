"""The report in a real browser."""

from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from playwright.sync_api import sync_playwright
from toy_task import toy_files, write_files

import boxwrench
from boxwrench.report import figures
from boxwrench.report.figures import draw_study
from boxwrench.study.results import Crossover, Reference

pytestmark = pytest.mark.filterwarnings("ignore::boxwrench.errors.BoxwrenchWarning")

CLASSES = ("<script>alert(1)</script>", "$x$", "<img src=x onerror=alert(2)> & 下雨")
ODD_NAME = "_<b>$x$ & $\\frac$"


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    files = toy_files(classes=CLASSES)
    for row in [*files["train.json"].values(), *files["valid.json"].values()]:
        row["data"]["text"] += " </li><script>alert(3)</script>"
    task = write_files(folder / "<i>task", files)
    small = {"encoder": "none", "budgets": "6,all", "seeds": 2}
    boxwrench.crossover(task, **small, out=folder / "first")
    boxwrench.crossover(
        task, **small, recipe="paper", label_model="weighted", out=folder / ODD_NAME
    )
    return folder / "first", folder / ODD_NAME


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Open a page, and check that it asked for nothing, ran nothing and raised nothing."""
    page, events = browser.new_page(), []
    for kind in ("console", "pageerror"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: events.append(request.url))

    def open_page(path):
        page.goto(path.as_uri(), timeout=300_000)
        assert len(events) == 1 and events[0].endswith(path.name)
        assert page.locator("script, img, i").count() == 0
        return page

    yield open_page
    page.close()


def test_the_report_leads_with_the_verdict_and_names_stay_text(studies, opened):
    page, results = opened(studies[0] / "report.html"), boxwrench.load_results(studies[0])
    assert page.inner_text("h1") == str(results).splitlines()[0]
    assert page.title().startswith("Crossover study of <i>task")
    headings = page.locator("h2").all_inner_texts()
    assert headings[:2] == ["With rules and without", "The paper's comparison"]
    first, second = (figure.text_content() for figure in page.locator("figure svg").all())
    assert "Without rules" in first and "CFT" not in first and "CFT" in second
    owed = page.locator("td").nth(3).inner_text()
    gain = results.curves["auto"][0].mean - results.curves["semi_supervised"][0].mean
    assert owed.startswith(f"{gain:+.3f} (")
    assert page.locator("#classes tbody bdi").all_inner_texts() == list(CLASSES)
    last_cell = page.locator("#classes td").last.inner_text()
    assert last_cell == f"{results.curves['semi_supervised'][-1].class_f1[-1]:.2f}"
    assert "<script>alert(3)</script>" in page.inner_text("body")
    assert page.locator("figure svg").first.bounding_box()["height"] > 300

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_studys_name_stays_text_in_a_comparison(studies, opened, tmp_path):
    page = opened(boxwrench.draw_report(*studies, out=tmp_path))
    assert ODD_NAME in page.locator("svg text").all_text_contents()
    assert page.locator("h2").all_inner_texts() == [f"{ODD_NAME} minus first"]
    # Supervised learning has no use for a label model, so paired, it differs by nothing at all.
    assert page.locator("td").nth(1).inner_text() == "+0.000 (+0.000, +0.000)"


def test_the_figure_names_the_crossover(studies):
    results = boxwrench.load_results(studies[1])
    crossed = Crossover(
        status="crossed", labels=20, low=9, high=None, leads=results.crossover.leads
    )
    drawing = draw_study(msgspec.structs.replace(results, crossover=crossed))
    texts = set(ElementTree.fromstring(drawing.svg).itertext())
    assert {"Crossover at 20 (95% interval: 9 to beyond 48)", "Supervised", "Weak", "CFT"} <= texts
    assert drawing.png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "name", ["m", "a-publisher/a-model-with-a-long-name-135M-Instruct", "W" * 99]
)
def test_a_baseline_and_its_name_are_within_the_figure(monkeypatch, name):
    results = boxwrench.load_results(Path(__file__).parents[1] / "stored" / "0.1.0" / "study")
    results.references[name] = Reference(score=0.02, low=0.01, high=0.05)
    monkeypatch.setattr(figures, "finish", lambda figure: figure)
    figure = figures.draw_study(results)
    assert figure.axes[0].get_ylim()[0] < 0.01
    assert figure.legends[0].get_window_extent().width <= figure.bbox.width


@pytest.mark.parametrize(
    "budgets", [[6430, 9645, 10449, 10851, 11253, 12861], range(100, 3000, 100)]
)
def test_the_labels_of_close_budgets_do_not_overlap(budgets):
    with figures.canvas(5, 3) as figure:
        axes = figure.add_subplot()
        axes.plot(budgets, budgets)
        figures._label(axes, "labels", "accuracy", budgets)
        figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(boxes) > 2 and all(box.count_overlaps(boxes) == 1 for box in boxes)
