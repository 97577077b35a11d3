"""A notebook's manual questions as rubric items, and where each student has answered them."""

import json

import pytest
from notebook_courses import COURSES, NOTEBOOK, code, markdown, notebook, raw
from support import write

from grader.loading.load import load
from grader.notebooks.answers import find_answers


def loaded(teachers, settings=""):
    config = f'file = "{NOTEBOOK}"\ntests = ["{NOTEBOOK}"]\n{settings}'
    return load(write("hw", {"assignment.toml": config, **teachers}))


def answers(items, *cells):
    """The text of each answer's cells, or None for one that earns 0 with no marker."""
    found = find_answers(items, notebook(*cells))
    return {
        name: None if answer.is_unchanged else [cells[n - 1]["source"] for n in answer.cells]
        for name, answer in found.items()
    }


def test_a_person_is_left_what_nbgrader_leaves_them():
    course = COURSES["nbgrader"]
    assignment = loaded(course.files)
    assert [(item.name, item.points) for item in assignment.rubric] == [("essay", 3), ("task", 2)]
    assert assignment.max_score == assignment.case_points + 5
    for student, content in course.students.items():
        found = find_answers(assignment.rubric, content)
        assert {name for name in found if not found[name].is_unchanged} == course.to_mark[student]
        assert found["essay"].cells[-1] == len(json.loads(content)["cells"]) - 1


def role(name, **flags):
    return {"nbgrader": {"grade_id": name, "grade": True, "points": 1, **flags}}


TEST = code("assert True", **role("test"))
WHY, NEXT = markdown("Why is the sky blue? Explain it in your own words."), markdown("Part two")
STUB = "YOUR ANSWER HERE"


def essay(source):
    return markdown(source, **role("why", solution=True))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([WHY, essay(STUB), NEXT], None),
        ([WHY, markdown(STUB), code(""), NEXT], None),
        ([WHY, essay("Air."), NEXT], ["Air."]),
        ([WHY, markdown("Air.", nbgrader=[1]), NEXT], ["Air."]),
        ([WHY, essay(STUB), markdown("Air."), NEXT], [STUB, "Air."]),
        ([WHY, essay(STUB), NEXT, essay("Air.")], [STUB, "Air."]),
        ([markdown(f"{WHY['source']} Air."), essay(STUB), NEXT], [f"{WHY['source']} Air.", STUB]),
        ([WHY, NEXT], []),
    ],
)
def test_an_nbgrader_answer_gets_0_only_if_nothing_was_written(cells, expected):
    items = loaded({NOTEBOOK: notebook(TEST, WHY, essay("Scattering."), NEXT)}).rubric
    assert items[0].question.text == WHY["source"]
    assert answers(items, TEST, *cells) == {"why": expected}


def question(name, settings, text, *blocks):
    solution = raw("# BEGIN SOLUTION"), markdown("SECRET"), raw("# END SOLUTION")
    opening = raw(f"# BEGIN QUESTION\nname: {name}\n{settings}")
    return [opening, markdown(text), *solution, *blocks, raw("# END QUESTION")]


TESTS = raw("# BEGIN TESTS"), code("True", "True"), raw("# END TESTS")
MASTER = notebook(
    *question("q1", "manual: true\npoints: 2", WHY["source"]),
    *question("q2", "manual: true", "And the grass?"),
    *question("q3", "points: 1", "Now some code.", *TESTS),
)


def test_an_otter_answer_is_all_that_lies_between_two_questions():
    items = loaded({NOTEBOOK: MASTER}, '[[rubric]]\nname = "q2"\npoints = 1.5').rubric
    assert [(item.name, item.points) for item in items] == [("q1", 2), ("q2", 1.5)]
    assert "SECRET" not in repr(items)
    cells = [
        markdown(f"<!-- BEGIN QUESTION -->\n\n{WHY['source']}\n\n_Points:_ 2"),
        markdown("Air."),
        code("plot()"),
        markdown("### <!-- END QUESTION -->\n\n<!-- BEGIN QUESTION -->\n\nAnd the grass?"),
        markdown("Leaves."),
        markdown("<!-- END QUESTION -->\n\nNow some code."),
        code("x = 1"),
    ]
    expected = {"q1": ["Air.", "plot()"], "q2": [cells[3]["source"], "Leaves."]}
    assert answers(items, *cells) == expected
    assert not any(
        answer.cells or answer.is_unchanged for answer in find_answers(items, "").values()
    )


def test_a_question_without_points_holds_no_grade():
    assignment = loaded({NOTEBOOK: MASTER}, '[[rubric]]\nname = "q1"\npoints = 0')
    assert assignment.rubric == ()
    (warning,) = assignment.warnings
    assert "nobody will be asked to mark q2," in warning
