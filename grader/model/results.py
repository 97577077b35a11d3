"""Scored results. `run/scoring.py` makes these records, and every report and export reads them."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal

from msgspec import Struct, field

from grader.model.judgement import Cause, Diagnosis, Verdict


class CaseResult(Diagnosis, frozen=True):
    """One submission's verdict and points on one case. All its text is safe to display."""

    name: str
    verdict: Verdict
    score: Decimal | None = None  # None until it is scored, and for `error`, which is not a zero
    max_score: Decimal = Decimal(0)
    hidden: bool = False
    seconds: float = 0
    message: str = ""
    cause: Cause = Cause.NONE
    line: int = 0  # the student's line that the message is about
    file: str = ""  # the student's module that `line` is in; "" for the main file
    failed_cells: tuple[int, ...] = ()  # a notebook's cells that raised or were stopped in this run
    slow_cells: bool = False  # as in `Observed`
    picture: str = ""  # a file name in the folder of pictures
    input: str = ""  # what was run: the call, the code, or the command and its standard input
    input_picture: str = ""
    replay: bytes = b""  # the steps that the feedback page plays; at most one case of an exercise
    output: str = ""  # what was printed
    answer: str = ""  # a hash of the wrong output, to group identical answers
    warnings: tuple[str, ...] = ()
    borderline: bool = False  # near the time limit
    group: str = ""
    exercise: str = ""  # its exercise's name, in a homework of several
    about: str = ""  # the teacher's sentence about the case
    hint: str = ""
    size: int = 0  # as in `Case`. This and the next decide the order in which failures are shown.
    required_names: tuple[str, ...] = ()
    hash: str = ""  # of everything that could change this result

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.cause, *self.other_causes

    @property
    def cause_label(self) -> str:
        """A few English words to display, store or group by. To branch, use `cause`."""
        return self.detail or " and ".join(self.causes)

    @property
    def message_with_hint(self) -> str:
        """For formats that have a single text for each case."""
        return f"{self.message}\n{self.hint}" if self.hint else self.message

    @property
    def passed(self) -> bool:
        return self.verdict is Verdict.PASSED


class Person(Struct, frozen=True):
    """A student, as the roster has them. An id that two of its rows share is left empty."""

    name: str
    number: str = ""
    login: str = ""  # at the school, and not at GitHub
    email: str = ""
    match_by_name: bool = True  # False if another person may have this name in a gradebook


class RosterFindings(Struct, frozen=True):
    """What was left over when a class was matched with its roster."""

    absent: list[str] = []  # the people who handed in nothing
    problems: list[str] = []  # a sentence for each unmatched or ambiguous submission or row
    duplicates: list[str] = []  # the ids of submissions that share a person with another


class Origin(Struct, frozen=True):
    """How an LMS identifies a submission. Exports use it to return the grade."""

    platform: str = ""
    id: str = ""
    folder: str = ""  # where Moodle looks for feedback
    numbers: tuple[str, ...] = ()  # each member's student number, where the download gives it
    # Whose work it is, by the roster. None with no roster, and empty if it is nobody's there.
    members: tuple[Person, ...] | None = None


class Override(Struct, frozen=True):
    """A score that a TA has fixed by hand. It is final: nothing is added to it or taken off it."""

    score: Decimal
    reason: str


class Adjustment(Struct, frozen=True):
    """A TA's comment, with the points that it adds or takes off. The student sees both."""

    comment: str
    add: Decimal = Decimal(0)
    symptom: str = ""  # the group that it was written for; "" if it is for this student alone
    by: str = ""  # the marker; "" for overrides.toml
    when: str = ""  # ISO 8601, or "" if it is unknown


class Mark(Struct, frozen=True):
    """One marker's points for one rubric item."""

    points: Decimal
    by: str = ""  # the marker; "" for overrides.toml
    when: str = ""  # ISO 8601
    outdated: bool = False  # It was given to another version of the submission.


class RubricScore(Struct, frozen=True):
    """One student's points on one rubric item."""

    name: str
    max_points: Decimal
    points: Decimal | None = None  # None while it is unmarked, or markers disagree
    marks: tuple[Mark, ...] = ()  # every marker's, including those that were overruled
    about: str = ""  # what earns the points
    cells: tuple[int, ...] = ()  # where a notebook has the written answer

    @property
    def is_disputed(self) -> bool:
        return self.points is None and bool(self.marks) and not self.is_over_maximum

    @property
    def is_over_maximum(self) -> bool:
        """Whether markers agree on more points than the item has. It is also a hold."""
        current = [mark for mark in self.marks if not mark.outdated] or self.marks
        given = {mark.points for mark in current}
        return self.points is None and len(given) == 1 and max(given) > self.max_points


