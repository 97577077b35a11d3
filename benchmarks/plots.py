"""The benchmark's assignment with a heavy library: submissions draw a line with matplotlib."""

from pathlib import Path

import classes

CASES = 5

_SOLUTION = """\
import io

import matplotlib.pyplot as plt


def draw(points):  # {tag}
    (line,) = plt.plot([x * x for x in range(points)])
    plt.savefig(io.BytesIO())
    plt.close()
    return len(line.get_xdata())
"""

_PYTEST_FILE = f"""\
import pytest

from answer import draw


@pytest.mark.parametrize("points", range(2, {CASES + 2}))
def test_draw(points):
    assert draw(points) == points
"""


def write(folder: Path, students: int) -> None:
    """Write `assignment` and `class`. No two submissions are alike, so none can share a result."""
    config = 'file = "answer.py"\nfunction = "draw"\nreference = "solution.py"\n'
    for points in range(2, CASES + 2):
        config += f'[[case]]\nname = "n{points}"\nargs = [{points}]\n'
    sources = [_SOLUTION.format(tag=student) for student in range(students)]
    classes.write(folder, config, _SOLUTION.format(tag="the reference"), "answer.py", sources)


def add_pytest_files(_assignment: Path, student: Path) -> None:
    """Make a student's folder ready for pytest, with the same cases."""
    (student / "test_answer.py").write_text(_PYTEST_FILE)
