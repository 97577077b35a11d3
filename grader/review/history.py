"""Compares a grading with the one before it in the same results folder.

The class pipeline uses it to say whose score moved and why, and to notice a TA's decision that
was made on facts that no longer hold.
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from grader.common import text
from grader.common.errors import UsageError
from grader.model.results import SubmissionResult
from grader.review.overrides import FILE, Overrides
from grader.run.config import GradingConfig
from grader.store.results_folder import ResultsFolder

# The names under which the results folder remembers things.
_ASSIGNMENT = "exam"
_STUDENT = "student:"
_NO_SCORE = "no score"


class Move(Struct, frozen=True):
    """A score that differs from the last grading's."""

    id: str
    before: str
    after: str
    why: str

    def __str__(self) -> str:
        return text.one_line(f"{self.id}: {self.before} -> {self.after}, {self.why}")


class _Memo(Struct, frozen=True):
    """What is remembered of one student. A new field needs a default, for older folders."""

    score: str
    source: str  # a hash
    override: str | None  # the reason for a fixed score
    cases: dict[str, str]  # such as "wrong 0.5"
    added: str = "0"
    penalty: str = ""  # its reason
    decided_on: list[str] = []  # `facts` when the score was fixed
    held: bool = False
    # For each key of the student's own table: what was written, and `source` at that time.
    decisions: dict[str, tuple[str, str]] = {}
    symptoms: list[str] = []  # the ids that have given points to this source

    @property
    def facts(self) -> list[str]:
        """The hash of the source, and the score that the cases gave."""
        scores = [outcome.split(" ", 1)[1] for outcome in self.cases.values()]
        if _NO_SCORE in scores:
            return [self.source, _NO_SCORE]
        return [self.source, _shown(sum(map(Decimal, scores), Decimal(0)))]


class History:
    """Call `review` and `add` with each result, and `finish` when the reports are written."""

    def __init__(
        self, folder: ResultsFolder, config: GradingConfig, earlier: Sequence[SubmissionResult] = ()
    ) -> None:
        """`earlier` are the results of a release that remembered nothing about symptoms."""
        self._folder = folder
        self._now: dict[str, Any] = {"conditions": config.conditions, "cases": config.case_digests}
        self._before = folder.recall(_ASSIGNMENT)
        first = config.assignment.exercises[0]
        name = text.digest(config.assignment.title, first.file, first.kind_keys.get("function"))
        if self._before and self._before.get("name", name) != name and self._no_case_in_common():
            raise UsageError(f"{folder.path} holds another assignment's results. Choose another")
        self._now["name"] = name
        self.case_ages = self._now["ages"] = self._case_ages()
        self._earlier_symptoms = {
            result.id: [each.symptom for each in result.adjustments if each.symptom and each.add]
            for result in earlier
        }
        recalled = self._before or {}
        self.symptom_ids: dict[str, str] = recalled.get("symptom_ids", {})
        # The ids in overrides.toml that have ever reached a student.
        self.used_ids: set[str] = set(recalled.get("used_ids", ()))
        self.used_ids.update(*self._earlier_symptoms.values())
        self._remembered: dict[str, str] = {}
        self._moves: list[Move] = []

    def review(self, result: SubmissionResult, decisions: Overrides) -> SubmissionResult:
        """Hold a grade that was decided on other work, or that a symptom's points have left."""
        before = self._recall(result.id)
        now = self._decided(result, decisions, before)
        holds = [
            f"the submission has changed since you wrote its `{key}`. Change or remove that in "
            f"{FILE}"
            for key, (_written, source) in now.decisions.items()
            if source != now.source and (key != "handed_in" or result.timing)
        ]
        reaching = decisions.symptoms_of(result)
        lost = [each for each in now.symptoms if each not in reaching]
        if lost and result.symptoms and not result.override:
            holds.append(
                f"the points for {text.listing(lost)} no longer reach this student, whose work is "
                f"the same and now has {text.listing([each.id for each in result.symptoms])}. "
                f"Change the id in {FILE}, or remove its table"
            )
        return replace(result, holds=(*result.holds, *holds))

    def add(self, result: SubmissionResult, decisions: Overrides) -> SubmissionResult:
        """Remember a result, and return it with a warning if its fixed score may be out of date."""
        before = self._recall(result.id)
        now = self._decided(result, decisions, before)
        self.used_ids.update(now.symptoms)
        if result.override:
            result = replace(
                result, stale_override=_changes_since_decision(now, result.override.score)
            )
        self._remembered[_STUDENT + result.id] = json.dumps(asdict(now))

        if self._before and not before:
            self._moves.append(Move(result.id, "absent", now.score, "a new submission"))
        elif before and before.score != now.score:
            self._moves.append(Move(result.id, before.score, now.score, self._why(before, now)))
        return result

    def finish(self) -> list[Move]:
        """Store what the next grading is compared with, and return the scores that moved."""
        symptoms = {"symptom_ids": self.symptom_ids, "used_ids": sorted(self.used_ids)}
        self._remembered[_ASSIGNMENT] = json.dumps(self._now | symptoms)
        for name in self._folder.remembered_names():
            if name not in self._remembered:
                score = self._folder.recall(name)["score"]
                gone = Move(name.removeprefix(_STUDENT), score, "absent", "no longer in the source")
                self._moves.append(gone)
        self._folder.remember(self._remembered)
        return self._moves

    def _recall(self, student: str) -> _Memo | None:
        recalled = self._folder.recall(_STUDENT + student)
        if not recalled:
            return None
        return convert({"symptoms": self._earlier_symptoms.get(student, [])} | recalled, _Memo)

    def _decided(
        self, result: SubmissionResult, decisions: Overrides, before: _Memo | None
    ) -> _Memo:
        """The result's memo, with the points that the TA has given and the work they were for."""
        now = _memo(result)
        before = before or now
        tied = {}
        for key, written in decisions.for_student(result.id).about_the_work.items():
            old = before.decisions.get(key)
            tied[key] = old if old and old[0] == written else (written, before.source)
        now = replace(now, decisions=tied)
        if result.override:
            facts = _facts_at_decision(before, now)
            now = replace(now, decided_on=facts, decisions={"score": (tied["score"][0], facts[0])})
        ids = {
            *decisions.symptoms_of(result),
            *(before.symptoms if before.source == now.source else ()),
        }
        return replace(now, symptoms=sorted(ids & decisions.symptoms_with_points))

    def _no_case_in_common(self) -> bool:
        return set(self._before["cases"]).isdisjoint(self._now["cases"])

    def _case_ages(self) -> dict[str, int]:
        """0 for the cases of the first grading, 1 for the next to be added, and so on."""
        known: dict[str, int] = {}
        if self._before:
            known = self._before.get("ages") or dict.fromkeys(self._before["cases"], 0)
        newest = max(known.values(), default=-1) + 1
        return {name: known.get(name, newest) for name in self._now["cases"]}

    def _why(self, before: _Memo, now: _Memo) -> str:
        if now.held:
            return "the grade is held"
        if now.override:
            return f"overridden: {now.override}"
        if before.override:
            return "the override was removed"
        reasons = ["the grade is no longer held"] if before.held else []
        if before.cases != now.cases:
            reasons.append(self._why_the_cases_moved(before, now))
        if before.added != now.added:
            reasons.append(f"the points added by hand went from {before.added} to {now.added}")
        if before.penalty != now.penalty:
            reasons.append("the late penalty changed")
        return "; ".join(reasons) or "the maximum changed"

    def _why_the_cases_moved(self, before: _Memo, now: _Memo) -> str:
        old, new = before.cases, now.cases
        moved = [name for name in old | new if old.get(name) != new.get(name)]
        details = [_case_change(name, old.get(name), new.get(name)) for name in moved]

        changed = []
        if before.source != now.source:
            changed.append("the submission")
        for condition, digest in self._now["conditions"].items():
            if self._before["conditions"].get(condition) != digest:
                changed.append(condition)
        if any(self._before["cases"].get(name) != self._now["cases"].get(name) for name in moved):
            changed.append("the cases")
        if not changed and all(detail.endswith("points") for detail in details):
            changed.append("the points")
        cause = f"{text.listing(changed)} changed" if changed else "it was run again"
        return f"{cause} ({text.listing(details, 3)})"


