"""Turns the tester's outcome into a verdict and a message."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from grader.common import text
from grader.common.judgement import Judgement
from grader.common.language import _
from grader.common.listing import Place
from grader.common.results import Verdict
from grader.explain import explain
from grader.kinds.tests.tester.outcome import DOCTESTS, Outcome, Status
from grader.sandbox import Session, outcomes, wire

# How pytest, unittest and Python begin their words when a result is None and should not be.
_GOT_NONE = re.compile(r"assert None ==|None != |\w+Error: .*'NoneType'")


class TestError(Exception):
    """The teacher's test is at fault, and not the code that it was run on."""


def judge(outcome: Outcome, session: Session) -> Judgement:
    """Raises TestError if the test is at fault, so that no student gets a zero for it."""
    listing, limits = session.program.listing, session.limits
    raised = _raised(outcome, session)
    match outcome.status:
        case Status.PASSED:
            judgement = Judgement(Verdict.PASSED)
        case Status.BROKEN:
            raise TestError(f"the test is broken, at {place(outcome)}: {outcome.detail}")
        case Status.REFUSED:
            raise TestError(
                f"the test can't be run on confined code, because at {place(outcome)} "
                f"{outcome.detail}. docs/tests.md lists what a test can't do"
            )
        case Status.RAISED if raised:
            judgement = explain(raised, listing, limits)
            judgement = replace(judgement, message=f"{judgement.message}\n{outcome.detail}".strip())
        case Status.MISSING:
            missing = outcomes.Missing(outcome.detail[:200], tuple(outcome.defined[:200]))
            judgement = explain(missing, listing, limits)
        case Status.TOO_LARGE:
            judgement = explain(outcomes.Unsendable("too large"), listing, limits)
        case Status.GARBLED | Status.RAISED:
            judgement = explain(outcomes.Stop.GARBLED, listing, limits)
        case Status.SKIPPED:
            message = _("the test was skipped, and so earns no points. {reason}")
            judgement = _wrong(message.format(reason=outcome.detail), "skipped")
        case Status.LIED:
            message = _("{method} says yes to anything, so no test can rest on its answer.")
            judgement = _wrong(message.format(method=outcome.detail), "equals everything")
        case _other:  # Status.FAILED
            judgement = _failed(outcome, raised, session)
    return _with_share(judgement, outcome.share)


def cautions(outcome: Outcome) -> Iterator[str]:
    """What the teacher should know of a test that the reference passes."""
    if outcome.trusted:
        yield f"the student's own {text.listing(outcome.trusted)} is believed, and could cheat"
    if not outcome.used_student:
        yield "the student's code is never used, so everyone passes"


def place(outcome: Outcome) -> str:
    """A copy of the student's file has lost its code, and so its line numbers too."""
    if outcome.where.startswith(DOCTESTS):
        return outcome.where.removeprefix(DOCTESTS).partition(":")[0]
    return outcome.where


def _raised(outcome: Outcome, session: Session) -> outcomes.Raised | None:
    with suppress(ValueError, RecursionError, wire.WireError):
        return wire.raised(json.loads(outcome.origin), session.files_by_number)
    return None


def _wrong(message: str, cause: str) -> Judgement:
    return Judgement(Verdict.WRONG, message.strip(), cause)


def _failed(outcome: Outcome, raised: outcomes.Raised | None, session: Session) -> Judgement:
    if outcome.detail:
        lines = [_("the test failed: {reason}").format(reason=outcome.detail)]
    else:
        lines = [_difference(outcome.expected, outcome.got)]
    where = Place()
    listing = session.program.listing
    if raised and listing.quote(raised.place):
        where = raised.place
        error = f"{raised.type}: {raised.text}".removesuffix(": ")
        if outcome.detail.startswith((error, raised.text or error)):
            error = _("your code was here.")
        lines.append(listing.point_at(where, error))
    elif _GOT_NONE.match(outcome.detail):
        lines.append(_("A function gives None if it ends without a `return`."))
    if outcome.bypassed:
        note = _("{method} was not asked, because the other side is plain data.")
        lines.append(note.format(method=outcome.bypassed[0]))
    cause = f"fails at {place(outcome)}"
    return Judgement(
        Verdict.WRONG, "\n".join(lines), cause, where, expected=outcome.expected, got=outcome.got
    )


def _difference(expected: str, got: str) -> str:
    """What a doctest's example should have shown, and what it did."""
    expected, got = expected.rstrip("\n"), got.rstrip("\n")
    if "\n" in expected and not got:
        return _("expected:\n{expected}\ngot nothing").format(expected=_indented(expected))
    if "\n" in expected or "\n" in got:
        message = _("expected:\n{expected}\ngot:\n{got}")
        return message.format(expected=_indented(expected), got=_indented(got))
    if not got:
        return _("expected {expected}, got nothing").format(expected=expected)
    if not expected:
        return _("expected nothing, got {got}").format(got=text.shorten(got, 300))
    return _("expected {expected}, got {got}").format(expected=expected, got=text.shorten(got, 300))


def _indented(lines: str) -> str:
    return "\n".join(f"    {line}" for line in lines.split("\n")[:20])


def _with_share(judgement: Judgement, share: float | None) -> Judgement:
    """Under `@partial_credit`, the test's own score counts, whether or not it then fails."""
    if share is None or (share == 1 and judgement.passed):
        return judgement
    if judgement.passed:
        message = _("the test gave {share:.0%} of its points.").format(share=share)
        judgement = _wrong(message, "partial credit")
    return replace(judgement, share=share)
