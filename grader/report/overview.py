"""Aggregates a class's results for the terminal summary and the class page.

To bound memory, it keeps only a row for each student and one example of each symptom.
"""

from collections import Counter, defaultdict
from decimal import Decimal
from functools import cached_property
from statistics import median

from msgspec import Struct

from grader.common import text
from grader.model.judgement import Cause, Verdict
from grader.model.results import (
    Adjustment,
    CaseResult,
    RosterFindings,
    RubricScore,
    SubmissionResult,
    Symptom,
)
from grader.report.alerts import Alert, AlertFinder, missing_modules
from grader.review.symptoms import difference_words, failure_words

_BINS = 10
_MAX_FAILURES = 40  # stored per group, from its example student
# The kinds of `Concern`, most urgent first.
_URGENCY = "error", "held", "cheating", "library", "fixed score", "borderline", "intake"


def score_text(score: Decimal | None) -> str:
    return "no score" if score is None else text.number(score)


def tally(result: SubmissionResult) -> str:
    """Such as "38 passed, 2 wrong", for the TA. Students are given `wording.tally`."""
    counts = Counter(case.verdict for case in result.cases)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])


def percent(part: int, whole: int) -> int:
    """The nearest whole per cent, except that only all is 100 and only none is 0."""
    if part == 0:
        return 0
    if part == whole:
        return 100
    rounded = (200 * part + whole) // (2 * whole)
    return max(1, min(rounded, 99))


class Concern(Struct, frozen=True):
    """A reason why a student is listed under "Needs a look"."""

    kind: str
    words: str


class Row(Struct, frozen=True):
    """One student's line in the class list."""

    id: str
    name: str
    score: Decimal | None
    earned: Decimal | None  # on the cases alone
    so_far: Decimal | None  # with the marks and adjustments that have been given
    passes: int
    tally: str
    remark: str
    all_passed: bool
    has_file: bool  # for any exercise
    concerns: tuple[Concern, ...]
    late: bool
    adjusted: bool  # The TA has written a comment, or changed the score.
    comments: tuple[str, ...]  # all that the TAs wrote for this student, notes included
    rubric: tuple[RubricScore, ...]
    unmarked: tuple[str, ...]  # the rubric items that still need a mark
    disputed: bool
    changed: bool  # since it was marked
    assigned_to: str

    @property
    def label(self) -> str:
        return self.name or self.id

    @property
    def is_held(self) -> bool:
        return any(concern.kind == "held" for concern in self.concerns)


class Group(Struct):
    """The students who have one symptom. `example` is a case of the first of them."""

    symptom: Symptom
    example: CaseResult
    failures: dict[str, str]  # how that student fails each case of the exercise, in one line
    words: str  # the symptom's description, extended if another group has the same one
    rows: list[Row] = []


class Overview:
    """Call `add` with every result before reading anything else."""

    def __init__(self, max_score: Decimal, roster: RosterFindings | None = None) -> None:
        self.max_score = max_score
        self.roster = roster  # None with no --roster
        self.rows: list[Row] = []
        self.groups: dict[str, Group] = {}  # by the symptom's id
        self.decisions: dict[str, Adjustment] = {}  # by the id of a symptom or an alert
        self._max_earned = max_score
        self._is_hidden: dict[str, bool] = {}  # by the case's name
        self._passes: Counter[str] = Counter()
        self._alert_finder = AlertFinder()

    def add(self, result: SubmissionResult) -> Row:
        row = Row(
            id=result.id,
            name=result.name,
            score=result.score,
            earned=result.earned,
            so_far=result.score_so_far,
            passes=sum(case.passed for case in result.cases),
            tally=tally(result),
            remark=_remark(result),
            all_passed=all(case.passed for case in result.cases),
            has_file=result.has_file,
            concerns=tuple(concerns(result)),
            late=bool(result.timing and result.timing.days_late),
            adjusted=bool(result.override or result.adjustments or result.marker_notes),
            comments=(*result.comments, *(note.text for note in result.marker_notes)),
            rubric=result.rubric,
            unmarked=tuple(result.unmarked),
            disputed=bool(result.disputed),
            changed=result.changed_since_marked,
            assigned_to=result.assigned_to,
        )
        if not self.rows:
            self._max_earned = result.max_earned
            self._is_hidden = {case.name: case.hidden for case in result.cases}
        self.rows.append(row)
        self._passes.update(case.name for case in result.cases if case.passed)
        self._alert_finder.add(result)
        for symptom in result.symptoms:
            if symptom.id not in self.groups:
                self.groups[symptom.id] = _new_group(symptom, result)
            self.groups[symptom.id].rows.append(row)
        for adjustment in result.adjustments:
            if result.override and adjustment.symptom in self.decisions:
                continue  # A student with a fixed score is given the comment, but not the points.
            if adjustment.symptom:
                self.decisions[adjustment.symptom] = adjustment
        return row

    @cached_property
    def alerts(self) -> list[Alert]:
        return self._alert_finder.alerts()

    @cached_property
    def shared_symptoms(self) -> list[Group]:
        """The groups of two or more students, largest first."""
        shared = [group for group in self.groups.values() if len(group.rows) > 1]
        by_words = defaultdict(list)
        for group in shared:
            by_words[group.words].append(group)
        for groups in by_words.values():
            _disambiguate(groups)
        return sorted(shared, key=lambda group: -len(group.rows))

    @property
    def symptom_ids(self) -> set[str]:
        """The ids that match at least one student if used in overrides.toml."""
        return {*self.groups, *self.decisions, *(alert.symptom for alert in self.alerts)}

    @property
    def needs_a_look(self) -> list[Row]:
        """The most urgent come first."""
        rows = [row for row in self.rows if row.concerns]
        return sorted(rows, key=lambda row: _URGENCY.index(row.concerns[0].kind))

    @property
    def has_errors(self) -> bool:
        return any(concern.kind == "error" for row in self.rows for concern in row.concerns)

    @cached_property
    def is_being_marked(self) -> bool:
        """Until the rubric is marked, the statistics are of the cases' points, which all have."""
        return any(row.unmarked for row in self.rows)

    @property
    def out_of(self) -> Decimal:
        """The maximum of `scores`."""
        return self._max_earned if self.is_being_marked else self.max_score

    def counted_score(self, row: Row) -> Decimal | None:
        return row.earned if self.is_being_marked else row.score

    @cached_property
    def scores(self) -> list[Decimal]:
        return [score for score in map(self.counted_score, self.rows) if score is not None]

    @property
    def median(self) -> Decimal | None:
        return median(self.scores) if self.scores else None

    @property
    def spread(self) -> list[int]:
        """A histogram of the scores in ten bins. The last bin includes the maximum."""
        counts = [0] * _BINS
        for score in self.scores:
            tenth = int(_BINS * score / self.out_of) if self.out_of else 0
            counts[min(tenth, _BINS - 1)] += 1
        return counts

    @property
    def hardest_first(self) -> list[tuple[str, bool, int]]:
        """Each case's name, whether it is hidden, and the number of students who passed it."""
        names = sorted(self._is_hidden, key=self._passes.__getitem__)
        return [(name, self._is_hidden[name], self._passes[name]) for name in names]


