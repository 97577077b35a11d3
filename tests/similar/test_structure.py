"""The order for marking, and the groups that one mark can serve."""

import pytest
from made_up import case, student, wrong

from grader.model.results import ExerciseResult
from grader.similar.structure import by_structure

PROGRAM = """\
from math import *
def f(rows, limit=3):
    total = 0  # so far
    for row in rows:
        if row.size > limit:
            total += sin(row.size)
    print("sum", f"{limit}", end="")
    return total
"""


def groups(*results, exercise=None):
    return [group.students for group in by_structure(results, exercise)]


def with_sources(**sources):
    return [student(name, case(), source=source) for name, source in sources.items()]


def test_spacing_and_the_names_of_variables_may_differ():
    other = PROGRAM.replace("total", "s").replace("row", "r").replace("    ", "\t")
    other = other.replace(" += ", "+=").replace("\n", "\n\n")
    assert groups(*with_sources(ben=other, ada=PROGRAM)) == [("ada", "ben")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 0", "= 1"),
        ("=3", "=4"),
        (" > ", " >= "),
        ('"sum"', '"Sum"'),
        ("sin", "cos"),
        ("math", "cmath"),
        (".size", ".width"),
        ("end=", "sep="),
        ("def f", "def g"),
        ("total", "sum"),
        ("{limit}", "{total}"),
        ("return total", "return row"),
        ("    return", "        return"),
        ("  # so far", ""),
        ("    return total", "    unused = 1\n    return total"),
    ],
)
def test_any_other_difference_separates_two_submissions(old, new):
    assert len(groups(*with_sources(ada=PROGRAM, ben=PROGRAM.replace(old, new)))) == 2


def test_verdicts_modules_and_a_notebooks_text_must_be_equal():
    def handed_in(name, **more):
        return student(name, case(), exercises=(ExerciseResult("", "a.py", "pass\n", **more),))

    results = [
        handed_in("plain"),
        student("failing", wrong()),
        handed_in("module", modules={"helper.py": "x = 1"}),
        handed_in("yes", notebook='{"cells": [{"cell_type": "markdown", "source": "Yes."}]}'),
        handed_in("no", notebook='{"cells": [{"cell_type": "markdown", "source": "No."}]}'),
    ]
    assert len(groups(*results)) == len(results)


def test_similar_programs_are_adjacent_and_students_with_no_file_come_last_and_alone():
    loops = {f"{n}-loop": f"for a in b:\n    c({n})\n" for n in range(5)}
    broken = {f"{n}-broken": f"if ((({n}:\n" for n in range(5)}
    absent = [student(f"{n}-absent", case(), exercises=(ExerciseResult(),)) for n in range(2)]
    kinds = [ids[0][2:] for ids in groups(*absent, *with_sources(**loops, **broken))]
    assert kinds == ["loop"] * 5 + ["broken"] * 5 + ["absent"] * 2


def test_one_exercise_can_be_grouped_alone():
    def homework(name, second):
        exercises = ExerciseResult("one", "a.py", PROGRAM), ExerciseResult("two", "b.py", second)
        return student(name, case(exercise="one"), case(exercise="two"), exercises=exercises)

    both = homework("ada", "x = 1"), homework("ben", "x = 2")
    assert groups(*both, exercise="one") == [("ada", "ben")]
    assert len(groups(*both)) == len(groups(*both, exercise="two")) == 2
