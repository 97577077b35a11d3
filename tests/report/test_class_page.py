"""The class page in a real browser, as a static report and with a stand-in for the server."""

from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from made_up import case, crashed, overview_of, student, wrong
from msgspec.structs import replace

from grader.model.results import Adjustment, Mark, Note, RubricScore
from grader.report import class_page
from grader.report.marking_view import MarkingView
from grader.review.symptoms import difference_words

pytestmark = pytest.mark.slow

HOSTILE = '</script><img src=x onerror="document.title=1">\\'
PHONE = {"width": 360, "height": 700}
ROOT = "http://marking.test/token/"  # Playwright answers every request, and is offline.
NO_NUMPY = crashed("ModuleNotFoundError", "No module named 'numpy'", missing="numpy.linalg")
NO_PNG = crashed("NameError", "name 'png' is not defined", missing="png")


def style(*marks):
    given = tuple(Mark(Decimal(points), marker) for marker, points in marks)
    agreed = given[0].points if len({mark.points for mark in given}) == 1 else None
    return (RubricScore("style & names", Decimal(4), agreed, given),)


CLASS = [
    student("Émile", case(), rubric=style(("ann", 4)), assigned_to="ann"),
    student(HOSTILE, NO_PNG, rubric=style(), assigned_to="ann", marker_notes=(Note(HOSTILE),)),
    student("cy", NO_PNG, rubric=style(), assigned_to="bob"),
    student("di", NO_NUMPY, rubric=style(), assigned_to="bob", adjustments=(Adjustment("Zebra"),)),
    student(
        "ed", wrong(), rubric=style(("ann", 1), ("bob", 2)), holds=("differ",), assigned_to="bob"
    ),
    student(
        "flo",
        wrong(),
        rubric=style(("bob", 2)),
        holds=("changed",),
        changed_since_marked=True,
        assigned_to="bob",
    ),
]
MARKING = MarkingView(
    "ann",
    "/token/",
    order=["flo", "Émile", "cy", HOSTILE, "di", "ed"],
    groups=dict.fromkeys(["cy", HOSTILE], ("cy", HOSTILE)),
    formats=["moodle", "canvas", "junit"],
)


def serve(page, results, marking=None, reply=None):
    """Open the class page. Returns the list to which each POST is added."""
    posted = []

    def answer(route):
        if route.request.method == "POST":
            posted.append(route.request)
            route.fulfill(json=reply or {})
        elif urlsplit(route.request.url).path.endswith("index.html"):
            body = class_page.class_page("Made up", overview_of(results), marking)
            route.fulfill(body=body, content_type="text/html")
        else:
            route.fulfill(body="<title>Another page</title>", content_type="text/html")

    page.route("**/*", answer)
    page.goto(f"{ROOT}index.html")
    return posted


def listed(page):
    return page.locator("#students tbody a").all_inner_texts()


def test_only_those_who_need_a_look_are_listed_in_an_unmarked_class():
    rows = overview_of(CLASS).needs_a_look
    assert [row.id for row in rows] == ["ed", "flo", "di"]
    assert rows[2].concerns[0].words == "imports numpy, which can't be found here"


def test_statistics_are_of_the_cases_until_the_class_is_marked():
    during, after = overview_of(CLASS), overview_of(CLASS[:1])
    assert (during.scores, during.out_of, during.spread[0]) == ([1, 0, 0, 0, 0, 0], 1, 5)
    assert (after.scores, after.out_of) == ([5], 5)


@pytest.mark.parametrize("start", ["", "0, " * 60])
def test_a_long_remark_keeps_both_values(start):
    failure = wrong(answer=f"[{start}222{', 9' * 60}]", expected=f"[{start}111{', 9' * 60}]")
    words = difference_words(replace(failure, message="long " * 40))
    expected, got = words.split(", got ")
    assert "111" in expected
    assert "222" in got
    assert len(words) <= 90


