"""Stores a snapshot of each student at every grading, and reports score changes with reasons."""

import json
import time
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from msgspec import Struct, convert
from msgspec.structs import asdict

from grader.common import text
from grader.common.errors import UsageError
from grader.kinds import default_function
from grader.model.results import SubmissionResult
from grader.review.bindings import Binding, Stamp, work_version
from grader.review.symptoms import IssuedIds
from grader.run.config import GradingConfig
from grader.store.results_folder import ResultsFolder

# Keys in the results database's `memory` table, which persists between runs.
_ASSIGNMENT = "exam"
_STUDENT = "student:"

NO_SCORE = "no score"
_ABSENT = "absent"  # the score of a student who is no longer in the source


class Move(Struct, frozen=True):
    """A score that differs from the last grading's."""

    id: str
    before: str
    after: str
    why: str

    def __str__(self) -> str:
        return text.one_line(f"{self.id}: {self.before} -> {self.after}, {self.why}")


class Snapshot(Struct):
    """One student at one grading. A new field needs a default, so that older folders open."""

    score: str
    source: str  # the version of the work, from `bindings.work_version`
    override: str | None  # the reason for a fixed score
    cases: dict[str, str]  # such as "wrong 0.5"
    added: str = "0"
    penalty: str = ""  # its reason
    decided_on: list[str] = []  # `facts` when the score was fixed
    held: bool = False
    decisions: dict[str, Binding] = {}
    symptoms: list[str] = []  # the ids that have given points to this version of the work
    first_data: str = ""  # the hash of the data files that the folder first saw
    version: str = ""  # `SubmissionResult.version`
    stamps: dict[str, Stamp] = {}  # of hand-written marks and notes
    rubric: dict[str, str] = {}  # each item's points
    maximums: dict[str, str] = {}  # each item's maximum
    changed_at: int = 0  # Unix time of this version's first grading; 0 if the work never changed

    @classmethod
    def of(
        cls, result: SubmissionResult, code: str, data: str, before: "Snapshot | None"
    ) -> "Snapshot":
        """`code` and `data` are the hashes of the student's code and data files."""
        first_data = (before and before.first_data) or data
        source = work_version(code, data, first_data)
        changed_at = before.changed_at if before else 0
        if before and (before.source != source or before.version not in ("", result.version)):
            changed_at = int(time.time())
        return cls(
            score=score_text(result.score),
            source=source,
            override=result.override.reason if result.override else None,
            cases={case.name: f"{case.verdict} {score_text(case.score)}" for case in result.cases},
            version=result.version,
            first_data=first_data,
            changed_at=changed_at,
        )

    @property
    def facts(self) -> list[str]:
        """The version of the work, and the score that the cases gave."""
        scores = [outcome.split(" ", 1)[1] for outcome in self.cases.values()]
        if NO_SCORE in scores:
            return [self.source, NO_SCORE]
        return [self.source, score_text(sum(map(Decimal, scores), Decimal(0)))]