class Note(Struct, frozen=True):
    """A marker's note on a line, a cell, a file or the whole submission. The student sees it."""

    text: str
    deduction: Decimal = Decimal(0)  # taken off the total
    exercise: str = ""  # its exercise's name, in a homework of several
    file: str = ""  # a key of the exercise's `modules`; "" for the main file
    cell: int = 0  # a notebook's cell, among all its cells, from 1; 0 for none
    line: int = 0  # from 1, within the cell if there is one; 0 for the whole cell or file
    quote: str = ""  # the line's text when the note was written
    lost: bool = False  # Its line or cell is not in this version of the work, so both are 0.
    reusable: str = ""  # the id of the reusable note that gives its text and deduction
    id: str = ""  # unique among its marker's notes on this student
    by: str = ""
    when: str = ""


class Penalty(Struct, frozen=True):
    """The points that late work loses, and a sentence for the student that says why."""

    points: Decimal
    reason: str


class Timing(Struct, frozen=True):
    """When work was due and when it came. Times are ISO 8601, in the course's time zone."""

    due: str
    handed_in: str = ""  # "" if it is unknown
    days_late: int = 0
    extended: bool = False  # `due` is this student's own
    marked_late: bool = False  # by the LMS


class Commit(Struct, frozen=True):
    """The commit of a student's repository that was graded."""

    id: str
    time: datetime | None  # None if it is unknown
    time_source: str  # "commit" for the commit's own date, or "push" for the --push-times file


class Symptom(Struct, frozen=True):
    """A student's failure signature. Only the TA sees it: it may quote a hidden case."""

    id: str  # equal for students who fail in the same way
    words: str
    case: str  # the name of a case that shows it


class ExerciseResult(Struct, frozen=True):
    """One exercise's source, with the reading and the known mistake that its cases match."""

    name: str = ""  # "" unless the assignment is a homework of several exercises
    file: str = ""
    source: str = ""
    modules: Mapping[str, str] = {}  # the student's other modules, by file name
    reading: str = ""  # the accepted reading that it was scored by
    mistake: str = ""  # a key of `Assignment.hints`
    hint: str = ""
    notebook: str = ""  # the handed-in .ipynb text, with its saved outputs
    cells: tuple[tuple[int, int], ...] = ()  # each code cell's number, and first line in `source`
    threshold: Decimal | None = None  # the share of the points that earns them all; less earns none

    @property
    def has_file(self) -> bool:
        return bool(self.file or self.source)


