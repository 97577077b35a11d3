"""`grader similar`, on made-up classes."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from random import Random

import pytest
from support import (
    ONE_CASE,
    ROOT,
    grader,
    grader_here,
    make_assignment,
    needs_linux,
    run,
    write,
    zipped,
)

from grader.common.errors import UsageError
from grader.intake.reading import read_class
from grader.loading import load as loading
from grader.similar import comparison, output

SETTINGS = 'file = "answer.py"\nfunction = "f"\n'
ORIGINAL = """\
def tally(words):
    counts = {}
    for word in words:
        key = word.lower().strip(".,")
        if len(key) > 2 and not key.isdigit():
            counts[key] = counts.get(key, 0) + 1
    return counts

def f(text):
    counts = tally(text.split())
    best = sorted(counts, key=lambda word: (-counts[word], word))
    while best and counts[best[-1]] < 2:
        best.pop()
    return [(word, counts[word] / len(text)) for word in best[:10]]
"""
DISGUISED = """\
def f(s):
  '''My own work.'''
  spare = 0
  d = go(s.split())
  top = sorted(d,
               key = lambda w: (-d[w], w))
  if False:
    print(top, 17)
  while (top and d[top[-1]] < 2): top.pop()
  return [(w, d[w]/len(s)) for w in top[:10]]

def never_called(n):
  return n * never_called(n - 1)

def go(ws):
  d = {}  # the counts
  for w in ws:
    k = w.lower().strip(',.')
    if len(k)>2 and not k.isdigit():
      d[k] = d.get(k,0)+1
  return d
