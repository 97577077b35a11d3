"""The JSON messages that the pages post to `change`, and the reply.

A message's `type` is its class's name in lower case, as in
{"type": "mark", "students": ["ada"], "item": "style", "points": 3}.
"""

from decimal import Decimal

from msgspec import Struct


class _Message(Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    pass


class Mark(_Message, frozen=True):
    """Gives one student, or a group, points for a rubric item. None takes the mark back."""

    students: list[str]
    item: str
    points: Decimal | None


class Note(_Message, frozen=True):
    """Adds a note. With `reusable`, it is that reusable note, and needs no text."""

    student: str
    text: str = ""
    deduct: Decimal = Decimal(0)
    item: str = ""  # the rubric item that the deduction comes off
    line: int = 0
    file: str = ""
    cell: int = 0
    reusable: str = ""  # the id of a reusable note
    keep: bool = False  # Make the text and the deduction a new reusable note.
    replaces: int | None = None  # as `index` in `Unnote`, to edit a note


class Unnote(_Message, frozen=True):
    """Removes one of the marker's own notes, by its position among all the student's notes."""

    student: str
    index: int


class Reusable(_Message, frozen=True):
    """Changes a reusable note for everyone who has it, or removes it from everyone."""

    id: str
    text: str = ""
    deduct: Decimal = Decimal(0)
    item: str = ""
    remove: bool = False


class Comment(_Message, frozen=True):
    """Sets the marker's comment and added points, for some students or else for a symptom."""

    students: list[str] = []
    symptom: str = ""
    comment: str = ""
    add: Decimal = Decimal(0)
    score: Decimal | None = None  # fixes the grade, in place of `add`


class Extension(_Message, frozen=True):
    student: str
    due: str  # such as "2025-10-17T23:59", or "" to take it back


class File(_Message, frozen=True):
    """Chooses the files to grade, and regrades. An empty list takes the choice back."""

    student: str
    files: list[str]


class Release(_Message, frozen=True):
    """Lets a held grade stand. `code` is the one in the hold's text."""

    student: str
    code: str


class Confirm(_Message, frozen=True):
    """Says that the marker's marks also stand for the submission as it is now."""

    student: str


class Share(_Message, frozen=True):
    """Shares the class out among these markers. An empty list takes that back."""

    markers: list[str]


class Names(_Message, frozen=True):
    """Hides or shows names. The page must then go to the reply's `page`."""

    hidden: bool
    student: str = ""  # whose page it is


Change = (
    Mark | Note | Unnote | Reusable | Comment | Extension | File | Release | Confirm | Share | Names
)


class Saved(Struct):
    """The reply, which is sent once the change is on disk."""

    scores: dict[str, float | None] = {}  # of the students whom it reached, by id
    page: str = ""  # for `Names`: where to go, relative to index.html