def test_filters_search_and_counts_agree_with_the_list(page):
    serve(page, CLASS, MARKING)
    for summary in page.locator(".symptom summary").all():
        summary.click()
    links = page.locator("a.filter").all()
    assert len(links) > 8
    for link in links:
        count = next(int(word) for word in link.inner_text().split() if word.isdigit())
        link.click()
        assert len(listed(page)) == count
    for key, students in {
        "mine": ["Émile", HOSTILE],
        "unmarked": [HOSTILE, "cy", "di"],
        "disputed": ["ed"],
        "changed": ["flo"],
        "": [result.id for result in CLASS],
    }.items():
        page.get_by_label("Filter").select_option(key)
        assert listed(page) == students
    page.get_by_label("Order by structure").check()
    assert listed(page) == list(MARKING.order)
    assert page.locator("tr.alike a").all_inner_texts() == ["cy", HOSTILE]
    page.get_by_label("Search").fill("zebra")
    assert (listed(page), page.inner_text("td q")) == (["di"], "Zebra")
    page.get_by_label("Search").fill("emile")
    assert (listed(page), page.inner_text("#shown")) == (["Émile"], "1 of 6")
    assert page.locator("img").count() == 0


def test_back_returns_to_the_row_the_focus_and_the_open_group(page):
    serve(page, [student(f"s{n}", wrong(answer=str(n % 30))) for n in range(300)])
    assert page.inner_text("#shown") == "300 of 300, the first 100 shown"
    assert page.locator("form").count() == 0
    page.locator(".symptom summary").first.click()
    page.locator("#more").click()
    with page.expect_event("load"):
        page.get_by_role("link", name="s160", exact=True).last.press("Enter")
    page.go_back()
    assert page.inner_text("#students :focus") == "s160"
    assert 0 < page.locator(":focus").bounding_box()["y"] < page.viewport_size["height"]
    page.locator(".symptom[open] a.filter").press("Enter")
    page.keyboard.press("ArrowDown")
    assert (page.inner_text(":focus"), len(listed(page))) == ("s30", 10)
    page.keyboard.press("/")
    assert page.locator("#search:focus").count() == 1


def test_progress_is_shown_for_each_marker(page):
    serve(page, CLASS, MARKING)
    shown = page.inner_text("#progress")
    assert all(
        words in shown for words in ("3 of 6", "ann: 1 of 2 · bob: 2 of 4", "1 left for you")
    )
    with page.expect_event("load"):
        page.keyboard.press("m")
    assert page.url == f"{ROOT}next?item=style%20%26%20names"


def test_an_alerts_answer_is_sent_shown_and_loses_no_other_draft(page):
    results = list(CLASS)
    (alert,) = overview_of(results).alerts
    posted = serve(page, results, MARKING)
    page.locator(".symptom summary").first.click()
    page.locator(".symptom[open] textarea").fill("half a thought")
    page.locator("#alerts summary").click()
    page.locator("#alerts [name=add]").fill("0.5")
    page.locator("#alerts textarea").fill(f"</textarea>{HOSTILE}")
    saved = Adjustment(f"</textarea>{HOSTILE}", Decimal("0.5"), symptom=alert.id, by=MARKING.marker)
    results[2] = replace(results[2], adjustments=(saved,))
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert posted[0].post_data_json == {
        "type": "comment",
        "symptom": alert.id,
        "students": [HOSTILE, "cy"],
        "comment": saved.comment,
        "add": "0.5",
        "seen": {"comment": "", "add": 0},
        "versions": {},
    }
    assert page.inner_text(":focus") == "Comment or adjust answered"
    assert page.input_value("#alerts textarea") == saved.comment
    other = posted[1].post_data_json
    assert (other["comment"], other["seen"]) == ("half a thought", {"comment": ""})
    assert "add" not in other
    assert (page.inner_text("#save-state"), page.locator("img").count()) == ("Saved", 0)


def test_an_export_links_its_files_and_says_what_it_left_out(page):
    reply = {"files": ["junit.xml"], "messages": [HOSTILE], "complete": False}
    serve(page, CLASS, MARKING, reply)
    page.get_by_label("Format").select_option("junit")
    assert page.is_hidden("[name=sheet]")
    page.get_by_role("button", name="Export").click()
    assert page.get_attribute("#exported a", "href") == "exports/junit.xml"
    assert page.inner_text("#exported pre") == HOSTILE
    assert page.inner_text(".incomplete") == "Some grades are left out."


def test_the_live_page_is_accessible_and_fits_a_phone(page):
    from axe_playwright_python.sync_playwright import Axe

    page.set_viewport_size(PHONE)
    serve(page, CLASS, MARKING)
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert Axe().run(page).response["violations"] == []
    page.emulate_media(color_scheme="dark")
    assert Axe().run(page, options={"runOnly": ["color-contrast"]}).response["violations"] == []
