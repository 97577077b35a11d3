"""Canvas: its "Download Submissions", and its gradebook.

A file is called `NAME[_LATE]_USER_UPLOAD_FILE`, such as `quillada_1201_88001_maze.py`. The
download gives no times.
"""

import re
from collections import Counter
from decimal import Decimal
from unicodedata import normalize

from grader.lms import matching
from grader.lms.gradebook import GradeColumn, assignment_column, late_policy_warnings
from grader.lms.interface import Claim, Export, Item, Lms, Outcome
from grader.lms.sheets import Row, Sheet, parse_number
from grader.model.results import Origin

_FILE = r"_(?:(?P<upload>\d{1,20})_(?P<file>.+)|text\.html|link\.html)"
_ANONYMOUS = re.compile(r"(?P<late>LATE_)?anon_(?P<id>[^\W_]+)" + _FILE)
_AFTER_NAME = re.compile(r"(?P<late>_LATE|_late)?_(?P<id>\d+)" + _FILE)
_ASSIGNMENT_HEADING = re.compile(r"(?P<title>.*?)\s*\(\d+\)")
_LOGINS = "SIS User ID", "SIS Login ID"


def claim(items: list[Item]) -> dict[str, Claim]:
    possible = {item.name: _possible_claims(item.name) for item in items if not item.is_folder}
    claims = _most_likely({name: found for name, found in possible.items() if found})

    # Canvas's file names have no distinctive marker: cs_101_4711_hw.py could match by chance.
    work = [item for item in items if item.could_be_work or item.name in claims]
    if 2 * len(claims) <= len(work):
        return {}
    if len({found.origin.id for found in claims.values()}) > 1:
        return claims
    # One user has one name, and Canvas never gives two of their files the same one.
    names = {found.name for found in claims.values()}
    files = {found.file or name for name, found in claims.items()}
    return claims if len(names) == 1 and len(files) == len(claims) else {}


def _possible_claims(item: str) -> list[Claim]:
    """Every parse of the name. A group name may end in a number, and a file name start with one."""
    anonymous = _ANONYMOUS.fullmatch(item)
    if anonymous:
        return [_claim("anon", anonymous)]
    claims = []
    for underscore in re.finditer(r"(?<=.)_", item):
        rest = _AFTER_NAME.fullmatch(item, underscore.start())
        if rest:
            claims.append(_claim(item[: underscore.start()], rest))
            if rest["late"]:
                break  # The name can't go on past this mark.
    return claims


def _claim(name: str, rest: re.Match[str]) -> Claim:
    name = normalize("NFC", name)
    return Claim(
        id=f"{name}_{rest['id']}",
        name=name,
        origin=Origin("canvas", rest["id"]),
        file=rest["file"] or "",
        upload=int(rest["upload"] or 0),
        late=bool(rest["late"]),
    )


def _most_likely(possible: dict[str, list[Claim]]) -> dict[str, Claim]:
    """For each item, the split whose numbers are most like those of the rest of the download."""
    clear = [found[0] for found in possible.values() if len(found) == 1 and found[0].upload]
    if clear:
        # Use the medians as the class's typical values.
        user_digits = sorted(len(found.origin.id) for found in clear)[len(clear) // 2]
        upload = sorted(found.upload for found in clear)[len(clear) // 2]

        def distance(found: Claim) -> tuple[int, int]:
            digits_off = abs(len(found.origin.id) - user_digits)
            if not found.upload:
                return digits_off, 0
            digits_off += abs(len(str(found.upload)) - len(str(upload)))
            return digits_off, abs(found.upload - upload)
    else:
        users = {(found[0].name, found[0].id) for found in possible.values()}
        namesakes = Counter(name for name, _ in users)

        def distance(found: Claim) -> tuple[int, int]:
            # If most users seem to be called "team", the number after it is part of the name.
            is_stem = namesakes[found.name] > max(1, len(users) / 2)
            return len(found.origin.id) < 3, is_stem

    return {item: min(found, key=distance) for item, found in possible.items()}


def fill(sheet: Sheet, export: Export) -> Outcome:
    header = sheet.header(["ID"], "Use the gradebook that Canvas exports")
    identifier = sheet.column(header, ["ID"])
    grade = assignment_column(sheet, header, _ASSIGNMENT_HEADING, export)
    rows = sheet.rows_below(header)
    maximum = _points_possible([row for row in rows if not row[identifier]], grade)
    students = [row for row in rows if row[identifier]]

    numbers = {row: matching.plain_number(row[identifier]) for row in students}
    logins = [header.find([heading]) for heading in _LOGINS]
    words = {row: [row[0], *(row[c] for c in logins if c is not None)] for row in students}
    downloaded = [s for s in export.submissions if s.origin.platform == "canvas"]
    # A group's work comes under one member's number, and only a roster knows the other members.
    others = [
        s
        for s in export.submissions
        if s.origin.platform != "canvas" or len(s.origin.members or ()) > 1
    ]
    matched = matching.by_identity(words, others) | matching.by_number(numbers, downloaded)

    grades = GradeColumn(sheet, grade, export, range(grade, len(header.cells)))
    for row in students:
        locked = "excused in Canvas" if row[grade].upper() == "EX" else ""
        grades.fill(row, f"{row[0]} ({row[identifier]})", matched.get(row), maximum, locked)
    outcome = grades.finish(above_maximum="Canvas will count the rest as extra credit")
    outcome.warnings += late_policy_warnings("Canvas", export)
    return outcome


def _points_possible(rows_without_student: list[Row], column: int) -> Decimal | None:
    """In any language, "Points Possible" is the first of these rows that has a number."""
    for row in rows_without_student:
        maximum = parse_number(row[column])
        if maximum is not None:
            return maximum
    return None


LMS = Lms("canvas", claim, fill)
