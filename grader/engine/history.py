"""Compares a run with the one before it: whose score moved, and why."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from grader.common import text
from grader.common.errors import UsageError
from grader.common.results import SubmissionResult
from grader.engine.config import GradingConfig
from grader.engine.store import ResultsFolder

_EXAM = "exam"
_STUDENT = "student:"


@dataclass(frozen=True)
class Move:
    id: str
    before: str
    after: str
    why: str

    def __str__(self) -> str:
        return text.one_line(f"{self.id}: {self.before} -> {self.after}, {self.why}")


class History:
    def __init__(self, folder: ResultsFolder, config: GradingConfig) -> None:
        self._folder = folder
        self._now: dict[str, Any] = {"conditions": config.conditions, "cases": config.case_digests}
        self._before = folder.recall(_EXAM)
        name = text.digest(
            config.assignment.title, config.assignment.file, config.assignment.function
        )
        if self._before and self._before.get("name", name) != name and self._no_case_in_common():
            raise UsageError(f"{folder.path} holds another assignment's results. Choose another")
        self._now["name"] = name
        self._remembered = {_EXAM: json.dumps(self._now)}
        self._moves: list[Move] = []

    def add(self, result: SubmissionResult) -> None:
        now: dict[str, Any] = {
            "score": _shown(result.score),
            "source": text.digest(result.source),
            "override": result.override and result.override.reason,
            "cases": {c.name: f"{c.verdict} {_shown(c.score)}" for c in result.cases},
        }
        self._remembered[_STUDENT + result.id] = json.dumps(now)
        before = self._folder.recall(_STUDENT + result.id)
        if self._before and not before:
            self._moves.append(Move(result.id, "absent", now["score"], "a new submission"))
        elif before and before["score"] != now["score"]:
            self._moves.append(
                Move(result.id, before["score"], now["score"], self._why(before, now))
            )

    def finish(self) -> list[Move]:
        """Call this once the reports are written: the next run is compared with them."""
        for name in self._folder.remembered_names():
            if name not in self._remembered:
                score = self._folder.recall(name)["score"]
                gone = Move(name.removeprefix(_STUDENT), score, "absent", "no longer in the source")
                self._moves.append(gone)
        self._folder.remember(self._remembered)
        return self._moves

    def _no_case_in_common(self) -> bool:
        return set(self._before["cases"]).isdisjoint(self._now["cases"])

    def _why(self, before: dict[str, Any], now: dict[str, Any]) -> str:
        if now["override"] or before["override"]:
            return (
                f"overridden: {now['override']}" if now["override"] else "the override was removed"
            )
        old, new = before["cases"], now["cases"]
        moved = [name for name in old | new if old.get(name) != new.get(name)]
        causes = ["the submission"] if before["source"] != now["source"] else []
        conditions = self._before["conditions"]
        causes += [what for what, d in self._now["conditions"].items() if conditions.get(what) != d]
        if any(self._before["cases"].get(name) != self._now["cases"].get(name) for name in moved):
            causes.append("the cases")
        details = [_change(name, old.get(name), new.get(name)) for name in moved]
        if not causes and all(detail.endswith("points") for detail in details):
            causes = ["the points"]
        cause = f"{text.listing(causes)} changed" if causes else "it was run again"
        return f"{cause} ({text.listing(details, 3)})"


def _change(case: str, before: str | None, now: str | None) -> str:
    if not before or not now:
        return f"{case} was {'added' if now else 'removed'}"
    (old_verdict, old_score), (verdict, score) = before.split(" ", 1), now.split(" ", 1)
    if old_verdict != verdict:
        return f"{case}: {old_verdict} -> {verdict}"
    return f"{case}: {old_score} -> {score} points"


def _shown(score: Decimal | None) -> str:
    return "no score" if score is None else text.number(score)
