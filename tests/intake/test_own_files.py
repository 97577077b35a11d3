"""Which of a student's files go with the chosen one, and what is no submission at all."""

from pathlib import Path

import pytest
from support import IDENTITY, ONE_CASE, write

from grader.common.errors import UsageError
from grader.intake import data_files
from grader.intake.reading import read_class, read_one
from grader.loading import load as loading

IMPORTS = f"import helper, math\n{IDENTITY}"


@pytest.fixture
def assignment(_work_apart):
    write("a", {"assignment.toml": f'file = "answer.py"\nfunction = "f"\n{ONE_CASE}'})
    return loading.load_unrecorded("a")


def submission(assignment, files):
    return read_one(write("ada", files), assignment)


@pytest.mark.parametrize("name", ["helper (1).py", "helper-2.py", "helper - Copy.py"])
def test_a_renamed_copy_is_the_module(assignment, name):
    found = submission(assignment, {"answer.py": IMPORTS, name: "x = 1", "math (1).py": ""})
    assert found.work[0].modules == {"helper.py": "x = 1"}
    assert read_one(Path("ada/answer.py"), assignment).work[0].modules == {"helper.py": "x = 1"}


@pytest.mark.parametrize(("main", "code"), [("answer.py", "old"), ("answer (1).py", "new")])
def test_of_two_copies_the_one_named_like_the_main_file_is_a_guess(assignment, main, code):
    found = submission(assignment, {main: IMPORTS, "helper.py": "old", "helper (1).py": "new"})
    assert found.work[0].modules == {"helper.py": code}
    assert any("helper.py" in doubt and "helper (1).py" in doubt for doubt in found.doubts)


def test_data_is_all_but_code_and_documents(assignment):
    files = dict.fromkeys(["k (1).json", "data/a.csv", "other.py", "x.pyc", "report.pdf"], "")
    found = submission(assignment, {"answer.py": f"open('k.json')\n{IDENTITY}", **files})
    assert set(found.work[0].data_files) == {"k.json", "k (1).json", "data/a.csv"}


def test_data_past_the_limit_needs_a_look(assignment, monkeypatch):
    monkeypatch.setattr(data_files, "MAX_DATA_BYTES", 10)
    files = {"answer.py": f"open('big')\n{IDENTITY}", "big": "x" * 9, "small": "xx"}
    found = submission(assignment, files)
    assert list(found.work[0].data_files) == ["big"]
    assert "graded without small" in found.doubts[0]


def test_a_single_file_gets_nobody_elses_data(assignment):
    files = {"answer.py": IDENTITY, "bo.py": IDENTITY, "k.txt": "", "cy/answer.py": "", "cy/k": ""}
    write(".", files | {"a/answer.py": IDENTITY, "a/hidden.txt": "", "out/.grader/owned.txt": ""})
    write(".", {"out/grades.csv": ""})
    assert list(read_one(Path("answer.py"), assignment).work[0].data_files) == ["k.txt"]
    assert not read_one(Path("bo.py"), assignment).work[0].data_files
    assert not read_one(Path("a/answer.py"), assignment).work[0].data_files


@pytest.mark.parametrize(
    ("name", "content"), [("c.pdf", "%PDF-1.4"), ("download", "%PDF-1.4"), ("c.csv", "a,b")]
)
def test_a_document_is_no_class(assignment, name, content):
    with pytest.raises(UsageError, match="not Python source"):
        read_class(write(".", {name: content}) / name, assignment)


@pytest.mark.parametrize(
    ("source", "is_named"),
    [
        (f"```python\n{IDENTITY}```\n", True),
        (f"Here is the code:\n\n```\n{IDENTITY}```\n", True),
        (f"{IDENTITY}```", True),
        (f'"""\n```python\nf(1)\n```\n"""\n{IDENTITY}', False),
        (f'"""\n```python\nf(1)\n```\n"""\n{IDENTITY}(', False),
    ],
)
def test_a_markdown_fence_is_named(assignment, source, is_named):
    problem = submission(assignment, {"answer.py": source}).work[0].problem
    assert ("Markdown code fence" in problem) == is_named


@pytest.mark.parametrize(
    ("imports", "files", "taken"),
    [
        ("import car", ["Car.py"], {"car.py": "Car.py"}),
        ("import Car", ["car (1).py"], {"Car.py": "car (1).py"}),
        ("from parts import car", ["Parts/Car.py"], {"parts/car.py": "Parts/Car.py"}),
        ("import car", ["Car.py", "car/__init__.py"], {"car/__init__.py": "car/__init__.py"}),
        ("from a import Car\nimport a.car", ["a/car.py"], {"a/car.py": "a/car.py"}),
        ("import random, msgspec", ["Random.py", "Msgspec.py"], {}),
    ],
)
def test_a_module_may_differ_by_case(assignment, imports, files, taken):
    code = {name: f"# {name}" for name in files}
    found = submission(assignment, {"answer.py": f"{imports}\n{IDENTITY}", **code})
    assert found.work[0].modules == {name: code[file] for name, file in taken.items()}
    notes = [f"graded {file} in place of {name}" for name, file in taken.items() if file != name]
    assert list(found.notes) == notes
    assert not found.doubts


def test_data_beside_the_folder_that_is_asked_for():
    write("a", {"assignment.toml": f'file = "src/answer.py"\nfunction = "f"\n{ONE_CASE}'})
    assignment = loading.load_unrecorded("a")
    files = dict.fromkeys(["hw/src/own.txt", "hw/k.txt", "hw/data/a.csv", "other.txt"], "")
    whole = submission(assignment, {"hw/src/answer.py": IDENTITY, **files})
    for found in whole, read_one(Path("ada/hw/src/answer.py"), assignment):
        assert set(found.work[0].data_files) == {"own.txt", "../k.txt", "../data/a.csv"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_byte_order_mark_holds_the_grade(assignment, encoding):
    found = submission(assignment, {"answer.py": IDENTITY.encode(encoding)})
    assert found.unsure == ("answer.py has null bytes. Save it as UTF-8",)
