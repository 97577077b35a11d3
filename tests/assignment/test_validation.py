"""What a teacher is told about a wrong value in a TOML file."""

import tomllib
from decimal import Decimal

import pytest
from support import write

from grader.assignment import schema
from grader.common.errors import AssignmentError
from grader.loading import load
from grader.model.assignment import Comparison
from grader.model.limits import Limits


def exercise(toml):
    return schema.validate(schema.ExerciseFile, tomllib.loads(f'file = "a.py"\n{toml}'))


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('language = "fr"', "language: write 'en', 'it' or 'nb', not 'fr'"),
        ("limits = 3", "limits: write a table, under a [heading] or in curly brackets, not 3"),
        ("limits.seconds = true", "limits seconds: write a number, not True"),
        ("limits.memory_mb = 1.5", "limits memory_mb: write a whole number, not 1.5"),
        ("limits.memory_mb = 0", "limits memory_mb: write a number from 1 to 1048576, not 0"),
        ("tolerance = inf", "tolerance: write a number that is 0 or more, not inf"),
        ("group.a.points = nan", "group a points: write a number, not nan"),
        ("group.a.points = 1e-7", "group a points: write no more than 6 decimal places, not 1e-07"),
        ('labels = ["a", 2]', "labels #2: write text in quotes, not 2"),
        ('provides."a b" = "c.py"', "provides: 'a b' is not a Python name"),
        (
            'rules.banned = ["len", "srted"]',
            "rules banned #2: 'srted' is not one of Python's builtins, a statement or a .method. "
            "Did you mean 'sorted'?",
        ),
        ("compare.json = 1", "compare json: write true or false, with no quotes, not 1"),
        ("credit.value = 1", "the key 'files' is missing in credit"),
    ],
)
def test_a_wrong_value_is_named_with_what_to_write(toml, message):
    with pytest.raises(AssignmentError) as caught:
        exercise(toml)
    assert str(caught.value) == message


def test_all_the_problems_are_told_at_once():
    with pytest.raises(AssignmentError) as caught:
        exercise("title = 1\nlimits.secnds = 2")
    assert str(caught.value).split("\n  ") == [
        "title: write text in quotes, not 1",
        "unknown key 'secnds' in limits. Did you mean 'seconds'?",
    ]


@pytest.mark.parametrize("written", ["0.1", '"0.1"', '"0.10000000"'])
def test_points_are_exact(written):
    assert exercise(f"group.a.points = {written}").group["a"].points == Decimal("0.1")


def test_a_case_can_override_a_setting_with_its_default_value():
    config = """file = "a.py"
tolerance = 0.5
compare = { exact_types = false, json = true }
limits = { seconds = 9, memory_mb = 100 }
[[case]]
name = "own"
code = "f()"
compare = { exact_types = true }
limits = { seconds = 2 }
"""
    (case,) = load.load_unrecorded(write("a", {"assignment.toml": config})).cases
    assert case.comparison == Comparison(tolerance=0.5, json=True, exact_types=True)
    assert case.limits == Limits(seconds=2, memory_mb=100)


def test_a_table_gives_back_just_what_was_written():
    table = exercise("compare = { json = true, exact_types = false }\nlabels = []")
    assert table.as_written() == {"file": "a.py", "compare": {"json": True, "exact_types": False}}
