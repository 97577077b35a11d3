"""Runs a teacher's own checker, for exercises with many right answers. See docs/comparing.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grader.common.language import _
from grader.compare.showing import show
from grader.model import values
from grader.model.assignment import Case
from grader.model.observed import Observed


@dataclass(frozen=True)
class Answer:
    """What a checker is told of a submission's run, or of the reference's. This is public."""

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
    """What a checker or a hook is told of the case. This is public."""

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
    """The share of the points and a message; or None if the usual comparison is to decide."""
    question = Question.of(case, args)
    try:
        ruling = checker(Answer.of(got), Answer.of(expected), question)
    except AssertionError as failed:
        return 0, str(failed) or _("the answer is not right")
    if ruling is None:
        return None
    share, message = ruling if isinstance(ruling, tuple) and len(ruling) == 2 else (ruling, "")
    if not (isinstance(share, int | float) and 0 <= share <= 1 and isinstance(message, str)):
        raise TypeError(
            f"the checker {case.comparison.checker} returned {ruling!r:.60}. It must return True, "
            "False or a share from 0 to 1, alone or with a message"
        )
    if share < 1 and not message:
        message = _("the answer is only partly right") if share else _("the answer is not right")
    return float(share), message


def fault_of_form(expected: Observed, got: Observed) -> str:
    """If a checker raises, this says whether the answer is to blame. "" means that it is not."""
    for wanted, found in zip(Answer.of(expected).values, Answer.of(got).values, strict=False):
        if not _has_form_of(wanted, found):
            message = _("{got} is not of the form that is asked for. One right answer is {example}")
            return message.format(got=show(found), example=show(wanted))
    return ""


def _has_form_of(example: Any, value: Any) -> bool:
    """Whether it has the same types throughout. Only a tuple has to be of the same length."""
    if type(value) is not type(example):
        return False
    if isinstance(example, tuple):
        return len(value) == len(example) and all(map(_has_form_of, example, value))
    if isinstance(example, dict):
        example, value = list(example.items()), list(value.items())
    if not isinstance(example, list | set | frozenset) or not example:
        return True
    return bool(value) and all(any(_has_form_of(one, item) for one in example) for item in value)
