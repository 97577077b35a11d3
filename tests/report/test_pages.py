"""The HTML report, in a real browser."""

import os
import shutil
from decimal import Decimal

import pytest
from PIL import Image
from support import grader, make_assignment, png, write

from grader.assignment import loading
from grader.common.results import CaseResult, SubmissionResult, Verdict
from grader.engine.config import GradingConfig
from grader.report import html
from grader.report.overview import Overview
from grader.sandbox import Isolation

HOSTILE = "<img src=x onerror=document.title=1>"
COPY = "import images\ndef f(a, b, word):\n    images.save(images.load(a), b)\n"
QUIET = "--disable-quic", "--disable-background-networking", "--disable-component-update"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    cases = "".join(
        f'[[case]]\nname = "{word}-case"\nhidden = {hidden}\n'
        f'args = [{{ input = "{word}.png" }}, {{ output = "o.png" }}, "{word}-word"]\n'
        for word, hidden in (("open", "false"), ("secret", "true"))
    )
    files = {f"{n}.png": png(Image.new("RGB", (9, 9), c)) for n, c in (("open", 1), ("secret", 2))}
    make_assignment(folder / "a", '[provides]\nimages = "images"', COPY, cases, files)
    students = {
        "Émile.py": COPY,
        "painter.py": COPY.replace("images.load(a)", "print(word) or [[(9, 9, 9)] * 9] * 9"),
        f"{HOSTILE}.py": f"def f(a, b, word):\n    print('{HOSTILE}')\n    raise OSError(word)",
    }
    grader("grade", folder / "a", write(folder / "class", students), "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("requestfailed", lambda request: problems.append(request.url))
    yield page
    page.close()
    assert problems == []


def column(page, number):
    return page.locator(f"#students tbody td:nth-child({number})").all_inner_texts()


def test_the_class_can_be_sorted_and_searched(page, report):
    page.goto((report / "index.html").as_uri())
    page.get_by_role("button", name="Score").click()
    assert [score.strip() for score in column(page, 2)] == ["0", "0", "2"]
    page.get_by_role("button", name="Score").click()
    assert column(page, 1)[0] == "Émile"
    for words, found in ("emile", "Émile"), ("crashed", HOSTILE):
        page.get_by_label("Search").fill(words)
        assert column(page, 1) == [found]
    assert "OSError" in page.inner_text("#causes")
    assert "33%" in page.inner_text("#cases")


def test_a_students_words_stay_text_and_the_failing_line_is_marked(page, report):
    page.goto((report / "index.html").as_uri())
    page.locator("#students").get_by_text(HOSTILE).click()
    assert page.inner_text("h1") == HOSTILE
    assert page.locator("img").count() == 0
    assert page.inner_text("mark").strip() == "raise OSError(word)"
    assert "secret-word" in page.content()


def test_feedback_stands_alone_and_zooms(page, report, tmp_path):
    shutil.copy(report / "feedback/painter.html", tmp_path)
    page.goto((tmp_path / "painter.html").as_uri())
    (picture,) = page.locator("img").all()
    fitted = picture.bounding_box()["width"]
    page.get_by_label("4\N{MULTIPLICATION SIGN}").check()
    assert picture.bounding_box()["width"] > 3 * fitted > 600


def test_feedback_shows_nothing_of_hidden_cases_or_of_anyone_else(report):
    pages = [path.read_text("utf-8") for path in (report / "feedback").iterdir()]
    assert len(pages) == 3
    assert not any("secret" in text for text in pages)
    assert sum("painter" in text for text in pages) == 1
    assert all("on hidden cases" in text for text in pages)


@pytest.mark.parametrize("name", ["index.html", "students/painter.html"])
def test_a_page_fits_a_phone_in_light_and_dark(page, report, name):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((report / name).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_large_class_is_shown_a_part_at_a_time(page, report, tmp_path):
    overview = Overview(Decimal(2))
    for number in range(2000):
        case = CaseResult("open-case", Verdict.WRONG, Decimal(number % 3), Decimal(2), False, 0, "")
        overview.add(SubmissionResult(f"s{number}", (case,)))
    config = GradingConfig(loading.load(report.parent / "a"), Isolation.detect())
    (tmp_path / "index.html").write_bytes(html.class_page(config, overview))
    page.goto((tmp_path / "index.html").as_uri())
    assert page.inner_text("#shown") == "100 of 2000 shown"
    page.get_by_label("Search").fill("s1999")
    assert column(page, 1) == ["s1999"]
