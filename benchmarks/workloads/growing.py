"""The workloads that only `growth.py` measures. Plain pytest has no part in them."""

import json

from workloads.model import Files, Workload

_TESTS = 'file = "answer.py"\ntests = ["test_answer.py"]\n'
_RECORDED = 'file = "answer.py"\nfunction = "double"\nreference = "solution.py"\n'
_RIGHT = "def double(number):\n    return 2 * number\n"
_WRONG = "def double(number):\n    return 2 * number + STUDENT + 1\n"
_VALUES = """\
def make(kind, count):
    numbers = [n + {error} * (n % 7 == 6) for n in range(count)]
    if kind == "dict":
        return dict(enumerate(numbers))
    return numbers if kind == "list" else "".join(f"line {{n}}\\n" for n in numbers)
"""
_KINDS = "list", "dict", "text"


def doctests(count: int) -> Workload:
    part = 'def f{n}():\n    """\n    >>> double({n})\n    {twice}\n    """\n'
    tests = "".join(part.format(n=n, twice=2 * n) for n in range(count))
    files = {"assignment.toml": _TESTS, "test_answer.py": f"from answer import double\n{tests}"}
    return _workload(files, {"answer.py": _WRONG}, "wrong", is_recorded=False)


def hidden_tests(count: int) -> Workload:
    """Every second test is hidden by a table of its own. The expected values are constants."""
    part = "TWICE_{n} = {twice}\ndef test_{n}():\n    assert double({n}) == TWICE_{n}\n"
    tests = "".join(part.format(n=n, twice=2 * n) for n in range(count))
    tables = "".join(f'[[test]]\nname = "test_{n}"\nhidden = true\n' for n in range(0, count, 2))
    files = {
        "assignment.toml": f'{_TESTS}reference = "solution.py"\n{tables}',
        "solution.py": _RIGHT,
        "test_answer.py": f"from answer import double\n{tests}",
    }
    return _workload(files, {"answer.py": _RIGHT}, "passed", is_recorded=False)


def long_assertions(length: int) -> Workload:
    tests = "import answer\n" + _VALUES.format(error=0)
    for kind in _KINDS:
        call = f"make({kind!r}, {length})"
        tests += f"def test_{kind}():\n    assert answer.{call} == {call}\n"
    files = {"assignment.toml": _TESTS, "test_answer.py": tests}
    return _workload(files, {"answer.py": _VALUES.format(error=1)}, "wrong", is_recorded=False)


def long_outputs(length: int) -> Workload:
    """A list, a dict, a string, printed text and a file."""
    settings = 'file = "answer.py"\nreference = "solution.py"\n'
    codes = {kind: f"make('{kind}', {length})" for kind in _KINDS}
    codes["printed"] = f"print({codes['text']})"
    codes["file"] = f"with open('out.txt', 'w') as file: _ = file.write({codes['text']})"
    for name, code in codes.items():
        settings += f'[[case]]\nname = "{name}"\ncode = "{code}"\n'
    files = {
        "assignment.toml": f'{settings}outputs = ["out.txt"]\n',
        "solution.py": _VALUES.format(error=0),
    }
    return _workload(files, {"answer.py": _VALUES.format(error=1)}, "wrong")


def long_source(lines: int) -> Workload:
    """It is wrong, and is checked against the course's rules."""
    rules = '[rules]\nbanned = ["sorted", ".sort"]\nrequired = ["if"]\n'
    cases = "".join(f'[[case]]\nname = "n{n}"\nargs = [{n}]\n' for n in range(20))
    helper = "def step{n}(x):\n    if x:\n        return x + {n}\n    return 0\n"
    helpers = "".join(helper.format(n=n) for n in range(lines // 4))
    files = {"assignment.toml": _RECORDED + rules + cases, "solution.py": helpers + _RIGHT}
    return _workload(files, {"answer.py": helpers + _WRONG}, "wrong")


def otter_questions(count: int) -> Workload:
    """Each has a cell for the answer, which is wrong, and a cell that checks it."""
    files = {"assignment.toml": 'file = "answer.ipynb"\ntests = ["tests"]\n'}
    sources = ["import otter\ngrader = otter.Notebook()"]
    for n in range(count):
        suite = {"type": "doctest", "cases": [{"code": f">>> x{n} == {n}\nTrue"}]}
        test = {"name": f"q{n}", "suites": [suite]}
        files[f"tests/q{n}.py"] = f"test = {test}\n"
        sources += [f"x{n} = {n + 1}", f"grader.check('q{n}')"]
    cells = [{"cell_type": "code", "metadata": {}, "source": source} for source in sources]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return _workload(files, {"answer.ipynb": json.dumps(notebook)}, "wrong", is_recorded=False)


def _workload(files: Files, submission: Files, verdict: str, is_recorded: bool = True) -> Workload:
    return Workload("", files, submission, lambda _assignment: {}, verdict, is_recorded=is_recorded)
