"""Works out whose each file is, from the way that the top of a download is named."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from unicodedata import normalize

from grader.common import text
from grader.common.results import Origin
from grader.intake.archives import SUPPORTED as ARCHIVES
from grader.intake.entries import Entry, RefusedError

_MOODLE = re.compile(
    r"(?P<who>(?P<name>.+?)(?:_(?P<id>\d+))?_+assignsubmission_)[a-z]+(?:_(?P<file>.*))?"
)
_BLACKBOARD = re.compile(
    r"(?P<who>.+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_CANVAS_FILE = r"_(?:(?P<upload>\d+)_(?P<file>.+)|text\.html|link\.html)"
_CANVAS = [
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^\W_]+)" + _CANVAS_FILE),
    # A group's name may end in a small number, which is not the user's id.
    re.compile(r"(?P<name>.+?)(?P<late>_LATE|_late)?_(?P<id>\d{3,})" + _CANVAS_FILE),
    re.compile(r"(?P<name>.+?)(?P<late>_LATE|_late)?_(?P<id>\d+)" + _CANVAS_FILE),
]
# A loose file of one of these kinds is somebody's work, even if it can't be graded.
_HANDED_IN = (*ARCHIVES, ".py.txt", ".py", ".pdf", ".doc", ".docx", ".ipynb", ".rar", ".7z")


@dataclass
class Student:
    id: str
    name: str = ""
    origin: Origin = field(default_factory=Origin)
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    picked: tuple[str, ...] = ()
    loose: bool = False  # a lone file that is named after the student, not the assignment


# Whose an entry is (a key that no other student has), and the entry by the student's own name.
_Claim = tuple[object, Student, Entry]
_Layout = Callable[[Entry], _Claim | None]


def _renamed(entry: Entry, top: str | None) -> Entry:
    parts = ((top,) if top else ()) + entry.parts[1:]
    return replace(entry, parts=parts or entry.parts)


def _moodle(entry: Entry) -> _Claim | None:
    if not (found := _MOODLE.fullmatch(entry.parts[0])):
        return None
    name, number = normalize("NFC", found["name"]), found["id"] or ""
    folder = (
        entry.parts[0] if len(entry.parts) > 1 and not found["file"] else f"{found['who']}file_"
    )
    student = Student(f"{name}_{number}".removesuffix("_"), name, Origin("moodle", number, folder))
    return ("moodle", name, number), student, _renamed(entry, found["file"])


def _canvas(entry: Entry) -> _Claim | None:
    found = next(filter(None, (pattern.fullmatch(entry.parts[0]) for pattern in _CANVAS)), None)
    if not found or len(entry.parts) > 1 or not entry.opener:
        return None
    name = normalize("NFC", found["name"])
    student = Student(f"{name}_{found['id']}", name, Origin("canvas", found["id"]))
    renamed = replace(
        _renamed(entry, found["file"]), upload=int(found["upload"] or 0), late=bool(found["late"])
    )
    return ("canvas", name, found["id"]), student, renamed


def _blackboard(entry: Entry) -> _Claim | None:
    if not (found := _BLACKBOARD.fullmatch(entry.parts[0])):
        return None
    student = Student(found["who"], origin=Origin("blackboard"))
    renamed = replace(
        _renamed(entry, found["file"]),
        attempt=datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S"),
    )
    return ("blackboard", found["who"]), student, renamed


def _plain(entry: Entry) -> _Claim | None:
    top = entry.parts[0]
    if len(entry.parts) > 1 or not entry.opener:
        return ("plain", top), Student(top), _renamed(entry, None)
    ending = next((end for end in _HANDED_IN if top.lower().endswith(end)), None)
    if not ending or top.lower().startswith("readme."):
        return None
    stem = top[: -len(ending)]  # ada.py and ada.pdf are one student's.
    return ("loose", stem), Student(stem, loose=True), entry


def recognise(entries: Iterable[Entry]) -> _Layout | None:
    """The LMS whose names these are."""
    tops = list({entry.parts[0]: entry for entry in entries}.values())
    layouts: list[_Layout] = [_moodle, _blackboard]
    if _is_canvas(tops):
        layouts.append(_canvas)
    claims = {layout: sum(layout(entry) is not None for entry in tops) for layout in layouts}
    best = max(layouts, key=claims.__getitem__)
    return best if claims[best] else None


def _is_canvas(tops: list[Entry]) -> bool:
    """Canvas's names have no word of their own, and cs_101_4711_hw.py could be anyone's."""
    claims = list(filter(None, map(_canvas, tops)))
    if 2 * len(claims) <= sum(bool(_plain(entry) or _canvas(entry)) for entry in tops):
        return False
    if len({student.origin.id for _, student, _ in claims}) > 1:
        return True
    # One user has one name, and Canvas never gives two of their files the same one.
    names = {entry.name for _, _, entry in claims}
    return len({key for key, _, _ in claims}) == 1 and len(names) == len(claims)


def is_download(entries: list[Entry]) -> bool:
    return recognise(entries) is not None


def top_names(entries: list[Entry]) -> set[str]:
    return {entry.parts[0] for entry in entries if _plain(entry)}


def sort_by_student(
    entries: list[Entry], *, plain: bool = False
) -> tuple[list[Student], list[str]]:
    """The students, each with an id of their own, and the files that are nobody's."""
    layout = (None if plain else recognise(entries)) or _plain
    found: dict[object, Student] = {}
    ignored = []
    for entry in entries:
        if not (claim := layout(entry) or _plain(entry)):
            ignored.append(entry.path)
            continue
        key, student, renamed = claim
        known = found.setdefault(key, student)
        known.entries.append(renamed)
        known.notes += [note for note in student.notes if note not in known.notes]
    _name_blackboard([s for s in found.values() if s.origin.platform == "blackboard"])

    ordered = sorted(found.values(), key=lambda student: (student.id.casefold(), student.loose))
    wanted = {student.id for student in ordered}
    taken: set[str] = set()
    for student in ordered:
        if student.id in taken:
            others = (f"{student.id} ({n})" for n in range(2, len(ordered) + 2))
            student.notes.append(f"another submission is also called {student.id}")
            student.id = next(other for other in others if other not in wanted | taken)
        taken.add(student.id)
    return ordered, ignored


def _name_blackboard(found: list[Student]) -> None:
    """Files start with the assignment's name and the username, and either may hold `_`."""
    shared = os.path.commonprefix([student.id for student in found])  # noqa: RUF071
    for student in found:
        receipts = [entry for entry in student.entries if entry.name.startswith(student.id)]
        receipts = [
            entry
            for entry in receipts
            if entry.name.endswith(f"{entry.attempt:%Y-%m-%d-%H-%M-%S}.txt")
        ]
        student.entries = [entry for entry in student.entries if entry not in receipts]
        name, username = _from_receipt(receipts[0]) if receipts else ("", "")
        if not (username and student.id.endswith(f"_{username}")):
            username = student.id[shared.rfind("_") + 1 :]
        student.id, student.name = username, name
        student.origin = Origin("blackboard", username)


def _from_receipt(receipt: Entry) -> tuple[str, str]:
    try:
        first_line = text.decode(receipt.read(1 << 20)).partition("\n")[0][:300]
    except (RefusedError, OSError):
        return "", ""
    found = re.fullmatch(r"[^:]*: *(.*) \(([^()]+)\)\s*", first_line)
    return (found[1], found[2]) if found else ("", "")
