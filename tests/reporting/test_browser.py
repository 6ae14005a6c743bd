"""The report in headless Chromium: it asks for nothing, and no text is clipped or overlaps."""

import os
import shutil

import pytest

import multifair as mf

PRINTED_WIDTH = 680  # A4 within the page's margins, in CSS pixels

FAULTS = """() => {
  const faults = [], boxes = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data.trim(), range = document.createRange();
    if (!text) continue;
    range.selectNodeContents(node);
    const frame = node.parentElement.closest("svg, th, td, dd, .card, main")
      .getBoundingClientRect();
    for (const box of range.getClientRects()) {
      // A line's box is taller than its letters.
      const inset = box.height < box.width || text.length < 4 ? box.height / 5 : 0;
      const top = box.top + inset, bottom = box.bottom - inset;
      if (box.width < 1) continue;
      if (box.left < frame.left - 1 || box.right > frame.right + 1 ||
          top < frame.top - 1 || bottom > frame.bottom + 1) faults.push(`clipped: ${text}`);
      boxes.push({text, top, bottom, left: box.left, right: box.right});
    }
  }
  boxes.sort((a, b) => a.top - b.top);
  boxes.forEach((a, i) => {
    for (let j = i + 1; j < boxes.length && boxes[j].top < a.bottom; j++)
      if (a.left < boxes[j].right - 1 && boxes[j].left < a.right - 1)
        faults.push(`overlap: ${a.text} / ${boxes[j].text}`);
  });
  for (const table of document.querySelectorAll(".table"))
    if (table.scrollWidth > table.clientWidth + 1) faults.push(`too wide: ${table.innerText}`);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  return faults.map(fault => fault.slice(0, 120));
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not found:
        pytest.skip("Chromium is not on the PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=["--no-sandbox"] * is_root)


@pytest.fixture
def check(browser, tmp_path):
    """Open a report, check it on screen and as printed, and return the page."""
    page = browser.new_page(viewport={"width": 1100, "height": 900})
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))  # blocked requests too

    def checked(report):
        path = tmp_path / "report.html"
        report.save(path)
        page.goto(path.as_uri())
        assert page.evaluate(FAULTS) == []
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
        assert page.evaluate(FAULTS) == []
        assert (requests, messages) == ([path.as_uri()], [])
        assert page.locator("figure svg").count() >= 3
        return page

    yield checked
    page.close()


def test_labels_stay_text(check, table):
    names = {
        "low": "<b>low</b>",
        "mid": "$10k_^$20k",
        "high": "<script>alert(1)</script>",
        "A": '_O\'Hare "north" {{ 1 }}',
        "B": "東京 R&D",
    }
    rows = table.replace(names)
    page = check(mf.report(mf.LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group))
    assert page.locator("b, script").count() == 0
    assert all(name in page.inner_text("#gains table.dense") for name in names.values())
    drawn = page.locator("#gains svg text").all_text_contents()
    assert {"<b>low</b>", "$10k_^$20k", names["A"], names["B"]} <= set(drawn)
    page.evaluate("document.querySelector('.headline').style.marginBottom = '-3rem'")
    assert any(fault.startswith("overlap") for fault in page.evaluate(FAULTS))


def test_many_long_labels(check, crowded):
    adjuster = mf.LabelAdjuster("opportunity")
    check(mf.report(adjuster, crowded.y_pred, crowded.y, sensitive_features=crowded.group))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_on_other_rows(check, n_classes, scored, fit):
    scores, y, group = scored(n_classes, seed=1)
    check(
        mf.report(fit(mf.ScoreAdjuster(), *scored(n_classes)), scores, y, sensitive_features=group)
    )


@pytest.mark.parametrize("name", ["obesity", "bar", "adult_occupation"])
def test_real_tables(check, name, predictions):
    rows = predictions(name)
    check(mf.report(mf.LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group))
