"""The JSON messages that the pages post to `change`, and the reply.

A message's `type` is its class's name in lower case, as in
{"type": "mark", "students": ["ada"], "item": "style", "points": 3}.
"""

from decimal import Decimal
from typing import Any

from msgspec import UNSET, Struct, UnsetType


class _Message(Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True, kw_only=True):
    # The version of each submission that the page shows, by id. `send` in marking.js adds it.
    versions: dict[str, str] = {}
    # What the page showed for each field that it changes. See `stale.py`.
    seen: dict[str, Any] = {}


class Mark(_Message, frozen=True):
    """Gives one student, or a group, points for a rubric item. None takes the mark back."""

    students: list[str]
    item: str
    points: Decimal | None
    settle: bool = False  # Overrule the other markers.


class Note(_Message, frozen=True):
    """Adds a note. With `reusable`, it is that reusable note, and needs no text."""

    student: str
    text: str = ""
    deduct: Decimal = Decimal(0)
    exercise: str = ""  # These four are as in `model.results.Note`.
    file: str = ""
    cell: int = 0
    line: int = 0
    reusable: str = ""  # the id of a reusable note
    keep: bool = False  # Make the text and the deduction a new reusable note.
    id: str = ""  # of the marker's own note that this one replaces


class Unnote(_Message, frozen=True):
    """Removes one of the marker's own notes."""

    student: str
    id: str


class Reusable(_Message, frozen=True):
    """Changes a reusable note for everyone who has it, or removes it from everyone."""

    id: str
    text: str | UnsetType = UNSET  # A field that is left out stays as it is.
    deduct: Decimal | UnsetType = UNSET
    remove: bool = False


class Comment(_Message, frozen=True):
    """Sets the marker's comment and added points, for one student or for a symptom.

    With both `symptom` and `students`, it is for those students, and `symptom` names their group.
    """

    students: list[str] = []
    symptom: str = ""
    comment: str | UnsetType = UNSET  # A field that is left out stays as it is.
    add: Decimal | UnsetType = UNSET
    score: Decimal | UnsetType | None = UNSET  # fixes the grade, in place of `add`


class Extension(_Message, frozen=True):
    student: str
    due: str  # such as "2025-10-17T23:59", or "" to take it back


class File(_Message, frozen=True):
    """Chooses the files to grade, and regrades. An empty list takes the choice back."""

    student: str
    files: list[str]


class Release(_Message, frozen=True):
    """Lets a held grade, or the marks for changed work, stand. See `result.release_codes`."""

    student: str
    code: str


class Share(_Message, frozen=True):
    """Shares the class out among these markers. An empty list takes that back."""

    markers: list[str]


class Names(_Message, frozen=True):
    """Hides or shows names. The page must then go to the reply's `page`."""

    hidden: bool
    student: str = ""  # whose page it is


Change = Mark | Note | Unnote | Reusable | Comment | Extension | File | Release | Share | Names


class Saved(Struct):
    """The reply, which is sent once the change is on disk."""

    scores: dict[str, float | None] = {}  # of the students whom it reached, by id
    versions: dict[str, str] = {}  # of the submission that a `File` has chosen
    page: str = ""  # for `Names`: where to go, relative to index.html
