"""Finds what suggests a fault in the assignment's set-up, rather than in a student's work.

One student's mistake is never an alert: every rule here needs several students to fail alike.
The overview gives `AlertFinder` each result, and the terminal summary, the class page and
results.json show what it finds.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sized
from dataclasses import dataclass, field

from grader.common import text
from grader.common.results import CaseResult, SubmissionResult, Verdict
from grader.engine.symptoms import difference_words, failure_words

_SMALL_CLASS = 20
_NEARLY_EVERYONE = 0.9
_MOST_OF_A_KIND = 5  # alerts. The rest are still there to see, as symptoms.


@dataclass(frozen=True)
class Alert:
    """Something for the TA to check before the grades go out."""

    kind: str
    finding: str
    advice: str
    students: tuple[str, ...]

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}"


@dataclass
class _CaseTally:
    """How the students who handed in something did on one case."""

    exercise: str
    passes: int = 0
    failed: list[str] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)  # by the words for each
    answers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    examples: dict[str, str] = field(default_factory=dict)  # for each answer, how it differs

    @property
    def tried(self) -> int:
        return self.passes + len(self.failed)


@dataclass
class _Agreement:
    """Students who give the same wrong answer to the first of `cases`, and mostly to the rest."""

    cases: list[str]
    students: list[str]
    example: str


class AlertFinder:
    """Call `add` with each student's result, and then `alerts`."""

    def __init__(self) -> None:
        self._size = 0
        self._cases: dict[str, _CaseTally] = {}
        self._mistakes: dict[tuple[str, str], str] = {}  # by student and exercise
        # These hold students' ids, as the keys of a dict to keep their order.
        self._missing_modules: dict[str, dict[str, None]] = defaultdict(dict)
        self._missing_names: dict[str, dict[str, None]] = defaultdict(dict)
        self._library_crashes: dict[str, dict[str, None]] = defaultdict(dict)
        self._broken_rules: dict[str, dict[str, None]] = defaultdict(dict)
        self._without_file: dict[str, list[str]] = defaultdict(list)  # by exercise
        self._without_time: list[str] = []
        self._stale_overrides: list[str] = []

    def add(self, result: SubmissionResult) -> None:
        self._size += 1
        if result.timing and not result.timing.handed_in:
            self._without_time.append(result.id)
        if result.stale_override:
            self._stale_overrides.append(result.id)
        for exercise in result.exercises:
            if not exercise.file and not exercise.source:
                self._without_file[exercise.name].append(result.id)
                continue
            if exercise.mistake:
                self._mistakes[result.id, exercise.name] = exercise.mistake
            for case in result.cases_of(exercise):
                if case.verdict is not Verdict.ERROR:
                    self._count_case(result.id, case)
                    self._count_cause(result.id, case, exercise.source)

    def alerts(self) -> list[Alert]:
        agreements, explained_cases = self._agreements()
        kinds = [
            self._missing_file_alerts(),
            self._failed_case_alerts(explained_cases),
            self._missing_module_alerts(),
            self._missing_name_alerts(),
            self._library_alerts(),
            self._rule_alerts(),
            agreements,
        ]
        found = []
        for alerts in kinds:
            found += _largest_first(alerts)[:_MOST_OF_A_KIND]
        return _largest_first(found) + self._paperwork_alerts()

    def _count_case(self, student: str, case: CaseResult) -> None:
        if case.name not in self._cases:
            self._cases[case.name] = _CaseTally(case.exercise)
        tally = self._cases[case.name]
        if case.passed:
            tally.passes += 1
            return
        tally.failed.append(student)
        tally.failures[failure_words(case)] += 1
        if case.verdict is Verdict.WRONG and case.answer and not _is_no_answer(case):
            tally.answers[case.answer].append(student)
            if len(tally.answers[case.answer]) == 2:  # Answers that nobody shares need no example.
                tally.examples[case.answer] = difference_words(case)

    def _count_cause(self, student: str, case: CaseResult, source: str) -> None:
        crash = case.crash
        if case.verdict is Verdict.FORBIDDEN:
            self._broken_rules[case.cause][student] = None
        elif crash and crash.missing and crash.type == "ModuleNotFoundError":
            self._missing_modules[crash.missing.partition(".")[0]][student] = None
        elif crash and crash.missing:
            counted = student in self._missing_names[crash.missing]
            if not counted and not _is_own_name(crash.missing, source):
                self._missing_names[crash.missing][student] = None
        elif crash and crash.inside:
            self._library_crashes[failure_words(case)][student] = None

    @property
    def _several(self) -> int:
        """How many students have to fail alike before chance is not the likely reason."""
        if self._size <= _SMALL_CLASS:
            return 2
        return max(3, self._size // 100)

    def _missing_module_alerts(self) -> list[Alert]:
        return [
            Alert(
                "missing module",
                f"{_students(students)} import {module}, which can't be found here.",
                "If they may use it, install it or list it under [provides], and grade again "
                "with --fresh. If not, write a comment for their symptom.",
                tuple(students),
            )
            for module, students in self._missing_modules.items()
            if len(students) >= 2
        ]

    def _missing_name_alerts(self) -> list[Alert]:
        return [
            Alert(
                "missing name",
                f"{_students(students)} use the name {name}, which is not defined here.",
                "It may have come from a module that the course gave out, or from another version "
                "of a library. If so, provide that module, and grade again.",
                tuple(students),
            )
            for name, students in self._missing_names.items()
            if len(students) >= self._several
        ]

    def _library_alerts(self) -> list[Alert]:
        return [
            Alert(
                "library",
                f"{_students(students)} crash outside their own code, with {words}.",
                "Check that this is the version that the course used, and that the cases give it "
                "what it expects. If their call is wrong, write a comment for their symptom.",
                tuple(students),
            )
            for words, students in self._library_crashes.items()
            if len(students) >= self._several
        ]

    def _rule_alerts(self) -> list[Alert]:
        return [
            Alert(
                "rule",
                f"{_students(students)} break the same rule: {cause}.",
                "Check that the statement gives this rule. To take no points for it, list it under "
                "`warn` in [rules].",
                tuple(students),
            )
            for cause, students in self._broken_rules.items()
            if len(students) >= _many_of(self._size)
        ]

    def _missing_file_alerts(self) -> list[Alert]:
        return [
            Alert(
                "no file",
                f"{len(students)} of {self._size} students have no file to grade for "
                f"{exercise or 'this assignment'}.",
                "Check that this is the right download, and that `file` is the name that the "
                "statement asks for.",
                tuple(students),
            )
            for exercise, students in self._without_file.items()
            if len(students) >= max(3, self._size / 2)
        ]

    def _failed_case_alerts(self, explained_cases: set[str]) -> list[Alert]:
        """One alert for all the cases of an exercise that nearly everyone fails."""
        by_exercise = defaultdict(list)
        for name, tally in self._cases.items():
            if _nearly_everyone_fails(tally) and name not in explained_cases:
                by_exercise[tally.exercise].append(name)
        alerts = []
        for names in by_exercise.values():
            worst = min(names, key=lambda name: self._cases[name].passes)
            tally = self._cases[worst]
            words, count = tally.failures.most_common(1)[0]
            finding = (
                f"Nearly everyone fails {_cases(names)}. On {worst}, {len(tally.failed)} of "
                f"{tally.tried} students fail, {count} of them with {words}."
            )
            advice = (
                "Check the input against the statement, types included, and check the limits and "
                "the reference."
            )
            students = {student: None for name in names for student in self._cases[name].failed}
            alerts.append(Alert("failed case", finding, advice, tuple(students)))
        return alerts

    def _agreements(self) -> tuple[list[Alert], set[str]]:
        """The alerts about wrong answers that many share, and the cases that these explain."""
        shared = []
        for name, tally in self._cases.items():
            for answer, students in tally.answers.items():
                if len(students) >= _many_of(tally.tried):
                    shared.append(_Agreement([name], students, tally.examples[answer]))
        shared.sort(key=lambda agreement: -len(agreement.students))

        merged: list[_Agreement] = []
        explained_cases = set()
        for agreement in shared:
            (name,) = agreement.cases
            if 2 * len(agreement.students) > len(self._cases[name].failed):
                explained_cases.add(name)
            for larger in merged:
                if self._is_same_disagreement(larger, agreement):
                    larger.cases.append(name)
                    break
            else:
                merged.append(agreement)
        return [self._agreement_alert(agreement) for agreement in merged], explained_cases

    def _is_same_disagreement(self, larger: _Agreement, smaller: _Agreement) -> bool:
        exercises = {self._cases[agreement.cases[0]].exercise for agreement in (larger, smaller)}
        in_both = set(larger.students) & set(smaller.students)
        return len(exercises) == 1 and 2 * len(in_both) > len(smaller.students)

    def _agreement_alert(self, agreement: _Agreement) -> Alert:
        first, *others = agreement.cases
        tally = self._cases[first]
        finding = (
            f"{len(agreement.students)} of {tally.tried} students agree on an answer to {first} "
            f"that is not the reference's ({agreement.example}), and {tally.passes} pass."
        )
        if others:
            finding += f" Most of them also agree on {_cases(others)}."
        advice = (
            "Read the statement as they did. If the reference is wrong, fix it and record again. "
        )
        mistakes = Counter(self._mistakes.get((s, tally.exercise)) for s in agreement.students)
        mistake = mistakes.most_common(1)[0][0]
        if mistake:
            advice += f"If both readings are fair, list {mistake} under `accept`."
        else:
            advice += (
                "If both readings are fair, accept theirs too, or add points to their symptom."
            )
        return Alert("same answer", finding, advice, tuple(agreement.students))

    def _paperwork_alerts(self) -> list[Alert]:
        alerts = []
        if self._without_time:
            finding = (
                f"The hand-in time is unknown for {_students(self._without_time)}, so they have "
                "no late penalty."
            )
            advice = (
                "For Moodle, give the grading worksheet with --times. Otherwise write `handed_in` "
                "in overrides.toml for those who were late."
            )
            alerts.append(Alert("unknown time", finding, advice, tuple(self._without_time)))
        if self._stale_overrides:
            finding = (
                f"The fixed score may be out of date for {_students(self._stale_overrides)}: the "
                "submission or its automatic score has changed since."
            )
            advice = "In overrides.toml, change the `score`, or its `reason` to confirm it."
            alerts.append(Alert("fixed score", finding, advice, tuple(self._stale_overrides)))
        return alerts


def _many_of(size: int) -> float:
    """A quarter of a small class, falling to a tenth of 200 students. Never fewer than four."""
    return max(4, min(size / 4, 10 + size / 20))


def _nearly_everyone_fails(tally: _CaseTally) -> bool:
    if tally.passes == 1:  # In a small class, the one may be the teacher's own solution.
        return tally.tried >= 8
    return len(tally.failed) >= max(3, _NEARLY_EVERYONE * tally.tried)


def _is_no_answer(case: CaseResult) -> bool:
    """Unfinished functions all return None. That is not a reading of the statement."""
    return case.cause in ("no value", "missing file")


def _is_own_name(name: str, source: str) -> bool:
    """Whether a missing name is the student's own variable or function, used in the wrong place."""
    word = re.escape(name)
    defined = rf"\b(def|class|for|as|global)\s+{word}\b|(?<![\w.]){word}\s*[-+*/]?=(?!=)"
    return len(name) == 1 or bool(re.search(defined, source))


def _largest_first(alerts: list[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: -len(alert.students))


def _students(students: Sized) -> str:
    return text.count(len(students), "student")


def _cases(names: list[str]) -> str:
    return text.listing(names, 4)
