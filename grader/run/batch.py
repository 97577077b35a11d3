"""`Batch` grades recorded cases in one guest, for as long as that can't change a verdict."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grader.model.assignment import Case, Expected
from grader.model.judged import JudgedCase
from grader.model.judgement import Judgement, Verdict
from grader.model.limits import BORDERLINE
from grader.model.observed import Observed
from grader.model.submission import Work
from grader.run import self_contained
from grader.sandbox import Sandbox

if TYPE_CHECKING:
    from grader.run.runner import CaseRunner

# A timeout in a used guest has to be repeated alone. So there a case gets only this share of its
# limit, or this many times as long as the batch's slowest case, before it moves to a fresh guest.
_SHARE_OF_THE_LIMIT, _SLOWEST_CASE_FACTOR = 0.25, 3


class Batch:
    """One student's public or hidden cases of one exercise. `sandbox` is the runner's."""

    def __init__(
        self, runner: "CaseRunner", sandbox: Sandbox, work: Work, cases: Sequence[Case]
    ) -> None:
        self._runner = runner
        self._sandbox = sandbox
        self._work = work
        self._cases = cases
        self._slowest = 0.0

    def grade(self, case: Case, expected: Expected) -> JudgedCase:
        """A failure that an earlier case could have caused is run again in a fresh guest."""
        judged = None
        if self._sandbox.is_in_batch and not self._is_self_contained:
            judged = self._pass_in_used_guest(case, expected)
            if not judged:
                self._sandbox.end_batch()
        judged = judged or self._grade_in_trusted_guest(case, expected)
        if judged.verdict is not Verdict.TIMEOUT:
            self._slowest = max(self._slowest, judged.result().seconds)
        if judged.verdict is not Verdict.PASSED and not self._is_self_contained:
            self._sandbox.end_batch()  # The next is likely to fail too, and be run twice.
        return judged

    @cached_property
    def _is_self_contained(self) -> bool:
        """Whether neither the program nor the teacher's code in a case can leave state behind."""
        runner = self._runner
        sources = (runner.kind_of(case).own_code(case) for case in self._cases)
        if not all(map(self_contained.is_harmless_case, sources)):
            return False
        return runner.prepare(self._work, self._cases[0]).is_self_contained

    def _grade_in_trusted_guest(self, case: Case, expected: Expected) -> JudgedCase:
        """The guest is fresh, or has run only a self-contained program."""
        runner, work, is_used = self._runner, self._work, self._sandbox.is_in_batch
        observed = runner.observe(work, case, expected, draw=True, in_batch=len(self._cases) > 1)
        judged = runner.judge(work, case, expected, observed)
        if is_used and judged.verdict is not Verdict.PASSED and _depends_on_process(observed):
            alone = runner.observe(work, case, expected, draw=True)
            return runner.judge(work, case, expected, alone)
        return judged

    def _pass_in_used_guest(self, case: Case, expected: Expected) -> JudgedCase | None:
        """The result if it is a clear pass. Anything else is left to a run in a fresh guest."""
        run = self._runner.case_run(self._work, case, expected)
        if isinstance(run, Judgement):
            return None
        limit = run.limits.seconds
        seconds = max(_SHARE_OF_THE_LIMIT * limit, _SLOWEST_CASE_FACTOR * self._slowest)
        brief = replace(run.limits, seconds=min(seconds, (1 - BORDERLINE) * limit))
        with suppress(Exception):  # If the error is real, the fresh run raises it again.
            job = replace(run.job(with_own_files=False), in_batch=True)
            observed, _session = replace(run, limits=brief).observe(job, draw=False)
            judgement = run.judge.judge(expected.reference, observed)
            if judgement.passed:
                observed.recursed = run.needs_recursion and run.recurses(job)
                return self._runner.judge(self._work, case, expected, observed, judgement)
        return None


def _depends_on_process(observed: Observed) -> bool:
    """Whether a run lacked memory, died, or shows an address. A fresh guest might differ."""
    if failure := observed.judgement:
        has_died = failure.verdict is Verdict.CRASHED and not failure.crash
        if has_died or failure.verdict is Verdict.MEMORY or " at 0x" in failure.message:
            return True
    shown = observed.printed, *(repr(output.content) for output in observed.outputs.values())
    return any(" at 0x" in each for each in shown)
