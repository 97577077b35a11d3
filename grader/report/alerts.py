"""Finds patterns across a class that suggest a fault in the assignment, not in a student's work.

The terminal summary, the class page and results.json show the alerts. See docs/review.md.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct, field

from grader.common import text
from grader.model.judgement import Cause, Verdict
from grader.model.results import CaseResult, SubmissionResult
from grader.review.symptoms import answer_id, difference_words, failure_words, missing_name

_MAX_PER_KIND = 5  # The report still shows the others as symptoms.
_MAX_NAMED_CASES = 4
_SMALL_CLASS = 20
_NEARLY_EVERYONE = 0.9
_NO_ANSWER = {Cause.NO_VALUE, Cause.MISSING_FILE, Cause.EMPTY_RESULT}


class Alert(Struct, frozen=True):
    """Something for the TA to check before the grades go out. `students` are ids."""

    kind: str
    finding: str
    advice: str
    students: tuple[str, ...]
    symptom: str = ""  # an id for overrides.toml that matches exactly these students
    subject: str = ""  # the module, name, rule or exercise that it is about

    @property
    def id(self) -> str:
        """What a comment for its students is stored under. It stays when they change."""
        return self.symptom or f"alert-{text.digest(self.kind, self.subject)[:8]}"

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}"


def _crash_threshold(class_size: int) -> int:
    """How many students must crash the same way before chance is an unlikely reason."""
    return 2 if class_size <= _SMALL_CLASS else max(3, class_size // 100)


def _agreement_threshold(class_size: int) -> float:
    """A quarter of a small class, falling to a tenth of 200 students. Never fewer than four."""
    return max(4, min(class_size / 4, 10 + class_size / 20))


class _Trigger(NamedTuple):
    """A kind of alert that is raised once enough students have the same problem."""

    threshold: Callable[[int], float]  # from the size of the class
    finding: str
    advice: str


_TRIGGERS = {
    "no file": _Trigger(
        lambda class_size: max(3, class_size / 2),
        "{count} of {class_size} students have no file to grade for {subject}.",
        "Check that this is the right download, and that `file` is the name that the statement "
        "asks for.",
    ),
    "unknown time": _Trigger(
        lambda class_size: 1,
        "The hand-in time is unknown for {students}, so they have no late penalty.",
        "Give Moodle's grading worksheet with --times, or write `handed_in` in overrides.toml for "
        "those who were late.",
    ),
    "fixed score": _Trigger(
        lambda class_size: 1,
        "The fixed score may be out of date for {students}: the submission or its automatic score "
        "has changed since.",
        "In overrides.toml, change the `score`, or its `reason` to confirm it.",
    ),
    "missing module": _Trigger(
        lambda class_size: 2,
        "{students} import {subject}, which can't be found here.",
        "If they may use it, install it or list it under [provides], and grade again. "
        "If not, write them a comment.",
    ),
    "missing name": _Trigger(
        _crash_threshold,
        "{students} use the name {subject}, which is not defined here.",
        "It may have come from a module that the course gave out, or from another version of a "
        "library. If so, provide that module, and grade again.",
    ),
    "library": _Trigger(
        _crash_threshold,
        "{students} crash outside their own code, with {subject}.",
        "Check that this is the version that the course used, and that the cases give it what it "
        "expects. If their call is wrong, write them a comment.",
    ),
    "rule": _Trigger(
        _agreement_threshold,
        "{students} break the same rule: {subject}.",
        "Check that the statement gives this rule. To take no points for it, list it under `warn` "
        "in [rules].",
    ),
}


class _CaseStats(Struct):
    """How the students who submitted a file did on one case."""

    name: str
    exercise: str
    passes: int = 0
    failed: list[str] = []
    failures: Counter[str] = field(default_factory=Counter)  # by description
    answers: dict[str, list[str]] = {}  # the students who gave each wrong answer, by its id
    examples: dict[str, str] = {}  # how each shared answer differs from the expected one

    def add(self, student: str, case: CaseResult, passes_another: bool) -> None:
        if case.passed:
            self.passes += 1
            return
        self.failed.append(student)
        self.failures[failure_words(case)] += 1
        # Unfinished functions all return nothing, which says nothing about the statement.
        is_unfinished = not passes_another and not _NO_ANSWER.isdisjoint(case.causes)
        answer = answer_id(case)
        if answer and not is_unfinished:
            self.answers.setdefault(answer, []).append(student)
            if len(self.answers[answer]) == 2:
                self.examples[answer] = difference_words(case)

    @property
    def tried(self) -> int:
        return self.passes + len(self.failed)

    @property
    def nearly_everyone_fails(self) -> bool:
        if self.passes == 1:  # In a small class, the one may be the teacher's own solution.
            return self.tried >= 8
        return len(self.failed) >= max(3, _NEARLY_EVERYONE * self.tried)


class _SharedAnswer(Struct):
    """Students who give the same wrong answer to a case. Most agree on `other_cases` too."""

    case: _CaseStats
    answer: str
    students: list[str]
    other_cases: list[str] = []

    def covers(self, smaller: "_SharedAnswer") -> bool:
        """Whether both are probably the same disagreement with the reference, on two cases."""
        in_both = set(self.students) & set(smaller.students)
        same_exercise = self.case.exercise == smaller.case.exercise
        return same_exercise and 2 * len(in_both) > len(smaller.students)


class AlertFinder:
    """Call `add` with each student's result, and then `alerts`."""

    def __init__(self) -> None:
        self._class_size = 0
        self._problems: dict[tuple[str, str], list[str]] = defaultdict(list)  # by kind and subject
        self._cases: dict[str, _CaseStats] = {}
        self._mistakes: dict[tuple[str, str], str] = {}  # by student and exercise

    def add(self, result: SubmissionResult) -> None:
        self._class_size += 1
        for problem in dict.fromkeys(_problems(result)):
            self._problems[problem].append(result.id)
        for exercise in result.exercises:
            if not exercise.has_file:
                continue
            if exercise.mistake:
                mistake = exercise.mistake.removeprefix(f"{exercise.name}/")
                self._mistakes[result.id, exercise.name] = mistake
            cases = [c for c in result.cases_of(exercise) if c.verdict is not Verdict.ERROR]
            passes_any = any(case.passed for case in cases)
            for case in cases:
                if case.name not in self._cases:
                    self._cases[case.name] = _CaseStats(case.name, case.exercise)
                self._cases[case.name].add(result.id, case, passes_any)

    def alerts(self) -> list[Alert]:
        """Those that concern the most students come first."""
        found = [*self._problem_alerts(), *self._case_alerts()]
        kept = []
        kinds: Counter[str] = Counter()
        for alert in sorted(found, key=lambda alert: -len(alert.students)):
            kinds[alert.kind] += 1
            if kinds[alert.kind] <= _MAX_PER_KIND:
                kept.append(alert)
        return kept

    def _problem_alerts(self) -> Iterator[Alert]:
        for (kind, subject), students in self._problems.items():
            trigger, count = _TRIGGERS[kind], len(students)
            if count >= trigger.threshold(self._class_size):
                finding = trigger.finding.format(
                    count=count,
                    students=text.count(count, "student"),
                    class_size=self._class_size,
                    subject=subject,
                )
                yield Alert(kind, finding, trigger.advice, tuple(students), subject=subject)

    def _case_alerts(self) -> list[Alert]:
        shared = []
        by_exercise = defaultdict(list)
        for case in self._cases.values():
            answer, students = max(case.answers.items(), key=lambda x: len(x[1]), default=("", []))
            is_shared = len(students) >= _agreement_threshold(case.tried)
            if is_shared:
                shared.append(_SharedAnswer(case, answer, students))
            # A case whose failures are mostly one shared answer needs no second alert.
            is_explained = is_shared and 2 * len(students) > len(case.failed)
            if case.nearly_everyone_fails and not is_explained:
                by_exercise[case.exercise].append(case)
        return [*map(self._same_answer, _merge(shared)), *map(_failed_cases, by_exercise.values())]

    def _same_answer(self, shared: _SharedAnswer) -> Alert:
        case, students = shared.case, shared.students
        finding = (
            f"{len(students)} of {case.tried} students agree on an answer to {case.name} that is "
            f"not the reference's ({case.examples[shared.answer]}), and {case.passes} pass."
        )
        if shared.other_cases:
            others = text.listing(shared.other_cases, _MAX_NAMED_CASES)
            finding += f" Most of them also agree on {others}."
        mistakes = Counter(self._mistakes.get((student, case.exercise)) for student in students)
        remedy = f"accept theirs too, or add points to the symptom {shared.answer}"
        if mistake := mistakes.most_common(1)[0][0]:
            remedy = f"list {mistake} under `accept`"
        advice = (
            "Read the statement as they did. If the reference is wrong, fix it and record again. "
            f"If both readings are fair, {remedy}."
        )
        return Alert("same answer", finding, advice, tuple(students), shared.answer)


