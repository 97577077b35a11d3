"""Alerts about the cases: one that nearly everyone fails, or a wrong answer that many share."""

from collections import Counter, defaultdict

from msgspec import Struct, field

from grader.common import text
from grader.model.judgement import Cause
from grader.model.results import CaseResult, SubmissionResult, Verdict
from grader.report.alerts.alert import Alert, many
from grader.review.symptoms import answer_id, difference_words, failure_words

_NEARLY_EVERYONE = 0.9
_MOST_NAMED_CASES = 4


class _CaseTally(Struct):
    """How the students who handed in something did on one case."""

    name: str
    exercise: str
    passes: int = 0
    failed: list[str] = []
    failures: Counter[str] = field(default_factory=Counter)  # by the words for each
    # The students who give each wrong answer, by the answer's id.
    answers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    examples: dict[str, str] = {}  # for each answer, how it differs

    def add(self, student: str, case: CaseResult, passes_another: bool) -> None:
        if case.passed:
            self.passes += 1
            return
        self.failed.append(student)
        self.failures[failure_words(case)] += 1
        is_unfinished = not passes_another and _is_no_answer(case)
        answer = answer_id(case)
        if answer and not is_unfinished:
            self.answers[answer].append(student)
            if len(self.answers[answer]) == 2:  # Answers that nobody shares need no example.
                self.examples[answer] = difference_words(case)

    @property
    def tried(self) -> int:
        return self.passes + len(self.failed)

    @property
    def nearly_everyone_fails(self) -> bool:
        if self.passes == 1:  # In a small class, the one may be the teacher's own solution.
            return self.tried >= 8
        return len(self.failed) >= max(3, _NEARLY_EVERYONE * self.tried)


class _Agreement(Struct):
    """Students who give the same wrong answer to a case. Most agree on `other_cases` too."""

    case: _CaseTally
    students: list[str]
    answer: str
    other_cases: list[str] = []

    def covers(self, smaller: "_Agreement") -> bool:
        """Whether the two are most likely one disagreement with the reference, seen twice."""
        in_both = set(self.students) & set(smaller.students)
        same_exercise = self.case.exercise == smaller.case.exercise
        return same_exercise and 2 * len(in_both) > len(smaller.students)


class SuspectCases:
    """Counts how the class did on each case."""

    def __init__(self) -> None:
        self._cases: dict[str, _CaseTally] = {}
        self._mistakes: dict[tuple[str, str], str] = {}  # by student and exercise

    def add(self, result: SubmissionResult) -> None:
        for exercise in result.exercises:
            if not exercise.file and not exercise.source:
                continue
            if exercise.mistake:
                mistake = exercise.mistake.removeprefix(f"{exercise.name}/")
                self._mistakes[result.id, exercise.name] = mistake
            cases = result.cases_of(exercise)
            passes_any = any(case.passed for case in cases)
            for case in cases:
                if case.verdict is Verdict.ERROR:
                    continue
                if case.name not in self._cases:
                    self._cases[case.name] = _CaseTally(case.name, case.exercise)
                self._cases[case.name].add(result.id, case, passes_any)

    def alerts(self, class_size: int) -> list[Alert]:
        agreements = self._agreements()
        alerts = [self._same_answer(agreement) for agreement in _merged(agreements)]

        # A case whose failures are mostly one shared answer needs no second alert.
        explained = set()
        for agreement in agreements:
            if 2 * len(agreement.students) > len(agreement.case.failed):
                explained.add(agreement.case.name)
        by_exercise = defaultdict(list)
        for case in self._cases.values():
            if case.nearly_everyone_fails and case.name not in explained:
                by_exercise[case.exercise].append(case)
        return alerts + [_failed_cases(cases) for cases in by_exercise.values()]

    def _agreements(self) -> list[_Agreement]:
        """Each case's commonest wrong answer, if many share it, largest first."""
        found = []
        for case in self._cases.values():
            if not case.answers:
                continue
            answer, students = max(case.answers.items(), key=lambda item: len(item[1]))
            if len(students) >= many(case.tried):
                found.append(_Agreement(case, students, answer))
        return sorted(found, key=lambda agreement: -len(agreement.students))

    def _same_answer(self, agreement: _Agreement) -> Alert:
        case, students = agreement.case, agreement.students
        finding = (
            f"{len(students)} of {case.tried} students agree on an answer to {case.name} that is "
            f"not the reference's ({case.examples[agreement.answer]}), and {case.passes} pass."
        )
        if agreement.other_cases:
            others = text.listing(agreement.other_cases, _MOST_NAMED_CASES)
            finding += f" Most of them also agree on {others}."

        mistakes = Counter(self._mistakes.get((student, case.exercise)) for student in students)
        mistake = mistakes.most_common(1)[0][0]
        remedy = f"accept theirs too, or add points to the symptom {agreement.answer}"
        if mistake:
            remedy = f"list {mistake} under `accept`"
        advice = (
            "Read the statement as they did. If the reference is wrong, fix it and record again. "
            f"If both readings are fair, {remedy}."
        )
        return Alert("same answer", finding, advice, tuple(students), agreement.answer)


def _merged(agreements: list[_Agreement]) -> list[_Agreement]:
    """The agreements that no larger one covers. Each gains the cases of those that it covers."""
    merged: list[_Agreement] = []
    for agreement in agreements:
        covering = [larger for larger in merged if larger.covers(agreement)]
        if covering:
            covering[0].other_cases.append(agreement.case.name)
        else:
            merged.append(agreement)
    return merged


def _failed_cases(cases: list[_CaseTally]) -> Alert:
    """One alert for all the cases of an exercise that nearly everyone fails."""
    names = text.listing([case.name for case in cases], _MOST_NAMED_CASES)
    worst = min(cases, key=lambda case: case.passes)
    words, count = worst.failures.most_common(1)[0]
    where = f"On {worst.name}, " if len(cases) > 1 else ""
    students = dict.fromkeys(student for case in cases for student in case.failed)
    return Alert(
        "failed case",
        f"Nearly everyone fails {names}. {where}{len(worst.failed)} of {worst.tried} "
        f"students fail, {count} of them with {words}.",
        "Check the input against the statement, types included, and check the limits and the "
        "reference.",
        tuple(students),
    )


def _is_no_answer(case: CaseResult) -> bool:
    """Unfinished functions all give nothing. That is not a reading of the statement."""
    return any(
        cause in case.causes for cause in (Cause.NO_VALUE, Cause.MISSING_FILE, Cause.EMPTY_RESULT)
    )
