"""The benchmark's assignment of small cases, as calls, as code, or as runs of a program."""

from pathlib import Path

import classes

CASES = 20

_SOLUTION = """\
def divisors(number):  # {tag}
    found = []
    for candidate in range(1, number + 1):
        if number % candidate == 0:
            found.append(candidate)
    return found


if __name__ == "__main__":
    print(divisors(int(input())))
"""

CASE_OF_KIND = {
    "call": "args = [{number}]",
    "code": 'code = "divisors({number})"',
    "program": 'stdin = "{number}"',
}

_PYTEST_FILE = """\
import pytest

from answer import divisors


@pytest.mark.parametrize("number, expected", {cases})
def test_divisors(number, expected):
    assert divisors(number) == expected
"""

_NUMBERS = range(100, 100 + CASES)


def write(folder: Path, students: int, kind: str = "call", *, right: bool = True) -> None:
    """Write `assignment` and `class`. No two submissions are alike, so none can share a result."""
    config = 'title = "Divisors"\nfile = "answer.py"\nreference = "solution.py"\n'
    if kind == "call":
        config += 'function = "divisors"\n'
    for number in _NUMBERS:
        config += f'[[case]]\nname = "n{number}"\n{CASE_OF_KIND[kind].format(number=number)}\n'
    solution = _SOLUTION if right else _SOLUTION.replace("number + 1", "number")
    sources = [solution.format(tag=student) for student in range(students)]
    classes.write(folder, config, _SOLUTION.format(tag="the reference"), "answer.py", sources)


def add_pytest_files(_assignment: Path, student: Path) -> None:
    """Make a student's folder ready for pytest, with the same cases."""
    cases = [(n, [d for d in range(1, n + 1) if n % d == 0]) for n in _NUMBERS]
    (student / "test_answer.py").write_text(_PYTEST_FILE.format(cases=cases))
