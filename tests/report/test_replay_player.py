"""The replay's player in a real browser."""

import pytest
from support import Bench

from grader.report import html

SOURCE = """\
def total(numbers):
    found = 0
    for n in numbers:
        tag = "</script><img src=x>"
        print(tag, n)
        found = n
    return found
"""


@pytest.mark.slow
def test_a_student_steps_through_a_case(tmp_path, browser, page):
    bench = Bench(tmp_path, False).given_code("total([3, 4])", "total = sum")
    file = tmp_path / "feedback.html"
    file.write_bytes(html.feedback_page(bench.assignment, bench.grade(SOURCE), bytes))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(file.as_uri())
    player = page.locator(".replay")
    current, output = player.locator(".current"), player.locator("[data-part=output] pre")
    opened_at = current.inner_text()

    player.locator("input").press("End")
    assert current.inner_text().strip() == "return found"
    assert output.text_content() == "</script><img src=x> 3\n</script><img src=x> 4\n"
    player.locator('[data-line="6"]').click()
    assert player.locator(".changed").inner_text().split() == ["found", "3"]
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    assert player.locator(".changed td").inner_text() == "'</script><img src=x>'"
    assert output.text_content() == ""
    player.get_by_role("button", name="Reset").click()
    assert current.inner_text() == opened_at
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "script-src 'sha256-" in file.read_text("utf-8")

    without_scripts = browser.new_page(java_script_enabled=False, offline=True)
    without_scripts.goto(file.as_uri())
    assert without_scripts.locator(".replay").is_hidden()
    without_scripts.close()
