"""A TA marks a made-up class by keyboard, from `grader review` to the exported gradebook."""

import csv
import subprocess
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from selenium.common import JavascriptException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support import GRADER, grader, make_assignment, results, write

from grader.report import html

MARKUP = "<img src=x onerror=alert(1)>"
# In the order of their structure. Only di and ed have the same one, and only ben's is wrong.
CLASS = {
    "cy": "def f(x):\n    for _ in range(7):\n        pass\n    return x\n",
    "ben": f"def f(x):\n    if x < 7:\n        return '</script>{MARKUP}'\n",
    "di": "def f(x):\n    return x\n",
    "ed": "def f(number):\n  return number\n",
    "ada": "def f(x):\n    while True:\n        return x\n",
}
GRADEBOOK = "Student,ID,SIS Login ID,Test (1)\nPoints Possible,,,5\n" + "".join(
    f"{name},{number},{name},\n" for number, name in enumerate(CLASS, 1)
)
NOTE = f"Name this number. {MARKUP}"


class Marker:
    """What a person does in the browser, and what they see there."""

    def __init__(self, browser):
        self.browser = browser

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        """Of all the matching elements. It is empty while the page is loading."""
        script = """if (document.readyState !== "complete") return "";
            return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText).join()"""
        try:
            return self.browser.execute_script(script, selector) or ""
        except JavascriptException:  # The page was left while the script ran.
            return ""

    def wait_until(self, condition):
        try:
            WebDriverWait(self.browser, 60, poll_frequency=0.03).until(lambda _: condition())
        finally:
            print(self.text("h1, #save-state"))  # pytest shows it after a failure.

    def sees(self, selector, words):
        self.wait_until(lambda: words in self.text(selector))

    def open_tab(self, address):
        self.browser.switch_to.new_window("tab")
        self.browser.get(address)

    def accessibility_faults(self):
        script = f"{AXE_SCRIPT}; return axe.run().then((found) => found.violations)"
        violations = self.browser.execute_script(script)
        return [(each["id"], node["html"]) for each in violations for node in each["nodes"]]


@contextmanager
def reviewing():
    """Yields the address that the server prints, and then kills the server."""
    command = [*GRADER, "review", "results", "--marker", "kim", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http://"))
        finally:
            server.kill()


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    rubric = 'rubric = [{name = "style", points = 4}]'
    return make_assignment(tmp_path_factory.mktemp("assignment"), rubric)


def test_a_class_is_marked_and_exported(browser, assignment):
    write("class", {f"{name}/answer.py": source for name, source in CLASS.items()})
    grader("grade", assignment, "class", "--out", "results", "--jobs", 1)
    kim = Marker(browser)
    with reviewing() as address:
        browser.get(address)
        assert kim.accessibility_faults() == []
        kim.press("m")
        write_a_note_and_mark(kim)
        reuse_the_note_in_one_tab_and_mark_in_another(kim)
        mark_a_group(kim)

    kim.press("2", Keys.ENTER)
    kim.sees("#save-state", "Not saved")
    assert kim.text("h1") == "ada"
    saved = tomllib.loads(Path("results/marks/kim.toml").read_text("utf-8"))["student"]
    assert saved.keys() == {"cy", "ben", "di", "ed"}

    with reviewing() as address:
        kim.open_tab(address)
        assert export(kim) == {"cy": "3.5", "ben": "1.5", "di": "5", "ed": "5", "ada": ""}
        browser.get(address.replace("index.html", f"feedback/{html.page_name('ben')}"))
        assert NOTE in kim.text("main")
    assert results("results")["ada"]["score"] is None


def write_a_note_and_mark(kim):
    kim.sees("h1", "cy")
    kim.press("jja")
    kim.sees("#note-editor:focus-within", "Save")
    kim.press(NOTE, Keys.TAB, "0.5", Keys.ENTER)
    kim.sees('[data-n="2"] + .note', NOTE)
    kim.press("3", Keys.ENTER)


def reuse_the_note_in_one_tab_and_mark_in_another(kim):
    kim.sees("h1", "ben")
    assert MARKUP in kim.text("#code")
    first_tab = kim.browser.current_window_handle
    kim.open_tab(kim.browser.current_url)
    kim.press("jjq")
    kim.sees('[data-n="2"] + .note', NOTE)
    assert kim.accessibility_faults() == []

    kim.browser.switch_to.window(first_tab)  # It doesn't know of the note.
    kim.press("2", Keys.ENTER)


def mark_a_group(kim):
    kim.wait_until(lambda: kim.text("h1") in ("di", "ed"))
    kim.press("gf")
    kim.sees("h1", "ada")


def export(kim):
    """Returns the downloaded gradebook's grades, by student."""
    write(".", {"gradebook.csv": GRADEBOOK})
    kim.find("#export select").send_keys("canvas")
    kim.find("#export [type=file]").send_keys(str(Path("gradebook.csv").resolve()))
    kim.find("#export button").send_keys(Keys.ENTER)
    kim.sees("#exported", "Some grades are left out")
    kim.press(Keys.ENTER)
    download = Path("downloads/canvas-gradebook.csv")
    kim.wait_until(lambda: download.exists() and download.stat().st_size)
    rows = list(csv.reader(download.read_text("utf-8-sig").splitlines()))
    return {row[0]: row[-1] for row in rows[2:]}
