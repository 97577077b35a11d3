"""Markers' files: what they mean, how they merge, and how the marking session writes them."""

import json
import os
import re
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from support import make_assignment, write

from grader import api
from grader.api.marking import MarkingSession
from grader.common.errors import UsageError
from grader.marking import changes, saving
from grader.marking.session import Session
from grader.model.results import ExerciseResult, Note, SubmissionResult
from grader.report import moodle_feedback
from grader.review import anchors, decision_files, edits
from grader.review.overrides import CHANGED, release_code
from grader.review.tables import NoteEntry
from grader.review.work_hash import marked_version

SETTINGS = """
[[rubric]]
name = "style"
points = 4
[late]
due = 2025-10-10T12:00:00Z
per_day = 0.5
"""
CODE = "def f(x):\n    y = x\n    return y\n"
RESUBMITTED = {"ada/answer.py": f"import math\n\n{CODE}"}
ADA = {"ada": ""}


def grade():
    return api.grade("hw", "class", "out", jobs=1, require_isolation=False)


def by_hand(marker, written):
    write("out/marks", {f"{marker}.toml": written})


def ada():
    return MarkingSession(Path("out"), "reader").results["ada"]


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        make_assignment("hw", SETTINGS)
        write("class", {"ada/answer.py": CODE, "bob/answer.py": "f = str\n"})
        grade()
    return folder


@pytest.fixture
def kim(graded_once):
    shutil.copytree(graded_once, ".", dirs_exist_ok=True)
    return MarkingSession(Path("out"), "kim")


@pytest.fixture
def lee(kim):
    return MarkingSession(Path("out"), "lee")


def test_there_is_no_score_until_the_rubric_is_marked(kim):
    assert (ada().score, ada().max_score, ada().unmarked, ada().holds) == (None, 5, ["style"], ())
    assert kim.mark(ADA, "style", Decimal("2.5")) == ["ada"]
    (mark,) = ada().rubric[0].marks
    assert (ada().score, mark.by, bool(mark.when)) == (3.5, "kim", True)
    with pytest.raises(UsageError, match="has changed"):
        api.read_results("out")
    (move,) = grade().moves
    assert str(move) == "ada: no score -> 3.5, the mark for style went from unmarked to 2.5"
    kim.mark(ADA, "style", None)
    assert ada().score is None


def test_either_marker_can_settle_a_disagreement(kim, lee):
    kim.mark(ADA, "style", Decimal(3))
    by_hand("max", "[student.ada]\nmarks = { style = 2 }")
    assert (ada().score, ada().disputed, ada().release_codes) == (None, ["style"], ("",))
    code = re.search(r"kim has 3 \(code (\w+)", ada().holds[0])[1]
    by_hand("max", f'[student.ada]\nmarks = {{ style = 2 }}\noverrules = ["{code}"]')
    assert ada().score == 3
    kim.mark(ADA, "style", Decimal(4))
    assert ada().score is None
    lee.refresh()
    lee.mark(ADA, "style", Decimal(1), settle=True)
    assert ada().score == 2


@pytest.mark.parametrize(
    ("first", "second", "score"),
    [
        ('add = 1\nreason = "A"', 'add = -0.5\nreason = "B"', 3.5),
        ('add = 1\nreason = "A"', 'add = 1\nreason = "A"', 4),
        ("add = 9", "", 5),
        ('score = 1\nreason = "A"', "marks = { style = 1 }\nadd = 1", 1),
        ('score = 1\nreason = "A"', 'score = 2\nreason = "B"', None),
        ("due = 2025-10-11", "due = 2025-10-12", None),
        ("handed_in = 2025-10-11T09:00:00", "", 1.5),
        ("handed_in = 2025-10-11T09:00:00", "due = 2025-10-12", 3),
        ('notes = [{ line = 2, text = "A", deduct = 1 }]',) * 2 + (2,),
        ('notes = [{ text = "A", deduct = 9 }]', "", 0),
        ('notes = [{ use = "nowhere" }]', "", None),
        ("marks = { stlye = 2 }", "", None),
    ],
)
def test_two_markers_entries_are_merged(kim, first, second, score):
    write("out", {"overrides.toml": "[student.ada]\nmarks = { style = 2 }"})
    by_hand("one", f"[student.ada]\n{first}")
    by_hand("two", f"[student.ada]\n{second}")
    assert ada().score == score
    assert bool(ada().holds) == (score is None)


