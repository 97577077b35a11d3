"""Builds the verdict and the student's message for one run of a teacher's test."""

import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from grader import rules as course_rules
from grader.common import text
from grader.common.language import _
from grader.explain import explain
from grader.model.assignment import Rules
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.limits import Limits
from grader.model.listing import Listing, Place
from grader.sandbox import outcomes, wire
from grader.suites import assertions, sources
from grader.suites.decoy_sites import Site
from grader.suites.records import DOCTESTS, Failure, Test, TestRun

FAILED_BY_REFERENCE = "the reference fails this test too. `grader verify` says how"
_MAX_WARNINGS = 20
_MAX_EXAMPLES = 8
# How pytest, unittest and Python begin their message when a result is None and should not be.
_GOT_NONE = re.compile(r"assert None ==|None != |\w+Error: .*'NoneType'")


class RunJudge(Struct, frozen=True):
    """Judges one submission's test runs. `files` are the teacher's files in those runs."""

    listing: Listing
    rules: Rules
    files: Mapping[str, bytes]
    original_lines: Mapping[str, list[int]]  # for the files whose hidden tests were removed

    def judge(self, run: TestRun, limits: Limits) -> Judgement:
        judgement = self._judgement(run, limits)
        if run.test.hide_errors_message and not judgement.passed:
            judgement = Judgement(
                judgement.verdict, run.test.hide_errors_message, Cause.HIDDEN_ERROR
            )
        if run.score is None:
            return judgement
        weight = run.test.weight or 0
        if judgement.passed and run.score < weight:
            message = _("the test gave {score:g} of its {points:g} points.")
            message = message.format(score=run.score, points=weight)
            judgement = wrong(message, cause=Cause.PARTIAL_CREDIT)
        return replace(judgement, test_score=(run.score, weight))

    def warnings_of(self, run: TestRun) -> tuple[str, ...]:
        """The broken rules that only warn, each once."""
        violations = list(dict.fromkeys(run.warnings))[:_MAX_WARNINGS]
        return tuple(course_rules.describe(each, self.rules, self.listing) for each in violations)

    def what_ran(self, run: TestRun) -> str:
        """The test's lines up to the one that failed, or else its name."""
        file, line = self._failing_line(run)
        quoted = ""
        if run.mismatch:
            quoted = quote_examples(run.mismatch.sources[-_MAX_EXAMPLES:])
        elif line:
            quoted = sources.quote(sources.decode(self.files[file]), line)
        if not quoted or run.test.hide_errors_message:
            return run.test.full_name
        return f"# {_place(file, line)}\n{quoted}"

    def assertion(self, run: TestRun) -> assertions.Described | None:
        """The failed assertion, if its values are known."""
        if not run.failure or not run.failure.lines or run.failure.lines[-1][0] not in self.files:
            return None
        file, line = run.failure.lines[-1]
        return assertions.describe(run.failure, sources.decode(self.files[file]), line)

    def _judgement(self, run: TestRun, limits: Limits) -> Judgement:
        if isinstance(run.ending, outcomes.Violation):
            return course_rules.forbidden([run.ending], self.rules, self.listing)
        if run.ending:
            return explain(run.ending, self.listing, limits, run.stack)
        if run.outcome and run.outcome.status == "passed":
            return Judgement(Verdict.PASSED)
        failure = run.failure or Failure()
        if run.mismatch and not run.mismatch.is_unexpected_exception:
            return self._failed(run, failure)
        raised = self.raised(failure.raised)
        if raised:
            judgement = explain(raised, self.listing, limits)
            return replace(judgement, message=f"{judgement.message}\n{failure.notes}".strip())
        if failure.missing:
            missing = outcomes.Missing(failure.missing[:200], tuple(failure.defined[:200]))
            return explain(missing, self.listing, limits)
        if failure.is_skip or (run.outcome and run.outcome.status == "skipped"):
            message = _("the test was skipped, and so earns no points. {reason}")
            return wrong(message.format(reason=failure.text), cause=Cause.SKIPPED)
        return self._failed(run, failure)

    def _failed(self, run: TestRun, failure: Failure) -> Judgement:
        expected = got = ""
        if run.mismatch and not run.mismatch.is_unexpected_exception:
            expected, got = run.mismatch.expected, run.mismatch.got[:2000]
            lines = [difference(expected, got)]
        elif described := self.assertion(run):
            lines = [f"{described.message}\n{failure.notes}".strip()]
            if described.pair:
                expected, got = map(assertions.for_page, described.pair)
        elif failure.text:
            reason = f"{assertions.without_markers(failure.text)}\n{failure.notes}".strip()
            lines = [_("the test failed: {reason}").format(reason=reason)]
        else:
            lines = [_("the test failed.")]
        where = Place()
        raised = self.raised(failure.raised or failure.caused_by)
        if raised and self.listing.quote(raised.place):
            where = raised.place
            error = f"{raised.type}: {raised.text}".removesuffix(": ")
            if not got and failure.text.startswith((error, raised.text or error)):
                error = _("your code was here.")
            lines.append(self.listing.point_at(where, error))
        elif got == "None" or (not got and _GOT_NONE.match(failure.text)):
            lines.append(advice_on_none())
        file, line = self._failing_line(run)
        # A symptom's id is made from `detail`, so use the line in the teacher's original file.
        numbers = self.original_lines.get(file, [])
        original = numbers[line - 1] if 0 < line <= len(numbers) else line
        judgement = wrong("\n".join(lines), f"fails at {_place(file, original)}")
        return replace(judgement, place=where, expected=expected, got=got)

    def _failing_line(self, run: TestRun) -> tuple[str, int]:
        """The innermost line in the test's own file, or else in any of the teacher's."""
        if run.mismatch:
            return run.test.file, run.mismatch.line
        lines = [
            each for each in (run.failure.lines if run.failure else ()) if each[0] in self.files
        ]
        own = [place for place in lines if place[0] == run.test.file]
        return (own or lines or [(run.test.file, 0)])[-1]

    def raised(self, described: object) -> outcomes.Raised | None:
        with suppress(wire.WireError):
            return wire.raised(described, list(self.listing.sources))
        return None


def quote_examples(examples: list[str]) -> str:
    return "\n".join(">>> " + source.rstrip().replace("\n", "\n... ") for source in examples)


def advice_on_none() -> str:
    return _("A function gives None if it ends without a `return`.")


def cheated(test: Test, site: Site) -> Judgement:
    """The verdict on a test that was passed together with its decoy."""
    message = _(
        "your code passes this test, and also passes it after this change, which makes it wrong:"
        "\n{change}\nNo right answer can pass both, so the test earns no points."
    )
    change = "" if test.hide_errors_message else f"    {site.description}"
    return wrong(message.format(change=change), cause=Cause.PASSES_A_DECOY)


def _place(file: str, line: int) -> str:
    """Format "file:line". Doctests from a stripped copy get no line number, as it is wrong."""
    has_line = line and not file.startswith(DOCTESTS)
    return f"{file}:{line}" if has_line else file.removeprefix(DOCTESTS)


def wrong(message: str, detail: str = "", cause: Cause = Cause.TEST_FAILED) -> Judgement:
    return Judgement(Verdict.WRONG, message.strip(), cause, detail=detail)


def difference(expected: str, got: str) -> str:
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
