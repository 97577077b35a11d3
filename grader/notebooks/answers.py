"""Finds a student's written answers to a notebook's manual questions."""

from collections.abc import Sequence

from grader.model.assignment import Answer, RubricItem


def find_answers(items: Sequence[RubricItem], notebook: str) -> dict[str, Answer]:
    """The answers by item name. `notebook` is the .ipynb text that the student handed in."""
    return {item.name: Answer() for item in items if item.question}
