"""The made-up courses get the scores that the real tools give them. `.ci/oracles` checks those."""

from collections import defaultdict

import pytest
from notebook_courses import COURSES, NOTEBOOK
from support import grader_here

from grader import api


@pytest.mark.parametrize("name", COURSES)
def test_scores_are_the_real_tools(name, tmp_path):
    course, made = COURSES[name], tmp_path / "made"
    course.write(tmp_path)
    status, said = grader_here(["new", str(made), "--from-tests", f"{tmp_path}/teacher/{NOTEBOOK}"])
    assert status == 0, said
    with (made / "assignment.toml").open("a") as config:
        config.write("[limits]\ncell_seconds = 1\n")  # Don't wait 30 s for the slow cell.
    assignment = api.load(made)
    for student in course.students:
        checked = api.check(assignment, tmp_path / "class" / student, hidden=True, jobs=1)
        found = defaultdict(lambda: (0, 0))
        for case in checked.result.cases:
            score, points = found[case.group]
            found[case.group] = score + case.score, points + case.max_score
        assert found == course.expected(student), student
