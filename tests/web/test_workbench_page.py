"""The workbench in Chromium. Any error in the console fails a test."""

import re
import tomllib
from contextlib import contextmanager

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from workbench import MESSAGES, PATIENCE, Server, make_project

import boxwrench
from boxwrench.project.records import Row

# What a person with poor sight, a screen reader or a small window would run into.
FAULTS = r"""() => {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const luminance = (colour) => channels(colour).slice(0, 3).map((c) => c / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
  const ground = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? ground(node.parentElement) : colour;
  };
  const faults = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
  for (const node of document.body.querySelectorAll("*")) {
    if (!node.checkVisibility()) continue;
    if (node.matches("input, select, button, a")
        && !(node.ariaLabel || node.labels?.length || node.matches("button, a") && node.innerText))
      faults.push(`no name: ${node.outerHTML}`);
    if (![...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim())) continue;
    const pair = [getComputedStyle(node).color, ground(node)].map((each) => luminance(each) + 0.05);
    if (Math.max(...pair) / Math.min(...pair) < 4.5) faults.push(`faint: ${node.outerHTML}`);
  }
  return faults;
}"""
SELECT_WORD = """(mark) => getSelection().selectAllChildren(mark)"""


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def errors():
    yield (found := [])
    assert found == []


@pytest.fixture
def page(browser, errors):
    context = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE * 1000)
    context.on("console", lambda message: errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("request", lambda sent: "//127.0.0.1:" in sent.url or errors.append(sent.url))
    yield context.new_page()
    context.close()


@contextmanager
def opened(page, project):
    with Server(project) as server:
        page.goto(server.address)
        yield server
        page.close()


def check_looks(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAULTS) == []


def go(page, screen):
    page.get_by_role("navigation").get_by_role("link", name=screen).press("Enter")


def shown(page):
    expect(page.locator("#row")).to_be_visible()
    return page.locator("#row-text").text_content()


def answer(page, *keys):
    """Type or press these for the text on the screen, and return it once the answer is saved."""
    text = shown(page)
    for key in keys:
        (page.keyboard.press if key in ("Enter", "ArrowRight") else page.keyboard.type)(key)
    expect(page.locator("#recent li").first).to_contain_text(f"Saved{text[:40]}")
    return text


def labels(project):
    return dict(project.labels().select("text", "label").iter_rows())


def test_from_no_classes_to_a_saved_model_with_a_restart(page, errors, tmp_path):
    kinds = ["account_access", "order_tracking", "refund_status"]
    table = MESSAGES.filter(pl.col("label").is_in(kinds)).select("text", "label")
    gold = dict(table.iter_rows())
    project = make_project(tmp_path, table.select("text", shop=pl.lit("north")), "# Ours\n")
    with opened(page, project) as server:
        expect(page.get_by_placeholder("Type the name of your first class")).to_be_focused()
        assert "token" not in page.url
        check_looks(page)
        go(page, "Explore")
        expect(page.get_by_text("Add a class on the Label screen first")).to_be_visible()
        expect(page.get_by_text("No rules yet")).to_be_visible()
        go(page, "Progress")
        page.get_by_role("link", name="Label your first texts").press("Enter")

        first = answer(page, gold[shown(page)], "Enter")
        assert labels(project) == {first: gold[first]}
        for name in kinds:
            project.add_class(name)
        expect(page.get_by_role("option")).to_have_count(4)
        skipped, undone = answer(page, "ArrowRight"), answer(page, "0")
        assert labels(project)[undone] == "(none)"
        page.keyboard.press("ArrowLeft")
        assert shown(page) == undone
        keys = list(dict.fromkeys([gold[first], *kinds]))  # a new class moves no key
        answer(page, str(keys.index(gold[undone]) + 1))
        assert labels(project) == {first: gold[first], undone: gold[undone]}
        assert shown(page) != skipped
        expect(page.get_by_text("north")).to_be_hidden()
        page.get_by_text("Other columns").press("Enter")
        expect(page.get_by_text("north")).to_be_visible()

        restart_while_labelling(page, errors, server, gold)
        write_rules(page, project)
        mistake = label_the_rest(project, gold)
        read_progress(page, server, mistake, gold)


def restart_while_labelling(page, errors, server, gold):
    text = shown(page)
    assert errors == []
    server.kill()
    page.keyboard.type(gold[text])
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("has stopped.*yet: 1 change"))
    expect(page.locator("#recent li").first).to_contain_text("Not saved")
    check_looks(page)
    server.start()
    expect(page.get_by_role("alert")).to_contain_text("Open the address that it printed")
    assert text not in labels(server.project)
    page.once("dialog", lambda dialog: dialog.accept())
    page.goto(server.address)
    expect(page.locator("#counts")).to_contain_text("3 of")
    assert labels(server.project)[text] == gold[text]
    # Chromium itself reports each request that finds no server, or has the old token.
    errors[:] = [each for each in errors if not each.startswith("Failed to load resource")]