"""
HOSTILE = "</mark><img src=x onerror=alert(1)>"


def own_work(seed):
    random = Random(seed)
    lines = [f"    x = x {random.choice('+-*/%')} {random.randrange(10**6)}\n" for _ in range(10)]
    return f"def f(x):\n{''.join(lines)}    return x\n"


def make_class(folder="class", others=6, **sources):
    sources |= {f"other{n}": own_work(f"{folder}{n}") for n in range(others)}
    write(folder, {f"{student}/answer.py": source for student, source in sources.items()})


def similar(*options, source="class", assignment="hw"):
    """Run the command in this process, and return what it said and what it found."""
    if not Path(assignment).exists():
        write(assignment, {"assignment.toml": SETTINGS + ONE_CASE})
    arguments = ["similar", assignment, source, "--out", "out", *options]
    exit_status, said = grader_here(arguments)
    assert exit_status == 0, said
    return said, json.loads(Path("out/similar.json").read_text())


def students(entries):
    return [entry["students"] for entry in entries]


def page():
    return Path("out/similar.html").read_text("utf-8")


def test_a_disguised_copy_is_found_and_shown_beside_its_original():
    make_class(ada=ORIGINAL, ben=DISGUISED)
    said, found = similar()
    assert students(found["pairs"]) == students(found["groups"]) == [["ada", "ben"]]
    assert found["groups"][0]["same_structure"] == [["ada", "ben"]]
    assert 0.7 < found["pairs"][0]["score"] < 1
    assert "Found 1 group among 8 submissions. Similarity is a reason to look, not proof." in said
    assert "Similarity is a reason to look, not proof." in page()
    assert (
        '<td data-line="6"><mark>            counts[key] = counts.get(key, 0) + 1</mark></td>'
        '<td data-line="20"><mark>      d[k] = d.get(k,0)+1</mark></td></tr>'
    ) in page()
    assert '<td></td><td data-line="3">  spare = 0</td>' in page()


def test_a_commonplace_function_is_shown_as_the_same_though_it_does_not_count():
    short = "def half(n):\n    return n / 2\n"
    others = {f"s{n}": own_work(n) + short for n in range(6)}
    make_class(others=0, ada=ORIGINAL + short, ben=DISGUISED + short, **others)
    similar()
    matching_functions = page().split('tabindex="0" hidden>')[0]
    assert matching_functions.count('class="same">    return n / 2</td>') == 2


def test_pairs_are_ranked_and_joined_into_groups():
    edited = ORIGINAL.replace("best.pop()", "del best[-1]")
    make_class(ada=ORIGINAL, ben=DISGUISED, cy=edited, di=own_work(0), ed=own_work(0))
    _, found = similar()
    scores = [pair["score"] for pair in found["pairs"]]
    assert len(scores) == 4
    assert scores == sorted(scores, reverse=True)
    groups = {tuple(group["students"]): group["same_structure"] for group in found["groups"]}
    assert groups == {("ada", "ben", "cy"): [["ada", "ben"]], ("di", "ed"): [["di", "ed"]]}


def test_a_large_group_stays_whole():
    make_class(others=70, **{f"copy{n:02}": ORIGINAL for n in range(60)})
    _, found = similar()
    assert students(found["groups"]) == [[f"copy{n:02}" for n in range(60)]]
    assert "54 more pairs" in page()


@pytest.mark.parametrize("given", ['starter = "given.py"\n', '[provides]\nlib = "given.py"\n'])
def test_the_teachers_code_does_not_count(given):
    write("hw", {"assignment.toml": SETTINGS + given + ONE_CASE, "given.py": ORIGINAL})
    make_class(ada=ORIGINAL, ben=ORIGINAL, cy=DISGUISED)
    assert similar()[1]["pairs"] == []


def test_what_most_of_the_class_shares_does_not_count():
    make_class(others=2, **{f"s{n}": ORIGINAL + own_work(n).replace("f(", "g(") for n in range(6)})
    assert similar()[1]["pairs"] == []


@pytest.mark.parametrize(
    ("right", "broken"), [("ws):", "ws)"), ("split())", "split()"), ("  return d", "\treturn d'")]
)
def test_a_copy_that_does_not_parse_is_still_found(right, broken):
    make_class(ada=ORIGINAL, ben=DISGUISED.replace(right, broken))
    assert students(similar()[1]["groups"]) == [["ada", "ben"]]


def test_work_that_cannot_be_compared_is_named_and_stops_nothing():
    long = "x = 1\n" * (comparison.MAX_STATEMENTS + 1)
    make_class(ada=ORIGINAL, ben=DISGUISED, empty="", pdf=b"%PDF-1.4\0", deep="(" * 9999, long=long)
    write("class", {"absent/notes.txt": "Sorry."})
    said, found = similar()
    assert students(found["groups"]) == [["ada", "ben"]]
    notes = {note["student"]: note["message"] for note in found["notes"]}
    assert notes.keys() == {"absent", "deep", "empty", "long", "pdf"}
    assert "first 5,000 statements" in notes["long"]
    assert "absent, deep, empty, long and pdf" in said


def test_an_earlier_year_is_compared_with_this_one_but_not_with_itself():
    make_class(ada=DISGUISED)
    make_class("2025", ada=ORIGINAL, old=own_work(0), older=own_work(0))
    _, found = similar("--earlier", "2025")
    assert students(found["pairs"]) == [["ada", "2025/ada"]]
    assert "earlier year</span>" in page()


def test_earlier_downloads_of_one_name_are_told_apart():
    make_class(ada=DISGUISED)
    download = zipped({"bo/answer.py": ORIGINAL, "cy/answer.py": own_work(0)})
    write(".", {"2024/all.zip": download, "2025/all.zip": download})
    _, found = similar("--earlier", "2024/all.zip", "--earlier", "2025/all.zip")
    assert students(found["groups"]) == [["ada", "2024/all.zip/bo", "2025/all.zip/bo"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--earlier", "class"], "overlaps this year's"),
        (["--earlier", "nowhere"], "nowhere"),
        (["--out", "class"], "a folder of its own"),
        (["--out", "mine"], "won't be overwritten"),
    ],
)
def test_bad_usage_is_refused(options, message):
    make_class()
    write("mine", {"similar.html": "My notes."})
    with pytest.raises(UsageError, match=message):
        similar(*options)


def test_a_notebook_is_shown_by_cell_and_a_further_module_by_name():
    helper, main = ORIGINAL.split("\n\n")
    cells = [("markdown", "# Mine"), ("code", f"%time x = 1\n{helper}"), ("code", main)]
    notebook = {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}
    make_class(ben=f"from counting import tally\n{main}")
    write("class", {"ada/answer.ipynb": json.dumps(notebook), "ben/counting.py": helper})
    assert students(similar()[1]["groups"]) == [["ada", "ben"]]
    assert re.search('<i>Cell 2</i>.*\n.*data-line="2"[^<]*>def tally', page())
    assert re.search('<i>Cell 3</i>.*\n.*data-line="1"[^<]*>def f', page())
    assert "</b> counting.py</th>" in page()


def test_magics_and_a_broken_cell_hide_no_copy():
    sources = ["%matplotlib inline\n!ls -l", "'''", f"%%time\n{ORIGINAL}"]
    notebook = {"cells": [{"cell_type": "code", "source": source} for source in sources]}
    make_class(ben=ORIGINAL, cy=ORIGINAL)
    write("class", {"ada/answer.ipynb": json.dumps(notebook)})
    scores = [pair["score"] for pair in similar()[1]["pairs"]]
    assert scores == [scores[0]] * 3


def test_the_cells_that_the_teachers_notebook_gives_out_dont_count():
    def notebook(answer):
        cells = [
            (ORIGINAL, {"grade_id": "given", "locked": True}),
            (answer, {"grade_id": "answer", "solution": True}),
            ("assert x == 1", {"grade_id": "q1", "grade": True, "points": 1}),
        ]
        saved = [
            {"cell_type": "code", "source": source, "metadata": {"nbgrader": role}}
            for source, role in cells
        ]
        return json.dumps({"cells": saved, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})

    settings = 'title = "T"\nfile = "hw.ipynb"\ntests = ["hw.ipynb"]\n'
    master = notebook("### BEGIN SOLUTION\nx = 1\n### END SOLUTION")
    write("course", {"assignment.toml": settings, "hw.ipynb": master})
    answers = {"ada": own_work(0), "ben": own_work(0), "cy": "x = 1"}
    write("class", {f"{name}/hw.ipynb": notebook(code) for name, code in answers.items()})
    assignment = loading.load(Path("course"))
    submissions = read_class(Path("class"), assignment).submissions
    (found,) = comparison.compare_class(assignment, submissions)
    assert [pair.ids for pair in found.pairs] == [("ada", "ben")]


def test_a_path_pattern_chooses_the_homework():
    for student in "ada", "ben":
        write(f"class/{student}", {"one/answer.py": ORIGINAL, "two/answer.py": own_work(student)})
    assert students(similar("--path", "one/*.py")[1]["pairs"]) == [["ada", "ben"]]
    assert similar("--path", "two/*.py")[1]["pairs"] == []


def test_a_full_page_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(output, "_PAGE_CODE_BYTES", 100)
    make_class(ada=ORIGINAL, ben=DISGUISED, di=own_work(0), ed=own_work(0))
    assert len(similar()[1]["groups"]) == 2
    assert "no room for 1 more pair" in page()
    assert "<bdi>di</bdi>, <bdi>ed</bdi>" in page()


def test_no_code_is_run_and_the_grades_and_feedback_stay_as_they_are(tmp_path):
    make_assignment("hw")
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\n{ORIGINAL}"
    make_class(others=0, ada=source, ben=source)
    similar()
    assert not Path("ran").exists()

    make_class(others=0, ada=ORIGINAL, ben=DISGUISED)
    grader("grade", "hw", "class", "--out", "out")
    graded = [*Path("out").glob("*/*.html"), Path("out/results.json"), Path("out/grades.csv")]
    before = [path.read_bytes() for path in graded]
    assert students(similar()[1]["pairs"]) == [["ada", "ben"]]
    assert [path.read_bytes() for path in graded] == before
    feedback = [path.read_text("utf-8").lower() for path in Path("out/feedback").iterdir()]
    assert ["similar" in words for words in feedback] == [False, False]


@needs_linux
@pytest.mark.slow
def test_the_benchmark_finds_its_planted_copies():
    said = run(sys.executable, ROOT / "benchmarks/similar.py", "--students", 80)
    assert "80 submissions, seed 0: 30 of 30 copies in the top 50" in said


@pytest.mark.slow
def test_a_pair_is_stepped_through_and_kept_alone_on_an_accessible_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import sync_playwright

    hostile = {"a&amp;b" * 20: DISGUISED.replace("the counts", HOSTILE)}
    make_class(ada=ORIGINAL, bystander=own_work(0), onlooker=own_work(0), **hostile)
    similar()
    quiet = "--disable-quic", "--disable-background-networking", "--disable-component-update"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        tab = browser.new_page(offline=True, viewport={"width": 360, "height": 700})
        tab.goto(Path("out/similar.html").resolve().as_uri())
        pair = tab.locator(".compared", has_text="a&amp;b")
        pair.locator("summary").click()
        pair.get_by_text("Match 1 of 2").wait_for()
        assert HOSTILE in pair.inner_text()
        tab.keyboard.press("n")
        assert pair.locator("output").inner_text() == "Match 2 of 2"
        assert "never_called" not in pair.inner_text()
        tab.keyboard.press("w")
        assert "never_called" in pair.inner_text()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        for scheme in "light", "dark":
            tab.emulate_media(color_scheme=scheme)
            assert Axe().run(tab).response["violations"] == []

        with tab.expect_download() as download:
            pair.get_by_text("Save this pair").click()
        saved = Path(download.value.path()).read_text("utf-8")
        tab.emulate_media(media="print")
        tab.evaluate("dispatchEvent(new Event('beforeprint'))")
        for kept in saved, tab.inner_text("body"):
            assert "def tally(words):" in kept
            assert "never_called" in kept
            assert "bystander" not in kept
        assert "<img" not in saved
