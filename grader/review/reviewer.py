"""Turns the cases' points into a grade: applies overrides, marks, lateness and holds."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.model.assignment import RubricItem
from grader.model.late import LatePolicy
from grader.model.results import SubmissionResult
from grader.model.submission import Submission
from grader.review import bindings, lateness
from grader.review.bindings import WORKSHEET, Binding
from grader.review.decision_files import file_name
from grader.review.history import NO_SCORE, Snapshot, score_text
from grader.review.marks import StudentMarks
from grader.review.overrides import FILE, Overrides
from grader.review.remembered_options import GradingOptions
from grader.review.tables import StudentDecision
from grader.review.unreviewed import Unreviewed


class Reviewer(Struct, frozen=True):
    """Applies the TAs' decisions to a student. It runs nothing and stores nothing."""

    late: LatePolicy | None
    rubric: Sequence[RubricItem]
    options: GradingOptions
    overrides: Overrides
    misspelt: Mapping[str, Sequence[str]]  # from `Overrides.misspelt_ids`
    last_reported: Callable[[str], SubmissionResult | None] = lambda _: None  # by student
    has_new_worksheet: bool = False  # This run was given --times.
    forgets_options: bool = False

    def review(self, student: Unreviewed) -> tuple[SubmissionResult, Snapshot]:
        """Returns the final result, and the snapshot for the history."""
        overrides, submission, before = self.overrides, student.submission, student.snapshot
        result = replace(student.result, assigned_to=overrides.assigned.get(student.result.id, ""))
        own, misspelt = overrides.for_student(result.id), self.misspelt.get(result.id, ())
        result = overrides.apply(result, misspelt)
        now = Snapshot.of(result, student.code_hash, student.data_hash, before)
        marks = StudentMarks(overrides, result, before or now, now, self.last_reported)
        result, firm_holds = marks.apply(self.rubric)
        result = lateness.review(result, submission, self.late, own)

        self._bind_overrides(own, before or now, now)
        holds = [*result.holds, *self._bind_worksheet(submission, own, before or now, now)]
        if result.earned is not None and result.earned < result.max_earned:
            advice = f"To grade another file, name it with `file` in {FILE}"
            holds += [f"{doubt.removesuffix('.')}. {advice}" for doubt in submission.unsure]
        if any(case.crash and case.crash.is_refused_multiprocessing for case in result.cases):
            holds.append(
                "the work lost points because the sandbox refuses multiprocessing, and may be "
                f"right. Look at it, and give its `score` in {FILE}"
            )
        outdated = bindings.outdated(now.decisions, now.source)
        if result.override:  # A fixed score depends on neither the time nor the choice of file.
            holds = []
            result = replace(
                result,
                stale_override=_stale_override(now, result.override.score),
                changed_since_marked=result.changed_since_marked and "score" not in outdated,
            )
        else:
            firm_holds += overrides.disputes_about(result)
        holds += [
            f"the submission has changed since you wrote its `{key}`. Change or remove that in "
            f"{file_name(overrides.author(result.id, key))}"
            for key in outdated
            if key != WORKSHEET and (key != "handed_in" or result.timing)
        ]
        holds += self._track_symptoms(result, before or now, now)
        result = replace(result, holds=tuple(holds))
        return overrides.settle(result, now.source, misspelt, firm_holds), now

    def _bind_overrides(self, own: StudentDecision, before: Snapshot, now: Snapshot) -> None:
        """A new override is bound to the work in the last report, which is what the TA saw."""
        for key, value in own.versioned_overrides.items():
            now.decisions[key] = bindings.bind(before.decisions.get(key), value, before.source)
        if now.override is None:
            return
        fixed = now.decisions["score"]
        if before.decisions:
            is_unchanged = before.decisions.get("score") == fixed
        else:  # The first release stored no bindings.
            is_unchanged = before.override == now.override and fixed.value.startswith(
                f"{before.score} "
            )
        now.decided_on = before.decided_on if is_unchanged and before.decided_on else before.facts
        now.decisions["score"] = Binding(fixed.value, now.decided_on[0])

    def _bind_worksheet(
        self, submission: Submission, own: StudentDecision, before: Snapshot, now: Snapshot
    ) -> list[str]:
        """Returns the holds for a worksheet whose time may not be this work's."""
        if not self.options.times:
            return []
        binding = None if self.forgets_options else before.decisions.get(WORKSHEET)
        binding = binding or self.options.legacy_time_binding(submission, now.source)
        time, days_late = submission.handed_in, partial(self._days_late, own)
        if self.has_new_worksheet:
            selection = text.digest(self.options.path or "", own.files)
            binding = bindings.bind_time(binding, time, selection, now.source, days_late)
        if binding:
            now.decisions[WORKSHEET] = binding
        if not self.late or own.handed_in:
            return []
        if not binding or binding.work != now.source:
            return [
                "the work has changed since the worksheet was given. Give a new one with --times"
            ]
        if earlier := bindings.moved_from(binding, time, days_late):
            return [
                f"the worksheet's time has moved from {earlier} to {time}, but the work is the "
                "same. Download the submissions and the worksheet again"
            ]
        return []

    def _days_late(self, own: StudentDecision, time: datetime) -> int:
        return lateness.days_late(self.late, time, own.due) if self.late else 0

    def _track_symptoms(
        self, result: SubmissionResult, before: Snapshot, now: Snapshot
    ) -> list[str]:
        """Returns a hold if unchanged work has lost a symptom's points because the id changed."""
        matching = self.overrides.symptoms_of(result)
        earlier = before.symptoms if before.source == now.source else ()
        now.symptoms = sorted({*matching, *earlier} & self.overrides.symptoms_with_points)
        lost = [each for each in now.symptoms if each not in matching]
        if not lost or not result.symptoms or result.override:
            return []
        return [
            f"the points for {text.listing(lost)} no longer reach this student, whose work is "
            f"the same and now has {text.listing([each.id for each in result.symptoms])}. "
            f"Change the id in {FILE}, or remove its table"
        ]


def _stale_override(now: Snapshot, fixed: Decimal) -> str:
    """What has changed since the score was fixed, or "" if nothing has."""
    (old_source, old_earned), (source, earned) = now.decided_on, now.facts
    changes = []
    if source != old_source:
        changes.append("the submission has changed")
    if earned not in (old_earned, NO_SCORE):
        changes.append(f"the automatic score has changed from {old_earned} to {earned}")
    if not changes:
        return ""
    return f"since the score was fixed at {score_text(fixed)}, {' and '.join(changes)}"
