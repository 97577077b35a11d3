"""Alerts about a cause of failure that students share: a module, a name, a library or a rule."""

import re
from collections import defaultdict

from grader.model.results import CaseResult, SubmissionResult, Verdict
from grader.report.alerts.alert import Alert, many, several
from grader.review.symptoms import failure_words, missing_name

# For each kind of alert: what its students do, and what the TA can do about it.
_WORDS = {
    "missing module": (
        "import {}, which can't be found here",
        "If they may use it, install it or list it under [provides], and grade again. "
        "If not, write a comment for their symptom.",
    ),
    "missing name": (
        "use the name {}, which is not defined here",
        "It may have come from a module that the course gave out, or from another version of a "
        "library. If so, provide that module, and grade again.",
    ),
    "library": (
        "crash outside their own code, with {}",
        "Check that this is the version that the course used, and that the cases give it what it "
        "expects. If their call is wrong, write a comment for their symptom.",
    ),
    "rule": (
        "break the same rule: {}",
        "Check that the statement gives this rule. To take no points for it, list it under `warn` "
        "in [rules].",
    ),
}


class SharedCauses:
    """Lists the students for each cause that may lie outside their own code."""

    def __init__(self) -> None:
        self._students: dict[tuple[str, str], list[str]] = defaultdict(list)  # by kind and cause

    def add(self, result: SubmissionResult) -> None:
        causes = []
        for exercise in result.exercises:
            source = "\n".join([exercise.source, *exercise.modules.values()])
            for case in result.cases_of(exercise):
                cause = _outside_cause(case, source)
                if cause and cause not in causes:
                    causes.append(cause)
        for cause in causes:
            self._students[cause].append(result.id)

    def alerts(self, class_size: int) -> list[Alert]:
        fewest = {
            "missing module": 2,
            "missing name": several(class_size),
            "library": several(class_size),
            "rule": many(class_size),
        }
        alerts = []
        for (kind, cause), students in self._students.items():
            if len(students) >= fewest[kind]:
                deed, advice = _WORDS[kind]
                finding = f"{len(students):,} students {deed.format(cause)}."
                alerts.append(Alert(kind, finding, advice, tuple(students)))
        return alerts


def _outside_cause(case: CaseResult, source: str) -> tuple[str, str] | None:
    """The kind of alert that a case counts towards, and its cause in words."""
    crash = case.crash
    if case.verdict is Verdict.FORBIDDEN:
        return "rule", case.cause_label
    if crash is None:
        return None
    if crash.missing and crash.type == "ModuleNotFoundError":
        return "missing module", crash.missing.partition(".")[0]
    name = missing_name(crash)
    if name and not _is_own_name(name, source):
        return "missing name", name
    # A missing file is a student's leftover trial call. If the case lacks it, everyone fails.
    if crash.inside and crash.type != "FileNotFoundError":
        return "library", failure_words(case)
    return None


def _is_own_name(name: str, source: str) -> bool:
    """Whether a missing name is the student's own variable or function, used in the wrong place."""
    word = re.escape(name)
    defined = rf"\b(def|class|for|as|global)\s+{word}\b|(?<![\w.]){word}\s*[-+*/]?=(?!=)"
    return len(name) == 1 or bool(re.search(defined, source))
