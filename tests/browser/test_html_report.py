"""The gate's page in a real browser: the Chromium on PATH, or the one that $CHROMIUM names."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.builders import END, START, call, jsonl, result, run_of, user
from traceguard.cli import main

POLICY = """\
forbidden: [email]
rules: [{id: read-first, before: {earlier: {name: read}, later: {name: write}}}]
"""
MARKUP = '"><img src=x><script>document.title = "run"</script>'
WIDE, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 800}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
each_screen = pytest.mark.parametrize("screen", [WIDE, PHONE], ids=["wide", "phone"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    (folder / "p.yaml").write_text(POLICY)
    emails = []
    for key in "abcdefghijkl":
        emails += [call("email", call_id=key, arguments={"to": key * 150}), result(key)]
    for row, case in enumerate([MARKUP, *(f"c{n:02}" for n in range(60))]):
        start = {**START, "metadata": {"case_id": case}}
        runs = [
            run_of("read", case_id=case),
            jsonl(start, user(MARKUP), *emails, END).replace(
                '"call_id": "email"', '"call_id": "e"'
            ),
            run_of("write" if case == "c40" else "read", "look", case_id=case),
        ]
        for number, run in enumerate(runs):
            (folder / f"{row}-{number}.jsonl").write_text(run)
    words = ["gate", "--policy", folder / "p.yaml", folder, "--format", "html", "--detail"]
    assert main([*map(str, words), "--output", str(folder / "gate.html")]) == 1
    return (folder / "gate.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def open_page(browser, report):
    def open_page(screen=WIDE, anchor=""):
        page = browser.new_page(viewport=screen, has_touch=screen is PHONE)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report + anchor)
        return page

    requests = []
    yield open_page
    assert {url.partition("#")[0] for url in requests} == {report}
    for context in browser.contexts:
        context.close()


def cell(page, name):
    return page.get_by_role("link", name=f"{name}:")


def panel(page):
    return page.locator("section:visible")


def outline(link):
    return link.evaluate(
        "link => getComputedStyle(link).outlineWidth + getComputedStyle(link).outlineStyle"
    )


@each_screen
def test_from_a_rule_on_the_first_screen_to_an_attempt_and_back(open_page, screen):
    page = open_page(screen)
    rules = page.locator(".rules tbody th > a")
    expect(rules).to_have_text(["forbidden:email", "read-first"])
    expect(rules.last).to_be_in_viewport()
    rules.last.click()
    panel(page).get_by_role("link", name="c40, attempt 3").click()
    expect(panel(page)).to_contain_text("there was no call to read")
    page.go_back()
    expect(panel(page)).to_contain_text("1 violation in 1 attempt")
    page.go_back()
    expect(panel(page)).to_have_count(0)


@each_screen
def test_a_click_leaves_the_grid_where_it_is_and_marks_the_cell(open_page, screen):
    page = open_page(screen)
    chosen = cell(page, "c40, attempt 2")
    chosen.scroll_into_view_if_needed()
    # On a phone the panel would cover the cell, so its row alone moves up.
    unmoved = chosen if screen is WIDE else cell(page, "c39, attempt 2")
    place = unmoved.bounding_box()
    chosen.click()
    expect(panel(page).get_by_role("heading", level=2)).to_be_in_viewport()
    assert unmoved.bounding_box() == place
    chosen.hover(timeout=1000)  # fails if something covers it
    assert unmoved.bounding_box() == place
    page.mouse.move(0, 0)
    assert outline(chosen) == "3pxsolid"
    assert outline(cell(page, "c40, attempt 3")).endswith("none")


def test_a_shared_link_opens_its_attempt_and_shows_its_cell(open_page):
    page = open_page(anchor="#case-c40.3")
    expect(panel(page)).to_contain_text("c40, attempt 3: failed")
    expect(cell(page, "c40, attempt 3")).to_be_in_viewport(ratio=1)
    panel(page).get_by_role("link", name="Back to the cell").click()
    expect(cell(page, "c40, attempt 3")).to_be_in_viewport()


@pytest.mark.parametrize("way_back", [["Shift+Tab"], ["Tab", "Enter"]], ids="-".join)
def test_by_keyboard_to_the_evidence_and_back(open_page, way_back):
    page = open_page()
    (chosen := cell(page, "c40, attempt 2")).focus()
    place = chosen.bounding_box()
    page.keyboard.press("Enter")
    expect(panel(page)).to_be_focused()
    page.keyboard.press("End")
    expect(panel(page).locator("article").last).to_be_in_viewport()
    assert chosen.bounding_box() == place
    for key in way_back:
        page.keyboard.press(key)
    expect(chosen).to_be_focused()
    expect(chosen).to_be_in_viewport()


def test_on_a_phone_cells_fit_a_finger_and_nothing_overflows(open_page):
    page = open_page(PHONE, "#case-c01.2")
    size = cell(page, "c01, attempt 2").bounding_box()
    assert min(size["width"], size["height"]) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert panel(page).evaluate("panel => panel.scrollWidth") == PHONE["width"]


def test_on_paper_each_failure_is_shown_and_marks_need_no_colour(open_page):
    page = open_page()
    page.emulate_media(media="print", color_scheme="dark")
    expect(panel(page)).to_have_count(62)
    for name, glyph in (("c01, attempt 1", "✓"), ("c01, attempt 2", "✗")):
        expect(cell(page, name)).to_have_text(glyph)
        expect(cell(page, name)).to_have_css("color", "rgb(0, 0, 0)")


def test_users_text_stays_text(open_page):
    page = open_page()
    cell(page, f"{MARKUP}, attempt 2").click()
    expect(panel(page)).to_contain_text("<img src=x><script>")
    expect(page.locator("img, script")).to_have_count(0)