class History:
    """Call `add` with each result, and `finish` when the reports are written."""

    def __init__(
        self, folder: ResultsFolder, config: GradingConfig, earlier: Sequence[SubmissionResult] = ()
    ) -> None:
        """`earlier` are the results of a release that stored no symptoms in its snapshots."""
        self._folder = folder
        self._now: dict[str, Any] = {"conditions": config.conditions, "cases": config.case_digests}
        self._before = folder.recall(_ASSIGNMENT)
        first = config.assignment.exercises[0]
        name = text.digest(config.assignment.title, first.file, default_function(first))
        is_renamed = self._before and self._before.get("name", name) != name
        if is_renamed and set(self._before["cases"]).isdisjoint(config.case_digests):
            raise UsageError(f"{folder.path} holds another assignment's results. Choose another")
        self._now["name"] = name
        self.case_ages = self._now["ages"] = self._case_ages()
        self._earlier_symptoms = {
            result.id: [each.symptom for each in result.adjustments if each.symptom and each.add]
            for result in earlier
        }
        recalled = self._before or {}
        issued = recalled.get("symptom_ids", {})
        self.symptom_ids = IssuedIds(issued, set(issued.values()))
        # The symptom ids in overrides.toml that have ever matched a student.
        self.used_ids: set[str] = set(recalled.get("used_ids", ()))
        self.used_ids.update(*self._earlier_symptoms.values())
        self._remembered: dict[str, str] = {}
        self._moves: list[Move] = []

    def recall(self, student: str) -> Snapshot | None:
        stored = self._folder.recall(_STUDENT + student)
        if not stored:
            return None
        return convert({"symptoms": self._earlier_symptoms.get(student, [])} | stored, Snapshot)

    def add(self, result: SubmissionResult, before: Snapshot | None, now: Snapshot) -> None:
        """Record a student. `result` must be final, with released holds already removed."""
        now.score, now.held = score_text(result.score), bool(result.holds)
        now.added = score_text(result.added)
        now.penalty = result.penalty.reason if result.penalty else ""
        now.rubric = {item.name: _mark_text(item.points) for item in result.rubric}
        self.used_ids.update(now.symptoms)
        self._remembered[_STUDENT + result.id] = json.dumps(asdict(now))
        if before and before.score not in (now.score, _ABSENT):
            self._moves.append(
                Move(result.id, before.score, now.score, self._describe_change(before, now))
            )
        elif self._before and (not before or before.score == _ABSENT):
            self._moves.append(Move(result.id, _ABSENT, now.score, "a new submission"))

    def finish(self) -> list[Move]:
        """Store what the next grading is compared with, and return the scores that moved."""
        symptoms = {"symptom_ids": self.symptom_ids.by_key, "used_ids": sorted(self.used_ids)}
        self._remembered[_ASSIGNMENT] = json.dumps(self._now | symptoms)
        for name in self._folder.remembered_names():
            if name in self._remembered:
                continue
            gone = self._folder.recall(name)  # It is kept: its bindings matter if they return.
            self._remembered[name] = json.dumps(gone | {"score": _ABSENT})
            if gone["score"] != _ABSENT:
                student = name.removeprefix(_STUDENT)
                self._moves.append(Move(student, gone["score"], _ABSENT, "no longer in the source"))
        self._folder.remember(self._remembered)
        return self._moves

    def _case_ages(self) -> dict[str, int]:
        """0 for the cases of the first grading, 1 for the next to be added, and so on."""
        known: dict[str, int] = {}
        if self._before:
            known = self._before.get("ages") or dict.fromkeys(self._before["cases"], 0)
        newest = max(known.values(), default=-1) + 1
        return {name: known.get(name, newest) for name in self._now["cases"]}

    def _describe_change(self, before: Snapshot, now: Snapshot) -> str:
        if now.held:
            return "the grade is held"
        if now.override:
            return f"overridden: {now.override}"
        if before.override:
            return "the override was removed"
        reasons = ["the grade is no longer held"] if before.held else []
        if before.cases != now.cases:
            reasons.append(self._describe_case_changes(before, now))
        for item in before.rubric | now.rubric:
            old, new = before.rubric.get(item, _ABSENT), now.rubric.get(item, _ABSENT)
            if old != new:
                reasons.append(f"the mark for {item} went from {old} to {new}")
        if before.added != now.added:
            reasons.append(f"the points added by hand went from {before.added} to {now.added}")
        if before.penalty != now.penalty:
            reasons.append("the late penalty changed")
        return "; ".join(reasons) or "the maximum changed"

    def _describe_case_changes(self, before: Snapshot, now: Snapshot) -> str:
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


def _case_change(case: str, before: str | None, now: str | None) -> str:
    if not before:
        return f"{case} was added"
    if not now:
        return f"{case} was removed"
    (old_verdict, old_score), (verdict, score) = before.split(" ", 1), now.split(" ", 1)
    if old_verdict != verdict:
        return f"{case}: {old_verdict} -> {verdict}"
    return f"{case}: {old_score} -> {score} points"


def _mark_text(points: Decimal | None) -> str:
    return "unmarked" if points is None else text.number(points)


def score_text(score: Decimal | None) -> str:
    return NO_SCORE if score is None else text.number(score)
