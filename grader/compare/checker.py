"""Runs a teacher's own checker, for exercises with many right answers. See docs/comparing.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grader.common.language import _
from grader.compare.showing import show
from grader.model import values
from grader.model.assignment import Case
from grader.model.data import Table
from grader.model.observed import Observed


@dataclass(frozen=True)
class Answer:
    """A submission's outputs, or the reference's, as a checker gets them. Public API."""

    value: Any  # a function's result, or that of the last expression in `code`
    values: list[Any]  # of each expression in `code`, in order
    printed: str
    exit_status: int | None
    files: dict[str, bytes]

    @staticmethod
    def of(observed: Observed) -> "Answer":
        found, printed, status = [], "", None
        for name, output in observed.outputs.items():
            if name == "exit status":
                status = output.content
            elif output.form == "value":
                found.append(values.decode(output.content))
            elif output.form == "printed":
                printed = output.content
        return Answer(found[-1] if found else None, found, printed, status, observed.files)


@dataclass(frozen=True)
class Question:
    """The case, as a checker or a hook gets it. Public API."""

    name: str
    args: list[Any]
    stdin: str | None
    argv: list[str]
    inputs: dict[str, bytes]

    @staticmethod
    def of(case: Case, args: list[Any]) -> "Question":
        return Question(case.short_name, args, case.stdin, list(case.argv), dict(case.inputs))


def ask(
    checker: Callable[..., object], case: Case, args: list[Any], expected: Observed, got: Observed
) -> tuple[float, str] | None:
    """Call the checker. Returns (share of points, message), or None to compare as usual."""
    question = Question.of(case, args)
    try:
        returned = checker(Answer.of(got), Answer.of(expected), question)
    except AssertionError as failed:
        return 0, str(failed) or _("the answer is not right")
    if returned is None:
        return None
    share, message = (
        returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
    )
    if not (isinstance(share, int | float) and 0 <= share <= 1 and isinstance(message, str)):
        raise TypeError(
            f"the checker {case.comparison.checker} returned {returned!r:.60}. It must return "
            "True, False or a share from 0 to 1, alone or with a message"
        )
    if share < 1 and not message:
        message = _("the answer is only partly right") if share else _("the answer is not right")
    return float(share), message


def check_structure(expected: Observed, got: Observed) -> str:
    """A message if the answer's structure is wrong, which explains why a checker raised."""
    for wanted, found in zip(Answer.of(expected).values, Answer.of(got).values, strict=False):
        if not _same_structure(wanted, found):
            message = _("{got} is not of the form that is asked for. One right answer is {example}")
            return message.format(got=show(found), example=show(wanted))
    return ""


def _same_structure(example: Any, value: Any) -> bool:
    """Whether it has the same types throughout. Only a tuple has to be of the same length."""
    if type(value) is not type(example):
        return False
    if isinstance(example, Table):
        return (value.type_name, value.columns) == (example.type_name, example.columns)
    if isinstance(example, tuple):
        return len(value) == len(example) and all(map(_same_structure, example, value))
    if isinstance(example, dict):
        example, value = list(example.items()), list(value.items())
    if not isinstance(example, list | set | frozenset) or not example:
        return True
    return bool(value) and all(any(_same_structure(one, item) for one in example) for item in value)