def _memo(result: SubmissionResult) -> _Memo:
    return _Memo(
        score=_shown(result.score),
        source=result.work_hash,
        override=result.override.reason if result.override else None,
        cases={case.name: f"{case.verdict} {_shown(case.score)}" for case in result.cases},
        added=_shown(result.added),
        held=bool(result.holds),
        penalty=result.penalty.reason if result.penalty else "",
    )


def _facts_at_decision(before: _Memo, now: _Memo) -> list[str]:
    """What the TA had in front of them when they last changed the fixed score or its reason."""
    if before.decisions:
        unchanged = before.decisions.get("score") == now.decisions["score"]
    else:  # An earlier release wrote the memo.
        unchanged = before.override == now.override and now.decisions["score"][0].startswith(
            f"{before.score} "
        )
    if unchanged and before.decided_on:
        return before.decided_on
    return before.facts


def _changes_since_decision(now: _Memo, fixed: Decimal) -> str:
    (old_source, old_earned), (source, earned) = now.decided_on, now.facts
    changes = []
    if source != old_source:
        changes.append("the submission has changed")
    if earned not in (old_earned, _NO_SCORE):
        changes.append(f"the automatic score has changed from {old_earned} to {earned}")
    if not changes:
        return ""
    return f"since the score was fixed at {_shown(fixed)}, {' and '.join(changes)}"


def _case_change(case: str, before: str | None, now: str | None) -> str:
    if not before:
        return f"{case} was added"
    if not now:
        return f"{case} was removed"
    (old_verdict, old_score), (verdict, score) = before.split(" ", 1), now.split(" ", 1)
    if old_verdict != verdict:
        return f"{case}: {old_verdict} -> {verdict}"
    return f"{case}: {old_score} -> {score} points"


def _shown(score: Decimal | None) -> str:
    return _NO_SCORE if score is None else text.number(score)