def test_points_that_differ_from_another_markers_are_held_until_saved_again(kim, lee):
    kim.decide("ada", score=Decimal(1), reason="A")
    kim.mark({"bob": ""}, "style", Decimal(1))
    kim.comment_on_symptom("lab", "A", Decimal(1), ["bob"])
    lee.refresh()
    for scores in [None, None], [2, 3]:
        lee.decide("ada", score=Decimal(2), reason="B")
        lee.comment_on_symptom("lab", "B", Decimal(2), ["bob"])
        assert [result.score for result in lee.results.values()] == scores


def test_a_mark_above_the_maximum_is_held(kim):
    by_hand("one", "[student.ada]\nmarks = { style = 40 }")
    assert ada().holds == ("marks/one.toml gives 40 for style, which is out of 4",)
    with pytest.raises(UsageError, match="from 0 to 4"):
        kim.mark(ADA, "style", Decimal(40))


def test_a_reusable_note_changes_for_everyone_across_markers(kim, lee):
    kim.mark({"ada": "", "bob": ""}, "style", Decimal(4))
    kim.add_note("ada", text="Name it.", deduct=Decimal(1), line=2, reusable=True)
    lee.refresh()
    (name,) = lee.decisions.reusable_notes
    lee.add_note("bob", use=name, line=1)
    kims_file = Path("out/marks/kim.toml").read_bytes()
    assert lee.edit_reusable(name, "Name it well.", Decimal(2)) == ["ada", "bob"]
    assert [result.score for result in lee.results.values()] == [3, 2]
    assert Path("out/marks/kim.toml").read_bytes() == kims_file
    kim.refresh()
    kim.edit_reusable(name, "Name it better.", Decimal(0))
    assert [(note.text, note.by) for note in ada().marker_notes] == [("Name it better.", "kim")]
    lee.refresh()
    lee.remove_reusable(name)
    assert (ada().marker_notes, ada().score) == ((), 5)


def test_a_symptom_a_list_and_a_share(kim, lee):
    kim.mark({"ada": "", "bob": ""}, "style", Decimal(1))
    symptom = kim.results["bob"].symptoms[0].id
    assert kim.comment_on_symptom(symptom, "Close.", Decimal(1)) == ["bob"]
    by_hand("max", f'[symptom."{symptom}"]\ncomment = "Nearly."\nadd = 1')
    kim.comment_on_symptom("lab", "Sorry.", Decimal("0.5"), ["ada"])
    kim.share({"kim": ["ada"], "lee m": ["bob"]})
    assert kim.results["bob"].comments == ["Close.", "Nearly."]
    assert [result.assigned_to for result in kim.results.values()] == ["kim", "lee m"]
    assert grade().scores == {"ada": 2.5, "bob": 2}
    kim.comment_on_symptom("lab", "", Decimal(0), ["ada"])
    kim.share({})
    assert (ada().score, ada().assigned_to) == (2, "")


@pytest.mark.parametrize("way", ["page", "hand", "hand, with a regrade"])
def test_changed_work_is_held_and_its_note_moves(kim, way):
    if way == "page":
        kim.mark(ADA, "style", Decimal(3))
        kim.add_note("ada", text="Why?", line=2)
    else:
        by_hand("kim", '[student.ada]\nmarks.style = 3\nnotes = [{ line = 2, text = "Why?" }]')
    if "regrade" in way:
        grade()
    write("class", RESUBMITTED)
    grade()
    assert grade().held == ["ada"]
    seen_before = kim.results["ada"].version
    kim.release("ada", [release_code("ada", seen_before, CHANGED)])
    assert kim.results["ada"].changed_since_marked
    assert [note.line for note in kim.results["ada"].marker_notes] == [4]
    kim.release("ada", kim.results["ada"].release_codes)
    assert grade().scores["ada"] == 4


def test_a_mark_from_an_old_page_is_held_and_a_new_one_replaces_it(kim, lee):
    seen = kim.results["ada"].version
    write("class", RESUBMITTED)
    grade()
    kim.mark({"ada": seen}, "style", Decimal(3))
    assert (ada().score, ada().changed_since_marked) == (None, True)
    lee.refresh()
    lee.mark(ADA, "style", Decimal(1))
    assert ada().score == 2


