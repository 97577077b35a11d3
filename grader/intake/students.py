"""Groups files by student, from the names at the top of a download or a folder."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from grader import lms
from grader.common import text
from grader.common.language import _
from grader.intake import archives
from grader.intake.entries import Entry, RefusedError
from grader.lms.interface import Claim, Item
from grader.model.results import Origin

MAX_METADATA_BYTES = 256 << 20
# A loose file of one of these kinds is somebody's work, even if it can't be graded.
_WORK_ENDINGS = (
    *archives.SUPPORTED,
    *archives.UNSUPPORTED,
    *(".py.txt", ".py", ".ipynb", ".pdf", ".doc", ".docx"),
)


class Student(Struct):
    """One student or team, and all their files. `choosing` makes a submission of it."""

    id: str
    name: str = ""
    origin: Origin = field(default_factory=Origin)
    entries: list[Entry] = []  # by their paths in the student's folder
    notes: list[str] = []
    picked: tuple[str, ...] = ()  # the paths that a TA has chosen
    loose: bool = False  # their file is named after them, and not as the assignment asks
    # These two are for a single file: the files around it, and a lookup of modules by their path.
    files_beside: list[Entry] = []
    on_disk: Callable[[str], Entry | None] | None = None
    folder: Path | None = None  # their own folder on disk, unless an LMS made it

    @property
    def git_dir(self) -> Path | None:
        """Where their repository is kept, if their folder is a clone."""
        if not self.folder:
            return None
        if os.path.lexists(self.folder / ".git"):
            return self.folder / ".git"
        is_bare = all(os.path.exists(self.folder / name) for name in ("HEAD", "objects", "refs"))
        return self.folder if is_bare else None


def is_download(entries: list[Entry]) -> bool:
    """Whether the names at the top are those of an LMS's download."""
    return bool(_recognise(entries)[0])


def top_names(entries: list[Entry]) -> set[str]:
    """The files and folders at the top that could be a student's."""
    return {entry.parts[0] for entry in entries if _could_be_work(entry)}


def group(entries: list[Entry], *, plain: bool) -> tuple[list[Student], list[str]]:
    """The students, each with an id of their own, and the files that are nobody's.

    With `plain`, no name is taken for an LMS's.
    """
    claims, own_files = ({}, ()) if plain else _recognise(entries)
    found: dict[tuple[str, ...], Student] = {}
    owners = {}
    for top, claim in claims.items():
        student = Student(claim.id, claim.name, claim.origin)
        owners[top] = found.setdefault(("claimed", claim.id, claim.origin.id), student)
    ignored = []
    for entry in entries:
        top = entry.parts[0]
        if top in claims:
            owners[top].entries.append(_as_handed_in(entry, claims[top]))
        elif _is_in_folder(entry):
            student = found.setdefault(("folder", top), Student(top))
            student.entries.append(replace(entry, parts=entry.parts[1:] or entry.parts))
        elif _could_be_work(entry):
            stem = _loose_stem(top)  # ada.py and ada.pdf are one student's.
            found.setdefault(("loose", stem), Student(stem, loose=True)).entries.append(entry)
        elif top not in own_files:
            ignored.append(entry.path)
    ordered = sorted(found.values(), key=lambda student: (student.id.casefold(), student.loose))
    _make_ids_unique(ordered)
    return ordered, ignored


def _recognise(entries: list[Entry]) -> tuple[dict[str, Claim], tuple[str, ...]]:
    """The owner of each top-level name, by the LMS that matches most, and that LMS's own files."""
    tops = {entry.parts[0]: entry for entry in entries}
    items = [
        Item(name, _is_in_folder(entry), _could_be_work(entry), partial(_text_of, entry))
        for name, entry in tops.items()
    ]
    offers = [(system.claim(items), system.own_files) for system in lms.registered()]
    claims, own_files = max(offers, key=lambda offer: len(offer[0]))
    return claims, own_files if claims else ()


def _text_of(entry: Entry) -> str:
    try:
        return text.decode(entry.read(MAX_METADATA_BYTES))
    except (RefusedError, OSError):
        return ""


def _as_handed_in(entry: Entry, claim: Claim) -> Entry:
    """The entry without what the LMS added to its name, and with what that name said."""
    parts = (*claim.file.split("/"), *entry.parts[1:]) if claim.file else entry.parts[1:]
    return replace(
        entry,
        parts=parts or entry.parts,
        opener=None if claim.is_receipt else entry.opener,
        attempt=claim.handed_in,
        upload=claim.upload,
        late=claim.late,
    )


def _is_in_folder(entry: Entry) -> bool:
    """Whether the name at the top of its path is a folder's."""
    return bool(entry.folder) or not entry.is_file


def _could_be_work(entry: Entry) -> bool:
    if _is_in_folder(entry):
        return True
    name = entry.name.lower()
    return name.endswith(_WORK_ENDINGS) and not name.startswith("readme.")


def _loose_stem(name: str) -> str:
    for ending in _WORK_ENDINGS:
        if name.lower().endswith(ending):
            return name[: -len(ending)]
    return name


def _make_ids_unique(students: list[Student]) -> None:
    in_use = {student.id for student in students}
    seen = set()
    for student in students:
        if student.id in seen:
            student.notes.append(_("another submission is also called {id}").format(id=student.id))
            number = 2
            while f"{student.id} ({number})" in in_use:
                number += 1
            student.id = f"{student.id} ({number})"
            in_use.add(student.id)
        seen.add(student.id)
