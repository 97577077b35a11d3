"""The tables of overrides.toml, which each marks/NAME.toml has too."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal, NoReturn

from grader.assignment import schema
from grader.common import text
from grader.model.late import Deadline, HandInTime
from grader.model.tables import Table, at_least, between, decimal

_AddedPoints = Annotated[Decimal, decimal(places=6), between(-(10**4), 10**4)]
_Position = Annotated[int, at_least(0)]


def _refuse_comment(_comment: object) -> NoReturn:
    raise ValueError("a comment for one student is written as `reason`")


def _iso_time(written: object) -> str:
    try:
        return datetime.fromisoformat(str(written)).isoformat(timespec="seconds")
    except ValueError:
        raise ValueError("write a date and a time, such as 2025-10-10T14:30:00") from None


class Stamped(Table, kw_only=True):
    """The keys that the marking page adds to what it writes. A person may leave them out."""

    when: Annotated[object, _iso_time] = ""
    work: str = ""  # the `SubmissionResult.version` that the marker saw


class Contested(Stamped, kw_only=True):
    """A table about which markers can disagree."""

    overrules: list[str] = []  # the codes of other markers' entries, which then don't count


class MarkEntry(Stamped):
    """The long form of a value in a student's `marks`."""

    points: schema.Points
    out_of: schema.Points | None = None  # the item's maximum that the marker saw


class NoteEntry(Stamped):
    """One of a student's `notes`."""

    text: str = ""
    deduct: schema.Points = Decimal(0)
    use: str = ""  # the id of a reusable note, in place of `text` and `deduct`
    exercise: str = ""
    file: str = ""
    cell: _Position = 0
    line: _Position = 0
    quote: str = ""  # These two find the line again after a resubmission. See `anchors.py`.
    context: str = ""

    def __post_init__(self) -> None:
        if self.use and (self.text or self.deduct):
            raise ValueError("give either `use`, or `text` and `deduct`")
        if not self.use and not self.text.strip():
            raise ValueError("a note needs a `text`")

    @property
    def place(self) -> tuple[str, str, int, int]:
        return self.exercise, self.file, self.cell, self.line

    @property
    def id(self) -> str:
        place = *self.place, self.quote
        return text.digest(self.text, text.number(self.deduct), self.use, place)[:8]


class StudentDecision(Contested):
    """The keys of `[student."ID"]`."""

    score: schema.Points | None = None
    add: _AddedPoints = Decimal(0)
    reason: str = ""
    file: str | list[str] = ""
    due: Deadline | None = None
    handed_in: HandInTime | None = None  # for a download that has no times
    release: str | list[str] = ""  # the codes of the holds that the TA has lifted
    absent: bool = False  # The id is right, though it may have no submission yet.
    comment: Annotated[object, _refuse_comment] = None
    marks: dict[str, schema.Points | MarkEntry] = {}  # by rubric item
    notes: list[NoteEntry] = []

    def __post_init__(self) -> None:
        if self.score is not None and self.add:
            raise ValueError("give either `score` or `add`, not both")
        if self.score is not None and not self.reason.strip():
            raise ValueError("the score needs a `reason`")

    @property
    def files(self) -> list[str]:
        return _as_list(self.file)

    @property
    def released(self) -> list[str]:
        return _as_list(self.release)

    def mark_entry(self, item: str) -> MarkEntry:
        mark = self.marks[item]
        return mark if isinstance(mark, MarkEntry) else MarkEntry(mark)

    @property
    def is_from_the_page(self) -> bool:
        """Whether the marking page wrote some of it, so that its id is no typo."""
        return any(each.when for each in (self, *self.notes, *map(self.mark_entry, self.marks)))

    @property
    def versioned_overrides(self) -> dict[str, str]:
        """The overrides that apply to only one version of the submission, with their values."""
        if self.score is not None:
            return {"score": f"{text.number(self.score)} {self.reason}"}
        written = {"add": f"{text.number(self.add)} {self.reason}"} if self.add else {}
        return written | ({"handed_in": str(self.handed_in)} if self.handed_in else {})


class SymptomDecision(Contested):
    """The keys of `[symptom."ID"]`."""

    comment: str = ""
    add: _AddedPoints = Decimal(0)
    students: list[str] = []  # If there are any, it is for them, and the id is only a name.


class ReusableNote(Contested):
    """The keys of `[note."ID"]`."""

    text: str = ""
    deduct: schema.Points = Decimal(0)
    removed: bool = False  # from everyone who has it

    def __post_init__(self) -> None:
        if not self.removed and not self.text.strip():
            raise ValueError("a note needs a `text`")


class Share(Stamped):
    """`[share]`: who is given which students. Among several files, the latest one counts."""

    markers: dict[str, list[str]] = {}


class DecisionFile(Table):
    """One whole file."""

    format: Literal[1] = 1
    student: dict[str, StudentDecision] = {}
    symptom: dict[str, SymptomDecision] = {}
    note: dict[str, ReusableNote] = {}
    share: Share | None = None


def _as_list(value: str | list[str]) -> list[str]:
    return [each for each in ([value] if isinstance(value, str) else value) if each]
