"""Alerts about the download and overrides.toml: missing files and times, and stale scores."""

from collections import defaultdict

from grader.common import text
from grader.model.results import SubmissionResult
from grader.report.alerts.alert import Alert


class Paperwork:
    """Lists the students whose grade rests on something that is missing or out of date."""

    def __init__(self) -> None:
        self._without_file: dict[str, list[str]] = defaultdict(list)  # by exercise
        self._without_time: list[str] = []
        self._stale_scores: list[str] = []

    def add(self, result: SubmissionResult) -> None:
        for exercise in result.exercises:
            if not exercise.file and not exercise.source:
                self._without_file[exercise.name].append(result.id)
        if result.has_file and result.timing and not (result.timing.handed_in or result.holds):
            self._without_time.append(result.id)
        if result.stale_override:
            self._stale_scores.append(result.id)

    def alerts(self, class_size: int) -> list[Alert]:
        alerts = []
        for exercise, students in self._without_file.items():
            if len(students) >= max(3, class_size / 2):
                alerts.append(_no_file(exercise, students, class_size))
        if self._without_time:
            alerts.append(_unknown_time(self._without_time))
        if self._stale_scores:
            alerts.append(_stale_score(self._stale_scores))
        return alerts


def _no_file(exercise: str, students: list[str], class_size: int) -> Alert:
    return Alert(
        "no file",
        f"{len(students)} of {class_size} students have no file to grade for "
        f"{exercise or 'this assignment'}.",
        "Check that this is the right download, and that `file` is the name that the statement "
        "asks for.",
        tuple(students),
    )


def _unknown_time(students: list[str]) -> Alert:
    return Alert(
        "unknown time",
        f"The hand-in time is unknown for {text.count(len(students), 'student')}, so they have no "
        "late penalty.",
        "Give Moodle's grading worksheet with --times, or write `handed_in` in overrides.toml for "
        "those who were late.",
        tuple(students),
    )


def _stale_score(students: list[str]) -> Alert:
    return Alert(
        "fixed score",
        f"The fixed score may be out of date for {text.count(len(students), 'student')}: the "
        "submission or its automatic score has changed since.",
        "In overrides.toml, change the `score`, or its `reason` to confirm it.",
        tuple(students),
    )