def write_rules(page, project):
    go(page, "Explore")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("refund")
    matches = len(project.search("refund"))
    expect(page.locator("#found")).to_have_text(f"{matches} texts")
    mark = page.locator("#results mark", has_text=re.compile("^refund$")).first
    mark.evaluate(SELECT_WORD)
    page.get_by_role("button", name="Use “refund” in a rule").click()
    page.get_by_label("Class of the rule").select_option("refund_status")
    expect(page.locator("#found")).to_have_text(f"The rule matches {matches} texts")

    page.locator("#results").get_by_role("button", name="Label", exact=True).first.press("Enter")
    page.keyboard.type("refu")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text(re.compile(r"100%Likely \d+% to 100%Right"))
    check_looks(page)
    page.get_by_role("button", name="Save rule").press("Enter")
    expect(page.locator("#rules li")).to_have_count(1)
    saved = '# Ours\n\n[[rule]]\nlabel = "refund_status"\nwords = ["refund"]\n'
    assert project.rules_path.read_text() == saved

    page.get_by_role("button", name="Edit refund_status").press("Enter")
    page.keyboard.press("End")
    page.keyboard.type(', "yes, please"')
    project.rules_path.write_text(outside := saved.replace('"refund"', '"money"'))
    expect(page.locator("#rules")).to_contain_text("refund_status: money")
    page.keyboard.press("Enter")
    expect(page.locator("#editor-problem")).to_contain_text("changed or removed")
    assert project.rules_path.read_text() == outside

    page.get_by_role("button", name="Cancel").press("Enter")
    page.get_by_label("Class of the rule").select_option("order_tracking")
    page.get_by_text("More conditions").press("Enter")
    page.get_by_label("A regex").fill("mon(ey")
    expect(page.locator("#editor-problem")).to_contain_text("is not valid")
    page.get_by_label("A regex").fill("mon(ey)")
    expect(page.locator("#preview")).to_contain_text("Conflicts with refund_status: money")
    page.get_by_role("button", name="Clear").press("Enter")


def label_the_rest(project, gold):
    """As the command line would, beside the page. The plainest text gets a wrong label."""
    for row in project.choose(30, at_random=True):
        project.label(row, gold[row.text])
    free = project.search(labelled=False)
    mistake = free.filter(pl.col("text").str.contains("password"))["text"][0]
    for own, text in free.select("id", "text").iter_rows():
        if text == mistake or own < "r8":
            project.label(Row(own, text), "refund_status" if text == mistake else gold[text])
    return mistake


