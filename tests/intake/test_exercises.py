"""Homeworks of several exercises, path patterns, further modules and odd hand-ins."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import write, zipped

from grader.common.errors import UsageError
from grader.intake import modules
from grader.intake.reading import read_class, read_one

F, G = "def f(x):\n    return x\n", "def g(x):\n    return -x\n"
OLD_F = "def f(x):\n    return 0\n"


def exercise(file="answer.py", names=("f",), **more):
    """All that intake may know of an exercise."""
    usual = {"path": "", "prefix": "", "provides": {}, "starter": None, "reference": None}
    usual["reference_modules"] = {}
    return SimpleNamespace(file=file, required_names=names, further_files=(), **(usual | more))


def assignment(*exercises):
    return SimpleNamespace(exercises=exercises or (exercise(),))


def homework(first="p1.py", second="p2.py"):
    return assignment(exercise(first, prefix="one"), exercise(second, ("g",), prefix="two"))


def student(files, asked=None, pick=(), **options):
    folder = write("class", {f"s/{name}": content for name, content in files.items()})
    return read_class(folder, asked or assignment(), {"s": pick}, **options).submissions[0]


def graded(submission):
    return [work.file for work in submission.work]


@pytest.mark.parametrize(
    ("files", "expected", "doubts"),
    [
        ({"p1.py": F, "p2.py": G}, ["p1.py", "p2.py"], 0),
        ({"p2.py": F + G}, ["", "p2.py"], 0),
        ({"p1.py": F, "P2 (1).py": G}, ["p1.py", "P2 (1).py"], 1),
        ({"p1.py": F, "mine.py": G}, ["p1.py", "mine.py"], 1),
        ({"p1.py": F, "notes.py": "x = 1"}, ["p1.py", ""], 1),
        ({"all.py": F + G}, ["all.py", "all.py"], 2),
        ({"one/p1.py": F, "one/p2.py": G}, ["one/p1.py", "one/p2.py"], 1),
    ],
)
def test_each_exercise_gets_its_own_file(files, expected, doubts):
    found = student(files, homework())
    assert (graded(found), len(found.doubts)) == (expected, doubts)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"one/p.py": F, "two/p.py": G}, ["one/p.py", "two/p.py"]),
        ({"two/p.py": F}, ["", "two/p.py"]),
        ({"b/p.py": F, "a/p.py": G}, ["b/p.py", "a/p.py"]),
        ({"p.py": "x = 1"}, ["", ""]),
    ],
)
def test_two_exercises_may_ask_for_the_same_name(files, expected):
    assert graded(student(files, homework("p.py", "p.py"))) == expected


def test_a_kit_and_a_single_file_of_it():
    files = {"one/p.py": "", "two/src/p.py": G, "assignment/one/p.py": F}
    kit = write("kit", files | {"assignment/assignment.toml": ""})
    asked = homework("p.py", "src/p.py")
    found = read_one(kit, asked)
    assert (graded(found), found.notes) == (["one/p.py", "two/src/p.py"], ())
    assert graded(read_one(kit / "one/p.py", asked)) == ["one/p.py", ""]


def test_only_a_kits_assignment_folder_is_passed_over():
    kit = {"answer.py": F, "assignment/answer.py": OLD_F, "assignment/assignment.toml": ""}
    assert student({"kit.zip": zipped(kit)}).doubts == ()
    folder = write("upload", {"lab/answer.py": F, "lab/assignment.toml": ""})
    assert graded(read_one(folder, assignment())) == ["lab/answer.py"]


def test_a_pick_goes_to_the_exercise_that_it_fits():
    files = {"p1.py": OLD_F, "new/p1.py": F, "p2.py": G, "x.py": "", "y.py": ""}
    assert graded(student(files, homework(), "new/p1.py")) == ["new/p1.py", "p2.py"]
    assert graded(student(files, homework(), ["p2.py", "new/p1.py"])) == ["new/p1.py", "p2.py"]
    assert graded(student(files, homework(), ["y.py", "x.py"])) == ["y.py", "x.py"]
    with pytest.raises(UsageError, match="not clear for which exercise"):
        student(files, homework(), "x.py")
    with pytest.raises(UsageError, match="for the same exercise"):
        student(files, homework(), ["p1.py", "new/p1.py"])


TREE = {
    "both/hw01/p1.py": OLD_F,
    "both/hw02/p1.py": F,
    "first/hw01/p1.py": OLD_F,
    "mangled/HW02/p1 (1).py": F,
    "other/hw02/p2.py": G,
    "second/hw02/p1.py": F,
}


@pytest.mark.parametrize("pattern", ["hw02/p1.py", "hw02/*.py", "hw02", "**/hw*2/", "hw02\\p?.py"])
def test_a_pattern_says_where_the_file_lies(pattern):
    folder = write("class", TREE)
    by_key = read_class(folder, assignment(exercise("p1.py", path=pattern)))
    by_option = read_class(folder, assignment(exercise("p1.py", path="hw01")), pattern=pattern)
    assert by_key == by_option
    assert [s.work[0].source for s in by_key.submissions] == [F, "", F, "", F]
    assert [bool(s.doubts) for s in by_key.submissions] == [False, True, True, True, False]


def test_another_homeworks_file_is_never_graded_without_a_word():
    intake = read_class(write("class", TREE), assignment(exercise("p1.py")))
    assert all(submission.doubts for submission in intake.submissions)
    assert "may belong to another homework" in intake.submissions[1].notes[-1]
    assert "--path" in intake.warnings[0]


def test_folders_named_after_students_are_not_homeworks():
    files = {f"s{n}/hw-{n}/answer.py": F for n in range(1, 4)} | {"s1/old/x/answer.py": F}
    intake = read_class(write("class", files), assignment())
    assert [submission.doubts for submission in intake.submissions] == [(), (), ()]


def test_a_file_uploaded_without_its_folder_is_graded():
    asked = assignment(exercise(path="hw02/answer.py"))
    assert graded(student({"answer.py": F}, asked)) == ["answer.py"]


def test_one_file_is_no_pattern_for_a_homework():
    with pytest.raises(UsageError, match=r"such as hw/\*\.py"):
        student({"hw/p1.py": F}, homework(), pattern="hw/p1.py")


PACKAGE = {
    "answer.py": "import helper, images, os\ndef f(x):\n    from shapes.round import circle\n",
    "helper.py": "import answer\nfrom deeper import *\n",
    "deeper.py": "import helper\n",
    "shapes/__init__.py": "",
    "shapes/round/circle.py": "from .. import square\n",
    "shapes/square.py": "",
    "shapes/unused.py": "",
    "images.py": "",
}
IMPORTED = [
    "deeper.py",
    "helper.py",
    "shapes/__init__.py",
    "shapes/round/circle.py",
    "shapes/square.py",
]


def test_further_modules_are_those_that_are_imported():
    asked = assignment(exercise(provides={"images": None}))
    assert list(student({"w.zip": zipped(PACKAGE)}, asked).work[0].modules) == IMPORTED
    assert list(read_one(write("own", PACKAGE) / "answer.py", asked).work[0].modules) == IMPORTED


def test_modules_of_a_file_in_a_package():
    files = {
        "src/bank.py": "from src.a import x\nfrom . import b\n",
        "src/a.py": "",
        "src/b.py": "",
    }
    found = student(files, assignment(exercise("src/bank.py")))
    assert (list(found.work[0].modules), found.notes) == (["a.py", "b.py"], ())


def test_the_newest_upload_of_a_module_counts():
    files = {"a_1_1_answer.py": "import h\n", "a_1_2_h.py": "old", "a_1_3_h-1.py": "new"}
    (found,) = read_class(write("class", files), assignment()).submissions
    assert found.work[0].modules == {"h.py": "new"}


def test_no_module_is_another_students_or_the_teachers():
    files = {"ada.py": "import bo, model, task.hooks\n", "bo.py": F, "model.py": ""}
    folder = write("class", files | {"task/assignment.toml": "", "task/hooks.py": ""})
    asked = assignment(exercise(reference=folder / "model.py"))
    assert read_class(folder, asked).submissions[0].work[0].modules == {}
    assert read_one(folder / "ada.py", asked).work[0].modules == {}
    write(folder, {"task/solution.py": "import hooks\n"})
    assert list(read_one(folder / "task/solution.py", asked).work[0].modules) == ["hooks.py"]


def test_two_versions_that_differ_only_in_a_module_need_a_look():
    files = {"a/answer.py": "import h", "a/h.py": OLD_F, "b/answer.py": "import h", "b/h.py": F}
    assert "not those beside b/answer.py" in student(files).doubts[-1]


def test_the_required_function_may_come_from_a_module():
    found = student({"answer.py": "from h import f", "h.py": F})
    assert (graded(found), found.doubts) == (["answer.py"], ())


def test_modules_are_bounded(monkeypatch):
    monkeypatch.setattr(modules, "MAX_MODULES", 2)
    assert "imports too much" in student(PACKAGE).work[0].problem


def notebook(*cells, output=""):
    listed = [{"cell_type": "markdown", "source": ["# Title"]}]
    listed += [{"cell_type": "code", "source": cell, "outputs": [output]} for cell in cells]
    return json.dumps({"cells": listed, "nbformat": 4})


@pytest.mark.parametrize("asked", ["answer.py", "answer.ipynb"])
def test_a_notebook_is_graded_by_its_code_cells(asked):
    content = notebook(["x = 1\n", "y = 2"], [], F, output="x" * (2 << 20))
    found = student({"answer.ipynb": content}, assignment(exercise(asked)))
    assert found.work[0].source == f"x = 1\ny = 2\n\n{F}"
    assert (found.work[0].cells, found.doubts) == (((2, 1), (3, 3), (4, 4)), ())


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("answer.py", notebook(F), "is a Jupyter notebook"),
        ("answer.py", notebook(F).encode("utf-16"), "is a Jupyter notebook"),
        ("answer.py", "Python 3.12.1 (main) on win32\nType help\n>>> 1\n", "session of IDLE"),
        ("answer.py", "\n>>> def f(x):\n...     return x\n", "session of IDLE"),
        ("answer.py", "\n<!DOCTYPE html>\n", "is a web page"),
        ("answer.ipynb", notebook(F)[:-9], "can't be read as a Jupyter notebook"),
        ("answer.ipynb", '{"cells": [3]}', "can't be read as a Jupyter notebook"),
        ("answer.ipynb", notebook(F).replace("code", "Code"), "can't be read as a Jupyter"),
        ("work.7z", "", "make an ordinary zip"),
        ("work.zip", b"Rar!\x1a\x07\0", "make an ordinary zip"),
    ],
    ids=range(10),
)
def test_a_file_that_is_not_python_is_named_for_what_it_is(name, content, words):
    assert words in student({name: content}).work[0].problem


def test_a_one_line_solution_is_not_the_starter():
    starter = "def f(out):\n    setup(3)\n"
    asked = assignment(exercise(starter=starter.encode()))
    files = {"answer.py": "def f(out):\n    save(out)\n", "draft.py": OLD_F}
    assert graded(student(files, asked)) == ["answer.py"]
    translated = "def f(out):\n    'Da fare.'\n    setup(3)\n"
    assert graded(student(files | {"answer.py": translated}, asked)) == ["draft.py"]
    filled_in = f"{starter}def setup(n):\n    save(n)\n"
    assert graded(student(files | {"answer.py": filled_in}, asked)) == ["answer.py"]


@pytest.mark.parametrize(
    ("name", "source"),
    [("c.rar", "c.rar"), ("c.7z", "c.7z"), ("c.zip", "c.zip"), ("c", "c"), ("d/c.rar", "d")],
)
def test_a_class_in_an_archive_that_cant_be_opened_is_refused(name, source):
    write(".", {name: b"Rar!\x1a\x07\0"})
    with pytest.raises(UsageError, match="Unpack it"):
        read_class(Path(source), assignment())


@pytest.mark.parametrize("place", ["", "src/"])
def test_one_students_zip_or_folder_is_one_submission(place):
    files = {f"{place}answer.py": f"import helper\n{F}", f"{place}helper.py": "", "report.pdf": ""}
    files |= {"tests/test_answer.py": "", "scratch.py": "x = 1"}
    write(".", {"ada.zip": zipped(files)})
    for source in Path("ada.zip"), write("ada", files):
        (found,) = read_class(source, assignment()).submissions
        assert (found.id, list(found.work[0].modules)) == ("ada", ["helper.py"])


def test_a_stray_file_does_not_make_a_class_one_student():
    for others in (
        {"a.py": F},
        {"answer-101.py": F, "answer-102.py": F},
        {"a/answer.py": F, "b/answer.py": F},
    ):
        write(".", {"class.zip": zipped({"answer.py": OLD_F} | others)})
        assert len(read_class(Path("class.zip"), assignment()).submissions) == 1 + len(others)


def test_skipping_a_homework_is_no_doubt_but_an_odd_file_is():
    files = {f"s{n}/hw{number}/p1.py": F for n in range(4) for number in (1, 2)}
    files |= {"skipped/hw1/p1.py": F, "odd/hw1/p1.py": F, "odd/second/mine.py": F}
    found = read_class(write("class", files), assignment(exercise("p1.py")), pattern="hw2/*.py")
    assert [each.id for each in found.submissions if each.doubts] == ["odd"]
    assert [each.id for each in found.submissions if each.work[0].problem] == ["odd", "skipped"]
