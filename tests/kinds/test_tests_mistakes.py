"""Whose fault an exception is, when it strikes in a test after the student's code has answered."""

import pytest
from support import Bench, write

SUBMISSION = """
from pathlib import Path

def double(number): return 2 * number
def ignore(*given): pass
def same(given): return given
def call(function): return function()
def pair(): return (1,)
def document(): return Path("a")
"""
TESTS = """
import re, unittest, pytest
import answer

EXPECTED = {"two": 4}
SEEN = {}
COUNT = 0

def check(got, expected):
    assert got == expected

class Checks(unittest.TestCase):
    def note(self):
        self.noted = True
"""
# Each is the body of a test.
TEACHERS = [
    "answer.double(1); 1 / 0",
    "assert answer.double(2) == EXPECTED['tow']",
    "wanted = [2, 4]; assert answer.double(3) == wanted[2]",
    "half = 'a'; self.assertEqual(answer.double(3), half + 1)",
    "self.assertEqual(answer.double(2))",
    "check(answer.double(2), 4, 'too many')",
    "assert answer.double(2) == pytest.approx(4, relative=0.1)",
    "self.assertEqual(answer.double(2), self.expectd)",
    "assert re.search('(', answer.double('a'))",
]
STUDENTS = [
    "1 / answer.double(0)",
    "EXPECTED[answer.double('a')]",
    "got = 0; got = answer.double(0); 1 / got",
    "calls = []; answer.ignore(calls.append); calls[0]",
    "log = {'calls': []}; answer.ignore(log['calls']); log['calls'][0]",
    "answer.ignore(lambda: SEEN.update(a=1)); SEEN['a']",
    "answer.ignore(lambda: globals().update(COUNT=1)); 1 / COUNT",
    "if answer.double(0): found = True\n        assert found",
    "answer.call(lambda: 1 / 0)",
    "check(*answer.pair())",
    "answer.same(check)(1)",
    "check = answer.same(globals()['check']); check(1)",
    "got = answer.document(); got.rename()",
    "answer.ignore(self.note); self.noted",
    "answer.double('a').amount",
    "re.compile(answer.double('('))",
    "answer.ignore(); open('written.txt')",
    "answer.ignore(); raise ValueError('wrong')",
]


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder, bodies = tmp_path_factory.mktemp("mistakes"), TEACHERS + STUDENTS
    methods = [f"    def test_{n:02}(self):\n        {body}\n" for n, body in enumerate(bodies)]
    settings = 'file = "answer.py"\ntests = ["test_it.py"]'
    write(folder / "a", {"assignment.toml": settings, "test_it.py": TESTS + "".join(methods)})
    cases = Bench(folder, portable=False).using(folder / "a").grade(SUBMISSION).cases
    return {body: case.verdict for body, case in zip(bodies, cases, strict=True)}


@pytest.mark.parametrize("body", TEACHERS)
def test_what_no_answer_could_get_past_is_the_teachers_error(verdicts, body):
    assert verdicts[body] == "error"


@pytest.mark.parametrize("body", STUDENTS)
def test_what_another_answer_could_get_past_is_the_students(verdicts, body):
    assert verdicts[body] in ("wrong", "crashed")