def _new_group(symptom: Symptom, result: SubmissionResult) -> Group:
    (example,) = [case for case in result.cases if case.name == symptom.case]
    failed = [case for case in result.cases if not case.passed]
    failed = [case for case in failed if case.exercise == example.exercise]
    failures = {}
    for case in failed[:_MAX_FAILURES]:
        describe = difference_words if case.verdict is Verdict.WRONG else failure_words
        failures[case.name] = describe(case)
    return Group(symptom, example, failures, symptom.words)


def _disambiguate(groups: list[Group]) -> None:
    """Adds its rarest failure to the description of each group that shares its description."""
    counts = Counter(failure for group in groups for failure in group.failures.items())
    for group in groups:
        rarest = min(group.failures.items(), key=counts.__getitem__)
        if counts[rarest] < len(groups):
            case, failure = rarest
            group.words += f"; on {case.removeprefix(group.example.exercise + '/')}, {failure}"


def concerns(result: SubmissionResult) -> list[Concern]:
    """The reasons to review this student's grade before it is released."""
    found = []
    errors = [case for case in result.cases if case.verdict is Verdict.ERROR]
    if errors:
        found.append(Concern("error", errors[0].message))
    found += [Concern("held", hold) for hold in result.holds]
    cheated = [case.name for case in result.cases if case.cause is Cause.PASSES_A_DECOY]
    if cheated:
        words = (
            f"passes deliberately wrong copies of {text.listing(cheated, 3)}, and lost those points"
        )
        found.append(Concern("cheating", words))
    if modules := missing_modules(result):
        found.append(
            Concern("library", f"imports {text.listing(modules)}, which can't be found here")
        )
    if result.stale_override:
        found.append(Concern("fixed score", result.stale_override))
    close = [f"{case.name} ({case.seconds:.2f} s)" for case in result.cases if case.borderline]
    if close:
        found.append(Concern("borderline", f"near the time limit: {text.listing(close, 3)}"))
    not_held = [doubt for doubt in result.doubts if doubt not in "\n".join(result.holds)]
    return found + [Concern("intake", doubt) for doubt in not_held]


def _remark(result: SubmissionResult) -> str:
    remarks = []
    if result.over_maximum:
        remarks.append(f"the mark is above the maximum for {text.listing(result.over_maximum)}")
    if result.disputed:
        remarks.append(f"markers disagree on {text.listing(result.disputed)}")
    elif result.holds and result.unmarked:
        remarks.append("held")
    elif result.holds:
        remarks.append(f"held at {score_text(result.provisional_score)}")
    if result.changed_since_marked:
        remarks.append("changed since it was marked")
    if result.unmarked:
        remarks.append(f"unmarked: {text.listing(result.unmarked, 3)}")
    if result.override:
        remarks.append("score overridden")
    asked = sum((adjustment.add for adjustment in result.adjustments), Decimal(0))
    asked -= sum(note.deduction for note in result.marker_notes)
    if asked and not result.has_error:
        remarks.append(f"adjusted by {result.added.normalize():+f}")
        if result.added != asked:
            remarks[-1] += ", since the score can go no " + ("higher" if asked > 0 else "lower")
    if result.timing and result.timing.days_late:
        remarks.append(f"{text.count(result.timing.days_late, 'day')} late")
    if result.reading:
        remarks.append(f"reading: {result.reading}")
    remarks += _symptom_remarks(result)
    if any(case.warnings for case in result.cases):
        remarks.append("rule warning")
    return "; ".join(remarks)


def _symptom_remarks(result: SubmissionResult) -> list[str]:
    """Exercises that fail alike share one remark, such as "one and two: no file to grade"."""
    if len(result.symptoms) < 2:
        return [symptom.words for symptom in result.symptoms]
    words_by_case = {symptom.case: symptom.words for symptom in result.symptoms}
    exercises = defaultdict(list)
    for case in result.cases:
        if case.name in words_by_case:
            words = words_by_case[case.name].removeprefix(f"{case.exercise}: ")
            exercises[words].append(case.exercise)
    return [f"{text.listing(names)}: {words}" for words, names in exercises.items()]
