"""D2L Brightspace: its download of an assignment's submissions, and its grade import.

Each upload is a folder such as `1201-77 - Ada Quill - Oct 9, 2025 905 PM`. In a flat download,
` - ` and the file's own name follow. The first number is not in the gradebook, so rows are
matched by name.
"""

import re
from collections import defaultdict
from datetime import datetime
from unicodedata import normalize

from msgspec.structs import replace

from grader.lms import dates, matching
from grader.lms.gradebook import GradeColumn, assignment_column
from grader.lms.interface import Claim, Export, Item, Lms, Outcome
from grader.lms.sheets import Row, Sheet, parse_number
from grader.model.results import Origin

_ITEM = re.compile(
    r"""(?P<id>\d+)-\d+[ ]-[ ](?P<name>.+?)[ ]-[ ]
    (?P<date>(?:(?![ ]-[ ]).)*?\d{4}(?:(?![ ]-[ ]).)*?)\s
    (?P<time>(?P<hour>\d\d?)[:_.h]?(?P<minute>\d\d)(?P<half>\s?[AP]\.?M\.?)?)
    (?:[ ]?-[ ]?(?P<file>.+))?""",
    re.VERBOSE | re.IGNORECASE,
)
_GRADE_HEADING = re.compile(r"(?P<title>.+?)\s+Points\s+Grade\s*(<.*>)?", re.IGNORECASE)
_MAXIMUM = re.compile(r"MaxPoints:\s*([\d.,]*\d)", re.IGNORECASE)
_KEYS = "OrgDefinedId", "Org Defined ID", "Username"
_END_OF_LINE = "End-of-Line Indicator"


def claim(items: list[Item]) -> dict[str, Claim]:
    claims = {}
    names: dict[str, str] = {}  # A student who is renamed between uploads stays one student.
    stamps: dict[str, dict[str, str]] = defaultdict(dict)  # by student, and then by item
    matches = [(item, found) for item in items if (found := _ITEM.fullmatch(item.name))]
    orders = dates.possible_orders(found["date"] for _, found in matches)
    for item, found in matches:
        name = names.setdefault(found["id"], normalize("NFC", found["name"]))
        student = f"{name}_{found['id']}"
        stamps[student][item.name] = item.name[found.start("date") : found.end("time")]
        claims[item.name] = Claim(
            id=student,
            name=name,
            origin=Origin("brightspace", found["id"]),
            file=found["file"] or "",
            handed_in=_time(found, orders),
        )
    # If one of a student's dates is unclear, so is which of their uploads is the latest. Each then
    # becomes a folder that is named by its date, so that a TA can pick a file from it.
    for student in {known.id for known in claims.values() if known.handed_in is None}:
        if len(set(stamps[student].values())) > 1:
            for item_name, stamp in stamps[student].items():
                path = f"{stamp}/{claims[item_name].file}".removesuffix("/")
                claims[item_name] = replace(claims[item_name], handed_in=None, file=path)
    return claims


def _time(found: re.Match[str], orders: tuple[dates.Order, ...]) -> datetime | None:
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if "p" in found["half"].lower():
            hour += 12
    try:
        # Parsing a date is slow, and is cached. A class has few dates, but many times.
        noon = dates.read(f"{found['date']} 12:00", orders)
        return noon.replace(hour=hour, minute=int(found["minute"]))
    except (dates.UnclearDateError, ValueError):
        return None


def fill(sheet: Sheet, export: Export) -> Outcome:
    header = sheet.header(_KEYS, "Use the CSV that Brightspace's Grades > Export gives")
    grade = assignment_column(sheet, header, _GRADE_HEADING, export)
    stated = _MAXIMUM.search(header[grade])
    maximum = parse_number(stated[1]) if stated else None

    words = {row: _identities(header, row) for row in sheet.rows_below(header)}
    matched = matching.by_identity(words, export.submissions)
    grades = GradeColumn(sheet, grade, export, [grade, *range(len(header.cells))])
    for row in words:
        who = " ".join(_cells(header, row, ["First Name", "Last Name", *_KEYS]))
        grades.fill(row, who, matched.get(row), maximum)
    outcome = grades.finish(
        above_maximum="Brightspace will cap them, unless the grade item can exceed it",
        advice="Export it with the users' first and last names, by which rows are matched",
    )
    # Brightspace's help says to import no names, e-mail addresses or calculated grades.
    needed = [header.find([heading]) for heading in (*_KEYS, _END_OF_LINE)]
    sheet.keep_columns(header, {grade, *(column for column in needed if column is not None)})
    return outcome


def _identities(header: Row, row: Row) -> list[str]:
    """Every identifier that the row's student may have in a download."""
    name = ", ".join(_cells(header, row, ["Last Name", "First Name"]))
    return [*_cells(header, row, [*_KEYS, "Email"]), name]


def _cells(header: Row, row: Row, headings: list[str]) -> list[str]:
    """The row's values under those of the headings that are there, less the `#` before an id."""
    columns = [header.find([heading]) for heading in headings]
    return [row[column].removeprefix("#") for column in columns if column is not None]


LMS = Lms("brightspace", claim, fill, own_files=("index.html",), gives_times=True)