def missing_modules(result: SubmissionResult) -> list[str]:
    """The top-level modules that a student's failed cases could not import."""
    crashes = [case.crash for case in result.cases if case.crash and not case.passed]
    names = [crash.missing for crash in crashes if crash.type == "ModuleNotFoundError"]
    return sorted({name.partition(".")[0] for name in names if name})


def _problems(result: SubmissionResult) -> Iterator[tuple[str, str]]:
    """One student's problems, each as a key of `_TRIGGERS` and the subject that it concerns."""
    if result.has_file and result.timing and not (result.timing.handed_in or result.holds):
        yield "unknown time", ""
    if result.stale_override:
        yield "fixed score", ""
    for module in missing_modules(result):
        yield "missing module", module
    for exercise in result.exercises:
        if not exercise.has_file:
            yield "no file", exercise.name or "this assignment"
        source = "\n".join([exercise.source, *exercise.modules.values()])
        for case in result.cases_of(exercise):
            crash = case.crash
            if case.verdict is Verdict.FORBIDDEN:
                yield "rule", case.cause_label
            elif crash is None or crash.type == "ModuleNotFoundError":
                continue
            elif (name := missing_name(crash)) and not _is_own_name(name, source):
                yield "missing name", name
            # FileNotFoundError comes from a leftover test call. A missing input would fail all.
            elif crash.inside and crash.type != "FileNotFoundError":
                yield "library", failure_words(case)


