"""A hook's data files are found by running it, however it builds their paths."""

import pickle
import shutil

import pytest
from support import make_assignment, numbered_cases, write

from grader.assignment import scripts
from grader.engine import loading
from grader.engine.config import GradingConfig
from grader.handout import kit, packing
from grader.sandbox import Isolation

HEAD = """import os
def read(name):
    with open("%s/%s.txt" % (os.path.dirname(__file__), name)) as file:
        return file.read()
"""
CHECKER = 'compare = { checker = "check" }'


def conditions():
    return GradingConfig(loading.load("a"), Isolation.detect()).conditions


@pytest.mark.parametrize(
    ("settings", "hooks"),
    [
        ("", "WORDS = read('words')"),
        (CHECKER, "def check(got, expected, case):\n    return bool(read('words'))"),
        (CHECKER, "def check(got, expected, case):\n    assert got == expected, read('words')"),
        ("", "def explain_value(expected, got, inputs):\n    return read('words')"),
    ],
)
def test_the_file_reaches_the_kit_and_the_hash(settings, hooks):
    make_assignment("a", settings, files={"hooks.py": HEAD + hooks, "words.txt": "a", "b.txt": "b"})
    files = kit.build(loading.load("a"))
    assert files["assignment/words.txt"] == b"a"
    assert "assignment/b.txt" not in files
    before = conditions()
    write("a", {"words.txt": "changed"})
    assert conditions() != before


def test_a_hidden_cases_file_reaches_workers_and_no_kit():
    hooks = HEAD + "def check(got, expected, case):\n    return str(got.value) == read(case.name)"
    files = {"hooks.py": hooks, "case-0.txt": "0", "case-1.txt": "1"}
    loaded = loading.load(make_assignment("a", CHECKER, cases=numbered_cases(2, [1]), files=files))
    assert [name for name in kit.build(loaded) if "case-" in name] == ["assignment/case-0.txt"]
    assert "assignment/case-1.txt" in packing.pack(loaded, for_students=False)
    sent = pickle.dumps(loaded.exercises[0].scripts)
    shutil.rmtree("a")
    assert scripts.Scripts(pickle.loads(sent)).hook("read")("case-1") == "1"
