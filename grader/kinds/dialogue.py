"""Runs the submission as a program at a terminal, and checks what the case itself states.

The keys are `prints`, `asks_again` and `exits_with`. No reference or recording is needed.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import astuple, replace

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

_COMPARE_KEYS = {"ignore_case", "prompts"}
_MAX_PRINTED = 4 << 20


class DialogueCase(schema.Case):
    """A [[case]] table that states what the program must do."""

    prints: Annotated[list[Annotated[str, patterns.validate]], not_empty] = []
    asks_again: bool | None = None  # None: it may ask, and then meets the end of the input
    exits_with: Annotated[int, between(0, 255)] | None = None


class Wanted(Struct, frozen=True):
    """The `details` of a case."""

    prints: tuple[str, ...]
    asks_again: bool | None
    exits_with: int | None


def is_stated(case: Case) -> bool:
    """Whether the case's own table says all that a submission must do."""
    return isinstance(case.details, Wanted)


class Dialogue(Kind):
    """It has no outputs to compare: `observe` gives the verdict."""

    name = "dialogue"
    CaseKeys = DialogueCase
    runs_as_main = True

    def claims(self, table: Mapping[str, Any]) -> bool:
        is_call = "args" in table or "function" in table
        return not is_call and any(key in table for key in Wanted.__struct_fields__)

    def build(self, table: DialogueCase, files: CaseFiles) -> Built:
        if table.outputs:
            raise AssignmentError(
                "`outputs` are compared with the reference's, so give them a case of their own, "
                "without `prints`, `asks_again` or `exits_with`"
            )
        if unused := sorted(table.compare.keys() - _COMPARE_KEYS):
            raise AssignmentError(
                f"in `compare`, {text.listing(unused)} has no effect on a case that states what "
                "it wants. Only ignore_case and prompts do"
            )
        if table.asks_again and table.exits_with is not None:
            raise AssignmentError("a program that asks again has not exited: remove `exits_with`")
        wanted = Wanted(tuple(table.prints), table.asks_again, table.exits_with)
        return Built(wanted, given=astuple(wanted))

    def job(self, case: Case, default: Job) -> Job:
        typed = case.stdin or ""
        if typed and not typed.endswith("\n"):  # Else reading that line would ask for more.
            typed += "\n"
        return replace(
            default,
            stdin=typed,
            max_printed=_MAX_PRINTED,
            compare_prompts=case.comparison.prompts,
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
        replies = session.printed.replies(with_prompts=case.comparison.prompts)
        observed.judgement = _judge(case, replies, status)


def _judge(case: Case, replies: list[str], status: int | None) -> Judgement:
    """`status` is None if the program was stopped as it waited for more input."""
    wanted: Wanted = case.details
    if wanted.asks_again and status is not None:
        message = _("the program ended, but it should have asked for more input.")
        return Judgement(Verdict.WRONG, message, Cause.DID_NOT_ASK)
    if problem := patterns.find_missing(wanted.prints, replies, case.comparison.ignore_case):
        return Judgement(Verdict.WRONG, problem, Cause.WRONG_TEXT)
    if wanted.exits_with not in (None, status):
        message = _("the program ended with exit status {got}, and not {expected}.")
        message = message.format(got=status, expected=wanted.exits_with)
        return Judgement(Verdict.WRONG, message, Cause.WRONG_EXIT_STATUS)
    return Judgement(Verdict.PASSED)
