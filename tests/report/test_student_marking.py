"""Marking one student, in a real browser and against the real server."""

import shutil
import tomllib
from pathlib import Path
from threading import Thread

import pytest
from support import IDENTITY, grader, make_assignment, write
from werkzeug.serving import make_server

from grader.marking import app
from grader.marking.session import Session

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect

HOSTILE = "</pre></textarea><img src=x onerror=\"document.title='ran'\">"
CLASS = {
    "ada/answer.py": f"def f(x):\n    y = x  # {HOSTILE}\n    return y\n",
    "bob/answer.py": IDENTITY,
    "cyd/answer.py": "def f(other):\n    return other\n",
    "dee/answer.py": 'def f(x):\n    """if\n    # no"""\n    return \'a#b\' + 1  # or\n',
    "dee/old/draft.py": IDENTITY,
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    top = tmp_path_factory.mktemp("marking")
    late = 'late = {due = 2025-10-10T23:59:00, timezone = "Europe/Rome", per_day = 0.1}'
    assignment = make_assignment(top, f'rubric = [{{name = "style", points = 4}}]\n{late}')
    write(top / "class", CLASS)
    grader("grade", assignment, top / "class", "--out", top / "results", "--jobs", "1")
    return top


@pytest.fixture
def root(graded):
    """The address of a server for the marker `me`, on a copy of the results."""
    shutil.copytree(graded, ".", dirs_exist_ok=True)
    server = make_server(app.HOST, 0, None, threaded=True)
    server.app = app.create(Session(Path("results").resolve(), "me"), "token", server.port)
    Thread(target=server.serve_forever, args=[0.01]).start()
    yield f"http://{app.HOST}:{server.port}/token/"
    server.shutdown()


@pytest.fixture
def page(browser, root):
    page, errors = browser.new_page(base_url=root), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


def on_disk(student):
    return tomllib.loads(Path("results/marks/me.toml").read_text("utf-8"))["student"][student]


def points(student):
    return on_disk(student)["marks"]["style"]["points"]


def type_to_leave(page, keys):
    with page.expect_event("load"):
        page.keyboard.type(keys)


def test_two_keys_mark_a_student_and_one_mark_serves_a_group(page):
    page.goto("students/bob.html")
    type_to_leave(page, "g3\n")
    assert points("bob") == points("cyd") == 3
    second = page.inner_text("h1")
    type_to_leave(page, "f")
    third = page.inner_text("h1")
    type_to_leave(page, "1,5\n")
    assert {second, third} == {"ada", "dee"}
    assert (points(second), points(third)) == (4, 1.5)
    assert "index.html" in page.url


def test_a_note_is_reused_with_a_key_and_edited_for_everyone(page):
    page.goto("students/ada.html")
    page.keyboard.type(f"4jja{HOSTILE}")
    page.keyboard.press("Tab")
    page.keyboard.type("1\n")
    expect(page.locator("#L2 + .note")).to_contain_text(f"-1 {HOSTILE} me, 20")
    expect(page.locator("#total")).to_have_text("4 / 5")

    page.goto("students/bob.html")
    page.keyboard.type("jqqq")  # The same key takes it off again.
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.accept())
        page.keyboard.type(":2\nq")
    assert "already has this note, on line 1" in asked.value.message
    expect(page.locator("#reusable .tag")).to_have_text("✓ on line 1, line 2")
    expect(page.locator("#L2 + .note")).to_be_visible()
    page.keyboard.type("d")
    expect(page.locator(".note")).to_have_count(1)
    page.keyboard.type("ko")
    page.get_by_label("Take off").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#L1 + .note b")).to_have_text("-2")

    page.goto("feedback/ada.html")
    assert page.inner_text("#L2 + .note") == f"-2 {HOSTILE}"
    assert "3 / 5" in page.inner_text("#score")
    assert page.locator("img").count() == 0


def test_a_stale_page_overwrites_nothing_that_it_did_not_show(page):
    page.goto("students/ada.html")
    write("results", {"marks/me.toml": '[student."ada"]\nadd = 1\nreason = "First"\n'})
    page.fill("#comment-add", "2")
    page.keyboard.press("Enter")
    expect(page.locator("#save-state")).to_contain_text("Not saved")
    assert (on_disk("ada")["add"], on_disk("ada")["reason"]) == (1, "First")