def test_the_results_folder_alone_is_enough_to_mark_and_publish(kim):
    kim.mark(ADA, "style", Decimal(3))
    assert kim.publish()
    published = json.loads(Path("out/results.json").read_bytes())
    grade()
    assert json.loads(Path("out/results.json").read_bytes()) == published
    assert kim.grade_arguments[:2] == [str(Path(name).resolve()) for name in ("hw", "class")]
    shutil.rmtree("hw")
    shutil.rmtree("class")
    alone = MarkingSession(Path("out"), "lee")
    alone.decide("bob", score=Decimal(0), reason="Copied.")
    assert not alone.is_published
    assert alone.publish()
    assert [result.score for result in api.read_results("out")] == [4, 0]
    alone.decide("ada", file="other.py")
    assert not alone.publish()


@pytest.mark.parametrize(
    "written",
    [
        "# one\n[student.ada]  # two\nreason = 'Hi'  # three\n\n# four\n[student.'bob']\nadd = 1",
        "# one\r\n[student.ada]\r\nreason = 'Hi'\r\n# two\r\n",
        "student.ada.reason = 'Hi'  # one\n",
        "student = { ada = { reason = 'Hi' } }  # one\n",
        "[student]\nada = { reason = 'Hi' }  # one\n",
        "[student.ada]\nreason = 'Hi'\n[student.ada.marks]\nstyle = 1  # one\n",
        "[student.ada]\nreason = 'Hi'\nmarks.style = 1  # one\n",
        "[student.ada]\nreason = 'Hi'\n[[student.ada.notes]]  # one\ntext = 'Old'\n",
        "[student.ada]\nreason = 'Hi'\n[student.bob]\n# one\n[student.ada.marks]\nstyle = 1\n",
        "[student.ada]\nreason = 'Hi'\n[note.x]\ntext = '''\n[student.bob]\n# one'''\n",
    ],
)
def test_the_writer_keeps_what_a_person_wrote(kim, written):
    path = Path("out/marks/kim.toml")
    path.parent.mkdir()
    path.write_bytes(written.encode())
    kim.mark({"ada": "", "bob": ""}, "style", Decimal(3))
    kim.add_note("ada", text='A "b"\\\n[student.bob]\n# é', line=1)
    kim.add_note("ada", text="Gone.", line=2)
    kim.remove_note("ada", ada().marker_notes[-1].id)
    kim.decide("ada", due="2025-10-12T10:00")
    assert (ada().score, ada().comments) == (4, ["Hi"])
    assert ada().marker_notes[-1].text == 'A "b"\\\n[student.bob]\n# é'
    assert kim.results["bob"].rubric[0].points == 3
    assert tomllib.loads(path.read_text("utf-8"))["student"]["ada"]["reason"] == "Hi"
    kim.mark(ADA, "style", Decimal(2))
    for comment in re.findall(r"# \w+", written):
        assert comment in path.read_text("utf-8")


def test_removing_a_decision_keeps_the_comments_in_its_table(kim):
    by_hand("kim", "[student.ada]\n# Ask Lee.\nreason = 'Hi'\n")
    kim.decide("ada", reason="")
    assert ada().comments == []
    assert "# Ask Lee." in Path("out/marks/kim.toml").read_text()


def test_writers_at_once_lose_nothing(kim):
    def save(number):
        change = edits.replace_note("", NoteEntry(f"Note {number}"))
        decision_files.edit(Path("out"), "kim", {("student", "ada"): change})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(8)))
    assert len(ada().marker_notes) == 8


@pytest.mark.parametrize(
    "keys",
    [{"add": Decimal("NaN")}, {"score": Decimal(1)}, {"due": "soon"}, {"add": Decimal("1e99")}],
)
def test_a_bad_change_writes_nothing(kim, keys):
    with pytest.raises(UsageError):
        kim.decide("ada", **keys)
    assert not Path("out/marks/kim.toml").exists()


def test_a_git_conflict_is_named_and_the_file_is_left_alone(kim):
    written = "[student.ada]\n<<<<<<< HEAD\nadd = 1\n=======\nadd = 2\n>>>>>>> theirs\n"
    by_hand("kim", written)
    for action in grade, lambda: kim.mark(ADA, "style", Decimal(1)):
        with pytest.raises(UsageError, match=r"kim\.toml has a git merge conflict at line 2"):
            action()
    assert Path("out/marks/kim.toml").read_text() == written


