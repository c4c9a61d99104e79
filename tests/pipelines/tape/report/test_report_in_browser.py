import shutil
from itertools import combinations
from types import SimpleNamespace

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]
LABELS = """[...document.querySelectorAll("figure svg")].map(svg => {
    const frame = svg.getBoundingClientRect();
    return [...svg.querySelectorAll("text")].map(text => {
        const box = text.getBoundingClientRect();
        return {
            text: text.textContent,
            left: box.left - frame.left, right: box.right - frame.left,
            top: box.top - frame.top, bottom: box.bottom - frame.top,
            spare: Math.min(frame.right - box.right, frame.bottom - box.bottom),
        };
    });
})"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")


@pytest.fixture(scope="module", params=[1280, 390], ids=["desktop", "phone"])
def opened(request, full_report):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        tab = browser.new_page(viewport={"width": request.param, "height": 900})
        seen = SimpleNamespace(tab=tab, width=request.param, messages=[], requests=[])
        tab.on("console", lambda message: seen.messages.append(message.text))
        tab.on("pageerror", lambda error: seen.messages.append(str(error)))
        tab.on("request", lambda sent: seen.requests.append(sent.url))
        tab.goto(full_report.as_uri())
        yield seen
        browser.close()


def test_it_opens_without_messages_or_requests(opened, full_report):
    assert opened.messages == []
    assert [url for url in opened.requests if not url.startswith("data:")] == [full_report.as_uri()]


def test_names_are_shown_as_their_text_in_tables_and_figures(opened, awkward_names):
    tapes, lot = awkward_names
    cells = opened.tab.locator("td").all_text_contents()
    labels = {text.lstrip("\u200b") for text in opened.tab.locator("text").all_text_contents()}
    for name in (*tapes, lot):
        assert name in cells
        assert name in labels
    assert opened.tab.locator("script, i").count() == 0


def test_the_page_fits_the_screen_and_its_links_lead_to_their_sections(opened):
    assert opened.tab.evaluate("document.documentElement.scrollWidth") == opened.width
    links = opened.tab.locator("nav a").all()
    assert len(links) > 5
    for link in links:
        heading = opened.tab.locator(f"{link.get_attribute('href')} h2")
        assert heading.text_content() == link.text_content()


def test_no_label_is_cut_off_or_lies_on_another(opened):
    for labels in opened.tab.evaluate(LABELS):
        for label in labels:
            assert min(label["left"], label["top"], label["spare"]) > -2, label
        for a, b in combinations(labels, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert min(across, down) < 2, (a, b)