class SubmissionResult(Struct, frozen=True):
    """One student's results on the whole assignment."""

    id: str
    cases: tuple[CaseResult, ...]
    name: str = ""
    exercises: tuple[ExerciseResult, ...] = ()
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # warnings about ambiguous or unidentified submitted files
    override: Override | None = None
    adjustments: tuple[Adjustment, ...] = ()
    penalty: Penalty | None = None
    timing: Timing | None = None  # None unless the assignment has a late policy
    commit: Commit | None = None  # None unless the work came from a git repository
    symptoms: tuple[Symptom, ...] = ()  # at most one for each exercise
    stale_override: str = ""  # what has changed since the TA fixed the score
    overrides_hash: str = ""  # of what overrides.toml and the markers said about this student
    holds: tuple[str, ...] = ()  # why the grade must wait for the TA's decision
    release_codes: tuple[str, ...] = ()  # one for each hold; "" if that one can't be released
    rubric: tuple[RubricScore, ...] = ()
    marker_notes: tuple[Note, ...] = ()
    assigned_to: str = ""  # the marker who was given this student
    version: str = ""  # a hash of the code, the data files and a notebook's written answers
    changed_since_marked: bool = False  # and nobody has confirmed the marks. It is also a hold.

    @property
    def unmarked(self) -> list[str]:
        """The rubric items that still need a mark. A fixed score needs none."""
        waiting = [item.name for item in self.rubric if item.points is None and not item.marks]
        return [] if self.override else waiting

    @property
    def disputed(self) -> list[str]:
        """The rubric items on which markers disagree. Each is also a hold."""
        return [] if self.override else [item.name for item in self.rubric if item.is_disputed]

    @property
    def over_maximum(self) -> list[str]:
        """The rubric items whose mark is above their maximum."""
        return [] if self.override else [item.name for item in self.rubric if item.is_over_maximum]

    def cases_of(self, exercise: ExerciseResult) -> list[CaseResult]:
        return [case for case in self.cases if case.exercise == exercise.name]

    @property
    def file(self) -> str:
        return ", ".join(exercise.file for exercise in self.exercises if exercise.file)

    @property
    def has_file(self) -> bool:
        """Whether there was a file to grade, for any of the exercises."""
        return any(exercise.has_file for exercise in self.exercises)

    @property
    def reading(self) -> str:
        return ", ".join(exercise.reading for exercise in self.exercises if exercise.reading)

    @property
    def mistake(self) -> str:
        return ", ".join(exercise.mistake for exercise in self.exercises if exercise.mistake)

    @property
    def hint(self) -> str:
        return "\n".join(exercise.hint for exercise in self.exercises if exercise.hint)

    @property
    def earned(self) -> Decimal | None:
        """The cases' total, after thresholds. It is None if the grader failed on any of them."""
        earned = total(self.cases)
        for exercise in self.exercises:
            if earned is not None and exercise.threshold is not None:
                earned += _threshold_effect(self.cases_of(exercise), exercise.threshold)
        return earned

    @property
    def score_so_far(self) -> Decimal | None:
        """For a marker's page: the score before any penalty, with unmarked items counted as 0."""
        if self.override:
            return self.override.score
        earned = self.earned
        return None if earned is None else earned + self.rubric_points + self.added

    @property
    def score_before_penalty(self) -> Decimal | None:
        """The cases' total with all that markers gave. It is None until the rubric is complete."""
        is_complete = self.override or all(item.points is not None for item in self.rubric)
        return self.score_so_far if is_complete else None

    @property
    def rubric_points(self) -> Decimal:
        return sum((item.points or Decimal(0) for item in self.rubric), Decimal(0))

    @property
    def added(self) -> Decimal:
        """The net effect of adjustments and deductions, with the score kept in 0 to the maximum."""
        change = sum((adjustment.add for adjustment in self.adjustments), Decimal(0))
        change -= sum(note.deduction for note in self.marker_notes)
        if not change or self.override or (earned := self.earned) is None:
            return Decimal(0)
        before = earned + self.rubric_points
        return max(Decimal(0), min(before + change, max(before, self.max_score))) - before

    @property
    def score(self) -> Decimal | None:
        """The grade. It is None if the grader failed, or while it is held or not fully marked."""
        return None if self.holds else self.provisional_score

    @property
    def provisional_score(self) -> Decimal | None:
        """What the grade would be if it were not held."""
        before = self.score_before_penalty
        if before is None or self.penalty is None:
            return before
        return before - self.penalty.points

    @property
    def comments(self) -> list[str]:
        """All that the TA wrote for this student to read."""
        written = [adjustment.comment for adjustment in self.adjustments]
        if self.override:
            written.insert(0, self.override.reason)
        return [comment for comment in written if comment]

    @property
    def max_earned(self) -> Decimal:
        """The most that the cases can give."""
        return sum((case.max_score for case in self.cases), Decimal(0))

    @property
    def max_score(self) -> Decimal:
        return self.max_earned + sum(item.max_points for item in self.rubric)

    @property
    def public(self) -> list[CaseResult]:
        return [case for case in self.cases if not case.hidden]

    @property
    def hidden(self) -> list[CaseResult]:
        return [case for case in self.cases if case.hidden]

    @property
    def has_error(self) -> bool:
        return self.earned is None

    @property
    def public_warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for case in self.public for warning in case.warnings))


def _threshold_effect(cases: list[CaseResult], threshold: Decimal) -> Decimal:
    """What takes the cases' total up to their maximum, or down to 0."""
    earned = total(cases) or Decimal(0)
    maximum = sum((case.max_score for case in cases), Decimal(0))
    rounding = Decimal("1e-6") * len(cases)  # Each case's points are rounded to 6 decimals.
    return maximum - earned if earned + rounding >= threshold * maximum else -earned


def total(cases: Iterable[CaseResult]) -> Decimal | None:
    """The sum of the scores, or None if the grader failed on any of the cases."""
    result = Decimal(0)
    for case in cases:
        if case.score is None:
            return None
        result += case.score
    return result
