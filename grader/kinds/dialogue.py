"""Runs the submission as a program at a terminal, and checks what the case itself states.

The keys are `dialogue`, `prints`, `asks_again` and `exits_with`. No reference is needed.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.errors import AssignmentError
from grader.common.language import _
from grader.compare import patterns
from grader.kinds.base import Built, Kind
from grader.kinds.program import command_step
from grader.model.assignment import Case
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.observed import Observed
from grader.model.tables import between, not_empty
from grader.sandbox import Job, Session, Stopped
from grader.sandbox.outcomes import Prompted, Stop

_KEYS = ("dialogue", "prints", "asks_again", "exits_with")
_COMPARE_KEYS = {"ignore_case", "prompts"}
_MAX_PRINTED = 4 << 20


class DialogueCase(schema.Case):
    """A [[case]] table that states what the program must do."""

    # Each row is a line to type, and then the patterns that the reply to it must match.
    dialogue: Annotated[list[list[str]], not_empty] = []
    prints: Annotated[list[Annotated[str, patterns.validate]], not_empty] = []
    asks_again: bool | None = None  # None: it may ask, and then meets the end of the input
    exits_with: Annotated[int, between(0, 255)] | None = None


class Wanted(Struct, frozen=True):
    """The `details` of a case."""

    prints: tuple[str, ...]
    asks_again: bool | None
    exits_with: int | None
    dialogue: tuple[tuple[str, ...], ...] = ()
    only_before_input: bool = False  # whether `prints` sees nothing after the first read


def is_stated(case: Case) -> bool:
    """Whether the case's own table says all that a submission must do."""
    return isinstance(case.details, Wanted)


def before_input(case: Case) -> Case | None:
    """A variant that passes if all of `prints` is found before any of `stdin` is read.

    None if the case doesn't have both keys.
    """
    if not (is_stated(case) and case.stdin and case.details.prints):
        return None
    return replace(case, details=replace(case.details, only_before_input=True))


class Dialogue(Kind):
    """It has no outputs to compare: `observe` gives the verdict."""

    name = "dialogue"
    CaseKeys = DialogueCase
    runs_as_main = True

    def claims(self, table: Mapping[str, Any]) -> bool:
        is_call = "args" in table or "function" in table
        return not is_call and any(key in table for key in _KEYS)

    def build(self, table: DialogueCase, files: CaseFiles) -> Built:
        if table.outputs:
            raise AssignmentError(
                "`outputs` are compared with the reference's, so give them a case of their own, "
                "without `dialogue`, `prints`, `asks_again` or `exits_with`"
            )
        if unused := sorted(table.compare.keys() - _COMPARE_KEYS):
            raise AssignmentError(
                f"in `compare`, {text.listing(unused)} has no effect on a case that states what "
                "it wants. Only ignore_case and prompts do"
            )
        if table.asks_again and table.exits_with is not None:
            raise AssignmentError("a program that asks again has not exited: remove `exits_with`")
        if table.dialogue:
            _validate_dialogue(table)
        stated = tuple(table.prints), table.asks_again, table.exits_with
        rows = tuple(map(tuple, table.dialogue))
        return Built(Wanted(*stated, rows), given=(*stated, *rows))

    def job(self, case: Case, default: Job) -> Job:
        typed = case.stdin or "".join(f"{row[0]}\n" for row in case.details.dialogue)
        if typed and not typed.endswith("\n"):  # Else reading that line would ask for more.
            typed += "\n"
        return replace(
            default,
            stdin=typed,
            max_printed=_MAX_PRINTED,
            compare_prompts=_sees_prompts(case),
            as_terminal=True,
            stop_at_end_of_input=case.details.asks_again is not None,
        )

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        observed.steps.append(command_step(self.exercise.file, case))
        status: int | None = None
        try:
            status = session.run_as_program()
            session.finish()
        except Stopped:
            asked = isinstance(session.ending, Prompted) and session.ending.what == "more input"
            if not (asked and case.details.asks_again):
                raise
            session.ending = Stop.SETTLED
        replies = session.printed.replies(with_prompts=_sees_prompts(case))
        if case.details.only_before_input:
            replies = session.printed.replies(with_prompts=False)[:1]
        observed.judgement = _judge(case, replies, status)
        if observed.judgement.cause is Cause.WRONG_TEXT:
            observed.wrong_line = _wrong_line(case, replies)


def _validate_dialogue(table: DialogueCase) -> None:
    if table.stdin is not None:
        raise AssignmentError("`dialogue` gives the lines to type, so remove `stdin`")
    if table.compare.get("prompts"):
        raise AssignmentError("`dialogue` never sees an answered prompt. Use `stdin` and `prints`")
    for row in table.dialogue:
        if not row or "\n" in row[0] or "\r" in row[0]:
            raise AssignmentError("each row of `dialogue` must begin with one line to type")
        for pattern in row[1:]:
            try:
                patterns.validate(pattern)
            except ValueError as error:
                raise AssignmentError(f"in `dialogue`: {error}") from None


def _sees_prompts(case: Case) -> bool:
    """Prompts join all replies into one, so a `dialogue` ignores the exercise's setting."""
    return case.comparison.prompts and not case.details.dialogue


def _find_wrong_reply(case: Case, replies: list[str]) -> tuple[int, str]:
    """The number of the first row of `dialogue` whose reply doesn't match, and a message."""
    rows = case.details.dialogue
    for number, (typed, *wanted) in enumerate(rows, 1):
        # replies[0] precedes all input. The last line's reply includes what follows Ctrl-D.
        reply = replies[number:] if number == len(rows) else replies[number : number + 1]
        if problem := patterns.find_missing(wanted, reply, case.comparison.ignore_case):
            message = _("after input line {number} ({typed}), {problem}")
            typed = text.shorten(typed, 80)
            return number, message.format(number=number, typed=typed, problem=problem)
    return 0, ""


def _wrong_line(case: Case, replies: list[str]) -> tuple[str, int] | None:
    """The printed text, and the last line of the reply that lacks a pattern."""
    whole = "".join(replies)
    number = 0 if case.details.prints else _find_wrong_reply(case, replies)[0]
    end = number + 1 if 0 < number < len(case.details.dialogue) else len(replies)
    if "".join(replies[number:end]).strip():
        return whole, "".join(replies[:end]).rstrip().count("\n")
    # There was no reply. If more was printed later, no line is the wrong one.
    return None if "".join(replies[end:]).strip() else (whole, len(whole.splitlines()))


def _judge(case: Case, replies: list[str], status: int | None) -> Judgement:
    """`status` is None if the program was stopped as it waited for more input."""
    wanted: Wanted = case.details
    if wanted.asks_again and status is not None:
        message = _("the program ended, but it should have asked for more input.")
        return Judgement(Verdict.WRONG, message, Cause.DID_NOT_ASK)
    problem = patterns.find_missing(wanted.prints, replies, case.comparison.ignore_case)
    if problem := problem or _find_wrong_reply(case, replies)[1]:
        return Judgement(Verdict.WRONG, problem, Cause.WRONG_TEXT)
    if wanted.exits_with not in (None, status):
        message = _("the program ended with exit status {got}, and not {expected}.")
        message = message.format(got=status, expected=wanted.exits_with)
        return Judgement(Verdict.WRONG, message, Cause.WRONG_EXIT_STATUS)
    return Judgement(Verdict.PASSED)