def _is_own_name(name: str, source: str) -> bool:
    """Whether a missing name is the student's own variable or function, used in the wrong place."""
    word = re.escape(name)
    defined = rf"\b(def|class|for|as|global)\s+{word}\b|(?<![\w.]){word}\s*[-+*/]?=(?!=)"
    return len(name) == 1 or bool(re.search(defined, source))


def _merge(answers: list[_SharedAnswer]) -> list[_SharedAnswer]:
    """Merges each shared answer into the `other_cases` of a larger one that covers it."""
    merged: list[_SharedAnswer] = []
    for answer in sorted(answers, key=lambda answer: -len(answer.students)):
        if covering := [larger for larger in merged if larger.covers(answer)]:
            covering[0].other_cases.append(answer.case.name)
        else:
            merged.append(answer)
    return merged


def _failed_cases(cases: list[_CaseStats]) -> Alert:
    """One alert for all the cases of an exercise that nearly everyone fails."""
    names = text.listing([case.name for case in cases], _MAX_NAMED_CASES)
    worst = min(cases, key=lambda case: case.passes)
    description, count = worst.failures.most_common(1)[0]
    where = f"On {worst.name}, " if len(cases) > 1 else ""
    return Alert(
        "failed case",
        f"Nearly everyone fails {names}. {where}{len(worst.failed)} of {worst.tried} "
        f"students fail, {count} of them in this way: {description}.",
        "Check the input against the statement, types included, and check the limits and the "
        "reference.",
        tuple(dict.fromkeys(student for case in cases for student in case.failed)),
        subject=worst.exercise,
    )
