"""The interface that each LMS module implements: `Lms`, with its inputs and outputs."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from msgspec import Struct, field

from grader.lms.exported import Exported
from grader.lms.sheets import Sheet
from grader.model.results import Origin, SubmissionResult

# Separates a group's members in its submission's id and name.
MEMBER_SEPARATOR = " + "


class Item(Struct, frozen=True):
    """A file or folder at the top of a download."""

    name: str
    is_folder: bool
    could_be_work: bool  # it would be a student's, if the download were a plain folder
    read: Callable[[], str]  # gives a file's text, or "" if it can't be read


class Claim(Struct, frozen=True):
    """An item's name, parsed. Items with the same `id` and `origin.id` are one student's."""

    id: str
    name: str
    origin: Origin
    file: str = ""  # the item's path in the student's folder; "" for a folder that the LMS made
    handed_in: datetime | None = None
    upload: int = 0  # of two files with one name, the one with the higher number is newer
    late: bool = False
    is_receipt: bool = False  # the LMS wrote this file about the student's attempt


class Export(Struct, frozen=True):
    """The grades to export, and the options of `grader export`."""

    submissions: Sequence[SubmissionResult]
    titles: Sequence[str] = ()  # what the assignment may be called in a gradebook
    grade_column: str | None = None
    scale: bool | None = None  # None: refuse if the sheet's maximum is not the assignment's
    comment_column: str | None = None
    comment: Callable[[SubmissionResult], str] | None = None  # writes a student's comment
    decided: Collection[str] = ()  # the ids whose score the TA has fixed or released
    times: Sheet | None = None  # the worksheet that `grader grade` was given
    earlier: Exported = field(default_factory=Exported)  # filling adds what it writes
    overwrite: bool = False  # replace even the cells that no export wrote


class Outcome(Struct):
    """The result of filling in a gradebook. `grader export` prints it."""

    filled: int = 0
    without_submission: list[str] = []
    without_row: list[str] = []
    left_alone: list[str] = []
    kept: list[str] = []  # the cells that a person filled in, and that the grader would change
    held: bool = False  # one of `left_alone` waits for the TA
    not_exported: set[str] = set()  # the ids that have a row, and whose grade no row shows
    warnings: list[str] = []
    participants: dict[str, list[str]] = {}  # Moodle's number for each member, by id


class Lms(Struct, frozen=True):
    """One learning management system."""

    name: str  # in lower case, as in `grader export NAME` and `Origin.platform`
    # Gives a claim for each item that is named in this LMS's way, by the item's name.
    claim: Callable[[list[Item]], dict[str, Claim]]
    fill: Callable[[Sheet, Export], Outcome] | None = None  # writes grades into its gradebook
    own_files: tuple[str, ...] = ()  # what it adds to every download, such as an index
    gives_times: bool = False  # its download says when each submission was handed in