def notebook(*sources, outputs=()):
    cells = [{"cell_type": "markdown", "source": each, "outputs": outputs} for each in sources]
    exercise = ExerciseResult(file="a.ipynb", notebook=json.dumps({"cells": cells}))
    return SubmissionResult("ada", (), exercises=(exercise,))


def test_written_answers_are_part_of_the_version_and_outputs_are_not():
    first = marked_version(notebook("It rises."), "", "")
    assert marked_version(notebook("It falls."), "", "") != first
    assert marked_version(notebook("It rises.\n", "", outputs=["1"]), "", "") == first


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        (["new", "a\n\n  b\nc"], (2, 3)),
        (["a\nchanged\nc"], (1, 2)),
        (["b\nz", "a\nb\nc"], (2, 2)),
        (["a\nc"], (0, 0)),
        (["b\nx", "y\nb"], (0, 0)),
    ],
)
def test_a_note_follows_its_line_or_loses_its_place(cells, place):
    entry = NoteEntry("Why?", cell=1, line=2)
    anchor = anchors.anchor(entry, notebook("a\nb\nc"))
    note = anchors.place(Note("Why?"), entry, notebook(*cells), anchor)
    assert (note.cell, note.line, note.lost) == (*place, place == (0, 0))


def test_a_notebooks_written_answer_is_watched_and_its_outputs_are_kept():
    def hand_in(*written):
        cells = [{"cell_type": "markdown", "source": each, "metadata": {}} for each in written]
        outputs = [{"output_type": "stream", "name": "stdout", "text": "Saved output"}]
        cells.append({"cell_type": "code", "source": CODE, "metadata": {}, "outputs": outputs})
        write("class", {"ada/answer.ipynb": json.dumps({"nbformat": 4, "cells": cells})})
        return grade()

    make_assignment("hw", SETTINGS)
    write("class", {"bob/answer.py": CODE})
    hand_in("It rises.")
    session = MarkingSession(Path("out"), "kim")
    session.mark(ADA, "style", Decimal(4))
    session.add_note("ada", text="Why?", cell=2, line=2)
    assert "Saved output" in session.whole("ada").exercises[0].notebook
    assert hand_in("It rises.").scores["ada"] == 5
    assert hand_in("It falls.", "Because.").held == ["ada"]
    assert [(note.cell, note.line) for note in ada().marker_notes] == [(3, 2)]


def test_hand_written_marks_stay_with_the_work_that_they_were_for(kim):
    by_hand("lee", "[student.ada]\nmarks = { style = 4 }")
    os.utime("out/marks/lee.toml", (1e9, 1e9))
    assert ada().score == 5
    grade()
    write("class", RESUBMITTED)
    grade()
    Path("out/marks/lee.toml").rename("out/marks/Lee Park.toml").touch()
    assert ada().changed_since_marked
    by_hand("max", "[student.ada]\nmarks = { style = 3 }")
    os.utime("out/marks/max.toml", (1e9, 1e9))
    assert ada().changed_since_marked
    Path("out/marks/max.toml").touch()
    assert ada().score == 4


def test_a_new_maximum_holds_the_marks(kim):
    kim.mark(ADA, "style", Decimal(4))
    by_hand("lee", "[student.bob]\nmarks = { style = 1 }")
    settings = Path("hw/assignment.toml")
    settings.write_text(settings.read_text().replace("points = 4", "points = 3"))
    grade()
    kim.refresh()
    assert (ada().score, ada().disputed, ada().over_maximum) == (None, [], ["style"])
    assert "1 out of 4, and is now out of 3" in kim.results["bob"].holds[0]
    settings.write_text(settings.read_text().replace("points = 3", "points = 10"))
    grade()
    assert ada().score is None
    kim.release("ada", ada().release_codes)
    assert ada().score == 5


def test_a_stale_page_overwrites_nothing(kim):
    session = Session(Path("out").resolve(), "kim")
    saving.save(session, changes.Comment(["ada"], comment="Good.", add=Decimal(2)))
    with pytest.raises(UsageError, match="the added points changed"):
        saving.save(session, changes.Comment(["ada"], add=Decimal(1), seen={"add": ""}))
    saving.save(session, changes.Comment(["ada"], comment="Nice.", seen={"comment": "Good."}))
    assert "Nice. (+2)" in moodle_feedback.comment(ada())