def read_progress(page, server, mistake, gold):
    project = server.project
    page.get_by_role("button", name="Suggest rules").press("Enter")
    page.get_by_role("button", name="Reject").first.wait_for()
    rejected = page.locator("#suggestions strong").first.text_content()
    page.get_by_role("button", name="Reject").first.press("Enter")
    expect(page.locator("#suggestions strong").first).not_to_have_text(rejected)
    page.get_by_role("button", name="Accept").first.press("Enter")
    expect(page.locator("#rules li")).to_have_count(2)
    assert len(tomllib.loads(project.rules_path.read_text())["rule"]) == 2

    go(page, "Progress")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Likely \d+% to \d+%, on 3\d"))
    expect(page.locator(".chart")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_count(3)
    check_looks(page)
    page.get_by_role("link", name="refund_status taken for account_access").press("Enter")
    expect(page.locator("#found")).to_contain_text("taken for account_access")
    expect(page.locator("#results")).to_contain_text(mistake)
    go(page, "Progress")
    suspect = page.locator(".suspects li", has_text=mistake)
    suspect.get_by_role("button", name="Change to account_access").press("Enter")
    expect(suspect).to_have_count(0)
    server.wait_for(lambda _: labels(project)[mistake] == gold[mistake])

    (project.folder / "labelled.csv").write_text("mine")
    for name in ("Save labelled table", "Save model"):
        page.get_by_role("button", name=name).press("Enter")
    expect(page.locator("#saved .good")).to_have_count(2)
    assert (project.folder / "labelled.csv").read_text() == "mine"
    exported = pl.read_csv(project.folder / "labelled-2.csv")
    assert exported.filter(text=mistake)["label"].to_list() == [gold[mistake]]
    model = boxwrench.load_model(project.folder / "model")
    assert list(model.predict(["I forgot my password"])) == ["account_access"]


def test_several_of_150_long_names_and_texts_that_look_like_markup(page, tmp_path):
    markup = "<img src=x onerror=alert(1)><i>"
    names = [f"Questions about the terms and fees of product number {n:03}" for n in range(149)]
    texts = [f"مرحبا، أين طلبي رقم {n}؟ {markup}" for n in range(12)]
    rules = f'[[rule]]\nname = "{markup}"\nlabel = "{markup}"\ncontains = "<img"\n'
    table, classes = pl.DataFrame({"text": texts, markup: markup, "label": ""}), [*names, markup]
    project = make_project(tmp_path, table, rules, classes=classes, multi_label=True)
    with opened(page, project) as server:
        assert shown(page) in texts
        expect(page.locator("#row-text")).to_have_css("direction", "rtl")
        expect(page.get_by_role("option")).to_have_count(151)
        check_looks(page)
        page.keyboard.type("feez")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Press Enter again to add it")).to_be_visible()
        page.keyboard.press("Escape")
        both = answer(page, "fees 042", "Enter", "<img", "Enter", "Enter")
        neither = answer(page, "0")
        assert labels(project) == {both: f"{markup}|{names[42]}", neither: "(none)"}

        taken = project.table().filter(text=shown(page)).row(0, named=True)
        project.label(Row(taken["id"], taken["text"]), names[0])
        page.keyboard.press("0")
        expect(page.get_by_role("alert")).to_contain_text("elsewhere meanwhile")
        page.get_by_role("button", name="Use mine").press("Enter")
        go(page, "Explore")
        expect(page.locator("#rules")).to_contain_text(markup)
        expect(page.locator("#results li").first).to_contain_text(markup)
        server.wait_for(lambda _: labels(project)[taken["text"]] == "(none)")
        check_looks(page)
        assert page.locator("main img, main i, #alerts img").count() == 0


def test_a_tagging_project_gets_a_clear_not_yet(page, tmp_path):
    (tmp_path / "notes.conll").write_text("Gout B-Disease\nhurts O\n\nFine O\n")
    boxwrench.init(tmp_path / "notes.conll", out=tmp_path / "notes")
    with opened(page, boxwrench.Project(tmp_path / "notes")):
        expect(page.get_by_role("heading", name="Not yet for tagging projects")).to_be_visible()
