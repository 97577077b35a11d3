"""Workloads of a teacher's own tests. Plain pytest runs the very same files."""

from workloads.model import Workload

_SETTINGS = 'file = "answer.py"\ntests = ["test_answer.py"]\n'
_SOLUTION = "def double(number):\n    return 2 * number\n"
_PARAMETRIZED = """\
import pytest

@pytest.mark.parametrize("n, expected", {cases})
def test_double(n, expected):
    assert double(n) == expected
"""


def functions(count: int, *, is_right: bool = True) -> Workload:
    test = "def test_{n}():\n    assert double({n}) == {twice}\n"
    tests = "".join(test.format(n=n, twice=2 * n) for n in range(count))
    workload = _workload(f"{count} of a teacher's tests", tests)
    if is_right:
        return workload
    return workload._replace(
        title=f"{workload.title}, all failing",
        submission={"answer.py": _SOLUTION.replace("2 * number", "2 * number + STUDENT + 1")},
        verdict="wrong",
    )


def parametrized(count: int) -> Workload:
    tests = _PARAMETRIZED.format(cases=[(n, 2 * n) for n in range(count)])
    return _workload(f"One test with {count} sets of parameters", tests)


def methods(count: int) -> Workload:
    test = "    def test_{n}(self):\n        self.assertEqual(double({n}), {twice})\n"
    tests = "".join(test.format(n=n, twice=2 * n) for n in range(count))
    header = "import unittest\nclass Doubling(unittest.TestCase):\n"
    return _workload(f"{count} methods of a TestCase", header + tests)


def many_calls(count: int) -> Workload:
    test = f"def test_all():\n    for n in range({count}):\n        assert double(n) == n + n\n"
    return _workload(f"One test that makes {count:,} calls", test)


def _workload(title: str, tests: str) -> Workload:
    files = {"test_answer.py": "from answer import double\n" + tests}
    return Workload(
        title,
        {"assignment.toml": _SETTINGS, **files},
        {"answer.py": _SOLUTION},
        lambda _assignment: files,
        is_recorded=False,
    )