def test_the_cursor_starts_at_the_code_and_finds_quoted_lines(page):
    page.goto("students/ada.html")
    page.evaluate(
        """([texts, message]) => {
            texts.forEach((text, position) => { places[position].textContent = text; });
            highlight(places);
            one("#cases").insertAdjacentHTML("beforeend", `<pre class=message>${message}</pre>`);
        }""",
        [['"""About"""  # it', "", "f(2)"], "output, line 1: expected 2\n  riga 3: f(2)   # 2"],
    )
    for keys, line in [("j", "L3"), ("k", "L1"), ("l", "L3"), ("l", "L3"), (":2\n", "L2")]:
        page.keyboard.type(keys)
        assert page.get_attribute(".cursor", "id") == line


def test_a_failed_save_is_loud_keeps_the_text_and_stops_the_walk(page):
    page.goto("students/ada.html")
    page.keyboard.type("9\n")
    expect(page.locator("#save-state")).to_contain_text("Not saved")
    expect(page.locator("#points-1")).to_be_focused()
    page.click("#L1")
    page.keyboard.type("aA later change that is saved\n")
    expect(page.locator(".note")).to_be_visible()
    expect(page.locator("#save-state")).to_contain_text("Not saved")
    page.locator("#points-1").press("Escape")
    expect(page.locator("#save-state")).to_be_empty()

    page.route("**/change", lambda route: route.abort())
    page.keyboard.type("mWell done\n")
    expect(page.locator("#save-state")).to_contain_text("doesn't answer")
    expect(page.locator("#comment")).to_have_value("Well done")
    page.unroute("**/change")
    page.keyboard.press("Escape")
    type_to_leave(page, "n")
    assert on_disk("ada")["reason"] == "Well done"
    type_to_leave(page, "p")
    assert page.input_value("#comment") == "Well done"


def test_moving_on_waits_for_a_slow_save(page):
    page.goto("students/ada.html")
    waiting = []
    page.route("**/change", lambda route: waiting.append(route))
    page.keyboard.type("2n3")  # The 3 is too early for the next student, and is not for this one.
    expect(page.locator("#save-state")).to_have_text("Saving…")
    assert page.inner_text("h1") == "ada"
    with page.expect_event("load"):
        waiting[0].continue_()
    assert (page.inner_text("h1"), points("ada")) == ("bob", 2)


def test_a_disagreement_is_settled_and_the_page_is_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    write("results", {"marks/zoe.toml": '[student."dee"]\nmarks = { style = 1 }\n'})
    page.goto("students/dee.html")
    assert page.locator("#source .literal").all_inner_texts() == [
        '"""if',
        '    # no"""',
        "'a#b'",
        "1",
    ]
    assert page.locator("#source .comment").all_inner_texts() == ["# or"]
    page.keyboard.type("3laMixed types\n")
    expect(page.locator("#L4 + .note")).to_be_visible()
    expect(page.locator("#concerns")).to_contain_text("held")
    page.keyboard.type("a")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert Axe().run(page).response["violations"] == []

    page.get_by_role("button", name="Settle on 1").click()
    expect(page.locator("#total")).to_have_text("1 / 5")
    type_to_leave(page, "H")
    assert "dee" not in page.inner_text("main") + page.url


def test_another_file_is_chosen_and_graded(page):
    page.goto("students/dee.html")
    page.get_by_text("Grade another file").click()
    page.get_by_label("The files to grade").fill("old/draft.py")
    type_to_leave(page, "\n")
    assert "old/draft.py" in page.inner_text("header")
    assert page.inner_text("#total") == "1 / 5 so far"


def test_marks_for_an_earlier_version_are_left_to_stand(page):
    mark = 'marks = { style = { points = 2, work = "0123456789" } }'
    write("results", {"marks/zoe.toml": f'[student."ada"]\n{mark}\n'})
    page.goto("students/ada.html")
    assert page.inner_text("#total") == "3 / 5 held"
    page.get_by_role("button", name="Let it stand").click()
    expect(page.locator("#total")).to_have_text("3 / 5")


def test_an_extension_that_is_taken_back_stays_away(page):
    page.goto("students/ada.html")
    page.keyboard.press("D")
    expect(page.locator("#due")).to_be_focused()
    page.fill("#due", "2025-10-17T23:59")
    page.click("#due-save")
    expect(page.locator("#decisions")).to_contain_text("by an extension")
    page.get_by_role("button", name="Take it back").click()
    expect(page.locator("#due")).to_have_value("2025-10-10T23:59")
    type_to_leave(page, "2n")
    assert "due" not in on_disk("ada")
